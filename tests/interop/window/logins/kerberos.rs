//! Kerberos, against MIT's KDC.

use std::process::Command;

use tempfile::tempdir;

use super::node::{NODE, User, assert_has, assert_java_connects};
use super::{check, create_send_read_and_delete};
use crate::support::process::run;
use crate::window::open;

const MODULE: &str =
    "sasl.mechanism=GSSAPI\nsasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required";

fn with_keytab(name: &str, service: &str) -> User {
    let keytab = NODE.file(&format!("{name}.keytab"));
    User::with(&format!(
        "{MODULE} useKeyTab=true storeKey=true keyTab=\"{keytab}\" principal=\"{name}@SHOP.TEST\";\nsasl.kerberos.service.name={service}"
    ))
}

#[test]
fn a_keytab_logs_in_as_in_java_and_leaves_no_ticket_on_disk() {
    let user = with_keytab("app", "broker");
    let checked = user.do_everything();
    assert_has(&checked, "The ticket of app@SHOP.TEST is valid for");
    assert_has(&checked, "broker/127.0.0.1 accepts the ticket");
    assert!(!std::fs::exists(user.file("tickets")).unwrap());
    assert_java_connects(&[user], &[]);
}

#[test]
fn the_users_own_ticket_logs_in_once_there_is_one() {
    let user = User::with(&format!("{MODULE} useTicketCache=true serviceName=broker;"));
    assert_has(&user.refusal(), "Get one with `kinit`");
    let mut kinit = Command::new("kinit");
    kinit.arg("alice").env("KRB5_CONFIG", NODE.file("krb5.conf")).env("KRB5CCNAME", user.file("tickets"));
    run(&mut kinit, "made-up\n").succeeded();
    assert_has(&user.do_everything(), "The ticket of alice@SHOP.TEST");

    let cache = user.file("tickets");
    let elsewhere =
        User::with(&format!("{MODULE} useTicketCache=true ticketCache=\"{cache}\" serviceName=broker;"));
    elsewhere.run("topic list --config client.properties", "").succeeded();
    let someone_else = User::with("sasl.kerberos.service.name=broker\nsasl.kerberos.principal=app")
        .env("KRB5CCNAME", &cache);
    assert_has(&someone_else.refusal(), "Get one with `kinit app`");
}

#[test]
fn each_mistake_is_named_and_an_outdated_keytab_is_tried_once() {
    assert_has(&with_keytab("app", "kafka").refusal(), "does not know kafka/127.0.0.1");
    assert_has(&with_keytab("app", "other").refusal(), "rejected the Kerberos ticket");

    let user = with_keytab("app", "broker").env("KRB5_CONFIG", "dead.conf");
    user.write(
        "dead.conf",
        "[libdefaults]\ndns_lookup_kdc = false\n[realms]\nSHOP.TEST = {\nkdc = 127.0.0.1:1\n}",
    );
    assert_has(&user.refusal(), "(KDC) cannot be reached");

    let (stale, brokers) = (with_keytab("stale", "broker"), [NODE.sasl.as_str(); 3].join(","));
    let finished = stale.run(&format!("topic list --config client.properties -b {brokers}"), "");
    assert_has(&finished.stderr, "the keytab is up to date");
    let log = NODE.text_of("kdc.log");
    assert_eq!(log.matches("PREAUTH_FAILED: stale@").count(), 1, "{log}");
}

#[test]
fn the_window_logs_in_with_a_keytab() {
    hubdeck::cli::run_jq_with(env!("CARGO_BIN_EXE_hubdeck").into());
    let home = tempdir().unwrap();
    let mut window = open(home.path());
    NODE.start_adding(&mut window, "realm", "Kerberos (GSSAPI)");
    window.click("A keytab");
    window.fill("Service name", "broker");
    window.fill("Keytab", &NODE.file("app.keytab"));
    window.fill("Kerberos configuration", &NODE.file("krb5.conf"));
    check(&mut window, "Connected to 1 broker", "The ticket of app@SHOP.TEST");
    window.click("Save");
    window.see("Saved realm");
    create_send_read_and_delete(&mut window, "by-keytab");
}
