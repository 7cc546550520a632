//! The cluster, topics, configs and security.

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
    assert_eq!(response.topics[0].partitions[0].leader_id, NODE_ID);
    assert_eq!(response.brokers[0].port, i32::from(case.broker.port));
}

pub(super) fn describe_cluster(case: &mut Case) {
    let response = case.send(&DescribeClusterRequestData::default());
    assert_eq!((response.error_code, response.cluster_id.as_str()), (0, "test"));
    assert_eq!(response.brokers[0].port, i32::from(case.broker.port));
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

pub(super) fn elect_leaders(case: &mut Case) {
    let topic =
        elect_leaders_request::TopicPartitions::default().with_topic(text(TOPIC)).with_partitions(vec![0, 1]);
    let response = case.send(&ElectLeadersRequestData::default().with_topic_partitions(Some(vec![topic])));
    assert_eq!(
        errors(&response.replica_election_results[0].partition_result, |result| result.error_code),
        [ErrorCode::ElectionNotNeeded, ErrorCode::UnknownTopicOrPartition]
    );
}

pub(super) fn alter_partition_reassignments(case: &mut Case) {
    use alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
    let moves = [NODE_ID, 7].map(|broker| ReassignablePartition::default().with_replicas(Some(vec![broker])));
    let topic = ReassignableTopic::default().with_name(text(TOPIC)).with_partitions(moves.into());
    let response = case.send(&AlterPartitionReassignmentsRequestData::default().with_topics(vec![topic]));
    assert_eq!(
        errors(&response.responses[0].partitions, |result| result.error_code),
        [ErrorCode::None, ErrorCode::InvalidReplicaAssignment]
    );
}

pub(super) fn list_partition_reassignments(case: &mut Case) {
    let response = case.send(&ListPartitionReassignmentsRequestData::default());
    assert_eq!((response.error_code, response.topics.len()), (0, 0));
}

pub(super) fn describe_acls(case: &mut Case) {
    assert_eq!(case.send(&DescribeAclsRequestData::default()).error_code, ErrorCode::SecurityDisabled.code());
}

pub(super) fn create_acls(case: &mut Case) {
    let response = case.send(&CreateAclsRequestData::default().with_creations(vec![Default::default()]));
    assert_eq!(errors(&response.results, |result| result.error_code), [ErrorCode::SecurityDisabled]);
}

pub(super) fn delete_acls(case: &mut Case) {
    let response = case.send(&DeleteAclsRequestData::default().with_filters(vec![Default::default()]));
    assert_eq!(errors(&response.filter_results, |result| result.error_code), [ErrorCode::SecurityDisabled]);
}

pub(super) fn describe_client_quotas(case: &mut Case) {
    let response = case.send(&DescribeClientQuotasRequestData::default());
    assert_eq!((response.error_code, response.entries), (0, Some(Vec::new())));
}

pub(super) fn describe_user_scram_credentials(case: &mut Case) {
    let user = describe_user_scram_credentials_request::UserName::default().with_name(text("alice"));
    let response =
        case.send(&DescribeUserScramCredentialsRequestData::default().with_users(Some(vec![user])));
    assert_eq!(errors(&response.results, |result| result.error_code), [ErrorCode::ResourceNotFound]);
}

/// This listener needs no login. `spaces.rs` tests a listener that does.
pub(super) fn sasl_handshake(case: &mut Case) {
    let response = case.send(&SaslHandshakeRequestData::default().with_mechanism(text("PLAIN")));
    assert_eq!(response.error_code, ErrorCode::IllegalSaslState.code());
}

pub(super) fn sasl_authenticate(case: &mut Case) {
    assert_eq!(
        case.send(&SaslAuthenticateRequestData::default()).error_code,
        ErrorCode::IllegalSaslState.code()
    );
}
