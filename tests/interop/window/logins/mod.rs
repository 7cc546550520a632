//! Each way of logging in, used for reading, sending and deleting.

mod clouds;
#[cfg(feature = "kerberos")]
mod kerberos;
mod node;
mod oauth;
mod pem;

use std::time::Duration;

use tempfile::tempdir;

use super::cluster::Cluster;
use super::issuer::{self, Issuer};
use super::open;
use crate::support::process::{hubdeck, run};
use crate::support::window::{Window, assert_in_no_file};

/// From the topic list. It takes every kind of client that the console has.
fn create_send_read_and_delete(window: &mut Window, topic: &str) {
    window.fill("Filter topics", topic);
    window.create_topic(topic, "1");
    window.click(topic);
    window.click("Send message…");
    window.fill("Key", "proof");
    window.click("Send");
    window.see("Sent to partition 0 at offset 0");
    window.click("proof");
    window.command("Delete topic");
    window.fill("Type the name to confirm", topic);
    window.click("Delete topic");
    window.see(&format!("Deleted {topic}"));
}

fn check(window: &mut Window, verdict: &str, detail: &str) {
    window.click("Test connection");
    window.see(verdict);
    window.see(detail);
}

#[test]
fn java_settings_with_jks_stores_are_imported_and_work_after_a_restart_with_no_secret_in_a_file() {
    let (cluster, home) = (Cluster::shared(), tempdir().unwrap());
    let (file, password) = (cluster.file("staging.properties"), &cluster.password);
    let properties = format!(
        "bootstrap.servers={}\r\nsecurity.protocol=SSL\r\nssl.truststore.location=trust.jks\r\nssl.truststore.password={password}\r\n\
         ssl.keystore.location=client.jks\r\nssl.keystore.password=mistyped\r\nssl.key.password=key-{password}\r\nacks=all\r\n",
        cluster.mutual_tls
    );
    std::fs::write(&file, properties).unwrap();
    let mut window = open(home.path());
    window.command("Import a connection");
    window.fill("File", &file);
    window.click("Import");
    window.see("Not imported: acks");
    window.fill("Name", "staging");
    check(&mut window, "failed at the step TLS", "client.jks does not open with this password");
    window.click("Certificates");
    window.fill("Key store password", password);
    check(&mut window, "Connected to 2 brokers", "The client certificate is accepted");
    window.see("Nothing is listening on");
    window.click("Save");
    window.see("Saved staging");
    drop(window);

    let mut window = open(home.path());
    window.click("staging");
    window.click("Topics");
    create_send_read_and_delete(&mut window, "by-certificate");
    drop(window);
    assert_in_no_file(home.path(), password);
}

#[test]
fn pem_and_pkcs12_stores_work_from_the_command_line_and_a_missing_certificate_is_named() {
    let (cluster, home) = (Cluster::shared(), tempdir().unwrap());
    let password = &cluster.password;
    let inline = |name: &str| std::fs::read_to_string(cluster.file(name)).unwrap().replace('\n', " \\\n");
    let cases = [
        (
            "ssl.ca.location=ca.pem\nssl.certificate.location=client.pem\nssl.key.location=client.key"
                .to_owned(),
            "Connected to 2 brokers",
        ),
        (
            format!(
                "ssl.truststore.location=trust.pkcs12\nssl.truststore.password={password}\nssl.keystore.location=client.p12\nssl.keystore.password={password}"
            ),
            "Connected to 2 brokers",
        ),
        (
            format!(
                "ssl.truststore.location=trust.jks\nssl.keystore.certificate.chain={}\nssl.keystore.key={}",
                inline("client.pem"),
                inline("client.key")
            ),
            "Connected to 2 brokers",
        ),
        ("ssl.ca.location=ca.pem".to_owned(), "a client certificate"),
    ];
    for (number, (stores, expected)) in cases.iter().enumerate() {
        let (name, file) = (format!("case-{number}"), cluster.file(&format!("case-{number}.properties")));
        std::fs::write(
            &file,
            format!("bootstrap.servers={}\nsecurity.protocol=SSL\n{stores}", cluster.mutual_tls),
        )
        .unwrap();
        run(hubdeck(home.path()).args(["connection", "import", &file, "--name", &name]), "").succeeded();
        let checked = run(hubdeck(home.path()).args(["connection", "check", &name]), "");
        assert!(checked.stdout.contains(expected), "{name}: {checked:?}");
    }
    assert_in_no_file(home.path(), password);
    assert_in_no_file(home.path(), "PRIVATE KEY");
}

#[test]
fn client_credentials_give_tokens_to_every_client_and_are_renewed() {
    let (cluster, home) = (Cluster::shared(), tempdir().unwrap());
    let (issuer, mut window) = (Issuer::start(cluster.file("issuer.key")), open(home.path()));
    cluster.start_adding(&mut window, "cloud", None);
    window.choose("Login", "OAUTHBEARER");
    for (field, text) in [
        ("Token endpoint", issuer.url.as_str()),
        ("Scope", "elsewhere"),
        ("Client id", "robot"),
        ("Client secret", "wrong"),
    ] {
        window.fill(field, text);
    }
    check(&mut window, "failed at the step Token", "HTTP 401, invalid_client");
    window.click("Cluster");
    window.fill("Client secret", issuer::CLIENT_SECRET);
    check(&mut window, "failed at the step Login", "rejected the token");
    window.click("Cluster");
    window.fill("Scope", "kafka");
    window.click("Save");
    window.see("Saved cloud");
    window.see("Filter topics");
    let issued = issuer.issued();
    std::thread::sleep(Duration::from_secs(issuer::LIFETIME_SECONDS / 2));
    create_send_read_and_delete(&mut window, "by-token");
    assert!(issuer.issued() > issued);
    assert_in_no_file(home.path(), issuer::CLIENT_SECRET);
}

#[test]
fn a_token_command_with_sasl_extensions_serves_every_client() {
    let (cluster, home) = (Cluster::shared(), tempdir().unwrap());
    std::fs::write(cluster.file("token"), issuer::token(&cluster.file("issuer.key"), "kafka") + "\n")
        .unwrap();
    let mut window = open(home.path());
    cluster.start_adding(&mut window, "signed", None);
    window.choose("Login", "OAUTHBEARER");
    window.choose("Token from", "A command");
    window.fill("Token command", &format!("cat '{}'", cluster.file("token")));
    window.fill("SASL extensions", "logicalCluster=lkc-1, identityPoolId=pool-2");
    window.click("Save");
    window.see("Saved signed");
    create_send_read_and_delete(&mut window, "by-command");
}
