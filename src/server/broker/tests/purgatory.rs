use super::*;
use crate::common::control::Effect;
use crate::common::wire::ErrorCode::*;
use crate::common::wire::messages::DeleteTopicsRequestData;
use crate::common::wire::messages::describe_configs_request::*;

const FOR_EVER_MS: i64 = 600_000;

impl TestClient {
    fn create_within(&mut self, timeout_ms: i32, name: &str, partitions: i32) -> ErrorCode {
        let request = CreateTopicsRequestData::default().with_topics(vec![new_topic(name, partitions, &[])]);
        self.call(7, &request.with_timeout_ms(timeout_ms)).topics[0].error_code.into()
    }

    fn delete_within(&mut self, timeout_ms: i32, name: &str) -> ErrorCode {
        let request = DeleteTopicsRequestData::default().with_topic_names(vec![text(name)]);
        self.call(5, &request.with_timeout_ms(timeout_ms)).responses[0].error_code.into()
    }

    /// Each entry's name, value and source.
    fn describe(&mut self, kind: i8, name: &str) -> Vec<(String, Option<String>, i8)> {
        let resource =
            DescribeConfigsResource::default().with_resource_type(kind).with_resource_name(text(name));
        let response = self.call(4, &DescribeConfigsRequestData::default().with_resources(vec![resource]));
        let entries = response.results[0].configs.iter();
        entries
            .map(|entry| {
                (entry.name.to_string(), entry.value.as_ref().map(ToString::to_string), entry.config_source)
            })
            .collect()
    }
}

#[test]
fn a_request_without_a_time_out_is_told_that_it_timed_out_and_the_work_is_done() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    assert_eq!(client.create_within(0, "orders", 1), RequestTimedOut);
    assert_eq!(client.create_within(0, "orders", 1), TopicAlreadyExists);
    assert_eq!(client.delete_within(-1, "orders"), RequestTimedOut);
    assert!(client.topics().is_empty());
}

#[test]
fn a_slow_creation_times_out_holds_its_name_and_quota_and_still_happens() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    broker.fault(Effect::SlowTopics { ms: FOR_EVER_MS }.into());
    assert_eq!(client.create_within(20, "stuck", 99), RequestTimedOut);
    assert_eq!(client.look_up("stuck", false), LeaderNotAvailable);
    assert_eq!(client.create_within(20, "stuck", 1), TopicAlreadyExists);
    assert_eq!(client.create_within(20, "other", 2), PolicyViolation);

    broker.broker.faults.clear(Option::None, NOW).unwrap();
    broker.fault(Effect::SlowTopics { ms: 50 }.into());
    assert_eq!(client.create_within(0, "late", 1), RequestTimedOut);
    while client.look_up("late", false) == LeaderNotAvailable {}
    assert_eq!(client.topics(), ["late"]);
    assert_eq!(
        client.delete_within(60_000, "late"),
        None,
        "a request with a long time-out is answered when the work is done"
    );
}

#[test]
fn a_topic_marked_for_deletion_keeps_its_name_and_no_kill_brings_it_back() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 2, &[]);
    client.produce("orders", &samples::batch(NOW, &["old"]));
    broker.fault(Effect::SlowTopics { ms: FOR_EVER_MS }.into());
    assert_eq!(
        [20, 20].map(|ms| client.delete_within(ms, "orders")),
        [RequestTimedOut; 2],
        "a repeat joins the wait"
    );
    assert_eq!(broker.broker.space_statuses()[0].marked_for_deletion, ["orders"]);
    assert_eq!(
        (client.create_within(20, "orders", 1), client.grow("orders", 3)),
        (TopicAlreadyExists, InvalidTopicException)
    );

    let broker = broker.kill_and_restart();
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    assert!(client.values("orders", 0).is_empty());
}

