//! Decimal numbers that are added and compared without rounding.

use std::cmp::Ordering;
use std::fmt;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

use crate::common::limits::DECIMAL_DIGITS_MAX;

/// Keeps its decimal places, so that 9.90 and 0.10 make 10.00.
#[derive(Debug, Clone)]
pub struct Number(Digits);

#[derive(Debug, Clone)]
enum Digits {
    /// The digits, and how many of them follow the point. Nearly every number fits, and needs no allocation.
    Short(i128, u32),
    Long(Box<BigDecimal>),
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self(Digits::Short(number.into(), 0))
    }
}

impl Number {
    /// Past this, [`Self::shortest`] uses an exponent. Otherwise `1e999` would grow to a thousand bytes.
    pub const PLAIN_BYTES_MAX: usize = 100;

    /// `None` if the text is not a number, or has too many digits on one side of the point.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_small(text.as_bytes()).or_else(|| Self::parse_any(text))
    }

    /// The usual amount, which has no sign or exponent, in one pass.
    fn parse_small(text: &[u8]) -> Option<Self> {
        let (mut size, mut scale) = (0u64, None);
        for (at, byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' if at < 19 => size = size * 10 + u64::from(byte - b'0'),
                b'.' if scale.is_none() && at > 0 && at + 1 < text.len() => scale = Some(text.len() - at - 1),
                _ => return None,
            }
        }
        (!text.is_empty()).then(|| Self(Digits::Short(size.into(), scale.unwrap_or(0) as u32)))
    }

    fn parse_any(text: &str) -> Option<Self> {
        const SHORT_DIGITS_MAX: usize = 38;
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) =
            digits.split_once('.').map_or((digits, None), |parts| (parts.0, Some(parts.1)));
        if !is_digits(whole) || !fraction.is_none_or(is_digits) {
            return None;
        }
        let (fraction, exponent) = (fraction.unwrap_or_default(), i64::from(exponent.parse::<i32>().ok()?));
        let scale = fraction.len() as i64 - exponent;
        if scale >= 0 && (whole.len() + fraction.len()).max(scale as usize) <= SHORT_DIGITS_MAX {
            let digits = whole.bytes().chain(fraction.bytes());
            let size = digits.fold(0, |size: i128, digit| size * 10 + i128::from(digit - b'0'));
            return Some(Self(Digits::Short(
                if unsigned.len() < text.len() { -size } else { size },
                scale as u32,
            )));
        }
        if scale.max(whole.len() as i64 + exponent) > DECIMAL_DIGITS_MAX as i64 {
            return None;
        }
        Some(Self::long(text.parse::<BigDecimal>().ok()?.with_scale(scale.max(0))))
    }

    fn long(number: BigDecimal) -> Self {
        Self(Digits::Long(Box::new(number)))
    }

    fn to_long(&self) -> BigDecimal {
        match &self.0 {
            Digits::Short(digits, scale) => BigDecimal::new((*digits).into(), (*scale).into()),
            Digits::Long(number) => BigDecimal::clone(number),
        }
    }

    /// The digits of both with the same number of decimal places, if they fit.
    #[inline]
    fn aligned(&self, other: &Self) -> Option<(i128, i128, u32)> {
        let (&Digits::Short(left, left_scale), &Digits::Short(right, right_scale)) = (&self.0, &other.0)
        else {
            return None;
        };
        if left_scale == right_scale {
            return Some((left, right, left_scale));
        }
        let scale = left_scale.max(right_scale);
        let widen = |digits: i128, own: u32| digits.checked_mul(10i128.checked_pow(scale - own)?);
        Some((widen(left, left_scale)?, widen(right, right_scale)?, scale))
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        let short = self
            .aligned(other)
            .and_then(|(left, right, scale)| Some(Digits::Short(left.checked_add(right)?, scale)));
        *self = short.map_or_else(|| Self::long(self.to_long() + other.to_long()), Self);
    }

    /// Rounded to `more_places` more decimal places than the number has.
    pub fn divided_by(&self, count: u64, more_places: u32) -> Self {
        let (digits, scale) = self.to_long().into_bigint_and_exponent();
        let twice = digits * BigInt::from(10).pow(more_places) * 2u8 / count.max(1);
        let rounded = (&twice + &twice % 2u8) / 2u8;
        let scale = scale as u32 + more_places;
        let short = i128::try_from(&rounded).map(|digits| Self(Digits::Short(digits, scale)));
        short.unwrap_or_else(|_| Self::long(BigDecimal::new(rounded, scale.into())))
    }

    /// Without zeros at the end of its decimal places, so that equal numbers give equal text.
    pub fn shortest(&self) -> String {
        let mut text = self.to_string();
        if text.contains('.') {
            text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
        }
        if text.len() > Self::PLAIN_BYTES_MAX {
            self.to_long().normalized().to_scientific_notation()
        } else {
            text
        }
    }

    /// The memory that it takes besides its own size.
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Digits::Short(..) => 0,
            Digits::Long(number) => 64 + number.as_bigint_and_scale().0.bits() as usize / 8,
        }
    }
}

/// Never with an exponent. The text is valid JSON.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Digits::Short(digits, 0) => digits.fmt(out),
            Digits::Short(digits, scale) => {
                let text = format!("{:01$}", digits.unsigned_abs(), scale as usize + 1);
                let (whole, fraction) = text.split_at(text.len() - scale as usize);
                write!(out, "{}{whole}.{fraction}", if digits < 0 { "-" } else { "" })
            }
            Digits::Long(ref number) => number.write_plain_string(out),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.aligned(other)
            .map_or_else(|| self.to_long().cmp(&other.to_long()), |(left, right, _)| left.cmp(&right))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

#[test]
fn a_large_exponent_is_not_written_out() {
    let shortest = |text: &str| Number::parse(text).unwrap().shortest();
    assert_eq!([shortest("10e998"), shortest(&format!("1{}", "0".repeat(999)))], ["1e999"; 2]);
    assert_eq!(shortest("1.50e3"), "1500");
}

#[test]
fn the_quick_way_to_parse_agrees_with_the_general_one() {
    for text in
        ["", ".", "0", "007", "1.", ".5", "1.50", "1.2.3", "9999999999999999999", "99999999999999999999"]
    {
        let [quick, general] =
            [Number::parse(text), Number::parse_any(text)].map(|it| it.map(|it| it.to_string()));
        assert_eq!(quick, general, "{text}");
    }
}
