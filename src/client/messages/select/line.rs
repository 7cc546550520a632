//! A record as a line of JSON: what `browse` prints, an export holds, and jq is given.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::decoders::Decoders;
use crate::client::kafka::{Masked, RecordRef, TransactionState};
use crate::client::payload::{Data, Decoded, Decoder, Projection, push_string};

#[derive(Clone, Copy)]
pub struct LineWriter<'a> {
    pub topic: &'a str,
    /// Without decoders, the line holds the raw bytes.
    pub decoders: Option<&'a Decoders>,
    pub projection: &'a Projection,
}

/// A JSON object being written.
struct Object<'a> {
    out: &'a mut Vec<u8>,
    is_empty: bool,
}

impl<'a> Object<'a> {
    fn open(out: &'a mut Vec<u8>) -> Self {
        out.push(b'{');
        Self { out, is_empty: true }
    }

    fn member(&mut self, name: &str, suffix: &str) -> &mut Vec<u8> {
        let comma = if std::mem::take(&mut self.is_empty) { "\"" } else { ",\"" };
        [comma, name, suffix, "\":"].iter().for_each(|piece| self.out.extend_from_slice(piece.as_bytes()));
        self.out
    }

    /// As text if it is UTF-8, and under another name in base64 if not.
    fn bytes(&mut self, name: &str, bytes: Option<&[u8]>) {
        match bytes.map(|bytes| str::from_utf8(bytes).map_err(|_| bytes)) {
            None => self.member(name, "").extend_from_slice(b"null"),
            Some(Ok(text)) => push_string(self.member(name, ""), text),
            Some(Err(bytes)) => self.base64(name, bytes),
        }
    }

    fn base64(&mut self, name: &str, bytes: &[u8]) {
        push_string(self.member(name, "_base64"), &STANDARD.encode(bytes));
    }

    fn close(self) {
        self.out.push(b'}');
    }
}

impl<'a> LineWriter<'a> {
    pub fn new(topic: &'a str, decoders: Option<&'a Decoders>) -> Self {
        Self { topic, decoders, projection: Projection::WHOLE }
    }

    /// Returns why a key or value that is needed could not be decoded.
    pub fn push(&self, out: &mut Vec<u8>, record: &RecordRef<'_>) -> Option<String> {
        let mut undecoded = None;
        let mut line = Object::open(out);
        let is_needed = |name: &str| self.projection.field(name).is_some();
        if is_needed("topic") {
            push_string(line.member("topic", ""), self.topic);
        }
        let numbers = [
            ("partition", Some(record.partition.into())),
            ("offset", Some(record.offset)),
            ("timestamp", record.timestamp),
        ];
        for (name, number) in numbers.into_iter().filter(|(name, _)| is_needed(name)) {
            let _ = serde_json::to_writer(line.member(name, ""), &number);
        }
        match self.decoders {
            Some(decoders) => {
                let key = self.decoded(&mut line, KEY, &decoders.key, record, record.key, || {
                    decoders.key.decode_record(record)
                });
                let value = self.decoded(&mut line, VALUE, &decoders.value, record, record.value, || {
                    decoders.value_of(record)
                });
                undecoded = value.or(key.filter(|_| decoders.key.expects_a_format(record)));
            }
            None => {
                line.bytes("key", record.key);
                line.bytes("value", record.value);
            }
        }
        if is_needed("headers") {
            Self::push_headers(line.member("headers", ""), record);
        }
        match record.transaction_state {
            TransactionState::Committed => {}
            TransactionState::Aborted => push_string(line.member("transaction", ""), "aborted"),
            TransactionState::Undecided => push_string(line.member("transaction", ""), "undecided"),
            TransactionState::Unreadable(reason) => push_string(line.member("unreadable", ""), reason),
        }
        if record.masked != Masked::No && is_needed("masked") {
            line.member("masked", "").extend_from_slice(b"true");
        }
        line.close();
        out.push(b'\n');
        undecoded
    }

    pub fn push_headers(out: &mut Vec<u8>, record: &RecordRef<'_>) {
        out.push(b'[');
        for (at, (name, value)) in record.headers().enumerate() {
            out.extend((at > 0).then_some(b','));
            let mut header = Object::open(out);
            header.bytes("name", Some(name));
            header.bytes("value", value);
            header.close();
        }
        out.push(b']');
    }

    fn decoded<'r>(
        &self,
        line: &mut Object<'_>,
        names: [&str; 4],
        decoder: &Decoder,
        record: &RecordRef<'_>,
        bytes: Option<&[u8]>,
        decode: impl FnOnce() -> Decoded<'r>,
    ) -> Option<String> {
        let projection = names.iter().find_map(|name| self.projection.field(name))?;
        let (name, before) = (names[0], (line.out.len(), line.is_empty));
        if bytes.is_some_and(|bytes| projection.push_if_object(line.member(name, ""), decoder, bytes)) {
            return None;
        }
        line.out.truncate(before.0);
        line.is_empty = before.1;
        let decoded = decode();
        match &decoded.data {
            Data::Null => line.bytes(name, None),
            Data::Json(json) => projection.push(line.member(name, ""), json),
            Data::Text(text) => push_string(line.member(name, ""), text),
            Data::Bytes(bytes) => line.base64(name, bytes),
        }
        if let Some(type_name) =
            self.projection.field(names[3]).and_then(|_| decoder.type_name(record, &decoded))
        {
            push_string(line.member(name, "_type"), &type_name);
        }
        if let Some(problem) = &decoded.problem {
            push_string(line.member(name, "_error"), problem);
        }
        decoded.failure()
    }
}

const KEY: [&str; 4] = ["key", "key_base64", "key_error", "key_type"];
const VALUE: [&str; 4] = ["value", "value_base64", "value_error", "value_type"];
