//! Counting a log's records.

use std::io;

use super::cursor::{SCAN_READ_AHEAD, damage};
use super::log::Log;
use crate::common::wire::records::Records;

#[derive(Debug, Clone, Copy, Default)]
pub struct RecordCounts {
    /// Without transaction markers.
    pub records: u64,
    /// Only if they were asked for, since that takes unpacking every batch.
    pub tombstones: u64,
}

impl Log {
    pub fn count_records(&self, counts_tombstones: bool) -> io::Result<RecordCounts> {
        let mut counts = RecordCounts::default();
        for segment in &self.segments {
            let mut cursor = segment.cursor(0, SCAN_READ_AHEAD);
            while let Some(header) = cursor.header()? {
                if header.is_control() || header.last_offset() < self.start_offset {
                    // It holds nothing that a reader would get.
                } else if counts_tombstones || header.base_offset < self.start_offset {
                    for record in Records::new(&header, &cursor.batch(&header)?.unpack().map_err(damage)?) {
                        let record = record.map_err(damage)?;
                        let is_live = record.offset >= self.start_offset;
                        counts.records += u64::from(is_live);
                        counts.tombstones +=
                            u64::from(is_live && counts_tombstones && record.value.is_none());
                    }
                } else {
                    counts.records += header.record_count as u64;
                }
                cursor.skip(&header);
            }
        }
        Ok(counts)
    }
}
