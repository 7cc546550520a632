//! Choosing a replacement that a JSON Schema allows. The whole message is validated afterwards.

use std::collections::HashMap;
use std::sync::Arc;

use fancy_regex::Regex;
use parking_lot::Mutex;
use serde_json::Value;

use super::pseudonyms::{DIGITS, Pseudonyms, alphabet_of, as_integer, peers_of};
use super::replacer::{REDACTED, Replacer};
use crate::client::payload::Keywords;
use crate::common::limits::{KIB, MASK_PATTERN_LETTERS_MAX};

/// The schemas' patterns, each compiled once.
#[derive(Default)]
pub struct Patterns(Mutex<HashMap<String, Option<Arc<Regex>>>>);

impl Patterns {
    fn get(&self, pattern: &str) -> Option<Arc<Regex>> {
        self.0
            .lock()
            .entry(pattern.to_owned())
            .or_insert_with(|| Regex::new(pattern).ok().map(Arc::new))
            .clone()
    }
}

pub struct Fitter<'a> {
    pub keywords: Keywords<'a>,
    pub replacer: Replacer<'a>,
    pub patterns: &'a Patterns,
}

fn redacted_in_format(format: &str) -> &'static str {
    match format {
        "date-time" => "1970-01-01T00:00:00Z",
        "date" => "1970-01-01",
        "time" => "00:00:00Z",
        "duration" => "PT0S",
        "uuid" => "00000000-0000-0000-0000-000000000000",
        "email" | "idn-email" => "redacted@masked.example",
        "uri" | "iri" | "uri-reference" | "iri-reference" => "https://masked.example/",
        "hostname" | "idn-hostname" => "masked.example",
        "ipv4" => "0.0.0.0",
        "ipv6" => "::",
        "json-pointer" => "/redacted",
        _ => REDACTED,
    }
}

