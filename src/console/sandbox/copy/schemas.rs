//! The schemas that travel with a copy, so that it still decodes.

use std::collections::HashMap;
use std::sync::Arc;

use super::framing::{Evidence, may_be_number};
use super::survey::Survey;
use super::{CopyRequest, Remark};
use crate::cluster::registry::{RegisteredSchema, RegistryClient, SubjectVersion};
use crate::cluster::{Cluster, ClusterError, NewRecord, Trouble};
use crate::configs::units::count_of;
use crate::console::browser::{Format, Lens};
use crate::limits::COPY_SCHEMAS_MAX;
use crate::payload::schema_id;

/// As subjects end, for keys and for values.
const FIELDS: [&str; 2] = ["-key", "-value"];

struct Traveller {
    /// An index into [`FIELDS`].
    field: usize,
    id: u32,
    subject: String,
    schema: RegisteredSchema,
    /// What it refers to, with what those refer to before them.
    references: Vec<SubjectVersion>,
    is_id_taken: bool,
    /// The source's registry has it under this topic's subject.
    is_of_topic: bool,
}

#[derive(Default)]
pub struct Schemas(Vec<Traveller>);

/// For keys and for values: the ids that differ on the target.
#[derive(Default)]
pub struct NewIds([HashMap<u32, u32>; 2]);

impl Schemas {
    pub fn plan(
        source: &Arc<Cluster>,
        target: &Arc<Cluster>,
        request: &CopyRequest,
        survey: &Survey,
        remarks: &mut Vec<Remark>,
    ) -> Result<Self, ClusterError> {
        let mut wanted: Vec<(usize, u32, Evidence)> = Vec::new();
        for (field, framing) in survey.framing.iter().enumerate() {
            let is_noise = framing.ids.len() > COPY_SCHEMAS_MAX;
            let ids = framing.ids.iter().filter(|(_, evidence)| !is_noise || evidence.is_certain);
            wanted.extend(ids.map(|(id, evidence)| (field, *id, *evidence)));
        }
        let (from, to) = match (source.registry(), target.registry()) {
            _ if wanted.is_empty() => return Ok(Self::default()),
            (Some(from), Some(to)) => (from, to),
            (from, _) => {
                let side = if from.is_none() { "source" } else { "target" };
                let remark = format!(
                    "Messages seem to use schemas, which cannot travel along: the {side} has no schema registry set."
                );
                remarks.push(Remark::Change(remark));
                return Ok(Self::default());
            }
        };
        let (mut travellers, mut unknown, mut unfitting, mut doubtful) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (field, id, evidence) in wanted {
            let Some(traveller) = Traveller::find((&from, &to), request, field, id)? else {
                unknown.extend((!evidence.is_possible).then_some(id));
                continue;
            };
            let is_chosen = [&request.formats.key, &request.formats.value][field] == &Format::Registry;
            let is_only_reading = evidence.is_possible && !survey.framing[field].has_numbers;
            let is_trusted = is_chosen || traveller.is_of_topic;
            if evidence.is_certain
                || is_trusted && (evidence.is_unchecked || is_only_reading)
                || is_chosen && evidence.is_possible
            {
                travellers.push(traveller);
            } else if is_only_reading {
                doubtful.push(id);
            } else if evidence.has_misfits || evidence.is_unchecked {
                unfitting.push(id);
            }
        }
        // Or one that needs a new id could be given another's.
        travellers.sort_by_key(|one: &Traveller| one.is_id_taken);
        let (taken, free): (Vec<&Traveller>, Vec<&Traveller>) =
            travellers.iter().partition(|one| one.is_id_taken);
        let ids = |ids: Vec<u32>| {
            format!(
                "{} ({})",
                count_of(ids.len(), "schema"),
                Vec::from_iter(ids.iter().map(|id| format!("id {id}"))).join(", ")
            )
        };
        let of = |travellers: &[&Traveller]| ids(travellers.iter().map(|one| one.id).collect());
        remarks.extend([
            (!free.is_empty()).then(|| Remark::Fact(format!("Copied too: {}, with the same id if the registry allows that.", of(&free)))),
            (!taken.is_empty()).then(|| {
                Remark::Change(format!("Copied too: {}, under a new id since the target uses that one. The new id is written into the messages.", of(&taken)))
            }),
            (!unknown.is_empty()).then(|| Remark::Change(format!("Not in the source's registry, so those messages are copied as they are: {}.", ids(unknown)))),
            (!unfitting.is_empty()).then(|| Remark::Change(format!("Messages seem to name {}, but cannot be decoded that way. They are copied as they are.", ids(unfitting)))),
            (!doubtful.is_empty()).then(|| Remark::Change(format!("Keys or values of 8 bytes are taken for numbers and copied as they are, though they also fit {}. If they do use that schema, set their format to registry.", ids(doubtful)))),
        ].into_iter().flatten());
        Ok(Self(travellers))
    }

    pub fn register(&self, target: &Arc<Cluster>) -> Result<NewIds, ClusterError> {
        let (mut ids, mut versions) = (NewIds::default(), Versions::new());
        let Some(registry) = target.registry() else { return Ok(ids) };
        for traveller in &self.0 {
            for referred in &traveller.references {
                let registered =
                    register(&registry, &referred.subject, &referred.schema, referred.id, &versions)?;
                versions.insert(
                    (referred.subject.clone(), referred.version),
                    (registered.subject, registered.version),
                );
            }
            let registered =
                register(&registry, &traveller.subject, &traveller.schema, traveller.id, &versions)?;
            ids.0[traveller.field]
                .extend((registered.id != traveller.id).then_some((traveller.id, registered.id)));
        }
        Ok(ids)
    }
}

/// From a subject and version on the source to those on the target.
type Versions = HashMap<(String, i32), (String, i32)>;

/// Under its own id if that can be, and in a subject of its own if the usual one finds it incompatible.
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
        if matches!(outcome, Err(ClusterError { trouble: Trouble::Refused, .. })) {
            outcome = registry.register_with_id(subject, &schema, id);
        }
    }
    outcome
}

impl Traveller {
    fn find(
        (from, to): (&RegistryClient, &RegistryClient),
        request: &CopyRequest,
        field: usize,
        id: u32,
    ) -> Result<Option<Self>, ClusterError> {
        let Some(schema) = from.schema(id)? else { return Ok(None) };
        let (subjects, usual) = (from.subjects_of(id)?, format!("{}{}", request.topic, FIELDS[field]));
        // One that is named after its record keeps that name. One that is named after a topic follows the topic.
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
    /// Only in a payload that really is of that schema. A schema that Hubdeck cannot read is believed.
    pub fn rewrite(&self, record: &mut NewRecord, lens: &Lens) {
        for (ids, (field, decoder)) in
            self.0.iter().zip([(&mut record.key, &lens.key), (&mut record.value, &lens.value)])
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
