//! What one fetch brought of one partition, opened only when and where it is looked at.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use bytes::Bytes;

use super::{RecordRef, Standing};
use crate::limits::UNPACKED_GROUP_BYTES;
use crate::wire::batch::{Batch, BatchError, BatchHeader};
use crate::wire::marker::Outcome;
use crate::wire::message_set;
use crate::wire::records::{Headers, Records};

pub struct Chunk {
    pub partition: i32,
    /// The offsets that it accounts for. Compaction and transactions leave some without a record.
    pub offsets: Range<i64>,
    pub(super) bytes: Bytes,
    /// The first offset and the producer of each aborted transaction, in order. `None` if the
    /// chunk lies past an open transaction, where the broker does not tell.
    pub(super) aborted: Option<Vec<(i64, i64)>>,
    pub(super) shows_uncommitted: bool,
    pub(super) during: Range<i64>,
}

/// A batch with its records decompressed.
struct Opened<'a> {
    header: BatchHeader,
    standing: Standing,
    plain: Cow<'a, [u8]>,
}

/// The whole entries at the start of fetched bytes, in any format, each with its last offset.
pub(super) fn entries(mut bytes: &[u8]) -> impl Iterator<Item = (i64, &[u8])> {
    std::iter::from_fn(move || {
        let (offset, rest) = bytes.split_first_chunk()?;
        let length = usize::try_from(i32::from_be_bytes(*rest.first_chunk()?)).ok()?;
        let entry = bytes.split_off(..12 + length)?;
        // In the old formats the offset in front is already the last.
        Some((
            BatchHeader::parse(entry).map_or(i64::from_be_bytes(*offset), |header| header.last_offset()),
            entry,
        ))
    })
}

impl Chunk {
    pub fn size_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Hands over the records in order, in groups of a bounded size.
    pub fn visit<E>(&self, mut take: impl FnMut(&[RecordRef<'_>]) -> Result<(), E>) -> Result<(), E> {
        let mut aborted = self.aborted.iter().flatten().peekable();
        let mut aborting = HashSet::new();
        let (mut group, mut group_bytes) = (Vec::new(), 0);
        for (last_offset, entry) in entries(&self.bytes) {
            while let Some((_, producer)) = aborted.next_if(|(first_offset, _)| *first_offset <= last_offset)
            {
                aborting.insert(*producer);
            }
            let opened = self.open(entry, last_offset, &mut aborting).unwrap_or_else(|error| {
                let mut header = BatchHeader::default();
                header.base_offset = last_offset;
                header.max_timestamp = BatchHeader::parse(entry).map_or(-1, |known| known.max_timestamp);
                Some(Opened { header, standing: Standing::Unreadable(reason(&error)), plain: entry.into() })
            });
            group_bytes += opened.as_ref().map_or(0, |opened| opened.plain.len());
            group.extend(opened);
            let is_last = last_offset.saturating_add(1) >= self.offsets.end;
            if is_last {
                break;
            }
            if group_bytes >= UNPACKED_GROUP_BYTES {
                self.hand_over(&group, &mut take)?;
                (group, group_bytes) = (Vec::new(), 0);
            }
        }
        self.hand_over(&group, &mut take)
    }

    /// `None` for a batch of which nothing is to be seen.
    fn open<'a>(
        &self,
        entry: &'a [u8],
        last_offset: i64,
        aborting: &mut HashSet<i64>,
    ) -> Result<Option<Opened<'a>>, BatchError> {
        let batch = match message_set::is_message_set(entry) {
            true => {
                let mut batch = message_set::to_batch(entry)?;
                batch.header.base_offset = last_offset.saturating_sub(batch.header.last_offset_delta.into());
                batch
            }
            false => Batch::parse(entry)?,
        };
        let header = batch.header;
        if header.is_control() {
            if Outcome::of(&batch) == Some(Outcome::Abort) {
                aborting.remove(&header.producer_id);
            }
            return Ok(None);
        }
        let standing = match header.is_transactional() {
            true if self.aborted.is_none() => Standing::Undecided,
            true if aborting.contains(&header.producer_id) => Standing::Aborted,
            _ => Standing::Committed,
        };
        if standing != Standing::Committed && !self.shows_uncommitted {
            return Ok(None);
        }
        let plain = match batch.body {
            Cow::Borrowed(body) => header.codec()?.decompress(body)?,
            Cow::Owned(body) => Cow::Owned(header.codec()?.decompress(&body)?.into_owned()),
        };
        Ok(Some(Opened { header, standing, plain }))
    }

