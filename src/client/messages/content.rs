//! One message, decoded in full.

use super::row::Row;
use super::select::Decoders;
use crate::client::kafka::RecordRef;
use crate::client::payload::{Data, Decoded, Decoder, DiffLine, Document, Encoder, SchemaId, Side, diff};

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
    /// The schema from the registry that it was decoded with.
    pub schema_id: Option<SchemaId>,
    /// `None` if it was not read as anything.
    pub decoded: Option<Document>,
    /// The raw bytes, if they are UTF-8 and `decoded` is something else.
    pub text: Option<Document>,
    /// Encodes the decoded text back into bytes. `None` if the bytes are that text already.
    pub encoder: Option<Encoder>,
}

impl Part {
    fn new(record: &RecordRef<'_>, side: Side, decoded: Decoded<'_>, decoder: &Decoder) -> Self {
        let mut document = Document::of(&decoded.data);
        if let (Some(document), Data::Json(json)) = (&mut document, &decoded.data) {
            document.add_readable_values(json, &decoded.readable);
        }
        let text = side.of(record).and_then(|bytes| str::from_utf8(bytes).ok());
        let is_as_stored = matches!(&decoded.data, Data::Text(shown) if Some(&**shown) == text);
        Self {
            decoded: document,
            text: text.filter(|text| !is_as_stored && !text.contains('\0')).map(Document::plain),
            encoder: decoder.encoder_for_record(record, &decoded),
            label: decoded.label.into_owned(),
            problem: decoded.problem,
            schema_id: decoded.schema_id,
        }
    }
}

pub fn decode_content(row: &Row, previous: Option<&Row>, decoders: &Decoders) -> Content {
    let record = row.record.borrowed();
    let value = Part::new(&record, Side::Value, decoders.value_of(&record), &decoders.value);
    let comparable = |row: &Row| match decoders.value_of(&row.record.borrowed()).data {
        Data::Bytes(bytes) => Some(Document::plain(
            &bytes.chunks(8).map(crate::client::payload::hex).collect::<Vec<_>>().join("\n"),
        )),
        data => Document::of(&data),
    };
    Content {
        key: Part::new(&record, Side::Key, decoders.key.decode_record(&record), &decoders.key),
        value,
        changes: previous.map(|previous| diff(comparable(previous).as_ref(), comparable(row).as_ref())),
    }
}
