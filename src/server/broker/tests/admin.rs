use super::*;
use crate::common::wire::messages::create_partitions_request::*;
use crate::common::wire::messages::delete_records_request::*;
use crate::common::wire::messages::describe_configs_request::*;
use crate::common::wire::messages::incremental_alter_configs_request::*;
use crate::common::wire::messages::metadata_request::*;
use crate::common::wire::messages::{DeleteTopicsRequestData, DescribeLogDirsRequestData};

const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;

impl TestClient {
    pub(super) fn alter(&mut self, resource_type: i8, name: &str, changes: &[(i8, &str, &str)]) -> ErrorCode {
        let config = |(operation, name, value): &(i8, &str, &str)| {
            AlterableConfig::default()
                .with_config_operation(*operation)
                .with_name(text(*name))
                .with_value(Some(text(*value)))
        };
        let configs = changes.iter().map(config).collect();
        let resource =
            AlterConfigsResource { resource_type, resource_name: text(name), configs, ..Default::default() };
        self.call(1, &IncrementalAlterConfigsRequestData::default().with_resources(vec![resource])).responses
            [0]
        .error_code
        .into()
    }

    /// A topic config's value and source.
    pub(super) fn config(&mut self, topic: &str, key: &str) -> (String, i8) {
        let resource = DescribeConfigsResource::default()
            .with_resource_type(TOPIC)
            .with_resource_name(text(topic))
            .with_configuration_keys(Some(vec![text(key)]));
        let response = self.call(4, &DescribeConfigsRequestData::default().with_resources(vec![resource]));
        let [entry] = &response.results[0].configs[..] else { panic!("{response:?}") };
        (entry.value.as_ref().unwrap().to_string(), entry.config_source)
    }

    pub(super) fn grow(&mut self, topic: &str, count: i32) -> ErrorCode {
        let topic = CreatePartitionsTopic { name: text(topic), count, ..Default::default() };
        self.call(3, &CreatePartitionsRequestData::default().with_timeout_ms(60_000).with_topics(vec![topic]))
            .results[0]
            .error_code
            .into()
    }

    pub(super) fn look_up(&mut self, topic: &str, may_create: bool) -> ErrorCode {
        let request = MetadataRequestData::default()
            .with_topics(Some(vec![MetadataRequestTopic::default().with_name(Some(text(topic)))]))
            .with_allow_auto_topic_creation(may_create);
        self.call(12, &request).topics[0].error_code.into()
    }

    pub(super) fn delete(&mut self, topic: &str) -> ErrorCode {
        self.call(
            5,
            &DeleteTopicsRequestData::default().with_timeout_ms(60_000).with_topic_names(vec![text(topic)]),
        )
        .responses[0]
            .error_code
            .into()
    }
}

#[test]
fn each_bad_topic_gets_kafkas_code_while_its_neighbours_succeed() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("a.b", 1, &[]);
    let cases = [
        (new_topic("Orders", 1, &[]), ErrorCode::None),
        (new_topic("orders", -1, &[]).with_replication_factor(3), ErrorCode::None),
        (new_topic("a.b", 1, &[]), ErrorCode::TopicAlreadyExists),
        (new_topic("a_b", 1, &[]), ErrorCode::InvalidTopicException),
        (new_topic("../up", 1, &[]), ErrorCode::InvalidTopicException),
        (new_topic(&"n".repeat(250), 1, &[]), ErrorCode::InvalidTopicException),
        (new_topic("none", 0, &[]), ErrorCode::InvalidPartitions),
        (new_topic("huge", i32::MAX, &[]), ErrorCode::PolicyViolation),
        (new_topic("copies", 1, &[]).with_replication_factor(4), ErrorCode::InvalidReplicationFactor),
        (new_topic("too-many", 0, &[]).with_replication_factor(4), ErrorCode::InvalidPartitions),
        (new_topic("neither", 0, &[]).with_replication_factor(0), ErrorCode::InvalidReplicationFactor),
        (new_topic("key", 1, &[("no.such.key", "1")]), ErrorCode::InvalidConfig),
        (new_topic("value", 1, &[("retention.ms", "soon")]), ErrorCode::InvalidConfig),
    ];
    let request = CreateTopicsRequestData::default()
        .with_topics(cases.iter().map(|(topic, _)| topic.clone()).collect());
    let codes: Vec<ErrorCode> =
        client.call(7, &request).topics.iter().map(|topic| topic.error_code.into()).collect();
    assert_eq!(codes, cases.map(|(_, code)| code));
}

#[test]
fn validate_only_and_looking_store_nothing() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    let request = CreateTopicsRequestData::default()
        .with_topics(vec![new_topic("dry", 2, &[])])
        .with_validate_only(true);
    assert_eq!(client.call(7, &request).topics[0].num_partitions, 2);
    assert_eq!(client.look_up("dry", false), ErrorCode::UnknownTopicOrPartition);
    assert_eq!(client.look_up("dry", true), ErrorCode::UnknownTopicOrPartition);
    assert_eq!(client.look_up("dry", false), ErrorCode::None);
}

