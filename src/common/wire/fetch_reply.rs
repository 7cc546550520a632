//! Encodes a Fetch response around its records, which the codec crate would want in memory.

use bytes::{BufMut, BytesMut};
use kacrab_protocol::primitives::write_unsigned_varint;

use super::{ErrorCode, KafkaString, KafkaUuid};

/// Earlier versions carry message sets, and know nothing of transactions.
pub const BATCHES_FROM: i16 = 4;
const FLEXIBLE_FROM: i16 = 12;
pub const TOPIC_IDS_FROM: i16 = 13;

/// Records that stay where they are until the reply is written.
pub trait RecordSource {
    fn size_bytes(&self) -> usize;
}

pub enum Payload<R> {
    Stored(R),
    /// For a client that reads an older message format.
    Converted(Vec<u8>),
}

impl<R: RecordSource> Payload<R> {
    pub fn size_bytes(&self) -> usize {
        match self {
            Self::Stored(records) => records.size_bytes(),
            Self::Converted(bytes) => bytes.len(),
        }
    }
}

pub struct FetchedTopic<R> {
    pub name: KafkaString,
    pub id: KafkaUuid,
    pub partitions: Vec<FetchedPartition<R>>,
}

pub struct FetchedPartition<R> {
    pub index: i32,
    pub error: ErrorCode,
    pub high_watermark: i64,
    pub last_stable_offset: i64,
    pub log_start_offset: i64,
    /// The producer id and first offset of each aborted transaction that the records overlap.
    pub aborted: Vec<(i64, i64)>,
    pub records: Option<Payload<R>>,
    /// The broker in the client's rack that it should read from instead, or -1.
    pub preferred_replica: i32,
}

impl<R> FetchedPartition<R> {
    pub fn refused(index: i32, error: ErrorCode) -> Self {
        Self {
            index,
            error,
            high_watermark: -1,
            last_stable_offset: -1,
            log_start_offset: -1,
            aborted: Vec::new(),
            records: None,
            preferred_replica: -1,
        }
    }
}

/// Writes all but the records to `out`, and returns those with the position each belongs at.
pub fn encode<R: RecordSource>(
    out: &mut BytesMut,
    version: i16,
    (throttle_ms, error, session_id): (i32, ErrorCode, i32),
    topics: Vec<FetchedTopic<R>>,
) -> Vec<(usize, R)> {
    let mut writer = Writer { out, version };
    let mut splices = Vec::new();
    writer.out.put_i32(throttle_ms);
    if version >= 7 {
        writer.out.put_i16(error.code());
        writer.out.put_i32(session_id);
    }
    writer.length(topics.len());
    for topic in topics {
        writer.topic(&topic.name, topic.id);
        writer.length(topic.partitions.len());
        for partition in topic.partitions {
            writer.partition(&partition);
            // Never null: librdkafka cannot parse a length of -1 here.
            writer.length(partition.records.as_ref().map_or(0, Payload::size_bytes));
            match partition.records {
                Some(Payload::Stored(records)) => splices.push((writer.out.len(), records)),
                Some(Payload::Converted(bytes)) => writer.out.put_slice(&bytes),
                None => {}
            }
            writer.end_struct();
        }
        writer.end_struct();
    }
    writer.end_struct();
    splices
}

struct Writer<'a> {
    out: &'a mut BytesMut,
    version: i16,
}

impl Writer<'_> {
    fn length(&mut self, length: usize) {
        if self.version >= FLEXIBLE_FROM {
            write_unsigned_varint(self.out, length as u32 + 1);
        } else {
            self.out.put_i32(length as i32);
        }
    }

    fn end_struct(&mut self) {
        if self.version >= FLEXIBLE_FROM {
            self.out.put_u8(0);
        }
    }

    fn topic(&mut self, name: &KafkaString, id: KafkaUuid) {
        if self.version >= TOPIC_IDS_FROM {
            return self.out.put_slice(&id.to_bytes());
        }
        if self.version >= FLEXIBLE_FROM {
            self.length(name.len());
        } else {
            self.out.put_i16(name.len() as i16);
        }
        self.out.put_slice(name.as_bytes());
    }

    fn partition<R>(&mut self, partition: &FetchedPartition<R>) {
        self.out.put_i32(partition.index);
        self.out.put_i16(partition.error.code());
        self.out.put_i64(partition.high_watermark);
        if self.version < BATCHES_FROM {
            return;
        }
        self.out.put_i64(partition.last_stable_offset);
        if self.version >= 5 {
            self.out.put_i64(partition.log_start_offset);
        }
        self.length(partition.aborted.len());
        for &(producer_id, first_offset) in &partition.aborted {
            self.out.put_i64(producer_id);
            self.out.put_i64(first_offset);
            self.end_struct();
        }
        if self.version >= 11 {
            self.out.put_i32(partition.preferred_replica);
        }
    }
}
