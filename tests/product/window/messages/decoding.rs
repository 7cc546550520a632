use serde_json::json;
use tempfile::tempdir;

use super::browsing::open_browser;

#[test]
fn avro_times_and_debezium_decimals_are_readable_beside_the_stored_value() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("days", "1", &[]);
    let parts = json!([{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]);
    let fields = json!([
        {"name": "day", "type": {"type": "int", "logicalType": "date"}},
        {"name": "sum", "type": {"type": "record", "name": "io.debezium.data.VariableScaleDecimal", "fields": parts}},
    ]);
    let schema = json!({"type": "record", "name": "Day", "fields": fields});
    browser.register("days-value", &json!({"schema": schema.to_string()}));
    let line = json!({"value": {"day": 20823, "sum": {"scale": 2, "value": "09"}}}).to_string();
    browser.command(
        &[
            "produce",
            "days",
            "--file",
            "-",
            "--value-format",
            "registry",
            "--registry",
            &browser.registry_url,
        ],
        &line,
    );
    browser.open("days");
    browser.window.click(r#"{"day":"2027-01-05","sum":123.45}"#);
    browser.window.see(r#""day": 20823,2027-01-05"#);
}

#[cfg(unix)]
#[test]
fn a_topic_can_name_a_command_that_decodes_it() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("odd", "1", &[]);
    browser.produce("odd", [json!({"value_base64": "/w=="})]);
    browser.open("odd");
    let window = &mut browser.window;
    window.choose("Message options", "Formats…");
    window.choose("Value format", "Decoder command");
    window.fill("Value command", r#"while read -r line; do echo "$HUBDECK_TOPIC has $line"; done"#);
    window.click("Apply");
    window.click("odd has /w==");
    window.see("Decoder command");
}
