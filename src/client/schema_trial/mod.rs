//! Holding schemas against a topic's real messages: which messages a new schema cannot read, and which
//! schemas a topic uses.

mod avro;
mod protobuf;
mod report;
mod topics;

use std::collections::{BTreeMap, HashMap};

pub use report::Trial;
pub use topics::{TopicSearch, find_topics};

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{
    Cluster, Cursor, Gaps, IsCancelled, Masked, Paging, Record, Span, TransactionState,
};
use crate::client::messages::mask_cursor;
use crate::client::payload::{Framed, JsonSchema, ProtoSchema, SchemaId, Side};
use crate::client::schemas::{
    AvroModel, RegisteredSchema, RegistryClient, SchemaSource, SchemaType, invalid_schema,
};
use crate::common::limits::{SCHEMA_CENSUS_BYTES_MAX, SCHEMA_CENSUS_RECORDS_MAX, SCHEMA_TRIAL_IDS_MAX};
use crate::common::units::count_of;
use report::HeldSchema;

const DAMAGED: &str = "The message does not fit the schema that it was written with.";

pub struct TrialRequest {
    /// If it ends in `-key`, the schema is tried on the keys.
    pub subject: String,
    pub schema: RegisteredSchema,
    pub topic: String,
    /// How many of the newest messages to try.
    pub count: u64,
}

enum Compiled {
    Avro(AvroModel),
    Protobuf(ProtoSchema),
    Json(Box<JsonSchema>),
}

enum Outcome {
    Readable,
    Unreadable(String),
    /// The reason completes the sentence "… could not be tried:".
    Untried(String),
}

impl Compiled {
    fn new(SchemaSource { schema_type, text, references }: &SchemaSource) -> Result<Self, String> {
        Ok(match schema_type {
            SchemaType::Avro => Self::Avro(AvroModel::parse(text, references)?),
            SchemaType::Protobuf => Self::Protobuf(ProtoSchema::compile(text, references)?),
            SchemaType::Json => Self::Json(JsonSchema::new(text, references).into()),
        })
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Avro(_) => SchemaType::Avro.label(),
            Self::Protobuf(_) => SchemaType::Protobuf.label(),
            Self::Json(_) => SchemaType::Json.label(),
        }
    }

    fn try_reading(&self, writer: &Self, framed: &Framed<'_>) -> Outcome {
        let read = match (writer, self, framed.binary_body()) {
            (.., None) => return Outcome::Untried("they are in Avro's JSON encoding".to_owned()),
            (Self::Avro(writer), Self::Avro(reader), Some(body)) => avro::try_reading(writer, reader, body),
            (Self::Json(_), Self::Json(reader), Some(body)) => validate(reader, body),
            (Self::Protobuf(writer), Self::Protobuf(reader), _) => match writer.split_framed(framed) {
                Ok((message, bytes)) => protobuf::try_reading(message, bytes, reader),
                Err(_) => Err(DAMAGED.to_owned()),
            },
            _ => Err(format!(
                "The message was written with {}, and the new schema is {}.",
                writer.label(),
                self.label()
            )),
        };
        read.map_or_else(Outcome::Unreadable, |()| Outcome::Readable)
    }
}

fn validate(schema: &JsonSchema, bytes: &[u8]) -> Result<(), String> {
    let json = str::from_utf8(bytes).map_err(|_| "The message is not JSON.")?;
    schema
        .validate(json)
        .map_err(|problem| format!("The message does not fit: {}.", problem.trim_end_matches('.')))
}

/// Passes records to `take` until it returns false. Returns a cursor over the rest.
fn read_records(
    cluster: &Cluster,
    cursor: &Cursor,
    expected: u64,
    gaps: &mut Gaps,
    is_cancelled: IsCancelled<'_>,
    take: impl FnMut(Record) -> Result<bool, ClusterError>,
) -> Result<Cursor, ClusterError> {
    let paging = Paging { expected: expected as usize, filter: None, on_progress: &mut |_| {}, is_cancelled };
    Ok(cluster.page(cursor, paging, take)?.collect_gaps(gaps))
}

struct Tester {
    registry: RegistryClient,
    side: Side,
    /// The subject that a deserializer would look the schemas up under.
    usual_subject: String,
    reader: Compiled,
    writers: HashMap<SchemaId, Result<Compiled, String>>,
    /// How many messages name each schema, or no schema.
    held: BTreeMap<Option<SchemaId>, u64>,
}

impl Tester {
    fn count(&mut self, record: &Record) {
        let record = record.borrowed();
        let id = Framed::in_record(self.side, &record).map(|framed| framed.id);
        // Binary data can seem to name any number of schemas.
        let id = id.filter(|id| self.held.len() < SCHEMA_TRIAL_IDS_MAX || self.held.contains_key(&Some(*id)));
        if self.side.of(&record).is_some() {
            *self.held.entry(id).or_default() += 1;
        }
    }

