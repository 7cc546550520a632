//! Selecting messages of a topic, and reading them. The window and the commands share this.

mod decoders;
mod facet;
mod facet_value;
mod fields;
mod hint;
mod latest;
mod line;
mod masks;
mod schema_use;
mod search;
mod stats;

use std::sync::Arc;

pub use decoders::{Decoders, Formats, schema_text, topic_decoder};
pub use facet::{Condition, Facet, Interval};
pub use facet_value::FacetValue;
pub use fields::{Fields, Found};
pub use line::LineWriter;
pub use masks::{Masks, check_matches, describe_unmatched, mask_cursor, with_format};
pub use search::{Search, SearchKind};
pub use stats::ScanStats;

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{
    Arrival, Cluster, Cursor, IsCancelled, Paging, Progress, Reading, Record, RecordRef, Span, Start, Stops,
};
use crate::client::payload::Pattern;
use latest::Latest;
use search::{Compiled, Criteria, Matcher};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Query {
    pub span: Span,
    pub search: Option<Search>,
    pub view: View,
    /// The bars of breakdowns that were clicked. A hit meets all of them.
    pub conditions: Vec<Condition>,
    /// Selects, instead of the hits, the messages that could not be decoded, or on which the expression failed.
    pub lists_unsearched: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    All,
    /// The last value of each key, less the keys that a null value has deleted.
    LatestPerKey,
    /// Every message with this key.
    History(Vec<u8>),
    /// Every message whose key is this text, as stored or as decoded.
    Key(String),
}

impl Query {
    pub fn is_of_whole_topic(&self) -> bool {
        let Span { start, from, until, partitions, .. } = &self.span;
        partitions.is_empty() && from.or(*until).is_none() && matches!(start, Start::Newest | Start::Oldest)
    }

    /// Whether every message of the span has to be looked at before any can be placed.
    pub fn needs_scan(&self) -> bool {
        self.search.is_some() || self.view != View::All || !self.conditions.is_empty()
    }
}

/// Hits that a tail has brought.
pub struct NewHits {
    pub records: Vec<Record>,
    pub stats: ScanStats,
    /// Where `read_committed` consumers now stop.
    pub stops: Stops,
}

/// A query made ready to run on a topic as it stands at this moment.
#[derive(Clone)]
pub struct Selection {
    pub cluster: Arc<Cluster>,
    pub cursor: Cursor,
    pub decoders: Arc<Decoders>,
    pub masks: Masks,
    criteria: Arc<Criteria>,
}

/// For a failure that is not the cluster's.
pub fn refusal(problem: impl ToString) -> ClusterError {
    ClusterError::new(ErrorKind::Refused, problem.to_string())
}

impl Selection {
    /// The latest per key takes a pass over the span, which is reported to `on_progress`.
    pub fn open(
        cluster: Arc<Cluster>,
        topic: &str,
        query: &Query,
        formats: &Formats,
        on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let cursor = cluster.cursor(topic, &query.span, is_cancelled)?;
        Self::over(cluster, cursor, query, formats, on_progress, is_cancelled)
    }

    /// As [`Self::open`], with this cursor in place of the query's span.
    pub fn over(
        cluster: Arc<Cluster>,
        mut cursor: Cursor,
        query: &Query,
        formats: &Formats,
        on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let search = query.search.as_ref().map(Search::compile).transpose().map_err(refusal)?;
        let masks = Masks::of_connection(&cluster, &mut cursor)?;
        let mut criteria = Criteria {
            search,
            key: None,
            key_text: None,
            latest: None,
            conditions: query.conditions.clone(),
            wants_unsearched: query.lists_unsearched,
        };
        match &query.view {
            View::All => {}
            View::History(key) => criteria.key = Some(key.clone()),
            View::Key(text) => criteria.key_text = Some(text.clone()),
            View::LatestPerKey => {
                // Only positions come of it, and redacted keys would all count as one.
                let latest = Latest::find(&cluster, &cursor.clone().unmasked(), on_progress, is_cancelled)?;
                criteria.latest = Some(cursor.inherit_gaps(latest));
            }
        }
        let decoders = Arc::new(Decoders::new(&cluster, &cursor.topic, formats));
        Ok(Self { cluster, cursor, decoders, masks, criteria: Arc::new(criteria) })
    }

