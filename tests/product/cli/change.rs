//! What every command that changes a cluster has in common: `--json`, `--dry-run` and the read-only check.

use serde_json::{Value, json};

use super::groups::with_billing;

#[test]
fn json_gives_the_preview_and_the_result_and_nothing_else_on_standard_output() {
    const SET: &str = "config set orders retention.ms=2d --json";
    let (sandbox, external) = with_billing();

    let dry_run = sandbox.json(&format!("{SET} --dry-run"));
    assert_eq!([&dry_run["applied"], &dry_run["result"]], [&json!(false), &Value::Null]);
    assert!(dry_run["preview"]["details"].to_string().contains("retention.ms"), "{dry_run}");
    let refused = sandbox.try_run(SET);
    assert_eq!((refused.code, refused.stdout.as_str()), (Some(1), ""));
    external.see_overrides("orders", &[]);

    let applied = sandbox.json(&format!("{SET} --yes"));
    assert_eq!([&applied["applied"], &applied["preview"]], [&json!(true), &dry_run["preview"]]);
    assert!(applied["result"].as_str().unwrap().contains("orders"), "{applied}");
    external.see_overrides("orders", &[("retention.ms", "172800000")]);

    let repeated = sandbox.json(&format!("{SET} --yes"));
    assert_eq!([&repeated["applied"], &repeated["preview"]["changes_nothing"]], [false, true]);
}

#[test]
fn a_read_only_connection_allows_a_dry_run_of_each_change_and_refuses_the_change() {
    let (sandbox, _) = with_billing();
    sandbox.file("client.properties", &format!("bootstrap.servers={}", sandbox.serve.bootstrap));
    sandbox.run("connection import client.properties --name prod --read-only");
    sandbox.file("one.jsonl", r#"{"value": "new"}"#);
    let state = || {
        [
            "topic list",
            "topic describe orders",
            "config show orders",
            "group describe billing",
            "history list",
        ]
        .map(|command| sandbox.json(&format!("{command} --json")))
    };
    let before = state();

    for (change, subject) in [
        ("config set orders retention.ms=2d -c prod", "retention.ms"),
        ("topic create refunds -c prod", "refunds"),
        ("topic grow orders --partitions 3 -c prod", "orders"),
        ("topic empty orders -c prod", "4 messages"),
        ("topic delete orders -c prod", "4 messages"),
        ("group reset billing --to latest -c prod", "billing"),
        ("group delete billing -c prod", "billing"),
        ("produce orders --file one.jsonl -c prod", "orders"),
        ("copy orders --source sandbox --target prod --as copied", "4 messages"),
    ] {
        let preview = sandbox.run(&format!("{change} --dry-run --yes"));
        assert!(preview.contains(subject), "{change}: {preview}");
        assert_eq!(state(), before, "{change} --dry-run");

        sandbox.fails(&format!("{change} --yes"), "read-only");
        assert_eq!(state(), before, "{change}");
    }
}
