//! Reading for a client before Kafka 0.11, which needs its records as a message set.

use super::fetch::Limit;
use crate::common::wire::ErrorCode;
use crate::common::wire::batch::{Batch, BatchError};
use crate::common::wire::compression::Codec;
use crate::common::wire::message_set::{OldFormat, put_message};
use crate::common::wire::records::Records;
use crate::server::broker::Refusal;
use crate::server::broker::partition::Partition;
use crate::server::storage::Isolation;

const TIMESTAMPS_FROM: i16 = 2;
/// Before this, a message beyond the limit is sent cut short, which is how the client learns of it.
const OVERSIZED_FROM: i16 = 3;

/// The messages from `offset` on, and whether they reach the log's end.
pub fn read(
    partition: &Partition,
    mut offset: i64,
    limit: Limit,
    version: i16,
) -> Result<(Vec<u8>, bool), Refusal> {
    let format =
        if version < TIMESTAMPS_FROM { OldFormat::WithoutTimestamps } else { OldFormat::WithTimestamps };
    let mut set = Vec::new();
    // Markers and emptied batches give no message, and the client could not step over them.
    loop {
        let read = partition.log()?.read(offset, limit.max_bytes, true, Isolation::Uncommitted)?;
        let Some(mut range) = read.records else { return Ok((set, true)) };
        let mut stored = vec![0; range.size_bytes];
        range.take_into(&mut stored)?;
        let (mut rest, first_offset) = (&stored[..], offset);
        while !rest.is_empty() {
            let batch = match Batch::parse(rest) {
                Err(BatchError::Truncated) if offset > first_offset => break,
                parsed => parsed?,
            };
            if batch.header.codec()? == Codec::Zstd {
                let refusal = Refusal::new(
                    ErrorCode::UnsupportedCompressionType,
                    "zstd needs Fetch version 10 or later.",
                );
                return if set.is_empty() { Err(refusal) } else { Ok((set, false)) };
            }
            for record in Records::new(&batch.header, &batch.unpack()?).filter(|_| !batch.header.is_control())
            {
                let (record, fitting_bytes) = (record?, set.len());
                if record.offset >= offset {
                    put_message(&mut set, format, &batch.header, &record);
                }
                if set.len() > limit.max_bytes {
                    set.truncate(match fitting_bytes {
                        0 if version < OVERSIZED_FROM && !limit.is_reduced => limit.max_bytes,
                        0 if limit.at_least_one => set.len(),
                        _ => fitting_bytes,
                    });
                    return Ok((set, false));
                }
            }
            (offset, rest) = (batch.header.last_offset() + 1, &rest[batch.header.size_bytes..]);
        }
        if !set.is_empty() || read.reaches_end {
            return Ok((set, read.reaches_end));
        }
    }
}
