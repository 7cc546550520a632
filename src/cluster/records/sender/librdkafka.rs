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

use super::doubt::Author;
use super::{RIGHT, Sender};
use crate::cluster::librdkafka::{Context, explain};
use crate::cluster::{ClusterError, Header, NewRecord};
use crate::limits::{REQUEST_TIMEOUT, SEND_TIMEOUT};

pub struct Producer {
    client: BaseProducer<Reporter>,
    events: mpsc::Receiver<Event>,
    /// The partitions whose leaders have stored a record from this producer, with its last offset or -1.
    introduced: HashMap<i32, i64>,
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
    /// A request has failed, in librdkafka's words.
    Setback {
        words: String,
        is_refusal: bool,
    },
}

/// One flush, while librdkafka has its records.
#[derive(Default)]
struct Flight {
    /// How many of each partition's waiting records librdkafka has.
    counts: HashMap<i32, usize>,
    failed: HashSet<i32>,
    failure: Option<KafkaError>,
    last_setback: Option<String>,
    /// How many of each partition's waiting records have been handed over and not confirmed.
    unconfirmed: HashMap<i32, usize>,
    /// Whether every failed request was refused for good, with nothing stored. `None` before the first.
    were_all_refused: Option<bool>,
}

impl Flight {
    /// The first failure purges all other records, and the reports of that may come first.
    fn fail(&mut self, partition: i32, error: KafkaError) {
        use RDKafkaErrorCode::{Fatal, PurgeInflight, PurgeQueue};
        let is_aftermath = |known: &KafkaError| {
            matches!(known.rdkafka_error_code(), Some(PurgeQueue | PurgeInflight | Fatal))
        };
        self.failed.insert(partition);
        self.failure = self.failure.take().filter(|known| !is_aftermath(known)).or(Some(error));
    }

    fn land(&mut self, partition: i32) {
        self.counts.entry(partition).and_modify(|count| *count -= 1);
        if self.counts.get(&partition) == Some(&0) {
            self.counts.remove(&partition);
        }
    }
}

