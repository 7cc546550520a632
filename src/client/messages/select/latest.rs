//! Where each key's last value is. Only hashes and positions are held, never payloads.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use super::refusal;
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Cursor, IsCancelled, Progress, Reading, RecordRef, TransactionState};
use crate::common::limits::LATEST_KEYS_MAX;
use crate::common::units::format_count;

/// Partitions and offsets, sorted.
pub struct Latest(Vec<(i32, i64)>);

#[derive(Clone, Copy)]
struct Version {
    offset: i64,
    timestamp: i64,
    is_tombstone: bool,
}

/// 96 bits of hash, and the partition.
type Key = ([u32; 3], i32);

impl Latest {
    pub fn find(
        cluster: &Cluster,
        cursor: &Cursor,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<Self>, ClusterError> {
        let hashers = [RandomState::new(), RandomState::new()];
        let version_of = |record: &RecordRef<'_>| {
            let key = record.key.filter(|_| record.transaction_state != TransactionState::Aborted)?;
            let [first, second] = hashers.each_ref().map(|hasher| hasher.hash_one(key));
            let timestamp = record.timestamp.unwrap_or(-1);
            let version = Version { offset: record.offset, timestamp, is_tombstone: record.value.is_none() };
            Some((([first as u32, (first >> 32) as u32, second as u32], record.partition), version))
        };
        let open = |records: &[RecordRef<'_>]| Ok(records.iter().filter_map(version_of).collect());
        let mut last: HashMap<Key, Version> = HashMap::new();
        let take = |versions: Vec<(Key, Version)>, progress: Progress| {
            on_progress(progress);
            for (key, version) in versions {
                let known = last.entry(key).or_insert(version);
                *known = if version.offset > known.offset { version } else { *known };
                if last.len() > LATEST_KEYS_MAX {
                    let max = format_count(LATEST_KEYS_MAX);
                    return Err(refusal(format!(
                        "There are more than {max} keys. Choose fewer partitions or a shorter time range."
                    )));
                }
            }
            Ok(())
        };
        let reading = cluster.scan(cursor, || open, take, is_cancelled)?;

        // Offsets decide within a partition. A key that has moved to another is decided by time.
        let mut all: Vec<(Key, Version)> = last.into_iter().collect();
        all.sort_unstable_by_key(|((hash, partition), version)| (*hash, version.timestamp, *partition));
        let winners = all.chunk_by(|a, b| a.0.0 == b.0.0).filter_map(<[_]>::last);
        let kept = winners.filter(|(_, version)| !version.is_tombstone);
        let mut positions: Vec<(i32, i64)> =
            kept.map(|((_, partition), version)| (*partition, version.offset)).collect();
        positions.sort_unstable();
        Ok(reading.map(|_| Self(positions)))
    }

    pub fn holds(&self, record: &RecordRef<'_>) -> bool {
        self.0.binary_search(&(record.partition, record.offset)).is_ok()
    }
}
