//! Messages counted by the values of a facet, with the sum of a number field for each value.

use std::sync::Arc;

use super::tally::{Counted, Numbers, Tally};
use super::{Parts, Undecoded, gather};
use crate::client::error::ClusterError;
use crate::client::kafka::{IsCancelled, Reading};
use crate::client::messages::{Facet, FacetValue, Fields, Found, ScanStats, Selection, refusal};
use crate::client::payload::{FieldPath, Step};
use crate::common::limits::{
    DECIMAL_DIGITS_MAX, DISTINCT_VALUES_BYTES_MAX, DISTINCT_VALUES_MAX, ESTIMATED_GROUPS,
};
use crate::common::units::{count_of, format_count, format_size};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Question {
    /// Each combination of values is a group. Only the last facet may be repeated.
    pub by: Vec<Facet>,
    pub sum: Option<Facet>,
}

#[derive(Debug, Clone)]
pub struct Group {
    /// One for each facet of the question.
    pub values: Vec<FacetValue>,
    /// What the last value means, if it is a stored date, time or decimal.
    pub readable: Option<FacetValue>,
    pub count: u64,
    /// The true count may be higher by this much, and the numbers then cover only the counted messages.
    pub margin: u64,
    pub numbers: Option<Arc<Numbers>>,
}

#[derive(Debug, Clone, Default)]
pub struct Breakdown {
    /// In order of time if the first facet is the time, and otherwise the most frequent first.
    pub groups: Vec<Group>,
    pub messages: u64,
    /// Over all groups, also those that were dropped. With a repeated facet, the count is that of the items.
    pub count: u64,
    pub numbers: Option<Arc<Numbers>>,
    pub undecoded: Undecoded,
    /// Values of the summed field that are neither numbers nor null.
    not_numbers: u64,
    /// The groups that were kept, of which `groups` may list only the first.
    pub group_count: usize,
    /// If it is not 0, values were dropped while counting, and none of those occurs more often than this.
    pub floor: u64,
}

/// A breakdown that is being counted.
#[derive(Default)]
pub struct Counts {
    tally: Tally,
    messages: u64,
    count: u64,
    /// A number is added once, however many groups it was added to.
    total: Addends,
    undecoded: Undecoded,
    /// The spellings of the current group's values, a line each. It is kept to spare allocations.
    name: String,
}

/// The numbers that one message or item adds to its group.
#[derive(Default)]
struct Addends {
    numbers: Option<Numbers>,
    not_numbers: u64,
}

impl Addends {
    fn add(&mut self, found: Found<'_>) {
        match (found.number().map(Numbers::of), &mut self.numbers) {
            (None, _) => self.not_numbers += u64::from(!found.is_null()),
            (Some(more), Some(numbers)) => numbers.merge(&more),
            (first, numbers) => *numbers = first,
        }
    }

    fn merge(&mut self, other: &Self) {
        self.not_numbers += other.not_numbers;
        match (&mut self.numbers, &other.numbers) {
            (Some(numbers), Some(more)) => numbers.merge(more),
            (numbers @ None, first) => numbers.clone_from(first),
            (_, None) => {}
        }
    }
}

/// Where both paths go through the same list, each item's number belongs to that item's value.
struct SharedList<'a> {
    items: Facet,
    by: &'a [Step],
    sum: &'a [Step],
}

impl Question {
    /// Reads all of the selection. `on_progress` gets the counts so far.
    pub fn answer(
        &self,
        selection: &Selection,
        on_progress: impl FnMut(&Counts, &ScanStats),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<(Breakdown, ScanStats)>, ClusterError> {
        if let Some(Facet::Field(path)) = &self.sum
            && let Some(rule) = selection.masks.rule_on(path)
        {
            return Err(refusal(format!(
                "Cannot sum {path}, because this connection masks it with the rule {rule}. Sum another field, or remove the rule."
            )));
        }
        let shared = self.shared_list();
        let reading = gather(
            selection,
            |counts: &mut Counts, record| match counts.count(
                self,
                shared.as_ref(),
                &Fields::new(record, &selection.decoders),
            ) {
                Ok(()) => counts.messages += 1,
                Err(reason) => counts.undecoded.add(reason),
            },
            on_progress,
            is_cancelled,
        )?;
        Ok(reading.map(|(counts, stats)| (counts.breakdown(self, usize::MAX), stats)))
    }

    pub fn is_by_time(&self) -> bool {
        matches!(self.by.first(), Some(Facet::Time(_)))
    }

    fn shared_list(&self) -> Option<SharedList<'_>> {
        let (Some(Facet::Field(by)), Some(Facet::Field(sum))) = (self.by.last(), &self.sum) else {
            return None;
        };
        let common = by.0.iter().zip(&sum.0).take_while(|(left, right)| left == right).count();
        let length = by.0[..common].iter().rposition(|step| *step == Step::Each)? + 1;
        let items = Facet::Field(FieldPath(by.0[..length].to_vec()));
        Some(SharedList { items, by: &by.0[length..], sum: &sum.0[length..] })
    }
}

