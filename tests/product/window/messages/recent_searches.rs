use serde_json::{Value, json};
use tempfile::tempdir;

use super::browsing::open_browser;
use crate::support::browser::search;

#[test]
fn only_saved_searches_are_written_to_the_settings() {
    let home = tempdir().unwrap();
    let path = home.path().join("settings.json");
    let text = |text: &str| json!({"kind": "text", "text": text, "ignores_case": true});
    let saved = json!([{"name": "Paid", "search": text("paid")}]);
    let browser = json!({"time_zone": "UTC", "recent": [text("old@example.com")], "saved": saved});
    std::fs::write(&path, json!({"format": 1, "theme": "dark", "browser": browser}).to_string()).unwrap();
    let mut browser = open_browser(&home);
    browser.create("orders", "1", &[]);
    browser.produce("orders", [json!({"value": "new@example.com"})]);
    browser.open("orders");
    search(&mut browser.window, "Plain", "new@example.com");
    browser.window.see("1 hit");
    browser.window.choose("Saved and recent searches", "Paid");
    browser.window.see("0 hits");
    browser.window.choose("Saved and recent searches", "new@example.com");
    browser.window.see("1 hit");
    let written = browser.window.wait_until("the settings to be written", |_| {
        std::fs::read_to_string(&path).ok().filter(|written| !written.contains("old@"))
    });
    assert!(!written.contains("example.com"), "{written}");
    let written: Value = serde_json::from_str(&written).unwrap();
    assert_eq!(written["theme"], "dark");
    assert_eq!(written["browser"]["time_zone"], "UTC");
    assert_eq!(written["browser"]["saved"], saved);
}
