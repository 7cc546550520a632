//! The schemas that are copied with a topic, so that its records can still be decoded.

use std::collections::HashMap;
use std::sync::Arc;

use super::framing::{Evidence, may_be_number};
use super::source_stats::SourceStats;
use super::{CopyNote, CopyRequest};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, NewRecord, Record};
use crate::client::messages::Decoders;
use crate::client::payload::{Format, SchemaId, Side};
use crate::client::schemas::{FoundSchema, RegisteredSchema, RegistryClient, SubjectVersion, split_context};
use crate::common::limits::COPY_SCHEMAS_MAX;
use crate::common::units::count_of;

/// The endings of subject names, for keys and for values.
const FIELDS: [&str; 2] = ["-key", "-value"];

struct SchemaToCopy {
    /// An index into [`FIELDS`].
    field: usize,
    id: SchemaId,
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
pub struct NewIds([HashMap<SchemaId, u32>; 2]);

impl Schemas {
    pub fn plan(
        source: &Arc<Cluster>,
        target: &Arc<Cluster>,
        request: &CopyRequest,
        source_stats: &SourceStats,
        notes: &mut Vec<CopyNote>,
    ) -> Result<Self, ClusterError> {
        let mut wanted: Vec<(usize, SchemaId, Evidence)> = Vec::new();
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
        // Apicurio's Confluent-style API cannot tell the global id that it gives a new schema.
        let is_unknowable = |(_, id, _): &mut (usize, SchemaId, Evidence)| {
            matches!(id, SchemaId::ApicurioGlobal(_)) && to.is_apicurio()
        };
        if wanted.extract_if(.., is_unknowable).count() > 0 && from.url() != to.url() {
            let note = "Messages use Apicurio's global ids, which cannot be registered in another Apicurio. They are copied as they are, without their schemas.";
            notes.push(CopyNote::Warning(note.to_owned()));
        }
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
        // Messages may name one schema both by its id and by its GUID.
        let is_listed_by_id = |copied: &&SchemaToCopy| {
            copied.id.number().is_none()
                && to_copy.iter().any(|other| other.id.number().is_some() && other.schema == copied.schema)
        };
        let (taken, free): (Vec<&SchemaToCopy>, Vec<&SchemaToCopy>) =
            to_copy.iter().filter(|copied| !is_listed_by_id(copied)).partition(|copied| copied.is_id_taken);
        let ids = |ids: Vec<SchemaId>| {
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
                let registered = register(
                    &registry,
                    split_context(&referred.subject).1,
                    &referred.schema,
                    SchemaId::Number(referred.id),
                    &versions,
                )?;
                versions.insert(
                    (referred.subject.clone(), referred.version),
                    (registered.subject, registered.version),
                );
            }
            let registered = register(&registry, &copied.subject, &copied.schema, copied.id, &versions)?;
            // A GUID is made from the schema, so a registry that has GUIDs usually gives it the same one.
            let is_kept = match copied.id.number() {
                Some(id) => id == registered.id,
                None => registry.find(copied.id, "").is_ok_and(|found| found.is_some()),
            };
            ids.0[copied.field].extend((!is_kept).then_some((copied.id, registered.id)));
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
    id: SchemaId,
    versions: &Versions,
) -> Result<SubjectVersion, ClusterError> {
    let mut schema = schema.clone();
    for reference in &mut schema.references {
        if let Some(moved) = versions.get(&(reference.subject.clone(), reference.version)) {
            (reference.subject, reference.version) = moved.clone();
        }
    }
    let own_subject = match id {
        // A global id with the same number is another schema.
        SchemaId::ApicurioContent(id) => format!("{subject}-content-{id}"),
        _ => format!("{subject}-{id}"),
    };
    // A schema that an Apicurio schema refers to has no id.
    let id = id.number().filter(|id| *id > 0);
    let mut outcome = registry.register_with_id(subject, &schema, id);
    for (subject, id) in [(subject, None), (&own_subject, id), (&own_subject, None)] {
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
        id: SchemaId,
    ) -> Result<Option<Self>, ClusterError> {
        let usual = format!("{}{}", request.topic, FIELDS[field]);
        let Some(FoundSchema { schema, references }) = from.find(id, &usual)? else { return Ok(None) };
        let subjects = from.subjects_with(id, &usual)?;
        let subjects = Vec::from_iter(subjects.iter().map(|subject| split_context(subject).1.to_owned()));
        let known = id.number().map(|id| to.schema(id)).transpose()?.flatten();
        // A subject that is named after its record type keeps its name. A subject that is named after the topic
        // gets the copy's name.
        let by_record =
            subjects.iter().find(|subject| !FIELDS.iter().any(|ending| subject.ends_with(ending)));
        let subject = by_record.filter(|_| !subjects.contains(&usual)).cloned();
        // A GUID is never a coincidence, and its registry names only one of its subjects.
        let is_for_other_field = id.number().is_some()
            && !subjects.is_empty()
            && subjects.iter().all(|subject| subject.ends_with(FIELDS[1 - field]));
        if is_for_other_field {
            return Ok(None);
        }
        Ok(Some(Self {
            field,
            id,
            subject: subject.unwrap_or_else(|| format!("{}{}", request.name, FIELDS[field])),
            references: references.into_iter().map(|(_, referred)| referred).collect(),
            is_id_taken: known.is_some_and(|other| other != schema),
            is_of_topic: subjects.contains(&usual),
            schema,
        }))
    }
}

impl NewIds {
    /// Replaces the id only in a payload that fits the schema, or whose schema Hubdeck cannot read.
    pub fn exact_copy(&self, record: Record, decoders: &Decoders) -> NewRecord {
        if self.0.iter().all(HashMap::is_empty) {
            return record.into_exact_copy();
        }
        let (original, mut copy) = (record.borrowed(), record.clone().into_exact_copy());
        for (ids, (side, decoder)) in
            self.0.iter().zip([(Side::Key, &decoders.key), (Side::Value, &decoders.value)])
        {
            if let Some((framed, payload)) = decoder.framing_in_use(&original).zip(side.of(&original))
                && let Some(id) = ids.get(&framed.id)
                && decoder.fits(&framed, may_be_number(payload, Some(&framed))) != Some(false)
            {
                framed.replace_id(side, &mut copy, *id);
            }
        }
        copy
    }
}
