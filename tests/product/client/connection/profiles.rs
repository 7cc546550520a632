//! Choosing one of a file's profiles.

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::tempdir;

use super::{Keyring, open_window, run_command};
use crate::support::process::Serve;

fn two_profiles(dev: &str) -> String {
    format!(
        "[prod]\nbootstrap.servers=127.0.0.1:1\nsasl.username=alice\nsasl.password=hunter2\n[dev]\nbootstrap.servers={dev}\n"
    )
}

#[test]
fn commands_refuse_a_file_with_two_profiles_until_one_is_named() {
    let home = tempdir().unwrap();
    let (home, serve) = (home.path(), Serve::start(home.path(), &[]));
    std::fs::write(home.join("both"), two_profiles(&serve.bootstrap)).unwrap();
    for line in ["connection import both", "topic list --config both"] {
        let refused = run_command(home, line);
        let lists_them = refused.stderr.contains("prod (127.0.0.1:1, SASL_SSL), dev (");
        assert!(refused.code == Some(1) && lists_them && refused.stderr.contains("--profile"), "{refused:?}");
        run_command(home, &format!("{line} --profile dev")).succeeded();
    }
    let saved: Value =
        serde_json::from_str(&run_command(home, "connection list --json").succeeded()).unwrap();
    assert_eq!(
        [&saved[0]["bootstrap"][0], &saved[0]["has_password"]],
        [&json!(serve.bootstrap), &json!(false)]
    );
    assert_eq!(run_command(home, "topic list --profile dev").code, Some(2));
}

#[test]
fn the_window_asks_which_profile_to_import() {
    let (home, keyring) = (tempdir().unwrap(), Arc::<Keyring>::default());
    let mut window = open_window(home.path(), &keyring);
    let address = window.address();
    window.click("Add cluster");
    window.0.event(egui::Event::Paste(two_profiles(&address) + "[broken]\nsecurity.protocol=x"));
    window.see("These settings have 3 profiles");
    assert!(!window.can_click("Import"));
    window.click("broken");
    window.see("Line 8 (security.protocol)");
    assert!(!window.can_click("Import"));
    window.click("dev");
    window.click("Import");
    window.see("Imported.");
    window.click("Save");
    window.see("No topics yet");
    assert_eq!(keyring.values(), [""; 0]);
}

#[test]
fn a_context_of_kafkactl_names_the_connection_and_must_say_whether_it_uses_tls() {
    let home = tempdir().unwrap();
    let import = |tls: &str| {
        let text = format!("contexts:\n  eu:\n    brokers: [eu.test]\n    tls:\n      {tls}\n");
        std::fs::write(home.path().join("config.yml"), text).unwrap();
        run_command(home.path(), "connection import config.yml")
    };
    let misspelt = import("enable: true");
    assert!(misspelt.code == Some(1) && misspelt.stderr.contains("Line 5"), "{misspelt:?}");
    let listed = import("enabled: true").succeeded();
    assert_eq!(
        Vec::from_iter(listed.lines().nth(1).unwrap().split_whitespace())[..3],
        ["eu", "eu.test:9092", "SSL"]
    );
}
