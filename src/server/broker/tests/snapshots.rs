use super::classic_groups::{GROUP, Member};
use super::offsets::outsider;
use super::*;
use crate::common::units::{DAY_MS, HOUR_MS};
use crate::common::wire::messages::InitProducerIdRequestData;
use crate::common::wire::messages::offset_for_leader_epoch_request::*;

fn put(client: &mut TestClient, value: &str) {
    assert_eq!(client.produce("orders", &samples::batch(NOW, &[value])).error_code, 0);
}

impl TestClient {
    /// A fetch ends with its segment.
    pub(super) fn all_values(&mut self, topic: &str, mut offset: i64) -> Vec<String> {
        let mut values = Vec::new();
        loop {
            let fetched = self.fetch(topic, offset);
            let batch = samples::values(&fetched.records.unwrap());
            offset = batch.last().map_or(offset, |(last, _)| *last) + 1;
            values.extend(batch.into_iter().map(|(_, value)| value));
            if offset >= fetched.high_watermark {
                return values;
            }
        }
    }
}

/// `orders` has a record and a committed offset in the snapshot `one`, and a second of each since.
fn saved(plan: Plan) -> (TestBroker, TestClient) {
    let broker = TestBroker::start(plan);
    let mut client = broker.connect();
    client.create("orders", 2, &[]);
    put(&mut client, "first");
    client.commit(outsider(), "orders", 1);
    broker.broker.save_snapshot("one", false).unwrap();
    put(&mut client, "second");
    client.commit(outsider(), "orders", 2);
    (broker, client)
}

fn state(broker: &TestBroker) -> (Vec<String>, i64) {
    let mut client = broker.connect();
    (client.all_values("orders", 0), client.committed(GROUP, "orders").unwrap())
}

fn then() -> (Vec<String>, i64) {
    (vec!["first".to_owned()], 1)
}

fn now() -> (Vec<String>, i64) {
    (vec!["first".to_owned(), "second".to_owned()], 2)
}

#[test]
fn a_restore_brings_everything_back_and_before_restore_undoes_it() {
    let (broker, mut client) = saved(Plan::Open);
    client.create("later", 1, &[]);
    client.alter(2, "orders", &[(0, "retention.ms", "99999999")]);
    client.alter(4, "", &[(0, "message.max.bytes", "5000")]);
    broker.broker.restore_snapshot("one").unwrap();
    assert!(client.read_frame().is_none(), "connections are dropped");
    let mut client = broker.connect();
    assert_eq!((state(&broker), client.topics()), (then(), vec!["orders".to_owned()]));
    assert_eq!(["retention.ms", "max.message.bytes"].map(|key| client.config("orders", key).1), [5, 5]);

    put(&mut client, "another second");
    broker.broker.restore_snapshot("before-restore").unwrap();
    assert_eq!((state(&broker), broker.connect().topics().len()), (now(), 2));
    let broker = broker.kill_and_restart();
    broker.broker.restore_snapshot("one").unwrap();
    assert_eq!(state(&broker), then(), "what was written after a restore never reaches the snapshot");
    assert_eq!(
        Vec::from_iter(broker.broker.snapshots().into_iter().map(|one| one.name)),
        ["before-restore", "before-restore-3", "one"]
    );
}

#[test]
fn a_kill_or_power_loss_at_any_step_of_a_restore_leaves_the_old_state_or_the_new_one() {
    let mut outcomes = Vec::new();
    for steps in 0.. {
        let (broker, _client) = saved(Plan::Open);
        broker.broker.sync(false);
        broker.disk.set_steps_left(steps);
        let is_done = broker.broker.restore_snapshot("one").is_ok();
        broker.disk.lose_power(|_| 0);
        broker.disk.set_steps_left(usize::MAX);
        let broker = broker.kill_and_restart();
        let is_restored = state(&broker) == then();
        assert!(is_restored || !is_done && state(&broker) == now(), "after {steps} steps");
        broker.broker.restore_snapshot(if is_restored { "before-restore" } else { "one" }).unwrap();
        assert_eq!(state(&broker), if is_restored { now() } else { then() }, "after {steps} steps");
        outcomes.push(is_restored);
        if is_done {
            break;
        }
    }
    assert!(outcomes.len() > 20 && outcomes.is_sorted(), "{outcomes:?}");
}

