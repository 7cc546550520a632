//! Spaces, keys, traffic, faults, snapshots and copying, in the window.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use egui::Key;
use hubdeck::window::{KeyringError, SecretStore};
use secrecy::{ExposeSecret, SecretString};
use tempfile::tempdir;

use super::{Program, SOME_TIME};
use crate::support::process::{Serve, hubdeck, run};
use crate::support::window::{Window, assert_in_no_file};

#[derive(Default)]
struct Keyring(Mutex<HashMap<String, SecretString>>);

impl SecretStore for Keyring {
    fn get(&self, name: &str) -> Result<Option<SecretString>, KeyringError> {
        Ok(self.0.lock().unwrap().get(name).cloned())
    }

    fn set(&self, name: &str, secret: &SecretString) -> Result<(), KeyringError> {
        self.0.lock().unwrap().insert(name.to_owned(), secret.clone());
        Ok(())
    }

    fn remove(&self, name: &str) -> Result<(), KeyringError> {
        self.0.lock().unwrap().remove(name);
        Ok(())
    }
}

#[test]
fn a_full_space_offers_a_new_one_which_has_its_own_topics_and_plan() {
    let home = tempdir().unwrap();
    let mut window = Window::open_on_message_hub(home.path());
    window.create_topic("big", "100");
    window.see("This space is full");
    window.click("New space…");
    window.fill("Name", "team");
    window.click("Change the limits");
    window.fill("Partitions", "5");
    window.fill("Default retention", "60d");
    window.see("must be between");
    window.fill("Default retention", "2h");
    window.click("Create space");
    window.see("The space team is empty");
    window.create_topic("small", "2");
    window.see("Partition quota: 2 of 5");
    window.see_no_data("big");
    // A page about all spaces leaves this one open.
    window.click("Faults");
    window.see("No faults");
    window.click("Topics");
    window.see("Partition quota: 2 of 5");

    window.click("Menu of the space team");
    window.click("Delete space…");
    window.fill("Type the name to confirm", "team");
    window.click("Delete space");
    window.see("Partition quota: 100 of 100");
}

#[test]
fn a_key_lives_in_the_keyring_gives_ready_settings_and_leaves_when_revoked() {
    let (home, saved, keyring) = (tempdir().unwrap(), tempdir().unwrap(), Arc::new(Keyring::default()));
    let mut window = Window::open_with(home.path(), keyring.clone(), |options| options.port(0));
    window.click("Keys");
    window.click("Connect an app…");
    window.fill("What the key is for", "billing");
    window.click("Create key");
    window.see("kafka_brokers_sasl");
    let key = keyring.0.lock().unwrap().values().next().unwrap().expose_secret().to_owned();
    assert!(!window.texts().concat().contains(&key[16..]), "it is hidden until asked for");
    window.click("Close");

    window.click("Settings…");
    window.click("Java");
    window.click("Show the password");
    window.see(&format!("password=\"{}\";", &key[16..]));
    window.fill("Folder", saved.path().to_str().unwrap());
    std::fs::write(saved.path().join("jaas.conf"), "mine").unwrap();
    window.click("Save all files");
    window.see("already has jaas.conf");
    window.click("Replace the files");
    window.see("Saved the settings");
    assert!(std::fs::read_to_string(saved.path().join("jaas.conf")).unwrap().contains(&key[16..]));
    assert_in_no_file(home.path(), &key[16..]);
    window.press(Key::Escape);

    window.click("Revoke…");
    window.click("Revoke key");
    window.see("No keys yet");
    window.wait_until("the keyring to be empty", |_| keyring.0.lock().unwrap().is_empty().then_some(()));
}

#[test]
fn without_a_keyring_a_key_is_shown_once() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.click("Keys");
    window.click("Create the first key…");
    window.click("Create key");
    window.see("shown only now");
    window.click("Close");
    window.see("If you close without doing so");
    window.click("Close");
    window.click("Settings…");
    window.see("cannot be shown again");
}

#[test]
fn traffic_shows_clients_and_a_refused_create_topics_with_its_reason() {
    let home = tempdir().unwrap();
    let mut window = Window::open_on_message_hub(home.path());
    let address = window.address();
    window.click("Traffic");
    window.see("No traffic yet");
    let program = Program::connect(&address);
    program.send("orders", [(0, SOME_TIME, None)]);
    window.see("librdkafka 2.");
    let refused = run(
        hubdeck(home.path()).args(["topic", "create", "huge", "--partitions", "500", "-b", &address]),
        "",
    );
    assert_eq!(refused.code, Some(1));
    window.click("Errors");
    window.see_row(&["CreateTopics", "huge"]);
    window.click("CreateTopics");
    window.see("POLICY_VIOLATION: The message-hub plan allows 100 partitions");
    window.fill("Filter by client, request, topic or error", "nothing-like-it");
    window.see("No request matches");
    window.click("Map");
    window.see("Writers");
    window.see("orders");
    window.click("Advice (1)");
    window.see("Set enable.idempotence=true");
    window.click("Start anew");
    window.see("No common mistake was seen");
}