impl ClientContext for Reporter {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = Context::ENABLE_REFRESH_OAUTH_TOKEN;

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // Only its log says why a request failed. If the words change, the records merely stay in doubt.
        if let Some((_, error)) = message.split_once("encountered error: ") {
            let (words, actions) = error.split_once(" (actions ").unwrap_or((error, ""));
            let is_refusal = actions.starts_with("Permanent,MsgNotPersisted");
            let _ = self.events.send(Event::Setback { words: words.to_owned(), is_refusal });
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

/// It takes header names as text, and a timestamp of 0 to mean now.
pub fn can_send(record: &NewRecord) -> bool {
    let is_text = |header: &Header| !header.name.contains(&0) && str::from_utf8(&header.name).is_ok();
    record.timestamp > Some(0) && record.headers.iter().all(is_text)
}

impl Sender<'_> {
    pub(super) fn flush_through_librdkafka(&mut self) -> Result<(), ClusterError> {
        let mut producer = self.producer.take().map_or_else(|| self.start_producer(), Ok)?;
        let mut flight = Flight::default();
        let Err(error) = self.fly(&mut producer, &mut flight) else {
            self.producer = Some(producer);
            return Ok(());
        };
        let is_settled = flight.counts.is_empty() && flight.were_all_refused == Some(true);
        flight.unconfirmed.retain(|_, count| *count > 0 && !is_settled);
        for (&partition, &count) in &flight.unconfirmed {
            let stored = producer.introduced.get(&partition).filter(|offset| **offset >= 0);
            self.note_doubt(
                partition,
                count,
                stored.map_or(Author::Unknown, |offset| Author::SameAs(*offset)),
            );
        }
        Err(ClusterError { is_unsettled: !flight.unconfirmed.is_empty(), ..error })
    }

    fn fly(&mut self, producer: &mut Producer, flight: &mut Flight) -> Result<(), ClusterError> {
        let mut progressed_at = Instant::now();
        self.waiting.keys().for_each(|partition| self.hand_over(*partition, producer, flight));
        while !flight.counts.is_empty() {
            producer.client.poll(Duration::from_millis(1));
            for event in producer.events.try_iter() {
                match event {
                    Event::Stored { partition, offset } => {
                        flight.land(partition);
                        if flight.failed.contains(&partition) {
                            flight.were_all_refused = Some(false);
                            continue;
                        }
                        self.confirm(partition, (offset >= 0).then_some(offset));
                        flight.unconfirmed.entry(partition).and_modify(|count| *count -= 1);
                        if producer.introduced.insert(partition, offset).is_none() && flight.failure.is_none()
                        {
                            self.hand_over(partition, producer, flight);
                        }
                        progressed_at = Instant::now();
                    }
                    Event::Failed { partition, error } => {
                        flight.land(partition);
                        flight.fail(partition, error);
                    }
                    // Trying on could lock the account.
                    Event::LoginRejected(error) => return Err(explain(&error, RIGHT)),
                    Event::Setback { words, is_refusal } => {
                        flight.last_setback = Some(words);
                        flight.were_all_refused = Some(is_refusal && flight.were_all_refused != Some(false));
                    }
                }
            }
            if progressed_at.elapsed() > SEND_TIMEOUT {
                let reason =
                    flight.last_setback.take().map(|words| format!(" The last error was “{words}”."));
                let (seconds, reason) = (SEND_TIMEOUT.as_secs(), reason.unwrap_or_default());
                let message = format!("The cluster has confirmed no messages for {seconds} s.{reason}");
                return Err(ClusterError::unreachable(message));
            }
        }
        flight.failure.as_ref().map_or(Ok(()), |failure| Err(explain(failure, RIGHT)))
    }

    /// A broker checks the order only for a producer that it knows, so the second batch could
    /// overtake a first one that fails. The first record of a partition therefore goes alone.
    fn hand_over(&self, partition: i32, producer: &Producer, flight: &mut Flight) {
        let count = if producer.introduced.contains_key(&partition) { usize::MAX } else { 1 };
        for queued in self.waiting.get(&partition).into_iter().flatten().take(count) {
            match producer.client.send(sendable(&self.listing.topics[0].name, partition, &queued.record)) {
                Ok(()) => {
                    *flight.counts.entry(partition).or_default() += 1;
                    *flight.unconfirmed.entry(partition).or_default() += 1;
                }
                Err((error, _)) => {
                    flight.failure.get_or_insert(error);
                    return;
                }
            }
        }
    }

    fn start_producer(&self) -> Result<Producer, ClusterError> {
        let (sender, events) = mpsc::channel();
        let (batch_bytes, endless) = (self.batch_bytes.max(1).to_string(), i32::MAX.to_string());
        // The connection's own properties may use either name of a setting.
        let settings = [
            ("enable.idempotence", "true"),
            // A batch that is refused stops the producer, so that no later one is stored.
            ("enable.gapless.guarantee", "true"),
            // A record that timed out or ran out of retries would leave a gap, so the sender keeps the time.
            ("message.timeout.ms", "0"),
            ("delivery.timeout.ms", "0"),
            ("retries", &endless),
            ("message.send.max.retries", &endless),
            ("acks", "all"),
            ("request.required.acks", "all"),
            ("max.in.flight", "5"),
            ("max.in.flight.requests.per.connection", "5"),
            ("delivery.report.only.error", "false"),
            ("request.timeout.ms", &REQUEST_TIMEOUT.as_millis().to_string()),
            ("socket.timeout.ms", &(REQUEST_TIMEOUT + REQUEST_TIMEOUT / 4).as_millis().to_string()),
            ("debug", "msg"),
            ("linger.ms", "2"),
            ("batch.size", &batch_bytes),
            // The sender's own buffer is the bound.
            ("queue.buffering.max.messages", "0"),
        ];
        let reporter = Reporter { context: self.cluster.context(), events: sender };
        Ok(Producer { client: self.cluster.client(reporter, &settings)?, events, introduced: HashMap::new() })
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
