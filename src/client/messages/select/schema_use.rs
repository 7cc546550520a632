//! Whether a topic's keys or values use a schema. Eight bytes cannot tell by themselves: many integers begin
//! with a zero byte and a valid schema id, and some even decode.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Paging, Record, Span};
use crate::client::payload::{Decoder, Framed, SchemaId, Side};
use crate::client::schemas::split_context;
use crate::common::limits::{PAGE_BYTES_MAX, PAGE_RECORDS};

pub struct SchemaUse {
    cluster: Arc<Cluster>,
    topic: String,
    side: Side,
    /// Tries payloads against the schemas that they name.
    checker: Decoder,
    sample: OnceLock<Sample>,
    verdicts: Mutex<HashMap<SchemaId, bool>>,
}

/// What the topic's newest records show.
#[derive(Default)]
struct Sample {
    /// The schemas of payloads that cannot be numbers.
    certain: HashSet<SchemaId>,
    /// The schemas that the values name, if this is about the keys.
    of_values: HashSet<SchemaId>,
    has_numbers: bool,
}

impl SchemaUse {
    pub fn new(cluster: &Arc<Cluster>, topic: &str, side: Side, checker: Decoder) -> Self {
        let (cluster, topic) = (cluster.clone(), topic.to_owned());
        Self { cluster, topic, side, checker, sample: OnceLock::new(), verdicts: Mutex::default() }
    }

    /// The first call for each schema waits for the cluster and the registry.
    pub fn uses(&self, id: SchemaId) -> bool {
        *self.verdicts.lock().entry(id).or_insert_with(|| {
            let sample = self.sample.get_or_init(|| self.take_sample().unwrap_or_default());
            sample.certain.contains(&id)
                || !sample.has_numbers && self.is_registered(id, sample).unwrap_or(false)
        })
    }

    fn is_registered(&self, id: SchemaId, sample: &Sample) -> Result<bool, ClusterError> {
        let Some(registry) = self.cluster.registry() else { return Ok(false) };
        let own = format!("{}-{}", self.topic, self.side.name());
        let subjects = registry.subjects_with(id, &own)?;
        if subjects.is_empty() {
            return Ok(!registry.versions(&own)?.is_empty());
        }
        // A subject that is named after a record type does not say whether it is for keys or for values.
        let may_be_for_side = |subject: &str| {
            let is_by_type = !subject.ends_with("-key") && !subject.ends_with("-value");
            let is_of_topic = subject.starts_with(&format!("{}-", self.topic));
            is_by_type && (self.side == Side::Value || is_of_topic && !sample.of_values.contains(&id))
        };
        Ok(subjects
            .iter()
            .map(|subject| split_context(subject).1)
            .any(|subject| subject == own || may_be_for_side(subject)))
    }

    fn take_sample(&self) -> Result<Sample, ClusterError> {
        let (mut sample, mut count, mut size_bytes) = (Sample::default(), 0, 0);
        let take = |record: Record| {
            self.note(&record, &mut sample);
            (count, size_bytes) = (count + 1, size_bytes + record.size_bytes());
            Ok(count < PAGE_RECORDS && size_bytes < PAGE_BYTES_MAX)
        };
        let cursor = self.cluster.cursor(&self.topic, &Span::default(), &|| false)?.unmasked();
        let paging = Paging {
            expected: PAGE_RECORDS,
            filter: None,
            on_progress: &mut |_| {},
            is_cancelled: &|| false,
        };
        // Gaps do no harm to a sample.
        let _ = self.cluster.page(&cursor, paging, take)?;
        Ok(sample)
    }

    fn note(&self, record: &Record, sample: &mut Sample) {
        let record = record.borrowed();
        sample.of_values.extend(Framed::in_record(Side::Value, &record).map(|framed| framed.id));
        let Some(payload) = self.side.of(&record) else { return };
        let (framed, may_be_number) = (Framed::in_payload(payload), payload.len() == 8);
        match framed.filter(|framed| self.checker.fits(framed, may_be_number) == Some(true)) {
            Some(framed) => sample.certain.extend((!may_be_number).then_some(framed.id)),
            None => sample.has_numbers |= may_be_number && matches!(payload[0], 0 | 0xff),
        }
    }
}
