//! Making a cursor: where each partition of a span begins and ends at this moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::IsCancelled;
use super::cursor::{Cursor, End, Span, Start, no_such_partition};
use super::fetcher::{Fetcher, Isolation, OffsetRanges};
use super::gaps::{ALL_OFFSETS, Cause, Gaps};
use super::mask::HideAll;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::kafka::configs::Resource;
use crate::client::kafka::listing::Listing;
use crate::client::kafka::offsets::{EARLIEST, LATEST, Offsets};
use crate::client::kafka::retry::Retry;
use crate::common::limits::{BROKER_CLOCK_SKEW_MS, ELECTION_TIMEOUT};

struct Pinned {
    first: i64,
    start: i64,
    end: End,
}

impl Cluster {
    pub fn cursor(
        &self,
        topic: &str,
        span: &Span,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Cursor, ClusterError> {
        let (mut pinned, mut retry) = (BTreeMap::new(), Retry::for_up_to(ELECTION_TIMEOUT));
        let (listing, failure) = loop {
            let listing = match self.locate_partitions(topic, &span.partitions) {
                // A cluster that has never answered is not worth waiting for.
                Err(error) if error.kind == ErrorKind::Unreachable && self.id().is_some() && retry.wait() => {
                    continue;
                }
                located => located?,
            };
            let mut rest = listing.clone();
            rest.topics[0].partitions.retain(|partition| !pinned.contains_key(&partition.number));
            let failure = self.pin(rest, span, &mut pinned);
            let is_final = failure.as_ref().is_some_and(|failure| failure.kind != ErrorKind::Unreachable);
            if pinned.len() >= listing.topics[0].partitions.len()
                || is_final
                || is_cancelled()
                || !retry.wait()
            {
                break (listing, failure);
            }
        };
        let mut gaps = Gaps::default();
        match failure {
            Some(failure) if pinned.is_empty() => return Err(failure),
            failure => gaps.failure = failure.map(|failure| failure.message),
        }
        let missing =
            || listing.topics[0].partitions.iter().filter(|known| !pinned.contains_key(&known.number));
        for partition in missing() {
            gaps.add(Cause::NoAnswer, partition.number, ALL_OFFSETS);
            gaps.failure.get_or_insert_with(|| listing.advice_for(missing()));
        }
        let held = pinned.iter().filter(|(_, Pinned { end, .. })| end.stable < end.high);
        let mut cursor = Cursor {
            topic: topic.to_owned(),
            is_backwards: span.start == Start::Newest,
            unread: pinned.iter().map(|(number, pinned)| (*number, pinned.start..pinned.end.high)).collect(),
            edges: pinned.iter().map(|(number, pinned)| (*number, pinned.first..pinned.end.high)).collect(),
            gaps,
            stops: held.map(|(number, pinned)| (*number, pinned.end.stable)).collect(),
            takes_new_partitions: false,
            is_read_in_step: false,
            mask: (!self.access.connection.masking.is_empty()).then(|| Arc::new(HideAll) as _),
            listing: Arc::new(listing),
            shows_uncommitted: span.shows_uncommitted,
            during: span.from.unwrap_or(i64::MIN)..span.until.unwrap_or(i64::MAX),
            ends: Arc::new(pinned.iter().map(|(number, pinned)| (*number, pinned.end)).collect()),
        };
        if let Some(until) = span.until.filter(|_| self.uses_log_append_time(topic)) {
            self.end_at_time(&mut cursor, until, is_cancelled)?;
        }
        Ok(cursor)
    }

    /// Adds the partitions that answer to `pinned`, and returns the first error among the others.
    fn pin(
        &self,
        mut listing: Listing,
        span: &Span,
        pinned: &mut BTreeMap<i32, Pinned>,
    ) -> Option<ClusterError> {
        let (topic, mut failure) = (listing.topics[0].name.clone(), None);
        let listed_epochs: BTreeMap<i32, i32> = listing.topics[0]
            .partitions
            .iter()
            .map(|partition| (partition.number, partition.leader_epoch))
            .collect();
        let mut keep = |mut offsets: Offsets, listing: &mut Listing| {
            let found = offsets.found.remove(&topic).unwrap_or_default();
            // A broker that does not answer costs one time-out, and not one for each request.
            listing.topics[0].partitions.retain(|partition| found.contains_key(&partition.number));
            failure = failure.take().or(offsets.failure);
            (found, offsets.epochs.remove(&topic).unwrap_or_default())
        };
        // No broker can look up a time before 1970.
        let from = span.from.filter(|time| *time >= 0);
        // The end is requested before any time. Otherwise a record written after a failed lookup would lie
        // before the end. The log's start need not wait for it.
        let (mut ends, mut log_starts) = Default::default();
        std::thread::scope(|scope| {
            if from.is_none() {
                scope.spawn(|| log_starts = self.offsets(&listing, EARLIEST, false));
            }
            ends = self.offsets(&listing, LATEST, false);
        });
        let (highs, epochs) = keep(ends, &mut listing);
        let firsts = from.map_or(log_starts, |time| self.offsets(&listing, time, false));
        let (firsts, _) = keep(firsts, &mut listing);
        let starts = match span.start {
            Start::Time(time @ 0..) => Some(keep(self.offsets(&listing, time, false), &mut listing).0),
            _ => None,
        };
        // The last stable offset is requested last, so that records written in between do not seem to be
        // held back.
        let (stables, _) = keep(self.offsets(&listing, LATEST, true), &mut listing);
        for (number, stable) in stables {
            let (Some(&first), Some(&high)) = (firsts.get(&number), highs.get(&number)) else { continue };
            // A negative offset says that no record is that late.
            let within = |offset: i64| if offset < 0 { high } else { offset.min(high) };
            let first = within(first);
            let start = match (span.start, &starts) {
                (Start::Offset(offset), _) => offset.min(high),
                (_, Some(starts)) => starts.get(&number).map_or(first, |start| within(*start)),
                (_, None) => first,
            };
            let listed = listed_epochs.get(&number).copied().filter(|epoch| *epoch >= 0);
            let epoch = listed.map_or(-1, |listed| listed.max(epochs.get(&number).copied().unwrap_or(-1)));
            let end = End { stable: stable.min(high), high, epoch };
            pinned.insert(number, Pinned { first, start: start.max(first), end });
        }
        failure
    }

    pub(super) fn locate_partitions(&self, topic: &str, chosen: &[i32]) -> Result<Listing, ClusterError> {
        let mut listing = self.locate(topic)?;
        let partitions = &mut listing.topics[0].partitions;
        if let Some(number) =
            chosen.iter().find(|number| !partitions.iter().any(|known| known.number == **number))
        {
            return Err(no_such_partition(topic, *number, partitions.len()));
        }
        partitions.retain(|partition| chosen.is_empty() || chosen.contains(&partition.number));
        Ok(listing)
    }

    fn uses_log_append_time(&self, topic: &str) -> bool {
        let configs = self.describe_configs(&Resource::Topic(topic.to_owned())).unwrap_or_default();
        let kind = configs.iter().find(|entry| entry.name == "message.timestamp.type");
        kind.is_some_and(|kind| kind.value.as_deref() == Some("LogAppendTime"))
    }

    /// Producers may stamp any time at any offset, so a time range is read to the partition's end.
    /// Only the times that brokers stamp never go back, and there the range ends soon after `until`.
    fn end_at_time(
        &self,
        cursor: &mut Cursor,
        until: i64,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let too_late = until.saturating_add(BROKER_CLOCK_SKEW_MS).max(0);
        let cuts =
            self.offsets(&cursor.listing, too_late, false).found.remove(&cursor.topic).unwrap_or_default();
        let is_inside = |(number, cut): &(i32, i64)| {
            cursor.unread.get(number).is_some_and(|unread| (0..unread.end).contains(cut))
        };
        let mut wants: OffsetRanges =
            cuts.into_iter().filter(is_inside).map(|(number, cut)| (number, cut..cut + 1)).collect();
        let mut fetcher = Fetcher::new(self, cursor, Isolation::ReadUncommitted, is_cancelled);
        while !wants.is_empty() && !is_cancelled() {
            for chunk in fetcher.advance(&mut wants, 1)? {
                // The topic may have used CreateTime when this batch was written.
                if chunk.batches.first().is_some_and(|batch| batch.header.has_log_append_time()) {
                    for ranges in [&mut cursor.unread, &mut cursor.edges] {
                        let cut = |range: &mut std::ops::Range<i64>| {
                            range.end = chunk.offsets.start.max(range.start)
                        };
                        ranges.entry(chunk.partition).and_modify(cut);
                    }
                }
            }
        }
        Ok(())
    }
}
