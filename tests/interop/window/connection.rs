//! The real window code against Apache Kafka, with a real keyring.

use hubdeck::window::{OsKeyring, SecretStore};
use tempfile::tempdir;

use super::open;
use crate::support::window::{Window, assert_in_no_file};
use crate::tools::{kcat, provided};

fn start_adding_secure(window: &mut Window, mechanism: &str, password: &str) {
    window.start_adding_cluster(
        "company",
        &provided("HUBDECK_TEST_KAFKA_SASL_SSL"),
        "SASL_SSL",
        Some((mechanism, password)),
    );
    window.click("Certificates");
    window.fill("CA file", &provided("HUBDECK_TEST_KAFKA_CA"));
}

#[test]
fn a_topics_life_cycle_works_over_sasl_ssl_with_the_password_from_the_keyring() {
    let (home, password) = (tempdir().unwrap(), provided("HUBDECK_TEST_KAFKA_PASSWORD"));
    let mut window = open(home.path());
    start_adding_secure(&mut window, "PLAIN", &password);
    window.click("Save");
    window.see("Saved company");
    drop(window);
    assert_in_no_file(home.path(), &password);

    let mut window = open(home.path());
    window.click("company");
    window.click("Topics");
    window.fill("Filter topics", "console-job");
    window.run_topic_life_cycle("console-job");

    let saved: serde_json::Value =
        serde_json::from_slice(&std::fs::read(home.path().join("connections.json")).unwrap()).unwrap();
    let entry = format!("{}/password", saved["connections"][0]["id"].as_str().unwrap());
    assert!(OsKeyring.get(&entry).unwrap().is_some());
    window.click("Actions for company");
    window.click("Remove…");
    window.click("Remove");
    window.see("Removed company");
    assert!(OsKeyring.get(&entry).unwrap().is_none());
}

#[test]
fn messages_can_be_read_over_scram_and_over_plain_tls() {
    kcat(&provided("HUBDECK_TEST_KAFKA"), &["-P", "-t", "console-read"], "hello from kcat\n");
    for mechanism in [Some("SCRAM-SHA-256"), Some("SCRAM-SHA-512"), None] {
        let home = tempdir().unwrap();
        let mut window = open(home.path());
        if let Some(mechanism) = mechanism {
            start_adding_secure(&mut window, mechanism, &provided("HUBDECK_TEST_KAFKA_PASSWORD"));
        } else {
            window.start_adding_cluster("company", &provided("HUBDECK_TEST_KAFKA_SSL"), "SSL", None);
            window.click("Certificates");
            window.fill("CA file", &provided("HUBDECK_TEST_KAFKA_CA"));
        }
        window.click("Save");
        window.fill("Filter topics", "console-read");
        window.press(egui::Key::Enter);
        window.see("hello from kcat");
    }
}

#[test]
fn each_mistake_in_a_connection_is_named() {
    let home = tempdir().unwrap();
    let mut window = open(home.path());
    let test = |window: &mut Window, cause: &str| {
        window.click("Test connection");
        window.see(cause);
        window.click("Cluster");
    };
    start_adding_secure(&mut window, "PLAIN", "wrong");
    test(&mut window, "rejected the user name alice or its password (PLAIN)");
    window.choose("Login", "SCRAM-SHA-512");
    test(&mut window, "rejected the user name alice or its password (SCRAM-SHA-512)");
    window.click("SSL");
    test(&mut window, "requires a login");
    window.fill("Bootstrap servers", &provided("HUBDECK_TEST_KAFKA_SSL").replace("127.0.0.1", "localhost"));
    test(&mut window, "hostname mismatch");
    window.click("Certificates");
    window.fill("CA file", " ");
    test(&mut window, "Choose the CA file that signed it");
    window.click("Certificates");
    window.fill("CA file", "no-such.pem");
    test(&mut window, "no-such.pem cannot be read");
    window.click("PLAINTEXT");
    test(&mut window, "If that port is encrypted");
    window.fill("Bootstrap servers", &provided("HUBDECK_TEST_KAFKA"));
    window.click("SASL_PLAINTEXT");
    test(&mut window, "does not use a SASL login");
}

#[test]
fn a_brokers_configs_carry_their_read_only_and_sensitive_marks() {
    let home = tempdir().unwrap();
    let mut window = open(home.path());
    window.start_adding_cluster("company", &provided("HUBDECK_TEST_KAFKA"), "PLAINTEXT", None);
    window.click("Save");
    window.click("Brokers");
    window.click("Config");
    window.fill("Filter configs", "ssl.keystore.password");
    window.see_row(&["ssl.keystore.password", "hidden"]);
    window.click("ssl.keystore.password");
    window.see("sensitive");
    window.fill("Filter configs", "broker.rack");
    window.click("broker.rack");
    window.see("Read-only: it can only be set when the broker starts");

    window.fill("Filter configs", "log.cleaner.backoff.ms");
    window.click("log.cleaner.backoff.ms");
    window.fill("Value of log.cleaner.backoff.ms", "14s");
    window.click("Review and save…");
    window.click("Save 1 change");
    window.see_row(&["log.cleaner.backoff.ms", "14 s", "This broker", "15 s"]);
}
