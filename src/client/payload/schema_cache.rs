//! A registry's schemas, each fetched and compiled once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::framing::SchemaId;
use super::schemas::{Schema, SchemaText};
use crate::common::limits::{SCHEMA_FAILURES_MAX, SCHEMA_MISSES_MAX, SCHEMA_RETRY};

pub enum FetchError {
    /// Other schemas may still be available, as when only this one is forbidden.
    OfSchema(String),
    /// The registry itself failed, so any id would.
    OfRegistry(String),
}

/// `Ok(None)` is an id that the registry does not have.
type Fetch = Box<dyn Fn(SchemaId) -> Result<Option<SchemaText>, FetchError> + Send + Sync>;

/// What the registry could not give is asked for again only after a while.
pub struct Schemas {
    fetch: Fetch,
    known: RwLock<HashMap<SchemaId, Arc<Schema>>>,
    failures: Mutex<Failures>,
}

struct Failures {
    since: Instant,
    by_id: HashMap<SchemaId, String>,
    /// How many of these ids do not exist.
    unknown: usize,
    of_all: Option<String>,
}

impl Failures {
    fn none() -> Self {
        Self { since: Instant::now(), by_id: HashMap::new(), unknown: 0, of_all: None }
    }
}

impl Schemas {
    pub fn new(
        fetch: impl Fn(SchemaId) -> Result<Option<SchemaText>, FetchError> + Send + Sync + 'static,
    ) -> Self {
        Self { fetch: Box::new(fetch), known: RwLock::default(), failures: Mutex::new(Failures::none()) }
    }

    /// False for an unknown id once several ids have failed.
    pub(super) fn may_have(&self, id: SchemaId) -> bool {
        let is_worth_asking = |failures: &Failures| {
            failures.unknown < SCHEMA_MISSES_MAX / 8 && failures.by_id.len() < SCHEMA_MISSES_MAX
                || failures.since.elapsed() > SCHEMA_RETRY
        };
        let is_known = self.known.read().contains_key(&id);
        is_known || is_worth_asking(&self.failures.lock())
    }

    /// Why the registry as a whole could not be asked, if that is so.
    pub(super) fn outage(&self) -> Option<String> {
        self.failures.lock().of_all.clone()
    }

    pub(super) fn get(&self, id: SchemaId) -> Result<Arc<Schema>, String> {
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
            (None, None)
                if failures.unknown >= SCHEMA_MISSES_MAX || failures.by_id.len() >= SCHEMA_FAILURES_MAX =>
            {
                return Err(
                    "the registry was not asked, because it did not give many earlier schemas".to_owned()
                );
            }
            (None, None) => {}
        }
        let compiled = match (self.fetch)(id) {
            Ok(Some(source)) => Schema::compile(&source),
            Ok(None) => {
                failures.unknown += 1;
                Err("the registry has no schema with this id".to_owned())
            }
            Err(FetchError::OfSchema(problem)) => Err(problem),
            Err(FetchError::OfRegistry(problem)) => {
                (failures.of_all, failures.since) = (Some(problem.clone()), Instant::now());
                return Err(problem);
            }
        };
        match compiled {
            Ok(schema) => Ok(self.known.write().entry(id).or_insert(Arc::new(schema)).clone()),
            Err(problem) => Err(failures.by_id.entry(id).or_insert(problem).clone()),
        }
    }
}

#[test]
fn integer_keys_do_not_flood_the_registry() {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::{Data, Format};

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