    /// The pattern of a text or regex search. A jq expression has no matching text to highlight.
    pub fn pattern(&self) -> Option<&Pattern> {
        if let Some(Compiled::Pattern(pattern)) = &self.criteria.search { Some(pattern) } else { None }
    }

    fn matcher<'a>(&'a self, is_cancelled: IsCancelled<'a>) -> Matcher<'a> {
        Matcher::new(&self.cursor.topic, &self.criteria, &self.decoders, self.masks.of_hits(), is_cancelled)
    }

    /// Reads all of it. On several threads, `gather` adds each hit to a part; `take` gets the parts
    /// in order, which for a forward cursor is offset order within each partition.
    pub fn scan<T: Default + Send>(
        &self,
        gather: impl Fn(&mut T, &RecordRef<'_>) + Sync,
        mut take: impl FnMut(T, &ScanStats) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<ScanStats>, ClusterError> {
        let mut stats = ScanStats::default();
        let opener = || {
            let (mut matcher, gather) = (self.matcher(is_cancelled), &gather);
            move |records: &[RecordRef<'_>]| matcher.gather(records, gather)
        };
        let take = |(part, counted): (T, ScanStats), progress: Progress| {
            stats.add(counted);
            stats.progress = progress;
            take(part, &stats)
        };
        let reading = self.cluster.scan(&self.cursor, opener, take, is_cancelled)?;
        Ok(reading.map(|progress| ScanStats { progress, ..stats }))
    }

    /// Hands over hits merged by time, until `take` answers false. `expected` sizes the reads.
    /// Returns what is left.
    pub fn page(
        &self,
        cursor: &Cursor,
        expected: usize,
        mut take: impl FnMut(Record) -> Result<bool, ClusterError>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<(Cursor, ScanStats)>, ClusterError> {
        let (mut matcher, mut taken) = (self.matcher(is_cancelled), 0);
        let filter = (!self.criteria.is_empty()).then_some(&mut matcher as _);
        let paging = Paging { expected, filter, on_progress: &mut on_progress, is_cancelled };
        let mut masked = ScanStats::default();
        let count = |record: Record| {
            taken += 1;
            take(self.masks.mask_hit(record, &mut masked))
        };
        let reading = self.cluster.page(cursor, paging, count)?;
        matcher.stats.add(masked);
        Ok(reading.map(|rest| (rest, ScanStats { hits: taken, ..matcher.stats })))
    }

    /// Makes it run forwards, over only its first `count` hits if a count is given.
    pub fn narrow(
        &mut self,
        count: Option<u64>,
        on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        if let Some(mut left) = count {
            let expected = left as usize;
            let take = |_| {
                left = left.saturating_sub(1);
                Ok(left > 0)
            };
            let reading =
                self.without_hit_masks().page(&self.cursor, expected, take, on_progress, is_cancelled)?;
            let mut narrowed = Cursor::clone(&self.cursor);
            let (rest, _) = narrowed.inherit_gaps(reading);
            narrowed.set_bounds(rest.read_since(&self.cursor).bounds());
            self.cursor = narrowed;
        }
        self.cursor.is_backwards = false;
        Ok(())
    }

    /// Hands over hits as they arrive after `from`, and an empty list now and then, until it is cancelled.
    pub fn follow(
        &self,
        from: &Cursor,
        mut take: impl FnMut(Reading<NewHits>) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let mut matcher = self.matcher(is_cancelled);
        let select_hits = |arrival: Reading<Arrival<'_>>| {
            let (Arrival { records, stops }, gaps) = arrival.into_parts();
            let (records, stats) =
                matcher.gather(records, |hits: &mut Vec<Record>, record| hits.push(record.owned()))?;
            if is_cancelled() {
                return Err(refusal("cancelled"));
            }
            take(Reading::new(NewHits { records, stats, stops: stops.clone() }, gaps))
        };
        self.cluster.follow(from, select_hits, is_cancelled)
    }
}
