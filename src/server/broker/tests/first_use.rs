//! Creation on first use, reserved names, and how refusals are reported.

use super::*;
use crate::common::limits::{REFUSAL_SHOWN_MS, REFUSALS_SHOWN};
use ErrorCode::{InvalidRequest, InvalidTopicException, PolicyViolation, UnknownTopicOrPartition};

const TUNED: &[(&str, &str)] = &[("cleanup.policy", "compact"), ("min.insync.replicas", "2")];

fn refusals_of(broker: &TestBroker) -> Vec<String> {
    let refusals = broker.broker.anonymous().space.recent_refusals(broker.broker.now_ms());
    refusals.iter().map(ToString::to_string).collect()
}

#[test]
fn the_first_reply_has_kafkas_error_and_the_topic_is_there_afterwards() {
    for plan in [Plan::Open, Plan::MessageHub] {
        let broker = TestBroker::start(plan);
        let mut client = broker.connect();
        assert_eq!(client.look_up("a.b", true), UnknownTopicOrPartition);
        assert_eq!(client.look_up("a.b", false), ErrorCode::None);
        assert!(refusals_of(&broker).is_empty());

        assert_eq!([true, true].map(|may| client.look_up("a_b", may)), [UnknownTopicOrPartition; 2]);
        assert!(refusals_of(&broker)[0].ends_with("collides with existing topic: a.b"));
    }
}

#[test]
fn kafkas_internal_names_can_be_neither_created_nor_written_to() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    for name in ["__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"] {
        assert_eq!(client.try_create(name, 1, &[]), InvalidRequest);
        if name != "__consumer_offsets" {
            assert_eq!(client.look_up(name, true), InvalidTopicException);
            assert_eq!(client.look_up(name, false), UnknownTopicOrPartition);
        }
        assert_eq!(
            client.produce(name, &samples::batch(NOW, &["a"])).error_code,
            InvalidTopicException.code()
        );
    }
    client.create("__debezium-heartbeat.shop", 1, &[]);
}

#[test]
fn a_refused_topic_is_not_created_on_first_use_until_it_is_created_properly() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    assert_eq!(client.try_create("prices", 3, TUNED), PolicyViolation);
    broker.wait(10 * REFUSAL_SHOWN_MS);
    assert_eq!(client.look_up("prices", true), PolicyViolation);
    assert_eq!(client.look_up("prices", false), UnknownTopicOrPartition);

    client.create("prices", 3, &TUNED[..1]);
    client.delete("prices");
    assert_eq!([true, false].map(|may| client.look_up("prices", may).code()), [3, 0]);
}

#[test]
fn a_dry_run_a_full_space_and_an_earlier_plan_do_not_hold_back_first_use() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    let dry_run = CreateTopicsRequestData::default().with_topics(vec![new_topic("dry", 1, TUNED)]);
    assert_eq!(
        client.call(7, &dry_run.with_validate_only(true)).topics[0].error_code,
        PolicyViolation.code()
    );
    assert!(refusals_of(&broker).is_empty());
    client.create("big", 100, &[]);
    assert_eq!(client.look_up("late", true), PolicyViolation);
    client.delete("big");
    let mut first_use = |name| [true, false].map(|may| client.look_up(name, may).code());
    assert_eq!([first_use("dry"), first_use("late")], [[3, 0]; 2]);

    assert_eq!(client.try_create("prices", 3, TUNED), PolicyViolation);
    broker.broker.admin(&broker.broker.anonymous().space).set_plan(Plan::Open.into()).unwrap();
    assert_eq!(client.try_create("prices", 0, &[]), ErrorCode::InvalidPartitions);
    assert_eq!([true, false].map(|may| client.look_up("prices", may).code()), [3, 0]);
}

#[test]
fn a_refusal_is_reported_once_and_only_the_latest_are_shown_for_a_while() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    assert_eq!([101, 101].map(|total| client.grow("orders", total)), [PolicyViolation; 2]);
    let [only] = &refusals_of(&broker)[..] else { panic!("one report was expected") };
    assert!(only.starts_with("The space default refused growing topic orders to 101 partitions: The mess"));

    for number in 0..20 {
        client.try_create(&format!("tuned-{number}"), 1, TUNED);
    }
    let shown = refusals_of(&broker);
    assert_eq!(shown.len(), REFUSALS_SHOWN);
    assert!(shown[REFUSALS_SHOWN - 1].contains("tuned-19: The message-hub plan fixes min.insync.replicas"));
    broker.wait(REFUSAL_SHOWN_MS);
    assert!(refusals_of(&broker).is_empty());
}

#[test]
fn a_plans_advice_is_kept_apart_from_the_reason() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    client.try_create("prices", 1, TUNED);
    client.look_up("prices", true);
    client.try_create("empty", 0, &[]);
    let refusals = broker.broker.anonymous().space.recent_refusals(broker.broker.now_ms());
    let [creation, first_use, not_the_plans] = &refusals[..] else { panic!("{refusals:?}") };
    for refusal in [creation, first_use] {
        assert!(refusal.reason.ends_with("retention.ms can be set."), "{refusal}");
        assert!(refusal.to_string().contains("can be set. To lift this limit"), "{refusal}");
    }
    assert_eq!(not_the_plans.advice, None);
}
