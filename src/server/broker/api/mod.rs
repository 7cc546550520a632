//! The Kafka protocol: one thin file per request, and the one place that dispatches to them.

mod acls;
mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod alter_client_quotas;
mod alter_configs;
mod alter_partition_reassignments;
mod alter_replica_log_dirs;
mod alter_share_group_offsets;
mod alter_user_scram_credentials;
pub(super) mod api_versions;
mod call;
mod checked;
mod consumer_group_describe;
mod consumer_group_heartbeat;
pub(super) mod converted_fetch;
mod create_partitions;
mod create_topics;
mod delegation_tokens;
mod delete_groups;
mod delete_records;
mod delete_share_group_offsets;
mod delete_topics;
mod describe_client_quotas;
mod describe_cluster;
mod describe_configs;
mod describe_groups;
mod describe_log_dirs;
mod describe_producers;
mod describe_share_group_offsets;
mod describe_topic_partitions;
mod describe_transactions;
mod describe_user_scram_credentials;
mod elect_leaders;
mod end_txn;
pub(super) mod fetch;
mod find_coordinator;
mod heartbeat;
mod incremental_alter_configs;
mod init_producer_id;
mod join_group;
mod leave_group;
mod list_config_resources;
mod list_groups;
mod list_offsets;
mod list_partition_reassignments;
mod list_transactions;
mod metadata;
mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod offset_for_leader_epoch;
mod permissions;
mod produce;
mod quorum;
mod sasl;
mod share_acknowledge;
mod share_fetch;
mod share_group_describe;
mod share_group_heartbeat;
mod streams_group_describe;
mod subjects;
mod sync_group;
mod throttling;
mod txn_offset_commit;
mod update_features;
mod write_txn_markers;

use std::collections::HashSet;
use std::hash::Hash;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};

use super::access::QuotaKind;
use super::groups::Claim;
use super::net::{CloseReason, Reply, Session};
use super::topic::{PartitionId, Topic};
use super::{Refusal, Space};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::{ApiKey, ErrorCode, KafkaString, Message, WireError, old_versions};
use crate::server::storage::Isolation;
use acls::{create as create_acls, delete as delete_acls, describe as describe_acls};
use call::Call;
use delegation_tokens::{
    create as create_delegation_token, describe as describe_delegation_token,
    expire as expire_delegation_token, renew as renew_delegation_token,
};
use quorum::{add_raft_voter, describe_quorum, remove_raft_voter, unregister_broker};
use sasl::{authenticate as sasl_authenticate, handshake as sasl_handshake};
pub(super) use subjects::{ABOUT_TOPICS, REFUSABLE};

/// What a handler returns.
pub(super) trait Answer {
    /// `None` where the protocol sends no reply.
    fn into_reply(self, header: &RequestHeader) -> Result<Option<Reply>, CloseReason>;
}

impl<M: Message> Answer for M {
    fn into_reply(self, header: &RequestHeader) -> Result<Option<Reply>, CloseReason> {
        let mut reply = Reply::to(header);
        encode(&self, header, &mut reply.bytes).map_err(CloseReason::Unencodable)?;
        Ok(Some(reply))
    }
}

fn decode<M: Message>(header: &RequestHeader, mut body: Bytes) -> Result<M, WireError> {
    match old_versions::codec_version(header.key, header.version) {
        Some(version) => {
            M::decode(&mut old_versions::upgrade_request(header.key, header.version, body)?, version)
        }
        None => M::decode(&mut body, header.version),
    }
}

fn encode(response: &impl Message, header: &RequestHeader, out: &mut BytesMut) -> Result<(), WireError> {
    let Some(version) = old_versions::codec_version(header.key, header.version) else {
        return response.encode(out, header.version);
    };
    let mut newer = BytesMut::new();
    response.encode(&mut newer, version)?;
    out.extend_from_slice(&old_versions::downgrade_response(header.key, header.version, newer.freeze())?);
    Ok(())
}

