//! Aborted transactions, which committed readers are told of so that they can skip the records.

use std::io;
use std::ops::Range;

use bytes::{Buf, BufMut};

use super::index::Format;
use super::log::Log;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Aborted {
    pub producer_id: i64,
    pub first_offset: i64,
    /// The offset of the marker.
    pub last_offset: i64,
    /// No transaction that ended later began before this offset.
    pub stable_offset: i64,
}

/// Kafka's `.txnindex`, in the order of the markers.
#[derive(Clone, Copy)]
pub struct TransactionIndex;

impl Format for TransactionIndex {
    type Entry = Aborted;

    fn entry_bytes(self) -> u64 {
        34
    }

    fn put(self, entry: &Aborted, out: &mut Vec<u8>) {
        out.put_i16(0); // Version.
        for number in [entry.producer_id, entry.first_offset, entry.last_offset, entry.stable_offset] {
            out.put_i64(number);
        }
    }

    fn get(self, mut bytes: &[u8]) -> Aborted {
        bytes.advance(2);
        let [producer_id, first_offset, last_offset, stable_offset] =
            std::array::from_fn(|_| bytes.get_i64());
        Aborted { producer_id, first_offset, last_offset, stable_offset }
    }
}

impl Log {
    /// The aborted transactions that overlap `offsets`, by first offset, as clients expect them.
    pub(super) fn aborted_within(&self, offsets: Range<i64>) -> io::Result<Vec<Aborted>> {
        let mut found = Vec::new();
        let first = self.segments.partition_point(|segment| segment.summary.next_offset <= offsets.start);
        'segments: for index in self.segments[first..].iter().map(|segment| &segment.aborted) {
            let (slot, _) = index.checked_search(|aborted| aborted.last_offset < offsets.start)?;
            for group in index.checked_groups_from(slot) {
                for aborted in group? {
                    if aborted.first_offset < offsets.end {
                        found.push(aborted);
                    }
                    if aborted.stable_offset >= offsets.end {
                        break 'segments;
                    }
                }
            }
        }
        found.sort_by_key(|aborted| aborted.first_offset);
        Ok(found)
    }
}
