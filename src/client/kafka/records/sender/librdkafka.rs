//! Sending a single record, with librdkafka's idempotent producer.

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{self, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message};

use super::unconfirmed::ProducerIdentity;
use super::{PERMISSION, Sender};
use crate::client::error::ClusterError;
use crate::client::kafka::librdkafka::{Context, explain};
use crate::client::kafka::records::record::{Header, NewRecord};

pub struct Producer {
    client: BaseProducer<Reporter>,
    events: mpsc::Receiver<Event>,
    /// For each partition that has stored a record from this producer, the last offset or -1.
    last_offsets: HashMap<i32, i64>,
}

struct Reporter {
    context: Context,
    events: mpsc::Sender<Event>,
}

enum Event {
    Stored {
        offset: i64,
    },
    Failed(KafkaError),
    LoginRejected(KafkaError),
    /// `reason` is librdkafka's own text.
    RequestFailed {
        reason: String,
        is_refusal: bool,
    },
}

impl ClientContext for Reporter {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = Context::ENABLE_REFRESH_OAUTH_TOKEN;

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // Only librdkafka's log says why a request failed. If its wording changes, the records just count
        // as unconfirmed.
        if let Some((_, error)) = message.split_once("encountered error: ") {
            let (reason, actions) = error.split_once(" (actions ").unwrap_or((error, ""));
            let is_refusal = actions.starts_with("Permanent,MsgNotPersisted");
            let _ = self.events.send(Event::RequestFailed { reason: reason.to_owned(), is_refusal });
        }
        self.context.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() == Some(RDKafkaErrorCode::Authentication) {
            let _ = self.events.send(Event::LoginRejected(error.clone()));
        }
        self.context.error(error, reason);
    }

    fn generate_oauth_token(&self, config: Option<&str>) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        self.context.generate_oauth_token(config)
    }
}

impl ProducerContext for Reporter {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        let _ = self.events.send(match result {
            Ok(message) => Event::Stored { offset: message.offset() },
            Err((error, _)) => Event::Failed(error.clone()),
        });
    }
}

/// librdkafka takes header names as text, and replaces a timestamp of 0 with the current time.
pub fn can_send(record: &NewRecord) -> bool {
    let is_text = |header: &Header| !header.name.contains(&0) && str::from_utf8(&header.name).is_ok();
    record.timestamp > Some(0) && record.headers.iter().all(is_text)
}

impl Producer {
    /// Returns the record's offset, which is negative if the broker did not report it.
    fn wait(&self, timeout: Duration) -> Result<i64, ClusterError> {
        let failure = |error, is_unsettled| ClusterError { is_unsettled, ..explain(&error, PERMISSION) };
        let (started, mut last_error, mut were_all_refused) = (Instant::now(), String::new(), None);
        while started.elapsed() <= timeout {
            self.client.poll(Duration::from_millis(1));
            for event in self.events.try_iter() {
                match event {
                    Event::Stored { offset } => return Ok(offset),
                    Event::Failed(error) => return Err(failure(error, were_all_refused != Some(true))),
                    // Retrying could lock the account.
                    Event::LoginRejected(error) => return Err(failure(error, true)),
                    Event::RequestFailed { reason, is_refusal } => {
                        last_error = format!(" The last error was “{reason}”.");
                        were_all_refused = Some(is_refusal && were_all_refused != Some(false));
                    }
                }
            }
        }
        let message =
            format!("The cluster has confirmed no messages for {} s.{last_error}", timeout.as_secs());
        Err(ClusterError { is_unsettled: true, ..ClusterError::unreachable(message) })
    }
}

impl Sender<'_> {
    /// Sends the partition's only waiting record.
    pub(super) fn flush_through_librdkafka(&mut self, partition: i32) -> Result<(), ClusterError> {
        let mut producer = self.producer.take().map_or_else(|| self.start_producer(), Ok)?;
        let record = to_rdkafka_record(self.topic(), partition, &self.waiting[&partition][0].record);
        producer.client.send(record).map_err(|(error, _)| explain(&error, PERMISSION))?;
        let offset = producer.wait(self.cluster.timeouts().send()).inspect_err(|error| {
            if error.is_unsettled {
                let stored = producer.last_offsets.get(&partition).filter(|offset| **offset >= 0);
                let author =
                    stored.map_or(ProducerIdentity::Unknown, |offset| ProducerIdentity::SameAs(*offset));
                self.note_unconfirmed(partition, 1, author);
            }
        })?;
        self.confirm(partition, (offset >= 0).then_some(offset));
        producer.last_offsets.insert(partition, offset);
        self.producer = Some(producer);
        Ok(())
    }

    fn start_producer(&self) -> Result<Producer, ClusterError> {
        let (sender, events) = mpsc::channel();
        let unlimited = i32::MAX.to_string();
        // The connection's own properties may use either name of a setting.
        let settings = [
            ("enable.idempotence", "true"),
            // The sender applies its own time-out.
            ("message.timeout.ms", "0"),
            ("delivery.timeout.ms", "0"),
            ("retries", &unlimited),
            ("message.send.max.retries", &unlimited),
            ("acks", "all"),
            ("request.required.acks", "all"),
            ("max.in.flight", "5"),
            ("max.in.flight.requests.per.connection", "5"),
            ("delivery.report.only.error", "false"),
            ("request.timeout.ms", &self.cluster.timeouts().request().as_millis().to_string()),
            ("socket.timeout.ms", &(self.cluster.timeouts().request() * 5 / 4).as_millis().to_string()),
            ("debug", "msg"),
            ("linger.ms", "0"),
        ];
        let reporter = Reporter { context: self.cluster.context(), events: sender };
        Ok(Producer {
            client: self.cluster.client(reporter, &settings)?,
            events,
            last_offsets: HashMap::new(),
        })
    }
}

fn to_rdkafka_record<'a>(
    topic: &'a str,
    partition: i32,
    record: &'a NewRecord,
) -> BaseRecord<'a, Vec<u8>, Vec<u8>> {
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