#[test]
fn a_kill_at_any_step_of_deleting_and_creating_again_brings_no_old_data_back() {
    for steps in 0..12 {
        let broker = TestBroker::start(Plan::Open);
        let mut client = broker.connect();
        client.create("orders", 1, &[]);
        client.produce("orders", &samples::batch(NOW, &["old"]));
        broker.disk.set_steps_left(steps);
        let is_deleted = client.delete("orders") == None;
        let is_created = client.try_create("orders", 1, &[]) == None;
        broker.disk.set_steps_left(usize::MAX);
        let broker = broker.kill_and_restart();
        let mut client = broker.connect();
        assert!(!is_created || client.topics() == ["orders"]);
        let values = if client.topics().is_empty() { vec![] } else { client.values("orders", 0) };
        assert_eq!(values.is_empty(), is_deleted, "after {steps} steps");
    }
}

#[test]
fn loggers_take_set_and_delete_with_kafkas_codes() {
    const LOGGER: &str = "kafka.network";
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    let level = |client: &mut TestClient| {
        client.describe(8, "1").into_iter().find(|entry| entry.0 == LOGGER).unwrap()
    };
    let before = level(&mut client);
    assert_eq!(client.alter(8, "1", &[(0, LOGGER, "ALL")]), None);
    assert_eq!(level(&mut client), (LOGGER.to_owned(), Some("ALL".to_owned()), 6));
    assert_eq!(client.alter(8, "1", &[(1, LOGGER, "")]), None);
    for (id, change, code) in [
        ("1", (0, "no.such.logger", "INFO"), InvalidConfig),
        ("1", (0, "root", "LOUD"), InvalidConfig),
        ("1", (1, "root", ""), InvalidRequest),
        ("1", (2, "root", "INFO"), InvalidRequest),
        ("", (0, "root", "INFO"), InvalidRequest),
        ("2", (0, "root", "INFO"), InvalidRequest),
    ] {
        assert_eq!(client.alter(8, id, &[(0, LOGGER, "OFF"), change]), code, "{change:?}");
    }
    assert_eq!(level(&mut client), before);
}

#[test]
fn a_secret_broker_config_is_listed_without_its_value_and_is_not_stored() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    let key = "listener.name.secure.ssl.keystore.password";
    assert_eq!(client.alter(4, "1", &[(0, key, "hunter2")]), None);
    assert!(client.describe(4, "1").contains(&(key.to_owned(), Option::None, 2)));
    broker.disk.edit(broker.broker.generation().dir.join("broker.json").to_str().unwrap(), |bytes| {
        let stored = String::from_utf8_lossy(bytes);
        assert!(stored.contains(key) && !stored.contains("hunter2"), "{stored}");
    });
}

#[test]
fn the_bound_on_new_partitions_holds_for_a_request_as_a_whole() {
    let topics = ["a", "b", "c"].map(|name| new_topic(name, 5000, &[]));
    let request = CreateTopicsRequestData::default().with_topics(topics.into()).with_validate_only(true);
    let answers = TestBroker::start(Plan::Open).connect().call(7, &request).topics;
    assert_eq!(Vec::from_iter(answers.iter().map(|answer| answer.error_code)), [0, 0, 44]);
}

#[test]
fn a_kill_while_seeding_leaves_no_topic_without_its_records() {
    let seeds = crate::common::control::topics_file::parse(
        "[[topic]]\nname = 'orders'\nrecord = [{ value = 'a' }, { value = 'b' }]",
    )
    .unwrap();
    for steps in 0.. {
        let broker = TestBroker::start(Plan::Open);
        broker.disk.set_steps_left(steps);
        let is_done = broker.broker.seed(&broker.broker.anonymous().space, &seeds).is_ok();
        broker.disk.lose_power(|_| 0);
        broker.disk.set_steps_left(usize::MAX);
        let broker = broker.kill_and_restart();
        broker.broker.seed(&broker.broker.anonymous().space, &seeds).unwrap();
        assert_eq!(broker.connect().values("orders", 0), ["a", "b"], "after {steps} steps");
        if is_done {
            break;
        }
    }
}
