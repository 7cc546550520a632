//! The fields of the logins that have no user name and password.

use std::path::Path;

use egui::Event;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::window::{Window, assert_in_no_file};

fn saved(home: &Path) -> Value {
    let file: Value = serde_json::from_slice(&std::fs::read(home.join("connections.json")).unwrap()).unwrap();
    file["connections"][0].clone()
}

#[test]
fn a_pasted_connection_string_fills_the_form_and_a_second_one_changes_only_the_key() {
    let home = tempdir().unwrap();
    let string = "Endpoint=sb://localhost/;SharedAccessKeyName=app;SharedAccessKey=hunter2=";
    let mut window = Window::open(home.path());
    window.click("Add cluster");
    window.settled("Bootstrap servers", true);
    window.0.event(Event::Paste(string.to_owned()));
    window.see("Imported.");
    assert_eq!(window.settled("Bootstrap servers", true).value().as_deref(), Some("localhost:9093"));
    window.fill("Bootstrap servers", "127.0.0.1:1");
    window.fill("Connection string", "Endpoint=sb://localhost/;SharedAccessKeyName=app");
    window.click("Save");
    window.see("Copy the whole string again");
    window.fill("Connection string", string);
    window.click("Save");
    window.see("Cannot reach the cluster");
    let connection = saved(home.path());
    assert_eq!(
        ["bootstrap", "protocol", "username"].map(|name| &connection[name]),
        [&json!(["127.0.0.1:1"]), &json!("SASL_SSL"), &json!("$ConnectionString")]
    );
    assert_in_no_file(home.path(), "hunter2");
}

#[test]
fn each_login_names_its_own_mistake_and_only_the_chosen_login_is_saved() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.start_adding_cluster("work", "b-1.x.c2.kafka.eu-west-1.amazonaws.com:9098", "SASL_SSL", None);
    window.choose("Login", "AWS MSK IAM");
    window.fill("Region", "Ireland");
    window.click("Save");
    window.see("Give a region such as eu-west-1");

    window.fill("Bootstrap servers", "127.0.0.1:1");
    window.choose("Login", "Kerberos (GSSAPI)");
    let warns = window.texts().iter().any(|text| text.contains("This build of Hubdeck has no Kerberos"));
    assert_eq!(warns, !cfg!(feature = "kerberos"));
    window.click("A keytab");
    window.see("Choose the keytab");

    window.choose("Login", "OAUTHBEARER");
    window.choose("Token from", "Unsigned, for development");
    window.fill("User name", "alice");
    window.click("Save");
    window.see("Saved work");
    let connection = saved(home.path());
    assert_eq!(
        [
            &connection["oauth"]["source"],
            &connection["oauth"]["aws"]["region"],
            &connection["kerberos"]["uses_keytab"]
        ],
        [&json!("unsigned"), &json!(""), &json!(false)]
    );
}
