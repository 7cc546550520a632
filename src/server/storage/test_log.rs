//! A log that tests write to, compact, and read as a consumer would.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use super::memory_disk::MemoryDisk;
use super::{CompactionRules, Files, Isolation, Log, SegmentRules, SharedLog, compact, repair};
use crate::common::wire::batch::{Batch, samples};
use crate::common::wire::compression::Codec;
use crate::common::wire::records::Records;

pub const NOW: i64 = 1_000_000;
pub const RULES: CompactionRules = CompactionRules {
    dirty_ratio_min: 0.0,
    lag_min_ms: 0,
    lag_max_ms: i64::MAX,
    delete_retention_ms: 1000,
    ahead_ms: 0,
    keys_max: 1000,
    segments: SegmentRules {
        size_bytes: 400,
        span_ms: i64::MAX,
        jitter_ms: 0,
        index_bytes: 1000,
        index_interval_bytes: 100,
    },
};

/// The number counts the batches and keys that compaction has gone through.
pub struct TestLog(pub RefCell<Log>, pub Cell<usize>);

impl SharedLog for TestLog {
    fn inspect<T>(&self, look: impl FnOnce(&Log) -> io::Result<T>) -> io::Result<T> {
        look(&self.0.borrow())
    }

    fn change<T>(&self, change: impl FnOnce(&mut Log) -> io::Result<T>) -> io::Result<T> {
        self.sync()?;
        let changed = change(&mut self.0.borrow_mut())?;
        self.sync().map(|()| changed)
    }

    fn check_wanted(&self) -> io::Result<()> {
        self.1.set(self.1.get() + 1);
        Ok(())
    }
}

impl TestLog {
    pub fn open(disk: &Arc<MemoryDisk>) -> Self {
        Self(
            Log::open(&Files::new(disk.restarted()), "/log".into(), &RULES.segments, NOW).unwrap().into(),
            0.into(),
        )
    }

    pub fn sync(&self) -> io::Result<()> {
        let mut log = self.0.borrow_mut();
        if let Some(mut job) = log.begin_sync(NOW, false)? {
            job.run()?;
            log.finish_sync(&job);
        }
        Ok(())
    }

    pub fn append(&self, mut batch: Batch<'_>) {
        self.0.borrow_mut().append(&mut batch, &RULES.segments, NOW).unwrap();
    }

    /// `a=1` sets a key, and `a` alone is its tombstone.
    pub fn put(&self, records: &str) {
        self.append(batch_of(Codec::None, records));
    }

    pub fn seal_and_compact(&self, rules: &CompactionRules, now_ms: i64) -> io::Result<bool> {
        if self.0.borrow().segments.last().is_some_and(|newest| newest.summary.size_bytes > 0) {
            self.change(Log::start_segment)?;
        }
        compact(self, rules, now_ms)
    }

    pub fn repair(&self) {
        while self.0.borrow().needs_repair() {
            repair(self, &RULES.segments).unwrap();
        }
    }

    pub fn with_repair<T>(&self, read: impl Fn(&Log) -> io::Result<T>) -> T {
        self.inspect(&read).unwrap_or_else(|_| {
            self.repair();
            self.inspect(&read).unwrap()
        })
    }

    /// Reads as a committed consumer does, a batch at a time. Markers show as `|`.
    pub fn read(&self) -> Vec<(i64, String)> {
        let (mut offset, mut found) = (self.0.borrow().start_offset(), Vec::new());
        while offset < self.0.borrow().visible_end(Isolation::Committed) {
            let read = self.with_repair(|log| log.read(offset, 1, true, Isolation::Committed));
            let mut range = read.records.expect("a reader would stall here");
            let mut bytes = vec![0; range.size_bytes];
            range.take_into(&mut bytes).unwrap();
            let batch = Batch::parse(&bytes).unwrap();
            let header = &batch.header;
            let is_aborted = read
                .aborted
                .iter()
                .any(|&(id, first)| id == header.producer_id && first <= header.base_offset);
            for record in Records::new(header, &batch.unpack().unwrap()).map(Result::unwrap) {
                assert!(header.is_control() || record.timestamp == NOW);
                let shown = Vec::from_iter(
                    [record.key, record.value].into_iter().flatten().map(String::from_utf8_lossy),
                );
                if header.is_control() {
                    found.push((record.offset, "|".to_owned()));
                } else if !is_aborted {
                    found.push((record.offset, shown.join("=")));
                }
            }
            offset = header.last_offset() + 1;
        }
        found
    }

    pub fn shown(&self) -> String {
        Vec::from_iter(self.read().into_iter().map(|(offset, record)| format!("{offset}:{record}"))).join(" ")
    }

    /// What a consumer that builds a table ends up with.
    pub fn table(&self) -> BTreeMap<String, (i64, String)> {
        let mut table = BTreeMap::new();
        for (offset, record) in self.read() {
            match record.split_once('=') {
                Some((key, value)) => table.insert(key.to_owned(), (offset, value.to_owned())),
                None => table.remove(&record),
            };
        }
        table
    }
}

pub fn batch_of(codec: Codec, records: &str) -> Batch<'static> {
    let pairs = records
        .split(' ')
        .map(|record| record.split_once('=').map_or((record, None), |(key, value)| (key, Some(value))));
    samples::keyed(NOW, codec, &Vec::from_iter(pairs))
}
