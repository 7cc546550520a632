//! `hubdeck group`.

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::json;

use crate::support::external_client::ExternalClient;
use crate::support::sandbox::TestSandbox;
use crate::support::timeout;

/// The partitions of `orders` end at 3 and 1, and the group `billing` is at offset 1 in both.
pub fn with_billing() -> (TestSandbox, ExternalClient) {
    let sandbox = TestSandbox::start(&[]);
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    external.create("orders", 2, &[]);
    external.send("orders", &[(0, 5, "first"), (0, 3, "second"), (0, 1, "third"), (1, 4, "other")]);
    external.commit("billing", "orders", &[1, 1]);
    (sandbox, external)
}

fn add_refunds(external: &ExternalClient) {
    external.create("refunds", 1, &[]);
    external.send("refunds", &[(0, 1, "first"), (0, 1, "second")]);
    external.commit("billing", "refunds", &[1]);
}

fn offsets_in_both_topics(external: &ExternalClient) -> Vec<i64> {
    [external.committed("billing", "orders", 2), external.committed("billing", "refunds", 1)].concat()
}

#[test]
fn reset_moves_to_an_end_an_offset_a_time_or_by_a_shift() {
    let (sandbox, external) = with_billing();
    for (destination, expected) in [
        ("--to earliest", [0, 0]),
        ("--to latest", [3, 1]),
        ("--shift -2", [1, 0]),
        ("--to 2h", [2, 1]),
        ("--offset 0", [0, 0]),
        ("--shift 1", [1, 1]),
        ("--offset 99", [3, 1]),
    ] {
        sandbox.run(&format!("group reset billing {destination} --yes"));
        assert_eq!(external.committed("billing", "orders", 2), expected, "{destination}");
    }
}

#[test]
fn reset_changes_nothing_without_consent_or_without_one_clear_destination() {
    let (sandbox, external) = with_billing();
    let preview = sandbox.run("group reset billing --to latest --dry-run");
    assert!(preview.contains("from 1 to 3"), "{preview}");
    sandbox.fails("group reset billing --to latest", "--yes");
    for options in ["", "--to latest --offset 0", "--to 5", "--to latest --partition 0"] {
        assert_eq!(
            sandbox.try_run(&format!("group reset billing {options} --yes")).code,
            Some(2),
            "{options}"
        );
    }
    assert_eq!(external.committed("billing", "orders", 2), [1, 1]);
}

#[test]
fn reset_can_be_limited_to_a_topic_or_a_partition() {
    let (sandbox, external) = with_billing();
    add_refunds(&external);
    for (options, expected) in [
        ("--to earliest --topic orders --partition 1", [1, 0, 1]),
        ("--to latest --topic orders", [3, 1, 1]),
        ("--to earliest", [0, 0, 0]),
    ] {
        sandbox.run(&format!("group reset billing {options} --yes"));
        assert_eq!(offsets_in_both_topics(&external), expected, "{options}");
    }
    sandbox.fails(
        "group reset billing --to latest --topic orders --partition 7 --yes",
        "orders has no partition 7",
    );
    sandbox.fails("group reset billing --to latest --topic absent --yes", "no topic named absent");
    assert_eq!(offsets_in_both_topics(&external), [0, 0, 0]);
}

#[test]
fn a_group_with_members_is_neither_reset_nor_deleted() {
    let (sandbox, external) = with_billing();
    let _member = external.join("billing", "orders", "consumer");
    for command in ["reset billing --to latest", "delete billing", "delete billing --topic orders"] {
        sandbox.fails(&format!("group {command} --yes"), "billing");
    }
    assert_eq!(external.committed("billing", "orders", 2), [1, 1]);
}

#[test]
fn delete_removes_the_offsets_in_one_topic_or_the_whole_group() {
    let (sandbox, external) = with_billing();
    add_refunds(&external);
    sandbox.fails("group delete billing", "--yes");
    sandbox.fails("group delete billing --topic orders", "--yes");
    assert_eq!(offsets_in_both_topics(&external), [1, 1, 1]);

    sandbox.run("group delete billing --topic orders --yes");
    assert_eq!(offsets_in_both_topics(&external), [-1, -1, 1]);
    sandbox.fails("group delete billing --topic orders --yes", "orders");

    sandbox.run("group delete billing --yes");
    assert_eq!(sandbox.json("group list --json"), json!([]));
}

#[test]
fn wait_times_out_while_a_group_lags_and_succeeds_once_it_has_caught_up() {
    let (sandbox, external) = with_billing();
    sandbox.fails("group wait billing --timeout 1s", "lag is 2");
    sandbox.fails("group wait absent --timeout 1s", "catch up");

    std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| sandbox.run(&format!("group wait billing --timeout {}s", timeout().as_secs())));
        external.commit("billing", "orders", &[3, 1]);
        assert!(waiting.join().unwrap().contains("caught up"));
    });
}

#[test]
fn a_reset_that_moves_nothing_is_not_applied_and_not_in_history() {
    let (sandbox, _external) = with_billing();
    let outcome = sandbox.json("group reset billing --offset 1 --yes --json");
    assert_eq!([&outcome["preview"]["changes_nothing"], &outcome["applied"]], [&json!(true), &json!(false)]);
    assert_eq!(outcome["preview"]["warnings"], json!([]));
    assert_eq!(sandbox.json("history list --json"), json!([]));
}

