//! Schemas from a registry or a file, compiled once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::avro::AvroSchema;
use super::decode::{Data, Decoded};
use super::format::Format;
use super::json;
use super::protobuf::ProtoSchema;
use crate::common::limits::{SCHEMA_FILE_BYTES_MAX, SCHEMA_MISSES_MAX, SCHEMA_RETRY};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchemaKind {
    Avro,
    Protobuf,
    Json,
}

pub struct SchemaText {
    pub kind: SchemaKind,
    pub text: String,
    /// The name and text of every schema that it refers to, directly or indirectly.
    pub references: Vec<(String, String)>,
}

pub enum Schema {
    Avro(AvroSchema),
    Protobuf(ProtoSchema),
    Json,
}

/// The id in front of a payload in Confluent's wire format, and what follows it.
pub fn schema_id(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (id, body) = bytes.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), body)).filter(|(id, _)| (1..=i32::MAX as u32).contains(id))
}

pub(super) fn read_schema_file(path: &Path) -> Result<String, String> {
    crate::common::files::read_text(path, SCHEMA_FILE_BYTES_MAX)
}

impl Schema {
    fn compile(source: &SchemaText) -> Result<Self, String> {
        Ok(match source.kind {
            SchemaKind::Avro => Self::Avro(AvroSchema::parse(&source.text, &source.references)?),
            SchemaKind::Protobuf => Self::Protobuf(ProtoSchema::compile(&source.text, &source.references)?),
            SchemaKind::Json => Self::Json,
        })
    }

    /// `None` for a format that has no file.
    pub fn from_file(format: &Format) -> Option<Result<Self, String>> {
        match format {
            Format::Avro { schema } => Some(read_schema_file(schema).and_then(|text| {
                let parsed = AvroSchema::parse(&text, &[]);
                parsed.map(Self::Avro).map_err(|problem| format!("{}: {problem}", schema.display()))
            })),
            Format::Protobuf { file, message } => Some(ProtoSchema::open(file, message).map(Self::Protobuf)),
            _ => None,
        }
    }

    /// `body` is what follows the schema id.
    pub fn decode<'a>(&self, body: &'a [u8]) -> Result<Decoded<'a>, String> {
        match self {
            Self::Avro(schema) => Ok(Decoded::new(Data::Json(schema.decode(body)?.into()), "Avro")),
            Self::Protobuf(schema) => schema.decode_indexed(body),
            Self::Json => {
                let text = str::from_utf8(body).map_err(|_| "it is not UTF-8")?;
                json::check(text).map(|()| Decoded::new(Data::Json(text.into()), "JSON Schema"))
            }
        }
    }

    /// For a schema from a file. A schema id in front is skipped, if the payload has one.
    pub fn decode_unframed<'a>(&self, bytes: &'a [u8]) -> Result<Decoded<'a>, String> {
        match (self, schema_id(bytes)) {
            (Self::Protobuf(schema), None) => schema.decode(bytes),
            (Self::Protobuf(schema), Some((_, body))) => {
                schema.decode(super::protobuf::split_indexes(body)?.1)
            }
            (_, framed) => self
                .decode(bytes)
                .or_else(|problem| framed.and_then(|(_, body)| self.decode(body).ok()).ok_or(problem)),
        }
    }
}

/// The text of the schema with an id. `Ok(None)` is an id that the registry does not have.
type Fetch = Box<dyn Fn(u32) -> Result<Option<SchemaText>, String> + Send + Sync>;

/// A registry's schemas by id. What it could not give is asked for again only after a while.
pub struct Schemas {
    fetch: Fetch,
    known: RwLock<HashMap<u32, Arc<Schema>>>,
    failures: Mutex<Failures>,
}

struct Failures {
    since: Instant,
    by_id: HashMap<u32, String>,
    /// The registry itself failed, so any id would.
    of_all: Option<String>,
}

impl Failures {
    fn none() -> Self {
        Self { since: Instant::now(), by_id: HashMap::new(), of_all: None }
    }
}

impl Schemas {
    pub fn new(fetch: impl Fn(u32) -> Result<Option<SchemaText>, String> + Send + Sync + 'static) -> Self {
        Self { fetch: Box::new(fetch), known: RwLock::default(), failures: Mutex::new(Failures::none()) }
    }

    /// False for an unknown id once several ids have turned out not to exist.
    pub(super) fn may_have(&self, id: u32) -> bool {
        let is_worth_asking = |failures: &Failures| {
            failures.by_id.len() < SCHEMA_MISSES_MAX / 8 || failures.since.elapsed() > SCHEMA_RETRY
        };
        let is_known = self.known.read().contains_key(&id);
        is_known || is_worth_asking(&self.failures.lock())
    }

    /// Why the registry as a whole could not be asked, if that is so.
    pub(super) fn outage(&self) -> Option<String> {
        self.failures.lock().of_all.clone()
    }

    pub(super) fn get(&self, id: u32) -> Result<Arc<Schema>, String> {
        let known = || self.known.read().get(&id).cloned();
        if let Some(schema) = known() {
            return Ok(schema);
        }
        // Held while fetching, so that the threads of a scan ask once between them.
        let mut failures = self.failures.lock();
        if failures.since.elapsed() > SCHEMA_RETRY {
            *failures = Failures::none();
        }
        match (known(), failures.by_id.get(&id).or(failures.of_all.as_ref())) {
            (Some(schema), _) => return Ok(schema),
            (None, Some(problem)) => return Err(problem.clone()),
            (None, None) if failures.by_id.len() >= SCHEMA_MISSES_MAX => {
                return Err(
                    "the registry was not asked, because it did not know many earlier schema ids".to_owned()
                );
            }
            (None, None) => {}
        }
        let fetched = (self.fetch)(id).inspect_err(|problem| {
            (failures.of_all, failures.since) = (Some(problem.clone()), Instant::now());
        })?;
        let compiled = fetched.ok_or("the registry has no schema with this id".to_owned());
        match compiled.and_then(|source| Schema::compile(&source)) {
            Ok(schema) => Ok(self.known.write().entry(id).or_insert(Arc::new(schema)).clone()),
            Err(problem) => Err(failures.by_id.entry(id).or_insert(problem).clone()),
        }
    }
}

#[test]
fn integer_keys_do_not_flood_the_registry() {
    use std::sync::atomic::{AtomicUsize, Ordering};

    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    let schemas = Schemas::new(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(None)
    });
    let decoder = super::decode::Decoder::new(&Format::Auto, Some(Arc::new(schemas)));
    for key in (1..2000i64).map(|number| number << 24) {
        assert_eq!(decoder.decode(Some(&key.to_be_bytes())).data, Data::Json(key.to_string().into()));
    }
    assert_eq!(asked.load(Ordering::Relaxed), SCHEMA_MISSES_MAX / 8);
}
