//! Counts by value, in bounded memory. When the table is full, the rarer half of the values is dropped. Each
//! count then has a known margin, and no value that was dropped can be more frequent than a known floor.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use crate::client::payload::Number;
use crate::common::limits::{DISTINCT_VALUES_BYTES_MAX, DISTINCT_VALUES_MAX};

/// The sum of some numbers, and their extremes.
#[derive(Debug, Clone)]
pub struct Numbers {
    pub count: u64,
    pub sum: Number,
    pub least: Number,
    pub greatest: Number,
}

impl Numbers {
    pub(super) fn of(number: Number) -> Self {
        Self { count: 1, sum: number.clone(), least: number.clone(), greatest: number }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum.add(&other.sum);
        if other.least < self.least {
            self.least = other.least.clone();
        }
        if other.greatest > self.greatest {
            self.greatest = other.greatest.clone();
        }
    }

    /// Rounded to `more_places` more decimal places than the sum has.
    pub fn mean(&self, more_places: u32) -> Number {
        self.sum.divided_by(self.count, more_places)
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Counted {
    pub count: u64,
    /// How often the value may have occurred while it was not in the table.
    pub margin: u64,
    /// Shared with the groups that are made from it, so that a result does not double the memory.
    pub numbers: Option<Arc<Numbers>>,
    pub readable: Option<Box<str>>,
}

impl Counted {
    pub fn add(&mut self, count: u64, numbers: Option<&Numbers>) {
        self.count += count;
        match (&mut self.numbers, numbers) {
            (Some(own), Some(numbers)) => Arc::make_mut(own).merge(numbers),
            (own, Some(numbers)) => *own = Some(Arc::new(numbers.clone())),
            (_, None) => {}
        }
    }

    fn heap_bytes(&self) -> usize {
        let digits = |numbers: &Numbers| {
            numbers.sum.heap_bytes() + numbers.least.heap_bytes() + numbers.greatest.heap_bytes()
        };
        self.numbers.as_deref().map_or(0, digits) + self.readable.as_deref().map_or(0, str::len)
    }
}

/// A value that waits in [`Tally::queued`].
struct Queued {
    /// In [`Tally::queued_text`].
    end: usize,
    numbers: Option<Numbers>,
    readable: Option<String>,
}

#[derive(Default)]
pub(super) struct Tally {
    /// A part only lists its values. If most are distinct, a table of its own would double the work.
    queued: Vec<Queued>,
    queued_text: String,
    values: HashMap<Box<str>, Counted>,
    size_bytes: usize,
    /// No value that is missing from the table occurs more often than this. It is 0 while the table is exact.
    pub floor: u64,
}

impl Tally {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The value counts once this tally has been merged into another.
    pub fn add(&mut self, value: &str, numbers: Option<&Numbers>, readable: Option<String>) {
        const QUEUED_MAX: usize = 8192;
        const QUEUED_BYTES_MAX: usize = 1 << 20;
        self.queued_text.push_str(value);
        self.queued.push(Queued { end: self.queued_text.len(), numbers: numbers.cloned(), readable });
        if self.queued.len() >= QUEUED_MAX || self.queued_text.len() >= QUEUED_BYTES_MAX {
            let (queued, text) = (std::mem::take(&mut self.queued), std::mem::take(&mut self.queued_text));
            self.count_all(queued, &text);
        }
    }

    fn count_all(&mut self, queued: Vec<Queued>, text: &str) {
        let mut start = 0;
        for Queued { end, numbers, readable } in queued {
            self.count(&text[std::mem::replace(&mut start, end)..end], numbers.as_ref(), readable);
        }
    }

    fn count(&mut self, value: &str, numbers: Option<&Numbers>, readable: Option<String>) {
        if let Some(counted) = self.values.get_mut(value) {
            self.size_bytes -= counted.heap_bytes();
            counted.add(1, numbers);
            self.size_bytes += counted.heap_bytes();
        } else {
            let mut counted =
                Counted { margin: self.floor, readable: readable.map(Into::into), ..Counted::default() };
            counted.add(1, numbers);
            self.size_bytes += value.len() + counted.heap_bytes();
            self.values.insert(value.into(), counted);
        }
        self.make_room();
    }

    pub fn merge(&mut self, part: Self) {
        if part.floor > 0 {
            let absent = self.values.iter_mut().filter(|(value, _)| !part.values.contains_key(*value));
            absent.for_each(|(_, counted)| counted.margin += part.floor);
        }
        for (value, more) in part.values {
            match self.values.entry(value) {
                Entry::Occupied(entry) => {
                    let counted = entry.into_mut();
                    self.size_bytes -= counted.heap_bytes();
                    counted.add(more.count, more.numbers.as_deref());
                    counted.margin += more.margin;
                    self.size_bytes += counted.heap_bytes();
                }
                Entry::Vacant(entry) => {
                    self.size_bytes += entry.key().len() + more.heap_bytes();
                    entry.insert(Counted { margin: more.margin + self.floor, ..more });
                }
            }
        }
        self.floor += part.floor;
        self.make_room();
        self.count_all(part.queued, &part.queued_text);
    }

    fn make_room(&mut self) {
        while self.values.len() > DISTINCT_VALUES_MAX || self.size_bytes > DISTINCT_VALUES_BYTES_MAX {
            let mut bounds =
                Vec::from_iter(self.values.values().map(|counted| counted.count + counted.margin));
            let middle = (bounds.len() - 1) / 2;
            let median = *bounds.select_nth_unstable(middle).1;
            // Ties are broken, so that the table is not emptied when all values are equally frequent.
            let mut ties_to_drop = bounds[..=middle].iter().filter(|bound| **bound == median).count();
            self.values.retain(|value, counted| {
                let bound = counted.count + counted.margin;
                let is_dropped = bound < median || bound == median && ties_to_drop > 0;
                ties_to_drop -= usize::from(is_dropped && bound == median);
                self.size_bytes -= if is_dropped { value.len() + counted.heap_bytes() } else { 0 };
                !is_dropped
            });
            self.floor = self.floor.max(median);
        }
    }

    /// The most frequent first.
    pub fn top(&self, count: usize) -> Vec<(&str, &Counted)> {
        let mut values = Vec::from_iter(self.values.iter().map(|(value, counted)| (&**value, counted)));
        let order = |left: &(&str, &Counted), right: &(&str, &Counted)| {
            right.1.count.cmp(&left.1.count).then_with(|| left.0.cmp(right.0))
        };
        if count < values.len() {
            values.select_nth_unstable_by(count, order);
            values.truncate(count);
        }
        values.sort_unstable_by(order);
        values
    }
}

#[test]
fn past_the_limit_every_true_count_lies_within_its_margin_and_no_frequent_value_is_lost() {
    let (mut all, mut truth) = (Tally::default(), HashMap::<String, u64>::new());
    let mut random = fastrand::Rng::with_seed(1);
    // Long values reach the limit sooner. The large part reaches it by itself.
    for (round, size) in [300, 1500, 300, 300, 300].into_iter().enumerate() {
        let mut part = Tally::default();
        for at in 0..size {
            let value = match at % 10 {
                0 => "hot".to_owned(),
                1 if round > 2 => "late".to_owned(),
                _ => format!("{}{}", random.u32(..3000), "x".repeat(40_000)),
            };
            part.add(&value, None, None);
            *truth.entry(value).or_default() += 1;
        }
        all.merge(part);
        assert!(all.size_bytes <= DISTINCT_VALUES_BYTES_MAX);
    }
    assert!(all.floor > 0);
    for (value, count) in &truth {
        let range =
            all.values.get(&**value).map_or(0..=all.floor, |kept| kept.count..=kept.count + kept.margin);
        assert!(range.contains(count), "{count} is not in {range:?}");
    }
    let top = Vec::from_iter(all.top(2).into_iter().map(|(value, counted)| (value, counted.count)));
    assert_eq!(top, [("hot", 270), ("late", 60)]);
}
