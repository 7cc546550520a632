//! Panics in background jobs, and damaged settings files.

use std::sync::Arc;

use hubdeck::window::{KeyringError, SecretStore};
use secrecy::SecretString;
use tempfile::tempdir;

use crate::support::window::Window;
use crate::window::{Program, SOME_TIME};

/// A program writes to the sandbox, and the window shows it.
fn assert_both_still_work(window: &mut Window) {
    Program::connect(&window.address()).send("orders", [(0, SOME_TIME, Some("afterwards".to_owned()))]);
    window.click("orders");
    window.see("afterwards");
}

struct PanickingKeyring;

impl SecretStore for PanickingKeyring {
    fn get(&self, _: &str) -> Result<Option<SecretString>, KeyringError> {
        Ok(None)
    }

    fn set(&self, _: &str, _: &SecretString) -> Result<(), KeyringError> {
        panic!("a fault in a job, on purpose")
    }

    fn remove(&self, _: &str) -> Result<(), KeyringError> {
        Ok(())
    }
}

#[test]
fn a_panic_in_a_job_is_reported_and_harms_nothing_else() {
    let home = tempdir().unwrap();
    let mut window = Window::open_with(home.path(), Arc::new(PanickingKeyring), |options| options.port(0));
    let address = window.address();
    window.create_topic("orders", "1");
    window.start_adding_cluster("secure", &address, "SASL_PLAINTEXT", Some(("PLAIN", "hunter2")));
    window.click("Save");
    window.see("A background task failed inside Hubdeck");
    window.see("Check whether the change was made");
    window.click("Close dialog");
    window.click("Refresh");
    assert_both_still_work(&mut window);
}

#[test]
fn settings_that_are_damaged_or_newer_are_reported_and_never_written() {
    for name in ["settings.json", "connections.json"] {
        for (content, verdict) in [
            (r#"{"format": 1, "the"#, "is damaged"),
            (r#"{"format": 99}"#, "was written by a newer Hubdeck (format 99)"),
        ] {
            let home = tempdir().unwrap();
            let file = home.path().join(name);
            std::fs::write(&file, content).unwrap();
            let mut window = Window::open(home.path());
            window.see(&format!("{name} {verdict}"));
            window.click("Dismiss");
            let address = window.address();
            window.choose("Theme", "Light");
            window.start_adding_cluster("new", &address, "PLAINTEXT", None);
            window.click("Save");
            window.see(&format!("{name} {verdict}"));
            window.close();
            assert_eq!(std::fs::read_to_string(file).unwrap(), content);
        }
    }
}
