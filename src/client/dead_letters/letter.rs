//! Reading the headers that say where a dead letter came from, and why.

use serde::Serialize;

use crate::client::kafka::{Record, RecordRef};
use crate::client::stack_trace::{StackTrace, clipped, short_class_name};

/// How one framework names and encodes its headers.
struct Dialect {
    framework: &'static str,
    prefix: &'static str,
    /// Spring writes numbers as big-endian bytes, and Connect as decimal text.
    has_binary_numbers: bool,
    /// The headers' names, after the prefix. If several are present, the first in the list counts.
    topic: &'static str,
    partition: &'static str,
    offset: &'static str,
    causes: &'static [&'static str],
    messages: &'static [&'static str],
    stack_traces: &'static [&'static str],
    others: &'static [&'static str],
}

const SPRING: Dialect = Dialect {
    framework: "Spring Kafka",
    prefix: "kafka_dlt-",
    has_binary_numbers: true,
    topic: "original-topic",
    partition: "original-partition",
    offset: "original-offset",
    causes: &["exception-cause-fqcn", "exception-fqcn", "key-exception-fqcn"],
    messages: &["exception-message", "key-exception-message"],
    stack_traces: &["exception-stacktrace", "key-exception-stacktrace"],
    others: &[SPRING_TIMESTAMP, "original-timestamp-type"],
};

/// Spring's retry topics, and the dead-letter topic at their end.
const SPRING_RETRIES: Dialect = Dialect { prefix: "kafka_", ..SPRING };

const CONNECT: Dialect = Dialect {
    framework: "Kafka Connect",
    prefix: "__connect.errors.",
    has_binary_numbers: false,
    topic: "topic",
    partition: "partition",
    offset: "offset",
    causes: &["exception.class.name"],
    messages: &["exception.message"],
    stack_traces: &["exception.stacktrace"],
    others: &[CONNECTOR, "task.id", STAGE, "class.name"],
};

const SPRING_TIMESTAMP: &str = "original-timestamp";
/// Retry topics use this name too.
const SPRING_GROUP: &str = "kafka_dlt-original-consumer-group";
const CONNECTOR: &str = "connector.name";
const STAGE: &str = "stage";

/// If these stayed on a record that is sent again, Spring would take its retries to be used up, or take the
/// record to be unreadable still.
const SPRING_STATE: [&str; 7] = [
    SPRING_GROUP,
    "retry_topic-attempts",
    "retry_topic-backoff-timestamp",
    "retry_topic-original-timestamp",
    "kafka_deliveryAttempt",
    "springDeserializerExceptionKey",
    "springDeserializerExceptionValue",
];

impl Dialect {
    fn of_header(name: &[u8]) -> Option<&'static Self> {
        [&SPRING, &SPRING_RETRIES, &CONNECT].into_iter().find(|dialect| {
            let Self { topic, partition, offset, causes, messages, stack_traces, others, .. } = **dialect;
            name.strip_prefix(dialect.prefix.as_bytes()).is_some_and(|rest| {
                let lists = [&[topic, partition, offset][..], causes, messages, stack_traces, others];
                lists.into_iter().flatten().any(|known| known.as_bytes() == rest)
            })
        })
    }
}

/// Whether the header was added when the record failed.
fn is_dead_letter_header(name: &[u8]) -> bool {
    Dialect::of_header(name).is_some() || SPRING_STATE.iter().any(|known| known.as_bytes() == name)
}

/// The header's name without the prefix that it shares with its framework's other headers.
pub fn short_header_name(name: &str) -> Option<&str> {
    let dialect = if name == SPRING_GROUP { &SPRING } else { Dialect::of_header(name.as_bytes())? };
    name.strip_prefix(dialect.prefix)
}

/// The record as it was before it failed.
pub fn without_dead_letter_headers(mut record: Record) -> Record {
    record.headers.retain(|header| !is_dead_letter_header(&header.name));
    record
}

/// An application can turn off any of the headers, so everything is optional.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DeadLetter {
    pub framework: &'static str,
    pub original_topic: Option<String>,
    pub original_partition: Option<i32>,
    pub original_offset: Option<i64>,
    pub original_timestamp: Option<i64>,
    pub group: Option<String>,
    pub connector: Option<String>,
    /// The step of a connector's task that failed, such as `VALUE_CONVERTER`.
    pub stage: Option<String>,
    /// The exception's class, without the wrapper that Spring puts around it.
    pub cause: Option<String>,
    #[serde(skip)]
    pub cause_header: Option<String>,
    pub message: Option<String>,
    pub stack_trace: Option<String>,
}

