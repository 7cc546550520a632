//! Checksums for what Kafka's formats leave uncovered: each batch's offset and leader epoch, and the indexes.
//!
//! They are kept in the checkpoint, so that a segment's own files stay as Kafka has them.

use serde::{Deserialize, Serialize};

use crate::common::wire::batch::BatchHeader;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksums {
    pub places: Places,
    /// Of the batches of records, whichever segment holds them. It tells whether two logs have the same records.
    pub records: u64,
    pub offset_index: u64,
    pub time_index: u64,
    pub aborted_index: u64,
}

impl Checksums {
    pub fn add(&mut self, header: &BatchHeader, position: u64) {
        self.places.add(header, position);
        if !header.is_control() {
            let hash = mix(mix(header.base_offset as u64) ^ u64::from(header.crc));
            self.records = self.records.wrapping_add(hash);
        }
    }
}

/// The sum of a hash of each batch's offset and leader epoch, and the same sum weighted by position.
/// If one batch changes, the second differs by that batch's weight times the first, which identifies the batch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places(u64, u64);

impl Places {
    pub fn add(&mut self, header: &BatchHeader, position: u64) {
        let weight = mix(position);
        let hash = mix(mix(weight ^ header.base_offset as u64) ^ header.leader_epoch as u64);
        *self = Self(self.0.wrapping_add(hash), self.1.wrapping_add(hash.wrapping_mul(weight)));
    }

    /// Whether a change to the batch at `position` alone explains the difference.
    pub fn differs_at(self, other: Self, position: u64) -> bool {
        self.0.wrapping_sub(other.0).wrapping_mul(mix(position)) == self.1.wrapping_sub(other.1)
    }
}

/// The checksum of earlier entries, extended by one more.
pub fn extend(checksum: u64, entry: &[u8]) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u64::from(*byte));
    entry.chunks(8).fold(checksum, |checksum, bytes| mix(checksum ^ word(bytes)))
}

/// SplitMix64's step. No two inputs give the same output. Stored checksums depend on it, so it must never change.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
