//! Every request that the broker serves gets the right response, in every version that it advertises, and only
//! with a permission.

mod access;
mod admin;
mod controller;
mod groups;
mod records;
mod share_groups;
mod transactions;

use std::fmt::Debug;

use super::acls::acl;
use super::old_clients::check_dropped_versions;
use super::*;
use crate::common::wire::messages::*;
use crate::common::wire::{ApiKey, old_versions};
use crate::server::broker::api::SERVED;

const TOPIC: &str = "orders";

/// As in Kafka, these need no permission. Tokens are turned off.
const OPEN_TO_ALL: [ApiKey; 8] = [
    ApiKey::ApiVersions,
    ApiKey::SaslHandshake,
    ApiKey::SaslAuthenticate,
    ApiKey::DescribeCluster,
    ApiKey::CreateDelegationToken,
    ApiKey::RenewDelegationToken,
    ApiKey::ExpireDelegationToken,
    ApiKey::DescribeDelegationToken,
];
/// These leave out what the client may not see.
const FILTERED: [(ApiKey, &str); 2] =
    [(ApiKey::ListGroups, "groups: []"), (ApiKey::ListTransactions, "transaction_states: []")];

/// One version of one request, on a new broker whose topic has one partition with the records `a` and `b`.
struct Case {
    broker: TestBroker,
    /// For the other requests that a case needs.
    client: TestClient,
    key: ApiKey,
    version: i16,
    was_sent: bool,
}

impl Case {
    fn new(key: ApiKey, version: i16) -> Self {
        let broker = TestBroker::start(Plan::Open);
        let mut client = broker.connect();
        client.create(TOPIC, 1, &[]);
        client.produce(TOPIC, &samples::batch(NOW, &["a", "b"]));
        Self { broker, client, key, version, was_sent: false }
    }

    /// Sends the request under test. Fails unless the response decodes in the same version.
    fn send<R: Request<Response: Debug>>(&mut self, request: &R) -> R::Response {
        assert_eq!(R::KEY, self.key);
        self.was_sent = true;
        self.check_that_it_needs_a_permission(request);
        self.client.call(self.version, request)
    }

    /// The case's own checks then show that the refused request has changed nothing.
    fn check_that_it_needs_a_permission<R: Request<Response: Debug>>(&mut self, request: &R) {
        let denials = ["Topic", "Group", "Cluster", "Transactional id"]
            .map(|kind| acl(&format!("deny User:* All {kind} *")));
        let (before, last) = (self.broker.set_acls(denials), self.broker.broker.read_traffic(0).last);
        let response = format!("{:?}", self.client.call(self.version, request));
        self.broker.set_acls(before);
        let traffic = format!("{:?}", self.broker.broker.read_traffic(last).exchanges);
        match FILTERED.iter().find(|(key, _)| *key == self.key) {
            Some((_, nothing)) => assert!(response.contains(nothing), "{response}"),
            None => assert_eq!(
                traffic.contains("User:ANONYMOUS lacks the"),
                !OPEN_TO_ALL.contains(&self.key),
                "{response}"
            ),
        }
    }
}

fn errors<T>(results: &[T], code: impl Fn(&T) -> i16) -> Vec<ErrorCode> {
    results.iter().map(|result| code(result).into()).collect()
}

