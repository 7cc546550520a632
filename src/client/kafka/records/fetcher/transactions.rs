//! The outcome of transactions past the last stable offset, which a broker does not report. It is taken
//! from the markers that follow them in the log.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::{Fetcher, Isolation, OffsetRanges};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::client::kafka::direct::Target;
use crate::client::kafka::records::IsCancelled;
use crate::client::kafka::records::batches::Fetched;
use crate::client::kafka::records::chunk::Chunk;
use crate::client::kafka::records::cursor::Cursor;
use crate::client::kafka::records::gaps::Cause;
use crate::client::kafka::records::record::TransactionState;
use crate::common::limits::FETCH_REPLY_BYTES;
use crate::common::wire::marker::Outcome;
use crate::common::wire::messages::describe_producers_request::{DescribeProducersRequestData, TopicRequest};
use crate::common::wire::text;

pub struct Markers<'a> {
    cluster: &'a Cluster,
    is_cancelled: IsCancelled<'a>,
    /// Reads ahead of the records.
    fetcher: Option<Box<Fetcher<'a>>>,
    partitions: HashMap<i32, PartitionMarkers>,
}

#[derive(Default)]
struct PartitionMarkers {
    /// Markers from this offset on do not count.
    end: i64,
    scanned: Range<i64>,
    /// By producer and offset.
    markers: BTreeMap<(i64, i64), Outcome>,
    /// Where each producer's open transaction begins. `None` until the broker has been asked.
    open: Option<HashMap<i64, i64>>,
    /// Why the log cannot be read past `scanned`.
    failure: Option<Cause>,
}

impl PartitionMarkers {
    fn add(&mut self, chunk: &Chunk) {
        let markers = chunk.batches.iter().filter(|batch| batch.offsets.start < self.end);
        let markers = markers
            .filter_map(|batch| Some(((batch.header.producer_id, batch.offsets.start), batch.marker()?)));
        self.markers.extend(markers.collect::<Vec<_>>());
        self.scanned.end = self.scanned.end.max(chunk.offsets.end);
    }

    /// `None` if more of the log has to be read first.
    fn transaction_state(&self, batch: &Fetched) -> Option<TransactionState> {
        let (producer, offset) = (batch.header.producer_id, batch.offsets.start);
        let first_open = self.open.as_ref().and_then(|open| open.get(&producer));
        match self.markers.range((producer, offset)..=(producer, i64::MAX)).next() {
            Some((_, Outcome::Commit)) => Some(TransactionState::Committed),
            Some((_, Outcome::Abort)) => Some(TransactionState::Aborted),
            None if self.scanned.end >= self.end || first_open.is_some_and(|first| *first <= offset) => {
                Some(TransactionState::Undecided)
            }
            None => None,
        }
    }
}

impl<'a> Markers<'a> {
    pub fn new(cluster: &'a Cluster, is_cancelled: IsCancelled<'a>) -> Self {
        Self { cluster, is_cancelled, fetcher: None, partitions: HashMap::new() }
    }

    /// Gives each transactional batch the state that it had when the log ended at `end`. A batch whose
    /// marker cannot be read becomes a gap.
    pub fn decide(&mut self, cursor: &Cursor, chunk: &mut Chunk, end: i64) -> Result<(), ClusterError> {
        if !chunk.batches.iter().any(Fetched::is_transactional_data) {
            return Ok(());
        }
        let (number, start) = (chunk.partition, chunk.offsets.start);
        let is_useful = |known: &PartitionMarkers| {
            known.end == end && (known.scanned.start..=known.scanned.end).contains(&start)
        };
        let earlier = self.partitions.remove(&number).filter(is_useful);
        let mut known =
            earlier.unwrap_or(PartitionMarkers { end, scanned: start..start, ..PartitionMarkers::default() });
        known.markers.retain(|(_, offset), _| *offset >= start);
        known.scanned.start = start;
        known.add(chunk);

        let mut batches = Vec::with_capacity(chunk.batches.len());
        for mut batch in std::mem::take(&mut chunk.batches) {
            if batch.is_transactional_data() {
                match self.look_ahead(cursor, number, &mut known, &batch)? {
                    Ok(transaction_state) => batch.transaction_state = transaction_state,
                    Err(cause) => {
                        chunk.gaps.add(cause, number, batch.offsets);
                        continue;
                    }
                }
            }
            batches.push(batch);
        }
        chunk.batches = batches;
        self.partitions.insert(number, known);
        Ok(())
    }

    fn look_ahead(
        &mut self,
        cursor: &Cursor,
        number: i32,
        known: &mut PartitionMarkers,
        batch: &Fetched,
    ) -> Result<Result<TransactionState, Cause>, ClusterError> {
        let (cluster, is_cancelled) = (self.cluster, self.is_cancelled);
        loop {
            if let Some(outcome) = known.transaction_state(batch).map(Ok).or(known.failure.map(Err)) {
                return Ok(outcome);
            }
            let fetcher = self.fetcher.get_or_insert_with(|| {
                Box::new(Fetcher::new(cluster, cursor, Isolation::ReadUncommitted, is_cancelled))
            });
            if known.open.is_none() {
                known.open = Some(fetcher.open_transactions(number).unwrap_or_default());
                continue;
            }
            let mut wants = OffsetRanges::from([(number, known.scanned.end..known.end)]);
            let chunks = fetcher.advance(&mut wants, FETCH_REPLY_BYTES / 4)?;
            known.failure = chunks.is_empty().then_some(Cause::NoAnswer);
            for chunk in &chunks {
                known.failure = known.failure.or(chunk.gaps.first_cause());
                if known.failure.is_none() {
                    known.add(chunk);
                }
            }
        }
    }
}

impl Fetcher<'_> {
    /// Avoids reading to the end of the log for a marker that is not there. Needs Kafka 2.8 or later.
    fn open_transactions(&self, number: i32) -> Option<HashMap<i64, i64>> {
        let topic =
            TopicRequest::default().with_name(text(&self.cursor.topic)).with_partition_indexes(vec![number]);
        let request = DescribeProducersRequestData::default().with_topics(vec![topic]);
        let answer =
            self.cluster.direct.call(Target::Broker(self.leader_of(number)?), 0..=0, |_| request).ok()?;
        let producers =
            answer.topics.iter().flat_map(|topic| &topic.partitions).flat_map(|part| &part.active_producers);
        let open = producers.filter(|producer| producer.current_txn_start_offset >= 0);
        Some(open.map(|producer| (producer.producer_id, producer.current_txn_start_offset)).collect())
    }
}
