//! Closing the window, and opening it again.

use tempfile::tempdir;

use crate::support::window::Window;

#[test]
fn closing_asks_while_a_config_edit_is_unsaved() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("orders", "1");
    window.click("orders");
    window.click("Config");
    window.fill("Retention", "2h");
    window.see("1 unsaved change");
    window.click("Groups");
    assert!(window.asks_before_closing());
    window.see("Config edits to orders in default are not saved");
    window.click("Cancel");
    window.click("Discard edits");
    assert!(!window.asks_before_closing());
}

#[test]
fn closing_asks_while_messages_are_on_their_way_and_then_stops_them() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("orders", "1");
    window.click("orders");
    window.click("Generate some…");
    window.fill("How many", "1000");
    window.fill("Per second", "5");
    window.click("Start");
    window.see_no("Per second");
    assert!(window.asks_before_closing());
    window.see("Generating messages for orders has not finished");
    window.click("Quit anyway");
    assert!(!window.asks_before_closing());
    window.close();
}

#[test]
fn the_window_reopens_on_its_last_page_if_the_page_still_exists() {
    let home = tempdir().unwrap();
    let other = hubdeck::Sandbox::start(hubdeck::SandboxOptions::default()).unwrap();
    let mut window = Window::open(home.path());
    window.start_adding_cluster("staging", other.bootstrap(), "PLAINTEXT", None);
    window.click("Save");
    window.see("No topics yet");
    window.create_topic("theirs", "1");
    window.click("theirs");
    window.click("Config");
    window.close();

    let mut window = Window::open(home.path());
    window.see_row(&["staging", "Back to topics", "theirs"]);
    window.see("Overrides only");
    window.close();

    std::fs::remove_file(home.path().join("connections.json")).unwrap();
    let mut window = Window::open(home.path());
    window.see("Your Kafka sandbox is running");
    window.click("Snapshots");
    window.close();
    Window::open(home.path()).see("No snapshots yet");
}
