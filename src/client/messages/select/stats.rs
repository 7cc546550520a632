//! How many messages a reading has looked at, and how many of them a search could not be tried on.

use super::hint::Hint;
use crate::client::kafka::{Gaps, Masked, Progress, RecordRef};
use crate::client::masking::hidden_reason;
use crate::common::units::count_of;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ScanStats {
    pub progress: Progress,
    pub scanned: u64,
    /// The scanned messages that the search was applied to.
    pub candidates: u64,
    pub hits: u64,
    /// Messages on which the expression failed, and the first error message.
    pub failed: u64,
    pub first_failure: Option<String>,
    /// Messages that are not hits, but could only be searched as bytes.
    pub undecoded: u64,
    pub why_undecoded: Option<String>,
    /// Set if the expression looks for a field where there can be none.
    pub hint: Option<Hint>,
    /// Hits of which a part is hidden, because it could not be masked.
    pub hidden: u64,
    pub why_hidden: Option<String>,
    /// Set only for figures: the paths whose masked values were counted.
    pub masked_paths: Vec<String>,
}

impl ScanStats {
    pub fn add(&mut self, part: Self) {
        self.scanned += part.scanned;
        self.candidates += part.candidates;
        self.hits += part.hits;
        self.failed += part.failed;
        self.undecoded += part.undecoded;
        self.first_failure = self.first_failure.take().or(part.first_failure);
        self.why_undecoded = self.why_undecoded.take().or(part.why_undecoded);
        self.hint = part.hint.into_iter().chain(self.hint.take()).max_by_key(|hint| hint.meant.is_some());
        self.hidden += part.hidden;
        self.why_hidden = self.why_hidden.take().or(part.why_hidden);
    }

    pub(super) fn note_hidden(&mut self, hit: &RecordRef<'_>) {
        if hit.masked == Masked::Hidden {
            self.hidden += 1;
            self.why_hidden.get_or_insert_with(|| {
                format!(
                    "At partition {}, offset {}, {}",
                    hit.partition,
                    hit.offset,
                    hidden_reason(hit).unwrap_or_default()
                )
            });
        }
    }

    /// `12 hits in 1,000 messages`.
    pub fn summary(&self) -> String {
        format!("{} in {}", count_of(self.hits, "hit"), count_of(self.scanned, "message"))
    }

    pub fn unsearched(&self) -> u64 {
        self.undecoded + self.failed
    }

    /// An expression that fails on some messages has just met another shape of message. One that
    /// fails on all of them has searched nothing.
    pub fn may_lack_hits(&self) -> bool {
        self.undecoded > 0 || self.failed > 0 && self.failed == self.candidates
    }

    /// Says on how many messages the search could not be tried, and why.
    pub fn describe_unsearched(&self) -> Option<String> {
        let sentence =
            |reason: &Option<String>| reason.as_deref().unwrap_or_default().trim_end_matches('.').to_owned();
        let undecoded = (self.undecoded > 0).then(|| {
            let (count, reason) = (count_of(self.undecoded, "message"), sentence(&self.why_undecoded));
            format!("{count} could not be decoded, so hits may be missing. {reason}.")
        });
        let failed = (self.failed > 0).then(|| {
            let (count, reason) = (count_of(self.failed, "message"), sentence(&self.first_failure));
            format!("The expression failed on {count}. The first error was: {reason}.")
        });
        undecoded.into_iter().chain(failed).reduce(|first, second| format!("{first} {second}"))
    }

    /// What the user should know about a result, although nothing is missing from it.
    pub fn remarks(&self) -> Vec<String> {
        let failures = self.describe_unsearched().filter(|_| !self.may_lack_hits());
        let masked = (!self.masked_paths.is_empty()).then(|| {
            let paths = self.masked_paths.join(", ");
            format!("This connection masks {paths}, so figures about those describe the masked values.")
        });
        failures.into_iter().chain(self.hint.as_ref().map(Hint::to_string)).chain(masked).collect()
    }

    /// Why the result is incomplete, if it is.
    pub fn shortfall(&self, gaps: &Gaps) -> Option<String> {
        let unsearched = self.describe_unsearched().filter(|_| self.may_lack_hits());
        let hidden = self
            .why_hidden
            .as_ref()
            .map(|reason| format!("Masking hides part of {}. {reason}.", count_of(self.hidden, "message")));
        gaps.describe()
            .into_iter()
            .chain(unsearched)
            .chain(hidden)
            .reduce(|first, second| format!("{first} {second}"))
    }
}
