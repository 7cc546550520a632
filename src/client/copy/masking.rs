//! What a copy says about masking, and when masking stops it.

use super::{CopyNote, CopyPlan};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, IsCancelled, Record, RecordMask, Topic};
use crate::client::masking::Masker;
use crate::client::messages::{MaskExample, Masks, ScanStats, describe_unmatched};
use crate::common::limits::MASK_SAMPLE_RECORDS;

/// `stats` are of the pass over all records to copy.
pub fn describe(topic: &str, masks: &Masks, stats: &ScanStats, is_resumed: bool) -> Vec<CopyNote> {
    let mut notes = Vec::from_iter(stats.describe_unmaskable().map(CopyNote::Error));
    let matched = masks.all().flat_map(Masker::matches).filter(|(_, has_matched)| *has_matched);
    let matched = Vec::from_iter(matched.map(|(rule, _)| format!("{} ({})", rule.path, rule.method.name())));
    notes.extend((!matched.is_empty()).then(|| CopyNote::Info(format!("Masked: {}.", matched.join(", ")))));

    let saved = masks.saved().into_iter().flat_map(Masker::matches);
    let unmatched =
        saved.filter(|(_, has_matched)| !has_matched && stats.hits > 0 && !is_resumed).map(|(rule, _)| rule);
    let (own, shared): (Vec<_>, Vec<_>) = unmatched.partition(|rule| rule.names_topic(topic));
    notes.extend(own.first().map(|rule| CopyNote::Error(describe_unmatched(rule))));
    // A rule for many topics is not expected to match in each of them.
    notes.extend((!shared.is_empty()).then(|| {
        let paths = Vec::from_iter(shared.iter().map(|rule| rule.path.as_str())).join(", ");
        CopyNote::Warning(format!("These rules of the connection match nothing in {topic}: {paths}."))
    }));
    notes.extend(masks.all().any(Masker::has_fitted).then(|| {
        CopyNote::Warning("Some pseudonyms are fitted to the JSON Schema. They join only with fields that have the same constraints.".to_owned())
    }));
    notes
}

/// For a copy into a topic that exists. The target is the source's cluster if it has the very same topic.
pub fn warn_of_mixing(masks: &Masks, original: &Topic, target: &Cluster, name: &str) -> Option<CopyNote> {
    let is_masked = masks.all().flat_map(Masker::matches).any(|(_, has_matched)| has_matched);
    let is_source = || target.locate(&original.name).is_ok_and(|listing| listing.topics[0].id == original.id);
    (is_masked && is_source()).then(|| {
        CopyNote::Warning(format!(
            "{name} already exists on the source cluster. Its consumers will take the masked values for real ones."
        ))
    })
}

/// Differs if the rules or the key differ. It is too short to help in guessing the key.
pub fn fingerprint(masks: &Masks) -> Option<u32> {
    let describe = |masker: &Masker| {
        let key = masker.key().map(|key| key.hash("fingerprint", b""));
        format!("{:?} {key:?}", Vec::from_iter(masker.rules()))
    };
    let text = String::from_iter(masks.all().map(describe));
    (!masks.is_empty()).then(|| crc_fast::crc64_nvme(text.as_bytes()) as u32)
}

/// For one of several topics. The field may have another name in this one.
pub fn warn_of_unmatched_rules(topic: &str, masks: &Masks) -> Option<CopyNote> {
    let unmatched = masks.of_hits()?.matches().filter(|(_, has_matched)| !has_matched);
    let paths = Vec::from_iter(unmatched.map(|(rule, _)| rule.path.as_str())).join(", ");
    (!paths.is_empty()).then(|| CopyNote::Warning(format!("These rules match nothing in {topic}: {paths}.")))
}

impl CopyPlan {
    /// One of the first records before and after the copy's own rules. `None` if they change none of those.
    pub fn masking_example(
        &self,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Option<MaskExample>, ClusterError> {
        let Some(masker) = self.selection.masks.of_hits() else { return Ok(None) };
        let (selection, mut example, mut tried) = (self.selection.without_hit_masks(), None, 0);
        let take = |before: Record| {
            let after = masker.mask(&before.borrowed());
            if (&after.key, &after.value, &after.headers) != (&before.key, &before.value, &before.headers) {
                example = Some(MaskExample::new(&selection, &before, &after));
            }
            tried += 1;
            Ok(example.is_none() && tried < 20 * MASK_SAMPLE_RECORDS)
        };
        // The plan has reported the gaps.
        let _ = selection.page(&selection.cursor, 1, take, drop, is_cancelled)?;
        Ok(example)
    }
}
