//! The shape of a topic: its messages counted and summed by any field, and its profile.

mod breakdown;
mod field_tree;
mod profile;
mod tally;

pub use breakdown::{Breakdown, Group, Question};
pub use field_tree::JsonType;
pub use profile::{Profile, size_range};
pub use tally::Numbers;

use crate::client::error::ClusterError;
use crate::client::kafka::{IsCancelled, Reading, RecordRef, TransactionState};
use crate::client::messages::{ScanStats, Selection};
use crate::common::units::count_of;

/// Figures that several threads gather in parts.
trait Parts: Default + Send {
    fn merge(&mut self, part: Self);
}

/// Reads all of the selection. `on_progress` gets the figures so far.
fn gather<T: Parts>(
    selection: &Selection,
    count: impl Fn(&mut T, &RecordRef<'_>) + Sync,
    mut on_progress: impl FnMut(&T, &ScanStats),
    is_cancelled: IsCancelled<'_>,
) -> Result<Reading<(T, ScanStats)>, ClusterError> {
    let (mut all, mut forwards) = (T::default(), selection.clone());
    forwards.narrow(None, drop, is_cancelled)?;
    let count = |part: &mut T, record: &RecordRef<'_>| {
        // A damaged batch is a gap of the reading already.
        if !matches!(record.transaction_state, TransactionState::Unreadable(_)) {
            count(part, record);
        }
    };
    let take = |part: T, stats: &ScanStats| {
        all.merge(part);
        on_progress(&all, stats);
        Ok(())
    };
    let reading = forwards.scan(count, take, is_cancelled)?;
    Ok(reading.map(|stats| (all, ScanStats { masked_paths: selection.masks.applied_paths(), ..stats })))
}

/// Messages that could not be decoded, and the reason for the first.
#[derive(Debug, Clone, Default)]
pub struct Undecoded {
    pub count: u64,
    reason: Option<String>,
}

impl Undecoded {
    fn add(&mut self, reason: String) {
        self.merge(Self { count: 1, reason: Some(reason) });
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.reason = self.reason.take().or(other.reason);
    }

    /// `consequence` reads like "the figures leave them out".
    fn describe(&self, consequence: &str) -> Option<String> {
        let (count, reason) = (count_of(self.count, "message"), self.reason.as_ref()?.trim_end_matches('.'));
        Some(format!("{count} could not be decoded, so {consequence}. {reason}."))
    }
}

/// `12.5%`. Only nothing is 0%, and only everything is 100%.
pub fn format_share(part: u64, whole: u64) -> String {
    match part {
        0 => "0%".to_owned(),
        _ if part >= whole => "100%".to_owned(),
        _ if u128::from(part) * 1000 < whole.into() => "< 0.1%".to_owned(),
        _ => format!("{:.1}%", (part as f64 * 100.0 / whole as f64).min(99.9)),
    }
}