impl DeadLetter {
    /// `None` if the record has none of the headers. Each failure appends headers, so the last ones count:
    /// they are the only ones that are sure to be about this key and value.
    pub fn of(record: &RecordRef<'_>) -> Option<Self> {
        let dialect = record.headers().filter_map(|(name, _)| Dialect::of_header(name)).last()?;
        let find = |prefix: &str, rest: &str| {
            let is_named = |name: &[u8]| name.strip_prefix(prefix.as_bytes()) == Some(rest.as_bytes());
            record.headers().filter(|(name, _)| is_named(name)).last()?.1.filter(|value| !value.is_empty())
        };
        let bytes = |rest: &str| find(dialect.prefix, rest);
        let as_text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let line = |bytes: &[u8]| clipped(&as_text(bytes)).to_owned();
        let number = |rest: &str, width: usize| {
            let bytes = bytes(rest)?;
            let number = if dialect.has_binary_numbers {
                let is_valid = bytes.len() == width && bytes[0] < 0x80;
                is_valid.then(|| bytes.iter().fold(0, |number, byte| number << 8 | i64::from(*byte)))
            } else {
                str::from_utf8(bytes).ok()?.parse().ok()
            };
            number.filter(|number| *number >= 0)
        };
        let cause = dialect.causes.iter().find_map(|rest| Some((rest, bytes(rest)?)));
        Some(Self {
            framework: dialect.framework,
            original_topic: bytes(dialect.topic).map(line),
            original_partition: number(dialect.partition, 4).and_then(|number| number.try_into().ok()),
            original_offset: number(dialect.offset, 8),
            original_timestamp: number(SPRING_TIMESTAMP, 8),
            group: find("", SPRING_GROUP).filter(|_| dialect.framework == SPRING.framework).map(line),
            connector: bytes(CONNECTOR).map(line),
            stage: bytes(STAGE).map(line),
            cause: cause.map(|(_, class)| line(class)),
            cause_header: cause.map(|(rest, _)| format!("{}{rest}", dialect.prefix)),
            message: dialect.messages.iter().find_map(|rest| bytes(rest)).map(line),
            stack_trace: dialect.stack_traces.iter().find_map(|rest| bytes(rest)).map(as_text),
        })
    }

    pub fn parse_stack_trace(&self) -> StackTrace {
        StackTrace::parse(self.stack_trace.as_deref().unwrap_or_default())
    }

    /// The cause's own message. Spring's header puts the name of the listener's method before it.
    pub fn own_message<'a>(&'a self, stack_trace: &'a StackTrace) -> Option<&'a str> {
        let own = stack_trace.exceptions.iter().find(|known| Some(&known.class) == self.cause.as_ref());
        own.map(|own| own.message.as_str()).or(self.message.as_deref()).filter(|message| !message.is_empty())
    }

    pub fn has_cause(&self, part_of_class: &str) -> bool {
        self.cause.as_ref().is_some_and(|class| class.contains(part_of_class))
    }

    pub fn short_cause(&self) -> &str {
        self.cause.as_deref().map_or("Unknown cause", short_class_name)
    }

    /// `orders, partition 2, offset 14`, as far as it is known.
    pub fn describe_origin(&self) -> Option<String> {
        let partition = self.original_partition.map(|number| format!(", partition {number}"));
        let offset = self.original_offset.map(|offset| format!(", offset {offset}"));
        Some([self.original_topic.clone()?].into_iter().chain(partition).chain(offset).collect())
    }

    /// `the group billing` or `the connector s3-sink, at the stage VALUE_CONVERTER`.
    pub fn describe_consumer(&self) -> Option<String> {
        let stage = self.stage.as_ref().map(|stage| format!(", at the stage {stage}")).unwrap_or_default();
        let connector = self.connector.as_ref().map(|connector| format!("the connector {connector}{stage}"));
        connector.or(self.group.as_ref().map(|group| format!("the group {group}")))
    }
}
