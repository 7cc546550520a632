//! Finding out how a topic's keys and values are to be written, from its subjects and its newest records.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::select::{Formats, refusal, topic_decoder};
use super::subjects::{SchemaChoice, SubjectEncoder, is_named_after};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Paging, Record, Span};
use crate::client::payload::{Encoder, Format, Framed, SchemaId, Side, schema_id};

const SAMPLED_RECORDS: usize = 30;
/// The records only improve a preset, so a form does not wait long for them.
const SAMPLE_TIMEOUT: Duration = Duration::from_secs(3);
/// Each subject that might be the topic's costs a few requests.
const SUBJECTS_CHECKED_MAX: usize = 20;

/// How a key or a value is written unless the user chooses otherwise.
#[derive(Clone)]
pub enum Preset {
    Format(Encoder),
    Subject(SubjectEncoder),
}

/// A preset is `None` where the topic has plain text.
#[derive(Clone, Default)]
pub struct TopicEncoders {
    pub key: Option<Preset>,
    pub value: Option<Preset>,
    /// The registry's subjects, with the topic's own first.
    pub subjects: Vec<String>,
    /// Why the presets could not be determined.
    pub problem: Option<String>,
}

impl TopicEncoders {
    /// Without a cluster, only the formats that need no registry are found.
    pub fn find(cluster: Option<&Arc<Cluster>>, topic: &str, formats: Formats) -> Self {
        let (finder, mut problem) = (cluster.map(|cluster| SubjectFinder::new(cluster, topic)), None);
        let mut own = Vec::new();
        let [key, value] = [(Side::Key, formats.key), (Side::Value, formats.value)].map(|(side, format)| {
            let found = match format {
                Format::Auto | Format::Registry if problem.is_none() => {
                    finder.as_ref()?.preset(side, format == Format::Auto, &mut own)
                }
                Format::Auto | Format::Registry | Format::Json | Format::Text => Ok(None),
                _ if format.can_only_decode() => Ok(None),
                _ => Encoder::new(&format).map(|encoder| Some(Preset::Format(encoder))).map_err(refusal),
            };
            found.inspect_err(|error| problem = Some(error.message.clone())).ok()?
        });
        let all = finder.as_ref().filter(|_| problem.is_none()).and_then(|finder| finder.all_subjects().ok());
        let mut subjects = Vec::from_iter(own.iter().chain(all.unwrap_or_default()).cloned());
        subjects.sort_by_cached_key(|subject| (!own.contains(subject), subject.clone()));
        subjects.dedup();
        Self { key, value, subjects, problem }
    }
}

/// Finds a topic's subjects under all three of Confluent's naming strategies.
pub struct SubjectFinder<'a> {
    cluster: &'a Arc<Cluster>,
    topic: &'a str,
    newest: OnceCell<Vec<Record>>,
    all_subjects: OnceCell<Result<Vec<String>, ClusterError>>,
}

impl<'a> SubjectFinder<'a> {
    pub fn new(cluster: &'a Arc<Cluster>, topic: &'a str) -> Self {
        Self { cluster, topic, newest: OnceCell::new(), all_subjects: OnceCell::new() }
    }

    /// Empty if the topic cannot be read, as by a user who may only write to it.
    fn newest(&self) -> &[Record] {
        self.newest.get_or_init(|| {
            let (started, mut records) = (Instant::now(), Vec::new());
            let is_cancelled = &|| started.elapsed() > SAMPLE_TIMEOUT;
            let take = |record| {
                records.push(record);
                Ok(records.len() < SAMPLED_RECORDS)
            };
            let read = self.cluster.cursor(self.topic, &Span::default(), is_cancelled).and_then(|cursor| {
                let on_progress = &mut |_| {};
                let paging = Paging { expected: SAMPLED_RECORDS, filter: None, on_progress, is_cancelled };
                self.cluster.page(&cursor.unmasked(), paging, take).map(drop)
            });
            if let Err(error) = read {
                tracing::debug!("Cannot read the newest records of {}: {error}", self.topic);
            }
            records
        })
    }

    /// Empty for a user who may not list subjects.
    fn all_subjects(&self) -> Result<&[String], ClusterError> {
        let list = || match self.cluster.registry().map(|registry| registry.subjects()) {
            Some(Err(error)) if error.kind == ErrorKind::NotPermitted => Ok(Vec::new()),
            listed => listed.unwrap_or(Ok(Vec::new())),
        };
        self.all_subjects.get_or_init(list).as_deref().map_err(Clone::clone)
    }

