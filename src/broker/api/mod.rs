//! The Kafka protocol: one thin file per request, and the one place that dispatches to them.

mod api_versions;
mod create_partitions;
mod create_topics;
mod delete_records;
mod delete_topics;
mod describe_cluster;
mod describe_configs;
mod describe_log_dirs;
mod fetch;
mod find_coordinator;
mod incremental_alter_configs;
mod init_producer_id;
mod list_offsets;
mod list_partition_reassignments;
mod metadata;
mod offset_for_leader_epoch;
mod produce;

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::RangeInclusive;

use bytes::Bytes;

use super::admin::AdminManager;
use super::net::{Hangup, Reply, Session};
use crate::wire::frame::RequestHeader;
use crate::wire::{ApiKey, Message, WireError};

/// One request, and whom it is for.
pub struct Call<'a> {
    session: &'a Session,
    header: &'a RequestHeader,
    version: i16,
}

impl Call<'_> {
    fn admin(&self) -> AdminManager<'_> {
        self.session.broker.admin(&self.session.space)
    }

    fn now_ms(&self) -> i64 {
        self.session.broker.clock.now_ms()
    }
}

/// What a handler returns.
trait Answer {
    /// `None` where the protocol sends no reply.
    fn into_reply(self, header: &RequestHeader) -> Result<Option<Reply>, Hangup>;
}

impl<M: Message> Answer for M {
    fn into_reply(self, header: &RequestHeader) -> Result<Option<Reply>, Hangup> {
        let mut reply = Reply::to(header);
        self.encode(&mut reply.bytes, header.version).map_err(Hangup::Unanswerable)?;
        Ok(Some(reply))
    }
}

/// Builds both the dispatch and the list that ApiVersions advertises, so they cannot disagree.
/// `waits` marks an async handler, and `blocks` one that waits for the disk.
macro_rules! apis {
    ($($key:ident => $mode:ident $module:ident,)*) => {
        pub(super) const SERVED: &[(ApiKey, RangeInclusive<i16>)] = &[$((ApiKey::$key, $module::VERSIONS)),*];

        async fn route(call: &Call<'_>, mut body: Bytes) -> Result<Option<Reply>, Hangup> {
            match call.header.key {
                $(ApiKey::$key if $module::VERSIONS.contains(&call.version) => {
                    let request = Message::decode(&mut body, call.version)?;
                    apis!(@$mode $module::handle(call, request)).into_reply(call.header)
                })*
                ApiKey::ApiVersions => api_versions::too_new(call.header),
                key => Err(Hangup::Unsupported(key, call.version)),
            }
        }
    };
    (@answers $handle:expr) => { $handle };
    (@waits $handle:expr) => { $handle.await };
    (@blocks $handle:expr) => { off_runtime(|| $handle) };
}

apis! {
    Produce => answers produce,
    Fetch => waits fetch,
    ListOffsets => answers list_offsets,
    Metadata => answers metadata,
    FindCoordinator => answers find_coordinator,
    ApiVersions => answers api_versions,
    CreateTopics => blocks create_topics,
    DeleteTopics => blocks delete_topics,
    DeleteRecords => blocks delete_records,
    InitProducerId => blocks init_producer_id,
    OffsetForLeaderEpoch => answers offset_for_leader_epoch,
    DescribeConfigs => answers describe_configs,
    DescribeLogDirs => answers describe_log_dirs,
    CreatePartitions => blocks create_partitions,
    IncrementalAlterConfigs => blocks incremental_alter_configs,
    ListPartitionReassignments => answers list_partition_reassignments,
    DescribeCluster => answers describe_cluster,
}

/// Every request of every listener passes here.
pub async fn dispatch(
    session: &Session,
    header: &RequestHeader,
    body: Bytes,
) -> Result<Option<Reply>, Hangup> {
    tracing::trace!(
        space = session.space.name,
        principal = %session.principal,
        client = header.client_id.as_str(),
        "{:?} v{}",
        header.key,
        header.version
    );
    route(&Call { session, header, version: header.version }, body).await
}

/// Lets other connections be served while `work` waits for the disk.
fn off_runtime<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

/// The items that occur more than once, which Kafka refuses in admin requests.
fn repeated<T: Hash + Eq + Clone>(items: impl IntoIterator<Item = T>) -> HashSet<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| !seen.insert(item.clone())).collect()
}

/// Bit sets of ACL operations. With no authorizer, everything is allowed.
const ALL_TOPIC_OPERATIONS: i32 = 0b1101_1111_1000;
const ALL_CLUSTER_OPERATIONS: i32 = 0b1_1111_1010_0000;

fn operations_if(asked: bool, operations: i32) -> i32 {
    if asked { operations } else { i32::MIN }
}

impl From<WireError> for Hangup {
    fn from(error: WireError) -> Self {
        Self::Malformed(error)
    }
}
