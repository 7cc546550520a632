//! Our own producer. Each partition has one batch in flight at a time, so
//! no batch can overtake a batch that has failed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use super::unconfirmed::ProducerIdentity;
use super::{PERMISSION, Queued, Sender, bytes_in_batch};
use crate::client::connection::Address;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::direct::Target;
use crate::client::kafka::records::record::NewRecord;
use crate::client::kafka::retry::{Retry, needs_new_leader};
use crate::common::limits::{REQUEST_TIMEOUT, SEND_BUFFER_BYTES};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::batch::{BatchHeader, HEADER_BYTES, NO_PRODUCER, seal_in_place};
use crate::common::wire::compression::Codec;
use crate::common::wire::messages::InitProducerIdRequestData;
use crate::common::wire::messages::produce_request::{
    PartitionProduceData, ProduceRequestData, TopicProduceData,
};
use crate::common::wire::messages::produce_response::{PartitionProduceResponse, ProduceResponseData};
use crate::common::wire::records::put_record_with_headers;
use crate::common::wire::{ErrorCode, text};

/// Lets a broker recognise a batch that it has already stored.
#[derive(Clone, Copy)]
struct Sequence {
    producer_id: i64,
    epoch: i16,
    next: i32,
}

pub struct Idempotence {
    /// False once the topic or the cluster is known not to allow it.
    is_allowed: bool,
    /// What a partition starts with. `None` until the cluster has given a producer id.
    first: Option<Sequence>,
    partitions: HashMap<i32, Sequence>,
    /// The record count of each batch that may have been stored. Such a batch must be resent exactly as it
    /// was.
    unsettled: HashMap<i32, usize>,
}

impl Idempotence {
    pub fn new(is_allowed: bool) -> Self {
        Self { is_allowed, first: None, partitions: HashMap::new(), unsettled: HashMap::new() }
    }
}

/// Why a batch was not confirmed.
enum SendError {
    Retriable(ClusterError),
    Fatal(ClusterError),
}

fn worst(errors: impl IntoIterator<Item = SendError>) -> Result<(), SendError> {
    errors.into_iter().min_by_key(|error| matches!(error, SendError::Retriable(_))).map_or(Ok(()), Err)
}

struct LeaderRequest {
    leader: Address,
    /// The records in each partition's batch.
    counts: BTreeMap<i32, usize>,
}