    /// The encoders that wrote the newest records, newest first. `None` stands for plain text.
    fn encoders_in_use(&self, side: Side) -> Vec<(Option<SchemaId>, Option<Encoder>)> {
        let decoder = topic_decoder(self.cluster, self.topic, side, &Format::Auto);
        let encoder_of = |record: &Record| {
            let record = record.borrowed();
            let has_header = Framed::in_headers(side, &record).is_some();
            let bytes = side.of(&record).filter(|bytes| has_header || !bytes.is_empty())?;
            let decoded = decoder.decode_record(&record);
            let id = decoded.schema_id.filter(|_| has_header || schema_id(bytes).is_some());
            Some((id, decoder.encoder_for_record(&record, &decoded)))
        };
        self.newest().iter().filter_map(encoder_of).collect()
    }

    /// The format of the newest keys, unless most of them are text.
    pub fn binary_key_format(&self) -> Option<Format> {
        let used = self.encoders_in_use(Side::Key);
        let binary = Vec::from_iter(used.iter().filter_map(|(_, encoder)| encoder.as_ref()));
        let newest = binary.first().filter(|_| binary.len() * 2 > used.len())?;
        Some(if newest.has_schema() { Format::Registry } else { newest.format().clone() })
    }

    /// The subjects of the newest records that are named after their record type, newest first.
    fn record_subjects_in_use(&self, side: Side) -> Result<Vec<String>, ClusterError> {
        let (mut subjects, mut seen) = (Vec::new(), Vec::new());
        let Some(registry) = self.cluster.registry() else { return Ok(subjects) };
        for (id, encoder) in self.encoders_in_use(side) {
            let Some(used) = id.zip(encoder.and_then(|encoder| encoder.record_name())) else { continue };
            if !seen.contains(&used) {
                let holders = registry.subjects_with(used.0, "")?;
                let names = [format!("{}-{}", self.topic, used.1), used.1.clone()];
                let subject = names.into_iter().find(|name| holders.contains(name));
                subjects.extend(subject.filter(|subject| !subjects.contains(subject)));
                seen.push(used);
            }
        }
        Ok(subjects)
    }

    /// The latest version of each subject that the topic's keys or values belong to, the likeliest first.
    /// `TOPIC-key` or `TOPIC-value` is the only one if it exists.
    pub fn subjects(&self, side: Side) -> Result<Vec<SubjectEncoder>, ClusterError> {
        if self.cluster.registry().is_none() {
            return Ok(Vec::new());
        }
        let find = |subject: &str| SchemaChoice::latest(subject).find(self.cluster);
        let named_after_topic = find(&format!("{}-{}", self.topic, side.name()));
        // Under the other strategies, a user often has no permission for that subject.
        let is_forbidden =
            named_after_topic.as_ref().is_err_and(|error| error.kind == ErrorKind::NotPermitted);
        if !is_forbidden && let Some(found) = named_after_topic.clone()? {
            return Ok(vec![found]);
        }
        let mut found = Vec::new();
        for subject in self.record_subjects_in_use(side)? {
            found.extend(find(&subject)?);
        }
        // A name such as `orders-shop.Paid` does not say whether it is for keys, so it counts as a value's.
        if side == Side::Value {
            let (prefix, of_keys) = (format!("{}-", self.topic), self.record_subjects_in_use(Side::Key)?);
            let is_candidate = |subject: &&String| {
                subject.strip_prefix(&prefix).is_some_and(|rest| !rest.contains('-'))
                    && !of_keys.contains(subject)
            };
            for subject in self.all_subjects()?.iter().filter(is_candidate).take(SUBJECTS_CHECKED_MAX) {
                let is_the_topics = |latest: &SubjectEncoder| {
                    latest.encoder.record_name().is_some_and(|name| is_named_after(subject, &name))
                };
                if found.iter().all(|known| known.subject != *subject) {
                    found.extend(find(subject)?.filter(is_the_topics));
                }
            }
        }
        if found.is_empty() { named_after_topic.map(|_| found) } else { Ok(found) }
    }

