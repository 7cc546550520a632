//! Fetch: a long poll that appends wake.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::checked::{run_check, with_repair};
use super::subjects::{FirstError, ResponseInfo, Throttled, first_error};
use super::{Answer, Call, converted_fetch, isolation};
use crate::common::control::Transfer;
use crate::common::limits::FETCH_BYTES_MAX;
use crate::common::wire::ErrorCode;
use crate::common::wire::compression::Codec;
use crate::common::wire::fetch_reply::{
    self, BATCHES_FROM, FetchedPartition, FetchedTopic, Payload, TOPIC_IDS_FROM,
};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, QuotaKind};
use crate::server::broker::cluster::Placement;
use crate::server::broker::net::{CloseReason, FetchSession, Reply, Session};
use crate::server::broker::topic::Topic;
use crate::server::storage::{FileRange, Isolation};

/// Version 0 is Kafka 0.8's.
pub const VERSIONS: RangeInclusive<i16> = 1..=18;
const ZSTD_FROM: i16 = 10;

const FOLLOWERS_FROM: i16 = 11;

pub struct Fetched {
    throttle_ms: i32,
    error: ErrorCode,
    /// 0 without a session.
    session_id: i32,
    topics: Vec<FetchedTopic<FileRange>>,
}

pub async fn handle(call: &Call<'_>, mut request: FetchRequestData) -> Fetched {
    let slot = &call.session.state.fetch_session;
    let session = match FetchSession::resume(&mut slot.lock(), &mut request, call.version) {
        Ok(session) => session,
        Err(error) => return Fetched { throttle_ms: 0, error, session_id: 0, topics: Vec::new() },
    };
    let quota = call.quota(QuotaKind::Fetch);
    // A larger reply would be over the quota however long the client waited.
    request.max_bytes =
        quota.as_ref().map_or(request.max_bytes, |quota| request.max_bytes.min(quota.burst() as i32));
    let mut fetched =
        Fetched { throttle_ms: 0, error: ErrorCode::None, session_id: 0, topics: poll(call, &request).await };
    let is_withheld = quota.is_some_and(|quota| {
        let records = fetched
            .topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .flat_map(|partition| &partition.records);
        let size_bytes = records.map(Payload::size_bytes).sum::<usize>() as f64;
        // As in Kafka, a client that is over its quota gets nothing now. A batch that can never fit is sent.
        let is_withheld = call.charge(QuotaKind::Fetch, &quota, size_bytes) && size_bytes <= quota.burst();
        is_withheld.then(|| call.refund(&quota, size_bytes)).is_some()
    });
    if is_withheld {
        fetched.topics.clear();
        call.note_transfers(Vec::clear);
    }
    if let Some(mut session) = session.filter(|_| !is_withheld || request.session_epoch > 0) {
        session.retain_changed(&mut fetched.topics);
        fetched.session_id = session.id;
        *slot.lock() = Some(session);
    }
    fetched
}

async fn poll(call: &Call<'_>, request: &FetchRequestData) -> Vec<FetchedTopic<FileRange>> {
    let deadline = Instant::now() + Duration::from_millis(request.max_wait_ms.max(0) as u64);
    let waiter = Arc::new(Notify::new());
    loop {
        let room_bytes = (request.max_bytes.max(0) as usize).min(FETCH_BYTES_MAX);
        let mut pass = Pass {
            call,
            waiter: &waiter,
            isolation: isolation(request.isolation_level),
            rack: request.rack_id.as_str(),
            room_bytes,
            found_bytes: 0,
            must_answer: request.topics.is_empty(),
            has_run_check: false,
        };
        let topics = request.topics.iter().map(|topic| pass.read_topic(topic)).collect();
        if pass.must_answer
            || pass.found_bytes >= request.min_bytes.max(0) as usize
            || Instant::now() >= deadline
        {
            return topics;
        }
        drop(topics);
        call.note_transfers(Vec::clear);
        // Either way the next pass decides: it has the deadline and fresh offsets.
        let _ = timeout_at(deadline, waiter.notified()).await;
    }
}

/// How much one partition may add to a reply.
#[derive(Clone, Copy)]
pub struct Limit {
    pub max_bytes: usize,
    /// The first batch of a reply is sent whatever its size, or the reader would be stuck on it.
    pub at_least_one: bool,
    /// The reply is filling up, so `max_bytes` is less than the client allows this partition.
    pub is_reduced: bool,
}

/// One look at every partition asked for.
struct Pass<'a> {
    call: &'a Call<'a>,
    waiter: &'a Arc<Notify>,
    isolation: Isolation,
    /// The client's, or empty.
    rack: &'a str,
    room_bytes: usize,
    found_bytes: usize,
    /// There is an error, or more to read than fits, so waiting would gain nothing.
    must_answer: bool,
    has_run_check: bool,
}

