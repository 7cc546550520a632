//! A facet's value in one spelling, so that `9.90` and `9.9`, or `"é"` and `"\u00e9"`, count as the same.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::fields::Found;
use crate::client::payload::{Data, Number, Preview, for_each_child, preview, unquoted};

/// JSON on one line, or `0x` and the hex digits of bytes that are not text. A missing value is `null`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FacetValue(String);

impl FacetValue {
    /// `spelling` was written by [`Found::push_value`].
    pub fn from_spelling(spelling: &str) -> Self {
        Self(spelling.to_owned())
    }

    pub fn is_null(&self) -> bool {
        self.0 == "null"
    }

    /// `Err` has the bytes of a value that is not text.
    pub fn json(&self) -> Result<&str, Vec<u8>> {
        self.0.strip_prefix("0x").map_or(Ok(&self.0), |digits| Err(hex::decode(digits).unwrap_or_default()))
    }

    pub fn integer(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// Also reads digits in a string, because keys and headers have no types.
    pub fn number(&self) -> Option<Number> {
        Number::parse(&self.text())
    }

    /// A string's text, and otherwise the spelling.
    pub fn text(&self) -> Cow<'_, str> {
        if self.0.starts_with('"') { unquoted(&self.0) } else { self.0.as_str().into() }
    }

    /// Whether it is text that would pass for another value without its quotes.
    pub fn is_ambiguous_text(&self) -> bool {
        let text = self.text();
        self.0.starts_with('"') && (matches!(&*text, "null" | "true" | "false") || text.trim() != text)
    }

    /// One short line.
    pub fn preview(&self) -> Preview {
        match self.json() {
            Ok("null") => Preview::Null,
            Ok(json) if self.is_ambiguous_text() => preview(&Data::Text(json.into())),
            Ok(_) => preview(&Data::Text(self.text())),
            Err(bytes) => preview(&Data::Bytes(&bytes)),
        }
    }
}

impl Found<'_> {
    pub fn value(&self) -> FacetValue {
        let mut spelling = String::new();
        self.push_value(&mut spelling);
        FacetValue(spelling)
    }

    /// Adds the spelling of its [`FacetValue`].
    pub fn push_value(&self, out: &mut String) {
        match *self {
            Self::Null => out.push_str("null"),
            Self::Integer(number) => out.push_str(&number.to_string()),
            Self::Text(text) => push_text(out, text),
            Self::Bytes(bytes) => out.extend(["0x", &hex::encode(bytes)]),
            Self::Json(json, _) => push_json(out, json.trim_ascii()),
        }
    }
}

fn push_text(out: &mut String, text: &str) {
    if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

fn push_json(out: &mut String, json: &str) {
    let separate = |out: &mut String| out.extend((!out.ends_with(['[', '{'])).then_some(','));
    match json.as_bytes().first() {
        Some(b'"') => push_text(out, &unquoted(json)),
        Some(b'[') => {
            out.push('[');
            for_each_child(json, |_, item| {
                separate(out);
                push_json(out, item);
            });
            out.push(']');
        }
        Some(b'{') => {
            let mut members = BTreeMap::new();
            for_each_child(json, |name, value| members.extend(name.map(|name| (name, value))));
            out.push('{');
            for (name, value) in members {
                separate(out);
                push_text(out, &name);
                out.push(':');
                push_json(out, value);
            }
            out.push('}');
        }
        _ if json.len() <= Number::PLAIN_BYTES_MAX && json.bytes().all(|byte| byte.is_ascii_digit()) => {
            out.push_str(json)
        }
        _ => out.push_str(Number::parse(json).map(|number| number.shortest()).as_deref().unwrap_or(json)),
    }
}
