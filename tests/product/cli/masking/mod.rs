//! Masking on the command line.

mod copying;
mod formats;
mod pseudonyms;
mod saved;

use serde_json::{Value, json};

use crate::support::process::{Finished, hubdeck, run};
use crate::support::sandbox::TestSandbox;

const KEY: &str = "a key for the tests of masking";

/// As [`TestSandbox::try_run`], with this key for pseudonyms.
fn run_with_key(sandbox: &TestSandbox, key: &str, line: &str) -> Finished {
    let (home, mut command) = (sandbox.home.path(), hubdeck(sandbox.home.path()));
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", home.display()));
    run(command.env("HUBDECK_PSEUDONYM_KEY", key).current_dir(home).args(line.split_whitespace()), "")
}

/// The decoded records, sorted by partition and offset.
#[track_caller]
fn browse(sandbox: &TestSandbox, words: &str) -> Vec<Value> {
    let lines = run_with_key(sandbox, KEY, &format!("browse {words} --all --decode")).succeeded();
    let mut records: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    records.sort_by_key(|record| (record["partition"].as_i64(), record["offset"].as_i64()));
    records
}

/// Puts the records in a new topic with one partition.
fn fill(sandbox: &TestSandbox, topic: &str, records: impl IntoIterator<Item = Value>) {
    sandbox.run(&format!("topic create {topic} --partitions 1"));
    send(sandbox, topic, records);
}

/// The keys decide the partitions.
fn send(sandbox: &TestSandbox, words: &str, records: impl IntoIterator<Item = Value>) {
    sandbox
        .file("records.jsonl", &String::from_iter(records.into_iter().map(|record| format!("{record}\n"))));
    sandbox.run(&format!("produce {words} --file records.jsonl"));
}

fn register(sandbox: &TestSandbox, subject: &str, kind: &str, schema: &str) {
    let url = format!("{}/subjects/{subject}/versions", sandbox.address("schema_registry_url"));
    ureq::post(url).send_json(json!({"schemaType": kind, "schema": schema})).unwrap();
}

/// Every personal value in these has "secret" in it.
fn customer(number: u32) -> Value {
    let email = format!("secret{number}@example.com");
    json!({
        "key": format!("secret-{number}"),
        "value": {"id": number, "email": email, "address": {"street": "Secret Lane 1"}, "plan": "gold"},
        "headers": [{"name": "user", "value": email}],
    })
}

#[track_caller]
fn assert_no_secret(finished: &Finished) {
    let text = format!("{}{}", finished.stdout, finished.stderr).to_lowercase();
    // As text, in hex, and in base64 at each alignment.
    for form in ["secret", "73 65 63 72 65 74", "c2vjcmv0", "nly3jld", "zzwnyzx"] {
        assert!(!text.replace("to a secret of your own", "").contains(form), "{finished:?}");
    }
}
