//! Keyed pseudonyms. A pseudonym depends only on the key and the value, and not on the field, the topic or
//! the format, so the number 17, the Int64 key 17 and the text "17" can still be joined.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::{Date, Time, date};
use openssl::sha::sha256;
use uuid::Uuid;

use super::permutation::{SIZE_MAX, successor};
use crate::client::connection::PseudonymKey;

pub const DIGITS: &[u8] = b"0123456789";
const LOWER: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
const UPPER: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const HEX: &[u8] = b"0123456789abcdef";

/// A hash of this many letters has 94 bits.
const HASH_LETTERS: usize = 20;
const SECONDS_PER_DAY: i64 = 86_400;

#[derive(Clone, Copy)]
pub struct Pseudonyms<'a>(pub &'a PseudonymKey);

/// The characters that may stand in for this one. Punctuation has none, and stays.
pub fn alphabet_of(letter: u8) -> &'static [u8] {
    [DIGITS, LOWER, UPPER].into_iter().find(|alphabet| alphabet.contains(&letter)).unwrap_or_default()
}

pub fn is_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(user, host)| {
        let is_host = |letter: char| letter.is_alphanumeric() || matches!(letter, '.' | '-');
        !user.is_empty() && !user.contains([' ', '/']) && host.contains('.') && host.chars().all(is_host)
    })
}

/// The numbers that have the same sign and as many digits, and fit the same integer types.
pub fn peers_of(number: i128) -> RangeInclusive<i128> {
    if number == 0 {
        return 0..=0;
    }
    let (size, is_negative) = (number.unsigned_abs(), number < 0);
    let tens = 10u128.pow(size.ilog10());
    // Beyond 24 and 56 bits, Hubdeck no longer guesses that four or eight bytes are a number.
    let edges = [24, 31, 32, 56, 63, 64].map(|bits| (1u128 << bits) + u128::from(is_negative));
    let low = edges.into_iter().filter(|edge| *edge <= size).fold(tens, u128::max);
    let end = edges.into_iter().filter(|edge| *edge > size).fold(tens.saturating_mul(10), u128::min);
    let (low, high) = (low as i128, (end - 1) as i128);
    if is_negative { -high..=-low } else { low..=high }
}

/// Only the usual spelling, and few enough digits for a permutation.
pub fn as_integer(text: &str) -> Option<i128> {
    text.parse::<i128>().ok().filter(|number| text.len() <= 36 && number.to_string() == text)
}