#[test]
fn a_dropped_case_opens_in_a_space_of_its_own() {
    let (home, source) = (tempdir().unwrap(), crate::support::sandbox::TestSandbox::start(&[]));
    source.run("topic create poisoned");
    source.run("case save bug.case --topic poisoned");
    let mut window = Window::open(home.path());
    window.address();
    window.drop_file(source.file("torn.case", "torn"));
    window.see("The file is damaged");
    window.drop_file(source.home.path().join("bug.case"));
    window.see("Opened the case in the space case-bug");
    window.see_row(&["poisoned", "1"]);
}

#[test]
fn a_fault_shows_in_a_banner_hits_a_program_and_is_cleared() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    let address = window.address();
    window.create_topic("orders", "1");
    window.click("Actions for orders");
    window.click("Add a fault here…");
    window.click("What happens");
    window.click("Lost reply");
    window.fill("Number of times", "2");
    window.click("Add fault");
    window.see("A fault is active: Lost reply on Produce, topic orders");
    Program::connect(&address).send("orders", [(0, SOME_TIME, None)]);
    window.see_row(&["orders", "1", "3"]);

    window.click("Faults");
    window.see("Spent: 2 times");
    window.click("Arm again");
    window.see_no("Spent: 2 times");
    window.click("Clear");
    window.click("Add the first fault…");
    window.fill("Request type", "Prodoos");
    window.click("Add fault");
    window.see("cannot apply to Prodoos");
    window.fill("Request type", "Fetch");
    window.click("Add fault");
    window.see_row(&["Latency of 2 s", "Fetch", "until cleared"]);
    window.click("Clear");
    window.see("No faults");
}

#[test]
fn a_snapshot_undoes_a_fast_forward() {
    let home = tempdir().unwrap();
    let mut window = Window::open_on_message_hub(home.path());
    Program::connect(&window.address()).send("orders", [(0, SOME_TIME, None), (0, SOME_TIME, None)]);
    window.click("Snapshots");
    window.click("Save snapshot…");
    window.fill("Name", "full");
    window.click("Save");
    window.click("Fast-forward…");
    window.click("An hour");
    window.see("No messages would be deleted");
    window.click("A day");
    window.see_row(&["orders", "2", "0", "0", "0"]);
    window.click("Delete 2 messages");
    window.see("Fast-forwarded");
    window.command("Go to Topics");
    window.see_row(&["orders", "1", "0"]);
    window.click("Snapshots");
    window.click("Restore…");
    window.click("Restore snapshot");
    window.see("before-restore");
    window.command("Go to Topics");
    window.see_row(&["orders", "1", "2"]);
}

#[test]
fn a_topic_is_copied_from_a_cluster_and_the_cluster_exported_as_a_topics_file() {
    let (home, elsewhere, third) = (tempdir().unwrap(), tempdir().unwrap(), tempdir().unwrap());
    let cluster = Serve::start(
        elsewhere.path(),
        &["--plan", "open", "--set", "num.partitions=2", "--set", "log.retention.ms=-1"],
    );
    Program::connect(&cluster.bootstrap)
        .send("orders", (0..30).map(|number| (number % 2, SOME_TIME + i64::from(number), Some("v".into()))));
    let mut window = Window::open_with(home.path(), Arc::new(Keyring::default()), |options| {
        options.port(0).plan(hubdeck::Plan::Open)
    });
    window.start_adding_cluster("production", &cluster.bootstrap, "PLAINTEXT", None);
    window.click("Save");
    window.click("Actions for orders");
    window.click("Copy to the sandbox…");
    window.fill("How many", "10");
    window.fill("Partitions", "20000");
    assert!(window.see("20000 were asked for").ends_with("Or give the copy fewer partitions."));
    window.fill("Partitions", "2");
    window.see("would expire at once");
    window.click("Copy 10 messages");
    window.see("Copied 10 messages from production to orders");

    let file = home.path().join("topics.toml");
    window.click("Export a topics file…");
    window.fill("Newest messages per topic", "3");
    window.fill("File", file.to_str().unwrap());
    window.click("Export 1 topic");
    window.see("Saved 1 topic");
    let _seeded = Serve::start(third.path(), &["--topics", file.to_str().unwrap()]);
    assert_eq!(run(hubdeck(third.path()).args(["browse", "orders"]), "").succeeded().lines().count(), 3);
    window.click("default");
    window.see_row(&["orders", "2", "10"]);
}
