//! Following one value through many topics, which are searched side by side.

mod order;
mod report;
mod steps;
mod topics;
mod value;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

pub use order::{Moment, SortedLines};
pub use report::TraceReport;
pub use steps::{Step, Steps};
pub use topics::TopicPattern;
pub use value::TracedValue;

use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Cursor, Gaps, IsCancelled, RecordRef, Topic, TransactionState};
use crate::client::messages::{Formats, Query, ScanStats, Selection, refusal};
use crate::client::payload::Pattern;
use crate::common::limits::{
    TRACE_LARGE_TOPICS_AT_ONCE, TRACE_LOOKUPS_AT_ONCE, TRACE_SMALL_TOPIC_OFFSETS, TRACE_SMALL_TOPICS_AT_ONCE,
};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::units::count_of;

#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub value: TracedValue,
    pub topics: TopicPattern,
    /// Applies to each topic. If it has a search, a hit must match that search too.
    pub query: Query,
    /// For the topics that are not in `topic_formats`.
    pub formats: Formats,
    pub topic_formats: HashMap<String, Formats>,
}

/// A topic that has records in the range, and its place in the report.
type Source = (usize, Cursor);

impl Trace {
    /// On several threads, `gather` adds each hit to a part. `take` gets the parts one at a time, in no
    /// particular order, with the report so far. A topic that cannot be read does not stop the others: the
    /// report says why it is missing.
    pub fn run<T: Default + Send>(
        &self,
        cluster: &Arc<Cluster>,
        gather: impl Fn(&mut T, &Selection, &RecordRef<'_>) + Sync,
        take: impl FnMut(T, &TraceReport) -> Result<(), ClusterError> + Send,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<TraceReport, ClusterError> {
        let search = self.value.search().map_err(refusal)?;
        // A selection applies one search, and only to decoded data. If that is not enough, the value is looked
        // for among the selection's hits.
        let is_binary = self.value.bytes().is_some();
        let is_second = self.query.search.is_some() || is_binary;
        let pattern = is_second.then(|| self.value.pattern()).transpose().map_err(refusal)?;
        let search = if is_second { self.query.search.clone() } else { Some(search) };
        let query = Query { search, ..self.query.clone() };
        let gather = |(part, counted): &mut (T, ScanStats), selection: &Selection, record: &RecordRef<'_>| {
            let is_hit = match &pattern {
                Some(pattern) if !(is_binary && is_in_stored_bytes(pattern, record)) => {
                    selection.decoders.finds(pattern, record)
                }
                _ => Ok(true),
            };
            match is_hit {
                Ok(true) => {
                    gather(part, selection, record);
                    counted.hits += 1;
                }
                Ok(false) => {}
                // A damaged batch is a gap of the reading already.
                Err(_) if matches!(record.transaction_state, TransactionState::Unreadable(_)) => {}
                Err(reason) => {
                    counted.undecoded += 1;
                    counted.why_undecoded.get_or_insert(reason);
                }
            }
        };
        let (report, sources) = self.find_sources(cluster, is_cancelled)?;
        let (shared, failure) = (Mutex::new((report, take)), Mutex::new(None));
        let has_failed = AtomicBool::new(false);
        let must_stop = || has_failed.load(Ordering::Relaxed) || is_cancelled();
        let read = |(index, cursor): &Source| {
            if must_stop() {
                return;
            }
            let mut own = ScanStats::default();
            let mut hand_on = |(part, counted): (T, ScanStats), stats: &ScanStats| {
                own.add(counted);
                let mut stats = ScanStats { hits: 0, ..stats.clone() };
                stats.add(own.clone());
                let (report, take) = &mut *shared.lock();
                report.update(*index, stats);
                if !has_failed.load(Ordering::Relaxed)
                    && let Err(error) = take(part, report)
                {
                    *failure.lock() = Some(error);
                    has_failed.store(true, Ordering::Relaxed);
                }
                Ok(())
            };
            let gaps = self.select(cluster, cursor, &query, &must_stop).and_then(|selection| {
                let gather =
                    |part: &mut (T, ScanStats), record: &RecordRef<'_>| gather(part, &selection, record);
                Ok(selection.scan(gather, &mut hand_on, &must_stop)?.into_parts().1)
            });
            let topic = &mut shared.lock().0.topics[*index];
            match gaps {
                Ok(gaps) => topic.gaps = gaps,
                Err(error) => topic.failure = Some(error).filter(|_| !must_stop()),
            }
        };
        let (small, large): (Vec<Source>, Vec<Source>) =
            sources.into_iter().partition(|(_, cursor)| cursor.offset_count() <= TRACE_SMALL_TOPIC_OFFSETS);
        map_on_threads(&small, Threads::UpTo(TRACE_SMALL_TOPICS_AT_ONCE), read);
        map_on_threads(&large, Threads::UpTo(TRACE_LARGE_TOPICS_AT_ONCE), read);
        let report = TraceReport { was_stopped: is_cancelled(), ..shared.into_inner().0 };
        failure.into_inner().map_or(Ok(report), Err)
    }

    /// Fixes the range of every topic before any is read, so that the total of the progress is known.
    fn find_sources(
        &self,
        cluster: &Cluster,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(TraceReport, Vec<Source>), ClusterError> {
        let mut listing = cluster.list()?;
        self.topics.choose(&mut listing.topics).map_err(refusal)?;
        let wanted = &self.query.span.partitions;
        let most = listing.topics.iter().map(|topic| topic.partitions.len()).max().unwrap_or_default();
        if let Some(number) = wanted.iter().find(|number| **number as usize >= most) {
            return Err(refusal(format!(
                "None of the chosen topics has a partition {number}. The largest has {}, numbered from 0.",
                count_of(most, "partition")
            )));
        }
        let mut report = TraceReport { chosen_count: listing.topics.len(), ..TraceReport::default() };
        if let Some(from) = self.query.span.from {
            topics::retain_written_since(cluster, &mut listing, from);
        }
        let find = |topic: &Topic| {
            let mut span = self.query.span.clone();
            span.partitions.retain(|number| (*number as usize) < topic.partitions.len());
            let is_wanted = wanted.is_empty() || !span.partitions.is_empty();
            (is_wanted && !is_cancelled()).then(|| cluster.cursor(&topic.name, &span, is_cancelled))
        };
        let cursors = map_on_threads(&listing.topics, Threads::UpTo(TRACE_LOOKUPS_AT_ONCE), find);
        let mut sources = Vec::new();
        for (topic, cursor) in listing.topics.into_iter().zip(cursors) {
            match cursor {
                Some(Ok(mut cursor)) if cursor.has_more() || !cursor.gaps.is_empty() => {
                    cursor.is_backwards = false;
                    report.add(topic.name, cursor.offset_count(), cursor.gaps.clone(), None);
                    sources.push((report.topics.len() - 1, cursor));
                }
                Some(Err(error)) => report.add(topic.name, 0, Gaps::default(), Some(error)),
                Some(Ok(_)) | None => {}
            }
        }
        // The largest go first, so that none is left to run alone at the end.
        sources.sort_by_key(|(_, cursor)| std::cmp::Reverse(cursor.offset_count()));
        Ok((report, sources))
    }

    fn select(
        &self,
        cluster: &Arc<Cluster>,
        cursor: &Cursor,
        query: &Query,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Selection, ClusterError> {
        let formats = self.topic_formats.get(&cursor.topic).unwrap_or(&self.formats);
        let selection = Selection::over(cluster.clone(), cursor.clone(), query, formats, drop, is_cancelled)?;
        match selection.decoders.setup_error() {
            Some(problem) => Err(refusal(format!("The chosen format cannot be used: {problem}"))),
            None => Ok(selection),
        }
    }
}

/// A decoder may show the bytes as something else, such as a number or a UUID.
fn is_in_stored_bytes(pattern: &Pattern, record: &RecordRef<'_>) -> bool {
    let headers = record.headers().map(|(_, value)| value);
    [record.key, record.value].into_iter().chain(headers).flatten().any(|bytes| pattern.is_in(bytes))
}
