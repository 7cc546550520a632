//! The masking rules of a selection. A connection's saved rules mask every record as it is read, so not even
//! a search sees an original. Rules for one copy or export mask the hits, so they do not change what is found.

use std::sync::Arc;

use super::decoders::{Formats, schemas_for, topic_decoder};
use super::stats::ScanStats;
use super::{Query, Selection, refusal};
use crate::client::connection::{MaskMethod, MaskRule};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Cursor, IsCancelled, Progress, Record, RecordMask};
use crate::client::masking::{MaskPath, Masker, Masking, Part, format_for_rule};
use crate::client::payload::{Decoder, FieldPath, Format, Side};
use crate::common::limits::MASK_SAMPLE_RECORDS;
use crate::common::units::count_of;

#[derive(Clone, Default)]
pub struct Masks {
    saved: Option<Arc<Masker>>,
    of_hits: Option<Arc<Masker>>,
}

fn apply_saved_rules(
    cluster: &Cluster,
    cursor: &mut Cursor,
    decoder: impl Fn(Side, &Format) -> Decoder,
) -> Result<Option<Arc<Masker>>, ClusterError> {
    let access = cluster.access();
    let masking = Masking { rules: access.connection.masking.clone(), key: access.pseudonym_key.clone() };
    let masker = Masker::new(&cursor.topic, &masking, &[], decoder)?.map(Arc::new);
    cursor.set_mask(masker.clone().map(|masker| masker as _));
    Ok(masker)
}

/// For a reader that needs no [`Selection`]. Returns whether any saved rule applies to the topic.
pub fn mask_cursor(cluster: &Cluster, cursor: &mut Cursor) -> Result<bool, ClusterError> {
    let topic = cursor.topic.clone();
    let decoder = |side: Side, format: &Format| {
        Decoder::of_topic(
            &topic,
            side,
            format,
            schemas_for(cluster, format!("{topic}-{}", side.name())),
            |_| true,
        )
    };
    Ok(apply_saved_rules(cluster, cursor, decoder)?.is_some_and(|masker| masker.matches().next().is_some()))
}

/// The rule with the format that the topic is read in, unless it has a format of its own.
pub fn with_format(rule: &MaskRule, formats: &Formats) -> MaskRule {
    let format = match rule.path.parse::<MaskPath>().map(|path| path.part) {
        Ok(Part::Key) if rule.format.is_empty() => format_for_rule(&formats.key),
        Ok(Part::Value) if rule.format.is_empty() => format_for_rule(&formats.value),
        _ => rule.format.clone(),
    };
    MaskRule { format, ..rule.clone() }
}

impl Masks {
    pub(super) fn of_connection(cluster: &Arc<Cluster>, cursor: &mut Cursor) -> Result<Self, ClusterError> {
        let topic = cursor.topic.clone();
        let saved =
            apply_saved_rules(cluster, cursor, |side, format| topic_decoder(cluster, &topic, side, format))?;
        Ok(Self { saved, of_hits: None })
    }

    /// For records that have been read already, and so have passed the connection's rules.
    pub fn of_rows(
        cluster: &Arc<Cluster>,
        topic: &str,
        masking: &Masking,
        formats: &Formats,
    ) -> Result<Self, ClusterError> {
        let rules = masking.rules.iter().map(|rule| with_format(rule, formats)).collect();
        let decoder = |side, format: &Format| topic_decoder(cluster, topic, side, format);
        let masking = Masking { rules, key: masking.key.clone() };
        let masker = Masker::new(topic, &masking, &cluster.access().connection.masking, decoder)?;
        Ok(Self { saved: None, of_hits: masker.map(Arc::new) })
    }

