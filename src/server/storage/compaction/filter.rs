//! What compaction keeps of each batch.

use std::collections::HashSet;
use std::io;

use super::keys::Keys;
use crate::common::wire::batch::{Batch, BatchHeader, NO_TIMESTAMP};
use crate::common::wire::compression::Codec;
use crate::common::wire::records::{Record, Records};
use crate::server::storage::aborted::Aborted;
use crate::server::storage::cursor::damage;

/// Aborted transactions, sorted by producer and offset.
pub struct AbortedSpans(Vec<Aborted>);

impl AbortedSpans {
    pub fn new(mut aborted: Vec<Aborted>) -> Self {
        aborted.sort_by_key(|aborted| (aborted.producer_id, aborted.last_offset));
        Self(aborted)
    }

    pub fn holding(&self, header: &BatchHeader) -> Option<Aborted> {
        let place = (header.producer_id, header.base_offset);
        let at = self.0.partition_point(|aborted| (aborted.producer_id, aborted.last_offset) < place);
        self.0.get(at).copied().filter(|aborted| {
            header.is_transactional() && aborted.producer_id == place.0 && aborted.first_offset <= place.1
        })
    }

    pub fn ended_by(&self, header: &BatchHeader) -> Option<Aborted> {
        self.holding(header).filter(|_| header.is_control())
    }
}

pub enum Filtered {
    Whole,
    Changed(Batch<'static>),
    Gone,
}

/// Must see the batches in order, from the log's start.
#[derive(Clone)]
pub struct RecordFilter<'a> {
    keys: &'a Keys,
    /// Where each known producer's newest batch starts. Recovery learns its sequence from that.
    last_batches: &'a HashSet<i64>,
    /// Producers with batches left in their current transaction, whose marker must stay too.
    unmarked: HashSet<i64>,
    now_ms: i64,
    new_horizon_ms: i64,
    pub next_horizon_ms: Option<i64>,
}

impl<'a> RecordFilter<'a> {
    pub fn new(
        keys: &'a Keys,
        last_batches: &'a HashSet<i64>,
        now_ms: i64,
        rules: &super::CompactionRules,
    ) -> Self {
        let new_horizon_ms = now_ms.saturating_add(rules.delete_retention_ms);
        let now_ms = now_ms.saturating_add(rules.ahead_ms);
        Self { keys, last_batches, unmarked: HashSet::new(), now_ms, new_horizon_ms, next_horizon_ms: None }
    }

    /// `segment_end` is where the segment being written must end. A batch always reaches there,
    /// so that readers and recovery meet no gap between segments.
    pub fn filter_batch(
        &mut self,
        batch: &Batch<'_>,
        aborted: &AbortedSpans,
        segment_end: i64,
    ) -> io::Result<Filtered> {
        let header = &batch.header;
        if header.is_control() && self.unmarked.remove(&header.producer_id) {
            return Ok(Filtered::Whole);
        }
        let filtered = if !header.is_control() && aborted.holding(header).is_some() {
            Filtered::Gone
        } else {
            self.filter_records(batch)?
        };
        let is_last_of_producer = self.last_batches.contains(&header.base_offset);
        let is_gone = matches!(filtered, Filtered::Gone);
        if header.is_transactional() && !header.is_control() && (!is_gone || is_last_of_producer) {
            self.unmarked.insert(header.producer_id);
        }
        if !is_gone || !is_last_of_producer && header.last_offset() + 1 < segment_end {
            return Ok(filtered);
        }
        if header.record_count == 0 && is_last_of_producer == (header.producer_id >= 0) {
            return Ok(Filtered::Whole);
        }
        let mut empty = if is_last_of_producer { *header } else { BatchHeader::default() };
        (empty.base_offset, empty.last_offset_delta) = (header.base_offset, header.last_offset_delta);
        (empty.leader_epoch, empty.record_count, empty.max_timestamp) =
            (header.leader_epoch, 0, NO_TIMESTAMP);
        Ok(Filtered::Changed(Batch::pack(empty, Codec::None, &[])?))
    }

    /// Tombstones and spent markers are given a horizon when first met, and go once it has passed.
    fn filter_records(&mut self, batch: &Batch<'_>) -> io::Result<Filtered> {
        let (mut header, plain) = (batch.header, batch.unpack().map_err(damage)?);
        let is_passing = |record: &Record<'_>| batch.header.is_control() || record.value.is_none();
        let has_expired = header.delete_horizon_ms().is_some_and(|horizon| horizon <= self.now_ms);
        let mut kept = Vec::new();
        for record in Records::new(&header, &plain) {
            let record = record.map_err(damage)?;
            if (header.is_control() || self.keys.is_latest(&record)) && !(has_expired && is_passing(&record))
            {
                kept.push(record);
            }
        }
        let Some(max_timestamp) = kept.iter().map(|record| record.timestamp).max() else {
            return Ok(Filtered::Gone);
        };
        if kept.iter().any(is_passing) {
            let horizon = header.delete_horizon_ms().unwrap_or(self.new_horizon_ms);
            header.set_delete_horizon(Some(horizon));
            self.next_horizon_ms = Some(self.next_horizon_ms.map_or(horizon, |next| next.min(horizon)));
        }
        header.record_count = kept.len() as i32;
        if header == batch.header {
            return Ok(Filtered::Whole);
        }
        header.max_timestamp = max_timestamp;
        let mut records = Vec::new();
        kept.iter().for_each(|record| record.put(&mut records, &header));
        Ok(Filtered::Changed(Batch::pack(header, header.codec().map_err(damage)?, &records)?))
    }
}
