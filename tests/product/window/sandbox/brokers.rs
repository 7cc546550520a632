use tempfile::tempdir;

use crate::support::window::Window;

#[test]
fn brokers_are_added_in_the_settings_and_stopped_and_started_on_their_page() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("orders", "3");
    window.command("Sandbox settings");
    window.click("Cluster");
    window.fill("Number of brokers", "12");
    window.see("Enter 1 to 9");
    window.fill("Number of brokers", "3");
    window.fill("Racks", "east, west");
    window.click("Save and restart");
    window.see(" +2");

    window.command("Go to Brokers");
    window.see("rack west");
    for id in [2, 1, 3] {
        window.click(&format!("Actions on broker {id}"));
        window.click(&format!("Stop broker {id}"));
        window.see_row(&[&id.to_string(), "Stopped"]);
        if id == 1 {
            window.see_row(&["3", "Controller"]);
        }
    }
    window.see("3 brokers of the sandbox are stopped");
    window.click("Start them");
    window.see_row(&["Under-replicated", "0", "Offline", "0"]);
    window.see_no("Stopped");
}
