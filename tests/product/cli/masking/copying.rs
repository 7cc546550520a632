use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{KEY, assert_no_secret, browse, customer, fill, run_with_key, send};
use crate::support::process::hubdeck;
use crate::support::sandbox::TestSandbox;

const RULES: &str =
    "--pseudonymize .key --pseudonymize .value.email --redact .value.address --pseudonymize .headers.user";

fn production() -> TestSandbox {
    let source = TestSandbox::start(&[]);
    source.run("topic create customers --partitions 4");
    source.run("topic create orders --partitions 4");
    send(&source, "customers", (1..=30).map(customer));
    let order =
        |n: u32| json!({"key": format!("secret-{}", n % 30 + 1), "value": {"customer": n % 30 + 1, "n": n}});
    send(&source, "orders", (0..90).map(order));
    source
}

#[test]
fn several_masked_topics_can_still_be_joined_and_their_keys_are_where_a_producer_puts_them() {
    let (source, target) = (production(), TestSandbox::start(&[]));
    let copy = format!("copy customers orders --source {} {RULES}", source.serve.bootstrap);
    let preview = run_with_key(&target, KEY, &format!("{copy} --dry-run")).succeeded();
    for part in [
        "120 messages",
        "to 2 topics",
        "Before: key: secret-",
        "\"street\": \"***\"",
        "by their masked keys",
        "match nothing in orders: .value.address, .value.email, .headers.user",
    ] {
        assert!(preview.contains(part), "{part} in {preview}");
    }
    let copied = run_with_key(&target, KEY, &copy);
    assert_no_secret(&copied);
    assert!(copied.succeeded().contains("Copied 90 messages"));
    crate::support::window::assert_in_no_file(target.home.path(), "ecret1");
    for topic in ["customers", "orders"] {
        assert_no_secret(&target.try_run(&format!("browse {topic} --all")));
    }

    let place = |record: &Value| (record["key"].to_string(), record["partition"].clone());
    let customers = BTreeMap::from_iter(
        browse(&target, "customers").iter().map(|record| (record["value"]["id"].to_string(), place(record))),
    );
    let orders = browse(&target, "orders");
    assert_eq!((customers.len(), orders.len()), (30, 90));
    assert!(orders.iter().all(|order| customers[&order["value"]["customer"].to_string()] == place(order)));
    target.run("topic create fresh --partitions 4");
    send(&target, "fresh", orders.iter().map(|order| json!({"key": order["key"], "value": "v"})));
    assert_eq!(
        BTreeMap::from_iter(browse(&target, "fresh").iter().map(place)),
        BTreeMap::from_iter(orders.iter().map(place))
    );
}

#[test]
fn nothing_is_written_if_a_record_cannot_be_masked_or_a_rule_matches_nothing() {
    let (source, target) = (production(), TestSandbox::start(&[]));
    let copy = format!("copy customers orders --source {}", source.serve.bootstrap);
    target.fails(
        &format!("{copy} --redact .value.email --redact .value.emial"),
        ".value.emial matches nothing",
    );
    send(&source, "orders", [json!({"key": "k", "value": "{\"email\": \"secret@exam"})]);
    let refused = target.try_run(&format!("{copy} --redact .value.email"));
    assert!(
        refused.code == Some(1) && refused.stderr.contains("orders: 1 message cannot be masked"),
        "{refused:?}"
    );
    assert!(refused.stderr.contains("are not masked: .value.address, .headers.user"), "{refused:?}");
    assert!(!refused.stderr.contains("secret"), "{refused:?}");
    assert_eq!(target.json("topic list --json"), json!([]));
    for words in ["orders --all --redact .value.n", "customers --redact .value.emial"] {
        let refused = source.try_run(&format!("browse {words}"));
        assert!(refused.code == Some(1) && refused.stdout.is_empty(), "{refused:?}");
    }

    target.run("topic create customers --partitions 4");
    target.run("config set customers cleanup.policy=compact --yes");
    target.fails(
        &format!("copy customers --source {} --redact .key", source.serve.bootstrap),
        "Pseudonymize the keys",
    );
    assert_eq!(target.try_run(&format!("{copy} --as other")).code, Some(2));
}

#[test]
fn a_search_selects_by_the_original_values_and_its_errors_quote_none() {
    let sandbox = TestSandbox::start(&[]);
    fill(&sandbox, "t", (1..=3).map(customer));
    let found = browse(&sandbox, &format!("t --key secret-2 {RULES}"));
    assert!(matches!(&found[..], [record] if record["value"]["id"] == 2), "{found:?}");
    let failed = run_with_key(&sandbox, KEY, &format!("browse t --where .value.email-1 {RULES}"));
    assert!(failed.stderr.contains("The expression failed"), "{failed:?}");
    assert_no_secret(&failed);
}

#[test]
fn a_copy_of_several_topics_resumes_only_with_the_same_rules_and_key() {
    let (source, target) = (production(), TestSandbox::start(&[]));
    target.run("fault add --error TOPIC_AUTHORIZATION_FAILED --request Produce --topic orders");
    let copy =
        format!("copy customers orders --source sandbox --target {} --yes {RULES}", target.serve.bootstrap);
    let failed = run_with_key(&source, KEY, &copy);
    assert!(failed.code == Some(1) && failed.stderr.contains("Copied 30 messages"), "{failed:?}");
    target.run("fault clear");
    let resume = format!("{copy} --resume {}", failed.stderr.split_whitespace().last().unwrap());
    for (key, line) in
        [("another key than before", resume.clone()), (KEY, resume.replace("--pseudonymize .key", ""))]
    {
        let refused = run_with_key(&source, key, &line);
        assert!(refused.stderr.contains("other masking rules or another key"), "{refused:?}");
    }
    run_with_key(&source, KEY, &resume).succeeded();
    assert_eq!([browse(&target, "customers").len(), browse(&target, "orders").len()], [30, 90]);
}

#[test]
fn a_tail_of_an_empty_topic_prints_nothing_if_a_rule_does_not_match() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create t --partitions 1");
    let home = sandbox.home.path();
    let mut command = hubdeck(home);
    command.args("browse t --follow --csv --redact .value.emial".split(' '));
    let mut tail = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The header row shows that the check of the existing records is over.
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("offset"));
    send(&sandbox, "t", [customer(1)]);
    let printed = lines.next();
    if printed.is_some() {
        tail.kill().unwrap();
    }
    let error = String::from_utf8(tail.wait_with_output().unwrap().stderr).unwrap();
    assert!(printed.is_none() && error.contains(".value.emial matches nothing"), "{printed:?} {error}");
}
