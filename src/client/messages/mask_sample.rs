//! A few messages of some topics, from which masking rules are suggested and previewed. The connection's saved
//! rules have masked them already.

use std::sync::Arc;

use super::select::{Decoders, Formats, Query, Selection};
use crate::client::connection::MaskRule;
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, IsCancelled, Masked, Record, RecordMask, TransactionState};
use crate::client::masking::{FieldSurvey, MaskPath, Masking, Suggestion, hidden_reason};
use crate::client::payload::{Data, Decoder, Document, hex};
use crate::common::limits::{MASK_SAMPLE_BYTES, MASK_SAMPLE_RECORDS, MASK_SAMPLE_TOPICS_MAX, PREVIEW_BYTES};

/// A topic, and how it is read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SampledTopic {
    pub name: String,
    pub formats: Formats,
}

pub struct MaskSample {
    topics: Vec<(Selection, Formats, Vec<Record>)>,
    pub suggestions: Vec<Suggestion>,
    /// How many of the topics were not read, because they are too many or the cluster refused.
    pub unread_topics: usize,
}

/// One message before and after masking.
#[derive(Debug, Clone)]
pub struct MaskExample {
    /// Such as "orders, partition 0, offset 7".
    pub place: String,
    /// A line for the key, each header and each line of the value.
    pub before: Vec<String>,
    pub after: Vec<String>,
}

#[derive(Default)]
pub struct MaskPreview {
    pub example: Option<MaskExample>,
    /// The paths that match nothing in the sample.
    pub unmatched: Vec<String>,
    /// Why some message of the sample cannot be masked.
    pub problem: Option<String>,
    pub key_warning: Option<String>,
}

fn lines_of(record: &Record, decoders: &Decoders) -> Vec<String> {
    /// A preview needs no more than a screenful or two.
    const LINES_MAX: usize = 2000;
    let lines = |label: &str, data: Data<'_>| {
        let lines = match (&data, Document::of(&data)) {
            (Data::Null, _) => vec!["null".to_owned()],
            (Data::Bytes(bytes), _) => vec![hex(&bytes[..bytes.len().min(PREVIEW_BYTES)])],
            (_, Some(document)) if document.line_count() > 0 => (0..document.line_count().min(LINES_MAX))
                .map(|at| document.line(at).trim_end().to_owned())
                .collect(),
            _ => vec![String::new()],
        };
        let first = format!("{label}: {}", lines[0]);
        Vec::from_iter([first].into_iter().chain(lines.into_iter().skip(1)))
    };
    let record = record.borrowed();
    let headers = record.headers().take(LINES_MAX).flat_map(|(name, value)| {
        lines(&format!("header {}", String::from_utf8_lossy(name)), Decoder::default().decode(value).data)
    });
    let key = lines("key", decoders.key.decode_record(&record).data);
    key.into_iter().chain(lines("value", decoders.value_of(&record).data)).chain(headers).collect()
}

impl MaskExample {
    /// `before` is a hit as the selection gives it without [`Selection::mask_hits`].
    pub fn new(selection: &Selection, before: &Record, after: &Record) -> Self {
        Self {
            place: format!(
                "{}, partition {}, offset {}",
                selection.cursor.topic, before.partition, before.offset
            ),
            before: lines_of(before, &selection.decoders),
            after: lines_of(after, &selection.decoders),
        }
    }
}

fn newest_records(selection: &Selection, is_cancelled: IsCancelled<'_>) -> Result<Vec<Record>, ClusterError> {
    let (mut records, mut size_bytes) = (Vec::new(), 0);
    let take = |record: Record| {
        size_bytes += record.size_bytes();
        records
            .extend((!matches!(record.transaction_state, TransactionState::Unreadable(_))).then_some(record));
        Ok(records.len() < MASK_SAMPLE_RECORDS && size_bytes < MASK_SAMPLE_BYTES)
    };
    // Gaps do no harm to a sample.
    let _ = selection.page(&selection.cursor, MASK_SAMPLE_RECORDS, take, drop, is_cancelled)?;
    Ok(records)
}

