//! Putting a compacted segment in the place of its sources, so that a kill leaves one or the other.
//!
//! The draft's files end in `.cleaned`. Renaming its log to `<base>-<next>.swap` is the moment of
//! the swap: from then on, a start finishes it.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::server::storage::checkpoint::CHECKPOINT_FILE;
use crate::server::storage::files::{DRAFT_SUFFIX, LazyFile, found};
use crate::server::storage::log::Log;
use crate::server::storage::segment::{Segment, Summary, base_offset_of};

fn swap_name(offsets: &Range<i64>) -> String {
    format!("{:020}-{:020}.swap", offsets.start, offsets.end)
}

fn swapped_offsets(name: &str) -> Option<Range<i64>> {
    let (start, end) = name.strip_suffix(".swap")?.split_once('-')?;
    Some(start.parse().ok()?..end.parse().ok()?)
}

impl Log {
    pub(super) fn has_unfinished_swap(&self) -> bool {
        self.segments.iter().any(|segment| segment.log.path.extension().is_some_and(|end| end == "swap"))
    }

    /// For the keys that do not fit into memory. It is named like a draft, so that a start removes it.
    pub(super) fn keys_file(&self) -> Arc<LazyFile> {
        self.files.lazy(self.dir.join(format!("keys{DRAFT_SUFFIX}")))
    }

    pub(in crate::server::storage) fn new_draft(&self, base_offset: i64) -> io::Result<Segment> {
        if self.has_unfinished_swap() {
            return Err(io::Error::other(
                "an earlier compaction failed half-way, and the next start will finish it",
            ));
        }
        let draft =
            || Segment::with_suffix(&self.files, &self.dir, Summary::empty(base_offset), DRAFT_SUFFIX);
        draft().remove()?;
        Ok(draft())
    }

    /// False if the segments that `draft` was made from are no longer all there.
    pub(super) fn swap_in(&mut self, draft: &Segment) -> io::Result<bool> {
        let offsets = draft.summary.base_offset..draft.summary.next_offset;
        let first = self.segments.iter().position(|segment| segment.summary.base_offset == offsets.start);
        let last = self.segments.iter().position(|segment| segment.summary.next_offset == offsets.end);
        let (Some(first), Some(last)) = (first, last) else { return Ok(false) };
        let disk = self.files.disk.clone();

        // Without a checkpoint, a start trusts no index and reads every segment again.
        self.progress.needs_checkpoint = true;
        found(disk.remove_file(&self.dir.join(CHECKPOINT_FILE)))?;
        disk.sync_dir(&self.dir)?;
        let swap = self.dir.join(swap_name(&offsets));
        disk.rename(&draft.log.path, &swap)?;

        // Until the end, records are read from the swap file, so that a failed step loses none.
        let mut interim = Segment::with_suffix(&self.files, &self.dir, draft.summary, DRAFT_SUFFIX);
        interim.log = self.files.lazy(swap.clone());
        let replaced: Vec<Segment> = self.segments.splice(first..=last, [interim]).collect();
        disk.sync_dir(&self.dir)?;
        replaced.iter().try_for_each(Segment::remove)?;
        let segment = Segment::new(&self.files, &self.dir, draft.summary);
        for (from, to) in draft.files().into_iter().zip(segment.files()) {
            found(disk.rename(&from.path, &to.path))?;
        }
        self.segments[first] = Segment::new(&self.files, &self.dir, draft.summary);
        self.segments[first].log = self.files.lazy(swap.clone());
        disk.sync_dir(&self.dir)?;
        disk.rename(&swap, &segment.log.path)?;
        self.segments[first] = segment;
        disk.sync_dir(&self.dir)?;
        Ok(true)
    }

    /// At a start: removes drafts, and completes a swap. Whether the folder's `names` have changed.
    pub(in crate::server::storage) fn finish_swap(&self, names: &[String]) -> io::Result<bool> {
        let disk = &self.files.disk;
        let segment_at = |base_offset| Segment::new(&self.files, &self.dir, Summary::empty(base_offset));
        for name in names.iter().filter(|name| name.ends_with(DRAFT_SUFFIX)) {
            disk.remove_file(&self.dir.join(name))?;
        }
        let swaps: Vec<Range<i64>> = names.iter().filter_map(|name| swapped_offsets(name)).collect();
        for offsets in &swaps {
            found(disk.remove_file(&self.dir.join(CHECKPOINT_FILE)))?;
            let bases = names.iter().filter_map(|name| base_offset_of(name));
            bases.filter(|base| offsets.contains(base)).try_for_each(|base| segment_at(base).remove())?;
            disk.sync_dir(&self.dir)?;
            disk.rename(&self.dir.join(swap_name(offsets)), &segment_at(offsets.start).log.path)?;
        }
        Ok(!swaps.is_empty())
    }
}
