use super::*;
use crate::common::units::{DAY_MS, HOUR_MS, MINUTE_MS};
use crate::common::wire::compression::Codec;

/// For each topic: what expires, is superseded, is a tombstone, and is kept.
fn pass(broker: &TestBroker, ms: i64, is_preview: bool) -> Vec<(String, [u64; 4])> {
    let losses = broker.broker.fast_forward(&broker.broker.anonymous().space, ms, is_preview).unwrap();
    losses
        .into_iter()
        .map(|loss| (loss.topic, [loss.expired, loss.superseded, loss.tombstones, loss.kept]))
        .collect()
}

#[test]
fn retention_runs_as_if_that_much_later_and_a_preview_changes_nothing() {
    for plan in [Plan::MessageHub, Plan::Open] {
        let broker = TestBroker::start(plan);
        let mut client = broker.connect();
        for (topic, retention) in [("hour", "3600000"), ("week", "604800000")] {
            client.create(topic, 2, &[("retention.ms", retention)]);
            client.produce(topic, &samples::batch(NOW, &["a", "b"]));
        }
        broker.clock.advance(10);
        assert_eq!(pass(&broker, 59 * MINUTE_MS, false), []);
        let expected = [("hour".to_owned(), [2, 0, 0, 0])];
        assert_eq!(pass(&broker, HOUR_MS, true), expected);
        assert_eq!(client.values("hour", 0), ["a", "b"]);
        assert_eq!(pass(&broker, HOUR_MS, false), expected);
        assert_eq!(client.fetch("hour", 2).log_start_offset, 2);

        client.produce("hour", &samples::batch(NOW, &["c"]));
        broker.wait(MINUTE_MS);
        assert_eq!(
            (client.values("hour", 2), client.values("week", 0).len()),
            (vec!["c".to_owned()], 2),
            "the clock stays real"
        );
    }
}

#[test]
fn everything_written_is_compacted_and_tombstones_go_only_once_their_time_would_be_up() {
    for plan in [Plan::MessageHub, Plan::Open] {
        let broker = TestBroker::start(plan);
        let mut client = broker.connect();
        client.create("table", 1, &[("cleanup.policy", "compact")]);
        let pairs = [("a", Some("1")), ("b", Some("2")), ("a", Some("3")), ("b", None), ("c", Some("4"))];
        client.produce("table", &samples::keyed(NOW, Codec::Lz4, &pairs));
        assert_eq!(pass(&broker, DAY_MS, true), [("table".to_owned(), [0, 2, 1, 2])]);
        broker.broker.save_snapshot("one", false).unwrap();
        broker.wait(MINUTE_MS);
        assert_eq!(
            client.all_values("table", 0).len(),
            5,
            "neither a preview nor a snapshot sets compaction off"
        );
        assert_eq!(pass(&broker, HOUR_MS, false), [("table".to_owned(), [0, 2, 0, 3])]);
        assert_eq!(pass(&broker, DAY_MS, false), [("table".to_owned(), [0, 0, 1, 2])]);
        assert_eq!(broker.kill_and_restart().connect().all_values("table", 0), ["3", "4"]);
    }
}