impl Sender<'_> {
    /// Before Kafka 2.8, a producer id needs the IdempotentWrite permission on the cluster.
    pub(super) fn is_idempotent(&mut self) -> Result<bool, ClusterError> {
        use ErrorCode::{
            CoordinatorLoadInProgress, CoordinatorNotAvailable, NotCoordinator, RequestTimedOut,
        };
        let mut retry = Retry::for_up_to(REQUEST_TIMEOUT);
        while self.idempotence.is_allowed && self.idempotence.first.is_none() {
            let request = InitProducerIdRequestData { transactional_id: None, ..Default::default() };
            let answer = self.cluster.direct.call(Target::AnyBroker, 0..=4, |_| request);
            match answer.map(|answer| (ErrorCode::from(answer.error_code), answer)) {
                Ok((ErrorCode::None, answer)) => {
                    let (producer_id, epoch) = (answer.producer_id, answer.producer_epoch);
                    self.idempotence.first = Some(Sequence { producer_id, epoch, next: 0 });
                }
                Ok((
                    CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator | RequestTimedOut,
                    _,
                )) if retry.wait() => {}
                Err(ClusterError { kind: ErrorKind::Unreachable, .. }) if retry.wait() => {}
                Err(error) if error.kind != ErrorKind::NotOffered && !error.is_unsettled => {
                    return Err(error);
                }
                _ => self.idempotence.is_allowed = false,
            }
        }
        Ok(self.idempotence.is_allowed)
    }

    /// A cluster that does not answer leaves the leaders as they were.
    pub(super) fn find_leaders(&mut self) -> Result<(), ClusterError> {
        match self.cluster.locate(&self.listing.topics[0].name) {
            Ok(listing) => self.listing = listing,
            Err(error) if error.kind != ErrorKind::Unreachable => return Err(error),
            Err(_) => {}
        }
        Ok(())
    }

    pub(super) fn flush_directly(&mut self) -> Result<(), ClusterError> {
        let mut retry = Retry::for_up_to(self.cluster.timeouts().send());
        let outcome = loop {
            let sent_before = self.sent;
            match self.read_back().and_then(|()| self.send_round()) {
                Ok(()) if self.waiting.is_empty() => return Ok(()),
                Ok(()) => {}
                Err(SendError::Retriable(_)) if self.sent > sent_before || retry.wait() => {
                    if let Err(error) = self.find_leaders().and_then(|()| self.is_idempotent()) {
                        break error;
                    }
                }
                Err(SendError::Retriable(error) | SendError::Fatal(error)) => break error,
            }
            if self.sent > sent_before {
                retry = Retry::for_up_to(self.cluster.timeouts().send());
            }
        };
        for (number, count) in self.idempotence.unsettled.clone() {
            let sequence = self.idempotence.partitions.get(&number);
            self.note_unconfirmed(
                number,
                count,
                ProducerIdentity::Id(sequence.map_or(NO_PRODUCER, |known| known.producer_id)),
            );
        }
        Err(ClusterError { is_unsettled: !self.idempotence.unsettled.is_empty(), ..outcome })
    }

    /// Without idempotence, a batch that may have been stored is resent only if it is not found in the
    /// partition.
    fn read_back(&mut self) -> Result<(), SendError> {
        let mut unconfirmed_by_partition = BTreeMap::new();
        let Idempotence { unsettled, partitions: sequences, .. } = &self.idempotence;
        for (&number, &count) in unsettled.iter().filter(|(number, _)| !sequences.contains_key(number)) {
            let unconfirmed = self.unconfirmed_records(number, count, ProducerIdentity::Id(NO_PRODUCER));
            unconfirmed_by_partition.insert(
                number,
                unconfirmed.ok_or_else(|| SendError::Fatal(self.listing.leaderless(number)))?,
            );
        }
        let arrived = self.find_arrived(&unconfirmed_by_partition).map_err(|error| {
            let message =
                format!("A partition's leader changed, and the topic has to be read to see which messages arrived. {error}");
            let error_variant = if error.kind == ErrorKind::Unreachable { SendError::Retriable } else { SendError::Fatal };
            error_variant(ClusterError { message, ..error })
        })?;
        for (number, arrived) in arrived {
            self.idempotence.unsettled.remove(&number);
            for place in 1..=arrived.count {
                self.confirm(number, arrived.last_offset.filter(|_| place == arrived.count));
            }
        }
        Ok(())
    }

    /// Sends the next batch of each partition.
    fn send_round(&mut self) -> Result<(), SendError> {
        let mut by_leader: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
        for number in self.waiting.keys() {
            let listed = self.listing.topics[0].partitions.get(*number as usize);
            by_leader.entry(listed.map_or(-1, |partition| partition.leader)).or_default().push(*number);
        }
        let (mut requests, mut outcomes) = (Vec::new(), Vec::new());
        // With two connections to a single leader, one request is encoded while the broker stores the other.
        let ways = if by_leader.len() == 1 && self.waiting_bytes >= SEND_BUFFER_BYTES { 2 } else { 1 };
        for (leader, numbers) in by_leader {
            let Some(address) = self.listing.address_of(leader).cloned() else {
                outcomes.push(Err(SendError::Retriable(self.listing.leaderless(numbers[0]))));
                continue;
            };
            for numbers in numbers.chunks(numbers.len().div_ceil(ways)) {
                let counts = numbers.iter().map(|number| (*number, self.begin_batch(*number))).collect();
                requests.push(LeaderRequest { leader: address.clone(), counts });
            }
        }
        let Self { cluster, listing, waiting, idempotence, codec, .. } = &*self;
        let send = |LeaderRequest { leader, counts }: &LeaderRequest| {
            let mut topic = TopicProduceData::default().with_name(text(&listing.topics[0].name));
            for (&index, &count) in counts {
                let records = waiting[&index].iter().take(count).map(|queued| &queued.record);
                let records =
                    Some(encode(records, idempotence.partitions.get(&index).copied(), *codec)?.into());
                topic.partition_data.push(PartitionProduceData { index, records, ..Default::default() });
            }
            let timeout_ms = cluster.timeouts().work_ms();
            let data =
                ProduceRequestData { acks: -1, timeout_ms, topic_data: vec![topic], ..Default::default() };
            let answer = cluster.direct.call(Target::Broker(leader), 3..=12, |_| data)?;
            std::thread::sleep(Duration::from_millis(answer.throttle_time_ms.clamp(0, 60_000) as u64));
            Ok(answer)
        };
        let answers = map_on_threads(&requests, Threads::OnePerItem, send);
        outcomes.extend(
            requests.into_iter().zip(answers).map(|(request, answer)| self.take_answer(request, answer)),
        );
        worst(outcomes.into_iter().filter_map(Result::err))
    }

    /// Chooses the sequence of the partition's next batch, and returns how many records it has.
    fn begin_batch(&mut self, number: i32) -> usize {
        let Idempotence { first, partitions: sequences, unsettled, .. } = &mut self.idempotence;
        if let Some(first) = first {
            sequences.entry(number).or_insert(*first);
        }
        unsettled
            .get(&number)
            .copied()
            .unwrap_or_else(|| fitting_count(&self.waiting[&number], self.batch_bytes))
    }

    fn take_answer(
        &mut self,
        LeaderRequest { leader, mut counts }: LeaderRequest,
        answer: Result<ProduceResponseData, ClusterError>,
    ) -> Result<(), SendError> {
        let answer = match answer {
            Ok(answer) => answer,
            Err(error) if error.is_unsettled => {
                let message = format!("The broker at {leader} did not confirm the messages.");
                return Err(self.mark_unsettled(counts, ClusterError::unreachable(message)));
            }
            Err(error) if error.kind == ErrorKind::Unreachable => return Err(SendError::Retriable(error)),
            Err(error) => return Err(SendError::Fatal(error)),
        };
        let mut errors = Vec::new();
        for part in answer.responses.iter().flat_map(|topic| &topic.partition_responses) {
            errors.extend(counts.remove(&part.index).and_then(|count| self.take_outcome(part, count).err()));
        }
        errors.extend((!counts.is_empty()).then(|| self.mark_unsettled(counts, ClusterError::unanswered())));
        worst(errors)
    }

    /// For batches that may or may not have been stored.
    fn mark_unsettled(
        &mut self,
        counts: impl IntoIterator<Item = (i32, usize)>,
        error: ClusterError,
    ) -> SendError {
        let counts = Vec::from_iter(counts);
        let is_safe = counts.iter().all(|(number, _)| self.idempotence.partitions.contains_key(number));
        self.idempotence.unsettled.extend(counts);
        if is_safe { SendError::Retriable(error) } else { SendError::Fatal(error) }
    }

    fn take_outcome(&mut self, part: &PartitionProduceResponse, count: usize) -> Result<(), SendError> {
        let (number, code) = (part.index, ErrorCode::from(part.error_code));
        let is_unsettled = self.idempotence.unsettled.contains_key(&number);
        match code {
            ErrorCode::None | ErrorCode::DuplicateSequenceNumber => {
                for at in 0..count as i64 {
                    self.confirm(
                        number,
                        (part.base_offset >= 0).then(|| part.base_offset.saturating_add(at)),
                    );
                }
                self.idempotence.unsettled.remove(&number);
                let advance = |sequence: &mut Sequence| {
                    sequence.next = sequence.next.wrapping_add(count as i32) & i32::MAX
                };
                self.idempotence.partitions.entry(number).and_modify(advance);
                Ok(())
            }
            ErrorCode::MessageTooLarge | ErrorCode::RecordListTooLarge if count > 1 => {
                self.idempotence.unsettled.remove(&number);
                // Not half of the limit, which many refused partitions would bring down to nothing.
                let refused =
                    self.waiting[&number].iter().take(count).map(|queued| bytes_in_batch(&queued.record));
                self.batch_bytes = self.batch_bytes.min(refused.sum::<usize>() / 2);
                Ok(())
            }
            // The broker has forgotten this producer, as after retention has deleted its records.
            ErrorCode::UnknownProducerId | ErrorCode::OutOfOrderSequenceNumber if !is_unsettled => {
                self.idempotence.partitions.remove(&number);
                self.idempotence.first = None;
                Err(SendError::Retriable(refusal(part)))
            }
            ErrorCode::RequestTimedOut
            | ErrorCode::NotEnoughReplicasAfterAppend
            | ErrorCode::NetworkException => Err(self.mark_unsettled([(number, count)], refusal(part))),
            ErrorCode::NotEnoughReplicas => Err(SendError::Retriable(refusal(part))),
            // A leader can lose its partition after it has stored the batch.
            _ if needs_new_leader(code) => {
                self.idempotence.unsettled.insert(number, count);
                Err(SendError::Retriable(self.listing.leaderless(number)))
            }
            _ => Err(SendError::Fatal(refusal(part))),
        }
    }
}

