//! Masking, at the one point where fetched batches become records.

use std::sync::Arc;

use super::cursor::Cursor;
use super::record::{Header, Masked, Record, RecordRef};

/// Rewrites every record of a cursor before any reader sees it.
pub trait RecordMask: Send + Sync {
    fn mask(&self, record: &RecordRef<'_>) -> Record;
}

impl std::fmt::Debug for dyn RecordMask {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("RecordMask")
    }
}

/// Every new cursor of a connection with masking rules has this mask. A reader that forgets about the rules
/// then gets only positions and times.
pub(super) struct HideAll;

impl RecordMask for HideAll {
    fn mask(&self, record: &RecordRef<'_>) -> Record {
        Record {
            partition: record.partition,
            offset: record.offset,
            timestamp: record.timestamp,
            key: record.key.map(|_| Vec::new()),
            value: record.value.map(|_| Vec::new()),
            headers: record.headers().map(|(name, _)| Header { name: name.to_vec(), value: None }).collect(),
            transaction_state: record.transaction_state,
            masked: Masked::Hidden,
        }
    }
}

impl Cursor {
    pub(in crate::client) fn set_mask(&mut self, mask: Option<Arc<dyn RecordMask>>) {
        self.mask = mask;
    }

    /// Reads the stored bytes. Only for a reader that passes on nothing of a record's content.
    pub(in crate::client) fn unmasked(self) -> Self {
        Self { mask: None, ..self }
    }
}