/// Builds both the dispatch and the list that ApiVersions advertises, so they cannot disagree.
/// `waits` marks an async handler, and `blocks` one that waits for the disk.
macro_rules! apis {
    ($($key:ident => $mode:ident $module:ident,)*) => {
        pub(super) const SERVED: &[(ApiKey, RangeInclusive<i16>)] = &[$((ApiKey::$key, $module::VERSIONS)),*];

        async fn route(call: &mut Call<'_>, body: Bytes) -> Result<Option<Reply>, CloseReason> {
            match call.header.key {
                $(ApiKey::$key if $module::VERSIONS.contains(&call.version) => {
                    let request = decode(call.header, body)?;
                    if call.inspect(&request) {
                        Box::pin(call.apply_faults()).await?;
                        if let Some(refusal) = call.refusal_of(&request) {
                            return call.finish(refusal);
                        }
                    }
                    call.finish(apis!(@$mode $module::handle(call, request)))
                })*
                ApiKey::ApiVersions => api_versions::too_new(call.header),
                ApiKey::Fetch if call.version == 0 => Err(CloseReason::TooOld),
                key => Err(CloseReason::Unsupported(key, call.version)),
            }
        }
    };
    (@answers $handle:expr) => { $handle };
    (@waits $handle:expr) => { $handle.await };
    (@blocks $handle:expr) => { off_runtime(|| $handle) };
}

apis! {
    Produce => waits produce,
    Fetch => waits fetch,
    ListOffsets => answers list_offsets,
    Metadata => answers metadata,
    OffsetCommit => answers offset_commit,
    OffsetFetch => answers offset_fetch,
    FindCoordinator => answers find_coordinator,
    JoinGroup => waits join_group,
    Heartbeat => answers heartbeat,
    LeaveGroup => answers leave_group,
    SyncGroup => waits sync_group,
    DescribeGroups => answers describe_groups,
    ListGroups => answers list_groups,
    SaslHandshake => answers sasl_handshake,
    ApiVersions => answers api_versions,
    CreateTopics => waits create_topics,
    DeleteTopics => waits delete_topics,
    DeleteRecords => blocks delete_records,
    InitProducerId => blocks init_producer_id,
    OffsetForLeaderEpoch => answers offset_for_leader_epoch,
    AddPartitionsToTxn => answers add_partitions_to_txn,
    AddOffsetsToTxn => answers add_offsets_to_txn,
    EndTxn => blocks end_txn,
    WriteTxnMarkers => answers write_txn_markers,
    TxnOffsetCommit => answers txn_offset_commit,
    DescribeAcls => answers describe_acls,
    CreateAcls => blocks create_acls,
    DeleteAcls => blocks delete_acls,
    DescribeConfigs => answers describe_configs,
    AlterConfigs => blocks alter_configs,
    DescribeLogDirs => answers describe_log_dirs,
    SaslAuthenticate => answers sasl_authenticate,
    CreatePartitions => waits create_partitions,
    DeleteGroups => answers delete_groups,
    ElectLeaders => blocks elect_leaders,
    IncrementalAlterConfigs => blocks incremental_alter_configs,
    AlterPartitionReassignments => blocks alter_partition_reassignments,
    ListPartitionReassignments => answers list_partition_reassignments,
    OffsetDelete => answers offset_delete,
    DescribeClientQuotas => answers describe_client_quotas,
    DescribeUserScramCredentials => answers describe_user_scram_credentials,
    DescribeCluster => answers describe_cluster,
    DescribeProducers => answers describe_producers,
    DescribeTransactions => answers describe_transactions,
    ListTransactions => answers list_transactions,
    ConsumerGroupHeartbeat => answers consumer_group_heartbeat,
    ConsumerGroupDescribe => answers consumer_group_describe,
    ListConfigResources => answers list_config_resources,
    AlterReplicaLogDirs => answers alter_replica_log_dirs,
    CreateDelegationToken => answers create_delegation_token,
    RenewDelegationToken => answers renew_delegation_token,
    ExpireDelegationToken => answers expire_delegation_token,
    DescribeDelegationToken => answers describe_delegation_token,
    AlterClientQuotas => blocks alter_client_quotas,
    AlterUserScramCredentials => blocks alter_user_scram_credentials,
    DescribeQuorum => answers describe_quorum,
    UpdateFeatures => answers update_features,
    UnregisterBroker => answers unregister_broker,
    DescribeTopicPartitions => answers describe_topic_partitions,
    ShareGroupHeartbeat => answers share_group_heartbeat,
    ShareGroupDescribe => answers share_group_describe,
    ShareFetch => waits share_fetch,
    ShareAcknowledge => answers share_acknowledge,
    AddRaftVoter => answers add_raft_voter,
    RemoveRaftVoter => answers remove_raft_voter,
    StreamsGroupDescribe => answers streams_group_describe,
    DescribeShareGroupOffsets => answers describe_share_group_offsets,
    AlterShareGroupOffsets => answers alter_share_group_offsets,
    DeleteShareGroupOffsets => answers delete_share_group_offsets,
}

