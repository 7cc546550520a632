//! ShareFetch: acknowledges records, and then waits for records to lock.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::Call;
use super::checked::{run_check, with_repair};
use super::share_acknowledge::{acknowledge, new_leader, readable, reader, session_refusal};
use crate::common::configs::StartingPoint;
use crate::common::limits::{FETCH_BYTES_MAX, SHARE_READ_BYTES};
use crate::common::wire::batch::BatchHeader;
use crate::common::wire::messages::ShareFetchRequestData as Request;
use crate::common::wire::messages::share_fetch_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::QuotaKind;
use crate::server::broker::coordinator::{SessionChange, ShareConnection, ShareReader};
use crate::server::broker::groups::share::{Deliveries, Span};
use crate::server::broker::topic::{PartitionId, Topic};
use crate::server::storage::Log;

pub const VERSIONS: RangeInclusive<i16> = 1..=2;
/// The member wants no more than `max_records`, even if that ends inside a batch.
const RECORD_LIMIT_MODE: i8 = 1;

pub async fn handle(call: &Call<'_>, request: Request) -> ShareFetchResponseData {
    // Boxed, so that every connection's task does not grow by it.
    let result = Box::pin(answer(call, &request)).await;
    let (error_code, error_message) = Refusal::fields(&result);
    ShareFetchResponseData { error_code, error_message, ..result.unwrap_or_default() }
}

async fn answer(call: &Call<'_>, request: &Request) -> Result<ShareFetchResponseData, Refusal> {
    let (reader, epoch) = (reader(call, &request.group_id, &request.member_id)?, request.share_session_epoch);
    let named = Vec::from_iter(request.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|asked| {
            (
                PartitionId { topic: topic.topic_id.into(), index: asked.partition_index },
                &asked.acknowledgement_batches,
            )
        })
    }));
    if epoch == 0 && named.iter().any(|(_, batches)| !batches.is_empty()) {
        return Err(Refusal::invalid_request(
            "The fetch that opens a share session cannot acknowledge records.",
        ));
    }
    let forgotten = FromIterator::from_iter(request.forgotten_topics_data.iter().flat_map(|topic| {
        topic.partitions.iter().map(|&index| PartitionId { topic: topic.topic_id.into(), index })
    }));
    let session = call.session;
    let change = SessionChange {
        connection: session
            .state
            .share_connection
            .get_or_init(|| ShareConnection::new(session.broker.clone(), session.space.clone())),
        added: named.iter().map(|(id, _)| *id).collect(),
        forgotten,
    };
    let to_read =
        call.coordinator().step_share_session(&reader, epoch, Some(change)).map_err(session_refusal)?;

    let (mut answers, mut leaders) = (BTreeMap::<PartitionId, PartitionData>::new(), BTreeSet::new());
    for (id, batches) in named {
        let answer = answers.entry(id).or_default();
        if !batches.is_empty() {
            let batches = batches
                .iter()
                .map(|batch| (batch.first_offset, batch.last_offset, &batch.acknowledge_types[..]));
            let result = acknowledge(call, &reader, id, batches, request.is_renew_ack);
            (answer.acknowledge_error_code, answer.acknowledge_error_message) = Refusal::fields(&result);
            (answer.current_leader.leader_id, answer.current_leader.leader_epoch) =
                new_leader(call, id, &result, &mut leaders);
        }
    }
    call.coordinator().end_share_session_if_final(&reader, epoch);
    for (id, result) in poll(call, request, &reader, &to_read).await {
        let answer = answers.entry(id).or_default();
        (answer.error_code, answer.error_message) = Refusal::fields(&result);
        (answer.current_leader.leader_id, answer.current_leader.leader_epoch) =
            new_leader(call, id, &result, &mut leaders);
        (answer.records, answer.acquired_records) =
            result.map(|(bytes, acquired)| (Some(bytes.into()), acquired)).unwrap_or_default();
    }
    let endpoints = leaders.into_iter().map(|node_id| {
        let (host, port, rack) = call.address_of(node_id);
        NodeEndpoint { node_id, host, port, rack, ..Default::default() }
    });
    Ok(ShareFetchResponseData {
        acquisition_lock_timeout_ms: reader.lock_ms,
        responses: by_topic_id(answers),
        node_endpoints: endpoints.collect(),
        ..Default::default()
    })
}