#[test]
fn a_save_that_fails_keeps_the_snapshot_that_it_was_to_replace() {
    for steps in 0..12 {
        let (broker, _client) = saved(Plan::Open);
        broker.disk.set_steps_left(steps);
        assert!(broker.broker.save_snapshot("one", true).is_err());
        broker.disk.set_steps_left(usize::MAX);
        assert_eq!(state(&broker), now());
        let broker = broker.kill_and_restart();
        broker.broker.restore_snapshot("one").unwrap();
        assert_eq!(state(&broker), then());
    }
}

#[test]
fn records_are_shared_with_a_snapshot_and_outlive_their_topic_there() {
    let broker = TestBroker::start(Plan::Open);
    let (mut client, value) = (broker.connect(), "x".repeat(500_000));
    client.create("orders", 1, &[]);
    put(&mut client, &value);
    broker.disk.set_room(20_000);
    broker.broker.save_snapshot("one", false).unwrap();
    assert!(broker.broker.save_snapshot("one", false).is_err());
    client.delete("orders");
    broker.broker.restore_snapshot("one").unwrap();
    broker.broker.delete_snapshot("one").unwrap();
    assert_eq!(broker.connect().values("orders", 0), [value]);
}

#[test]
fn a_restore_raises_leader_epochs_and_says_where_the_old_ones_end() {
    let (broker, _client) = saved(Plan::Open);
    let mut epochs = vec![0];
    for _ in 0..2 {
        broker.broker.restore_snapshot("one").unwrap();
        epochs.push(broker.broker.anonymous().space.topic("orders").unwrap().record.leader_epoch);
    }
    assert!(epochs.is_sorted_by(|a, b| a < b), "{epochs:?}");
    let mut client = broker.connect();
    ["a", "b", "c"].into_iter().for_each(|value| put(&mut client, value));
    let ends = epochs.into_iter().map(|leader_epoch| {
        let asked = OffsetForLeaderPartition { leader_epoch, ..Default::default() };
        let topic = OffsetForLeaderTopic::default().with_topic(text("orders")).with_partitions(vec![asked]);
        client.call(4, &OffsetForLeaderEpochRequestData::default().with_topics(vec![topic])).topics[0]
            .partitions[0]
            .end_offset
    });
    assert_eq!(Vec::from_iter(ends), [1, 1, 4]);
}

#[test]
fn a_restore_brings_back_no_revoked_key_no_producer_id_and_no_member() {
    let broker = TestBroker::start(Plan::Open);
    let (revoked, kept) = (broker.key("default"), broker.key("team"));
    let (mut client, member) = (broker.connect(), Member::alone(&broker));
    client.create("orders", 1, &[]);
    let next_id = |client: &mut TestClient| {
        client.call(4, &InitProducerIdRequestData::default().with_transactional_id(None)).producer_id
    };
    let numbered = |id, sequence| samples::from_producer(samples::batch(NOW, &["a"]), id, 0, sequence);
    let id = next_id(&mut client);
    client.produce("orders", &numbered(id, 0));
    broker.broker.save_snapshot("one", false).unwrap();
    client.produce("orders", &numbered(id, 1));
    let later_id = next_id(&mut client);
    broker.broker.revoke_key(&revoked[..16]).unwrap();
    let of_later_space = broker.key("later");

    broker.broker.restore_snapshot("one").unwrap();
    let mut client = broker.connect();
    assert_eq!([&revoked, &kept, &of_later_space].map(|key| broker.accepts(key)), [false, true, false]);
    assert!(next_id(&mut client) > later_id);
    assert_eq!(client.produce("orders", &numbered(id, 2)).error_code, 0, "an idempotent producer carries on");
    assert_eq!(client.commit((member.id(), 1), "orders", 2), ErrorCode::UnknownMemberId);
    broker.broker.restore_snapshot("before-restore").unwrap();
    assert_eq!([&revoked, &of_later_space].map(|key| broker.accepts(key)), [false, true]);

    let dormant = || {
        broker.broker.keys.outside(&Vec::from_iter(broker.broker.spaces().iter().map(|space| space.id))).len()
    };
    broker.broker.restore_snapshot("one").unwrap();
    assert_eq!(dormant(), 1);
    for automatic in broker.broker.snapshots().iter().filter(|snapshot| snapshot.is_automatic) {
        broker.broker.delete_snapshot(&automatic.name).unwrap();
    }
    assert_eq!(dormant(), 0, "a key goes with the last snapshot that has its space");
}

