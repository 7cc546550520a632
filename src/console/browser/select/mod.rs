//! Which messages of a topic are meant, and reading them. The window and the commands share this.

mod latest;
mod lens;
mod line;
mod search;

use std::sync::Arc;

pub use lens::{Formats, Lens, schemas_of};
pub use line::LineWriter;
pub use search::{Search, SearchKind};

use crate::cluster::{
    Chunk, Cluster, ClusterError, Cursor, HandOn, IsCancelled, Progress, Record, RecordRef, Span, Start,
    Trouble,
};
use crate::configs::units::{count_of, format_count};
use crate::payload::Pattern;
use latest::Latest;
use search::{Compiled, Criteria, Matcher};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Query {
    pub span: Span,
    pub search: Option<Search>,
    pub view: View,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    All,
    /// The last value of each key, less the keys that a null value has deleted.
    LatestPerKey,
    /// Every message with this key.
    History(Vec<u8>),
}

impl Query {
    pub fn is_of_whole_topic(&self) -> bool {
        let Span { start, from, until, partitions, .. } = &self.span;
        partitions.is_empty() && from.or(*until).is_none() && matches!(start, Start::Newest | Start::Oldest)
    }

    /// Whether every message of the span has to be looked at before any can be placed.
    pub fn needs_scan(&self) -> bool {
        self.search.is_some() || self.view != View::All
    }
}

/// How a reading has gone so far.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    pub progress: Progress,
    pub scanned: u64,
    pub hits: u64,
    /// Messages on which the expression failed, and what the first one said.
    pub failed: u64,
    pub first_failure: Option<String>,
    /// Messages that were searched as bytes, since their schema was not to be had.
    pub undecoded: u64,
    pub why_undecoded: Option<String>,
}

impl Tally {
    pub(super) fn add(&mut self, part: Self) {
        self.undecoded += part.undecoded;
        self.why_undecoded = self.why_undecoded.take().or(part.why_undecoded);
        (self.scanned, self.hits) = (self.scanned + part.scanned, self.hits + part.hits);
        self.failed += part.failed;
        self.first_failure = self.first_failure.take().or(part.first_failure);
    }

    /// `12 hits in 1,000 messages`.
    pub fn summary(&self) -> String {
        format!("{} in {}", count_of(self.hits, "hit"), count_of(self.scanned, "message"))
    }

    /// Says on how many messages the search could not be tried, and why.
    pub fn failures(&self) -> Option<String> {
        let undecoded = self.why_undecoded.as_ref().map(|reason| {
            format!(
                "Hits may be missing, since {} could not be decoded: {}.",
                count_of(self.undecoded, "message"),
                reason.trim_end_matches('.')
            )
        });
        let failed = self.first_failure.as_ref().map(|first| {
            format!("The expression failed on {} of them, first with: {first}", format_count(self.failed))
        });
        Some(undecoded.into_iter().chain(failed).collect::<Vec<_>>().join(" "))
            .filter(|text| !text.is_empty())
    }
}

/// A query made ready to run on a topic as it stands at this moment.
#[derive(Clone)]
pub struct Selection {
    pub cluster: Arc<Cluster>,
    pub cursor: Cursor,
    pub lens: Arc<Lens>,
    criteria: Arc<Criteria>,
}

/// For a failure that is not the cluster's.
pub fn refusal(problem: impl ToString) -> ClusterError {
    ClusterError::new(Trouble::Refused, problem.to_string())
}

impl Selection {
    /// The latest per key takes a pass over the span, of which `on_progress` hears.
    pub fn open(
        cluster: Arc<Cluster>,
        topic: &str,
        query: &Query,
        formats: &Formats,
        on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let search = query.search.as_ref().map(Search::compile).transpose().map_err(refusal)?;
        let cursor = cluster.cursor(topic, &query.span, is_cancelled)?;
        let mut criteria = Criteria { search, key: None, latest: None };
        match &query.view {
            View::All => {}
            View::History(key) => criteria.key = Some(key.clone()),
            View::LatestPerKey => {
                criteria.latest = Some(Latest::find(&cluster, &cursor, on_progress, is_cancelled)?)
            }
        }
        let lens = Arc::new(Lens::new(formats, schemas_of(&cluster)));
        Ok(Self { cluster, cursor, lens, criteria: Arc::new(criteria) })
    }

