//! The cluster, topics and configs.

use super::*;
use crate::common::configs::{RETENTION_MS, TOPIC_RESOURCE};

const TIMEOUT_MS: i32 = 60_000;

pub(super) fn api_versions(case: &mut Case) {
    let response = case.send(&ApiVersionsRequestData::default());
    let advertised = response.api_keys.iter().map(|api| (api.api_key, api.min_version..=api.max_version));
    let served = SERVED.iter().map(|(key, versions)| (*key as i16, versions.clone()));
    assert_eq!(Vec::from_iter(advertised), Vec::from_iter(served));
}

pub(super) fn metadata(case: &mut Case) {
    let topic = |name: &str| metadata_request::MetadataRequestTopic::default().with_name(Some(text(name)));
    let request = MetadataRequestData::default()
        .with_topics(Some(vec![topic(TOPIC), topic("not valid")]))
        .with_include_topic_authorized_operations(case.version >= 8);
    let response = case.send(&request);
    assert_eq!(
        errors(&response.topics, |topic| topic.error_code),
        [ErrorCode::None, ErrorCode::InvalidTopicException]
    );
    assert_eq!(response.topics[0].partitions[0].leader_id, 1);
    assert_eq!(response.brokers[0].port, i32::from(case.broker.ports[0]));
}

pub(super) fn describe_cluster(case: &mut Case) {
    let response = case.send(&DescribeClusterRequestData::default());
    assert_eq!((response.error_code, response.cluster_id.as_str()), (0, "test"));
    assert_eq!(response.brokers[0].port, i32::from(case.broker.ports[0]));
}

pub(super) fn create_topics(case: &mut Case) {
    let topics = vec![new_topic("new", 1, &[]), new_topic(TOPIC, 1, &[])];
    let response =
        case.send(&CreateTopicsRequestData::default().with_topics(topics).with_timeout_ms(TIMEOUT_MS));
    assert_eq!(
        errors(&response.topics, |topic| topic.error_code),
        [ErrorCode::None, ErrorCode::TopicAlreadyExists]
    );
    assert_eq!(case.client.look_up("new", false), ErrorCode::None);
}

pub(super) fn delete_topics(case: &mut Case) {
    let (names, request) =
        ([TOPIC, "missing"].map(text), DeleteTopicsRequestData::default().with_timeout_ms(TIMEOUT_MS));
    let topic = |name| delete_topics_request::DeleteTopicState::default().with_name(Some(name));
    let request = if case.version < 6 {
        request.with_topic_names(names.into())
    } else {
        request.with_topics(names.map(topic).into())
    };
    let results = case.send(&request).responses;
    assert_eq!(
        errors(&results, |result| result.error_code),
        [ErrorCode::None, ErrorCode::UnknownTopicOrPartition]
    );
    assert_eq!(case.client.look_up(TOPIC, false), ErrorCode::UnknownTopicOrPartition);
}

pub(super) fn create_partitions(case: &mut Case) {
    use create_partitions_request::CreatePartitionsTopic;
    let topic = CreatePartitionsTopic::default().with_name(text(TOPIC)).with_count(3).with_assignments(None);
    let request = CreatePartitionsRequestData::default().with_topics(vec![topic]).with_timeout_ms(TIMEOUT_MS);
    assert_eq!(case.send(&request).results[0].error_code, 0);
    assert_eq!(case.broker.broker.anonymous().space.topics()[0].record.partitions, 3);
}

pub(super) fn describe_configs(case: &mut Case) {
    let resource = |name: &str| {
        describe_configs_request::DescribeConfigsResource::default()
            .with_resource_type(TOPIC_RESOURCE)
            .with_resource_name(text(name))
            .with_configuration_keys(None)
    };
    let request = DescribeConfigsRequestData::default()
        .with_resources(vec![resource(TOPIC), resource("not valid")])
        .with_include_synonyms(true)
        .with_include_documentation(case.version >= 3);
    let results = case.send(&request).results;
    assert_eq!(
        errors(&results, |result| result.error_code),
        [ErrorCode::None, ErrorCode::InvalidTopicException]
    );
    let retention = results[0].configs.iter().find(|config| config.name.as_str() == RETENTION_MS).unwrap();
    assert_eq!(retention.value, Some(text("604800000")));
}

pub(super) fn alter_configs(case: &mut Case) {
    use alter_configs_request::{AlterConfigsResource, AlterableConfig};
    let config = AlterableConfig::default().with_name(text(RETENTION_MS)).with_value(Some(text("1000")));
    let resource =
        AlterConfigsResource::default().with_resource_type(TOPIC_RESOURCE).with_resource_name(text(TOPIC));
    let request =
        AlterConfigsRequestData::default().with_resources(vec![resource.with_configs(vec![config])]);
    assert_eq!(case.send(&request).responses[0].error_code, 0);
    assert_eq!(case.client.config(TOPIC, RETENTION_MS).0, "1000");
}

pub(super) fn incremental_alter_configs(case: &mut Case) {
    use incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
    let config = AlterableConfig::default().with_name(text(RETENTION_MS)).with_value(Some(text("1000")));
    let resource =
        AlterConfigsResource::default().with_resource_type(TOPIC_RESOURCE).with_resource_name(text(TOPIC));
    let request = IncrementalAlterConfigsRequestData::default()
        .with_resources(vec![resource.with_configs(vec![config])]);
    assert_eq!(case.send(&request).responses[0].error_code, 0);
    assert_eq!(case.client.config(TOPIC, RETENTION_MS).0, "1000");
}

pub(super) fn list_config_resources(case: &mut Case) {
    let response = case.send(&ListConfigResourcesRequestData::default());
    let has_topic = response.config_resources.iter().any(|resource| resource.resource_name.as_str() == TOPIC);
    // Version 0 lists only client-metrics subscriptions.
    assert_eq!((response.error_code, has_topic), (0, case.version > 0));
}

pub(super) fn describe_topic_partitions(case: &mut Case) {
    case.client.grow(TOPIC, 3);
    let topic = describe_topic_partitions_request::TopicRequest::default().with_name(text(TOPIC));
    let response = case.send(
        &DescribeTopicPartitionsRequestData::default()
            .with_topics(vec![topic])
            .with_response_partition_limit(2),
    );
    let listed = response.topics[0]
        .partitions
        .iter()
        .map(|partition| (partition.partition_index, partition.leader_id));
    assert_eq!(Vec::from_iter(listed), [(0, 1), (1, 1)]);
    assert_eq!(response.next_cursor.unwrap().partition_index, 2);
}
