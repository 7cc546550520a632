//! What is missing from a reading. Records are only ever returned together with it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::cursor::Stops;
use crate::common::units::{count_of, format_count};

/// How many partitions or ranges a sentence names before it counts the rest.
const NAMED_MAX: usize = 8;

/// For a partition of which not even the offsets are known.
pub(super) const ALL_OFFSETS: Range<i64> = 0..i64::MAX;

/// What was read, and what is missing from it.
#[must_use]
#[derive(Debug)]
pub struct Reading<T> {
    value: T,
    gaps: Gaps,
}

impl<T> Reading<T> {
    pub fn new(value: T, gaps: Gaps) -> Self {
        Self { value, gaps }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Reading<U> {
        Reading { value: change(self.value), gaps: self.gaps }
    }

    #[must_use]
    pub fn into_parts(self) -> (T, Gaps) {
        (self.value, self.gaps)
    }

    /// Adds the gaps to those of earlier readings.
    pub fn collect_gaps(self, gaps: &mut Gaps) -> T {
        gaps.merge(self.gaps);
        self.value
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    NoAnswer,
    /// The broker kept answering with neither records nor an error.
    EmptyAnswers,
    /// The log was truncated or replaced during the read.
    Rewritten,
    Deleted,
    Damaged,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Gaps {
    /// The end of each missing range, by its cause, partition and start.
    missing: BTreeMap<(Cause, i32, i64), i64>,
    /// Why the first partition that did not answer failed, or else which brokers to check.
    pub(super) failure: Option<String>,
    /// Records that were left out because their transaction had not ended. They are not missing.
    pub undecided: u64,
}

impl Gaps {
    /// Whether nothing is missing.
    pub fn is_empty(&self) -> bool {
        self.missing.is_empty()
    }

    /// Whether reading again may find what is missing.
    pub fn is_retriable(&self) -> bool {
        self.missing.keys().any(|(cause, ..)| !matches!(cause, Cause::Deleted | Cause::Damaged))
    }

    pub fn merge(&mut self, other: Self) {
        for ((cause, partition, start), end) in other.missing {
            self.add(cause, partition, start..end);
        }
        self.failure = self.failure.take().or(other.failure);
        self.undecided += other.undecided;
    }

    pub(super) fn add(&mut self, cause: Cause, partition: i32, mut offsets: Range<i64>) {
        let (lowest, highest) = ((cause, partition, i64::MIN), (cause, partition, offsets.end));
        while let Some((&key, &end)) = self.missing.range(lowest..=highest).next_back()
            && end >= offsets.start
        {
            offsets = offsets.start.min(key.2)..offsets.end.max(end);
            self.missing.remove(&key);
        }
        self.missing.insert((cause, partition, offsets.start), offsets.end);
    }

    pub(super) fn first_cause(&self) -> Option<Cause> {
        self.missing.keys().next().map(|(cause, ..)| *cause)
    }

    pub(super) fn retain(&mut self, keeps: impl Fn(i32, Range<i64>) -> bool) {
        self.missing.retain(|(_, partition, start), end| keeps(*partition, *start..*end));
    }

    /// What is missing and why, in a sentence or two for each cause.
    pub fn describe(&self) -> Option<String> {
        let causes: BTreeSet<Cause> = self.missing.keys().map(|(cause, ..)| *cause).collect();
        let sentences: Vec<String> = causes.into_iter().map(|cause| self.describe_cause(cause)).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    pub fn describe_undecided(&self) -> Option<String> {
        let verb = if self.undecided == 1 { "is" } else { "are" };
        (self.undecided > 0).then(|| {
            format!(
                "{} in a transaction that is still open {verb} left out.",
                count_of(self.undecided, "message")
            )
        })
    }

    fn describe_cause(&self, cause: Cause) -> String {
        let ranges = self.missing.iter().filter(|((known, ..), _)| *known == cause);
        let ranges: Vec<(i32, Range<i64>)> =
            ranges.map(|((_, partition, start), end)| (*partition, *start..*end)).collect();
        let places = listed(ranges.iter().map(|(partition, offsets)| place(*partition, offsets)).collect());
        let numbers: BTreeSet<i32> = ranges.iter().map(|(partition, _)| *partition).collect();
        let (partitions, their) =
            if numbers.len() == 1 { ("Partition", "its") } else { ("Partitions", "their") };
        let partitions = format!("{partitions} {}", listed(numbers.iter().map(i32::to_string).collect()));
        let failure = self.failure.as_ref().map(|failure| format!(" {failure}")).unwrap_or_default();
        match cause {
            Cause::NoAnswer if ranges.iter().all(|(_, offsets)| *offsets == ALL_OFFSETS) => {
                format!("{partitions} did not answer, so {their} messages are missing.{failure}")
            }
            Cause::NoAnswer => {
                format!("{partitions} stopped answering, so messages are missing: {places}.{failure}")
            }
            Cause::EmptyAnswers => format!(
                "The broker kept answering without any messages, as it does when tiered storage is too slow, \
                 so messages are missing: {places}."
            ),
            Cause::Rewritten => format!(
                "{partitions} changed while the topic was being read, because a snapshot was restored or a new leader lacked \
                 messages. The result is incomplete, so read the topic again."
            ),
            Cause::Deleted => format!("Messages were deleted before they could be read: {places}."),
            Cause::Damaged => format!("Messages are damaged on the broker and cannot be read: {places}."),
        }
    }
}

/// Says where an open transaction holds `read_committed` consumers back.
pub fn describe_stops(stops: &Stops) -> Option<String> {
    let places = stops.iter().map(|(partition, offset)| place(*partition, &(*offset..offset + 1)));
    (!stops.is_empty()).then(|| {
        format!(
            "Consumers with read_committed stop at {} until an open transaction ends.",
            listed(places.collect())
        )
    })
}

fn place(partition: i32, offsets: &Range<i64>) -> String {
    let [first, last] = [offsets.start, offsets.end - 1].map(format_count);
    if *offsets == ALL_OFFSETS {
        format!("all of partition {partition}")
    } else if first == last {
        format!("offset {first} of partition {partition}")
    } else {
        format!("offsets {first} to {last} of partition {partition}")
    }
}

/// `a, b and c`, or the first few and `3 more`.
fn listed(mut items: Vec<String>) -> String {
    if items.len() > NAMED_MAX + 1 {
        let more = items.split_off(NAMED_MAX).len();
        items.push(format!("{} more", format_count(more)));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

#[test]
fn ranges_that_touch_become_one_and_each_cause_gets_its_sentence() {
    let mut gaps = Gaps::default();
    for offsets in [10..20, 40..41, 5..10, 15..30] {
        gaps.add(Cause::Damaged, 1, offsets);
    }
    gaps.add(Cause::NoAnswer, 2, ALL_OFFSETS);
    assert_eq!(
        gaps.describe().unwrap(),
        "Partition 2 did not answer, so its messages are missing. Messages are damaged on the broker and \
         cannot be read: offsets 5 to 29 of partition 1 and offset 40 of partition 1."
    );
}
