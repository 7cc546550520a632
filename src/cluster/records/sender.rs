//! Sending messages.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{self, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message};

use super::librdkafka::{Quiet, explain, explain_code};
use super::{Cluster, ClusterError, Header};
use crate::limits::REQUEST_TIMEOUT;

const RIGHT: &str = "Write on the topic";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewRecord {
    /// `None` lets the key choose, as it does in Java.
    pub partition: Option<i32>,
    /// `None` is now.
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delivery {
    pub partition: i32,
    pub offset: i64,
}

struct Reporter(mpsc::Sender<Result<Delivery, ClusterError>>);

impl ClientContext for Reporter {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        Quiet.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        Quiet.error(error, reason);
    }
}

impl ProducerContext for Reporter {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        let _ = self.0.send(match result {
            Ok(message) => Ok(Delivery { partition: message.partition(), offset: message.offset() }),
            Err((error, _)) => Err(explain(error, RIGHT)),
        });
    }
}

impl Cluster {
    /// Returns once the cluster has acknowledged every record, or refused one.
    pub fn send(&self, topic: &str, records: &[NewRecord]) -> Result<Vec<Delivery>, ClusterError> {
        // librdkafka would wait out its time limit on a missing topic or a wrong password.
        self.locate(topic)?;
        let (report, reports) = mpsc::channel();
        let timeout_ms = REQUEST_TIMEOUT.as_millis().to_string();
        // No retries: without idempotence, which needs a right of its own, one could double a record.
        let settings =
            [("partitioner", "murmur2_random"), ("retries", "0"), ("message.timeout.ms", &timeout_ms)];
        let producer: BaseProducer<Reporter> = self.client(Reporter(report), &settings)?;
        for record in records {
            let header = |headers: OwnedHeaders, header: &Header| {
                headers.insert(message::Header { key: &header.name, value: header.value.as_ref() })
            };
            let mut sending: BaseRecord<'_, Vec<u8>, Vec<u8>> = BaseRecord::to(topic);
            (sending.partition, sending.timestamp) = (record.partition, record.timestamp);
            (sending.key, sending.payload) = (record.key.as_ref(), record.value.as_ref());
            sending.headers =
                (!record.headers.is_empty()).then(|| record.headers.iter().fold(OwnedHeaders::new(), header));
            producer.send(sending).map_err(|(error, _)| explain(&error, RIGHT))?;
        }
        let (mut deliveries, deadline) =
            (Vec::new(), Instant::now() + REQUEST_TIMEOUT + Duration::from_secs(1));
        while deliveries.len() < records.len() {
            if Instant::now() > deadline {
                return Err(explain_code(RDKafkaErrorCode::MessageTimedOut, RIGHT));
            }
            producer.poll(Duration::from_millis(2));
            for delivery in reports.try_iter() {
                deliveries.push(delivery?);
            }
        }
        Ok(deliveries)
    }
}