fn by_topic_id(answers: BTreeMap<PartitionId, PartitionData>) -> Vec<ShareFetchableTopicResponse> {
    let mut topics: BTreeMap<uuid::Uuid, Vec<PartitionData>> = BTreeMap::new();
    for (id, answer) in answers {
        let records = Some(answer.records.unwrap_or_default());
        topics.entry(id.topic).or_default().push(PartitionData {
            partition_index: id.index,
            records,
            ..answer
        });
    }
    let topic = |(id, partitions): (uuid::Uuid, _)| ShareFetchableTopicResponse {
        topic_id: id.into(),
        partitions,
        ..Default::default()
    };
    topics.into_iter().map(topic).collect()
}

/// Whole batches, and which of their records the member now holds.
type Taken = (Vec<u8>, Vec<AcquiredRecords>);

/// Bytes of a log, with each batch's offsets and its place in the bytes.
type Read = (Vec<u8>, Vec<Span>, Vec<Range<usize>>);

/// The partitions that have records or an error.
async fn poll(
    call: &Call<'_>,
    request: &Request,
    reader: &ShareReader,
    partitions: &[PartitionId],
) -> Vec<(PartitionId, Result<Taken, Refusal>)> {
    if partitions.is_empty() || request.is_renew_ack || request.max_records <= 0 {
        return Vec::new();
    }
    let deadline = Instant::now() + Duration::from_millis(request.max_wait_ms.max(0) as u64);
    let waiter = Arc::new(Notify::new());
    loop {
        // Made before the pass, so that it hears of every change from here on.
        let changed = pin!(call.session.space.share_changes.notified());
        let room_bytes = (request.max_bytes.max(1) as usize).min(FETCH_BYTES_MAX);
        let mut pass = Pass {
            call,
            reader,
            waiter: &waiter,
            records_left: request.max_records.into(),
            is_exact: request.share_acquire_mode == RECORD_LIMIT_MODE,
            room_bytes,
        };
        let found =
            Vec::from_iter(partitions.iter().filter_map(|id| Some((*id, pass.take_from(*id).transpose()?))));
        if !found.is_empty() || Instant::now() >= deadline {
            let size_bytes: usize =
                found.iter().flat_map(|(_, taken)| taken).map(|(bytes, _)| bytes.len()).sum();
            call.quota(QuotaKind::Fetch)
                .map(|quota| call.charge(QuotaKind::Fetch, &quota, size_bytes as f64));
            return found;
        }
        tokio::select! {
            () = changed => {}
            () = waiter.notified() => {}
            () = sleep_until(deadline) => {}
        }
    }
}

/// One look at every partition of the session.
struct Pass<'a> {
    call: &'a Call<'a>,
    reader: &'a ShareReader,
    waiter: &'a Arc<Notify>,
    records_left: i64,
    is_exact: bool,
    room_bytes: usize,
}

