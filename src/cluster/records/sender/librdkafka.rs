//! The usual way to send.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{self, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message};

use super::{Delivery, RIGHT, Sender};
use crate::cluster::librdkafka::{Context, explain, explain_code};
use crate::cluster::{ClusterError, Header, NewRecord};
use crate::limits::SEND_TIMEOUT;

pub struct Producer {
    client: BaseProducer<Reporter>,
    reports: mpsc::Receiver<Result<Delivery, ClusterError>>,
}

struct Reporter {
    context: Context,
    reports: mpsc::Sender<Result<Delivery, ClusterError>>,
}

impl ClientContext for Reporter {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = Context::ENABLE_REFRESH_OAUTH_TOKEN;

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.context.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.context.error(error, reason);
    }

    fn generate_oauth_token(&self, config: Option<&str>) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        self.context.generate_oauth_token(config)
    }
}

impl ProducerContext for Reporter {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        let _ = self.reports.send(match result {
            Ok(message) => Ok(Delivery { partition: message.partition(), offset: message.offset() }),
            Err((error, _)) => Err(explain(error, RIGHT)),
        });
    }
}

/// It takes header names as text, and a timestamp of 0 to mean now.
pub fn can_send(record: &NewRecord) -> bool {
    let is_text = |header: &Header| !header.name.contains(&0) && str::from_utf8(&header.name).is_ok();
    record.timestamp > Some(0) && record.headers.iter().all(is_text)
}

impl Sender<'_> {
    pub(super) fn flush_through_librdkafka(&mut self) -> Result<(), ClusterError> {
        let producer = self.producer.take().map_or_else(|| self.start_producer(), Ok)?;
        let mut pending = 0;
        for (partition, records) in std::mem::take(&mut self.waiting) {
            for record in &records {
                let sending = sendable(&self.listing.topics[0].name, partition, record);
                producer.client.send(sending).map_err(|(error, _)| explain(&error, RIGHT))?;
                pending += 1;
            }
        }
        let (deadline, mut failure) = (Instant::now() + 2 * SEND_TIMEOUT, None);
        while pending > 0 {
            if Instant::now() > deadline {
                return Err(explain_code(RDKafkaErrorCode::MessageTimedOut, RIGHT));
            }
            producer.client.poll(Duration::from_millis(1));
            for report in producer.reports.try_iter() {
                pending -= 1;
                match report {
                    Ok(delivery) => (self.sent, self.last) = (self.sent + 1, Some(delivery)),
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
        }
        self.producer = Some(producer);
        failure.map_or(Ok(()), Err)
    }

    fn start_producer(&self) -> Result<Producer, ClusterError> {
        let (report, reports) = mpsc::channel();
        let (timeout_ms, batch_bytes) =
            (SEND_TIMEOUT.as_millis().to_string(), self.batch_bytes.max(1).to_string());
        let settings = [
            ("enable.idempotence", "false"),
            ("retries", "0"),
            ("linger.ms", "2"),
            ("message.timeout.ms", &timeout_ms),
            ("batch.size", &batch_bytes),
            // The sender's own buffer is the bound.
            ("queue.buffering.max.messages", "0"),
        ];
        let reporter = Reporter { context: self.cluster.context(), reports: report };
        Ok(Producer { client: self.cluster.client(reporter, &settings)?, reports })
    }
}

fn sendable<'a>(topic: &'a str, partition: i32, record: &'a NewRecord) -> BaseRecord<'a, Vec<u8>, Vec<u8>> {
    let add = |headers: OwnedHeaders, header: &Header| {
        headers.insert(message::Header {
            key: &String::from_utf8_lossy(&header.name),
            value: header.value.as_ref(),
        })
    };
    let mut sending = BaseRecord::to(topic).partition(partition);
    (sending.timestamp, sending.key, sending.payload) =
        (record.timestamp, record.key.as_ref(), record.value.as_ref());
    sending.headers =
        (!record.headers.is_empty()).then(|| record.headers.iter().fold(OwnedHeaders::new(), add));
    sending
}
