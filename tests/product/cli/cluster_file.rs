//! `hubdeck export`, `apply` and `diff`.

use serde_json::json;

use crate::support::sandbox::TestSandbox;

const FILE: &str = r#"# To make a cluster match this file, run: hubdeck apply THIS_FILE

[cluster]
configs."log.retention.ms" = "86400000"

[[topic]]
name = "audit"
partitions = 1
replication_factor = 3

[[topic]]
name = "orders"
partitions = 4
replication_factor = 2
configs."cleanup.policy" = "compact,delete"
configs."min.cleanable.dirty.ratio" = "0.25"

[[acl]]
principal = "User:shop"
cluster = true
operations = ["Describe"]

[[acl]]
principal = "User:shop"
topic = "ord"
prefix = true
operations = ["Read", "Write"]
deny = true
host = "10.0.0.9"

[[quota]]
user = "shop"
client_id = "<default>"
producer_byte_rate = 1048576
request_percentage = 12.5
"#;

fn with_file_applied() -> TestSandbox {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    sandbox.file("cluster.toml", FILE);
    sandbox.run("apply cluster.toml --yes");
    sandbox
}

#[test]
fn what_is_applied_is_exported_again_and_a_second_run_changes_nothing() {
    let sandbox = with_file_applied();
    assert_eq!(sandbox.run("export"), FILE);
    let typed = FILE
        .replace("compact,delete", "compact, delete")
        .replace("\"0.25\"", "0.250")
        .replace("\"86400000\"", "'1d'")
        .replace("1048576", "'1MiB'");
    sandbox.file(
        "typed.toml",
        &format!("\u{feff}{}", typed.replace("User:", "").replace("Read", "read").replace('\n', "\r\n")),
    );
    for file in ["cluster.toml", "typed.toml"] {
        assert_eq!(sandbox.json(&format!("apply {file} --prune --yes --json"))["applied"], false, "{file}");
    }
    assert_eq!(sandbox.json("history list --json").as_array().unwrap().len(), 1);
}

#[test]
fn nothing_is_deleted_without_prune_or_of_a_part_that_the_file_lacks() {
    let sandbox = with_file_applied();
    sandbox.run("topic create _schemas");
    for name in ["connect-offsets", "cc-config", "cc-offset", "cc-status"] {
        sandbox.run(&format!("topic create {name} --set cleanup.policy=compact"));
    }
    let before = sandbox.run("export");
    sandbox.file("few.toml", "[[topic]]\nname = 'orders'");
    assert!(sandbox.run("apply few.toml --yes").contains("unless you prune: 2 config overrides, 1 topic."));
    sandbox.file("empty.toml", "");
    sandbox.run("apply empty.toml --prune --yes");
    assert_eq!(sandbox.run("export"), before);
    assert_eq!(sandbox.json("apply few.toml --prune --yes --json")["preview"]["needs_typed_name"], true);
    let after = sandbox.run("export");
    assert_eq!(
        [
            "audit",
            "dirty.ratio",
            "_schemas",
            "cc-status",
            "connect-offsets",
            "[[acl]]",
            "[[quota]]",
            "log.retention"
        ]
        .map(|part| after.contains(part)),
        [false, false, true, true, true, true, true, true]
    );
}

#[test]
fn an_edited_file_is_one_entry_of_history_whose_undo_puts_back_all_but_the_partitions() {
    let sandbox = with_file_applied();
    let grown = FILE.replace("partitions = 1", "partitions = 2");
    let edited = grown
        .replace("replication_factor = 3", "replication_factor = 1")
        .replace("0.25", "0.75")
        .replace("12.5", "20")
        .replace("10.0.0.9", "10.0.0.8");
    sandbox.file("edited.toml", &edited);
    sandbox.run("apply edited.toml --prune --yes --wait");
    assert_eq!(sandbox.run("export"), edited);
    assert!(
        sandbox.run("history undo --yes").contains("These steps are not undone: grow audit to 2 partitions.")
    );
    assert_eq!(sandbox.run("export"), grown);
}

#[test]
fn a_higher_minimum_waits_for_the_replicas_that_it_needs() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    sandbox.run("topic create orders --replication-factor 1");
    crate::support::external_client::ExternalClient::at(&sandbox.serve.bootstrap)
        .send("orders", &[(0, 0, &"x".repeat(900_000))]);
    sandbox.file(
        "safer.toml",
        "[[topic]]\nname = 'orders'\nreplication_factor = 3\nconfigs.min.insync.replicas = 2",
    );
    for _ in 0..2 {
        assert!(sandbox.run("apply safer.toml --throttle 1KiB --yes").contains("Apply the file again"));
        assert!(!sandbox.run("export").contains("min.insync"));
    }
    for line in ["reassign throttle 100MiB --yes", "reassign status --wait", "apply safer.toml --yes"] {
        sandbox.run(line);
    }
    assert!(sandbox.run("export").contains("min.insync"));
    assert!(
        sandbox
            .run("reassign start --topic orders --replication-factor 2 --dry-run")
            .contains("no more replicas than min.insync")
    );
}

#[test]
fn a_file_that_cannot_be_carried_out_changes_nothing() {
    let sandbox = with_file_applied();
    for (from, to, words) in [
        ("partitions = 4", "partitions = 3", "cannot reduce"),
        ("0.25", "7", "configs of orders"),
        ("\"Write\"", "\"Rite\"", "line 23: Rite"),
        ("factor = 2", "factor = 4", "1 to 3"),
    ] {
        sandbox.file("bad.toml", &(FILE.replace(from, to) + "[[topic]]\nname = 'new'"));
        sandbox.fails("apply bad.toml --yes", words);
    }
    assert_eq!(sandbox.run("export"), FILE);
    assert_eq!(sandbox.run("diff sandbox cluster.toml"), "");
    assert!(sandbox.try_run("diff sandbox bad.toml").stdout.contains("Topic new"));
}

#[test]
fn a_sandbox_of_one_broker_starts_from_the_file_and_differs_only_in_what_it_cannot_have() {
    let cluster = with_file_applied();
    let file = cluster.home.path().join("cluster.toml").display().to_string();
    let laptop = TestSandbox::start(&["--topics", &file]);
    assert_eq!(laptop.json("acl list --json"), json!([]));
    laptop.file("cluster.toml", FILE);
    laptop.run("apply cluster.toml --yes");
    assert_eq!(laptop.json("apply cluster.toml --yes --json")["applied"], false);
    // Its ACLs hide the topics from a client without a login.
    cluster.run("acl add --principal ANONYMOUS --operation All --topic * --cluster --yes");
    let finished = laptop
        .try_run(&format!("diff sandbox {} --json --only topics,quotas,configs", cluster.serve.bootstrap));
    let factor = |topic: &str, b: &str| json!({"kind": "topic", "subject": topic, "setting": "replication factor", "a": "1", "b": b});
    assert_eq!(
        (finished.code, finished.stdout.parse().ok()),
        (Some(1), Some(json!([factor("audit", "3"), factor("orders", "2")]))),
        "{finished:?}"
    );
    assert_eq!(cluster.run(&format!("diff sandbox {}", cluster.serve.bootstrap)), "");
}