impl Pass<'_> {
    /// The log is read without the coordinator's lock, so another member may take the same records first.
    fn take_from(&mut self, id: PartitionId) -> Result<Option<Taken>, Refusal> {
        let topic = readable(self.call, id)?;
        while self.records_left > 0 && self.room_bytes > 0 {
            let (lease, leader_epoch) =
                (self.reader.lease(self.call.now_ms()), topic.placement(id.index)?.epoch);
            let log_start = topic.partition(id.index)?.log_watched_by(self.waiter)?.start_offset();
            let next_offset = |deliveries: &mut Deliveries| {
                deliveries.follow_log(log_start, leader_epoch);
                deliveries.next_offset(lease.in_flight_max)
            };
            let next = match self.with_deliveries(id, None, next_offset)? {
                None => self.with_deliveries(id, Some(self.first_offset(&topic, id.index)?), next_offset)?,
                known => known,
            };
            let Some(offset) = next.flatten() else { break };
            let (bytes, spans, places) =
                with_repair(self.call, (&topic, id.index), || self.read(&topic, id.index, offset))?;
            let limit = (self.records_left, self.is_exact);
            let acquire = |deliveries: &mut Deliveries| {
                (
                    deliveries.acquire(offset, &spans, limit, &lease),
                    deliveries.next_offset(lease.in_flight_max),
                )
            };
            let Some((acquired, next)) = self.with_deliveries(id, None, acquire)? else { break };
            if acquired.is_empty() {
                if next == Some(offset) { break } else { continue }
            }
            let has_acquired = |span: &Span| {
                let after = acquired.partition_point(|taken| taken.offsets.end() < span.offsets.start());
                acquired.get(after).is_some_and(|taken| taken.offsets.start() <= span.offsets.end())
            };
            let kept = spans
                .iter()
                .zip(places)
                .filter(|(span, _)| has_acquired(span))
                .map(|(_, place)| &bytes[place]);
            let records = Vec::from_iter(kept).concat();
            self.room_bytes = self.room_bytes.saturating_sub(records.len());
            let acquired = acquired.iter().map(|taken| {
                let (first_offset, last_offset) = taken.offsets.clone().into_inner();
                self.records_left -= last_offset + 1 - first_offset;
                AcquiredRecords {
                    first_offset,
                    last_offset,
                    delivery_count: taken.delivery_count,
                    ..Default::default()
                }
            });
            return Ok(Some((records, acquired.collect())));
        }
        Ok(None)
    }

    fn with_deliveries<T>(
        &self,
        id: PartitionId,
        first_offset: Option<i64>,
        work: impl FnOnce(&mut Deliveries) -> T,
    ) -> Result<Option<T>, Refusal> {
        self.call.coordinator().with_deliveries(self.reader, id, first_offset, work)
    }

    fn first_offset(&self, topic: &Topic, index: i32) -> Result<i64, Refusal> {
        let find = |log: &Log| {
            let end = log.visible_end(self.reader.isolation);
            Ok(match self.reader.starting_point {
                StartingPoint::Earliest => log.start_offset(),
                StartingPoint::Latest => end,
                StartingPoint::AgoMs(ms) => {
                    log.find_time((self.call.now_ms() - ms).max(0))?.map_or(end, |found| found.offset)
                }
            })
        };
        with_repair(self.call, (topic, index), || find(&*topic.partition(index)?.log()?))
    }

    fn read(&self, topic: &Topic, index: i32, offset: i64) -> Result<Read, Refusal> {
        let partition = topic.partition(index)?;
        let check = partition.log()?.slow_check_for_read(offset);
        check.inspect(run_check);
        let mut read = partition.log()?.read(
            offset,
            self.room_bytes.min(SHARE_READ_BYTES),
            true,
            self.reader.isolation,
        )?;
        let mut bytes = vec![0; read.records.as_ref().map_or(0, |range| range.size_bytes)];
        read.records.as_mut().map(|range| range.take_into(&mut bytes)).transpose()?;
        let (mut spans, mut places, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(header) =
            BatchHeader::parse(&bytes[at..]).ok().filter(|header| header.size_bytes <= bytes.len() - at)
        {
            let has_begun = |&(producer_id, first_offset): &(i64, i64)| {
                producer_id == header.producer_id && first_offset <= header.base_offset
            };
            let is_aborted = header.is_transactional() && read.aborted.iter().any(has_begun);
            if header.is_control() {
                read.aborted.retain(|transaction| !has_begun(transaction));
            }
            let is_deliverable = !header.is_control() && !is_aborted && header.record_count > 0;
            spans.push(Span { offsets: header.base_offset..=header.last_offset(), is_deliverable });
            places.push(at..at + header.size_bytes);
            at += header.size_bytes;
        }
        Ok((bytes, spans, places))
    }
}