    fn fetch(&self, id: SchemaId) -> Result<Result<Compiled, String>, ClusterError> {
        Ok(match self.registry.find(id, &self.usual_subject) {
            Ok(Some(found)) => Compiled::new(&found.into())
                .map_err(|problem| format!("schema {id} cannot be used: {problem}")),
            Ok(None) => Err(format!("the registry has no schema {id}")),
            Err(error) if error.kind == ErrorKind::NotPermitted => {
                Err(format!("you may not read schema {id}"))
            }
            Err(error) => return Err(error),
        })
    }

    fn try_reading(&mut self, record: &Record) -> Result<Outcome, ClusterError> {
        let record = record.borrowed();
        if let TransactionState::Unreadable(reason) = record.transaction_state {
            return Ok(Outcome::Untried(reason.to_owned()));
        }
        if record.masked == Masked::Hidden {
            return Ok(Outcome::Untried("the connection's masking rules hide them".to_owned()));
        }
        // A deserializer passes a null on without any schema.
        let Some(bytes) = self.side.of(&record) else { return Ok(Outcome::Readable) };
        let Some(framed) = Framed::in_record(self.side, &record) else {
            return Ok(match &self.reader {
                Compiled::Json(reader) => {
                    validate(reader, bytes).map_or_else(Outcome::Unreadable, |()| Outcome::Readable)
                }
                _ => Outcome::Unreadable(
                    "The message was written without a schema from the registry.".to_owned(),
                ),
            });
        };
        if !self.writers.contains_key(&framed.id) && self.writers.len() < SCHEMA_TRIAL_IDS_MAX {
            self.writers.insert(framed.id, self.fetch(framed.id)?);
        }
        Ok(match self.writers.get(&framed.id) {
            Some(Ok(writer)) => self.reader.try_reading(writer, &framed),
            Some(Err(problem)) => Outcome::Untried(problem.clone()),
            None => Outcome::Untried(format!("the topic uses more than {SCHEMA_TRIAL_IDS_MAX} schemas")),
        })
    }

    fn held_schemas(&self) -> Vec<HeldSchema> {
        let describe = |(id, messages): (&Option<SchemaId>, &u64)| {
            // The counts are useful even if the registry does not name the versions.
            let named = id.and_then(|id| self.registry.name_of_id(id, &self.usual_subject).ok()?);
            let number = named.as_ref().map(|(_, number)| *number).or(id.and_then(SchemaId::number));
            let guid = id.filter(|id| id.number().is_none()).map(|guid| guid.to_string());
            HeldSchema { name: named.map(|(name, _)| name), id: number, guid, messages: *messages }
        };
        self.held.iter().map(describe).collect()
    }
}

impl TrialRequest {
    /// Changes nothing.
    pub fn run(&self, cluster: &Cluster, is_cancelled: IsCancelled<'_>) -> Result<Trial, ClusterError> {
        let registry = cluster.require_registry()?;
        let reader =
            Compiled::new(&registry.source_of(&self.subject, &self.schema)?).map_err(invalid_schema)?;
        let side = if self.subject.ends_with("-key") { Side::Key } else { Side::Value };
        let context = crate::client::schemas::split_context(&self.subject).0;
        let usual_subject = format!("{context}{}-{}", self.topic, side.name());
        let mut tester =
            Tester { registry, side, usual_subject, reader, writers: HashMap::new(), held: BTreeMap::new() };
        let (mut trial, mut gaps) = (Trial::new(&self.topic), Gaps::default());
        let mut untried: BTreeMap<String, u64> = BTreeMap::new();
        let mut cursor = cluster.cursor(&self.topic, &Span::default(), is_cancelled)?;
        let is_masked = mask_cursor(cluster, &mut cursor)?;
        let mut older = read_records(cluster, &cursor, self.count, &mut gaps, is_cancelled, |record| {
            tester.count(&record);
            trial.tried += 1;
            match tester.try_reading(&record)? {
                Outcome::Readable => {}
                Outcome::Unreadable(reason) => trial.add_unreadable(reason, &record),
                Outcome::Untried(reason) => *untried.entry(reason).or_default() += 1,
            }
            Ok(trial.tried < self.count)
        })?;
        trial.untried = untried.values().sum();
        let untried = untried
            .iter()
            .map(|(reason, count)| format!("{} could not be tried: {reason}.", count_of(*count, "message")));
        trial.warnings = gaps.describe().into_iter().chain(untried).collect();
        trial.warnings.extend(is_masked.then(|| {
            "The schema was tried on masked messages, so a problem with a masked value may be missed."
                .to_owned()
        }));

        // Old versions are most likely found in the oldest messages.
        older = older.unmasked();
        older.is_backwards = false;
        let (mut count, mut size_bytes) = (0, 0);
        let rest =
            read_records(cluster, &older, SCHEMA_CENSUS_RECORDS_MAX, &mut gaps, is_cancelled, |record| {
                tester.count(&record);
                (count, size_bytes) = (count + 1, size_bytes + record.size_bytes());
                Ok(count < SCHEMA_CENSUS_RECORDS_MAX && size_bytes < SCHEMA_CENSUS_BYTES_MAX)
            })?;
        trial.is_held_complete = !rest.has_more() && gaps.is_empty();
        trial.held = tester.held_schemas();
        trial.problems.sort_by_key(|problem| std::cmp::Reverse(problem.records.len()));
        Ok(trial)
    }
}
