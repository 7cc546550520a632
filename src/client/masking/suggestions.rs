//! Finding the fields that look personal, by their names and by their values.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::Value;

use super::json::is_data;
use super::path::{MaskPath, Part, Step};
use super::pseudonyms::is_email;
use crate::client::connection::MaskMethod::{self, Pseudonymize, Redact};
use crate::client::payload::Data;
use crate::common::limits::MASK_SAMPLE_PATHS_MAX;

/// What a field may hold, how to mask that, and the names that such fields have or end in.
const NAMES: [(&str, MaskMethod, &str); 10] = [
    ("an email address", Pseudonymize, "email emails mail email_address"),
    ("a phone number", Pseudonymize, "phone phones phone_number telephone mobile msisdn fax"),
    (
        "a person's name",
        Pseudonymize,
        "first_name last_name middle_name given_name family_name full_name surname user_name customer_name \
         display_name contact_name holder_name cardholder nickname",
    ),
    ("an IP address", Pseudonymize, "ip ip_address remote_addr forwarded_for"),
    ("an address", Redact, "address street address_line postcode postal_code zip zip_code house_number"),
    ("a date of birth", Pseudonymize, "birthday birth_date date_of_birth dob born"),
    ("an account or card number", Pseudonymize, "iban card_number credit_card pan account_number"),
    ("an official number", Pseudonymize, "ssn passport passport_number tax_id national_id license_plate"),
    ("a secret", Redact, "password secret token api_key authorization cookie cvv cvc"),
    ("a location", Redact, "latitude longitude lat lon lng"),
];

/// A field called `name` is personal inside an object or a topic that is named like this.
const PEOPLE: [&str; 9] =
    ["customer", "user", "person", "people", "contact", "employee", "patient", "recipient", "member"];

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Suggestion {
    pub path: String,
    pub method: MaskMethod,
    /// It never quotes a value.
    pub reason: String,
    pub topics: BTreeSet<String>,
}

/// Collects suggestions from decoded keys, values and headers.
#[derive(Default)]
pub struct FieldSurvey {
    found: BTreeMap<MaskPath, Suggestion>,
    /// The texts of the current record, to find a key or header that repeats a personal field.
    texts: Vec<(MaskPath, String)>,
}

/// `firstName`, `first-name` and `FIRST_NAME_2` all give `first` and `name`.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for letter in name.chars() {
        if letter.is_alphabetic() {
            let starts_word = !previous.is_alphabetic() || previous.is_lowercase() && letter.is_uppercase();
            words.extend(starts_word.then(String::new));
            words.last_mut().into_iter().for_each(|word| word.extend(letter.to_lowercase()));
        }
        previous = letter;
    }
    words
}

fn by_name(name: &str, owner: &str) -> Option<(&'static str, MaskMethod)> {
    let words = words(name);
    if words == ["name"] && PEOPLE.iter().any(|kind| owner.to_lowercase().contains(kind)) {
        return Some(("a person's name", Pseudonymize));
    }
    let endings = Vec::from_iter((0..words.len()).map(|start| words[start..].concat()));
    let is_listed = |names: &str| names.split(' ').any(|known| endings.contains(&known.replace('_', "")));
    NAMES.iter().find(|(.., names)| is_listed(names)).map(|(kind, method, _)| (*kind, *method))
}