impl Fitter<'_> {
    /// All three are the JSON of a scalar. `usual` is the replacement that it would get without a schema.
    pub fn fit(&self, original: &str, usual: &str) -> Option<String> {
        let (value, choices) =
            (serde_json::from_str(original).unwrap_or(Value::Null), self.keywords.choices());
        if let Some(index) = choices.iter().position(|choice| **choice == value) {
            return Some(choices[self.replacer.choice(index, choices.len())].to_string());
        }
        match value {
            Value::String(text) => self.string(&text).map(|fitted| Value::from(fitted).to_string()),
            Value::Number(_) => self.number(original, usual),
            _ => Some(usual.to_owned()),
        }
    }

    fn figure(&self, keyword: &str) -> Option<f64> {
        self.keywords.get(keyword)?.as_f64()
    }

    fn string(&self, text: &str) -> Option<String> {
        let shortest = self.figure("minLength").map_or(0, |length| length as usize);
        let longest = self.figure("maxLength").map_or(usize::MAX, |length| length as usize);
        let pattern = self.keywords.get("pattern").and_then(|pattern| self.patterns.get(pattern.as_str()?));
        let fits = |text: &String| {
            (shortest..=longest).contains(&text.chars().count())
                && pattern.as_ref().is_none_or(|pattern| pattern.is_match(text.as_str()).unwrap_or(false))
        };
        let usual = self.replacer.text(text);
        // A message that breaks its schema already has no validity to keep.
        if !fits(&text.to_owned()) {
            return Some(usual);
        }
        let Replacer::Pseudonymize(pseudonyms) = self.replacer else {
            let format = self.keywords.get("format").and_then(Value::as_str).unwrap_or_default();
            let length = shortest.max(REDACTED.len()).min(longest).min(64 * KIB);
            let plain = [redacted_in_format(format).to_owned(), "*".repeat(length), "0".repeat(length)];
            // The last resort gives away the text's length and punctuation, as a pseudonym would.
            let first_letters = text.bytes().map(|letter| {
                char::from(alphabet_of(letter).first().copied().unwrap_or(if letter.is_ascii() {
                    letter
                } else {
                    b'a'
                }))
            });
            let examples = plain.into_iter().chain(self.keywords.pattern_examples(length));
            return examples.chain([first_letters.collect()]).find(fits);
        };
        if !text.is_ascii() {
            return Some(usual.chars().take(longest).collect()).filter(fits);
        }
        if pattern.is_none() && fits(&usual) {
            return Some(usual);
        }
        pseudonyms.well_known(text).filter(fits).or_else(|| self.respell(pseudonyms, text, usual, &fits))
    }

    /// Finds the characters that each position allows, so that two values never get the same pseudonym.
    fn respell(
        &self,
        pseudonyms: Pseudonyms<'_>,
        text: &str,
        usual: String,
        fits: &dyn Fn(&String) -> bool,
    ) -> Option<String> {
        if text.len() > MASK_PATTERN_LETTERS_MAX {
            return Some(usual).filter(fits);
        }
        let allowed = |(at, letter): (usize, u8)| {
            let with = |other: &u8| format!("{}{}{}", &text[..at], char::from(*other), &text[at + 1..]);
            Vec::from_iter(alphabet_of(letter).iter().copied().filter(|other| fits(&with(other))))
        };
        let alphabets = Vec::from_iter(text.bytes().enumerate().map(allowed));
        let is_free = text.bytes().zip(&alphabets).enumerate().all(|(at, (letter, allowed))| {
            allowed == alphabet_of(letter) || at == 0 && as_integer(text).is_some() && allowed == &DIGITS[1..]
        });
        if is_free && fits(&usual) {
            return Some(usual);
        }
        // A letter that cannot change is a constant of the pattern, unless the pattern has alternatives.
        let has_alternatives =
            self.keywords.get("pattern").and_then(Value::as_str).is_some_and(|pattern| pattern.contains('|'));
        if has_alternatives && alphabets.iter().any(|allowed| allowed.len() == 1) {
            return None;
        }
        let alphabets = Vec::from_iter(alphabets.iter().map(Vec::as_slice));
        Some(pseudonyms.respell(text, &alphabets)).filter(fits)
    }

    /// The limit, and whether it is excluded. In draft 4, the exclusive keywords are flags on the others.
    fn limit(&self, inclusive: &str, exclusive: &str) -> Option<(f64, bool)> {
        let is_flagged = self.keywords.get(exclusive).is_some_and(|flag| *flag == true);
        self.figure(exclusive)
            .map(|limit| (limit, true))
            .or(self.figure(inclusive).map(|limit| (limit, is_flagged)))
    }

    /// Counts in steps: those of `multipleOf`, or else the number's last decimal place.
    fn number(&self, original: &str, usual: &str) -> Option<String> {
        /// A range of fewer steps is shuffled whole, since some counts of digits may have few numbers in it.
        const SMALL_RANGE: i128 = 1_000_000;
        const ENDLESS: f64 = 1e35;
        let (low, high) =
            (self.limit("minimum", "exclusiveMinimum"), self.limit("maximum", "exclusiveMaximum"));
        let multiple = self.figure("multipleOf").filter(|step| *step > 0.0);
        let number: f64 = original.parse().ok()?;
        if low.or(high).is_none() && multiple.is_none() || number.abs() >= ENDLESS {
            return Some(usual.to_owned());
        }
        let decimals_of =
            |number: f64| number.to_string().split_once('.').map_or(0, |(_, digits)| digits.len());
        let is_redacted = matches!(self.replacer, Replacer::Redact);
        let is_narrow = low.zip(high).is_some_and(|((low, _), (high, _))| high - low <= 1.0);
        let decimals = match multiple {
            Some(step) => decimals_of(step),
            None if is_redacted && !is_narrow => 0,
            None => decimals_of(number).min(12),
        };
        let step = multiple.unwrap_or(10f64.powi(-(decimals as i32)));
        let steps = |limit: f64| (limit / step).clamp(-ENDLESS, ENDLESS);
        let first = low.map_or(
            -ENDLESS,
            |(low, is_open)| if is_open { steps(low).floor() + 1.0 } else { steps(low).ceil() },
        );
        let last = high.map_or(
            ENDLESS,
            |(high, is_open)| if is_open { steps(high).ceil() - 1.0 } else { steps(high).floor() },
        );
        let (first, last) = (first as i128, (last as i128).max(first as i128));
        let exact = as_integer(original).filter(|_| step == 1.0);
        let count = exact.unwrap_or(steps(number).round() as i128).clamp(first, last);
        let (least, most) = peers_of(count).into_inner();
        let replaced = match self.replacer {
            Replacer::Redact => 0.clamp(first, last),
            Replacer::Pseudonymize(pseudonyms) if last - first < SMALL_RANGE => {
                pseudonyms.within(count, first..=last)
            }
            Replacer::Pseudonymize(_) if multiple.is_none() && first <= least && most <= last => {
                return Some(usual.to_owned());
            }
            Replacer::Pseudonymize(pseudonyms) => {
                Some(pseudonyms.within(count, least.max(first)..=most.min(last)))
                    .filter(|other| *other != count || count == 0)?
            }
        };
        Some(if step == 1.0 {
            replaced.to_string()
        } else {
            format!("{:.decimals$}", replaced as f64 * step)
        })
    }
}
