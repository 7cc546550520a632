//! A message as a row of the message list.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::property::{Literal, Property};
use super::select::Selection;
use crate::client::kafka::{Masked, Record};
use crate::client::payload::{
    Data, Decoder, FieldPath, Pattern, Preview, Readable, preview, with_plain_letters, with_readable_values,
};
use crate::common::limits::{PINNED_PAYLOAD_BYTES_MAX, PREVIEW_BYTES};
use crate::common::units::format_size;

/// A message with what the list shows of it, made off the window's thread.
pub struct Row {
    pub record: Record,
    pub key: Preview,
    pub value: Preview,
    /// Of key and value.
    forms: [Form; 2],
    /// The cells of pinned columns that have been looked up.
    cells: Mutex<Vec<(Property, Option<Cell>)>>,
}

/// What a pinned column shows of one message.
#[derive(Clone)]
pub struct Cell {
    pub preview: Preview,
    pub kind: CellKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CellKind {
    Text,
    Number,
    Boolean,
    Other,
    /// The payload is too large to look into for a cell.
    NotRead,
}

impl Cell {
    fn of_json(json: &str) -> Self {
        let (preview, kind) = match serde_json::from_str::<Option<String>>(json) {
            Ok(None) => (Preview::Null, CellKind::Other),
            Ok(Some(text)) => (preview(&Data::Text(text.into())), CellKind::Text),
            Err(_) => {
                let kind = match json.as_bytes().first() {
                    Some(b'-' | b'0'..=b'9') => CellKind::Number,
                    Some(b't' | b'f') => CellKind::Boolean,
                    _ => CellKind::Other,
                };
                (preview(&Data::Json(with_plain_letters(json))), kind)
            }
        };
        Self { preview, kind }
    }
}

/// What a key or value was decoded to. A copy is kept only if it differs from the stored bytes.
enum Form {
    Bytes,
    StoredText,
    DecodedText(Box<str>),
    StoredJson,
    DecodedJson(Box<str>, Vec<Readable>),
    TooLarge,
}

impl Row {
    /// May wait for the registry.
    pub fn new(record: Record, selection: &Selection) -> Arc<Self> {
        let (borrowed, decoders) = (record.borrowed(), &selection.decoders);
        let parts = [
            (decoders.key.decode_record(&borrowed), borrowed.key),
            (decoders.value_of(&borrowed), borrowed.value),
        ];
        let [(key, key_form), (value, value_form)] = parts.map(|(decoded, bytes)| {
            let form = match &decoded.data {
                Data::Json(text) | Data::Text(text) if text.len() > PINNED_PAYLOAD_BYTES_MAX => {
                    Form::TooLarge
                }
                Data::Json(json) if Some(json.as_bytes()) == bytes => Form::StoredJson,
                Data::Json(json) => Form::DecodedJson(json.as_ref().into(), decoded.readable.clone()),
                Data::Text(text) if Some(text.as_bytes()) == bytes => Form::StoredText,
                Data::Text(text) => Form::DecodedText(text.as_ref().into()),
                Data::Null | Data::Bytes(_) => Form::Bytes,
            };
            let shown = match (&decoded.data, selection.pattern()) {
                // A search matches stored values, so its hits are shown as they are stored.
                (Data::Json(json), None) => &Data::Json(with_readable_values(json, json, &decoded.readable)),
                (data, _) => data,
            };
            (excerpt(shown, selection.pattern()), form)
        });
        Arc::new(Self { record, key, value, forms: [key_form, value_form], cells: Mutex::default() })
    }

    pub fn position(&self) -> (i32, i64) {
        (self.record.partition, self.record.offset)
    }

    pub fn memory_bytes(&self) -> usize {
        let decoded = |form: &Form| match form {
            Form::DecodedJson(text, readable) => text.len() + size_of_val(&readable[..]),
            Form::DecodedText(text) => text.len(),
            _ => 0,
        };
        let shown = |preview: &Preview| {
            if let Preview::Text(text) | Preview::Hex(text) = preview { text.len() } else { 0 }
        };
        size_of::<Self>()
            + self.record.memory_bytes()
            + self.forms.iter().map(decoded).sum::<usize>()
            + shown(&self.key)
            + shown(&self.value)
    }

    /// A hidden message has only the size of the note that replaces it.
    pub fn size_text(&self) -> String {
        if self.record.masked == Masked::Hidden {
            "–".to_owned()
        } else {
            format_size(self.record.size_bytes() as u64)
        }
    }

