//! A connection's Connect clusters and their logins. The interop tests use a real worker.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use hubdeck::{Sandbox, SandboxOptions};
use tempfile::tempdir;

use super::web_server::WebServer;
use super::{Keyring, open_window, run_command};
use crate::support::window::assert_in_no_file;

const ONE_CONNECTOR: &str =
    r#"{"orders-out": {"info": {"type": "sink"}, "status": {"connector": {"state": "PAUSED"}}}}"#;

#[test]
fn each_connect_cluster_has_its_own_login_and_a_wrong_password_is_sent_once() {
    let (home, keyring, sandbox) =
        (tempdir().unwrap(), Arc::<Keyring>::default(), Sandbox::start(SandboxOptions::default()).unwrap());
    let (good, strict) = (WebServer::start(200, ONE_CONNECTOR), WebServer::start(401, ""));
    let mut window = open_window(home.path(), &keyring);
    window.start_adding_cluster("staging", sandbox.bootstrap(), "PLAINTEXT", None);
    window.click("Save");
    for label in ["Connectors", "Add a Connect cluster…"] {
        window.click(label);
    }
    for (server, user) in [(&good, "ann"), (&strict, "bob")] {
        window.fill("Worker's address", &format!("http://{}?key=hunter2-url", server.address));
        window.fill("Connect user", user);
        window.fill("Connect password", &format!("hunter2-{user}"));
        window.click("Add another");
    }
    window.click("Save");
    window.see_row(&["orders-out", "sink", "Paused", "0 of 0 running", "connect"]);
    window.see("rejected the login");
    window.click("Health");
    window.see("The connectors could not be checked");
    assert_eq!(good.requests()[0], "GET /connectors?expand=status&expand=info&key=hunter2-url HTTP/1.1");
    assert_eq!(good.logins.lock().unwrap()[0], BASE64_STANDARD.encode("ann:hunter2-ann"));
    assert_eq!(*strict.logins.lock().unwrap(), [BASE64_STANDARD.encode("bob:hunter2-bob")]);
    assert_eq!(keyring.values().len(), 4);
    assert_in_no_file(home.path(), "hunter2");
}

#[test]
fn another_kind_of_server_is_named_as_such() {
    let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
    for (status, body) in [(200, "<html>"), (404, r#"{"message": "HTTP 404 Not Found"}"#), (302, "")] {
        let server = WebServer::start(status, body);
        let finished = run_command(
            home.path(),
            &format!("connector list -b {} --connect http://{}", sandbox.bootstrap(), server.address),
        );
        assert!(
            finished.code == Some(1) && finished.stderr.contains("does not answer as Kafka Connect"),
            "{finished:?}"
        );
    }
}
