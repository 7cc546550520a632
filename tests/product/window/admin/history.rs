//! History is written before a change is sent, and gets the outcome afterwards.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use super::Stage;
use crate::support::process::{Running, hubdeck, run};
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
fn in_the_middle_of_changing_many_topics() -> Stage {
    let mut stage = Stage::new(|outsider| TOPICS.iter().for_each(|name| outsider.create(name, 1, &OLD)));
    let window = &mut stage.window;
    window.click("Change many topics…");
    window.click("Tick these 3");
    window.fill("New value", "2h");
    window.click("Review 3 topics…");
    window.see("3 topics to change");
    stage.proxy.hold_at(INCREMENTAL_ALTER_CONFIGS, 1);
    window.click("Save 3 changes");
    wait_for("two held requests", || (stage.proxy.held() == 2).then_some(()));
    let is_changed = |name: &&str| stage.outsider.overrides(name)["retention.ms"] == "7200000";
    wait_for("one changed topic", || TOPICS.into_iter().find(is_changed));
    stage
}

#[test]
fn closing_asks_during_a_change_to_many_topics_and_the_old_values_are_already_kept() {
    let stage = &mut in_the_middle_of_changing_many_topics();
    let [begun] = &changes(stage.home.path())[..] else { panic!("not one entry") };
    assert_eq!(begun["is_unconfirmed"], true);
    let record = |name| json!({"resource": {"topic": name}, "name": "retention.ms", "before": "3600000", "after": "7200000", "is_secret": false});
    assert_eq!(begun["configs"], json!(TOPICS.map(record)));

    assert!(stage.window.is_closing_held_back());
    stage.window.see("Hubdeck is still working to change the configs of 3 topics in staging.");
    stage.proxy.release();
    stage.window.see("The change that was under way has ended");
    stage.window.click("Cancel");
    let [ended] = &changes(stage.home.path())[..] else { panic!("not one entry") };
    assert_eq!(
        (&ended["summary"], &ended["is_unconfirmed"]),
        (&json!("Saved 3 changes to 3 topics"), &Value::Null)
    );
    assert!(!stage.window.is_closing_held_back());
}

#[test]
fn a_change_to_many_topics_that_lost_its_connection_keeps_every_old_value() {
    let stage = &mut in_the_middle_of_changing_many_topics();
    stage.proxy.cut(true);
    stage.proxy.release();
    stage.window.see("failed, such as");
    stage.proxy.cut(false);
    stage.window.click("Cancel");
    stage.window.click("Cancel");
    stage.window.click("History");
    stage.window.see_row(&["Unconfirmed", "Tried to change the configs of 3 topics*"]);
    assert_eq!(changes(stage.home.path())[0]["configs"].as_array().unwrap().len(), 3);
    stage.window.click("Undo…");
    stage.window.click("Save 1 change");
    TOPICS.iter().for_each(|name| stage.outsider.see_overrides(name, &OLD));
}

#[test]
fn a_command_that_is_killed_while_it_waits_for_the_cluster_is_in_the_history() {
    let stage = &mut Stage::new(|outsider| outsider.create("orders", 1, &OLD));
    stage.outsider.send("orders", &[(0, 0, "first")]);
    std::fs::write(stage.home.path().join("one.jsonl"), r#"{"value": "second"}"#).unwrap();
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
        let held = stage.proxy.held();
        stage.proxy.hold_at(key, passing);
        let mut command = hubdeck(stage.home.path());
        command.current_dir(stage.home.path());
        let running =
            Running(command.args(words.split(' ')).arg("--yes").stdout(Stdio::null()).spawn().unwrap());
        wait_for(words, || (stage.proxy.held() > held).then_some(()));
        drop(running);
        stage.proxy.release();
        stage.window.click("Topics");
        stage.window.click("History");
        stage.window.see_row(&["Unconfirmed", summary]);
    }
}

#[test]
fn a_message_is_in_the_history_while_it_is_sent_and_a_refused_change_leaves_no_entry() {
    let stage = &mut Stage::new(|outsider| outsider.create("orders", 1, &[]));
    let refused = run(hubdeck(stage.home.path()).args(["topic", "create", "orders", "-c", "staging"]), "");
    assert_eq!((refused.code, changes(stage.home.path()).len()), (Some(1), 0));

    stage.window.click("orders");
    stage.window.click("Send message…");
    stage.window.fill("Value", "hello");
    stage.proxy.hold_at(PRODUCE, 0);
    stage.window.click("Send");
    wait_for("the held message", || (stage.proxy.held() == 1).then_some(()));
    assert_eq!(changes(stage.home.path())[0]["summary"], "Started to send messages to orders");
    assert!(stage.window.is_closing_held_back());
    stage.window.see("still working to send a message to orders");
    stage.proxy.release();
    stage.window.see("has ended");
    assert_eq!(changes(stage.home.path())[0]["summary"], "Sent 1 message to orders");
}