    /// Of a plain or regular search. A jq expression has no place that it matches.
    pub fn pattern(&self) -> Option<&Pattern> {
        if let Some(Compiled::Pattern(pattern)) = &self.criteria.search { Some(pattern) } else { None }
    }

    fn matcher<'a>(&'a self, is_cancelled: IsCancelled<'a>) -> Matcher<'a> {
        Matcher::new(&self.cursor.topic, &self.criteria, &self.lens, is_cancelled)
    }

    /// Reads all of it. On several threads, `gather` adds each hit to a part; `take` gets the parts
    /// in order, which for a forward cursor is offset order within each partition.
    pub fn scan<T: Default + Send>(
        &self,
        gather: impl Fn(&mut T, &RecordRef<'_>) + Sync,
        mut take: impl FnMut(T, &Tally) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Tally, ClusterError> {
        let mut tally = Tally::default();
        let opener = || {
            let (mut matcher, gather) = (self.matcher(is_cancelled), &gather);
            move |chunk: &Chunk, hand_on: HandOn<'_, (T, Tally)>| matcher.visit(chunk, gather, hand_on)
        };
        let take = |(part, counted): (T, Tally), progress: Progress| {
            tally.add(counted);
            tally.progress = progress;
            take(part, &tally)
        };
        tally.progress = self.cluster.scan(&self.cursor, opener, take, is_cancelled)?;
        Ok(tally)
    }

    /// Hands over hits merged by time, until `take` answers false. `expected` sizes the reads.
    /// Returns what is left.
    pub fn page(
        &self,
        cursor: Cursor,
        expected: usize,
        mut take: impl FnMut(Record) -> Result<bool, ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(Cursor, Tally), ClusterError> {
        let mut matcher = self.matcher(is_cancelled);
        let sieve = (!self.criteria.is_empty()).then_some(&mut matcher as _);
        let mut pager = self.cluster.pager(cursor, expected, sieve, is_cancelled);
        let mut taken = 0;
        while let Some(record) = pager.next_record()? {
            taken += 1;
            if !take(record)? {
                break;
            }
        }
        Ok((pager.into_cursor(), Tally { hits: taken, ..matcher.tally }))
    }

    /// Makes it run forwards, over only its first `count` hits if a count is given.
    pub fn narrow(&mut self, count: Option<u64>, is_cancelled: IsCancelled<'_>) -> Result<(), ClusterError> {
        if let Some(mut left) = count {
            let take = |_| {
                left = left.saturating_sub(1);
                Ok(left > 0)
            };
            let (rest, _) =
                self.page(self.cursor.clone(), count.unwrap_or(0) as usize, take, is_cancelled)?;
            self.cursor = rest.read_since(&self.cursor);
        }
        self.cursor.is_backwards = false;
        Ok(())
    }

    /// Hands over hits as they arrive after `from`, and nothing now and then, until it is cancelled.
    pub fn follow(
        &self,
        from: &Cursor,
        mut take: impl FnMut(Vec<Record>, Tally) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let mut matcher = self.matcher(is_cancelled);
        let take = |chunks: &[Chunk]| {
            let gather = |records: &mut Vec<Record>, record: &RecordRef<'_>| records.push(record.owned());
            let mut hand_on = |(records, tally)| {
                if is_cancelled() { Err(refusal("cancelled")) } else { take(records, tally) }
            };
            chunks.iter().try_for_each(|chunk| matcher.visit(chunk, gather, &mut hand_on))?;
            take(Vec::new(), Tally::default())
        };
        self.cluster.follow(from, take, is_cancelled)
    }

    /// Says what was left out on purpose, though the person may not expect it.
    pub fn omission(&self) -> Option<String> {
        match self.cursor.held_back {
            _ if self.cursor.is_cut_by_time => Some("Messages that were written long after this range, but bear times within it, were not looked for.".to_owned()),
            0 => None,
            count => Some(format!("An open transaction holds back up to {}, which only show as uncommitted until it ends.", count_of(count, "message"))),
        }
    }

    /// Says which partitions are left out because they did not answer.
    pub fn gap(&self) -> Option<String> {
        let numbers: Vec<String> = self.cursor.missing.iter().map(i32::to_string).collect();
        (!numbers.is_empty()).then(|| {
            format!("Messages are missing from partitions that did not answer: {}.", numbers.join(", "))
        })
    }
}
