//! Leaders, replicas, the quorum and features.

use super::*;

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
    case.client.grow(TOPIC, 2);
    let moves = [(0, 1), (1, 7)].map(|(index, broker)| {
        ReassignablePartition::default().with_partition_index(index).with_replicas(Some(vec![broker]))
    });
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

pub(super) fn alter_replica_log_dirs(case: &mut Case) {
    use alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic};
    let own = case.client.call(4, &DescribeLogDirsRequestData::default()).results.remove(0).log_dir;
    let topic = AlterReplicaLogDirTopic::default().with_name(text(TOPIC)).with_partitions(vec![0]);
    let dirs = [own, text("/other")]
        .map(|path| AlterReplicaLogDir::default().with_path(path).with_topics(vec![topic.clone()]));
    let results = case.send(&AlterReplicaLogDirsRequestData::default().with_dirs(dirs.into())).results;
    assert_eq!(
        errors(&results, |topic| topic.partitions[0].error_code),
        [ErrorCode::None, ErrorCode::LogDirNotFound]
    );
}

pub(super) fn describe_quorum(case: &mut Case) {
    let quorum = case.send(&DescribeQuorumRequestData::default()).topics.remove(0).partitions.remove(0);
    assert_eq!((quorum.leader_id, quorum.current_voters.len()), (1, 1));
}

pub(super) fn add_raft_voter(case: &mut Case) {
    assert_eq!(
        case.send(&AddRaftVoterRequestData::default()).error_code,
        ErrorCode::UnsupportedVersion.code()
    );
}

pub(super) fn remove_raft_voter(case: &mut Case) {
    assert_eq!(
        case.send(&RemoveRaftVoterRequestData::default()).error_code,
        ErrorCode::UnsupportedVersion.code()
    );
}

pub(super) fn unregister_broker(case: &mut Case) {
    let response = case.send(&UnregisterBrokerRequestData::default().with_broker_id(7));
    assert_eq!(response.error_code, ErrorCode::BrokerIdNotRegistered.code());
}

pub(super) fn update_features(case: &mut Case) {
    for (level, expected) in [(2, ErrorCode::None), (1, ErrorCode::InvalidUpdateVersion)] {
        let update = update_features_request::FeatureUpdateKey::default()
            .with_feature(text("transaction.version"))
            .with_max_version_level(level);
        assert_eq!(
            case.send(&UpdateFeaturesRequestData::default().with_feature_updates(vec![update])).error_code,
            expected.code()
        );
    }
}
