//! What stands in for a value of each type.

use uuid::Uuid;

use super::pseudonyms::Pseudonyms;
use crate::client::payload::as_text;

pub const REDACTED: &str = "***";

#[derive(Clone, Copy)]
pub enum Replacer<'a> {
    Redact,
    Pseudonymize(Pseudonyms<'a>),
}

impl<'a> Replacer<'a> {
    /// For a type whose redacted value is its zero.
    pub fn or_zero<T: Default>(self, pseudonym: impl FnOnce(Pseudonyms<'a>) -> T) -> T {
        match self {
            Self::Redact => T::default(),
            Self::Pseudonymize(pseudonyms) => pseudonym(pseudonyms),
        }
    }

    pub fn text(self, text: &str) -> String {
        match self {
            Self::Redact => REDACTED.to_owned(),
            Self::Pseudonymize(pseudonyms) => pseudonyms.text(text),
        }
    }

    /// The result fits every integer type of 32 or 64 bits that `number` fits.
    pub fn integer(self, number: impl Into<i128>) -> i128 {
        self.or_zero(|pseudonyms| pseudonyms.integer(number.into()))
    }

    pub fn number(self, text: &str) -> String {
        match self {
            Self::Redact => "0".to_owned(),
            Self::Pseudonymize(pseudonyms) => pseudonyms.number(text),
        }
    }

    pub fn float<F: Copy + Default + Into<f64> + std::fmt::Display + std::str::FromStr>(self, float: F) -> F {
        let is_finite = |float: &F| (*float).into().is_finite();
        let replaced =
            Some(float).filter(is_finite).and_then(|float| self.number(&float.to_string()).parse().ok());
        replaced.filter(is_finite).unwrap_or_default()
    }

    pub fn uuid(self, uuid: Uuid) -> Uuid {
        self.or_zero(|pseudonyms| pseudonyms.uuid(uuid))
    }

    /// Redacted bytes are not empty, since they may hold a number.
    pub fn bytes(self, bytes: &[u8]) -> Vec<u8> {
        match (self, as_text(bytes)) {
            (_, Some(text)) => self.text(text).into(),
            (Self::Redact, None) => vec![0],
            (Self::Pseudonymize(pseudonyms), None) => pseudonyms.bytes(bytes),
        }
    }

    pub fn fixed_bytes(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Redact => vec![0; bytes.len()],
            Self::Pseudonymize(pseudonyms) => pseudonyms.bytes(bytes),
        }
    }

    /// One of `count` choices. Swapping two choices would hide nothing, so they both become the first.
    pub fn choice(self, index: usize, count: usize) -> usize {
        if count <= 2 || index >= count {
            return 0;
        }
        self.or_zero(|pseudonyms| pseudonyms.within(index as i128, 0..=count as i128 - 1) as usize)
    }
}