    /// Whether the topic's values have a subject. No record is read if the registry has no subjects.
    pub fn has_subject(&self) -> bool {
        let named_after_topic =
            || self.cluster.registry()?.version(&format!("{}-value", self.topic), None).ok()?;
        named_after_topic().is_some()
            || self.all_subjects().is_ok_and(|all| !all.is_empty())
                && self.subjects(Side::Value).is_ok_and(|found| !found.is_empty())
    }

    /// The topic's only subject. `option` is how the user names a subject.
    pub fn only_subject(&self, side: Side, option: &str) -> Result<String, ClusterError> {
        let (topic, part) = (self.topic, side.name());
        match &Vec::from_iter(self.subjects(side)?.into_iter().map(|found| found.subject))[..] {
            [only] => Ok(only.clone()),
            [] if self.cluster.registry().is_none() => {
                Err(refusal("This connection has no schema registry."))
            }
            [] => Err(refusal(format!(
                "The schema registry has no subject {topic}-{part}. Register a schema first, or name another subject with {option}."
            ))),
            several => Err(refusal(format!(
                "The {part}s of {topic} have several subjects: {}. Choose one with {option}.",
                several.join(", ")
            ))),
        }
    }

    /// The encoder for the Protobuf message type that the subject is named after, or that all of the newest
    /// records have. Many types accept the same JSON, so no type is guessed. `option` is how the user names a type.
    pub fn only_message(
        &self,
        side: Side,
        found: &SubjectEncoder,
        option: &str,
    ) -> Result<Encoder, ClusterError> {
        let (SubjectEncoder { encoder, subject, .. }, names) = (found, found.encoder.message_names());
        if names.len() < 2 || names.iter().any(|name| is_named_after(subject, name)) {
            return Ok(encoder.clone());
        }
        let used = self.encoders_in_use(side).into_iter().filter_map(|(_, encoder)| encoder);
        let used = BTreeSet::from_iter(used.filter_map(|encoder| encoder.record_name()));
        let is_nested = |name: &String| {
            name.rsplit_once('.').is_some_and(|(outer, _)| names.iter().any(|known| known == outer))
        };
        match Vec::from_iter(used)[..] {
            [ref only] if names.contains(only) => encoder.with_message(only).map_err(refusal),
            [] if names[1..].iter().all(is_nested) => Ok(encoder.clone()),
            _ => Err(refusal(format!(
                "The schema of {subject} has several message types: {}. Choose one with {option}.",
                names.join(", ")
            ))),
        }
    }

    /// Adds the subjects that it finds to `own`.
    fn preset(
        &self,
        side: Side,
        may_guess: bool,
        own: &mut Vec<String>,
    ) -> Result<Option<Preset>, ClusterError> {
        let subjects = self.subjects(side)?;
        own.extend(subjects.iter().map(|found| found.subject.clone()));
        let (used, subject) = (self.encoders_in_use(side), subjects.into_iter().next());
        let kind = |(id, encoder): &(Option<SchemaId>, Option<Encoder>)| {
            encoder.as_ref().map(|encoder| id.is_none().then(|| encoder.label()))
        };
        let count = |one: &&_| used.iter().filter(|other| kind(other) == kind(one)).count();
        // The newest record wins a tie.
        Ok(match (used.iter().rev().max_by_key(count), subject) {
            // A key in another format is another key, even if the topic has a subject for keys.
            (Some((None, encoder)), _) if side == Side::Key && may_guess => {
                encoder.clone().map(Preset::Format)
            }
            // An id in front would also make another key of a key whose id is in a header.
            (Some((_, Some(encoder))), _)
                if side == Side::Key && may_guess && !encoder.writes_schema_id() =>
            {
                Encoder::new(&Format::Hex).ok().map(Preset::Format)
            }
            (usual, Some(mut subject)) => {
                let message = usual.and_then(|(_, encoder)| encoder.as_ref()?.record_name());
                let is_topic_name = subject.subject == format!("{}-{}", self.topic, side.name());
                if let Some(Ok(encoder)) =
                    message.filter(|_| is_topic_name).map(|name| subject.encoder.with_message(&name))
                {
                    subject.encoder = encoder;
                }
                Some(Preset::Subject(subject))
            }
            (Some((Some(_), encoder)), None) => {
                encoder.clone().filter(Encoder::writes_schema_id).map(Preset::Format)
            }
            _ => None,
        })
    }
}
