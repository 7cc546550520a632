//! Produce requests of our own, for what librdkafka cannot send.

use std::collections::BTreeMap;
use std::time::Instant;

use super::{Delivery, RECORD_OVERHEAD, RIGHT, Sender};
use crate::cluster::direct::Target;
use crate::cluster::records::fetcher::leaderless;
use crate::cluster::retry::needs_new_leader;
use crate::cluster::{ClusterError, NewRecord, Trouble};
use crate::connections::Address;
use crate::limits::{ADMIN_WORK_TIMEOUT, REQUEST_TIMEOUT, RETRY_PAUSE_MAX};
use crate::wire::batch::{Batch, BatchHeader};
use crate::wire::messages::produce_request::{PartitionProduceData, ProduceRequestData, TopicProduceData};
use crate::wire::messages::produce_response::PartitionProduceResponse;
use crate::wire::records::put_record_with_headers;
use crate::wire::{ErrorCode, text};

impl Sender<'_> {
    pub(super) fn flush_directly(&mut self) -> Result<(), ClusterError> {
        let mut last_progress = Instant::now();
        while let Some(&first) = self.waiting.keys().next() {
            let sent_before = self.sent;
            let has_moved = match self.leader_of(first).cloned() {
                Some(leader) => self.send_to(&leader)?,
                None => Some(first),
            };
            if self.sent > sent_before {
                last_progress = Instant::now();
            }
            if let Some(partition) = has_moved {
                if last_progress.elapsed() > REQUEST_TIMEOUT {
                    return Err(leaderless(partition));
                }
                std::thread::sleep(RETRY_PAUSE_MAX);
                self.listing = self.cluster.locate(&self.listing.topics[0].name)?;
            }
        }
        Ok(())
    }

    fn leader_of(&self, partition: i32) -> Option<&Address> {
        self.listing.address_of(self.listing.topics[0].partitions.get(partition as usize)?.leader)
    }

    /// Sends the next batch of each partition that `leader` leads. Returns one that it no longer does.
    fn send_to(&mut self, leader: &Address) -> Result<Option<i32>, ClusterError> {
        let (mut counts, mut partitions) = (BTreeMap::new(), Vec::new());
        for (&index, records) in
            self.waiting.iter().filter(|(number, _)| self.leader_of(**number) == Some(leader))
        {
            let (count, batch) = first_batch(records, self.batch_bytes);
            counts.insert(index, count);
            partitions.push(PartitionProduceData {
                index,
                records: Some(batch.into()),
                ..Default::default()
            });
        }
        let topic = TopicProduceData::default()
            .with_name(text(&self.listing.topics[0].name))
            .with_partition_data(partitions);
        let timeout_ms = ADMIN_WORK_TIMEOUT.as_millis() as i32;
        let request =
            ProduceRequestData { acks: -1, timeout_ms, topic_data: vec![topic], ..Default::default() };
        let reply =
            self.cluster.direct.call(Target::Broker(leader), 3..=12, |_| request).map_err(|mut error| {
                if error.trouble == Trouble::Unreachable {
                    error.message += " The last messages may have arrived, so look first.";
                }
                error
            })?;

        let (mut moved, mut failure) = (None, None);
        for part in reply.responses.into_iter().flat_map(|topic| topic.partition_responses) {
            let (Some(count), Some(records)) =
                (counts.remove(&part.index), self.waiting.get_mut(&part.index))
            else {
                continue;
            };
            match ErrorCode::from(part.error_code) {
                ErrorCode::None => {
                    records.drain(..count);
                    self.sent += count as u64;
                    let offset = part.base_offset.saturating_add(count as i64 - 1);
                    self.last = Some(Delivery { partition: part.index, offset });
                }
                ErrorCode::MessageTooLarge | ErrorCode::RecordListTooLarge if count > 1 => {
                    self.batch_bytes /= 2
                }
                code if needs_new_leader(code) => moved = Some(part.index),
                _ => failure = failure.or(Some(refusal(&part))),
            }
        }
        self.waiting.retain(|_, records| !records.is_empty());
        std::thread::sleep(std::time::Duration::from_millis(reply.throttle_time_ms.clamp(0, 60_000) as u64));
        failure.or((!counts.is_empty()).then(ClusterError::unanswered)).map_or(Ok(moved), Err)
    }
}

/// How many of `records` it holds, which is at least one, and its bytes.
fn first_batch(records: &[NewRecord], bytes_max: usize) -> (usize, Vec<u8>) {
    let time = |record: &NewRecord| record.timestamp.unwrap_or(-1);
    let (mut header, mut body) = (BatchHeader::default(), Vec::new());
    header.base_timestamp = records.first().map_or(-1, time);
    for record in records {
        if header.record_count > 0 && body.len() + record.size_bytes() + RECORD_OVERHEAD > bytes_max {
            break;
        }
        let headers = record.headers.iter().map(|header| (&header.name[..], header.value.as_deref()));
        let (key, value) = (record.key.as_deref(), record.value.as_deref());
        let delta = time(record).saturating_sub(header.base_timestamp);
        put_record_with_headers(&mut body, header.record_count, delta, key, value, headers);
        header.max_timestamp = header.max_timestamp.max(time(record));
        header.record_count += 1;
    }
    header.last_offset_delta = header.record_count - 1;
    let mut batch = Batch { header, body: body.into() };
    batch.seal();
    (header.record_count as usize, [&batch.header.encode()[..], &batch.body].concat())
}

fn refusal(part: &PartitionProduceResponse) -> ClusterError {
    let detail = part.record_errors.iter().find_map(|error| error.batch_index_error_message.as_ref());
    let message = match ErrorCode::from(part.error_code) {
        ErrorCode::MessageTooLarge | ErrorCode::RecordListTooLarge => {
            "The message is larger than the topic's max.message.bytes allows.".to_owned()
        }
        ErrorCode::RequestTimedOut | ErrorCode::NotEnoughReplicasAfterAppend => {
            "Not every replica confirmed the messages in time. They may have arrived, so look first."
                .to_owned()
        }
        _ => {
            let checked = ClusterError::check(part.error_code, detail.or(part.error_message.as_ref()), RIGHT);
            return checked.err().unwrap_or_else(ClusterError::unanswered);
        }
    };
    ClusterError::new(Trouble::Refused, message)
}
