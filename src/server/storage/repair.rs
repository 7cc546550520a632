//! Repairing a segment in which a read has met damage, while the log is in use.

use std::io;
use std::sync::Arc;

use super::check::SegmentCheck;
use super::compaction::{SharedLog, replace_segments};
use super::cursor::{Cursor, SCAN_READ_AHEAD};
use super::files::{Files, LazyFile};
use super::log::{Log, SegmentRules};
use super::lost::Outcomes;
use super::order::{OffsetOrder, Offsets};
use super::producers::Producers;
use super::salvage::Salvage;
use super::segment::{Segment, Summary};

struct Plan {
    summary: Summary,
    file: Arc<LazyFile>,
    files: Arc<Files>,
    has_damaged_index: bool,
    outcomes: Outcomes,
    /// The earlier segments that hold transactions.
    earlier: Vec<(SegmentCheck, Cursor)>,
}

impl Log {
    /// The oldest, since a repair relies on the segments before it.
    fn suspect_segment(&self) -> Option<usize> {
        let is_suspect = |segment: &Segment| segment.files().iter().any(|file| file.is_suspect());
        self.segments.iter().position(|segment| segment.summary.size_bytes > 0 && is_suspect(segment))
    }

    pub fn needs_repair(&self) -> bool {
        self.suspect_segment().is_some()
    }

    fn plan_repair(&mut self) -> io::Result<Option<Plan>> {
        let Some(at) = self.suspect_segment() else { return Ok(None) };
        if at + 1 == self.segments.len() {
            self.seal()?;
        }
        let outcomes = Outcomes::of(&self.segments[at..], &self.producers)?;
        let earlier = self.segments[..at].iter().filter(|earlier| earlier.summary.has_transactions);
        let segment = &self.segments[at];
        Ok(Some(Plan {
            summary: segment.summary,
            file: segment.log.clone(),
            files: self.files.clone(),
            has_damaged_index: segment.filled_indexes().any(|file| file.is_suspect()),
            outcomes,
            earlier: earlier.map(|one| (self.check_of(one), one.cursor(0, SCAN_READ_AHEAD))).collect(),
        }))
    }
}

fn producers_after(segments: Vec<(SegmentCheck, Cursor)>) -> io::Result<Producers> {
    let mut producers = Producers::default();
    for (check, mut cursor) in segments {
        check.run()?;
        while let Some(header) = cursor.header()? {
            producers.record(&header, None, 0);
            cursor.skip(&header);
        }
    }
    Ok(producers)
}

/// Repairs one segment, if any needs it, and rebuilds its indexes. It takes turns with compaction.
pub fn repair(shared: &impl SharedLog, rules: &SegmentRules) -> io::Result<()> {
    let Some(plan) = shared.change(Log::plan_repair)? else { return Ok(()) };
    let Plan { summary, file, files, has_damaged_index, outcomes, earlier } = plan;
    let is_next = |log: &Log| Ok(log.suspect_segment().is_some_and(|at| log.segments[at].summary == summary));
    let producers = match producers_after(earlier) {
        // An earlier segment has turned out to be damaged too, and comes first.
        Err(_) if !shared.inspect(is_next)? => return Ok(()),
        producers => producers?,
    };
    let (end, mut finding) = (summary.next_offset, None);
    let order =
        OffsetOrder { offsets: Offsets::of(&file, &summary)?, next_base: end, gapless_from: i64::MAX };
    replace_segments(shared, &[summary], |draft| {
        let salvage =
            Salvage { files: &files, file: &file, rules, order, owed_offset: end, outcomes: &outcomes };
        finding = salvage.run(draft, producers)?;
        Ok(())
    })?;
    shared.change(|log| {
        log.findings.extend(finding.or_else(|| has_damaged_index.then(|| rebuilt_index(&file))));
        Ok(())
    })
}

pub(super) fn rebuilt_index(log: &LazyFile) -> String {
    format!("an index of {} was damaged, and was rebuilt from the log", log.path.display())
}