/// How many records fit a batch, which is at least one.
fn fitting_count(queue: &VecDeque<Queued>, bytes_max: usize) -> usize {
    let mut bytes = 0;
    let fits = |queued: &&Queued| {
        bytes += bytes_in_batch(&queued.record);
        bytes <= bytes_max
    };
    queue.iter().take_while(fits).count().max(1)
}

fn encode<'a>(
    records: impl Iterator<Item = &'a NewRecord> + Clone,
    sequence: Option<Sequence>,
    codec: Codec,
) -> Result<Vec<u8>, ClusterError> {
    let bytes: usize = records.clone().map(bytes_in_batch).sum();
    let (mut header, mut batch) = (BatchHeader::default(), Vec::with_capacity(HEADER_BYTES + bytes));
    batch.resize(HEADER_BYTES, 0);
    for record in records {
        let time = record.timestamp.unwrap_or(-1);
        if header.record_count == 0 {
            (header.base_timestamp, header.max_timestamp) = (time, time);
        }
        let headers = record.headers.iter().map(|header| (&header.name[..], header.value.as_deref()));
        let (key, value) = (record.key.as_deref(), record.value.as_deref());
        let delta = time.saturating_sub(header.base_timestamp);
        put_record_with_headers(&mut batch, header.record_count, delta, key, value, headers);
        header.max_timestamp = header.max_timestamp.max(time);
        header.record_count += 1;
    }
    header.last_offset_delta = header.record_count - 1;
    if let Some(Sequence { producer_id, epoch, next }) = sequence {
        (header.producer_id, header.producer_epoch, header.base_sequence) = (producer_id, epoch, next);
    }
    seal_in_place(header, codec, &mut batch).map_err(|error| {
        ClusterError::new(ErrorKind::Refused, format!("The messages could not be compressed: {error}"))
    })?;
    Ok(batch)
}

fn refusal(part: &PartitionProduceResponse) -> ClusterError {
    let detail = part.record_errors.iter().find_map(|error| error.batch_index_error_message.as_ref());
    let message = match ErrorCode::from(part.error_code) {
        ErrorCode::MessageTooLarge | ErrorCode::RecordListTooLarge => {
            "The message is larger than the topic's max.message.bytes allows.".to_owned()
        }
        ErrorCode::NotEnoughReplicas => {
            format!("Partition {} has fewer in-sync replicas than min.insync.replicas requires.", part.index)
        }
        ErrorCode::RequestTimedOut | ErrorCode::NotEnoughReplicasAfterAppend => {
            format!("The replicas of partition {} did not confirm the messages in time.", part.index)
        }
        _ => {
            let checked =
                ClusterError::check(part.error_code, detail.or(part.error_message.as_ref()), PERMISSION);
            return checked.err().unwrap_or_else(ClusterError::unanswered);
        }
    };
    ClusterError::new(ErrorKind::Refused, message)
}