/// Every request of every listener passes here.
pub async fn dispatch(
    session: &Session,
    peer: IpAddr,
    header: &RequestHeader,
    body: Bytes,
) -> Result<Option<Reply>, CloseReason> {
    tracing::trace!(
    target: crate::common::logging::REQUESTS,
    space = session.space.name,
            principal = %session.principal,
            client = header.client_id.as_str(),
            "{:?} v{}",
            header.key,
            header.version
        );
    let mut call = Call::new(session, peer, header);
    #[cfg(feature = "console")]
    if let Some(trap) = session.broker.trap.get().filter(|_| !session.principal.is_console()) {
        return Box::pin(trap.around(header.key, route(&mut call, body))).await;
    }
    let Some(quota) = call.quota(QuotaKind::Request) else { return route(&mut call, body).await };
    let (reply, busy) = Box::pin(throttling::timed(route(&mut call, body))).await;
    session.space.meters.lock().record(&quota, busy.as_secs_f64() * 100.0, call.now_ms());
    reply
}

/// Lets other connections be served while `work` waits for the disk.
fn off_runtime<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

/// Drops repeats, with which a small request could ask for a huge answer.
fn distinct<T, K: Hash + Eq>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(key(item)));
    items
}

/// The items that occur more than once, which Kafka refuses in admin requests.
fn repeated<T: Hash + Eq + Clone>(items: impl IntoIterator<Item = T>) -> HashSet<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| !seen.insert(item.clone())).collect()
}

/// The `error_code` field of an answer that has no place for a message.
fn code_of<T, E: Clone + Into<ErrorCode>>(result: &Result<T, E>) -> i16 {
    result.as_ref().err().map_or(ErrorCode::None, |error| error.clone().into()).code()
}

/// A step that fails with a bare code, after a check that fails with a refusal.
fn after<T>(check: Result<(), Refusal>, step: impl FnOnce() -> Result<T, ErrorCode>) -> Result<T, ErrorCode> {
    check?;
    step()
}

/// Request versions from before PRODUCER_FENCED existed say that the epoch is invalid.
fn fenced_as_of(knows_fenced: bool) -> impl Fn(ErrorCode) -> ErrorCode {
    move |code| match code {
        ErrorCode::ProducerFenced if !knows_fenced => ErrorCode::InvalidProducerEpoch,
        other => other,
    }
}

fn borrowed(text: &Option<KafkaString>) -> Option<&str> {
    text.as_ref().map(KafkaString::as_str)
}

fn owned(text: &Option<KafkaString>) -> Option<String> {
    borrowed(text).map(str::to_owned)
}

fn claim<'a>(member_id: &'a KafkaString, instance_id: &'a Option<KafkaString>, epoch: i32) -> Claim<'a> {
    Claim { member_id: member_id.as_str(), instance_id: borrowed(instance_id), epoch }
}

fn isolation(level: i8) -> Isolation {
    if level == 1 { Isolation::Committed } else { Isolation::Uncommitted }
}

/// Sorted partitions under their topics, by name. Those of deleted topics are left out.
fn by_topic<'a>(
    space: &Space,
    ids: impl IntoIterator<Item = &'a PartitionId>,
) -> Vec<(Arc<Topic>, Vec<i32>)> {
    let ids = Vec::from_iter(ids);
    let gather = |ids: &[&PartitionId]| {
        Some((space.topic_with_id(ids[0].topic).ok()?, ids.iter().map(|id| id.index).collect()))
    };
    let mut topics: Vec<(Arc<Topic>, Vec<i32>)> =
        ids.chunk_by(|a, b| a.topic == b.topic).filter_map(gather).collect();
    topics.sort_by(|(a, _), (b, _)| a.record.name.cmp(&b.record.name));
    topics
}

impl From<WireError> for CloseReason {
    fn from(error: WireError) -> Self {
        Self::Malformed(error)
    }
}
