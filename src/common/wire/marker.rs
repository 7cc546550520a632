//! The control batch that ends a transaction on a partition.

use serde::{Deserialize, Serialize};

use super::batch::{Batch, BatchHeader};
use super::records::{Records, put_record};

/// All brokers share one store of transactions, so there is no former coordinator to fence, and this never rises.
pub const COORDINATOR_EPOCH: i32 = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Abort = 0,
    Commit = 1,
}

impl Outcome {
    /// What `batch` marks, if it is a marker.
    pub fn of(batch: &Batch<'_>) -> Option<Self> {
        if !batch.header.is_control() {
            return None;
        }
        match Records::new(&batch.header, &batch.body).next()?.ok()?.key? {
            [_, _, 0, 0] => Some(Self::Abort),
            [_, _, 0, 1] => Some(Self::Commit),
            _ => None,
        }
    }

    pub fn marker(self, producer_id: i64, producer_epoch: i16, now_ms: i64) -> Batch<'static> {
        // Both start with a version of 0.
        let key = [0, 0, 0, self as u8];
        let value = [&[0, 0], &COORDINATOR_EPOCH.to_be_bytes()[..]].concat();
        let mut body = Vec::new();
        put_record(&mut body, 0, 0, Some(&key), Some(&value));

        let mut header = BatchHeader::default();
        header.set_control();
        (header.producer_id, header.producer_epoch) = (producer_id, producer_epoch);
        (header.base_timestamp, header.max_timestamp, header.record_count) = (now_ms, now_ms, 1);
        let mut batch = Batch { header, body: body.into() };
        batch.seal();
        batch
    }
}