impl Counts {
    fn count(
        &mut self,
        question: &Question,
        shared: Option<&SharedList<'_>>,
        fields: &Fields<'_, '_>,
    ) -> Result<(), String> {
        self.name.clear();
        for facet in &question.by[..question.by.len().saturating_sub(1)] {
            fields.read(facet, &mut |found| found.push_value(&mut self.name))?;
            self.name.push('\n');
        }
        if let Some(SharedList { items, by, sum }) = shared {
            return fields.read(items, &mut |item| {
                let mut addends = Addends::default();
                item.descend(sum, &mut |found| addends.add(found));
                item.descend(by, &mut |found| self.add(found, &addends));
                self.total.merge(&addends);
            });
        }
        let mut addends = Addends::default();
        if let Some(sum) = &question.sum {
            fields.read(sum, &mut |found| addends.add(found))?;
        }
        match question.by.last() {
            Some(facet) => fields.read(facet, &mut |found| self.add(found, &addends))?,
            None => self.add(Found::Null, &addends),
        }
        self.total.merge(&addends);
        Ok(())
    }

    fn add(&mut self, found: Found<'_>, addends: &Addends) {
        let length = self.name.len();
        found.push_value(&mut self.name);
        self.tally.add(&self.name, addends.numbers.as_ref(), found.readable());
        self.name.truncate(length);
        self.count += 1;
    }

    /// With only the `groups_max` most frequent groups.
    pub fn breakdown(&self, question: &Question, groups_max: usize) -> Breakdown {
        let groups_max = if self.tally.floor > 0 { groups_max.min(ESTIMATED_GROUPS) } else { groups_max };
        let mut groups = groups_of(&self.tally, groups_max);
        if question.is_by_time() {
            groups.sort_by_cached_key(|group| group.values[0].integer());
        }
        Breakdown {
            groups,
            messages: self.messages,
            count: self.count,
            numbers: self.total.numbers.clone().map(Arc::new),
            undecoded: self.undecoded.clone(),
            not_numbers: self.total.not_numbers,
            group_count: self.tally.len(),
            floor: self.tally.floor,
        }
    }
}

pub(super) fn groups_of(tally: &Tally, count: usize) -> Vec<Group> {
    let group = |(name, counted): (&str, &Counted)| {
        // Collecting would make room for four values in each of very many groups.
        let mut values = Vec::with_capacity(name.split('\n').count());
        values.extend(name.split('\n').map(FacetValue::from_spelling));
        Group {
            values,
            readable: counted.readable.as_deref().map(|json| Found::Json(json, None).value()),
            count: counted.count,
            margin: counted.margin,
            numbers: counted.numbers.clone(),
        }
    };
    tally.top(count).into_iter().map(group).collect()
}

/// Says that the counts of these `things` are estimates, and how far they can be off.
pub(super) fn describe_estimates(things: &str, floor: u64) -> Option<String> {
    (floor > 0).then(|| {
        format!(
            "There are more than {} distinct {things}, or more than {} of them, so only the most frequent were kept \
             and their figures are estimates. A count may be too low by up to {}.",
            format_count(DISTINCT_VALUES_MAX),
            format_size(DISTINCT_VALUES_BYTES_MAX as u64),
            format_count(floor),
        )
    })
}

impl Parts for Counts {
    fn merge(&mut self, part: Self) {
        self.tally.merge(part.tally);
        self.messages += part.messages;
        self.count += part.count;
        self.total.merge(&part.total);
        self.undecoded.merge(part.undecoded);
    }
}

impl Group {
    /// `1,200`, or `≥ 1,200` for an estimate.
    pub fn count_text(&self) -> String {
        format!("{}{}", if self.margin > 0 { "≥ " } else { "" }, format_count(self.count))
    }
}

impl Breakdown {
    pub fn describe_undecoded(&self) -> Option<String> {
        self.undecoded.describe("the figures are incomplete")
    }

    pub fn describe_estimates(&self) -> Option<String> {
        describe_estimates("values", self.floor)
    }

    /// Says where the messages do not fit the question, which often means that a path is misspelt.
    pub fn describe_misfits(&self, question: &Question) -> Vec<String> {
        let is_null = |group: &Group| group.values.last().is_some_and(FacetValue::is_null);
        let has_no_value = self.count > 0 && self.floor == 0 && self.groups.iter().all(is_null);
        let by = question.by.last().filter(|_| has_no_value);
        let sum = question.sum.as_ref().filter(|_| self.count > 0).and_then(|sum| match self.not_numbers {
            _ if self.numbers.is_none() => Some(format!("No message has a number at {sum}.")),
            0 => None,
            count => Some(format!(
                "The sum leaves out {} of {sum}, because it adds only numbers of up to {} digits.",
                count_of(count, "value"),
                format_count(DECIMAL_DIGITS_MAX),
            )),
        });
        by.map(|by| format!("No message has a value for {by}.")).into_iter().chain(sum).collect()
    }
}
