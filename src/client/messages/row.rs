//! A message as a row of the message list.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::select::Selection;
use crate::client::kafka::Record;
use crate::client::payload::{
    Data, FieldPath, Pattern, Preview, Readable, preview, with_plain_letters, with_readable_values,
};
use crate::common::limits::{PINNED_PAYLOAD_BYTES_MAX, PREVIEW_BYTES};

/// A message with what the list shows of it, made off the window's thread.
pub struct Row {
    pub record: Record,
    pub key: Preview,
    pub value: Preview,
    /// Of key and value.
    json: [Json; 2],
    /// The pinned fields that have been looked up.
    fields: Mutex<Vec<(FieldPath, Option<Preview>)>>,
}

enum Json {
    None,
    Stored,
    Decoded(Box<str>, Vec<Readable>),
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
        let [(key, key_json), (value, value_json)] = parts.map(|(decoded, bytes)| {
            let json = match &decoded.data {
                Data::Json(json) if json.len() > PINNED_PAYLOAD_BYTES_MAX => Json::TooLarge,
                Data::Json(json) if Some(json.as_bytes()) == bytes => Json::Stored,
                Data::Json(json) => Json::Decoded(json.as_ref().into(), decoded.readable.clone()),
                _ => Json::None,
            };
            let shown = match (&decoded.data, selection.pattern()) {
                // A search matches stored values, so its hits are shown as they are stored.
                (Data::Json(json), None) => &Data::Json(with_readable_values(json, json, &decoded.readable)),
                (data, _) => data,
            };
            (excerpt(shown, selection.pattern()), json)
        });
        Arc::new(Self { record, key, value, json: [key_json, value_json], fields: Mutex::default() })
    }

    pub fn position(&self) -> (i32, i64) {
        (self.record.partition, self.record.offset)
    }

    pub fn memory_bytes(&self) -> usize {
        let decoded = |json: &Json| {
            if let Json::Decoded(text, readable) = json { text.len() + size_of_val(&readable[..]) } else { 0 }
        };
        let shown = |preview: &Preview| {
            if let Preview::Text(text) | Preview::Hex(text) = preview { text.len() } else { 0 }
        };
        size_of::<Self>()
            + self.record.memory_bytes()
            + self.json.iter().map(decoded).sum::<usize>()
            + shown(&self.key)
            + shown(&self.value)
    }

    /// `None` if the message has no such field.
    pub fn field(&self, path: &FieldPath) -> Option<Preview> {
        let mut fields = self.fields.lock();
        if let Some((_, known)) = fields.iter().find(|(known, _)| known == path) {
            return known.clone();
        }
        let (json, bytes) = if path.is_in_key() {
            (&self.json[0], &self.record.key)
        } else {
            (&self.json[1], &self.record.value)
        };
        let (json, readable) = match json {
            Json::None => return None,
            Json::TooLarge => return Some(Preview::Text("…".to_owned())),
            Json::Stored => (str::from_utf8(bytes.as_deref()?).ok()?, &[][..]),
            Json::Decoded(text, readable) => (&**text, &readable[..]),
        };
        let field = path.find(json).map(|field| with_readable_values(json, field, readable));
        let found = field.as_deref().map(|field| match serde_json::from_str::<Option<String>>(field) {
            Ok(None) => Preview::Null,
            Ok(Some(text)) => preview(&Data::Text(text.into())),
            Err(_) => preview(&Data::Json(with_plain_letters(field))),
        });
        fields.push((path.clone(), found.clone()));
        found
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
