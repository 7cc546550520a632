//! Writing, reading and deleting records.

use std::time::Duration;

use bytes::Bytes;

use super::{Kafka, TopicPartition, outcome, sole};
use crate::common::limits::{HTTP_ADMIN_TIMEOUT_MS, MIB, REST_READ_BYTES_MAX, REST_RECORDS_MAX};
use crate::common::wire::batch::{Batch, BatchError, BatchHeader, HEADER_BYTES};
use crate::common::wire::compression::Codec;
use crate::common::wire::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsRequestData, DeleteRecordsTopic,
};
use crate::common::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::common::wire::messages::produce_request::{
    PartitionProduceData, ProduceRequestData, TopicProduceData,
};
use crate::common::wire::records::{Records, put_record};
use crate::common::wire::{KafkaUuid, text};
use crate::server::broker::Refusal;

pub struct NewRecord {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
}

pub struct Record {
    pub offset: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
}

/// Where to read next. By id, so that it never points into a later topic of the same name.
#[derive(Clone, Copy, PartialEq)]
pub struct Cursor {
    pub topic_id: KafkaUuid,
    pub partition: i32,
    pub offset: i64,
}

/// What one answer still has room for. Its first record always fits, or the reader would be stuck on it.
#[derive(Clone, Copy)]
pub struct Budget {
    bytes: usize,
    records: usize,
    is_untouched: bool,
}

impl NewRecord {
    /// No less than it takes in a batch.
    pub fn size_bytes(&self) -> usize {
        const FRAMING_BYTES_MAX: usize = 20;
        FRAMING_BYTES_MAX + [&self.key, &self.value].into_iter().flatten().map(Vec::len).sum::<usize>()
    }

    /// Exactly what a batch of this record alone takes.
    pub fn batch_bytes(&self) -> usize {
        let mut encoded = Vec::new();
        put_record(&mut encoded, 0, 0, self.key.as_deref(), self.value.as_deref());
        HEADER_BYTES + encoded.len()
    }
}

impl Budget {
    pub fn new(bytes: Option<usize>, records: Option<usize>) -> Self {
        let bounded = |asked: Option<usize>, max: usize| asked.map_or(max, |asked| asked.min(max));
        Self {
            bytes: bounded(bytes, REST_READ_BYTES_MAX),
            records: bounded(records, REST_RECORDS_MAX),
            is_untouched: true,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.records == 0
    }

    fn take(&mut self, size_bytes: usize) -> bool {
        let fits = !self.is_spent() && (size_bytes <= self.bytes || self.is_untouched);
        let records = if fits { self.records - 1 } else { 0 };
        *self = Self { bytes: self.bytes.saturating_sub(size_bytes), records, is_untouched: false };
        fits
    }
}

impl Cursor {
    /// Takes records from fetched batches, and moves past them and past transaction markers.
    pub fn take(&mut self, mut batches: &[u8], budget: &mut Budget) -> Result<Vec<Record>, Refusal> {
        let mut taken = Vec::new();
        while !budget.is_spent() {
            let batch = match Batch::parse(batches) {
                Err(BatchError::Truncated) => break,
                parsed => parsed.map_err(unreadable)?,
            };
            batches = &batches[batch.header.size_bytes..];
            let unpacked = batch.unpack().map_err(unreadable)?;
            for record in Records::new(&batch.header, &unpacked).take_while(|_| !batch.header.is_control()) {
                let record = record.map_err(unreadable)?;
                if record.offset < self.offset {
                    continue;
                }
                if !budget.take([record.key, record.value].into_iter().flatten().map(<[u8]>::len).sum()) {
                    return Ok(taken);
                }
                taken.push(Record {
                    offset: record.offset,
                    key: record.key.map(Vec::from),
                    value: record.value.map(Vec::from),
                });
                self.offset = record.offset + 1;
            }
            self.offset = self.offset.max(batch.header.last_offset() + 1);
        }
        Ok(taken)
    }
}

fn unreadable(error: BatchError) -> Refusal {
    Refusal { message: format!("The partition cannot be read here: {error}."), ..error.into() }
}

impl Kafka {
    /// As one batch. Returns the first record's offset.
    pub async fn append(
        &self,
        topic_partition: &TopicPartition,
        records: &[&NewRecord],
    ) -> Result<i64, Refusal> {
        let mut encoded = Vec::new();
        for (delta, record) in (0..).zip(records) {
            put_record(&mut encoded, delta, 0, record.key.as_deref(), record.value.as_deref());
        }
        let (mut header, now_ms) = (BatchHeader::default(), self.session().broker.now_ms());
        (header.record_count, header.last_offset_delta) = (records.len() as i32, records.len() as i32 - 1);
        (header.base_timestamp, header.max_timestamp) = (now_ms, now_ms);
        let batch = Batch::pack(header, Codec::None, &encoded)?;
        let records = Some([&batch.header.encode()[..], &batch.body].concat().into());
        let partition_data =
            vec![PartitionProduceData { index: topic_partition.partition, records, ..Default::default() }];
        let topic_data = vec![TopicProduceData {
            name: text(&topic_partition.topic),
            partition_data,
            ..Default::default()
        }];
        let request = ProduceRequestData {
            acks: -1,
            timeout_ms: HTTP_ADMIN_TIMEOUT_MS,
            topic_data,
            ..Default::default()
        };
        let result = sole(sole(self.0.call(11, &request).await?.responses)?.partition_responses)?;
        let detail = result.record_errors.first().and_then(|error| error.batch_index_error_message.as_ref());
        outcome(result.error_code, detail.or(result.error_message.as_ref())).map(|()| result.base_offset)
    }