impl Pseudonyms<'_> {
    /// Endless bytes that depend on all of `data`.
    fn stream(self, purpose: &str, data: &[u8]) -> impl Iterator<Item = u8> + use<> {
        let seed = self.0.hash(purpose, data);
        (0u64..).flat_map(move |block| sha256(&[&seed[..], &block.to_be_bytes()].concat()))
    }

    fn letters(self, text: &str, count: usize) -> String {
        let letter = |byte: u8| char::from(LOWER[usize::from(byte) % LOWER.len()]);
        self.stream("letters", text.as_bytes()).take(count).map(letter).collect()
    }

    /// `number` must be in `range`.
    pub fn within(self, number: i128, range: RangeInclusive<i128>) -> i128 {
        let (low, high) = range.into_inner();
        let seed = self.0.hash("range", [low.to_be_bytes(), high.to_be_bytes()].as_flattened());
        low + successor(seed, (number - low) as u128, (high - low) as u128 + 1) as i128
    }

    /// Zero stays, because Protobuf cannot tell it from a field that is not set.
    pub fn integer(self, number: i128) -> i128 {
        self.within(number, peers_of(number))
    }

    /// For a number as JSON writes it. It keeps its sign, its exponent and its count of digits.
    pub fn number(self, text: &str) -> String {
        let mantissa = &text[..text.find(['e', 'E']).unwrap_or(text.len())];
        let digits = if mantissa.contains('.') {
            mantissa.trim_end_matches('0').trim_end_matches('.')
        } else {
            mantissa
        };
        let first = usize::from(digits.starts_with('-'));
        let alphabet = |(at, letter): (usize, u8)| match letter {
            b'0' if at == first => &[][..],
            b'0'..=b'9' if at == first || at + 1 == digits.len() && digits.contains('.') => &DIGITS[1..],
            _ => alphabet_of(letter),
        };
        let replaced = match as_integer(digits) {
            Some(number) => self.integer(number).to_string(),
            None => self.respell(digits, &Vec::from_iter(digits.bytes().enumerate().map(alphabet))),
        };
        replaced + &text[digits.len()..]
    }

    /// Replaces each character of ASCII text with one from the alphabet for its position.
    pub fn respell(self, text: &str, alphabets: &[&[u8]]) -> String {
        let places = || text.bytes().zip(alphabets.iter().copied());
        let radix = |alphabet: &[u8]| alphabet.len().max(1) as u128;
        let size = alphabets.iter().try_fold(1u128, |size, alphabet| size.checked_mul(radix(alphabet)));
        let pick = |(letter, alphabet): (u8, &[u8]), choice: u128| {
            char::from(alphabet.get((choice % radix(alphabet)) as usize).copied().unwrap_or(letter))
        };
        let Some(size) = size.filter(|size| *size <= SIZE_MAX) else {
            let choices = self.stream("text", text.as_bytes());
            return places().zip(choices).map(|(place, choice)| pick(place, choice.into())).collect();
        };
        let (mut shape, mut number) = (Vec::new(), 0);
        for (letter, alphabet) in places().rev() {
            shape.extend(alphabet.iter().chain(&[if alphabet.is_empty() { letter } else { 0xff }]));
            let digit = alphabet.iter().position(|known| *known == letter).unwrap_or(0);
            number = number * radix(alphabet) + digit as u128;
        }
        let mut rest = successor(self.0.hash("shape", &shape), number, size);
        let next = |place: (u8, &[u8])| {
            let letter = pick(place, rest);
            rest /= radix(place.1);
            letter
        };
        places().map(next).collect()
    }

    pub fn text(self, text: &str) -> String {
        if let Some(replaced) = self.well_known(text) {
            return replaced;
        }
        if let Some(number) = as_integer(text) {
            return self.integer(number).to_string();
        }
        if !text.is_ascii() {
            return self.letters(text, text.chars().count().max(HASH_LETTERS));
        }
        let is_digits = text.bytes().all(|letter| letter.is_ascii_digit());
        let is_hex = !is_digits && text.len() >= 16 && text.bytes().all(|letter| HEX.contains(&letter));
        let alphabet = |(at, letter): (usize, u8)| match letter {
            // Without its leading zero, it could get the same pseudonym as a number.
            b'0' if at == 0 && is_digits => &[][..],
            _ if is_hex => HEX,
            _ => alphabet_of(letter),
        };
        self.respell(text, &Vec::from_iter(text.bytes().enumerate().map(alphabet)))
    }

    /// Email addresses, UUIDs, IP addresses, dates and times stay valid as such.
    pub fn well_known(self, text: &str) -> Option<String> {
        if is_email(text) {
            // Nobody can receive mail under this domain.
            return Some(format!("{}@masked.example", self.letters(text, HASH_LETTERS)));
        }
        if let Some(uuid) = Uuid::try_parse(text).ok().filter(|_| text.len() == 36) {
            let replaced = self.uuid(uuid).to_string();
            let is_upper = text.contains(|letter: char| letter.is_ascii_uppercase());
            return Some(if is_upper { replaced.to_uppercase() } else { replaced });
        }
        if let Ok(address) = text.parse::<Ipv4Addr>() {
            let replaced = self.within(address.to_bits().into(), 0..=u32::MAX.into());
            return Some(Ipv4Addr::from_bits(replaced as u32).to_string());
        }
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Some(Ipv6Addr::from(self.sixteen_bytes(&address.octets())).to_string());
        }
        self.date_and_time(text)
    }

    fn sixteen_bytes(self, bytes: &[u8]) -> [u8; 16] {
        let hash = self.0.hash("id", bytes);
        std::array::from_fn(|at| hash[at])
    }

    pub fn uuid(self, uuid: Uuid) -> Uuid {
        uuid::Builder::from_random_bytes(self.sixteen_bytes(uuid.as_bytes())).into_uuid()
    }

    /// Fractions of a second and the time zone stay.
    fn date_and_time(self, text: &str) -> Option<String> {
        let has_shape = |text: &str, shape: &str| {
            let fits = |(letter, wanted): (u8, u8)| {
                if wanted == b'9' { letter.is_ascii_digit() } else { letter == wanted }
            };
            text.len() >= shape.len() && text.bytes().zip(shape.bytes()).all(fits)
        };
        let clock = |text: &str| {
            let (time, rest) = has_shape(text, "99:99:99").then(|| text.split_at(8))?;
            let second = time.parse::<Time>().ok()?.duration_since(Time::midnight()).as_secs();
            let replaced = Time::midnight().wrapping_add(self.time_of_day(second, 1).seconds());
            let is_zone = rest.len() <= 16 && rest.bytes().all(|letter| b"0123456789.:+-Z".contains(&letter));
            is_zone.then(|| format!("{replaced}{rest}"))
        };
        let Some((day, rest)) = has_shape(text, "9999-99-99").then(|| text.split_at(10)) else {
            return clock(text);
        };
        let epoch = date(1970, 1, 1);
        let day = self.day(day.parse::<Date>().ok()?.duration_since(epoch).as_secs() / SECONDS_PER_DAY);
        let day = epoch.checked_add(day.days()).ok()?;
        match rest.split_at_checked(1) {
            Some((separator @ ("T" | " "), time)) => Some(format!("{day}{separator}{}", clock(time)?)),
            _ => rest.is_empty().then(|| day.to_string()),
        }
    }

    /// A day of the same period of 45 years, so that a date of birth stays believable.
    pub fn day(self, day: i64) -> i64 {
        const PERIOD: i128 = 1 << 14;
        /// The years 1 to 9999, which every format can hold.
        const USUAL: RangeInclusive<i128> = -719_162..=2_932_896;
        let day = i128::from(day);
        let start = day.div_euclid(PERIOD) * PERIOD;
        let (low, high) = (start, start + PERIOD - 1);
        let range =
            if USUAL.contains(&day) { low.max(*USUAL.start())..=high.min(*USUAL.end()) } else { low..=high };
        self.within(day, range) as i64
    }

    pub fn time_of_day(self, time: i64, per_second: i64) -> i64 {
        let second = time.div_euclid(per_second).rem_euclid(SECONDS_PER_DAY);
        let replaced = self.within(second.into(), 0..=i128::from(SECONDS_PER_DAY) - 1) as i64;
        replaced * per_second + time.rem_euclid(per_second)
    }

    pub fn instant(self, time: i64, per_second: i64) -> i64 {
        let per_day = SECONDS_PER_DAY * per_second;
        let midnight = self.day(time.div_euclid(per_day)).saturating_mul(per_day);
        midnight.saturating_add(self.time_of_day(time, per_second))
    }

    /// As many bytes as there were.
    pub fn bytes(self, bytes: &[u8]) -> Vec<u8> {
        if bytes.len() > 15 {
            return self.stream("bytes", bytes).take(bytes.len()).collect();
        }
        let number = bytes.iter().fold(0, |number, byte| number << 8 | i128::from(*byte));
        self.within(number, 0..=(1 << (8 * bytes.len())) - 1).to_be_bytes()[16 - bytes.len()..].to_vec()
    }
}
