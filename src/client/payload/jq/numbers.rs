//! Numbers as jq computes, reads and prints them. Whole numbers stay exact past 2^53, where jq rounds.

use jaq_core::ValT as _;
use jaq_json::{Error, Val, ValR};
use jaq_std::ValT;

use super::natives::text_of;

pub fn multiply(left: Val, right: Val) -> ValR {
    for (text, count) in [(&left, &right), (&right, &left)] {
        if let (true, Some(count)) = (text.is_utf8_str(), count.as_f64()) {
            return match count as isize {
                _ if count < 0.0 || count.is_nan() => Ok(Val::Null),
                0 => Ok(String::new().into()),
                count => text.clone() * count.into(),
            };
        }
    }
    left * right
}

fn by_zero(left: &Val) -> Error {
    Error::str(format_args!("cannot divide {left} by zero"))
}

pub fn divide(left: Val, right: Val) -> ValR {
    if right.as_f64() == Some(0.0) { Err(by_zero(&left)) } else { left / right }
}

/// jq cuts both operands down to whole numbers first.
pub fn remainder(left: Val, right: Val) -> ValR {
    let whole = |value: Val| match value.as_f64() {
        Some(number) if !value.is_int() && !number.is_nan() => Val::from(number as isize),
        _ => value,
    };
    let (left, right) = (whole(left), whole(right));
    if right.as_f64() == Some(0.0) { Err(by_zero(&left)) } else { left % right }
}

pub fn parse(value: Val) -> ValR {
    if value.as_f64().is_some() {
        return Ok(value);
    }
    let text = text_of(&value)?.trim_ascii();
    if text.parse::<f64>().is_err() || !text.contains(|letter: char| letter.is_ascii_digit()) {
        return Err(Error::str(format_args!("cannot parse {value} as a number")));
    }
    Val::from_num(text.trim_start_matches('+'))
}

/// The sign, the digits without leading zeros, and the power of ten of the last digit.
fn split(text: &str) -> (&str, String, i64) {
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let exponent = exponent.parse().unwrap_or(if exponent.starts_with('-') { i32::MIN } else { i32::MAX });
    (
        sign,
        format!("{:0>1}", digits.trim_start_matches(['+', '0'])),
        i64::from(exponent) - fraction.len() as i64,
    )
}

fn with_point(digits: &str, whole_digits: usize) -> String {
    let (whole, fraction) = digits.split_at(whole_digits);
    if fraction.is_empty() { whole.to_owned() } else { format!("{whole}.{fraction}") }
}

pub fn format_computed(number: f64) -> String {
    if number.is_nan() {
        return "null".to_owned();
    }
    let number = number.clamp(f64::MIN, f64::MAX);
    let scientific = format!("{number:e}");
    let (sign, digits, exponent) = split(&scientific);
    let power = exponent + digits.len() as i64 - 1;
    if power < -4 || exponent > 15 {
        format!("{sign}{}e{power:+03}", with_point(&digits, 1))
    } else {
        number.to_string()
    }
}

/// A number that has not been computed with keeps its digits, so that 9.90 stays 9.90.
pub fn format_literal(literal: &str) -> String {
    let (sign, digits, exponent) = split(literal);
    let power = exponent + digits.len() as i64 - 1;
    if exponent > 0 || power < -6 {
        return format!("{sign}{}E{power:+}", with_point(&digits, 1));
    }
    let digits = "0".repeat((-power).max(0) as usize) + &digits;
    format!("{sign}{}", with_point(&digits, power.max(0) as usize + 1))
}
