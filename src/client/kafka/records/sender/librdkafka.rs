//! The usual way to send: librdkafka's idempotent producer.

use std::collections::{HashMap, HashSet};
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
        partition: i32,
        offset: i64,
    },
    Failed {
        partition: i32,
        error: KafkaError,
    },
    LoginRejected(KafkaError),
    /// `reason` is librdkafka's own text.
    RequestFailed {
        reason: String,
        is_refusal: bool,
    },
}

/// One flush, while librdkafka has its records.
#[derive(Default)]
struct InFlight {
    /// How many of each partition's waiting records librdkafka has.
    counts: HashMap<i32, usize>,
    failed: HashSet<i32>,
    failure: Option<KafkaError>,
    last_request_error: Option<String>,
    /// How many of each partition's waiting records have been handed over and not confirmed.
    unconfirmed: HashMap<i32, usize>,
    /// Whether every failed request was refused for good, with nothing stored. `None` before the first.
    were_all_refused: Option<bool>,
}

impl InFlight {
    /// The first failure purges all other records, and the reports of that purge may arrive before the
    /// failure itself.
    fn fail(&mut self, partition: i32, error: KafkaError) {
        use RDKafkaErrorCode::{Fatal, PurgeInflight, PurgeQueue};
        let is_consequence = |known: &KafkaError| {
            matches!(known.rdkafka_error_code(), Some(PurgeQueue | PurgeInflight | Fatal))
        };
        self.failed.insert(partition);
        self.failure = self.failure.take().filter(|known| !is_consequence(known)).or(Some(error));
    }

    fn note_delivery_report(&mut self, partition: i32) {
        self.counts.entry(partition).and_modify(|count| *count -= 1);
        if self.counts.get(&partition) == Some(&0) {
            self.counts.remove(&partition);
        }
    }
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
            Ok(message) => Event::Stored { partition: message.partition(), offset: message.offset() },
            Err((error, message)) => Event::Failed { partition: message.partition(), error: error.clone() },
        });
    }
}

/// librdkafka takes header names as text, and replaces a timestamp of 0 with the current time.
pub fn can_send(record: &NewRecord) -> bool {
    let is_text = |header: &Header| !header.name.contains(&0) && str::from_utf8(&header.name).is_ok();
    record.timestamp > Some(0) && record.headers.iter().all(is_text)
}

impl Sender<'_> {
    pub(super) fn flush_through_librdkafka(&mut self) -> Result<(), ClusterError> {
        let mut producer = self.producer.take().map_or_else(|| self.start_producer(), Ok)?;
        let mut in_flight = InFlight::default();
        let Err(error) = self.deliver(&mut producer, &mut in_flight) else {
            self.producer = Some(producer);
            return Ok(());
        };
        let is_settled = in_flight.counts.is_empty() && in_flight.were_all_refused == Some(true);
        in_flight.unconfirmed.retain(|_, count| *count > 0 && !is_settled);
        for (&partition, &count) in &in_flight.unconfirmed {
            let stored = producer.last_offsets.get(&partition).filter(|offset| **offset >= 0);
            self.note_unconfirmed(
                partition,
                count,
                stored.map_or(ProducerIdentity::Unknown, |offset| ProducerIdentity::SameAs(*offset)),
            );
        }
        Err(ClusterError { is_unsettled: !in_flight.unconfirmed.is_empty(), ..error })
    }

    fn deliver(&mut self, producer: &mut Producer, in_flight: &mut InFlight) -> Result<(), ClusterError> {
        let mut progressed_at = Instant::now();
        self.waiting.keys().for_each(|partition| self.enqueue(*partition, producer, in_flight));
        while !in_flight.counts.is_empty() {
            producer.client.poll(Duration::from_millis(1));
            for event in producer.events.try_iter() {
                match event {
                    Event::Stored { partition, offset } => {
                        in_flight.note_delivery_report(partition);
                        if in_flight.failed.contains(&partition) {
                            in_flight.were_all_refused = Some(false);
                            continue;
                        }
                        self.confirm(partition, (offset >= 0).then_some(offset));
                        in_flight.unconfirmed.entry(partition).and_modify(|count| *count -= 1);
                        if producer.last_offsets.insert(partition, offset).is_none()
                            && in_flight.failure.is_none()
                        {
                            self.enqueue(partition, producer, in_flight);
                        }
                        progressed_at = Instant::now();
                    }
                    Event::Failed { partition, error } => {
                        in_flight.note_delivery_report(partition);
                        in_flight.fail(partition, error);
                    }
                    // Retrying could lock the account.
                    Event::LoginRejected(error) => return Err(explain(&error, PERMISSION)),
                    Event::RequestFailed { reason, is_refusal } => {
                        in_flight.last_request_error = Some(reason);
                        in_flight.were_all_refused =
                            Some(is_refusal && in_flight.were_all_refused != Some(false));
                    }
                }
            }
            if progressed_at.elapsed() > self.cluster.timeouts().send() {
                let reason = in_flight
                    .last_request_error
                    .take()
                    .map(|reason| format!(" The last error was “{reason}”."));
                let (seconds, reason) =
                    (self.cluster.timeouts().send().as_secs(), reason.unwrap_or_default());
                let message = format!("The cluster has confirmed no messages for {seconds} s.{reason}");
                return Err(ClusterError::unreachable(message));
            }
        }
        in_flight.failure.as_ref().map_or(Ok(()), |failure| Err(explain(failure, PERMISSION)))
    }

    /// A broker checks the order only for a producer that it knows, so the second batch could
    /// overtake a first one that fails. The first record of a partition therefore goes alone.
    fn enqueue(&self, partition: i32, producer: &Producer, in_flight: &mut InFlight) {
        let count = if producer.last_offsets.contains_key(&partition) { usize::MAX } else { 1 };
        for queued in self.waiting.get(&partition).into_iter().flatten().take(count) {
            match producer.client.send(to_rdkafka_record(
                &self.listing.topics[0].name,
                partition,
                &queued.record,
            )) {
                Ok(()) => {
                    *in_flight.counts.entry(partition).or_default() += 1;
                    *in_flight.unconfirmed.entry(partition).or_default() += 1;
                }
                Err((error, _)) => {
                    in_flight.failure.get_or_insert(error);
                    return;
                }
            }
        }
    }

    fn start_producer(&self) -> Result<Producer, ClusterError> {
        let (sender, events) = mpsc::channel();
        let (batch_bytes, unlimited) = (self.batch_bytes.max(1).to_string(), i32::MAX.to_string());
        // The connection's own properties may use either name of a setting.
        let settings = [
            ("enable.idempotence", "true"),
            // A batch that is refused stops the producer, so that no later one is stored.
            ("enable.gapless.guarantee", "true"),
            // A record that timed out or ran out of retries would leave a gap, so the sender applies its
            // own time-out.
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
            ("linger.ms", "2"),
            ("batch.size", &batch_bytes),
            // The sender's own buffer is the bound.
            ("queue.buffering.max.messages", "0"),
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