#[test]
fn time_inside_a_snapshot_does_not_count() {
    for (plan, still_ms, gone_ms) in
        [(Plan::MessageHub, 22 * HOUR_MS, 2 * HOUR_MS), (Plan::Open, 6 * DAY_MS, 2 * DAY_MS)]
    {
        let (broker, _client) = saved(plan);
        broker.clock.advance(HOUR_MS);
        broker.broker.save_snapshot("one", true).unwrap();
        broker.wait(90 * DAY_MS);
        broker.broker.restore_snapshot("one").unwrap();
        broker.wait(still_ms);
        assert_eq!(state(&broker), now());
        broker.wait(gone_ms);
        assert_eq!(broker.connect().fetch("orders", 2).log_start_offset, 2);
    }
}

#[test]
fn every_write_that_is_acknowledged_around_a_restore_is_in_before_restore() {
    let (broker, mut client) = saved(Plan::Open);
    let (started, has_started) = std::sync::mpsc::channel();
    let acknowledged = std::thread::scope(|scope| {
        let writer = scope.spawn(move || {
            let request = produce_request("orders", [samples::bytes(&samples::batch(NOW, &["busy"]))]);
            let mut write = || {
                let header = client.header::<ProduceRequestData>(11);
                client.stream.write_all(&header.encode_request(&request).unwrap()).ok()?;
                let answer: produce_response::ProduceResponseData =
                    header.decode_response(client.read_frame()?).unwrap();
                let _ = started.send(());
                (answer.responses[0].partition_responses[0].error_code == 0).then_some(())
            };
            std::iter::from_fn(&mut write).count()
        });
        has_started.recv().unwrap();
        broker.broker.restore_snapshot("one").unwrap();
        writer.join().unwrap()
    });
    assert_eq!(state(&broker), then());
    broker.broker.restore_snapshot("before-restore").unwrap();
    assert!((acknowledged..=acknowledged + 1).contains(&(state(&broker).0.len() - 2)));
}

fn names(broker: &TestBroker) -> Vec<String> {
    broker.broker.snapshots().into_iter().map(|snapshot| snapshot.name).collect()
}

#[test]
fn a_restore_that_changes_nothing_keeps_the_state_from_before_the_last_one_that_did() {
    let (mut broker, _client) = saved(Plan::Open);
    for _ in 0..3 {
        broker.broker.restore_snapshot("one").unwrap();
        broker.wait(HOUR_MS);
        // As a consumer does that comes back and finds nothing new.
        broker.connect().commit(outsider(), "orders", 1);
        broker = broker.kill_and_restart();
        assert_eq!(names(&broker), ["before-restore", "one"]);
    }
    broker.broker.restore_snapshot("before-restore").unwrap();
    assert_eq!(state(&broker), now());
}

#[test]
fn every_kind_of_change_is_saved_before_a_restore() {
    let changes: [fn(&TestBroker); 7] = [
        |broker| put(&mut broker.connect(), "more"),
        |broker| assert_eq!(broker.connect().commit(outsider(), "orders", 0), ErrorCode::None),
        |broker| broker.connect().create("later", 1, &[]),
        |broker| assert_eq!(broker.connect().grow("orders", 3), ErrorCode::None),
        |broker| {
            assert_eq!(
                broker.connect().alter(2, "orders", &[(0, "retention.ms", "99999999")]),
                ErrorCode::None
            )
        },
        |broker| {
            assert_eq!(broker.connect().alter(4, "", &[(0, "message.max.bytes", "5000")]), ErrorCode::None)
        },
        |broker| {
            broker.key("later");
        },
    ];
    for (at, change) in changes.into_iter().enumerate() {
        let (broker, _client) = saved(Plan::Open);
        broker.broker.restore_snapshot("one").unwrap();
        change(&broker);
        broker.broker.restore_snapshot("one").unwrap();
        assert_eq!(names(&broker), ["before-restore", "before-restore-2", "one"], "change {at}");
    }
}

