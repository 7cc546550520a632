//! The two spaces of a new sandbox, as the window introduces them.

use tempfile::tempdir;

use crate::support::process::{hubdeck, run};
use crate::support::window::Window;

#[test]
fn one_click_gives_a_message_hub_key_and_its_refusals_are_shown() {
    let (home, kit) = (tempdir().unwrap(), tempdir().unwrap());
    let mut window = Window::open(home.path());
    window.see_row(&["default", "Plain Kafka (open plan)", "Run any Kafka application here*"]);
    window.see_row(&["message-hub", "Message Hub plan", "Run an application as on IBM Message Hub*"]);
    window.click("Get a Message Hub key");
    window.see("Connect an app to message-hub");
    window.fill("Folder", kit.path().to_str().unwrap());
    window.click("Save all files");
    window.see("Saved the settings");
    window.press(egui::Key::Escape);

    for topic in ["prices", "stock"] {
        let mut create = hubdeck(home.path());
        create.args(["topic", "create", topic, "--set", "min.insync.replicas=2", "--config"]);
        assert_eq!(run(create.arg(kit.path().join("librdkafka.properties")), "").code, Some(1));
        let shown = window.see(&format!("The space message-hub refused the creation of topic {topic}: "));
        assert!(shown.ends_with("Only cleanup.policy and retention.ms can be set."), "{shown}");
    }
    assert_eq!(window.texts().iter().filter(|text| *text == "Show traffic").count(), 1);
    window.click("Change its plan…");
    window.see("Plan of the space message-hub");
}

#[test]
fn sample_data_stays_out_of_a_message_hub_space_that_is_in_use() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    let command = |words: &str| run(hubdeck(home.path()).args(words.split(' ')), "").succeeded();
    window.see("Fill both spaces");
    command("topic create mine --space message-hub");
    window.see("Seven topics of a made-up web shop");
    window.click("Add sample data");
    window.see("Added 7 sample topics in the space default");
    assert!(!command("topic list --space message-hub").contains("orders"));
}

#[test]
fn without_the_message_hub_space_the_page_shows_the_default_one() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.see("Get a Message Hub key");
    run(hubdeck(home.path()).args(["space", "delete", "message-hub", "--yes"]), "").succeeded();
    window.click("Switch to Message Hub");
    window.see("under the limits of IBM Message Hub");
}
