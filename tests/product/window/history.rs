//! History is written before a change is sent, and gets the outcome afterwards.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::process::{Running, hubdeck, run};
use crate::support::proxied_window::ProxiedWindow;
use crate::support::wait_for;

const PRODUCE: i16 = 0;
const CREATE_TOPICS: i16 = 19;
const INCREMENTAL_ALTER_CONFIGS: i16 = 44;
const TOPICS: [&str; 3] = ["a", "b", "c"];
const OLD: [(&str, &str); 1] = [("retention.ms", "3600000")];

fn changes(home: &Path) -> Vec<Value> {
    let history: Value = serde_json::from_slice(&std::fs::read(home.join("history.json")).unwrap()).unwrap();
    history["changes"].as_array().unwrap().clone()
}

/// One of three topics has been changed, and the requests for the others are held.
fn in_the_middle_of_changing_many_topics() -> ProxiedWindow {
    let mut setup =
        ProxiedWindow::new(|external| TOPICS.iter().for_each(|name| external.create(name, 1, &OLD)));
    let window = &mut setup.window;
    window.click("Change many topics…");
    window.click("Select all 3");
    window.fill("New value", "2h");
    window.click("Review 3 topics…");
    window.see("3 topics to change");
    setup.proxy.hold_at(INCREMENTAL_ALTER_CONFIGS, 1);
    window.click("Save 3 changes");
    wait_for("two held requests", || (setup.proxy.held() == 2).then_some(()));
    let is_changed = |name: &&str| setup.external.overrides(name)["retention.ms"] == "7200000";
    wait_for("one changed topic", || TOPICS.into_iter().find(is_changed));
    setup
}

#[test]
fn closing_asks_during_a_change_to_many_topics_and_the_old_values_are_already_kept() {
    let setup = &mut in_the_middle_of_changing_many_topics();
    let [begun] = &changes(setup.home.path())[..] else { panic!("not one entry") };
    assert_eq!(begun["is_unconfirmed"], true);
    let record = |name| json!({"resource": {"topic": name}, "name": "retention.ms", "before": "3600000", "after": "7200000", "is_secret": false});
    let mut records = begun["configs"].clone();
    for record in records.as_array_mut().unwrap() {
        assert!(record.as_object_mut().unwrap().remove("topic_id").is_some_and(|id| id.is_string()));
    }
    assert_eq!(records, json!(TOPICS.map(record)));

    assert!(setup.window.asks_before_closing());
    setup.window.see("Hubdeck is still working to change the configs of 3 topics in staging.");
    setup.proxy.release();
    setup.window.see("The change that was running has ended");
    setup.window.click("Cancel");
    let [ended] = &changes(setup.home.path())[..] else { panic!("not one entry") };
    assert_eq!(
        (&ended["summary"], &ended["is_unconfirmed"]),
        (&json!("Saved 3 changes to 3 topics"), &Value::Null)
    );
    assert!(!setup.window.asks_before_closing());
}

#[test]
fn a_change_to_many_topics_that_lost_its_connection_keeps_every_old_value() {
    let setup = &mut in_the_middle_of_changing_many_topics();
    setup.proxy.cut(true);
    setup.proxy.release();
    setup.window.see("failed, such as");
    setup.proxy.cut(false);
    setup.window.click("Cancel");
    setup.window.click("Cancel");
    setup.window.click("History");
    setup.window.see_row(&["Unconfirmed", "Tried to change the configs of 3 topics*"]);
    assert_eq!(changes(setup.home.path())[0]["configs"].as_array().unwrap().len(), 3);
    setup.window.click("Undo…");
    setup.window.click("Save 1 change");
    TOPICS.iter().for_each(|name| setup.external.see_overrides(name, &OLD));
}

