//! Errors by the names that Kafka's documentation gives them.

use super::ErrorCode;

/// `NOT_LEADER_OR_FOLLOWER`.
pub fn of_error(code: ErrorCode) -> String {
    let mut name = String::new();
    for letter in format!("{code:?}").chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

/// From a name or a number. "No error" is none.
pub fn parse_error(text: &str) -> Option<ErrorCode> {
    const NUMBERS: std::ops::RangeInclusive<i16> = -1..=255;
    let is_known = |code: &ErrorCode| code.is_error() && !format!("{code:?}").contains('(');
    let mut known = NUMBERS.map(ErrorCode::from).filter(is_known);
    known.find(|code| text.trim().parse() == Ok(code.code()) || is_same(&of_error(*code), text))
}

/// Whatever the letter case, and whatever stands between the words.
pub fn is_same(name: &str, other: &str) -> bool {
    let letters = |text: &str| text.to_ascii_lowercase().replace(['_', '-', ' '], "");
    letters(name) == letters(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_found_by_name_in_any_spelling_and_by_number() {
        for text in ["NOT_LEADER_OR_FOLLOWER", "not-leader-or-follower", "NotLeaderOrFollower", " 6"] {
            assert_eq!(parse_error(text), Some(ErrorCode::NotLeaderOrFollower));
        }
        assert_eq!(of_error(ErrorCode::PolicyViolation), "POLICY_VIOLATION");
        assert_eq!(["0", "NONE", "250", "nonsense", ""].map(parse_error), [None; 5]);
    }
}
