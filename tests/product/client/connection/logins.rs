//! A wrong password is sent once, since more attempts can lock an account.

use std::sync::Arc;
use std::time::Duration;

use hubdeck::{Sandbox, SandboxOptions};
use tempfile::tempdir;

use super::login_broker::LoginBroker;
use super::web_server::WebServer;
use super::{command, open_window, run_command};
use crate::support::process::run;

fn settings(broker: &LoginBroker, password: &str) -> String {
    let bootstrap = broker.bootstrap();
    format!(
        "bootstrap.servers={bootstrap}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.username=alice\nsasl.password={password}\n"
    )
}

#[test]
fn each_command_sends_a_wrong_password_once_whatever_the_number_of_bootstrap_servers() {
    let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
    let broker = LoginBroker::start(sandbox.bootstrap(), "right", 0..=4);
    std::fs::write(home.path().join("wrong"), settings(&broker, "wrong")).unwrap();
    for (attempts, line) in
        (1..).zip(["topic list", "browse t", "produce t --file -", "topic delete t --yes"])
    {
        let finished = run(&mut command(home.path(), &format!("{line} --config wrong")), "{\"value\":1}\n");
        assert!(
            finished.code == Some(1) && finished.stderr.contains("rejected the user name"),
            "{finished:?}"
        );
        assert_eq!(broker.rejected(), attempts, "{line}");
    }
    std::fs::write(home.path().join("right"), settings(&broker, "right")).unwrap();
    run_command(home.path(), "topic list --config right").succeeded();
    assert!(broker.accepted() > 0);
}

#[test]
fn the_window_tries_a_wrong_password_once_each_time_that_it_is_asked_to() {
    let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
    let broker = LoginBroker::start(sandbox.bootstrap(), "right", 0..=4);
    let mut window = open_window(home.path(), &Arc::default());
    window.start_adding_cluster("prod", &broker.bootstrap(), "SASL_PLAINTEXT", Some(("PLAIN", "early")));
    window.click("Test connection");
    window.see("The check failed at the step Login");
    assert_eq!(broker.rejected(), 1);
    window.click("Save");
    window.see("Cannot log in");
    for page in ["Groups", "Brokers", "Topics"] {
        window.click(page);
        window.see("Cannot log in");
    }
    assert_eq!(broker.rejected(), 2);
    broker.set_password("early");
    window.click("Try again");
    window.see("No topics yet");
}

#[test]
fn a_password_that_was_changed_meanwhile_is_not_handed_to_librdkafka() {
    let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
    let broker = LoginBroker::start(sandbox.bootstrap(), "old", 0..=4);
    let mut window = open_window(home.path(), &Arc::default());
    window.start_adding_cluster("prod", &broker.bootstrap(), "SASL_PLAINTEXT", Some(("PLAIN", "old")));
    window.click("Save");
    window.see("No topics yet");
    window.create_topic("orders", "1");
    window.click("orders");
    window.see("No messages");
    broker.set_password("new");
    // The client does not check an accepted password again for two seconds.
    std::thread::sleep(Duration::from_secs(2));
    window.click("Send message…");
    window.fill("Key", "k");
    window.click("Send");
    window.see("rejected the user name");
    assert_eq!(broker.rejected(), 1);
}

#[test]
fn a_wrong_registry_password_is_sent_once_however_many_schemas_are_needed() {
    let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
    let (home, registry) = (home.path(), WebServer::start(401, "{}"));
    let settings = format!(
        "bootstrap.servers={}\nschema.registry.url=http://{}\nbasic.auth.user.info=alice:wrong",
        sandbox.bootstrap(),
        registry.address
    );
    std::fs::write(home.join("settings"), settings).unwrap();
    run_command(home, "topic create t --config settings").succeeded();
    let records =
        ["AAAAAAEC", "AAAAAAIC", "AAAAAAMC"].map(|value| format!("{{\"value_base64\":\"{value}\"}}\n"));
    run(&mut command(home, &format!("produce t --file - -b {}", sandbox.bootstrap())), &records.concat())
        .succeeded();
    run_command(home, "browse t --decode --config settings");
    assert_eq!(registry.requests().len(), 1, "{:?}", registry.requests());
}

#[test]
fn a_rejected_token_is_not_replaced_for_each_bootstrap_server() {
    let (home, sandbox) = (tempdir().unwrap(), Sandbox::start(SandboxOptions::default()).unwrap());
    let broker = LoginBroker::start(sandbox.bootstrap(), "right", 0..=4);
    let issuer = WebServer::start(200, r#"{"access_token":"wrong"}"#);
    let oauth =
        format!("sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=http://{}", issuer.address);
    std::fs::write(home.path().join("oauth"), settings(&broker, "secret") + &oauth).unwrap();
    let finished = run_command(home.path(), "topic list --config oauth");
    assert!(finished.stderr.contains("rejected the token"), "{finished:?}");
    assert_eq!((issuer.requests().len(), broker.rejected()), (1, 1));
}
