//! JSON indented token by token, so that numbers, escapes and repeated keys stay as written.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::common::limits::{INDENTED_GROWTH_MAX, JSON_DEPTH_MAX, MIB};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token {
    Key,
    String,
    /// A number, `true`, `false` or `null`.
    Scalar,
    Punctuation,
    Space,
}

/// Splits JSON, or any piece of it, into tokens that together are the whole text.
pub fn tokens(mut text: &str) -> impl Iterator<Item = (Token, &str)> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let run =
            |belongs: fn(&u8) -> bool| bytes.iter().position(|byte| !belongs(byte)).unwrap_or(bytes.len());
        let (token, length) = match *bytes.first()? {
            b'"' => {
                let length = string_length(bytes);
                (
                    if text[length..].trim_start().starts_with(':') { Token::Key } else { Token::String },
                    length,
                )
            }
            byte if is_punctuation(&byte) => (Token::Punctuation, 1),
            byte if byte.is_ascii_whitespace() => (Token::Space, run(u8::is_ascii_whitespace)),
            _ => (
                Token::Scalar,
                run(|byte| !is_punctuation(byte) && !byte.is_ascii_whitespace() && *byte != b'"'),
            ),
        };
        let (piece, rest) = text.split_at(length);
        text = rest;
        Some((token, piece))
    })
}

/// For reading: Python writes every accent as an escape. The raw view has them as written.
pub fn with_plain_letters(json: &str) -> Cow<'_, str> {
    if !json.contains("\\u") {
        return json.into();
    }
    let plain = |piece| match serde_json::from_str::<serde_json::Value>(piece) {
        Ok(text) if text.is_string() => Cow::Owned(text.to_string()),
        _ => piece.into(),
    };
    let pieces =
        tokens(json).map(|(_, piece)| if piece.contains("\\u") { plain(piece) } else { piece.into() });
    Cow::Owned(pieces.collect())
}

fn is_punctuation(byte: &u8) -> bool {
    b"{}[],:".contains(byte)
}

fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() {
        match bytes[at] {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    bytes.len()
}

/// Fails with the reason if the text is not JSON, or nests deeper than its readers can follow.
pub fn check(text: &str) -> Result<(), String> {
    serde_json::from_str::<serde::de::IgnoredAny>(text)
        .map_err(|error| format!("it is not valid JSON: {error}"))?;
    if nests_too_deeply(text) { Err(too_deep()) } else { Ok(()) }
}

pub fn is_valid(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

pub fn too_deep() -> String {
    format!("it nests more than {JSON_DEPTH_MAX} levels deep")
}

pub fn nests_too_deeply(text: &str) -> bool {
    if memchr::memchr2_iter(b'{', b'[', text.as_bytes()).nth(JSON_DEPTH_MAX).is_none() {
        return false;
    }
    let mut depth = 0usize;
    tokens(text).any(|(_, piece)| {
        match piece {
            "{" | "[" => depth += 1,
            "}" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > JSON_DEPTH_MAX
    })
}

/// Adds text as a JSON string.
pub fn push_string(out: &mut Vec<u8>, text: &str) {
    let _ = serde_json::to_writer(out, text);
}

/// Adds JSON so that it stays on one line.
pub fn push_compact(out: &mut Vec<u8>, json: &str) {
    if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_none() {
        return out.extend_from_slice(json.as_bytes());
    }
    for (_, piece) in tokens(json).filter(|(token, _)| *token != Token::Space) {
        out.extend_from_slice(piece.as_bytes());
    }
}

/// An object's members in order, repeats included, with their values as written.
pub struct Members<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

/// A key that is copied only if it has escapes.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Members<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// The last of that name, as in jq.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().rev().find(|(known, _)| known == name).map(|(_, value)| value.get())
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = Members<'de>;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("a JSON object")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(32);
                while let Some((Name(name), value)) = map.next_entry()? {
                    members.push((name, value));
                }
                Ok(Members(members))
            }
        }
        deserializer.deserialize_map(Visitor)
    }
}

/// An array's items as written.
pub fn items(json: &str) -> Option<Vec<&str>> {
    Some(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(RawValue::get).collect())
}

/// `None` if the text is not JSON, or nests so deeply that it would be mostly indentation.
pub fn indent(text: &str) -> Option<String> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    let mut out = String::with_capacity(text.len() * 2);
    let mut depth = 0;
    let mut previous = "";
    for (_, piece) in tokens(text).filter(|(token, _)| *token != Token::Space) {
        let (has_opened, closes) = (matches!(previous, "{" | "["), matches!(piece, "}" | "]"));
        depth = depth + usize::from(has_opened) - usize::from(closes);
        if depth > JSON_DEPTH_MAX || out.len() > MIB + text.len() * INDENTED_GROWTH_MAX {
            return None;
        }
        if has_opened != closes || previous == "," {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", depth));
        } else if previous == ":" {
            out.push(' ');
        }
        out.push_str(piece);
        previous = piece;
    }
    Some(out)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_the_white_space_changes() {
        let text = r#"{"id":23958446825181076828,"a":9.90,"a":[ ],"s":"}\\\",\u00e9","n":[1e400,{}]}"#;
        let expected = "{\n  \"id\": 23958446825181076828,\n  \"a\": 9.90,\n  \"a\": [],\n  \"s\": \"}\\\\\\\",\\u00e9\",\n  \"n\": [\n    1e400,\n    {}\n  ]\n}";
        assert_eq!(indent(text).unwrap(), expected);
    }

    #[test]
    fn endless_nesting_is_left_as_text() {
        assert_eq!(indent(&("[".repeat(100_000) + &"]".repeat(100_000))), None);
    }

    proptest! {
        #[test]
        fn tokens_add_up_to_any_text(text in "[\"\\\\:,{}\\[\\] \na1é😀]{0,30}") {
            prop_assert_eq!(tokens(&text).map(|(_, piece)| piece).collect::<String>(), text);
        }
    }
}
