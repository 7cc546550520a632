//! Gathering a case from a cluster. It is a copy into a file, which keeps the offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;

use super::source_stats::SourceStats;
use super::{CopyNote, masking};
use crate::client::error::ClusterError;
use crate::client::groups::Depth;
use crate::client::kafka::{Cluster, Progress, Record, TransactionState};
use crate::client::masking::Masking;
use crate::client::messages::{Formats, Query, ScanStats, Selection, check_matches, refusal};
use crate::client::schemas::{FoundSchema, RegisteredSchema, SubjectVersion, split_context};
use crate::client::topics::own_configs;
use crate::common::control::case::{
    Blob, CASE_FORMAT, Case, CasePosition, CaseRecord, CaseSchema, CaseTopic, too_large,
};
use crate::common::limits::{CASE_BYTES_MAX, COPY_SCHEMAS_MAX};
use crate::common::units::some_of;

pub struct CaseRequest<'a> {
    pub topics: &'a [String],
    pub groups: &'a [String],
    pub query: Query,
    pub formats: Formats,
    pub count: Option<u64>,
    pub masking: Masking,
}

struct Gathering<'a> {
    source: &'a Arc<Cluster>,
    case: Case,
    notes: Vec<CopyNote>,
    size_bytes: usize,
    /// The references first, since they name their versions.
    referred: Vec<SubjectVersion>,
    /// By id, subject and the id's text. A schema that is known only by its GUID comes last, and gets any free id.
    used: BTreeMap<(u64, String, String), RegisteredSchema>,
}

/// The case may be saved unless a note is an error.
pub fn gather_case(
    source: &Arc<Cluster>,
    request: &CaseRequest<'_>,
    mut on_progress: impl FnMut(Progress),
) -> Result<(Case, Vec<CopyNote>), ClusterError> {
    if request.query.span.shows_uncommitted {
        return Err(refusal("Leave out --uncommitted: aborted records would look committed in the case."));
    }
    let (notes, referred, used) = Default::default();
    let case = Case { hubdeck_case: CASE_FORMAT, ..Case::default() };
    let (mut whole, mut masks) =
        (Gathering { source, case, notes, size_bytes: 0, referred, used }, Vec::new());
    for name in BTreeSet::from_iter(request.topics) {
        let partitions = source.locate(name).map_err(about(name))?.topics[0].partitions.len() as i32;
        let mut selection = Selection::open(
            source.clone(),
            name,
            &request.query,
            &request.formats,
            &mut on_progress,
            &|| false,
        )?;
        selection.narrow(request.count, &mut on_progress, &|| false)?;
        selection.mask_hits(&request.masking, &request.formats)?;
        let records = whole.records(name, &selection, &mut on_progress)?;
        let remark = if records.is_empty() {
            Some(CopyNote::Warning(format!("No record of {name} is in the case.")))
        } else {
            masking::warn_of_unmatched_rules(name, &selection.masks)
        };
        whole.notes.extend(remark);
        masks.extend((!records.is_empty()).then_some(selection.masks));
        whole.case.topics.push(CaseTopic {
            name: name.clone(),
            partitions,
            configs: own_configs(source, name)?,
            records,
        });
    }
    whole.notes.extend(check_matches(masks.iter()).err().map(CopyNote::Error));
    whole.notes.extend(masks.iter().find_map(|masks| masks.key_warning()).map(CopyNote::Warning));
    BTreeSet::from_iter(request.groups).into_iter().try_for_each(|id| whole.positions(id))?;
    let Gathering { mut case, mut notes, referred, used, .. } = whole;
    notes.extend(case.topics.iter().filter_map(|topic| topic.check().err()).map(CopyNote::Error));
    let mut by_id = BTreeMap::new();
    let numbered = used.iter().map(|((id, ..), schema)| (*id, schema)).filter(|(id, _)| *id < u64::MAX);
    let mut all = numbered.chain(referred.iter().map(|one| (one.id.into(), &one.schema)));
    if let Some((id, _)) =
        all.find(|(id, schema)| by_id.entry(*id).or_insert(&schema.schema) != &&schema.schema)
    {
        notes.push(CopyNote::Error(format!(
            "The topics use two schemas with the id {id}. Save them as separate cases."
        )));
    }
    let referred = referred
        .into_iter()
        .map(|one| registration(&one.subject, one.schema, Some(one.id), Some(one.version)));
    case.schemas = referred
        .chain(
            used.into_iter()
                .map(|((id, subject, _), schema)| registration(&subject, schema, id.try_into().ok(), None)),
        )
        .collect();
    Ok((case, notes))
}

fn about(name: &str) -> impl Fn(ClusterError) -> ClusterError {
    move |error| ClusterError { message: format!("{name}: {error}"), ..error }
}

/// The sandbox's registry gets every schema without its context, as in a copy.
fn registration(
    subject: &str,
    mut schema: RegisteredSchema,
    id: Option<u32>,
    version: Option<i32>,
) -> CaseSchema {
    schema.references.iter_mut().for_each(|one| one.subject = split_context(&one.subject).1.to_owned());
    let mut registration = json!(schema);
    (registration["id"], registration["version"]) = (json!(id), json!(version));
    CaseSchema { subject: split_context(subject).1.to_owned(), registration }
}

