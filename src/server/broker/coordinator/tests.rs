use serde_json::{Value, json};

use super::*;

/// One record of every kind. Journals like this are on users' disks: a change that breaks this
/// test needs a new format version, and a migration.
fn released_entry() -> Value {
    let topic = "ea668018-7324-424d-a5c2-4fb17d669b43";
    let (partition, client) =
        (json!({"topic": topic, "index": 0}), json!({"id": "app", "host": "/127.0.0.1"}));
    let committed =
        json!({"offset": 3, "leader_epoch": 0, "metadata": "", "commit_ms": 5, "expire_ms": 9, "order": 1});
    let classic = json!({
        "phase": "stable", "generation": 1, "protocol_type": "consumer", "protocol": "range", "leader": "a", "emptied_ms": 0,
        "members": {"a": {
            "instance_id": null, "client": client, "session_timeout_ms": 45000, "rebalance_timeout_ms": 300000,
            "protocols": [["range", "AAE="]], "assignment": "AAA=",
        }},
    });
    let consumer = json!({
        "epoch": 2, "target_epoch": 2, "topics": {"orders": {"id": topic, "partitions": 1}}, "emptied_ms": 0,
        "members": {"b": {
            "epoch": 2, "previous_epoch": 1, "instance_id": "pod-0", "rack_id": null, "client": client,
            "session_timeout_ms": 45000, "rebalance_timeout_ms": 300000, "topic_names": ["orders"], "pattern": "o.*",
            "assignor": "range", "target": [partition], "assigned": [partition], "revoking": [],
            "classic": {"protocols": [["range", "AAE="]]},
        }},
    });
    let transaction = json!({
        "producer": {"id": 7, "epoch": 1}, "previous": {"id": 7, "epoch": 0}, "timeout_ms": 60000,
        "stage": {"decided": "commit"}, "partitions": [partition], "groups": ["old"], "started_ms": 4, "updated_ms": 5,
        "last_commit": [[partition, 12]],
    });
    json!([
        {"group": {"membership": {"group": "old", "membership": {"classic": classic}}}},
        {"group": {"membership": {"group": "new", "membership": {"consumer": consumer}}}},
        {"group": {"commit": {"group": "old", "producer_id": 7, "offsets": [[partition, committed]]}}},
        {"group": {"end_transaction": {"group": "old", "producer_id": 7, "outcome": "abort"}}},
        {"group": {"delete_offsets": {"group": "old", "partitions": [partition]}}},
        {"group": {"delete": {"group": "gone"}}},
        {"group": {"configs": {"group": "new", "configs": {"consumer.session.timeout.ms": "50000"}}}},
        {"transaction": {"id": "payments", "state": transaction}},
        {"transaction": {"id": "gone", "state": null}},
        {"boot": "6f1c3a52-0b0e-4d3b-9d52-6a5a0c1e7f10"},
    ])
}

/// The records that format 2 adds or writes in another way.
fn format_2_entry() -> Value {
    let topic = "ea668018-7324-424d-a5c2-4fb17d669b43";
    let mut entry = released_entry();
    let member = &mut entry[1]["group"]["membership"]["membership"]["consumer"]["members"]["b"];
    member.as_object_mut().unwrap().remove("target");
    (member["assigned"], member["revoking"]) = (json!({topic: [0]}), json!({}));
    let consumer = json!({
        "epoch": 3, "target_epoch": 2, "members": [["b", member], ["c", null]],
        "topics": [["orders", {"id": topic, "partitions": 1}]],
    });
    let classic =
        json!({"phase": "joining", "protocol_type": "consumer", "leader": "a", "members": [["d", null]]});
    let details = json!({"leader_epoch": 0, "metadata": "", "commit_ms": 5, "expire_ms": 9, "order": 1});
    let run = json!({"topic": topic, "details": details, "offsets": [[0, 3], [1, 8]]});
    entry.as_array_mut().unwrap().extend([
        json!({"group": {"consumer_change": {"group": "new", "change": consumer}}}),
        json!({"group": {"classic_change": {"group": "old", "change": classic}}}),
        json!({"group": {"offsets": {"group": "old", "producer_id": null, "runs": [run]}}}),
    ]);
    entry
}

#[test]
fn the_journals_format_is_read_as_released_and_written_as_format_2() {
    let rewritten = |entry| json!(serde_json::from_value::<Vec<Record>>(entry).unwrap());
    assert_eq!(rewritten(format_2_entry()), format_2_entry());
    let (old, new) = (rewritten(released_entry()), format_2_entry());
    assert!(new.as_array().unwrap().starts_with(old.as_array().unwrap()), "{old}");
}
