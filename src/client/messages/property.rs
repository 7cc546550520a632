//! Something that messages have, such as a field or a header, and the filter for one of its values.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::select::{Condition, Query, Search, SearchKind};
use crate::client::masking::MaskPath;
use crate::client::payload::{Data, Decoder, FieldPath, Token, hex, tokens};
use crate::common::limits::JQ_EXPRESSION_BYTES_MAX;

/// Pinned columns are stored in the settings in this form.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Property {
    /// The key, the value, or a field of either.
    Field(FieldPath),
    /// The header with this name. If a message repeats the name, a column shows the last value.
    Header(String),
    Partition,
}

/// One value of a [`Property`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Literal {
    Json(String),
    /// A header's value, or a key or value that could not be decoded.
    Bytes(Vec<u8>),
}

impl Literal {
    pub fn of_bytes(value: Option<&[u8]>) -> Self {
        value.map_or_else(|| Self::Json("null".to_owned()), |bytes| Self::Bytes(bytes.to_vec()))
    }

    pub fn of_text(text: &str) -> Self {
        Self::Json(quoted(text))
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether the jq expression may have an operator that binds less tightly than `and`.
fn binds_loosely(expression: &str) -> bool {
    let uncompared =
        ["==", "!=", "<=", ">="].iter().fold(expression.to_owned(), |text, sign| text.replace(sign, " "));
    uncompared.contains(['|', ',', '/', '='])
        || expression.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| word == "or")
}

impl Property {
    pub fn key() -> Self {
        Self::Field(FieldPath::root("key"))
    }

    pub fn value() -> Self {
        Self::Field(FieldPath::root("value"))
    }

    /// The path of a masking rule for it, which covers every item of a list.
    pub fn mask_path(&self) -> Option<MaskPath> {
        let text = match self {
            Self::Field(path) => path.to_string(),
            Self::Header(name) => format!(".headers[{}]", quoted(name)),
            Self::Partition => return None,
        };
        text.parse().ok().map(MaskPath::for_every_item)
    }

    /// For a column's heading or a menu.
    pub fn title(&self) -> String {
        match self {
            Self::Field(path) => path.title(),
            Self::Header(name) => name.clone(),
            Self::Partition => "partition".to_owned(),
        }
    }

    /// The key, the value and the partition always have a column.
    pub fn can_be_pinned(&self) -> bool {
        match self {
            Self::Field(path) => !path.is_root(),
            Self::Header(_) => true,
            Self::Partition => false,
        }
    }

    /// The value as a user would paste it: a string has no quotes.
    pub fn text_of(&self, literal: &Literal) -> String {
        match (self, literal) {
            (_, Literal::Json(json)) => serde_json::from_str(json).unwrap_or_else(|_| json.clone()),
            (Self::Header(_), Literal::Bytes(bytes)) => match Decoder::default().decode(Some(bytes)).data {
                Data::Json(text) | Data::Text(text) => text.into_owned(),
                Data::Null | Data::Bytes(_) => hex(bytes),
            },
            (_, Literal::Bytes(bytes)) => hex(bytes),
        }
    }

    /// A jq expression for the messages that have this value.
    fn condition(&self, literal: &Literal) -> String {
        // A line has the member `NAME_base64` in place of `NAME` for bytes that are not text.
        let equals = |name: &str, has_base64: bool| match literal {
            Literal::Bytes(bytes) => format!("{name}_base64 == {}", quoted(&STANDARD.encode(bytes))),
            Literal::Json(json) if has_base64 && json == "null" => {
                format!("{name} == null and {name}_base64 == null")
            }
            Literal::Json(json) => {
                let compact = || tokens(json).filter(|(token, _)| *token != Token::Space);
                let text = serde_json::from_str::<String>(json).map(|text| quoted(&text));
                format!("{name} == {}", text.unwrap_or_else(|_| compact().map(|(_, piece)| piece).collect()))
            }
        };
        match self {
            Self::Field(path) => equals(&path.to_string(), path.is_root()),
            Self::Partition => equals(".partition", false),
            Self::Header(name) => {
                let test = match literal {
                    Literal::Bytes(bytes) if let Ok(text) = str::from_utf8(bytes) => {
                        format!(".value == {}", quoted(text))
                    }
                    _ => equals(".value", true),
                };
                format!("any(.headers[]; .name == {} and {test})", quoted(name))
            }
        }
    }
}

/// As a column of a CSV export names it.
impl fmt::Display for Property {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(path) => path.fmt(out),
            Self::Header(name) => write!(out, "header {name}"),
            Self::Partition => out.write_str(".partition"),
        }
    }
}

impl Query {
    /// The query for those of its messages that have this value. `None` if the expression would be too long.
    pub fn filtered(&self, property: &Property, literal: &Literal) -> Option<Self> {
        if let (Property::Partition, Literal::Json(number)) = (property, literal) {
            let mut query = self.clone();
            query.span.partitions = vec![number.parse().ok()?];
            return Some(query);
        }
        // A plain or regex search cannot be written in jq, and must not be lost. A comment would swallow what follows.
        if self
            .search
            .as_ref()
            .is_some_and(|search| search.kind != SearchKind::Jq || search.text.contains('#'))
        {
            let (mut query, condition) = (self.clone(), Condition::new(property, literal));
            query.conditions.retain(|known| *known != condition);
            query.conditions.push(condition);
            return Some(query);
        }
        let condition = property.condition(literal);
        let text = match self.search.as_ref().map(|search| search.text.as_str()) {
            Some(earlier) if earlier == condition => earlier.to_owned(),
            Some(earlier) if binds_loosely(earlier) => {
                format!("({earlier}) and {condition}")
            }
            Some(earlier) => format!("{earlier} and {condition}"),
            None => condition,
        };
        let search = Search { kind: SearchKind::Jq, text, ignores_case: true };
        (search.text.len() <= JQ_EXPRESSION_BYTES_MAX).then(|| Self { search: Some(search), ..self.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expression(property: &Property, literal: &Literal) -> String {
        let search = Query::default().filtered(property, literal).unwrap().search.unwrap();
        search.check().unwrap();
        search.text
    }

    #[test]
    fn a_filter_tells_text_bytes_and_null_apart() {
        let (header, null) = (Property::Header("a\"b".into()), Literal::of_bytes(None));
        assert_eq!(expression(&Property::key(), &Literal::of_text("\\(1)")), r#".key == "\\(1)""#);
        assert_eq!(expression(&Property::key(), &Literal::Bytes(vec![255])), r#".key_base64 == "/w==""#);
        assert_eq!(expression(&Property::key(), &null), ".key == null and .key_base64 == null");
        assert_eq!(
            expression(&header, &Literal::Bytes(b"ios".into())),
            r#"any(.headers[]; .name == "a\"b" and .value == "ios")"#
        );
        assert!(expression(&header, &Literal::Bytes(vec![255])).ends_with(r#".value_base64 == "/w==")"#));
        assert_eq!(Query::default().filtered(&header, &Literal::of_text(&"x".repeat(5000))), None);
    }

    #[test]
    fn columns_that_were_stored_as_paths_are_still_read() {
        let columns: Vec<Property> = serde_json::from_str(r#"[["value","items",0],"source"]"#).unwrap();
        assert_eq!(
            columns.iter().map(Property::to_string).collect::<Vec<_>>(),
            [".value.items[0]", "header source"]
        );
    }
}
