//! Every request that the broker serves gets the right response, in every version that it advertises.

mod admin;
mod groups;
mod records;
mod transactions;

use super::old_clients::check_dropped_versions;
use super::*;
use crate::common::wire::messages::*;
use crate::common::wire::{ApiKey, old_versions};
use crate::server::broker::NODE_ID;
use crate::server::broker::api::SERVED;

const TOPIC: &str = "orders";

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
    fn send<R: Request>(&mut self, request: &R) -> R::Response {
        assert_eq!(R::KEY, self.key);
        self.was_sent = true;
        self.client.call(self.version, request)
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
        ApiKey::ElectLeaders => admin::elect_leaders,
        ApiKey::AlterPartitionReassignments => admin::alter_partition_reassignments,
        ApiKey::ListPartitionReassignments => admin::list_partition_reassignments,
        ApiKey::DescribeAcls => admin::describe_acls,
        ApiKey::CreateAcls => admin::create_acls,
        ApiKey::DeleteAcls => admin::delete_acls,
        ApiKey::DescribeClientQuotas => admin::describe_client_quotas,
        ApiKey::DescribeUserScramCredentials => admin::describe_user_scram_credentials,
        ApiKey::SaslHandshake => admin::sasl_handshake,
        ApiKey::SaslAuthenticate => admin::sasl_authenticate,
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
