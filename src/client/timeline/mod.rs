//! A topic's messages over time: estimated from offsets at once, or counted by reading them.

mod buckets;

use std::ops::Range;
use std::sync::Arc;

pub use buckets::{Grid, TimeCounts, describe_untimed};

use crate::client::error::ClusterError;
use crate::client::kafka::{
    Cluster, IsCancelled, Progress, Reading, Record, RecordRef, Span, Start, TimeIndex, TransactionState,
};
use crate::client::messages::{Formats, Query, ScanStats, Selection, refusal};
use crate::common::limits::{
    TIMELINE_BUCKETS, TIMELINE_BUCKETS_MAX, TIMELINE_LOOKUPS, TIMELINE_TOLERANCE_DIVISOR,
};
use crate::common::units::{format_count, format_duration};
use buckets::union;

pub const WHY_ESTIMATED: &str = "The counts of messages are estimated from offsets. Compaction and transactions \
    make them too high. A message whose timestamp is out of order is counted at the latest timestamp before \
    it in its partition.";
pub const NOTHING_ESTIMATED: &str =
    "The estimate finds no messages in this range. It can miss those whose timestamps are out of order.";

/// What a timeline covers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    pub topic: String,
    /// Its start is always the oldest record.
    pub span: Span,
    /// `None` picks a round step.
    pub step_ms: Option<i64>,
    /// With a step of 1 ms.
    pub grid: Grid,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Timeline {
    /// In order, with no holes. Empty if no record in the scope has a time.
    pub buckets: Vec<Bucket>,
    pub step_ms: i64,
    pub is_estimate: bool,
    /// The messages that have no timestamp, if they were counted.
    pub untimed: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bucket {
    pub times: Range<i64>,
    pub messages: u64,
}

impl Scope {
    pub fn new(topic: &str, span: &Span, now: &jiff::Zoned) -> Self {
        let from = if let Start::Time(time) = span.start { span.from.max(Some(time)) } else { span.from };
        Self {
            topic: topic.to_owned(),
            span: Span { start: Start::Oldest, from, ..span.clone() },
            step_ms: None,
            grid: Grid::new(now),
        }
    }

    /// For counting the hits of a search.
    pub fn empty_counts(&self) -> TimeCounts {
        TimeCounts::new(self.grid.with_step(self.step_ms.unwrap_or(1)))
    }

    /// Takes a few round trips, however many records there are. The buckets also cover `hits`.
    pub fn estimate(
        &self,
        cluster: &Arc<Cluster>,
        hits: Option<&TimeCounts>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<Timeline>, ClusterError> {
        let index = TimeIndex::open(cluster, &self.topic, &self.span.partitions, is_cancelled)?;
        let last = match (index.first_time, index.greatest_time) {
            (Some(_), None) => self.newest_time(cluster, is_cancelled)?,
            (_, greatest) => greatest,
        };
        let stored = index.first_time.map(|first| first..last.unwrap_or(first).max(first).saturating_add(1));
        let count =
            (TIMELINE_LOOKUPS / index.partition_count()).clamp(TIMELINE_BUCKETS / 4, TIMELINE_BUCKETS);
        let (step_ms, edges) = self.edges(stored, hits, count)?;
        let mut asked = edges.clone();
        // Without the greatest time, the last bucket has to take any records that are later than the newest.
        if let Some(end) = asked.last_mut().filter(|end| Some(**end) != self.span.until) {
            *end = i64::MAX;
        }
        Ok(index.offsets_between(&asked, step_ms / TIMELINE_TOLERANCE_DIVISOR, is_cancelled)?.map(|counts| {
            let buckets = ranges(&edges).zip(counts).map(|(times, messages)| Bucket { times, messages });
            Timeline { buckets: buckets.collect(), step_ms, is_estimate: true, untimed: 0 }
        }))
    }

    /// The exact timeline of these messages. The buckets also cover `hits`.
    pub fn timeline_of(
        &self,
        messages: &TimeCounts,
        hits: Option<&TimeCounts>,
    ) -> Result<Timeline, ClusterError> {
        let (step_ms, edges) = self.edges(
            messages.times.clone(),
            [Some(messages), hits].into_iter().flatten(),
            TIMELINE_BUCKETS,
        )?;
        let buckets = ranges(&edges).map(|times| Bucket { messages: messages.within(&times), times });
        Ok(Timeline { buckets: buckets.collect(), step_ms, is_estimate: false, untimed: messages.untimed })
    }

    /// Reads the selection, and counts its hits by time.
    pub fn count(
        &self,
        selection: &Selection,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<(TimeCounts, ScanStats)>, ClusterError> {
        let mut counts = self.empty_counts();
        let take = |times: Vec<Option<i64>>, stats: &ScanStats| {
            counts.add(&times);
            on_progress(stats.progress);
            Ok(())
        };
        let reading = selection.scan(gather_time, take, is_cancelled)?;
        Ok(reading.map(|stats| (counts, stats)))
    }

    /// The time of the newest record, for brokers that cannot look up the greatest time.
    fn newest_time(
        &self,
        cluster: &Arc<Cluster>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Option<i64>, ClusterError> {
        let span =
            Span { partitions: self.span.partitions.clone(), shows_uncommitted: true, ..Span::default() };
        let query = Query { span, ..Query::default() };
        let selection =
            Selection::open(cluster.clone(), &self.topic, &query, &Formats::default(), drop, is_cancelled)?;
        let mut newest = None;
        let take = |record: Record| {
            newest = record.timestamp;
            Ok(false)
        };
        // A gap here can only shorten the axis. The counts come from the index, which has gaps of its own.
        let _ = selection.page(&selection.cursor, 1, take, drop, is_cancelled)?;
        Ok(newest)
    }

    /// The step and the edges of buckets that cover `stored` and `counts`, as far as those are in the scope.
    fn edges<'a>(
        &self,
        stored: Option<Range<i64>>,
        counts: impl IntoIterator<Item = &'a TimeCounts>,
        count: usize,
    ) -> Result<(i64, Vec<i64>), ClusterError> {
        let (mut grid, mut times) = (self.empty_counts().grid, stored);
        for counts in counts {
            grid.step_ms = grid.step_ms.max(counts.grid.step_ms);
            times = union(times, counts.times.clone());
        }
        let (from, until) = (self.span.from.unwrap_or(i64::MIN), self.span.until.unwrap_or(i64::MAX));
        let times = times.map(|times| times.start.max(from)..times.end.min(until));
        let Some(times) = times.filter(|times| !times.is_empty()) else {
            return Ok((grid.step_ms, Vec::new()));
        };
        let grid = self.step_ms.map_or(grid.fitted(&times, count), |step_ms| grid.with_step(step_ms));
        if grid.bucket_count(&times) > TIMELINE_BUCKETS_MAX as u128 {
            return Err(refusal(format!(
                "Steps of {} would make more than {} rows. Choose a longer step or a shorter time range.",
                format_duration(grid.step_ms),
                format_count(TIMELINE_BUCKETS_MAX)
            )));
        }
        Ok((grid.step_ms, grid.edges(&times).into_iter().map(|edge| edge.clamp(from, until)).collect()))
    }
}

/// A placeholder for a damaged batch is a gap, and not a message.
pub fn gather_time(times: &mut Vec<Option<i64>>, record: &RecordRef<'_>) {
    if !matches!(record.transaction_state, TransactionState::Unreadable(_)) {
        times.push(record.timestamp);
    }
}

impl Timeline {
    /// Whether every hit falls in a bucket. Offsets do not show a timestamp that is out of order, but a search does.
    pub fn covers(&self, hits: &TimeCounts) -> bool {
        hits.times.as_ref().is_none_or(|times| {
            self.step_ms % hits.grid.step_ms == 0
                && self.buckets.first().is_some_and(|first| first.times.start <= times.start)
                && self.buckets.last().is_some_and(|last| last.times.end >= times.end)
        })
    }
}

fn ranges(edges: &[i64]) -> impl Iterator<Item = Range<i64>> {
    edges.windows(2).map(|pair| pair[0]..pair[1])
}