    fn hand_over<E>(
        &self,
        group: &[Opened<'_>],
        take: &mut impl FnMut(&[RecordRef<'_>]) -> Result<(), E>,
    ) -> Result<(), E> {
        /// Keeps the list small beside the bytes, also when each record is a few bytes.
        const RECORDS_AT_ONCE: usize = 16_384;
        let mut records = group.iter().flat_map(|opened| self.records_of(opened)).filter(|record| {
            self.offsets.contains(&record.offset) && self.during.contains(&record.timestamp.unwrap_or(-1))
        });
        loop {
            let some: Vec<RecordRef<'_>> = records.by_ref().take(RECORDS_AT_ONCE).collect();
            if some.is_empty() {
                return Ok(());
            }
            take(&some)?;
        }
    }

    fn records_of<'a>(&self, opened: &'a Opened<'_>) -> impl Iterator<Item = RecordRef<'a>> {
        let (header, partition) = (opened.header, self.partition);
        let time = |timestamp: i64| (timestamp != -1).then_some(timestamp);
        let whole = move |standing: Standing| RecordRef {
            partition,
            offset: header.last_offset(),
            timestamp: time(header.max_timestamp),
            key: None,
            value: Some(&opened.plain),
            standing,
            encoded_headers: Headers::default(),
            listed_headers: &[],
        };
        // A header that counts no records makes unreadable bytes yield a single error.
        Records::new(&header, &opened.plain).map(move |record| match (record, opened.standing) {
            (Ok(record), standing) => RecordRef {
                offset: record.offset,
                timestamp: time(record.timestamp),
                key: record.key,
                value: record.value,
                encoded_headers: record.headers,
                ..whole(standing)
            },
            (Err(_), standing @ Standing::Unreadable(_)) => whole(standing),
            (Err(error), _) => whole(Standing::Unreadable(reason(&error))),
        })
    }
}

fn reason(error: &BatchError) -> &'static str {
    match error {
        BatchError::Checksum => "the batch fails its checksum",
        BatchError::Compression(_) => "the batch cannot be decompressed, or expands too far",
        BatchError::UnknownCodec => "the batch names an unknown compression codec",
        BatchError::Format(_) => "the batch has an unknown format",
        BatchError::Truncated | BatchError::Record => "a record in the batch is malformed",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::wire::batch::samples::{batch, bytes, in_transaction};

    fn chunk(
        batches: Vec<Batch<'static>>,
        aborted: Option<Vec<(i64, i64)>>,
        shows_uncommitted: bool,
    ) -> Chunk {
        let (mut all, mut next) = (Vec::new(), 0);
        for mut batch in batches {
            batch.header.base_offset = next;
            next = batch.header.last_offset() + 1;
            all.extend(bytes(&batch));
        }
        let during = i64::MIN..i64::MAX;
        Chunk { partition: 0, offsets: 0..next, bytes: all.into(), aborted, shows_uncommitted, during }
    }

    fn seen(chunk: &Chunk) -> Vec<(i64, Standing)> {
        let mut seen = Vec::new();
        let Ok(()) = chunk.visit(|records| {
            seen.extend(records.iter().map(|record| (record.offset, record.standing)));
            Ok::<(), std::convert::Infallible>(())
        });
        seen
    }

    #[test]
    fn an_abort_covers_its_own_producer_up_to_its_marker() {
        use Standing::*;
        let batches = || {
            vec![
                in_transaction(batch(0, &["a"]), 7, 0, 0),
                in_transaction(batch(0, &["b"]), 8, 0, 0),
                Outcome::Abort.marker(7, 0, 0),
                in_transaction(batch(0, &["c"]), 7, 0, 1),
            ]
        };
        assert_eq!(seen(&chunk(batches(), Some(vec![(0, 7)]), false)), [(1, Committed), (3, Committed)]);
        assert_eq!(
            seen(&chunk(batches(), Some(vec![(0, 7)]), true)),
            [(0, Aborted), (1, Committed), (3, Committed)]
        );
        assert_eq!(seen(&chunk(batches(), None, true)), [(0, Undecided), (1, Undecided), (3, Undecided)]);
    }

    #[test]
    fn a_damaged_batch_is_one_row_and_the_rest_is_read() {
        let mut damaged = batch(0, &["b", "c"]);
        damaged.body.to_mut()[3] ^= 1;
        let chunk = chunk(vec![batch(0, &["a"]), damaged, batch(0, &["d"])], Some(Vec::new()), false);
        let unreadable = Standing::Unreadable("the batch fails its checksum");
        assert_eq!(seen(&chunk), [(0, Standing::Committed), (2, unreadable), (3, Standing::Committed)]);
    }

    proptest! {
        #[test]
        fn no_damage_makes_it_panic(at in 0usize..200, byte: u8) {
            let mut chunk = chunk(vec![batch(0, &["a", "b"]), batch(0, &["c"])], Some(Vec::new()), false);
            let mut damaged = chunk.bytes.to_vec();
            let at = at % damaged.len();
            damaged[at] = byte;
            chunk.bytes = damaged.into();
            prop_assert!(seen(&chunk).len() <= 3);
        }
    }
}
