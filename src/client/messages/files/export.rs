//! Writing messages out.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::cells::{hides_formula, push_row};
use super::entry::TYPE_FIELDS;
use crate::client::kafka::{Masked, RecordRef, TransactionState};
use crate::client::messages::property::{Literal, Property};
use crate::client::messages::select::{Decoders, LineWriter};
use crate::client::payload::{Data, Decoded, as_text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FileFormat {
    #[default]
    JsonLines,
    Csv,
    /// The values' raw bytes, and nothing else.
    Values,
}

#[derive(Debug, Clone, Default)]
pub struct Export {
    pub topic: String,
    pub format: FileFormat,
    /// Keys and values as they are shown, and not as they are stored.
    pub decodes: bool,
    /// Further columns of a CSV file.
    pub columns: Vec<Property>,
}

pub(super) const COLUMNS: [&str; 10] = [
    "topic",
    "partition",
    "offset",
    "timestamp",
    "key",
    "value",
    "headers",
    "key_base64",
    "value_base64",
    "remark",
];

impl Export {
    pub fn opening(&self) -> Vec<u8> {
        let mut out = Vec::new();
        if self.format == FileFormat::Csv {
            // Without the mark, Excel reads the file in the system's old code page.
            out.extend_from_slice("\u{feff}".as_bytes());
            let pinned = self.columns.iter().map(|column| column.to_string().into());
            let types = TYPE_FIELDS.into_iter().filter(|_| self.decodes).map(Cow::from);
            push_row(&mut out, COLUMNS.into_iter().map(Cow::from).chain(pinned).chain(types).map(Some));
        }
        out
    }

    pub fn push(&self, out: &mut Vec<u8>, decoders: &Decoders, record: &RecordRef<'_>) {
        match self.format {
            FileFormat::JsonLines => {
                LineWriter::new(&self.topic, self.decodes.then_some(decoders)).push(out, record);
            }
            FileFormat::Csv => self.push_csv(out, decoders, record),
            FileFormat::Values => out.extend_from_slice(record.value.unwrap_or_default()),
        }
    }

    fn push_csv(&self, out: &mut Vec<u8>, decoders: &Decoders, record: &RecordRef<'_>) {
        let decoded = (self.decodes || !self.columns.is_empty())
            .then(|| [decoders.key.decode_record(record), decoders.value_of(record)]);
        let is_incomplete = |part: &Decoded<'_>| part.problem.is_some() && matches!(part.data, Data::Json(_));
        let is_incomplete = self.decodes && decoded.iter().flatten().any(is_incomplete);
        let parts = [&decoders.key, &decoders.value].into_iter().zip(decoded.iter().flatten());
        let types = Vec::from_iter(
            parts
                .filter(|_| self.decodes)
                .map(|(decoder, part)| decoder.type_name(record, part).map(Cow::from)),
        );
        let decoded = decoded.map(|parts| parts.map(|part| part.data));
        let stored = [record.key, record.value].map(|bytes| match bytes {
            Some(bytes) => as_text(bytes)
                .filter(|text| !hides_formula(text))
                .map_or(Data::Bytes(bytes), |text| Data::Text(text.into())),
            None => Data::Null,
        });
        let [[key, key_base64], [value, value_base64]] =
            decoded.as_ref().filter(|_| self.decodes).unwrap_or(&stored).each_ref().map(|data| match data {
                Data::Null => [None, None],
                Data::Json(text) | Data::Text(text) => [Some(Cow::from(&**text)), None],
                Data::Bytes(bytes) => [None, Some(STANDARD.encode(bytes).into())],
            });
        let mut headers = Vec::new();
        LineWriter::push_headers(&mut headers, record);
        // As text, since a spreadsheet would round thirteen digits.
        let time = |ms: i64| {
            jiff::Timestamp::from_millisecond(ms).map_or(ms.to_string(), |time| format!("{time:.3}"))
        };
        let remark = match record.transaction_state {
            TransactionState::Committed => is_incomplete.then_some("incomplete"),
            TransactionState::Aborted => Some("aborted"),
            TransactionState::Undecided => Some("undecided"),
            TransactionState::Unreadable(_) => Some("unreadable"),
        };
        let remarks =
            Vec::from_iter(remark.into_iter().chain((record.masked != Masked::No).then_some("masked")));
        let cells = [
            Some(Cow::from(&self.topic)),
            Some(record.partition.to_string().into()),
            Some(record.offset.to_string().into()),
            record.timestamp.map(|ms| time(ms).into()),
            key,
            value,
            (headers != b"[]").then(|| String::from_utf8_lossy(&headers).replace(';', "\\u003b").into()),
            key_base64,
            value_base64,
            (!remarks.is_empty()).then(|| remarks.join(" ").into()),
        ];
        let pinned = self.columns.iter().map(|column| match column {
            Property::Field(path) => {
                let Data::Json(json) = &decoded.as_ref()?[usize::from(!path.is_in_key())] else {
                    return None;
                };
                let field = path.find(json)?;
                Some(serde_json::from_str::<String>(field).map_or(field.into(), Cow::from))
            }
            Property::Header(name) => {
                Some(column.text_of(&Literal::Bytes(record.last_header(name)??.to_vec())).into())
            }
            Property::Partition => Some(record.partition.to_string().into()),
        });
        push_row(out, cells.into_iter().chain(pinned).chain(types));
    }
}
