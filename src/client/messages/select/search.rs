//! Telling the wanted messages from the rest.

use serde::{Deserialize, Serialize};

use super::decoders::Decoders;
use super::facet::Condition;
use super::fields::Fields;
use super::hint::Hint;
use super::latest::Latest;
use super::line::LineWriter;
use super::refusal;
use super::stats::ScanStats;
use crate::client::error::ClusterError;
use crate::client::kafka::{IsCancelled, RecordFilter, RecordMask, RecordRef, TransactionState};
use crate::client::masking::{Masker, hidden_reason};
use crate::client::payload::{
    Data, Decoder, Expression, ExpressionError, JqOutcome, Pattern, Process, Token, tokens,
};
use crate::common::limits::JQ_GROUP_BYTES;
use crate::common::units::capitalized;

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
    pub key_text: Option<String>,
    pub latest: Option<Latest>,
    pub conditions: Vec<Condition>,
    /// The records that the search could not be tried on are the hits.
    pub wants_unsearched: bool,
}

impl Criteria {
    pub fn is_empty(&self) -> bool {
        self.search.is_none() && self.key.is_none() && self.latest.is_none() && !self.narrows_by_decoding()
    }

    fn narrows_by_decoding(&self) -> bool {
        self.key_text.is_some() || !self.conditions.is_empty()
    }
}

/// What a search says of one record.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding {
    Hit,
    Miss,
    Unsearched,
}

fn why_hidden(record: &RecordRef<'_>) -> Option<String> {
    hidden_reason(record).map(|reason| capitalized(&reason))
}

impl Decoders {
    /// Looks in the key, the value and the headers. An error says why the record may have a match all the same.
    pub fn finds(&self, pattern: &Pattern, record: &RecordRef<'_>) -> Result<bool, String> {
        let is_in_header = |(name, value): (&[u8], Option<&[u8]>)| {
            pattern.is_in(name) || pattern.is_in_payload(&Decoder::default(), value) == Ok(true)
        };
        let in_value = pattern.is_in_record(&self.value, record);
        if in_value == Ok(true) {
            return Ok(true);
        }
        let in_key = pattern.is_in_record(&self.key, record);
        if in_key == Ok(true) || record.headers().any(is_in_header) {
            return Ok(true);
        }
        let failure = in_value.err().or(in_key.err().filter(|_| self.key.expects_a_format(record)));
        failure.or_else(|| why_hidden(record)).map_or(Ok(false), Err)
    }
}

/// Applies the criteria. Each thread has its own matcher.
pub(super) struct Matcher<'a> {
    topic: &'a str,
    criteria: &'a Criteria,
    decoders: &'a Decoders,
    /// Masks the hits.
    masker: Option<&'a Masker>,
    is_cancelled: IsCancelled<'a>,
    /// Started when the first record has to be evaluated.
    jq: Option<Process>,
    pub stats: ScanStats,
}

impl<'a> Matcher<'a> {
    pub fn new(
        topic: &'a str,
        criteria: &'a Criteria,
        decoders: &'a Decoders,
        masker: Option<&'a Masker>,
        is_cancelled: IsCancelled<'a>,
    ) -> Self {
        Self { topic, criteria, decoders, masker, is_cancelled, jq: None, stats: ScanStats::default() }
    }