    /// The batches at each cursor, as soon as there are any.
    pub async fn fetch(
        &self,
        cursors: &[Cursor],
        budget: &Budget,
        wait: Duration,
    ) -> Result<Vec<Result<Bytes, Refusal>>, Refusal> {
        let topic = |cursor: &Cursor| {
            let partition = FetchPartition {
                partition: cursor.partition,
                fetch_offset: cursor.offset,
                partition_max_bytes: MIB as i32,
                ..Default::default()
            };
            FetchTopic { topic_id: cursor.topic_id, partitions: vec![partition], ..Default::default() }
        };
        let request = FetchRequestData {
            max_wait_ms: wait.as_millis() as i32,
            min_bytes: 1,
            max_bytes: budget.bytes.max(MIB) as i32,
            topics: cursors.iter().map(topic).collect(),
            ..Default::default()
        };
        let mut response = self.0.call(13, &request).await?;
        // A quota withholds the whole answer, and the call has waited for as long as it asks.
        while response.responses.is_empty() && response.throttle_time_ms > 0 {
            response = self.0.call(13, &request).await?;
        }
        outcome(response.error_code, None)?;
        let partitions = response.responses.into_iter().flat_map(|topic| topic.partitions);
        Ok(partitions
            .map(|data| outcome(data.error_code, None).map(|()| data.records.unwrap_or_default()))
            .collect())
    }

    pub async fn delete_records(
        &self,
        topic_partition: &TopicPartition,
        before_offset: i64,
    ) -> Result<(), Refusal> {
        let partitions = vec![DeleteRecordsPartition {
            partition_index: topic_partition.partition,
            offset: before_offset,
            ..Default::default()
        }];
        let topics =
            vec![DeleteRecordsTopic { name: text(&topic_partition.topic), partitions, ..Default::default() }];
        let request =
            DeleteRecordsRequestData { topics, timeout_ms: HTTP_ADMIN_TIMEOUT_MS, ..Default::default() };
        outcome(sole(sole(self.0.call(2, &request).await?.topics)?.partitions)?.error_code, None)
    }
}