impl Gathering<'_> {
    fn records(
        &mut self,
        topic: &str,
        selection: &Selection,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Vec<CaseRecord>, ClusterError> {
        let mut records = Vec::new();
        let take = |part: Vec<Record>, stats: &ScanStats| {
            for record in part
                .into_iter()
                .filter(|one| !matches!(one.transaction_state, TransactionState::Unreadable(_)))
            {
                let Record { partition, offset, timestamp, key, value, headers, .. } = record;
                let headers =
                    headers.into_iter().map(|header| (Blob(header.name), header.value.map(Blob))).collect();
                let record = CaseRecord {
                    partition,
                    offset,
                    timestamp,
                    key: key.map(Blob),
                    value: value.map(Blob),
                    headers,
                };
                self.size_bytes += serde_json::to_vec(&record).map_or(0, |json| json.len());
                records.push(record);
            }
            on_progress(stats.progress);
            if self.size_bytes > CASE_BYTES_MAX { Err(refusal(too_large())) } else { Ok(()) }
        };
        let (stats, gaps) = selection
            .scan(|part: &mut Vec<Record>, record| part.push(record.owned()), take, &|| false)?
            .into_parts();
        let gap = if gaps.is_retriable() { CopyNote::Error } else { CopyNote::Warning };
        self.notes.extend(stats.shortfall(&gaps).map(gap));
        let in_topic = |note: CopyNote| match note {
            CopyNote::Info(text) => CopyNote::Info(format!("{topic}: {text}")),
            CopyNote::Error(text) => CopyNote::Error(format!("{topic}: {text}")),
            note => note,
        };
        self.notes
            .extend(masking::describe(topic, &selection.masks, &stats, false).into_iter().map(in_topic));
        records.sort_by_key(|record| (record.partition, record.offset));
        self.schemas(topic, &SourceStats::collect(selection, drop, &|| false)?.into_parts().0.0)?;
        Ok(records)
    }

    /// Also those of records that do not fit them, since such a record may be the bug.
    fn schemas(&mut self, topic: &str, stats: &SourceStats) -> Result<(), ClusterError> {
        let mut unknown = Vec::new();
        for (framing, ending) in stats.framing.iter().zip(["key", "value"]) {
            let (is_noise, usual) = (framing.ids.len() > COPY_SCHEMAS_MAX, format!("{topic}-{ending}"));
            for (id, _) in framing.ids.iter().filter(|(_, evidence)| !is_noise || evidence.is_certain) {
                let Some(registry) = self.source.registry() else {
                    let note = format!(
                        "The records of {topic} seem to use schemas, but the source has no schema registry set. Add --source-registry URL."
                    );
                    self.notes.push(CopyNote::Warning(note));
                    return Ok(());
                };
                let Some(FoundSchema { schema, references }) = registry.find(*id, &usual)? else {
                    unknown.push(*id);
                    continue;
                };
                let subjects = registry.subjects_with(*id, &usual)?;
                let subject =
                    subjects.first().filter(|_| !subjects.contains(&usual)).unwrap_or(&usual).clone();
                for (_, referred) in references {
                    self.referred.extend((!self.referred.contains(&referred)).then_some(referred));
                }
                self.used.insert((id.number().map_or(u64::MAX, u64::from), subject, id.to_string()), schema);
            }
        }
        self.notes.extend((!unknown.is_empty()).then(|| {
            CopyNote::Warning(format!(
                "The source's registry has no schema with the id {}, which records of {topic} name.",
                some_of(unknown)
            ))
        }));
        Ok(())
    }

    fn positions(&mut self, id: &str) -> Result<(), ClusterError> {
        let before = self.case.positions.len();
        for position in self.source.describe_group(id, Depth::Offsets).map_err(about(id))?.positions {
            let topic = self.case.topics.iter().find(|topic| topic.name == position.topic);
            let (Some(topic), Some(offset), partition) = (topic, position.committed, position.partition)
            else {
                continue;
            };
            let mut offsets =
                topic.records.iter().filter(|one| one.partition == partition).map(|one| one.offset);
            let saved = offsets.clone().next().zip(offsets.next_back());
            let start = saved.map_or(0, |(first, last)| offset.clamp(first, last + 1));
            self.notes.extend((start != offset).then(|| {
                CopyNote::Warning(format!(
                    "The group {id} is at offset {offset} of {}-{partition}, outside the saved records. In the case it starts at {start}.",
                    topic.name
                ))
            }));
            self.case.positions.push(CasePosition {
                group: id.to_owned(),
                topic: position.topic,
                partition,
                offset,
            });
        }
        if self.case.positions.len() == before {
            return Err(refusal(format!(
                "The group {id} has no offset in these topics. Check its name, or leave it out."
            )));
        }
        Ok(())
    }
}