#[test]
fn watching_marks_only_the_partition_whose_offset_stands_still_while_its_lag_grows() {
    let (sandbox, external) = with_billing();
    external.create("refunds", 1, &[]);
    external.send("refunds", &[(0, 0, "first")]);
    external.commit("audit", "refunds", &[0]);
    assert_eq!(sandbox.json("group describe billing --json")["stuck"], json!(null));
    std::thread::scope(|scope| {
        let listing = scope.spawn(|| sandbox.json("group list --watch 2s --json"));
        let describing = scope.spawn(|| sandbox.try_run("group describe billing --watch 2s"));
        while !(listing.is_finished() && describing.is_finished()) {
            external.send("orders", &[(0, 0, "more")]);
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        let (listed, described) = (listing.join().unwrap(), describing.join().unwrap());
        assert!(described.stderr.contains("s more, since a running group may"), "{described:?}");
        assert_eq!(
            json!([listed[0]["name"], listed[0]["stuck"], listed[1]["stuck"]]),
            json!(["audit", false, true])
        );
        assert_eq!(described.stdout.matches("stuck").count(), 1, "{described:?}");
        assert!(described.stderr.contains("stuck at offset 1 in partition 0 of orders"), "{described:?}");
    });
}

#[test]
fn skip_passes_one_message_of_a_stopped_group_and_can_be_undone() {
    let (sandbox, external) = with_billing();
    add_refunds(&external);
    sandbox.fails("group skip billing --yes", "lags in partition 0 of orders, partition 0 of refunds");
    sandbox.fails("group skip billing --topic orders --partition 1 --yes", "caught up");
    sandbox.fails("group skip billing --topic absent --yes", "no committed offset");
    sandbox.fails("group skip billing --topic orders", "--yes");
    let member = external.join("billing", "orders", "consumer");
    sandbox.fails("group skip billing --topic orders --yes", "Stop its consumers first");
    drop(member);
    assert_eq!(offsets_in_both_topics(&external), [1, 1, 1]);

    sandbox.run("group skip billing --topic orders --offset 1 --yes");
    sandbox.fails("group skip billing --topic orders --offset 1 --yes", "next message is at offset 2");
    assert_eq!(offsets_in_both_topics(&external), [2, 1, 1]);
    sandbox.run("history undo --yes");
    assert_eq!(offsets_in_both_topics(&external), [1, 1, 1]);

    sandbox.run("topic empty refunds --yes");
    sandbox.fails("group skip billing --topic refunds --yes", "no message to skip");
}

#[test]
fn skip_looks_past_markers_takes_aborted_messages_apart_and_leaves_an_open_transaction_alone() {
    let (sandbox, external) = with_billing();
    external.create("payments", 1, &[]);
    let producer: BaseProducer = external.0.clone().set("transactional.id", "payer").create().unwrap();
    producer.init_transactions(timeout()).unwrap();
    let begin_with = |count: usize| {
        producer.begin_transaction().unwrap();
        for _ in 0..count {
            producer
                .send(BaseRecord::<(), str>::to("payments").payload("paid"))
                .map_err(|(error, _)| error)
                .unwrap();
        }
        producer.flush(timeout()).unwrap();
    };
    // Offsets 1, 4 and 7 hold markers, and 5 and 6 are aborted.
    for (count, is_committed) in [(1, true), (2, true), (2, false)] {
        begin_with(count);
        if is_committed {
            producer.commit_transaction(timeout())
        } else {
            producer.abort_transaction(timeout())
        }
        .unwrap();
    }
    begin_with(1);
    external.commit("ledger", "payments", &[1]);
    for (preview, offset) in
        [("message at offset 2", 3), ("message at offset 3", 4), ("2 aborted messages", 7)]
    {
        let printed = sandbox.run("group skip ledger --yes");
        assert!(printed.contains(preview), "{printed}");
        assert_eq!(external.committed("ledger", "payments", 1), [offset]);
    }
    sandbox.fails("group skip ledger --yes", "transaction that is still open");
}

#[test]
fn skip_finds_the_message_after_offsets_that_compaction_has_removed() {
    let (sandbox, external) = with_billing();
    sandbox.run("topic create prices --partitions 1 --set cleanup.policy=compact");
    sandbox.produce("prices", ["kept", "a", "a", "a", "b"].map(|key| json!({"key": key, "value": "1"})));
    sandbox.run("fast-forward 8d --yes");
    crate::support::wait_for("compaction", || (sandbox.records("prices").len() == 3).then_some(()));
    external.commit("pricing", "prices", &[1]);
    assert!(sandbox.run("group skip pricing --yes").contains("message at offset 3"));
    assert_eq!(external.committed("pricing", "prices", 1), [4]);
}

mod full {
    use std::time::{Duration, Instant};

    use rdkafka::consumer::{CommitMode, Consumer};
    use rdkafka::{Offset, TopicPartitionList};

    use super::*;

    #[test]
    fn a_short_watch_does_not_call_a_running_group_stuck_between_two_commits() {
        let (sandbox, external) = with_billing();
        let (member, start) = (external.join("billing", "orders", "consumer"), Instant::now());
        std::thread::scope(|scope| {
            let watching = scope.spawn(|| sandbox.json("group describe billing --watch 1s --json"));
            while !watching.is_finished() {
                external.send("orders", &[(0, 0, "more")]);
                let mut offsets = TopicPartitionList::new();
                let offset = 1 + start.elapsed().as_secs() as i64 / 5;
                offsets.add_partition_offset("orders", 0, Offset::Offset(offset)).unwrap();
                member.commit(&offsets, CommitMode::Sync).unwrap();
                std::thread::sleep(Duration::from_millis(200));
            }
            assert_eq!(watching.join().unwrap()["stuck"], false);
        });
    }
}
