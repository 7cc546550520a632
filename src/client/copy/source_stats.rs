//! A first pass over the records to be copied, to collect the figures that are checked against the target.

use std::collections::BTreeMap;

use super::framing::Framing;
use crate::client::connection::MaskMethod;
use crate::client::error::ClusterError;
use crate::client::kafka::{IsCancelled, Progress, Reading, RecordRef, TransactionState};
use crate::client::messages::{Decoders, ScanStats, Selection};

#[derive(Default)]
pub struct SourceStats {
    pub count: u64,
    pub keyless: u64,
    pub partition_bytes: BTreeMap<i32, u64>,
    pub largest_bytes: usize,
    pub oldest_ms: Option<i64>,
    pub newest_ms: Option<i64>,
    /// Of keys and of values.
    pub framing: [Framing; 2],
    /// How the keys are masked, if they are.
    pub key_methods: Vec<MaskMethod>,
}

impl SourceStats {
    pub fn collect(
        selection: &Selection,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<(Self, ScanStats)>, ClusterError> {
        let mut whole = Self::default();
        let take = |part: Self, stats: &ScanStats| {
            whole.merge(part);
            on_progress(stats.progress);
            Ok(())
        };
        let reading = selection.scan(
            |part: &mut Self, record| part.note(record, &selection.decoders),
            take,
            is_cancelled,
        )?;
        whole.key_methods = selection.masks.key_methods();
        Ok(reading.map(|stats| (whole, stats)))
    }

    pub fn size_bytes(&self) -> u64 {
        self.partition_bytes.values().sum()
    }

    fn note(&mut self, record: &RecordRef<'_>, decoders: &Decoders) {
        if matches!(record.transaction_state, TransactionState::Unreadable(_)) {
            return;
        }
        let parts =
            record.headers().flat_map(|(name, value)| [Some(name), value]).chain([record.key, record.value]);
        let size_bytes: usize = parts.flatten().map(<[u8]>::len).sum();
        self.count += 1;
        self.keyless += u64::from(record.key.is_none());
        *self.partition_bytes.entry(record.partition).or_default() += size_bytes as u64;
        self.largest_bytes = self.largest_bytes.max(size_bytes);
        self.oldest_ms = self.oldest_ms.into_iter().chain(record.timestamp).min();
        self.newest_ms = self.newest_ms.max(record.timestamp);
        for (framing, (payload, decoder)) in
            self.framing.iter_mut().zip([(record.key, &decoders.key), (record.value, &decoders.value)])
        {
            if let Some(payload) = payload {
                framing.note(record, payload, decoder);
            }
        }
    }

    fn merge(&mut self, part: Self) {
        self.count += part.count;
        self.keyless += part.keyless;
        self.newest_ms = self.newest_ms.max(part.newest_ms);
        for (partition, bytes) in part.partition_bytes {
            *self.partition_bytes.entry(partition).or_default() += bytes;
        }
        self.largest_bytes = self.largest_bytes.max(part.largest_bytes);
        self.oldest_ms = self.oldest_ms.into_iter().chain(part.oldest_ms).min();
        self.framing.iter_mut().zip(part.framing).for_each(|(framing, more)| framing.merge(more));
    }
}
