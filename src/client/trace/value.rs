//! The value that is followed, and the search that finds it.

use crate::client::messages::{Search, SearchKind};
use crate::client::payload::{Data, Pattern};
use crate::common::limits::TRACE_VALUE_BYTES_MAX;
use crate::common::units::format_size;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TracedValue {
    /// `0x` and hex digits also find those bytes.
    pub text: String,
    pub ignores_case: bool,
    /// `A-1` then does not find `A-10`.
    pub is_whole_word: bool,
}

impl TracedValue {
    /// The text that finds this key, header or field again. `None` if it is null, empty, too long, or an
    /// object or a list, which other programs would write differently.
    pub fn text_for(data: &Data<'_>) -> Option<String> {
        let text = match data {
            Data::Null | Data::Bytes([]) => return None,
            Data::Bytes(bytes) => {
                format!("0x{}", hex::encode(bytes.get(..TRACE_VALUE_BYTES_MAX).unwrap_or(bytes)))
            }
            Data::Json(text) | Data::Text(text) if text.len() > TRACE_VALUE_BYTES_MAX => return None,
            Data::Text(text) => text.to_string(),
            Data::Json(json) if json.trim_start().starts_with(['{', '[']) => return None,
            Data::Json(json) => {
                serde_json::from_str(json).unwrap_or_else(|_| Some(json.trim().to_owned()))?
            }
        };
        (!text.trim().is_empty() && text.len() <= TRACE_VALUE_BYTES_MAX).then_some(text)
    }

    pub(super) fn bytes(&self) -> Option<Vec<u8>> {
        hex::decode(self.text.strip_prefix("0x").filter(|digits| !digits.is_empty())?).ok()
    }

    pub fn search(&self) -> Result<Search, String> {
        let Self { text, ignores_case, is_whole_word } = self.clone();
        if text.is_empty() {
            return Err("There is no value to follow. Give a text, such as an order's id.".to_owned());
        }
        if text.len() > TRACE_VALUE_BYTES_MAX {
            let max = format_size(TRACE_VALUE_BYTES_MAX as u64);
            return Err(format!("The value is longer than {max}. Follow a part of it."));
        }
        let bytes = self.bytes();
        if !is_whole_word && bytes.is_none() {
            return Ok(Search { kind: SearchKind::Text, text, ignores_case });
        }
        // Only ASCII letters count, since a Unicode word boundary makes the search several times slower.
        // An underscore parts words too, as in `order_4711`.
        let boundary = |letter: Option<char>| {
            if is_whole_word && letter.is_some_and(|letter| letter.is_ascii_alphanumeric()) {
                r"(?-u:\b|_)"
            } else {
                ""
            }
        };
        let (before, after) = (boundary(text.chars().next()), boundary(text.chars().last()));
        let mut regex = format!("{before}{}{after}", regex::escape(&text));
        if let Some(bytes) = bytes {
            regex +=
                &format!("|(?-ui:{})", String::from_iter(bytes.iter().map(|byte| format!(r"\x{byte:02x}"))));
        }
        Ok(Search { kind: SearchKind::Regex, text: regex, ignores_case })
    }

    /// For marking the value where it is shown.
    pub fn pattern(&self) -> Result<Pattern, String> {
        let Search { kind, text, ignores_case } = self.search()?;
        let compile = if kind == SearchKind::Text { Pattern::text } else { Pattern::regex };
        compile(&text, ignores_case).map_err(|error| error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(text: &str, is_whole_word: bool, bytes: &[u8]) -> bool {
        let value = TracedValue { text: text.to_owned(), is_whole_word, ignores_case: false };
        value.pattern().unwrap().is_in(bytes)
    }

    #[test]
    fn a_whole_word_is_not_found_inside_a_longer_id() {
        assert!(finds("A-1", true, br#"{"order":"A-1"}"#) && finds("4bf9", true, b"00-4bf9-00f0-01"));
        assert!(!finds("A-1", true, b"A-10") && !finds("A-1", true, b"BA-1") && finds("A-1", false, b"A-10"));
        assert!(finds("(a.b)", true, b"x(a.b)y") && !finds("a.b", true, b"a-b"));
    }

    #[test]
    fn binary_data_is_followed_as_bytes_and_as_the_text_that_names_them() {
        let text = TracedValue::text_for(&Data::Bytes(&[0xff, 0, 0x2a])).unwrap();
        assert!(finds(&text, true, &[1, 0xff, 0, 0x2a]) && finds(&text, true, b"at 0xff002a"));
        assert!(!finds(&text, true, &[0xff, 0, 0x2b]));
    }

    #[test]
    fn only_plain_values_can_be_followed() {
        let text = |json: &str| TracedValue::text_for(&Data::Json(json.into()));
        assert_eq!(text(r#""Z\u00fcrich""#).as_deref(), Some("Zürich"));
        assert_eq!(text("12345678901234567890123").as_deref(), Some("12345678901234567890123"));
        assert_eq!(["null", "\"\"", "{\"a\":1}", "[1]"].map(text), [None, None, None, None]);
    }
}
