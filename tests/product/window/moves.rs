use super::on_three_brokers;
use crate::support::external_client::ExternalClient;
use crate::support::window::Window;

#[test]
fn a_throttle_is_removed_by_the_next_window_if_its_move_ended_meanwhile() {
    let (mut window, sandbox) = on_three_brokers();
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    external.create("orders", 1, &[]);
    external.send("orders", &[(0, 0, &"x".repeat(900_000))]);
    window.click("Actions for orders");
    window.click("Change replicas…");
    window.fill("Replicas", "2");
    window.fill("Throttle", "1KiB");
    window.see("At 1 KiB/s, that takes about");
    assert!(window.copy_with("Copy the plan").contains("\"topic\": \"orders\""));
    window.click("Start the move");
    window.see("Started to move 1 partition");
    window.click("Brokers");
    window.see_row(&["Under-replicated", "0"]);
    window.click("Moves");
    window.see(", at up to 1 KiB/s");
    window.close();

    // From another computer, which knows nothing of the throttle.
    let elsewhere = tempfile::tempdir().unwrap();
    let mut cancel = crate::support::process::hubdeck(elsewhere.path());
    crate::support::process::run(
        cancel.args(["reassign", "cancel", "--yes", "-b", &sandbox.serve.bootstrap]),
        "",
    )
    .succeeded();
    assert_eq!(external.overrides("orders").len(), 2);
    let mut window = Window::open(sandbox.home.path());
    window
        .wait_until("the throttle to be removed", |_| external.overrides("orders").is_empty().then_some(()));
}
