//! Masking in the window.

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::process::{hubdeck, run};
use crate::support::proxied_window::ProxiedWindow;
use crate::support::window::Window;

fn staging() -> ProxiedWindow {
    ProxiedWindow::new(|external| {
        for topic in ["customers", "orders"] {
            external.create(topic, 1, &[("retention.ms", "-1")]);
            for number in 0..4 {
                let value =
                    json!({"email": format!("secret{number}@example.com"), "plan": format!("plan-{number}")});
                external.send(topic, &[(0, 8 - 2 * number, &value.to_string())]);
            }
        }
    })
}

#[track_caller]
fn assert_no_secret(window: &Window) {
    let texts = window.texts().concat();
    assert!(
        !texts.contains("secret0") && !texts.contains("secret3") && !texts.contains("73 65 63"),
        "{texts}"
    );
}

#[test]
fn saved_rules_hold_on_screen_and_a_masked_message_cannot_be_sent_again() {
    let ProxiedWindow { window, .. } = &mut staging();
    window.click("customers");
    window.see("secret3@example.com");
    window.command("Masking rules");
    window.click(".value.email");
    window.see("After");
    window.see("@masked.example");
    window.see("This system has no keyring");
    window.click("Save");
    window.see("Saved the masking rules of staging");
    window.see_row(&["staging", "Masked"]);
    let row = window.see("plan-3");
    assert!(row.contains("@masked.example"), "{row}");
    window.click(&row);
    window.see("Partition 0, offset 3");
    window.click("Hex");
    window.see("7b 22");
    assert_no_secret(window);
    assert!(window.can_click("Save to a file…") && !window.can_click("Send again…"));

    window.command("Edit connection");
    window.fill("Name", "production");
    window.click("Save");
    window.see_row(&["production", "Masked"]);
    window.command("Masking rules");
    window.see("@masked.example");
    assert_no_secret(window);
    window.click("Remove rule 1");
    window.see("original values may be shown again");
    window.click("Save");
    window.see("secret3@example.com");
}

#[test]
fn a_copy_takes_several_topics_from_the_tabs_range_and_masks_them() {
    let ProxiedWindow { window, home, .. } = &mut staging();
    // Tall enough for the whole form.
    window.0.set_size(egui::vec2(1280.0, 1400.0));
    window.click("customers");
    window.click("From time");
    window.fill("Start time", "5h");
    window.press(egui::Key::Enter);
    window.see("plan-2");
    window.command("Copy to the sandbox");
    window.see("1 field looks personal");
    window.fill("Also copy these topics", "ord*");
    window.see("2 topics: customers, orders");
    window.click("Mask personal data");
    window.see("@masked.example");
    window.click("Add rule");
    window.fill("Path of rule 2", ".value.emial");
    window.see("The masking rule .value.emial matches nothing");
    assert!(!window.can_click("Copy 4 messages"));
    window.click("Remove rule 2");
    window.click("Copy 4 messages");
    window.see("Copied 2 messages from staging to orders");

    let emails = ["customers", "orders"].map(|topic| {
        let lines = run(hubdeck(home.path()).args(["browse", topic, "--all", "--decode"]), "").succeeded();
        Vec::from_iter(
            lines
                .lines()
                .map(|line| serde_json::from_str::<Value>(line).unwrap()["value"]["email"].to_string()),
        )
    });
    assert!(
        emails[0].len() == 2 && emails[0] == emails[1] && !emails[0].concat().contains("secret"),
        "{emails:?}"
    );
}

#[test]
fn an_export_is_masked_or_not_written() {
    let (ProxiedWindow { window, .. }, folder) = (&mut staging(), tempdir().unwrap());
    let file = folder.path().join("masked.jsonl");
    window.click("customers");
    window.see("plan-3");
    window.command("Export messages");
    window.fill("File", file.to_str().unwrap());
    window.see("1 field looks personal");
    window.click("Mask personal data");
    window.fill("Path of rule 1", ".value.emial");
    window.see("Matches nothing in the newest");
    window.click("Export");
    window.see("No file was written");
    assert!(!file.exists());

    window.fill("Path of rule 1", ".value.email");
    window.click("Redact");
    window.see("\"email\": \"***\"");
    window.click("Export");
    window.see("Exported 4 messages");
    let exported = std::fs::read_to_string(file).unwrap();
    assert!(exported.matches("***").count() == 4 && !exported.contains("secret"), "{exported}");
}