#[test]
fn the_quota_holds_on_create_grow_and_first_use_also_in_a_race() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    client.create("big", 90, &[]);
    let successes = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..30)
            .map(|number| {
                let mut client = broker.connect();
                scope.spawn(move || match number % 2 {
                    0 => client.try_create(&format!("made-{number}"), 1, &[]),
                    _ => {
                        client.look_up(&format!("used-{number}"), true);
                        client.look_up(&format!("used-{number}"), false)
                    }
                })
            })
            .collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).filter(|code| *code == ErrorCode::None).count()
    });
    assert_eq!(successes, 10);
    assert_eq!(client.grow("big", 91), ErrorCode::PolicyViolation);
    assert_eq!(client.try_create("__mine", 1, &[]), ErrorCode::PolicyViolation);
    client.delete("big");
    client.create("again", 89, &[]);
    assert_eq!([89, 90, 91].map(|total| client.grow("again", total).code()), [37, 0, 44]);
}

#[test]
fn a_change_touches_only_its_keys_and_is_all_or_nothing() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[("segment.ms", "5000"), ("flush.ms", "1")]);
    assert_eq!(
        client.alter(TOPIC, "orders", &[(APPEND, "cleanup.policy", "compact"), (DELETE, "flush.ms", "")]),
        ErrorCode::None
    );
    assert_eq!(
        client.alter(TOPIC, "orders", &[(SET, "segment.ms", "1"), (APPEND, "retention.ms", "1")]),
        ErrorCode::InvalidConfig
    );
    assert_eq!(client.alter(BROKER, "", &[(SET, "log.retention.ms", "777")]), ErrorCode::None);
    assert_eq!(client.alter(BROKER, "1", &[(SET, "log.retention.hours", "1")]), ErrorCode::InvalidRequest);

    let broker = broker.kill_and_restart();
    let mut client = broker.connect();
    assert_eq!(client.config("orders", "cleanup.policy"), ("delete,compact".into(), 1));
    assert_eq!(client.config("orders", "segment.ms"), ("5000".into(), 1));
    assert_eq!(client.config("orders", "flush.ms").1, 5);
    assert_eq!(client.config("orders", "retention.ms"), ("777".into(), 3));
}

#[test]
fn the_plan_binds_alter_as_it_binds_create_and_moving_is_remembered() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    client.create("users", 1, &[("cleanup.policy", "compact")]);
    assert_eq!(client.config("users", "cleanup.policy").0, "compact,delete");
    assert_eq!(client.config("users", "retention.bytes"), ("1073741824".into(), 4));
    assert_eq!(client.alter(TOPIC, "users", &[(SET, "retention.bytes", "-1")]), ErrorCode::PolicyViolation);
    assert_eq!(client.alter(BROKER, "1", &[(SET, "log.retention.bytes", "-1")]), ErrorCode::PolicyViolation);

    broker.broker.admin(&broker.broker.space("default").unwrap()).set_plan(Plan::Open.into()).unwrap();
    let broker = broker.kill_and_restart();
    let mut client = broker.connect();
    assert_eq!(client.config("users", "cleanup.policy").0, "compact");
    assert_eq!(client.config("users", "retention.ms"), ("604800000".into(), 5));
    client.create("wide", 101, &[]);
}

#[test]
fn a_name_that_is_created_again_never_brings_old_data_back() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    for value in ["first", "second"] {
        client.delete("orders");
        client.create("orders", 1, &[]);
        client.produce("orders", &samples::batch(NOW, &[value]));
    }
    assert_eq!(client.delete("missing"), ErrorCode::UnknownTopicOrPartition);
    let broker = broker.kill_and_restart();
    assert_eq!(broker.connect().values("orders", 0), ["second"]);
}

#[test]
fn emptying_a_topic_frees_its_bytes_and_keeps_its_offsets() {
    let broker = TestBroker::start(Plan::MessageHub);
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    let batch = samples::batch(NOW, &["a", "b"]);
    client.produce("orders", &batch);
    let size = |client: &mut TestClient| {
        client.call(4, &DescribeLogDirsRequestData::default()).results[0].topics[0].partitions[0]
            .partition_size
    };
    assert_eq!(size(&mut client), batch.header.size_bytes as i64);
    let outcomes = [3, 1, -1].map(|offset| {
        let partition = DeleteRecordsPartition { offset, ..Default::default() };
        let topic = DeleteRecordsTopic::default().with_name(text("orders")).with_partitions(vec![partition]);
        let response = client.call(2, &DeleteRecordsRequestData::default().with_topics(vec![topic]));
        (response.topics[0].partitions[0].error_code, response.topics[0].partitions[0].low_watermark)
    });
    assert_eq!((outcomes, size(&mut client)), ([(1, -1), (0, 1), (0, 2)], 0));
    let broker = broker.kill_and_restart();
    assert_eq!(broker.connect().produce("orders", &batch).base_offset, 2);
}

#[test]
fn alter_configs_resets_what_it_leaves_out() {
    use crate::common::wire::messages::alter_configs_request as legacy;
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[("retention.ms", "5")]);
    let config = legacy::AlterableConfig::default().with_name(text("segment.ms")).with_value(Some(text("7")));
    let resource = legacy::AlterConfigsResource {
        resource_type: TOPIC,
        resource_name: text("orders"),
        configs: vec![config],
        ..Default::default()
    };
    let request = legacy::AlterConfigsRequestData::default().with_resources(vec![resource]);
    assert_eq!(client.call(2, &request).responses[0].error_code, 0);
    assert_eq!(client.config("orders", "segment.ms"), ("7".to_owned(), 1));
    assert_eq!(client.config("orders", "retention.ms"), ("604800000".to_owned(), 5));
}
