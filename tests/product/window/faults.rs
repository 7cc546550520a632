//! Faults inside Hubdeck and in its files.

use std::sync::Arc;

use hubdeck::ui::{KeyringError, SecretStore};
use secrecy::SecretString;
use tempfile::tempdir;

use super::{Program, SOME_TIME};
use crate::support::app::Window;

/// A program writes to the sandbox, and the window shows it.
fn assert_both_still_work(window: &mut Window) {
    Program::connect(&window.address()).send("orders", [(0, SOME_TIME, Some("afterwards".to_owned()))]);
    window.click("orders");
    window.see("afterwards");
}

/// Panics once, while the widget under the pointer is half laid out. Only debug builds call it.
#[cfg(debug_assertions)]
struct Tripwire(bool);

#[cfg(debug_assertions)]
impl egui::Plugin for Tripwire {
    fn debug_name(&self) -> &'static str {
        "tripwire"
    }

    fn on_widget_under_pointer(&mut self, _: &egui::Context, widget: &egui::WidgetRect) {
        if widget.rect.height() < 40.0 && std::mem::take(&mut self.0) {
            panic!("a fault in a screen, on purpose");
        }
    }
}

#[cfg(debug_assertions)]
#[test]
fn a_panic_in_a_screen_closes_that_screen_alone_and_keeps_unsaved_edits() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("orders", "1");
    window.click("orders");
    window.click("Config");
    window.fill("Retention", "2h");
    window.click("Overrides only");
    window.0.ctx.add_plugin(Tripwire(true));
    window.see("Something failed inside Hubdeck, so that page was closed");
    window.see("Config edits to orders are not saved");
    assert_both_still_work(&mut window);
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
    window.click("Close dialog");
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
