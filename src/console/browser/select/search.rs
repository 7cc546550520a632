//! Telling the wanted messages from the rest.

use serde::{Deserialize, Serialize};

use super::{Latest, Lens, LineWriter, Tally, refusal};
use crate::cluster::{ClusterError, IsCancelled, RecordRef, Sieve, Standing};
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
    /// The records that the search could not be tried on are the hits.
    pub wants_unsearched: bool,
}

impl Criteria {
    pub fn is_empty(&self) -> bool {
        self.search.is_none() && self.key.is_none() && self.latest.is_none()
    }
}

/// What a search says of one record.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding {
    Hit,
    Miss,
    Unsearched,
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

    /// What `gather` makes of the hits among these records, and their tally.
    pub fn gather<T: Default>(
        &mut self,
        records: &[RecordRef<'_>],
        gather: impl Fn(&mut T, &RecordRef<'_>),
    ) -> Result<(T, Tally), ClusterError> {
        let mut part = T::default();
        self.pick(records)?.into_iter().for_each(|at| gather(&mut part, &records[at]));
        Ok((part, std::mem::take(&mut self.tally)))
    }

    fn undecoded(&mut self, record: &RecordRef<'_>, reason: String) -> Finding {
        // A damaged batch is a gap of the reading already.
        if !matches!(record.standing, Standing::Unreadable(_)) {
            self.tally.undecoded += 1;
            self.tally.why_undecoded.get_or_insert(reason);
        }
        Finding::Unsearched
    }

    fn find(&mut self, pattern: &Pattern, record: &RecordRef<'_>) -> Finding {
        let is_in_header = |(name, value): (&[u8], Option<&[u8]>)| {
            pattern.is_in(name) || pattern.is_in_payload(&Decoder::default(), value) == Ok(true)
        };
        let in_value = pattern.is_in_payload(&self.lens.value, record.value);
        if in_value == Ok(true) {
            return Finding::Hit;
        }
        let in_key = pattern.is_in_payload(&self.lens.key, record.key);
        if in_key == Ok(true) || record.headers().any(is_in_header) {
            return Finding::Hit;
        }
        let failure = in_value.err().or(in_key.err().filter(|_| self.lens.key.expects_a_format(record.key)));
        failure.map_or(Finding::Miss, |reason| self.undecoded(record, reason))
    }

    fn judge(
        &mut self,
        expression: &Expression,
        records: &[RecordRef<'_>],
        places: &[usize],
    ) -> Result<Vec<Finding>, ClusterError> {
        let writer = LineWriter { topic: self.topic, lens: Some(self.lens), needs: &expression.needs };
        let (mut verdicts, mut lines, mut undecoded) =
            (Vec::with_capacity(places.len()), Vec::new(), Vec::new());
        for at in places {
            undecoded.push(writer.push(&mut lines, &records[*at]));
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
        let finding =
            |((at, verdict), undecoded): ((&usize, Verdict), Option<String>)| match (verdict, undecoded) {
                (Verdict::Match, _) => Finding::Hit,
                (_, Some(reason)) => self.undecoded(&records[*at], reason),
                (Verdict::Failed, None) => {
                    self.tally.failed += 1;
                    Finding::Unsearched
                }
                (_, None) => Finding::Miss,
            };
        Ok(places.iter().zip(verdicts).zip(undecoded).map(finding).collect())
    }
}

impl Sieve for Matcher<'_> {
    fn pick(&mut self, records: &[RecordRef<'_>]) -> Result<Vec<usize>, ClusterError> {
        let Criteria { search, key, latest, wants_unsearched } = self.criteria;
        let is_candidate = |at: &usize| {
            key.as_deref().is_none_or(|key| records[*at].key == Some(key))
                && latest.as_ref().is_none_or(|latest| latest.holds(&records[*at]))
        };
        let mut places: Vec<usize> = (0..records.len()).filter(is_candidate).collect();
        self.tally.candidates += places.len() as u64;
        let wanted = if *wants_unsearched { Finding::Unsearched } else { Finding::Hit };
        match search {
            Some(Compiled::Pattern(pattern)) => {
                places.retain(|at| self.find(pattern, &records[*at]) == wanted)
            }
            Some(Compiled::Jq(expression)) => {
                let mut findings = self.judge(expression, records, &places)?.into_iter();
                places.retain(|_| findings.next() == Some(wanted));
            }
            None => {}
        }
        if *wants_unsearched {
            (self.tally.undecoded, self.tally.failed) = (0, 0);
        }
        let is_message = |record: &&RecordRef<'_>| !matches!(record.standing, Standing::Unreadable(_));
        self.tally.scanned += records.iter().filter(is_message).count() as u64;
        self.tally.hits += places.len() as u64;
        Ok(places)
    }
}
