//! Following a topic as records arrive.

use std::time::{Duration, Instant};

use super::fetcher::{Fetcher, Wants};
use super::{Chunk, Cursor, IsCancelled};
use crate::cluster::{Cluster, ClusterError, Trouble};
use crate::limits::{FETCH_REPLY_BYTES, PARTITION_CHECK_INTERVAL, TAIL_WAIT};

impl Cluster {
    /// Reads on from where a forward cursor stands, until it is cancelled. `take` is also called
    /// when nothing has come for a while. A lost connection is made again, however long that takes.
    pub fn follow(
        &self,
        cursor: &Cursor,
        mut take: impl FnMut(&[Chunk]) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let mut wants: Wants =
            cursor.unread.iter().map(|(number, unread)| (*number, unread.start..i64::MAX)).collect();
        let mut fetcher = Fetcher::new(self, cursor, is_cancelled);
        fetcher.wait = TAIL_WAIT;
        let (mut known, mut checked_at) = (cursor.listing.topics[0].partitions.len(), Instant::now());
        while !is_cancelled() && !wants.is_empty() {
            if cursor.takes_new_partitions && checked_at.elapsed() >= PARTITION_CHECK_INTERVAL {
                // If this fails, so does the fetch, which says why.
                let count =
                    self.locate(&cursor.topic).map_or(0, |listing| listing.topics[0].partitions.len());
                wants.extend((known..count).map(|number| (number as i32, 0..i64::MAX)));
                (known, checked_at) = (known.max(count), Instant::now());
            }
            match fetcher.advance(&mut wants, FETCH_REPLY_BYTES / 4) {
                Ok(chunks) => {
                    // A round lasts until every broker has answered, so an idle one must not hold up a busy one.
                    fetcher.wait = if chunks.is_empty() { TAIL_WAIT } else { Duration::from_millis(5) };
                    take(&chunks)?;
                }
                Err(error) if error.trouble == Trouble::Unreachable => {
                    tracing::warn!("{error} Hubdeck keeps trying.");
                    take(&[])?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
