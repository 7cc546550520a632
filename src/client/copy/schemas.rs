//! The schemas that are copied with a topic, so that its records can still be decoded.

use std::collections::HashMap;
use std::sync::Arc;

use super::framing::{Evidence, may_be_number};
use super::source_stats::SourceStats;
use super::{CopyNote, CopyRequest};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, NewRecord};
use crate::client::messages::Decoders;
use crate::client::payload::{Format, schema_id};
use crate::client::schemas::{RegisteredSchema, RegistryClient, SubjectVersion};
use crate::common::limits::COPY_SCHEMAS_MAX;
use crate::common::units::count_of;

/// The endings of subject names, for keys and for values.
const FIELDS: [&str; 2] = ["-key", "-value"];

struct SchemaToCopy {
    /// An index into [`FIELDS`].
    field: usize,
    id: u32,
    subject: String,
    schema: RegisteredSchema,
    /// The schemas that it refers to, each after its own references.
    references: Vec<SubjectVersion>,
    is_id_taken: bool,
    /// The source's registry has it under this topic's subject.
    is_of_topic: bool,
}

#[derive(Default)]
pub struct Schemas(Vec<SchemaToCopy>);

/// For keys and for values: the ids that differ on the target.
#[derive(Default)]
pub struct NewIds([HashMap<u32, u32>; 2]);

impl Schemas {
    pub fn plan(
        source: &Arc<Cluster>,
        target: &Arc<Cluster>,
        request: &CopyRequest,
        source_stats: &SourceStats,
        notes: &mut Vec<CopyNote>,
    ) -> Result<Self, ClusterError> {
        let mut wanted: Vec<(usize, u32, Evidence)> = Vec::new();
        for (field, framing) in source_stats.framing.iter().enumerate() {
            let is_noise = framing.ids.len() > COPY_SCHEMAS_MAX;
            let ids = framing.ids.iter().filter(|(_, evidence)| !is_noise || evidence.is_certain);
            wanted.extend(ids.map(|(id, evidence)| (field, *id, *evidence)));
        }
        let (from, to) = match (source.registry(), target.registry()) {
            _ if wanted.is_empty() => return Ok(Self::default()),
            (Some(from), Some(to)) => (from, to),
            (from, _) => {
                let side = if from.is_none() { "source" } else { "target" };
                let note = format!(
                    "Messages seem to use schemas, but the schemas cannot be copied: the {side} has no schema registry set."
                );
                notes.push(CopyNote::Warning(note));
                return Ok(Self::default());
            }
        };
        let (mut to_copy, mut unknown, mut mismatched, mut ambiguous) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (field, id, evidence) in wanted {
            let Some(copied) = SchemaToCopy::find((&from, &to), request, field, id)? else {
                unknown.extend((!evidence.is_possible).then_some(id));
                continue;
            };
            let is_chosen = [&request.formats.key, &request.formats.value][field] == &Format::Registry;
            let is_only_reading = evidence.is_possible && !source_stats.framing[field].has_numbers;
            let is_trusted = is_chosen || copied.is_of_topic;
            if evidence.is_certain
                || is_trusted && (evidence.is_unchecked || is_only_reading)
                || is_chosen && evidence.is_possible
            {
                to_copy.push(copied);
            } else if is_only_reading {
                ambiguous.push(id);
            } else if evidence.has_mismatches || evidence.is_unchecked {
                mismatched.push(id);
            }
        }
        // Schemas that keep their id go first. Otherwise a schema that needs a new id could take one of those ids.
        to_copy.sort_by_key(|copied: &SchemaToCopy| copied.is_id_taken);
        let (taken, free): (Vec<&SchemaToCopy>, Vec<&SchemaToCopy>) =
            to_copy.iter().partition(|copied| copied.is_id_taken);
        let ids = |ids: Vec<u32>| {
            format!(
                "{} ({})",
                count_of(ids.len(), "schema"),
                Vec::from_iter(ids.iter().map(|id| format!("id {id}"))).join(", ")
            )
        };
        let of = |to_copy: &[&SchemaToCopy]| ids(to_copy.iter().map(|copied| copied.id).collect());
        notes.extend([
            (!free.is_empty()).then(|| CopyNote::Info(format!("Also copied: {}. A schema keeps its id if the target registry allows that.", of(&free)))),
            (!taken.is_empty()).then(|| {
                CopyNote::Warning(format!("Also copied: {}, under a new id because the target uses that id for another schema. The new id is written into the messages.", of(&taken)))
            }),
            (!unknown.is_empty()).then(|| CopyNote::Warning(format!("The source's registry does not have {}, so the messages that refer to those ids are copied as they are.", ids(unknown)))),
            (!mismatched.is_empty()).then(|| CopyNote::Warning(format!("Messages seem to use {}, but cannot be decoded that way. They are copied as they are.", ids(mismatched)))),
            (!ambiguous.is_empty()).then(|| CopyNote::Warning(format!("Keys or values of 8 bytes are taken for numbers and copied as they are, though they also fit {}. If they do use that schema, set their format to registry.", ids(ambiguous)))),
        ].into_iter().flatten());
        Ok(Self(to_copy))
    }

