//! Telling whether a batch has its true offset, which Kafka's checksum does not cover.

use std::io;
use std::sync::Arc;

use super::checksums::Places;
use super::cursor::{Cursor, SCAN_READ_AHEAD, is_damage};
use super::files::LazyFile;
use super::segment::Summary;
use crate::common::wire::batch::{Batch, BatchHeader};

/// What a segment's checksums say about the offsets in its file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Offsets {
    Right,
    /// Only the batch at this position is wrong.
    WrongAt(u64),
    /// Several are wrong. The segment ends at this offset.
    Doubtful {
        end: i64,
    },
    /// There are no checksums, or other damage is in their way.
    Unknown,
}

impl Offsets {
    pub fn of(file: &Arc<LazyFile>, summary: &Summary) -> io::Result<Self> {
        let walk = |visit: &mut dyn FnMut(&BatchHeader, u64)| {
            let mut cursor = Cursor::new(file.clone(), 0, summary.size_bytes, SCAN_READ_AHEAD);
            while let Some(header) = cursor.header()? {
                visit(&header, cursor.position);
                cursor.skip(&header);
            }
            io::Result::Ok(())
        };
        if file.size_bytes()? < summary.size_bytes {
            return Ok(Self::Unknown);
        }
        let (mut found, expected) = (Places::default(), summary.checksums.places);
        match walk(&mut |header, position| found.add(header, position)) {
            Err(error) if is_damage(&error) => return Ok(Self::Unknown),
            walked => walked?,
        }
        if found == expected {
            return Ok(Self::Right);
        }
        let mut offsets = Self::Doubtful { end: summary.next_offset };
        walk(&mut |_, position| {
            if found.differs_at(expected, position) {
                offsets = Self::WrongAt(position);
            }
        })?;
        Ok(offsets)
    }
}

#[derive(Clone, Copy)]
pub struct OffsetOrder {
    pub offsets: Offsets,
    /// No batch belongs in the segment that reaches this offset.
    pub next_base: i64,
    /// Compaction has not come this far, so from here on each batch starts where the last one ended.
    pub gapless_from: i64,
}

impl OffsetOrder {
    /// The batch at the cursor, if it is sound and can follow one that ended at `next_offset`.
    pub fn next_sound<'a>(&self, cursor: &'a mut Cursor, next_offset: i64) -> io::Result<Option<Batch<'a>>> {
        let Some(header) = cursor.header()? else { return Ok(None) };
        // An index entry holds an offset in 32 bits.
        let reach = next_offset.saturating_add(i32::MAX.into()).min(self.next_base);
        if self.offsets == Offsets::WrongAt(cursor.position)
            || header.base_offset < next_offset
            || header.last_offset() >= reach
            || header.base_offset > next_offset && !self.may_follow_gap(cursor, &header, next_offset)?
        {
            return Err(cursor.damage("a record batch is out of order"));
        }
        cursor.batch(&header).map(Some)
    }

    fn may_follow_gap(&self, cursor: &Cursor, header: &BatchHeader, next_offset: i64) -> io::Result<bool> {
        let end = header.last_offset() + 1;
        let following = || Ok::<_, io::Error>(cursor.header_after(header)?.map(|next| next.base_offset));
        Ok(match self.offsets {
            _ if next_offset >= self.gapless_from => false,
            Offsets::Right | Offsets::WrongAt(_) => true,
            Offsets::Doubtful { end: segment_end } => following()?.unwrap_or(segment_end) == end,
            // If the batch overlaps the following one, and would fit before it, then it has moved.
            Offsets::Unknown => {
                let end_without_gap = next_offset + (end - header.base_offset);
                following()?.is_none_or(|base| !(end_without_gap..end).contains(&base))
            }
        })
    }
}
