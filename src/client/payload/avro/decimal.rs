//! Decimals of any length, between digits and big-endian two's complement.

use crate::common::limits::DECIMAL_DIGITS_MAX;

fn negate(bytes: &mut [u8]) {
    let mut carry = true;
    for byte in bytes.iter_mut().rev() {
        (*byte, carry) = (!*byte).overflowing_add(carry.into());
    }
}

pub fn to_digits(bytes: &[u8], scale: usize) -> Result<String, String> {
    if bytes.len() > DECIMAL_DIGITS_MAX / 2 || scale > DECIMAL_DIGITS_MAX {
        return Err("a decimal is too long".to_owned());
    }
    let (is_negative, mut rest) = (bytes.first().is_some_and(|byte| *byte >= 0x80), bytes.to_vec());
    if is_negative {
        negate(&mut rest);
    }
    let mut digits = Vec::new();
    while digits.len() <= scale || rest.iter().any(|byte| *byte != 0) {
        let remainder = rest.iter_mut().fold(0, |carried: u32, byte| {
            let part = carried << 8 | u32::from(*byte);
            *byte = (part / 10) as u8;
            part % 10
        });
        digits.push(char::from(b'0' + remainder as u8));
    }
    if scale > 0 {
        digits.insert(scale, '.');
    }
    digits.extend(is_negative.then_some('-'));
    Ok(digits.into_iter().rev().collect())
}

/// The digits of Debezium's `VariableScaleDecimal`, from the JSON of its record.
pub fn scaled_decimal(json: &str) -> Option<String> {
    let record: serde_json::Value = serde_json::from_str(json).ok()?;
    let bytes: Option<Vec<u8>> =
        record["value"].as_str()?.chars().map(|letter| u8::try_from(letter).ok()).collect();
    match record["scale"].as_i64()? {
        scale @ 0.. => to_digits(&bytes?, scale.try_into().ok()?).ok(),
        scale => Some(format!("{}e{}", to_digits(&bytes?, 0).ok()?, scale.unsigned_abs())),
    }
}

/// In as few bytes as hold it. `None` if it would have to be rounded or cut.
pub fn from_digits(text: &str, precision: usize, scale: usize) -> Option<Vec<u8>> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let fraction = fraction.trim_end_matches('0');
    if whole.is_empty() || fraction.len() > scale || scale > DECIMAL_DIGITS_MAX {
        return None;
    }
    let digits = format!("{whole}{fraction:0<scale$}");
    let digits = Some(digits.trim_start_matches('0'))
        .filter(|digits| digits.len() <= precision.min(DECIMAL_DIGITS_MAX))?;
    let mut bytes = vec![0u8; digits.len() / 2 + 2];
    for digit in digits.chars() {
        bytes.iter_mut().rev().fold(digit.to_digit(10)?, |carried, byte| {
            let part = u32::from(*byte) * 10 + carried;
            *byte = part as u8;
            part >> 8
        });
    }
    if unsigned.len() < text.len() {
        negate(&mut bytes);
    }
    let spare =
        bytes.windows(2).take_while(|pair| matches!(pair, [0, 0..=0x7f] | [0xff, 0x80..=0xff])).count();
    Some(bytes.split_off(spare))
}
