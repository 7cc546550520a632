//! Searching decoded data for a text or a regular expression.

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};

use super::decode::{Data, Decoded, Decoder};
use super::json::{Token, tokens};
use super::preview::as_text;
use crate::client::kafka::RecordRef;
use crate::common::limits::SEARCH_PATTERN_BYTES_MAX;

/// What is wrong with a search, and at which of its characters.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at character {}", .position + 1)]
pub struct ExpressionError {
    pub problem: String,
    pub position: usize,
}

#[derive(Clone)]
pub enum Pattern {
    Exact(Box<Finder<'static>>),
    Regex(Regex),
}

impl Pattern {
    pub fn text(text: &str, ignores_case: bool) -> Result<Self, ExpressionError> {
        if ignores_case && text.to_lowercase() != text.to_uppercase() {
            Self::regex(&regex::escape(text), true)
        } else {
            Ok(Self::Exact(Box::new(Finder::new(text).into_owned())))
        }
    }

    pub fn regex(pattern: &str, ignores_case: bool) -> Result<Self, ExpressionError> {
        let built = RegexBuilder::new(pattern)
            .case_insensitive(ignores_case)
            .size_limit(SEARCH_PATTERN_BYTES_MAX)
            .build();
        built.map(Self::Regex).map_err(|error| {
            // The library gives the place only as a line of carets under the indented pattern.
            let report = error.to_string();
            let carets = report.lines().rev().find(|line| line.trim_start().starts_with('^'));
            ExpressionError {
                problem: report.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned(),
                position: carets.and_then(|line| line.find('^')).map_or(0, |column| column.saturating_sub(4)),
            }
        })
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Exact(finder) => finder.find(bytes).is_some(),
            Self::Regex(regex) => regex.is_match(bytes),
        }
    }

    /// Where it matches whole characters of `text`.
    pub fn match_ranges<'a>(&'a self, text: &'a str) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
        let found: Box<dyn Iterator<Item = _>> = match self {
            Self::Exact(finder) => {
                Box::new(finder.find_iter(text.as_bytes()).map(|at| at..at + finder.needle().len()))
            }
            Self::Regex(regex) => Box::new(regex.find_iter(text.as_bytes()).map(|found| found.range())),
        };
        found.filter(|place| text.get(place.clone()).is_some_and(|part| !part.is_empty()))
    }

    /// An error says that it is not in the bytes, and why they could not be decoded to look further.
    pub fn is_in_payload(&self, decoder: &Decoder, payload: Option<&[u8]>) -> Result<bool, String> {
        if let Some(bytes) = payload.filter(|bytes| decoder.leaves_as_is(bytes)) {
            return Ok(self.is_in_json(bytes));
        }
        self.is_in_decoded(decoder.decode(payload))
    }

    /// As [`Self::is_in_payload`], for the decoder's side of a record.
    pub fn is_in_record(&self, decoder: &Decoder, record: &RecordRef<'_>) -> Result<bool, String> {
        match decoder.side().of(record) {
            Some(bytes) if decoder.leaves_as_is(bytes) && decoder.framing_in_headers(record).is_none() => {
                Ok(self.is_in_json(bytes))
            }
            _ => self.is_in_decoded(decoder.decode_record(record)),
        }
    }

    fn is_in_decoded(&self, decoded: Decoded<'_>) -> Result<bool, String> {
        match decoded.data {
            Data::Null => Ok(false),
            Data::Json(json) => Ok(self.is_in_json(json.as_bytes())),
            Data::Text(text) => Ok(self.is_in(text.as_bytes())),
            Data::Bytes(bytes) if self.is_in(bytes) => Ok(true),
            Data::Bytes(bytes) => {
                decoded.failure().filter(|_| as_text(bytes).is_none()).map_or(Ok(false), Err)
            }
        }
    }

    /// `Zürich` is also found where it is written `Z\u00fcrich`.
    fn is_in_json(&self, bytes: &[u8]) -> bool {
        if self.is_in(bytes) {
            return true;
        }
        let Some(text) = memchr::memchr(b'\\', bytes).and_then(|_| str::from_utf8(bytes).ok()) else {
            return false;
        };
        let mut plain = String::with_capacity(text.len());
        for (token, piece) in tokens(text) {
            let is_escaped = matches!(token, Token::Key | Token::String) && piece.contains('\\');
            match is_escaped.then(|| serde_json::from_str::<String>(piece)) {
                Some(Ok(unescaped)) => plain.extend(["\"", &unescaped, "\""]),
                _ => plain.push_str(piece),
            }
        }
        self.is_in(plain.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_what_is_shown_and_not_only_what_is_stored() {
        let finds = |text: &str, ignores_case: bool, bytes: &[u8]| {
            Pattern::text(text, ignores_case)
                .unwrap()
                .is_in_payload(&Decoder::default(), Some(bytes))
                .unwrap()
        };
        let escaped = br#"{"city":"Z\u00fcrich","url":"a\/b"}"#;
        assert!(finds("\"city\":\"Zürich\"", false, escaped) && finds("a/b", false, escaped));
        assert!(finds("ZÜRICH", true, escaped) && !finds("ZÜRICH", false, escaped));
        assert!(finds("4711", false, &4711i64.to_be_bytes()));
    }

    #[test]
    fn a_bad_pattern_points_at_the_place() {
        let error = Pattern::regex("é+[a-", false).err().unwrap();
        assert_eq!(error.to_string(), "unclosed character class at character 3");
    }
}