fn check_of(key: ApiKey) -> fn(&mut Case) {
    match key {
        ApiKey::ApiVersions => admin::api_versions,
        ApiKey::Metadata => admin::metadata,
        ApiKey::DescribeCluster => admin::describe_cluster,
        ApiKey::CreateTopics => admin::create_topics,
        ApiKey::DeleteTopics => admin::delete_topics,
        ApiKey::CreatePartitions => admin::create_partitions,
        ApiKey::DescribeConfigs => admin::describe_configs,
        ApiKey::AlterConfigs => admin::alter_configs,
        ApiKey::IncrementalAlterConfigs => admin::incremental_alter_configs,
        ApiKey::ListConfigResources => admin::list_config_resources,
        ApiKey::DescribeTopicPartitions => admin::describe_topic_partitions,
        ApiKey::ElectLeaders => controller::elect_leaders,
        ApiKey::AlterPartitionReassignments => controller::alter_partition_reassignments,
        ApiKey::ListPartitionReassignments => controller::list_partition_reassignments,
        ApiKey::AlterReplicaLogDirs => controller::alter_replica_log_dirs,
        ApiKey::DescribeQuorum => controller::describe_quorum,
        ApiKey::AddRaftVoter => controller::add_raft_voter,
        ApiKey::RemoveRaftVoter => controller::remove_raft_voter,
        ApiKey::UnregisterBroker => controller::unregister_broker,
        ApiKey::UpdateFeatures => controller::update_features,
        ApiKey::DescribeAcls => access::describe_acls,
        ApiKey::CreateAcls => access::create_acls,
        ApiKey::DeleteAcls => access::delete_acls,
        ApiKey::DescribeClientQuotas => access::describe_client_quotas,
        ApiKey::AlterClientQuotas => access::alter_client_quotas,
        ApiKey::DescribeUserScramCredentials => access::describe_user_scram_credentials,
        ApiKey::AlterUserScramCredentials => access::alter_user_scram_credentials,
        ApiKey::SaslHandshake => access::sasl_handshake,
        ApiKey::SaslAuthenticate => access::sasl_authenticate,
        ApiKey::CreateDelegationToken => access::create_delegation_token,
        ApiKey::RenewDelegationToken => access::renew_delegation_token,
        ApiKey::ExpireDelegationToken => access::expire_delegation_token,
        ApiKey::DescribeDelegationToken => access::describe_delegation_token,
        ApiKey::ShareGroupHeartbeat => share_groups::share_group_heartbeat,
        ApiKey::ShareGroupDescribe => share_groups::share_group_describe,
        ApiKey::ShareFetch => share_groups::share_fetch,
        ApiKey::ShareAcknowledge => share_groups::share_acknowledge,
        ApiKey::DescribeShareGroupOffsets => share_groups::describe_share_group_offsets,
        ApiKey::AlterShareGroupOffsets => share_groups::alter_share_group_offsets,
        ApiKey::DeleteShareGroupOffsets => share_groups::delete_share_group_offsets,
        ApiKey::StreamsGroupDescribe => groups::streams_group_describe,
        ApiKey::FindCoordinator => groups::find_coordinator,
        ApiKey::JoinGroup => groups::join_group,
        ApiKey::SyncGroup => groups::sync_group,
        ApiKey::Heartbeat => groups::heartbeat,
        ApiKey::LeaveGroup => groups::leave_group,
        ApiKey::DescribeGroups => groups::describe_groups,
        ApiKey::ListGroups => groups::list_groups,
        ApiKey::DeleteGroups => groups::delete_groups,
        ApiKey::ConsumerGroupHeartbeat => groups::consumer_group_heartbeat,
        ApiKey::ConsumerGroupDescribe => groups::consumer_group_describe,
        ApiKey::OffsetCommit => groups::offset_commit,
        ApiKey::OffsetFetch => groups::offset_fetch,
        ApiKey::OffsetDelete => groups::offset_delete,
        ApiKey::Produce => records::produce,
        ApiKey::Fetch => records::fetch,
        ApiKey::ListOffsets => records::list_offsets,
        ApiKey::OffsetForLeaderEpoch => records::offset_for_leader_epoch,
        ApiKey::DeleteRecords => records::delete_records,
        ApiKey::DescribeLogDirs => records::describe_log_dirs,
        ApiKey::DescribeProducers => records::describe_producers,
        ApiKey::InitProducerId => transactions::init_producer_id,
        ApiKey::AddPartitionsToTxn => transactions::add_partitions_to_txn,
        ApiKey::AddOffsetsToTxn => transactions::add_offsets_to_txn,
        ApiKey::TxnOffsetCommit => transactions::txn_offset_commit,
        ApiKey::EndTxn => transactions::end_txn,
        ApiKey::WriteTxnMarkers => transactions::write_txn_markers,
        ApiKey::DescribeTransactions => transactions::describe_transactions,
        ApiKey::ListTransactions => transactions::list_transactions,
        other => panic!("{other:?} is served, but has no case in this test"),
    }
}

/// The codec refuses to encode some fields in versions that lack them, so a response can fail in a single version.
#[test]
fn every_advertised_version_can_be_answered() {
    let dropped = check_dropped_versions();
    for (key, versions) in SERVED {
        for version in versions.clone() {
            // Shown when a case fails.
            println!("{key:?} v{version}");
            if old_versions::codec_version(*key, version).is_some() {
                assert!(
                    dropped.contains(&(*key, version)),
                    "{key:?} v{version} has no case in old_clients.rs"
                );
                continue;
            }
            let mut case = Case::new(*key, version);
            check_of(*key)(&mut case);
            assert!(case.was_sent, "the case for {key:?} does not send that request");
        }
    }
}