#[test]
fn a_command_that_is_killed_while_it_waits_for_the_cluster_is_in_the_history() {
    let setup = &mut ProxiedWindow::new(|external| external.create("orders", 1, &OLD));
    setup.external.send("orders", &[(0, 0, "first")]);
    std::fs::write(setup.home.path().join("one.jsonl"), r#"{"value": "second"}"#).unwrap();
    let cases = [
        ("produce orders --file one.jsonl -c staging", PRODUCE, 0, "Started to send messages to orders"),
        ("topic create refunds -c staging", CREATE_TOPICS, 0, "Started to create refunds"),
        (
            "config set orders retention.ms=2h -c staging",
            INCREMENTAL_ALTER_CONFIGS,
            1,
            "Started to change the configs of orders",
        ),
        (
            "copy orders --source staging --target staging --as copied",
            PRODUCE,
            0,
            "Started to copy messages from staging to copied on staging",
        ),
    ];
    for (words, key, passing, summary) in cases {
        let held = setup.proxy.held();
        setup.proxy.hold_at(key, passing);
        let mut command = hubdeck(setup.home.path());
        command.current_dir(setup.home.path());
        let running =
            Running(command.args(words.split(' ')).arg("--yes").stdout(Stdio::null()).spawn().unwrap());
        wait_for(words, || (setup.proxy.held() > held).then_some(()));
        drop(running);
        setup.proxy.release();
        setup.window.click("Topics");
        setup.window.click("History");
        setup.window.see_row(&["Unconfirmed", summary]);
    }
}

#[test]
fn a_message_is_in_the_history_while_it_is_sent_and_a_refused_change_leaves_no_entry() {
    let setup = &mut ProxiedWindow::new(|external| external.create("orders", 1, &[]));
    let refused = run(hubdeck(setup.home.path()).args(["topic", "create", "orders", "-c", "staging"]), "");
    assert_eq!((refused.code, changes(setup.home.path()).len()), (Some(1), 0));

    setup.window.click("orders");
    setup.window.click("Send message…");
    setup.window.fill("Value", "hello");
    setup.proxy.hold_at(PRODUCE, 0);
    setup.window.click("Send");
    wait_for("the held message", || (setup.proxy.held() == 1).then_some(()));
    assert_eq!(changes(setup.home.path())[0]["summary"], "Started to send messages to orders");
    assert!(setup.window.asks_before_closing());
    setup.window.see("still working to send a message to orders");
    setup.proxy.release();
    setup.window.see("has ended");
    assert_eq!(changes(setup.home.path())[0]["summary"], "Sent 1 message to orders");
}

/// Undoes the only change in History, once its preview shows `detail`.
#[track_caller]
fn undo(setup: &mut ProxiedWindow, detail: &str) {
    setup.window.click("History");
    setup.window.click("Undo…");
    setup.window.see(detail);
    setup.window.click("Undo the change");
    setup.window.see_no("Undo the change");
}

#[test]
fn an_offset_reset_is_undone_also_in_a_partition_that_had_no_offset() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("orders", 2, &[]);
        external.send("orders", &[(0, 0, "first"), (0, 0, "second"), (1, 0, "other")]);
        external.commit("billing", "orders", &[1]);
    });
    setup.command("group reset billing --to latest --yes").succeeded();
    assert_eq!(setup.external.committed("billing", "orders", 2), [2, 1]);

    undo(setup, "from 2 to 1");
    assert_eq!(setup.external.committed("billing", "orders", 2), [1, -1]);
}

#[test]
fn adding_acls_is_undone_without_removing_an_acl_that_existed_before() {
    let setup = &mut ProxiedWindow::new(|_| {});
    setup.command("acl add --principal alice --topic orders --operation Read --yes").succeeded();
    std::fs::remove_file(setup.home.path().join("history.json")).unwrap();
    setup.command("acl add --principal alice --topic orders --operation Read,Write --yes").succeeded();
    assert_eq!(setup.acls().len(), 2);

    undo(setup, "removes 1 ACL");
    assert_eq!(setup.acls(), ["allow User:alice Read topic orders literal *"]);
}