    /// `None` if the message lacks the property.
    pub fn cell(&self, property: &Property) -> Option<Cell> {
        let mut cells = self.cells.lock();
        if let Some((_, known)) = cells.iter().find(|(known, _)| known == property) {
            return known.clone();
        }
        let found = self.find_cell(property);
        cells.push((property.clone(), found.clone()));
        found
    }

    fn find_cell(&self, property: &Property) -> Option<Cell> {
        match property {
            Property::Field(path) => {
                let (json, readable) = match self.part(path) {
                    (Form::StoredJson, bytes) => (str::from_utf8(bytes?).ok()?, &[][..]),
                    (Form::DecodedJson(text, readable), _) => (&**text, &readable[..]),
                    (Form::TooLarge, _) => {
                        return Some(Cell {
                            preview: Preview::Text("…".to_owned()),
                            kind: CellKind::NotRead,
                        });
                    }
                    _ => return None,
                };
                Some(Cell::of_json(&with_readable_values(json, path.find(json)?, readable)))
            }
            Property::Header(name) => {
                Some(match Decoder::default().decode(self.record.borrowed().last_header(name)?).data {
                    Data::Json(json) => Cell::of_json(&json),
                    data @ Data::Text(_) => Cell { preview: preview(&data), kind: CellKind::Text },
                    data => Cell { preview: preview(&data), kind: CellKind::Other },
                })
            }
            Property::Partition => Some(Cell::of_json(&self.record.partition.to_string())),
        }
    }

    /// The value that a jq search sees. `None` if the message lacks the property, or is too large.
    pub fn literal(&self, property: &Property) -> Option<Literal> {
        let path = match property {
            Property::Field(path) => path,
            Property::Header(name) => return self.record.borrowed().last_header(name).map(Literal::of_bytes),
            Property::Partition => return Some(Literal::Json(self.record.partition.to_string())),
        };
        let field = |json: &str| path.find(json).map(|field| Literal::Json(field.to_owned()));
        match self.part(path) {
            (Form::StoredJson, bytes) => field(str::from_utf8(bytes?).ok()?),
            (Form::DecodedJson(json, _), _) => field(json),
            (Form::TooLarge, _) => None,
            _ if !path.is_root() => None,
            (Form::StoredText, bytes) => Some(Literal::of_text(str::from_utf8(bytes?).ok()?)),
            (Form::DecodedText(text), _) => Some(Literal::of_text(text)),
            (Form::Bytes, bytes) => Some(Literal::of_bytes(bytes)),
        }
    }

    fn part(&self, path: &FieldPath) -> (&Form, Option<&[u8]>) {
        if path.is_in_key() {
            (&self.forms[0], self.record.key.as_deref())
        } else {
            (&self.forms[1], self.record.value.as_deref())
        }
    }
}

/// The payload's start, or else the part around a search's first hit, if the start does not reach it.
fn excerpt(data: &Data<'_>, pattern: Option<&Pattern>) -> Preview {
    let data = match data {
        Data::Json(json) => &Data::Json(with_plain_letters(json)),
        other => other,
    };
    if let (Data::Json(text) | Data::Text(text), Some(pattern)) = (data, pattern)
        && text.len() > PREVIEW_BYTES
        && let Some(hit) = pattern.match_ranges(text).next().filter(|hit| hit.end > PREVIEW_BYTES)
        && let start @ 1.. = text.floor_char_boundary(hit.start.saturating_sub(PREVIEW_BYTES / 4))
        && let Preview::Text(line) = preview(&Data::Text(text[start..].into()))
    {
        return Preview::Text(format!("…{line}"));
    }
    preview(data)
}

/// The oldest first, except that the order given holds within each partition, whatever the clocks said.
pub fn merge_by_time(rows: impl IntoIterator<Item = Arc<Row>>) -> Vec<Arc<Row>> {
    let mut latest: HashMap<i32, Option<i64>> = HashMap::new();
    let with_time = |row: Arc<Row>| {
        let time = latest.entry(row.record.partition).or_default();
        *time = row.record.timestamp.max(*time);
        (*time, row)
    };
    let mut rows: Vec<_> = rows.into_iter().map(with_time).collect();
    rows.sort_by_key(|(time, _)| *time);
    rows.into_iter().map(|(_, row)| row).collect()
}
