//! Writing a damaged segment anew from its sound batches. The damaged file is kept beside it.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::compaction::{SharedLog, replace_segments};
use super::cursor::{Cursor, SCAN_READ_AHEAD, is_damage};
use super::files::{Files, LazyFile};
use super::log::{Log, SegmentRules};
use super::segment::Segment;
use crate::wire::batch::{Batch, BatchHeader};
use crate::wire::compression::Codec;

pub(super) struct Salvage<'a> {
    pub files: &'a Files,
    pub file: &'a Arc<LazyFile>,
    /// The segment once reached this offset. Later batches are kept only if none before them is lost.
    pub owed_offset: i64,
    /// No batch belongs here that reaches this offset.
    pub next_base: i64,
}

impl Salvage<'_> {
    /// Fills `draft`, and says what was lost, if anything was.
    pub fn run(&self, draft: &mut Segment, rules: &SegmentRules) -> io::Result<Option<String>> {
        let file_bytes = self.file.size_bytes()?;
        let mut cursor = Cursor::new(self.file.clone(), 0, file_bytes, SCAN_READ_AHEAD);
        let (mut lost, mut is_in_gap): (Option<Range<i64>>, _) = (None, false);
        let mut note_lost =
            |gap: Range<i64>| lost = Some(lost.take().map_or(gap.start, |lost| lost.start)..gap.end);
        loop {
            let next_offset = draft.summary.next_offset;
            match cursor.next_sound(next_offset..self.next_base) {
                Ok(Some(batch)) if !is_in_gap || batch.header.base_offset <= self.owed_offset => {
                    let header = batch.header;
                    if std::mem::take(&mut is_in_gap) && header.base_offset > next_offset {
                        note_lost(next_offset..header.base_offset);
                    }
                    draft.append(&batch, rules.index_interval_bytes)?;
                    cursor.skip(&header);
                }
                Err(error) if !is_damage(&error) => return Err(error),
                Err(_) if next_offset < self.owed_offset => {
                    is_in_gap = true;
                    cursor.skip_damage()?;
                }
                _ => break,
            }
        }
        let has_left_bytes = draft.summary.size_bytes < file_bytes;
        if draft.summary.next_offset < self.owed_offset {
            let gap = draft.summary.next_offset..self.owed_offset;
            draft.append(&stand_in(&gap)?, rules.index_interval_bytes)?;
            note_lost(gap);
        }
        let loss = match lost {
            Some(lost) => format!(
                "records from offset {} to {} are lost, in whole or in part",
                lost.start,
                lost.end - 1
            ),
            None if has_left_bytes => "no record is lost".to_owned(),
            None => return Ok(None),
        };
        Ok(Some(match has_left_bytes {
            true => format!(
                "a damaged segment was set aside as {}; {loss}",
                self.files.set_aside(&self.file.path)?.display()
            ),
            false => format!("what belongs at the end of {} is missing; {loss}", self.file.path.display()),
        }))
    }
}

/// A batch without records, as compaction leaves, so that readers step over the gap and no offset is given twice.
fn stand_in(gap: &Range<i64>) -> io::Result<Batch<'static>> {
    let mut header = BatchHeader::default();
    header.base_offset = gap.start;
    header.last_offset_delta = i32::try_from(gap.end - gap.start - 1).map_err(io::Error::other)?;
    Batch::pack(header, Codec::None, &[])
}

impl Log {
    fn suspect_segment(&self) -> Option<&Segment> {
        let is_suspect = |segment: &&Segment| segment.files().iter().any(|file| file.is_suspect());
        self.segments.iter().filter(|segment| segment.summary.size_bytes > 0).find(is_suspect)
    }

    pub fn needs_repair(&self) -> bool {
        self.suspect_segment().is_some()
    }
}

/// Repairs a segment in which a read has met damage, if there is one. It takes turns with compaction.
pub fn repair(shared: &impl SharedLog, rules: &SegmentRules) -> io::Result<()> {
    let suspect = shared.change(|log| {
        let Some(segment) = log.suspect_segment() else { return Ok(None) };
        let (summary, file) = (segment.summary, segment.log.clone());
        if log.segments.last().is_some_and(|newest| newest.summary == summary) {
            log.seal()?;
        }
        let aborted = log.aborted_within(summary.base_offset..summary.next_offset)?;
        Ok(Some((summary, file, aborted, log.files.clone())))
    })?;
    let Some((summary, file, aborted, files)) = suspect else { return Ok(()) };
    let (end, mut finding) = (summary.next_offset, None);
    replace_segments(shared, &[summary], |draft| {
        finding =
            Salvage { files: &files, file: &file, owed_offset: end, next_base: end }.run(draft, rules)?;
        let mut ended_here = Vec::from_iter(aborted.into_iter().filter(|aborted| aborted.last_offset < end));
        ended_here.sort_by_key(|aborted| aborted.last_offset);
        ended_here.into_iter().for_each(|aborted| draft.index_aborted(aborted));
        Ok(())
    })?;
    shared.change(|log| {
        log.findings.extend(finding);
        Ok(())
    })
}
