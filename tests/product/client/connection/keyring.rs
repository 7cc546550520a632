//! Token commands and URLs with secrets are kept in the keyring, and format 1's are moved there.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hubdeck::{Sandbox, SandboxOptions};
use serde_json::{Value, json};
use tempfile::tempdir;

use super::web_server::WebServer;
use super::{Keyring, open_window, run_command};
use crate::support::window::{Window, assert_in_no_file};

const COMMAND: &str = "echo hunter2-command";
const PROPERTY: &str = "https://id.test/?key=hunter2-property";

/// The released file, with the three kinds of secret that format 1 kept in it. Returns the registry's URL.
fn write_format_1(home: &Path, sandbox: &Sandbox, registry: &WebServer) -> String {
    let mut file: Value =
        serde_json::from_str(include_str!("../../released/format-1/connections.json")).unwrap();
    let url = format!("http://{}?key=hunter2-url", registry.address);
    let mut staging = file["connections"][0].take();
    staging["bootstrap"] = json!([sandbox.bootstrap()]);
    let mut signed = staging.clone();
    staging["registry"] = json!({"url": url, "username": ""});
    signed["id"] = json!(uuid::Uuid::new_v4());
    (signed["name"], signed["protocol"]) = (json!("signed"), json!("SASL_PLAINTEXT"));
    (signed["mechanism"], signed["oauth"]["token_command"]) = (json!("OAUTHBEARER"), json!(COMMAND));
    signed["properties"] = json!({"sasl.oauthbearer.token.endpoint.url": PROPERTY, "linger.ms": "5"});
    file["connections"] = json!([signed, staging]);
    std::fs::write(home.join("connections.json"), file.to_string()).unwrap();
    url
}

fn saved(home: &Path) -> String {
    std::fs::read_to_string(home.join("connections.json")).unwrap()
}

fn edit(window: &mut Window, name: &str) {
    window.click(name);
    window.command("Edit connection");
}

/// Checks each connection far enough to prove that its secret is used, and saves it again.
fn check_and_save_both(window: &mut Window, registry: &WebServer) {
    edit(window, "signed");
    window.wait_until("the command", |window| {
        use egui_kittest::kittest::Queryable;
        window.0.query_all_by_value(COMMAND).next().map(drop)
    });
    window.click("Red");
    window.click("Test connection");
    window.see("A token was issued");
    window.see("The check failed at the step Login");
    window.click("Save");
    window.see("Saved signed");
    edit(window, "staging");
    window.click("Test connection");
    assert!(!window.see("has 0 subjects").contains("hunter2"));
    assert_eq!(registry.requests().last().unwrap(), "GET /subjects?key=hunter2-url HTTP/1.1");
    window.see("Connected to 1 broker");
    window.click("Save");
    window.see("Saved staging");
}

#[test]
fn format_1_secrets_stay_in_the_file_until_a_keyring_is_available() {
    let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
    let (home, registry, keyring) = (home.path(), WebServer::start(200, "[]"), Arc::<Keyring>::default());
    let url = write_format_1(home, &sandbox, &registry);
    let secrets = [COMMAND, &url, PROPERTY];

    if cfg!(target_os = "linux") {
        let checked = run_command(home, "connection check staging");
        assert!(
            checked.stderr.contains("registry URL of staging is still in connections.json"),
            "{checked:?}"
        );
        assert!(!checked.succeeded().contains("hunter2"));
    }
    keyring.is_locked.store(true, Ordering::SeqCst);
    let mut window = open_window(home, &keyring);
    window.see("The keyring is locked, so the token command of signed is still in connections.json");
    check_and_save_both(&mut window, &registry);
    drop(window);
    assert!(secrets.iter().all(|secret| saved(home).contains(secret)), "{}", saved(home));

    keyring.is_locked.store(false, Ordering::SeqCst);
    let mut window = open_window(home, &keyring);
    window.wait_until("the move", |_| (!saved(home).contains("hunter2")).then_some(()));
    drop(window);
    check_and_save_both(&mut open_window(home, &keyring), &registry);
    assert_eq!(keyring.values(), secrets);
    assert!(saved(home).contains("\"format\": 2") && saved(home).contains("linger.ms"));
    assert_in_no_file(home, "hunter2");
}

#[test]
fn a_new_token_command_or_token_url_goes_to_the_keyring_and_leaves_it_when_it_is_replaced() {
    let (home, keyring, issuer) =
        (tempdir().unwrap(), Arc::<Keyring>::default(), WebServer::start(401, "{}"));
    let mut window = open_window(home.path(), &keyring);
    let address = window.address();
    window.start_adding_cluster("cloud", &address, "SASL_PLAINTEXT", None);
    window.choose("Login", "OAUTHBEARER");
    window.choose("Token from", "A command");
    window.fill("Token command", COMMAND);
    window.click("Save");
    window.see("Saved cloud");
    assert_eq!(keyring.values(), [COMMAND]);
    assert_in_no_file(home.path(), "hunter2");

    let url = format!("http://{}/token?key=hunter2", issuer.address);
    window.command("Edit connection");
    window.choose("Token from", "Client credentials");
    for (field, text) in
        [("Token endpoint", url.as_str()), ("Client id", "robot"), ("Client secret", "wrong")]
    {
        window.fill(field, text);
    }
    window.click("Save");
    window.see("The token endpoint refused the client");
    assert_eq!(issuer.requests(), ["POST /token?key=hunter2 HTTP/1.1"]);
    assert_eq!(keyring.values(), [url.as_str(), "wrong"]);
    assert_in_no_file(home.path(), "hunter2");
}
