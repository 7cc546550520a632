//! Counting dead letters by their cause.

use std::collections::HashMap;

use serde::Serialize;

use super::letter::DeadLetter;
use crate::common::limits::DEAD_LETTER_CAUSES_MAX;

#[derive(Debug, Clone, Serialize)]
pub struct CauseCount {
    /// `None` if the headers name no exception.
    pub cause: Option<String>,
    pub count: u64,
    pub first_timestamp: Option<i64>,
    pub last_timestamp: Option<i64>,
}

#[derive(Default)]
pub struct Causes {
    counts: HashMap<Option<String>, CauseCount>,
    /// The dead letters whose cause was first met after the limit was reached.
    pub uncounted: u64,
}

impl Causes {
    pub fn add(&mut self, letter: &DeadLetter, timestamp: Option<i64>) {
        if self.counts.len() >= DEAD_LETTER_CAUSES_MAX && !self.counts.contains_key(&letter.cause) {
            self.uncounted += 1;
            return;
        }
        let known = self.counts.entry(letter.cause.clone()).or_insert_with_key(|cause| CauseCount {
            cause: cause.clone(),
            count: 0,
            first_timestamp: None,
            last_timestamp: None,
        });
        known.count += 1;
        known.first_timestamp = known.first_timestamp.into_iter().chain(timestamp).min();
        known.last_timestamp = known.last_timestamp.max(timestamp);
    }

    /// The most frequent first.
    pub fn sorted(&self) -> Vec<&CauseCount> {
        let mut counts = Vec::from_iter(self.counts.values());
        counts.sort_by_key(|known| (std::cmp::Reverse(known.count), &known.cause));
        counts
    }
}