#[test]
fn the_last_five_different_states_are_kept_under_names_that_do_not_move() {
    let (broker, _client) = saved(Plan::Open);
    broker.broker.save_snapshot("before-restore-6", false).unwrap();
    for round in 0..7 {
        broker.broker.restore_snapshot("one").unwrap();
        put(&mut broker.connect(), &format!("round {round}"));
    }
    let numbered =
        |numbers: &[u32]| Vec::from_iter(numbers.iter().map(|number| format!("before-restore-{number}")));
    broker.broker.delete_snapshot("before-restore").unwrap();
    let broker = broker.kill_and_restart();
    assert_eq!(names(&broker), [numbered(&[9, 8, 7, 5, 6]), vec!["one".into()]].concat());
    broker.broker.restore_snapshot("before-restore-5").unwrap();
    assert_eq!(state(&broker).0, ["first", "round 1"]);

    // Going back and forth meets only two states, and so pushes no others out.
    for name in ["before-restore-6", "one"].repeat(5) {
        broker.broker.restore_snapshot(name).unwrap();
    }
    assert!(names(&broker).contains(&"before-restore-9".to_owned()), "{:?}", names(&broker));
}

#[test]
fn snapshots_of_an_unchanged_compacted_topic_share_its_bytes_and_remove_no_record() {
    let broker = TestBroker::start(Plan::Open);
    let (mut client, value) = (broker.connect(), "x".repeat(100_000));
    client.create("orders", 1, &[("cleanup.policy", "compact"), ("segment.ms", "60000")]);
    (0..3).for_each(|_| put(&mut client, &value));
    let before = broker.disk.used_bytes();
    (0..5).for_each(|number| broker.broker.save_snapshot(&format!("s{number}"), false).unwrap());
    assert!(broker.disk.used_bytes() - before < before / 10, "{before} to {}", broker.disk.used_bytes());
    broker.broker.restore_snapshot("s4").unwrap();
    let broker = broker.kill_and_restart();
    broker.wait(1000);
    assert_eq!(broker.connect().all_values("orders", 0).len(), 3);

    // A new segment would have begun here without any snapshot.
    broker.connect().produce("orders", &samples::batch(NOW + 61_000, &["later"]));
    broker.wait(1000);
    assert_eq!(broker.connect().all_values("orders", 0), [&value, "later"]);
}

#[test]
fn a_restore_keeps_a_snapshot_that_someone_saved_as_before_restore() {
    let (broker, mut client) = saved(Plan::Open);
    broker.broker.save_snapshot("before-restore", false).unwrap();
    put(&mut client, "third");
    broker.broker.restore_snapshot("one").unwrap();
    let broker = broker.kill_and_restart();
    assert_eq!(names(&broker), ["before-restore", "before-restore-2", "one"]);
    broker.broker.restore_snapshot("before-restore-2").unwrap();
    assert_eq!(state(&broker), now());
}

#[test]
fn a_restore_keeps_the_key_of_a_space_that_was_created_again() {
    let broker = TestBroker::start(Plan::Open);
    broker.key("team");
    broker.broker.save_snapshot("one", false).unwrap();
    broker.broker.delete_space(&broker.broker.space("team").unwrap()).unwrap();
    let key = broker.key("team");
    broker.broker.restore_snapshot("one").unwrap();
    broker.broker.restore_snapshot("before-restore").unwrap();
    assert!(broker.accepts(&key));
}

#[test]
fn restoring_a_damaged_copy_of_the_present_state_keeps_the_sound_one() {
    let (broker, _client) = saved(Plan::Open);
    broker.broker.delete_snapshot("one").unwrap();
    broker.broker.save_snapshot("one", false).unwrap();
    let copy = broker.disk.find(".log").into_iter().find(|path| path.starts_with("/data/snapshots"));
    broker.disk.rot(copy.unwrap(), |bytes| bytes[65] ^= 1);
    broker.broker.restore_snapshot("one").unwrap();
    assert_eq!(state(&broker).0, ["second"]);
    broker.broker.restore_snapshot("before-restore").unwrap();
    assert_eq!(state(&broker), now());
}
