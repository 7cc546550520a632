//! Telling the wanted messages from the rest.

use serde::{Deserialize, Serialize};

use super::{Latest, Lens, LineWriter, Tally, refusal};
use crate::cluster::{Chunk, ClusterError, HandOn, IsCancelled, RecordRef, Sieve};
use crate::limits::JQ_GROUP_BYTES;
use crate::payload::jq::{Expression, Process, Verdict};
use crate::payload::{Decoder, ExpressionError, Pattern};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SearchKind {
    #[default]
    Text,
    Regex,
    Jq,
}

/// It is stored in the settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    pub kind: SearchKind,
    pub text: String,
    /// Not for jq.
    pub ignores_case: bool,
}

pub(super) enum Compiled {
    Pattern(Pattern),
    Jq(Expression),
}

impl Search {
    pub fn check(&self) -> Result<(), ExpressionError> {
        self.compile().map(drop)
    }

    pub(super) fn compile(&self) -> Result<Compiled, ExpressionError> {
        match self.kind {
            SearchKind::Text => Pattern::text(&self.text, self.ignores_case).map(Compiled::Pattern),
            SearchKind::Regex => Pattern::regex(&self.text, self.ignores_case).map(Compiled::Pattern),
            SearchKind::Jq => Expression::new(&self.text).map(Compiled::Jq),
        }
    }
}

/// A hit meets all that are given.
pub(super) struct Criteria {
    pub search: Option<Compiled>,
    pub key: Option<Vec<u8>>,
    pub latest: Option<Latest>,
}

impl Criteria {
    pub fn is_empty(&self) -> bool {
        self.search.is_none() && self.key.is_none() && self.latest.is_none()
    }
}

/// One thread's means of applying criteria.
pub(super) struct Matcher<'a> {
    topic: &'a str,
    criteria: &'a Criteria,
    lens: &'a Lens,
    is_cancelled: IsCancelled<'a>,
    /// Started when there is first something to judge.
    jq: Option<Process>,
    pub tally: Tally,
}

impl<'a> Matcher<'a> {
    pub fn new(
        topic: &'a str,
        criteria: &'a Criteria,
        lens: &'a Lens,
        is_cancelled: IsCancelled<'a>,
    ) -> Self {
        Self { topic, criteria, lens, is_cancelled, jq: None, tally: Tally::default() }
    }

    /// Hands on, for each group of the chunk's records, what `gather` made of its hits, and its tally.
    pub fn visit<T: Default>(
        &mut self,
        chunk: &Chunk,
        gather: impl Fn(&mut T, &RecordRef<'_>),
        hand_on: HandOn<'_, (T, Tally)>,
    ) -> Result<(), ClusterError> {
        chunk.visit(|records| {
            let mut part = T::default();
            self.pick(records)?.into_iter().for_each(|at| gather(&mut part, &records[at]));
            hand_on((part, std::mem::take(&mut self.tally)))
        })
    }

    fn finds(&self, pattern: &Pattern, record: &RecordRef<'_>) -> bool {
        let is_in_header = |(name, value): (&[u8], Option<&[u8]>)| {
            pattern.is_in(name) || pattern.is_in_payload(&Decoder::default(), value)
        };
        pattern.is_in_payload(&self.lens.value, record.value)
            || pattern.is_in_payload(&self.lens.key, record.key)
            || record.headers().any(is_in_header)
    }

    fn judge(
        &mut self,
        expression: &Expression,
        records: &[RecordRef<'_>],
        places: &[usize],
    ) -> Result<Vec<usize>, ClusterError> {
        let writer = LineWriter { topic: self.topic, lens: Some(self.lens), needs: &expression.needs };
        let (mut verdicts, mut lines) = (Vec::with_capacity(places.len()), Vec::new());
        for at in places {
            writer.push(&mut lines, &records[*at]);
            if lines.len() >= JQ_GROUP_BYTES || places.last() == Some(at) {
                let process = match &mut self.jq {
                    Some(process) => process,
                    absent => absent.insert(Process::start(expression).map_err(refusal)?),
                };
                verdicts.extend(process.judge(&lines, self.is_cancelled).map_err(refusal)?);
                self.tally.first_failure = self.tally.first_failure.take().or(process.first_failure.take());
                lines.clear();
            }
        }
        self.tally.failed += verdicts.iter().filter(|verdict| **verdict == Verdict::Failed).count() as u64;
        Ok(places
            .iter()
            .zip(verdicts)
            .filter(|(_, verdict)| *verdict == Verdict::Match)
            .map(|(at, _)| *at)
            .collect())
    }
}

impl Sieve for Matcher<'_> {
    fn pick(&mut self, records: &[RecordRef<'_>]) -> Result<Vec<usize>, ClusterError> {
        let Criteria { search, key, latest } = self.criteria;
        let is_candidate = |at: &usize| {
            key.as_deref().is_none_or(|key| records[*at].key == Some(key))
                && latest.as_ref().is_none_or(|latest| latest.holds(&records[*at]))
        };
        let mut places: Vec<usize> = (0..records.len()).filter(is_candidate).collect();
        for record in places.iter().map(|at| &records[*at]).filter(|_| search.is_some()) {
            if let Some(reason) = self
                .lens
                .value
                .missing_schema(record.value)
                .or_else(|| self.lens.key.missing_schema(record.key))
            {
                self.tally.undecoded += 1;
                self.tally.why_undecoded.get_or_insert(reason);
            }
        }
        match search {
            Some(Compiled::Pattern(pattern)) => places.retain(|at| self.finds(pattern, &records[*at])),
            Some(Compiled::Jq(expression)) => places = self.judge(expression, records, &places)?,
            None => {}
        }
        self.tally.scanned += records.len() as u64;
        self.tally.hits += places.len() as u64;
        Ok(places)
    }
}