    pub fn all(&self) -> impl Iterator<Item = &Masker> {
        self.saved.iter().chain(&self.of_hits).map(Arc::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// Applies the rules for the hits, and counts the hit if part of it is hidden.
    pub fn mask_hit(&self, hit: Record, stats: &mut ScanStats) -> Record {
        let hit = self.of_hits().map(|masker| masker.mask(&hit.borrowed())).unwrap_or(hit);
        stats.note_hidden(&hit.borrowed());
        hit
    }

    /// `stats` are of a read of all the hits.
    pub fn verdict(&self, stats: &ScanStats) -> Result<(), String> {
        stats.describe_unmaskable().map_or(Ok(()), Err)?;
        check_matches((stats.hits > 0).then_some(self))
    }

    pub fn saved(&self) -> Option<&Masker> {
        self.saved.as_deref()
    }

    pub fn of_hits(&self) -> Option<&Masker> {
        self.of_hits.as_deref()
    }

    /// The path of a saved rule that masks this field.
    pub fn rule_on(&self, field: &FieldPath) -> Option<&str> {
        let widened = |path: &str| path.parse().ok().map(MaskPath::for_every_item);
        let field = widened(&field.to_string())?;
        let mut paths = self.saved()?.matches().map(|(rule, _)| rule.path.as_str());
        paths.find(|path| widened(path).is_some_and(|path| path.covers(&field)))
    }

    /// The paths of the saved rules that have masked something so far.
    pub fn applied_paths(&self) -> Vec<String> {
        let matches = self.saved().into_iter().flat_map(Masker::matches);
        matches.filter(|(_, has_matched)| *has_matched).map(|(rule, _)| rule.path.clone()).collect()
    }

    /// How the keys that were read so far have been masked.
    pub fn key_methods(&self) -> Vec<MaskMethod> {
        self.all().flat_map(Masker::key_methods).collect()
    }

    /// Says so if pseudonyms will be different next time.
    pub fn key_warning(&self) -> Option<String> {
        self.all().find_map(|masker| masker.key()?.warning())
    }
}

/// Fails if one of the rules for the hits has matched nothing in any of the selections.
pub fn check_matches<'a>(all: impl IntoIterator<Item = &'a Masks>) -> Result<(), String> {
    let matches = Vec::from_iter(all.into_iter().filter_map(Masks::of_hits).flat_map(Masker::matches));
    let has_matched =
        |path: &str| matches.iter().any(|(rule, has_matched)| *has_matched && rule.path == path);
    matches
        .iter()
        .find(|(rule, _)| !has_matched(&rule.path))
        .map_or(Ok(()), |(rule, _)| Err(describe_unmatched(rule)))
}

pub fn describe_unmatched(rule: &MaskRule) -> String {
    format!(
        "The masking rule {} matches nothing in these messages. Correct its path, or remove it.",
        rule.path
    )
}

impl ScanStats {
    /// Why a copy or an export must not go ahead.
    pub fn describe_unmaskable(&self) -> Option<String> {
        self.why_hidden.as_ref().map(|reason| {
            let count = count_of(self.hidden, "message");
            format!("{count} cannot be masked. {reason}. Choose the right format, or leave such messages out with a search or a range.")
        })
    }
}

impl Selection {
    /// From now on, the hits are masked with these rules too.
    pub fn mask_hits(&mut self, masking: &Masking, formats: &Formats) -> Result<(), ClusterError> {
        self.masks.of_hits = Masks::of_rows(&self.cluster, &self.cursor.topic, masking, formats)?.of_hits;
        Ok(())
    }

    pub(in crate::client) fn without_hit_masks(&self) -> Self {
        let mut selection = self.clone();
        selection.masks.of_hits = None;
        selection
    }

    /// Tries the rules for the hits on the topic's newest messages, which need not be hits. A rule that matches
    /// there is not misspelled.
    pub fn try_masks_on_newest(
        &self,
        formats: &Formats,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let (cluster, query) = (self.cluster.clone(), Query::default());
        let mut newest = Self::open(cluster, &self.cursor.topic, &query, formats, drop, is_cancelled)?;
        newest.masks.of_hits.clone_from(&self.masks.of_hits);
        newest.narrow(Some(MASK_SAMPLE_RECORDS as u64), drop, is_cancelled)?;
        // Gaps do no harm to a sample.
        let _ = newest.scan(|(), _| {}, |(), _| Ok(()), is_cancelled)?;
        Ok(())
    }

    /// Reads all hits once, so that nothing is written if one cannot be masked or a rule matches none.
    pub fn check_masking(
        &self,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let take = |(), stats: &ScanStats| {
            on_progress(stats.progress);
            Ok(())
        };
        // The read that writes the hits reports the gaps.
        let (stats, _) = self.scan(|(), _| {}, take, is_cancelled)?.into_parts();
        self.masks.verdict(&stats).map_err(refusal)
    }
}
