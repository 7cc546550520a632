//! One message, decoded in full.

use super::row::Row;
use super::select::Decoders;
use crate::client::payload::{Data, Decoded, Decoder, DiffLine, Document, Encoder, diff};

pub struct Content {
    pub key: Part,
    pub value: Part,
    /// From the previous version's value to this one.
    pub changes: Option<Vec<DiffLine>>,
}

/// A key or a value in each textual form that fits it. Hex always fits, and is made a line at a time.
pub struct Part {
    /// The format that it was decoded as. `problem` says why a better format failed.
    pub label: String,
    pub problem: Option<String>,
    /// `None` if it was not read as anything.
    pub decoded: Option<Document>,
    /// The raw bytes, if they are UTF-8 and `decoded` is something else.
    pub text: Option<Document>,
    /// Encodes the decoded text back into bytes. `None` if the bytes are that text already.
    pub encoder: Option<Encoder>,
}

impl Part {
    fn new(bytes: Option<&[u8]>, decoded: Decoded<'_>, decoder: &Decoder) -> Self {
        let text = bytes.and_then(|bytes| str::from_utf8(bytes).ok());
        let is_as_stored = matches!(&decoded.data, Data::Text(shown) if Some(&**shown) == text);
        Self {
            decoded: Document::of(&decoded.data),
            text: text.filter(|text| !is_as_stored && !text.contains('\0')).map(Document::plain),
            encoder: bytes.and_then(|bytes| decoder.encoder_for(bytes, &decoded)),
            label: decoded.label.into_owned(),
            problem: decoded.problem,
        }
    }
}

pub fn decode_content(row: &Row, previous: Option<&Row>, decoders: &Decoders) -> Content {
    let record = row.record.borrowed();
    let value = Part::new(record.value, decoders.value_of(&record), &decoders.value);
    let comparable = |row: &Row| match decoders.value_of(&row.record.borrowed()).data {
        Data::Bytes(bytes) => Some(Document::plain(
            &bytes.chunks(8).map(crate::client::payload::hex).collect::<Vec<_>>().join("\n"),
        )),
        data => Document::of(&data),
    };
    Content {
        key: Part::new(record.key, decoders.key.decode(record.key), &decoders.key),
        value,
        changes: previous.map(|previous| diff(comparable(previous).as_ref(), comparable(row).as_ref())),
    }
}
