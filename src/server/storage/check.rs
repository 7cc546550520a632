//! Checking a segment once, before its first read, so that a fetch can send its bytes without looking at them.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::checksums::Places;
use super::cursor::{Cursor, SCAN_READ_AHEAD, suspect};
use super::files::LazyFile;
use super::index::IndexCheck;
use super::log::Log;
use super::segment::{Segment, Summary};
use crate::common::limits::{CHECK_KEPT_MS, QUICK_CHECK_BYTES_MAX};

/// The state in which a segment was last found sound.
#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    /// What is appended from then on was checked on its arrival.
    Newest,
    Sealed {
        modified_ms: i64,
    },
}

pub struct Checked {
    stamp: Mutex<Option<Stamp>>,
    /// When a sweep first saw the segment both sealed and checked.
    seen_ms: Mutex<Option<i64>>,
    /// Readers that come together wait for one check.
    turn: Mutex<()>,
}

impl Checked {
    pub fn new(summary: &Summary) -> Arc<Self> {
        let stamp = (summary.size_bytes == 0).then_some(Stamp::Newest);
        Arc::new(Self { stamp: stamp.into(), seen_ms: Mutex::default(), turn: Mutex::default() })
    }
}

/// Needs no lock on the log. What it finds damaged is marked for repair.
pub struct SegmentCheck {
    file: Arc<LazyFile>,
    summary: Summary,
    indexes: [IndexCheck; 3],
    checked: Arc<Checked>,
    stamp: Stamp,
}

impl SegmentCheck {
    pub fn run(&self) -> io::Result<()> {
        let _turn = self.checked.turn.lock();
        if *self.checked.stamp.lock() == Some(self.stamp) { Ok(()) } else { self.run_again() }
    }

    /// A damaged index is no error here. Reads do without it or fail by themselves.
    pub(super) fn run_again(&self) -> io::Result<()> {
        refuse_if_suspect(&self.file)?;
        // Another program may have put a new file in its place.
        self.file.close();
        let mut cursor = Cursor::new(self.file.clone(), 0, self.summary.size_bytes, SCAN_READ_AHEAD);
        let mut places = Places::default();
        while let Some(header) = cursor.header()? {
            cursor.batch(&header)?;
            places.add(&header, cursor.position);
            cursor.skip(&header);
        }
        if places != self.summary.checksums.places {
            return Err(suspect(&self.file, "a record batch has the wrong offset or leader epoch"));
        }
        for index in &self.indexes {
            index.is_sound()?;
        }
        *self.checked.stamp.lock() = Some(self.stamp);
        Ok(())
    }
}

fn is_large(segment: &Segment) -> bool {
    segment.summary.size_bytes > QUICK_CHECK_BYTES_MAX
}

fn refuse_if_suspect(file: &LazyFile) -> io::Result<()> {
    if file.is_suspect() {
        return Err(suspect(
            file,
            format!("{} is damaged, and has not been repaired yet", file.path.display()),
        ));
    }
    Ok(())
}

impl Log {
    fn stamp_of(&self, segment: &Segment) -> Stamp {
        if self.segments.last().is_some_and(|newest| std::ptr::eq(newest, segment)) {
            return Stamp::Newest;
        }
        // If the file is gone, the check will say so.
        Stamp::Sealed { modified_ms: segment.log.modified_ms().unwrap_or(i64::MIN) }
    }

    pub(super) fn check_of(&self, segment: &Segment) -> SegmentCheck {
        SegmentCheck {
            file: segment.log.clone(),
            summary: segment.summary,
            indexes: segment.index_checks(),
            checked: segment.checked.clone(),
            stamp: self.stamp_of(segment),
        }
    }

    fn is_checked(&self, segment: &Segment) -> bool {
        *segment.checked.stamp.lock() == Some(self.stamp_of(segment))
    }

    /// For the segment that is being sealed, so that its readers need not wait for a second check.
    pub(super) fn carry_check_over(&self) {
        if let [.., sealed, _] = &self.segments[..]
            && let Some(stamp) = &mut *sealed.checked.stamp.lock()
        {
            *stamp = self.stamp_of(sealed);
        }
    }

    /// A disk can change bytes long after their check, so a sealed segment is checked again when it is read
    /// again later.
    pub fn expire_checks(&self, now_ms: i64) {
        for checked in self.segments.iter().rev().skip(1).map(|sealed| &sealed.checked) {
            let (mut stamp, mut seen_ms) = (checked.stamp.lock(), checked.seen_ms.lock());
            if stamp.is_some() && now_ms.abs_diff(*seen_ms.get_or_insert(now_ms)) >= CHECK_KEPT_MS as u64 {
                (*stamp, *seen_ms) = (None, None);
            }
        }
    }

    fn due_check(&self, segment: &Segment) -> Option<SegmentCheck> {
        (!self.is_checked(segment)).then(|| self.check_of(segment))
    }

    /// A read checks its segment by itself, under the log's lock. The caller should run a check that would take long.
    pub fn slow_check_for_read(&self, offset: i64) -> Option<SegmentCheck> {
        let at = self.segments.partition_point(|segment| segment.summary.next_offset <= offset);
        self.due_check(self.segments.get(at).filter(|segment| is_large(segment))?)
    }

    /// The same for a look-up of this time.
    pub fn slow_check_for_time(&self, timestamp: i64) -> Option<SegmentCheck> {
        let first = self.segments.iter().find(|segment| segment.summary.max_timestamp >= timestamp);
        self.due_check(first.filter(|segment| is_large(segment))?)
    }

    pub fn due_checks(&self) -> Vec<SegmentCheck> {
        self.segments.iter().filter_map(|segment| self.due_check(segment)).collect()
    }

    pub(super) fn check(&self, segment: &Segment) -> io::Result<()> {
        refuse_if_suspect(&segment.log)?;
        self.due_check(segment).map_or(Ok(()), |check| check.run())
    }
}
