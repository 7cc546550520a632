//! Reading messages from assigned partitions. It never joins a group and never commits.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::librdkafka::{Quiet, explain};
use super::{Cluster, ClusterError, Trouble};
use crate::control::CONSOLE_CLIENT_ID;
use crate::limits::FRAME_BYTES_MAX;

const RIGHT: &str = "Read on the topic";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    /// In order, repeats included.
    pub headers: Vec<Header>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Header {
    pub name: String,
    pub value: Option<Vec<u8>>,
}

impl Record {
    /// What it costs to hold. Thousands of tiny headers cost far more than their bytes.
    pub fn memory_bytes(&self) -> usize {
        const HEADER_OVERHEAD: usize = 112;
        self.size_bytes() + self.headers.len() * HEADER_OVERHEAD
    }

    pub fn size_bytes(&self) -> usize {
        let size = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
        size(&self.key)
            + size(&self.value)
            + self.headers.iter().map(|header| header.name.len() + size(&header.value)).sum::<usize>()
    }
}

pub(super) enum Polled {
    Record(Record),
    EndOf(i32),
    Nothing,
}

pub struct Reader {
    topic: String,
    /// `None` only while it is dropped.
    consumer: Option<BaseConsumer<Quiet>>,
}

impl Cluster {
    /// `wait` is how long a broker holds a fetch that finds nothing.
    pub(super) fn reader(&self, topic: &str, wait: Duration) -> Result<Reader, ClusterError> {
        let (wait_ms, frame_bytes) = (wait.as_millis().to_string(), FRAME_BYTES_MAX.to_string());
        let settings = [
            // librdkafka wants one even to assign.
            ("group.id", CONSOLE_CLIENT_ID),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", "true"),
            ("auto.offset.reset", "earliest"),
            ("isolation.level", "read_committed"),
            ("fetch.wait.max.ms", &wait_ms),
            ("fetch.max.bytes", &frame_bytes),
            ("fetch.queue.backoff.ms", "10"),
            ("queued.max.messages.kbytes", "8192"),
        ];
        Ok(Reader { topic: topic.to_owned(), consumer: Some(self.client(Quiet, &settings)?) })
    }

    /// A reader of whatever comes from these offsets on.
    pub fn follow(&self, topic: &str, offsets: &BTreeMap<i32, i64>) -> Result<Reader, ClusterError> {
        let reader = self.reader(topic, Duration::from_millis(500))?;
        reader.assign(offsets.iter().map(|(partition, offset)| (*partition, *offset)))?;
        Ok(reader)
    }
}

impl Reader {
    fn consumer(&self) -> &BaseConsumer<Quiet> {
        self.consumer.as_ref().expect("the consumer is taken only on drop")
    }

    pub(super) fn assign(&self, offsets: impl Iterator<Item = (i32, i64)>) -> Result<(), ClusterError> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition_offset(&self.topic, partition, Offset::Offset(offset))
                .map_err(|error| explain(&error, RIGHT))?;
        }
        self.consumer().assign(&list).map_err(|error| explain(&error, RIGHT))
    }

    /// Stops fetching a partition of which enough has been read.
    pub(super) fn release(&self, partition: i32) {
        let mut list = TopicPartitionList::new();
        list.add_partition(&self.topic, partition);
        // If it fails, the partition's further records are only read in vain.
        let _ = self.consumer().incremental_unassign(&list);
    }

    pub(super) fn poll(&self, timeout: Duration) -> Result<Polled, ClusterError> {
        match self.consumer().poll(timeout) {
            Some(Ok(message)) => Ok(Polled::Record(record_from(&message))),
            Some(Err(KafkaError::PartitionEOF(partition))) => Ok(Polled::EndOf(partition)),
            // The group is never used, so no right to it is needed.
            None | Some(Err(KafkaError::MessageConsumption(RDKafkaErrorCode::GroupAuthorizationFailed))) => {
                Ok(Polled::Nothing)
            }
            Some(Err(error)) => match explain(&error, RIGHT) {
                // librdkafka connects again by itself.
                error if error.trouble == Trouble::Unreachable => Ok(Polled::Nothing),
                error => Err(error),
            },
        }
    }

    /// The next record, if one comes within `timeout`.
    pub fn next(&self, timeout: Duration) -> Result<Option<Record>, ClusterError> {
        Ok(match self.poll(timeout)? {
            Polled::Record(record) => Some(record),
            Polled::EndOf(_) | Polled::Nothing => None,
        })
    }
}

impl Drop for Reader {
    /// Closing a consumer takes a while, and nobody needs to wait for it.
    fn drop(&mut self) {
        let consumer = self.consumer.take();
        let _ = std::thread::Builder::new().spawn(move || drop(consumer));
    }
}

fn record_from(message: &BorrowedMessage<'_>) -> Record {
    let headers = message.headers().into_iter().flat_map(|headers| {
        (0..headers.count()).map(move |at| {
            // rdkafka unwraps on a name that is not UTF-8, and has no other way to read one.
            let read = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| headers.try_get(at)));
            match read.ok().flatten() {
                Some(header) => {
                    Header { name: header.key.to_owned(), value: header.value.map(<[u8]>::to_vec) }
                }
                None => Header {
                    name: "(unreadable)".to_owned(),
                    value: Some(b"(its name is not UTF-8)".to_vec()),
                },
            }
        })
    });
    Record {
        partition: message.partition(),
        offset: message.offset(),
        timestamp: message.timestamp().to_millis(),
        key: message.key().map(<[u8]>::to_vec),
        value: message.payload().map(<[u8]>::to_vec),
        headers: headers.collect(),
    }
}