    /// What `gather` makes of the hits among these records, and the counts for them.
    pub fn gather<T: Default>(
        &mut self,
        records: &[RecordRef<'_>],
        gather: impl Fn(&mut T, &RecordRef<'_>),
    ) -> Result<(T, ScanStats), ClusterError> {
        let mut part = T::default();
        for at in self.pick(records)? {
            let masked = self.masker.map(|masker| masker.mask(&records[at]));
            let hit = masked.as_ref().map_or(records[at], |masked| masked.borrowed());
            self.stats.note_hidden(&hit);
            gather(&mut part, &hit);
        }
        Ok((part, std::mem::take(&mut self.stats)))
    }

    fn undecoded(&mut self, record: &RecordRef<'_>, reason: String) -> Finding {
        // A damaged batch is a gap of the reading already.
        if !matches!(record.transaction_state, TransactionState::Unreadable(_)) {
            self.stats.undecoded += 1;
            self.stats.why_undecoded.get_or_insert(reason);
        }
        Finding::Unsearched
    }

    fn find(&mut self, pattern: &Pattern, record: &RecordRef<'_>) -> Finding {
        match self.decoders.finds(pattern, record) {
            Ok(true) => Finding::Hit,
            Ok(false) => Finding::Miss,
            Err(reason) => self.undecoded(record, reason),
        }
    }

    /// A decoded string may be given with or without its quotes, and other decoded JSON with any spacing.
    fn find_key(&mut self, text: &str, record: &RecordRef<'_>) -> Finding {
        fn pieces(json: &str) -> impl Iterator<Item = &str> {
            tokens(json).filter(|(token, _)| *token != Token::Space).map(|(_, piece)| piece)
        }
        let decoded = self.decoders.key.decode_record(record);
        let is_same = match &decoded.data {
            Data::Json(json) if record.key != Some(json.as_bytes()) => {
                serde_json::from_str::<String>(json).is_ok_and(|string| string == text)
                    || pieces(json).eq(pieces(text))
            }
            Data::Text(shown) => shown == text,
            _ => false,
        };
        if is_same || record.key == Some(text.as_bytes()) {
            return Finding::Hit;
        }
        let failure = decoded.failure().filter(|_| self.decoders.key.expects_a_format(record));
        failure.map_or(Finding::Miss, |reason| self.undecoded(record, reason))
    }

    /// Applies the key's text and the conditions.
    fn narrow(&mut self, record: &RecordRef<'_>) -> Finding {
        let Criteria { key_text, conditions, .. } = self.criteria;
        let by_key = key_text.as_ref().map_or(Finding::Hit, |text| self.find_key(text, record));
        if by_key != Finding::Hit {
            return by_key;
        }
        let fields = Fields::new(record, self.decoders);
        match conditions.iter().map(|condition| condition.holds(&fields)).find(|holds| *holds != Ok(true)) {
            None => Finding::Hit,
            Some(Ok(_)) => Finding::Miss,
            Some(Err(reason)) => self.undecoded(record, reason),
        }
    }

    fn evaluate(
        &mut self,
        expression: &Expression,
        records: &[RecordRef<'_>],
        indexes: &[usize],
    ) -> Result<Vec<Finding>, ClusterError> {
        let writer = LineWriter {
            topic: self.topic,
            decoders: Some(self.decoders),
            projection: &expression.projection,
        };
        let (mut outcomes, mut undecoded) = (vec![JqOutcome::NoMatch; indexes.len()], Vec::new());
        // The lines that wait for jq, and their places among the outcomes.
        let (mut lines, mut places) = (Vec::new(), Vec::new());
        for (place, at) in indexes.iter().enumerate() {
            let start = lines.len();
            undecoded.push(writer.push(&mut lines, &records[*at]).or_else(|| why_hidden(&records[*at])));
            if expression.rules_out(&lines[start..]) {
                lines.truncate(start);
            } else {
                places.push(place);
            }
            if lines.len() >= JQ_GROUP_BYTES || !lines.is_empty() && place + 1 == indexes.len() {
                let process = match &mut self.jq {
                    Some(process) => process,
                    absent => absent.insert(Process::start(expression).map_err(refusal)?),
                };
                let answers = process.evaluate(&lines, self.is_cancelled).map_err(refusal)?;
                places.drain(..).zip(answers).for_each(|(place, answer)| outcomes[place] = answer);
                // jq's errors quote values, which these records still have.
                let unquoted = |failure| {
                    if self.masker.is_some() { "not shown, because of masking".to_owned() } else { failure }
                };
                self.stats.first_failure =
                    self.stats.first_failure.take().or(process.first_failure.take().map(unquoted));
                lines.clear();
            }
        }
        let finding =
            |((at, outcome), undecoded): ((&usize, JqOutcome), Option<String>)| match (outcome, undecoded) {
                (JqOutcome::Match, _) => Finding::Hit,
                (_, Some(reason)) => self.undecoded(&records[*at], reason),
                (JqOutcome::Failed, None) => {
                    self.stats.failed += 1;
                    Finding::Unsearched
                }
                (_, None) => Finding::Miss,
            };
        Ok(indexes.iter().zip(outcomes).zip(undecoded).map(finding).collect())
    }
}

impl RecordFilter for Matcher<'_> {
    fn pick(&mut self, records: &[RecordRef<'_>]) -> Result<Vec<usize>, ClusterError> {
        let Criteria { search, key, latest, wants_unsearched, .. } = self.criteria;
        let is_candidate = |at: &usize| {
            key.as_deref().is_none_or(|key| records[*at].key == Some(key))
                && latest.as_ref().is_none_or(|latest| latest.holds(&records[*at]))
        };
        let mut indexes: Vec<usize> = (0..records.len()).filter(is_candidate).collect();
        let wanted = if *wants_unsearched { Finding::Unsearched } else { Finding::Hit };
        let mut undecoded = Vec::new();
        if self.criteria.narrows_by_decoding() {
            indexes.retain(|at| {
                let finding = self.narrow(&records[*at]);
                undecoded.extend((finding == Finding::Unsearched).then_some(*at));
                finding == Finding::Hit
            });
        }
        self.stats.candidates += (indexes.len() + undecoded.len()) as u64;
        match search {
            Some(Compiled::Pattern(pattern)) => {
                indexes.retain(|at| self.find(pattern, &records[*at]) == wanted)
            }
            Some(Compiled::Jq(expression)) => {
                if self.stats.hint.as_ref().is_none_or(|hint| hint.meant.is_none()) {
                    self.stats.hint = Hint::find(&expression.projection, self.decoders, records);
                }
                let mut findings = self.evaluate(expression, records, &indexes)?.into_iter();
                indexes.retain(|_| findings.next() == Some(wanted));
            }
            None if *wants_unsearched && self.criteria.narrows_by_decoding() => indexes.clear(),
            None => {}
        }
        if *wants_unsearched {
            indexes.extend(undecoded);
            indexes.sort_unstable();
            (self.stats.undecoded, self.stats.failed) = (0, 0);
        }
        let is_message =
            |record: &&RecordRef<'_>| !matches!(record.transaction_state, TransactionState::Unreadable(_));
        self.stats.scanned += records.iter().filter(is_message).count() as u64;
        self.stats.hits += indexes.len() as u64;
        Ok(indexes)
    }
}
