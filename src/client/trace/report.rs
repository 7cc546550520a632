//! How far a trace has got, and what is missing from it.

use crate::client::error::ClusterError;
use crate::client::kafka::{Gaps, Progress};
use crate::client::messages::ScanStats;
use crate::common::units::count_of;

#[must_use]
#[derive(Debug, Clone, Default)]
pub struct TraceReport {
    /// The topics that have records in the range, or that could not be read. Sorted by name.
    pub topics: Vec<TopicReport>,
    /// How many topics the pattern chose, including those with nothing in the range.
    pub chosen_count: usize,
    pub progress: Progress,
    pub hits: u64,
    pub scanned: u64,
    pub was_stopped: bool,
}

#[derive(Debug, Clone)]
pub struct TopicReport {
    pub name: String,
    pub stats: ScanStats,
    pub gaps: Gaps,
    pub failure: Option<ClusterError>,
}

impl TopicReport {
    /// Why the topic may have more hits than were found.
    pub fn shortfall(&self) -> Option<String> {
        let failure = self.failure.as_ref().map(|failure| format!("The topic could not be read. {failure}"));
        let reasons = Vec::from_iter(failure.into_iter().chain(self.stats.shortfall(&self.gaps)));
        (!reasons.is_empty()).then(|| format!("{}: {}", self.name, reasons.join(" ")))
    }
}

impl TraceReport {
    pub(super) fn add(&mut self, name: String, offset_count: u64, gaps: Gaps, failure: Option<ClusterError>) {
        self.progress.total = self.progress.total.saturating_add(offset_count);
        self.topics.push(TopicReport { name, stats: ScanStats::default(), gaps, failure });
    }

    pub(super) fn update(&mut self, index: usize, stats: ScanStats) {
        let before = std::mem::replace(&mut self.topics[index].stats, stats);
        let now = &self.topics[index].stats;
        self.hits += now.hits - before.hits;
        self.scanned += now.scanned - before.scanned;
        self.progress.done += now.progress.done - before.progress.done;
        self.progress.bytes += now.progress.bytes - before.progress.bytes;
    }

    /// `4 hits in 3 topics. Searched 2,940 messages in 7 topics`.
    pub fn summary(&self) -> String {
        let with_hits = self.topics.iter().filter(|topic| topic.stats.hits > 0).count();
        let hits = match self.hits {
            0 => "No hits".to_owned(),
            hits => format!("{} in {}", count_of(hits, "hit"), count_of(with_hits, "topic")),
        };
        let searched = self.topics.iter().filter(|topic| topic.stats.scanned > 0).count();
        format!("{hits}. Searched {} in {}", count_of(self.scanned, "message"), count_of(searched, "topic"))
    }

    /// A line for each topic that may have more hits than were found.
    pub fn shortfalls(&self) -> Vec<String> {
        self.topics.iter().filter_map(TopicReport::shortfall).collect()
    }

    /// A line for each topic in which something was left out that is not missing.
    pub fn remarks(&self) -> Vec<String> {
        let remark = |topic: &TopicReport| {
            let failed = topic.stats.describe_unsearched().filter(|_| !topic.stats.may_lack_hits());
            let remarks = Vec::from_iter(topic.gaps.describe_undecided().into_iter().chain(failed));
            (!remarks.is_empty()).then(|| format!("{}: {}", topic.name, remarks.join(" ")))
        };
        self.topics.iter().filter_map(remark).collect()
    }
}
