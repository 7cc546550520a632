//! Managing schemas, on the sample data.

use tempfile::tempdir;

use crate::support::process::{hubdeck, run};
use crate::support::window::Window;

/// Cannot read the sample's messages, which lack the field.
pub const WITH_NEW_FIELD: &str = r#"{
  "type": "record",
  "name": "shop.Shipment",
  "fields": [
    {"name": "order", "type": "string"},
    {"name": "carrier", "type": "string"}
  ]
}"#;

pub fn add_samples(window: &mut Window) {
    window.click("Add sample data");
    window.see("Added 7 sample topics in the space default");
}

#[test]
fn a_message_links_to_its_schema_whose_versions_can_be_compared() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    add_samples(window);
    window.click("shipments");
    window.click("A-2199");
    window.click("shipments-value v2 (id 3)");
    window.see_row(&["to.city", "string", "required"]);
    window.click("shop.Address v1");
    window.click("shipments-value v1");
    window.see("Id 2");
    window.click("Compare versions");
    window.see_row(&["Added", "carrier", "null or string, default null"]);
    window.see_row(&["Changed", "status", "gains RETURNED"]);
    window.see("+       \"name\": \"carrier\"");
    window.click("stock-value");
    window.see("Nothing to compare");
    window.see_row(&["Topics", "stock"]);
    window.click("Fields and text");
    window.see_row(&["StockLevel.sku", "string", "number 1"]);
    window.click("Search all topics");
    window.see("Searched the last 50 messages of 7 topics");
    window.click("stock");
    window.see("\"warehouse\":");
}

#[test]
fn a_new_version_is_checked_while_typing_and_tried_on_the_messages() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    add_samples(window);
    window.click("Schemas");
    window.click("New version…");
    window.see("already version 2 of shipments-value");
    assert!(egui_kittest::kittest::NodeT::accesskit_node(&window.settled("Schema", true)).is_focused());
    window.fill("Schema", WITH_NEW_FIELD);
    window.see("not compatible with shipments-value at the level BACKWARD");
    assert!(!window.can_click("Register"));
    window.click("Try");
    window.see("of the last 300 messages of shipments");
    window.see("The field carrier is missing");
    window.see_row(&["100 messages", "shipments-value v1 (id 2)"]);

    let file = home.path().join("shipment.avsc");
    std::fs::write(
        &file,
        WITH_NEW_FIELD
            .replace(r#""carrier", "type": "string""#, r#""note", "type": "string", "default": """#),
    )
    .unwrap();
    window.fill("Load from a file", file.to_str().unwrap());
    window.see("is compatible with shipments-value");
    window.click("Try");
    window.see("can read the last 300 messages");
    window.click("Register");
    window.see("Registered version 3 of shipments-value");
    window.see_row(&["note", "string", "default \"\""]);
}

#[test]
fn a_subject_is_registered_configured_and_deleted() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    window.address();
    window.click("Schemas");
    window.click("Register the first schema…");
    window.fill("Subject", "orders-value");
    window.click("Protobuf");
    window.click("Register");
    window.see_row(&["Order.id", "string"]);

    window.choose("Subject actions", "Compatibility level…");
    window.choose("Compatibility level", "NONE");
    window.see("accept schemas that break consumers");
    window.click("Save");
    window.see("Compatibility NONE");

    window.choose("Subject actions", "Delete subject…");
    window.see("Version 1 (id 1)");
    window.click("Soft-delete");
    window.see("No schemas yet");
    window.choose("Registry actions", "Show deleted subjects");
    window.see("Soft-deleted");
    window.choose("Subject actions", "Delete version 1…");
    window.see("This cannot be undone");
    assert!(!window.can_click("Delete permanently"));
    window.fill("Type the subject's name to confirm", "orders-value");
    window.click("Delete permanently");
    window.see("No schemas yet");
    window.click("History");
    window.see("Set the compatibility level of orders-value to NONE");
}

#[test]
fn a_version_that_the_preview_did_not_list_is_not_deleted() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    window.address();
    let schema = |line: &str| {
        run(hubdeck(home.path()).current_dir(home.path()).arg("schema").args(line.split(' ')), "").succeeded()
    };
    let register = |text: &str| {
        std::fs::write(home.path().join("s.avsc"), text).unwrap();
        schema("register s --file s.avsc --yes");
    };
    register(r#""int""#);
    window.click("Schemas");
    window.choose("Subject actions", "Delete subject…");
    window.see("This soft-deletes 1 version");
    register(r#""long""#);
    window.click("Soft-delete");
    window.see("has changed since the preview");
    let shown: serde_json::Value = serde_json::from_str(&schema("show s --json")).unwrap();
    assert_eq!((&shown["deleted"], &shown["version"]), (&false.into(), &2.into()));
}