fn by_value(text: &str) -> Option<&'static str> {
    let compact = Vec::from_iter(text.bytes().take(64).filter(|letter| !b" -()".contains(letter)));
    let is_digits = |bytes: &[u8]| bytes.iter().all(u8::is_ascii_digit);
    let is_card = || {
        let luhn = |(at, digit): (usize, &u8)| {
            let digit = u32::from(digit - b'0') << (at % 2);
            digit / 10 + digit % 10
        };
        is_digits(&compact) && compact.iter().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
    };
    let is_iban = || {
        let mut digits =
            compact[4..].iter().chain(&compact[..4]).map(|letter| char::from(*letter).to_digit(36));
        digits.try_fold(0, |rest, digit| Some((rest * if digit? > 9 { 100 } else { 10 } + digit?) % 97))
            == Some(1)
    };
    match (&compact[..], compact.len()) {
        _ if text.split_whitespace().take(200).any(is_email) => Some("email addresses"),
        _ if text.parse::<IpAddr>().is_ok() => Some("IP addresses"),
        ([b'+', digits @ ..], 9..=16) if is_digits(digits) => Some("phone numbers"),
        ([b'3'..=b'6', ..], 15 | 16) if is_card() => Some("card numbers"),
        ([b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', ..], 15..=34) if is_iban() => Some("IBANs"),
        _ => None,
    }
}

impl FieldSurvey {
    /// `headers` have their names, and their values as they are shown.
    pub fn add_record(&mut self, topic: &str, [key, value]: [&Data<'_>; 2], headers: &[(String, Data<'_>)]) {
        let in_headers =
            headers.iter().map(|(name, data)| (Part::Headers, vec![Step::Field(name.clone())], data));
        for (part, steps, data) in
            [(Part::Value, Vec::new(), value), (Part::Key, Vec::new(), key)].into_iter().chain(in_headers)
        {
            let value = match data {
                Data::Json(json) => serde_json::from_str(json).unwrap_or_default(),
                Data::Text(text) => Value::from(&**text),
                Data::Null | Data::Bytes(_) => continue,
            };
            self.visit(topic, &mut MaskPath { part, steps }, &value);
        }
        let texts = std::mem::take(&mut self.texts);
        let personal = texts.iter().filter(|(path, _)| self.found.contains_key(path));
        let personal = BTreeMap::from_iter(personal.map(|(path, text)| (text, path)));
        for (path, text) in &texts {
            if let Some(other) = personal.get(text).filter(|other| **other != path) {
                self.suggest(topic, path, Pseudonymize, format!("Repeats {other}"));
            }
        }
    }

    fn suggest(&mut self, topic: &str, path: &MaskPath, method: MaskMethod, reason: String) {
        if self.found.len() < MASK_SAMPLE_PATHS_MAX {
            let new = || Suggestion { path: path.to_string(), method, reason, topics: BTreeSet::new() };
            self.found.entry(path.clone()).or_insert_with(new).topics.insert(topic.to_owned());
        }
    }

    fn visit(&mut self, topic: &str, path: &mut MaskPath, value: &Value) {
        /// Shorter texts are equal by chance.
        const REPEATED_BYTES_MIN: usize = 5;
        let mut names = path
            .steps
            .iter()
            .rev()
            .filter_map(|step| if let Step::Field(name) = step { Some(name.as_str()) } else { None });
        if let Some((kind, method)) =
            names.next().and_then(|name| by_name(name, names.next().unwrap_or(topic)))
            && !value.is_boolean()
        {
            self.texts.extend(
                value
                    .as_str()
                    .filter(|text| text.len() >= REPEATED_BYTES_MIN)
                    .map(|text| (path.clone(), text.to_owned())),
            );
            return self.suggest(topic, path, method, format!("Named like {kind}"));
        }
        let children: Vec<(Step, &Value)> = match value {
            // A path must not quote a name that is data.
            Value::Object(members) if members.keys().any(|name| is_data(name)) => {
                if let Some(kind) = members.keys().find_map(|name| by_value(name)) {
                    return self.suggest(topic, path, Pseudonymize, format!("Has {kind} as names"));
                }
                members.values().map(|member| (Step::Each, member)).collect()
            }
            Value::Object(members) => {
                members.iter().map(|(name, member)| (Step::Field(name.clone()), member)).collect()
            }
            Value::Array(items) => items.iter().map(|item| (Step::Each, item)).collect(),
            Value::String(text) => {
                if let Ok(embedded @ Value::Object(_)) = serde_json::from_str(text) {
                    return self.visit(topic, path, &embedded);
                }
                if let Some(kind) = by_value(text) {
                    self.suggest(topic, path, Pseudonymize, format!("Holds {kind}"));
                }
                self.texts.extend((text.len() >= REPEATED_BYTES_MIN).then(|| (path.clone(), text.clone())));
                return;
            }
            _ => return,
        };
        for (step, child) in children {
            path.steps.push(step);
            self.visit(topic, path, child);
            path.steps.pop();
        }
    }

    pub fn into_suggestions(self) -> Vec<Suggestion> {
        self.found.into_values().collect()
    }
}

impl MaskPath {
    /// Whether a rule with this path masks all that `other` names.
    pub fn covers(&self, other: &Self) -> bool {
        let mut reached = BTreeSet::from([0]);
        for theirs in &other.steps {
            let next = |at: &usize| match (self.steps.get(*at), theirs) {
                (None, _) => vec![*at],
                (Some(Step::Anywhere(own)), Step::Field(name)) if own == name => vec![*at, at + 1],
                (Some(own), _) if own == theirs || *own == Step::Each => vec![at + 1],
                (Some(Step::Anywhere(_)), _) | (Some(Step::Field(_)), Step::Each | Step::Item(_)) => {
                    vec![*at]
                }
                _ => Vec::new(),
            };
            reached = reached.iter().flat_map(next).collect();
        }
        self.part == other.part && reached.contains(&self.steps.len())
    }
}