    pub fn register(&self, target: &Arc<Cluster>) -> Result<NewIds, ClusterError> {
        let (mut ids, mut versions) = (NewIds::default(), Versions::new());
        let Some(registry) = target.registry() else { return Ok(ids) };
        for copied in &self.0 {
            for referred in &copied.references {
                let registered =
                    register(&registry, &referred.subject, &referred.schema, referred.id, &versions)?;
                versions.insert(
                    (referred.subject.clone(), referred.version),
                    (registered.subject, registered.version),
                );
            }
            let registered = register(&registry, &copied.subject, &copied.schema, copied.id, &versions)?;
            ids.0[copied.field].extend((registered.id != copied.id).then_some((copied.id, registered.id)));
        }
        Ok(ids)
    }
}

/// From a subject and version on the source to those on the target.
type Versions = HashMap<(String, i32), (String, i32)>;

/// Registers the schema under its own id if possible. If it is incompatible with the usual subject, it gets a
/// new subject.
fn register(
    registry: &RegistryClient,
    subject: &str,
    schema: &RegisteredSchema,
    id: u32,
    versions: &Versions,
) -> Result<SubjectVersion, ClusterError> {
    let mut schema = schema.clone();
    for reference in &mut schema.references {
        if let Some(moved) = versions.get(&(reference.subject.clone(), reference.version)) {
            (reference.subject, reference.version) = moved.clone();
        }
    }
    let own_subject = format!("{subject}-{id}");
    let mut outcome = registry.register_with_id(subject, &schema, Some(id));
    for (subject, id) in [(subject, None), (&own_subject, Some(id)), (&own_subject, None)] {
        if matches!(outcome, Err(ClusterError { kind: ErrorKind::Refused, .. })) {
            outcome = registry.register_with_id(subject, &schema, id);
        }
    }
    outcome
}

impl SchemaToCopy {
    fn find(
        (from, to): (&RegistryClient, &RegistryClient),
        request: &CopyRequest,
        field: usize,
        id: u32,
    ) -> Result<Option<Self>, ClusterError> {
        let Some(schema) = from.schema(id)? else { return Ok(None) };
        let (subjects, usual) = (from.subjects_of(id)?, format!("{}{}", request.topic, FIELDS[field]));
        // A subject that is named after its record type keeps its name. A subject that is named after the topic
        // gets the copy's name.
        let by_record =
            subjects.iter().find(|subject| !FIELDS.iter().any(|ending| subject.ends_with(ending)));
        let subject = by_record.filter(|_| !subjects.contains(&usual)).cloned();
        let is_for_other_field =
            !subjects.is_empty() && subjects.iter().all(|subject| subject.ends_with(FIELDS[1 - field]));
        if is_for_other_field {
            return Ok(None);
        }
        Ok(Some(Self {
            field,
            id,
            subject: subject.unwrap_or_else(|| format!("{}{}", request.name, FIELDS[field])),
            references: from.references(&schema)?.into_iter().map(|(_, referred)| referred).collect(),
            is_id_taken: to.schema(id)?.is_some_and(|other| other != schema),
            is_of_topic: subjects.contains(&usual),
            schema,
        }))
    }
}

impl NewIds {
    /// Replaces the id only in a payload that fits the schema, or whose schema Hubdeck cannot read.
    pub fn rewrite(&self, record: &mut NewRecord, decoders: &Decoders) {
        for (ids, (field, decoder)) in
            self.0.iter().zip([(&mut record.key, &decoders.key), (&mut record.value, &decoders.value)])
        {
            if let Some(bytes) = field
                && let Some(id) = schema_id(bytes).and_then(|(id, _)| ids.get(&id))
                && decoder.fits_its_schema(bytes, may_be_number(bytes)) != Some(false)
            {
                bytes[1..5].copy_from_slice(&id.to_be_bytes());
            }
        }
    }
}