impl MaskSample {
    /// Fails only if none of the topics can be read.
    pub fn take(
        cluster: &Arc<Cluster>,
        wanted: &[SampledTopic],
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let (mut topics, mut survey, mut failure) = (Vec::new(), FieldSurvey::default(), None);
        for SampledTopic { name, formats } in
            wanted.iter().take(MASK_SAMPLE_TOPICS_MAX).take_while(|_| !is_cancelled())
        {
            let read = Selection::open(cluster.clone(), name, &Query::default(), formats, drop, is_cancelled)
                .and_then(|selection| Ok((newest_records(&selection, is_cancelled)?, selection)));
            let Ok((records, selection)) = read.map_err(|error| failure = Some(error)) else { continue };
            for record in records.iter().map(Record::borrowed) {
                let headers = record.headers().map(|(name, value)| {
                    (String::from_utf8_lossy(name).into_owned(), Decoder::default().decode(value).data)
                });
                let (key, value) =
                    (selection.decoders.key.decode_record(&record), selection.decoders.value_of(&record));
                survey.add_record(name, [&key.data, &value.data], &Vec::from_iter(headers));
            }
            topics.push((selection, formats.clone(), records));
        }
        match failure.filter(|_| topics.is_empty()) {
            Some(failure) => Err(failure),
            None => Ok(Self {
                unread_topics: wanted.len() - topics.len(),
                topics,
                suggestions: survey.into_suggestions(),
            }),
        }
    }

    /// The suggestions that these rules do not take care of yet.
    pub fn suggestions_beyond(&self, rules: &[MaskRule]) -> Vec<&Suggestion> {
        let rules =
            Vec::from_iter(rules.iter().filter_map(|rule| Some((rule, rule.path.parse::<MaskPath>().ok()?))));
        let is_open = |suggestion: &&Suggestion| {
            let Ok(path) = suggestion.path.parse() else { return false };
            let is_covered =
                |topic: &String| rules.iter().any(|(rule, own)| rule.applies_to(topic) && own.covers(&path));
            !suggestion.topics.iter().all(is_covered)
        };
        self.suggestions.iter().filter(is_open).collect()
    }

    /// Rules that are to be saved do not use the formats that a topic is shown in. May wait for the registry.
    pub fn preview(&self, masking: &Masking, is_for_connection: bool) -> Result<MaskPreview, ClusterError> {
        let (mut preview, mut matched, mut most_changed) = (MaskPreview::default(), Vec::new(), None);
        let guessed = Formats::default();
        for (selection, formats, records) in &self.topics {
            let mut selection = selection.clone();
            selection.mask_hits(masking, if is_for_connection { &guessed } else { formats })?;
            for before in records {
                let masker = selection.masks.of_hits();
                let after = masker.map_or_else(|| before.clone(), |masker| masker.mask(&before.borrowed()));
                if let Some(reason) = hidden_reason(&after.borrowed()) {
                    let Record { partition, offset, .. } = before;
                    let topic = &selection.cursor.topic;
                    preview.problem.get_or_insert(format!(
                        "In {topic} at partition {partition}, offset {offset}, {reason}."
                    ));
                } else if after.masked == Masked::Yes {
                    let differences = [
                        after.key != before.key,
                        after.value != before.value,
                        after.headers != before.headers,
                    ];
                    let changed = Some(differences.into_iter().filter(|differs| *differs).count());
                    if changed > most_changed {
                        (most_changed, preview.example) =
                            (changed, Some(MaskExample::new(&selection, before, &after)));
                    }
                }
            }
            let matches = selection.masks.of_hits().into_iter().flat_map(|masker| masker.matches());
            matched
                .extend(matches.filter(|(_, has_matched)| *has_matched).map(|(rule, _)| rule.path.clone()));
            preview.key_warning = preview.key_warning.or(selection.masks.key_warning());
        }
        let paths = masking.rules.iter().map(|rule| rule.path.clone());
        preview.unmatched = paths.filter(|path| !matched.contains(path)).collect();
        Ok(preview)
    }
}