impl Pass<'_> {
    fn read_topic(&mut self, asked: &FetchTopic) -> FetchedTopic<FileRange> {
        let topic = match self.call.version {
            TOPIC_IDS_FROM.. => self.call.topic_by_id(Permission::Read, asked.topic_id),
            _ => self.call.topic_by_name(Permission::Read, asked.topic.as_str()),
        };
        let topic = topic.and_then(|topic| self.call.fault_on(&topic.record.name).map(|()| topic));
        let read = |partition: &FetchPartition| {
            let read = topic.clone().and_then(|topic| {
                with_repair(self.call, (&topic, partition.partition), || {
                    self.read_partition(&topic, partition)
                })
            });
            read.unwrap_or_else(|refusal| {
                self.must_answer = true;
                FetchedPartition::refused(partition.partition, refusal.code)
            })
        };
        FetchedTopic {
            name: asked.topic.clone(),
            id: asked.topic_id,
            partitions: asked.partitions.iter().map(read).collect(),
        }
    }

    fn read_partition(
        &mut self,
        topic: &Topic,
        asked: &FetchPartition,
    ) -> Result<FetchedPartition<FileRange>, Refusal> {
        let (node, index) = (self.call.session.node, asked.partition);
        let partition = if self.call.version >= FOLLOWERS_FROM
            && topic.placement(index)?.in_sync.contains(self.call.node())
        {
            topic.replica_at(node, index, asked.current_leader_epoch)?
        } else {
            topic.leader_at(node, index, asked.current_leader_epoch)?
        };
        let preferred_replica = self.replica_in_rack(topic.placement(index)?);
        let mut log = partition.log_watched_by(self.waiter)?;
        let check = log.slow_check_for_read(asked.fetch_offset);
        // One check for each reply that has records, so that many large partitions cause no time-out.
        let is_put_off = check.is_some() && self.has_run_check && self.found_bytes > 0;
        if let Some(check) = check.filter(|_| !is_put_off) {
            drop(log);
            run_check(&check);
            self.has_run_check = true;
            log = partition.log_watched_by(self.waiter)?;
        }
        if !(log.start_offset()..=log.end_offset()).contains(&asked.fetch_offset) {
            return Err(Refusal::new(ErrorCode::OffsetOutOfRange, "The offset is outside the log."));
        }
        if self.call.version < ZSTD_FROM && topic.rules(index as usize).forced_codec == Some(Codec::Zstd) {
            return Err(Refusal::new(
                ErrorCode::UnsupportedCompressionType,
                "zstd needs Fetch version 10 or later.",
            ));
        }
        let max_bytes = (asked.partition_max_bytes.max(0) as usize).min(self.room_bytes);
        let limit = Limit {
            max_bytes,
            at_least_one: self.found_bytes == 0,
            is_reduced: self.room_bytes < asked.partition_max_bytes.max(0) as usize,
        };
        let (records, aborted, reaches_end, log) = if is_put_off || preferred_replica.is_some() {
            (None, Vec::new(), false, log)
        } else if self.call.version < BATCHES_FROM {
            // Converting takes time, which producers should not have to wait for.
            drop(log);
            let (set, reaches_end) =
                converted_fetch::read(partition, asked.fetch_offset, limit, self.call.version)?;
            (Some(Payload::Converted(set)), Vec::new(), reaches_end, partition.log()?)
        } else {
            let read = log.read(asked.fetch_offset, limit.max_bytes, limit.at_least_one, self.isolation)?;
            (read.records.map(Payload::Stored), read.aborted, read.reaches_end, log)
        };
        if let Some(Payload::Stored(range)) = &records {
            self.call.note_transfers(|transfers| {
                let (topic, offset) = (topic.record.name.clone(), asked.fetch_offset);
                let count = log.offset_after(range).map(|end| end - offset);
                transfers.push(Transfer { topic, partition: index, offset, count, repeated: 0 });
            });
        }
        let size_bytes = records.as_ref().map_or(0, Payload::size_bytes);
        self.found_bytes += size_bytes;
        self.room_bytes = self.room_bytes.saturating_sub(size_bytes);
        self.must_answer |= !reaches_end;
        Ok(FetchedPartition {
            index: asked.partition,
            error: ErrorCode::None,
            high_watermark: log.visible_end(Isolation::Uncommitted),
            last_stable_offset: log.visible_end(Isolation::Committed),
            log_start_offset: log.start_offset(),
            aborted,
            records,
            preferred_replica: preferred_replica.unwrap_or(-1),
        })
    }

    /// The follower to which the leader sends this client (KIP-392).
    fn replica_in_rack(&self, placement: &Placement) -> Option<i32> {
        let Session { broker, space, node, .. } = self.call.session;
        let is_near = |id: &i32| broker.nodes.rack(*id) == Some(self.rack);
        let leader = placement.leader.filter(|leader| !self.rack.is_empty() && *node == Some(*leader))?;
        let is_wanted =
            !is_near(&leader) && !space.layers().get::<String>("replica.selector.class").is_empty();
        placement.replicas.among(placement.in_sync).find(is_near).filter(|_| is_wanted)
    }
}

impl ResponseInfo for Fetched {
    fn first_error(&self) -> Option<FirstError<'_>> {
        let of_topics = || {
            self.topics.iter().find_map(|topic| {
                topic
                    .partitions
                    .iter()
                    .find_map(|one| first_error(one.error.code(), &None, Some(&topic.name)))
            })
        };
        first_error(self.error.code(), &None, None).or_else(of_topics)
    }
}

impl Throttled for Fetched {
    fn set_throttle(&mut self, ms: i32) {
        self.throttle_ms = ms;
    }
}

impl Answer for Fetched {
    fn into_reply(self, header: &RequestHeader) -> Result<Option<Reply>, CloseReason> {
        let mut reply = Reply::to(header);
        reply.splices = fetch_reply::encode(
            &mut reply.bytes,
            header.version,
            (self.throttle_ms, self.error, self.session_id),
            self.topics,
        );
        Ok(Some(reply))
    }
}
