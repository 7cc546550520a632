//! Finding facets in one message. Its key and its value are each decoded once, and only if they are needed.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::decoders::Decoders;
use super::facet::Facet;
use crate::client::kafka::RecordRef;
use crate::client::payload::{
    Data, Decoded, Decoder, FieldPath, Number, Readable, Step, as_text, for_each_child, unquoted,
    with_readable_values,
};

pub struct Fields<'a, 'r> {
    record: &'a RecordRef<'r>,
    decoders: &'a Decoders,
    /// The key and the value.
    payloads: [OnceCell<Payload<'r>>; 2],
}

enum Payload<'r> {
    /// A plain JSON object, whose members were noted while it was checked.
    Object(&'r str, Vec<(Cow<'r, str>, &'r str)>),
    Decoded(Decoded<'r>),
}

/// What a message has for a facet.
#[derive(Clone, Copy)]
pub enum Found<'a> {
    /// Also for what is missing, as in jq.
    Null,
    Integer(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A part of valid JSON, and the whole of that JSON with its dates and decimals.
    Json(&'a str, Option<(&'a str, &'a [Readable])>),
}

impl<'a, 'r> Fields<'a, 'r> {
    pub fn new(record: &'a RecordRef<'r>, decoders: &'a Decoders) -> Self {
        Self { record, decoders, payloads: Default::default() }
    }

    /// Calls `take` once, or once for each item if the facet is repeated. Fails with the reason, and
    /// without a call, if the message cannot be decoded. May wait for the registry.
    pub fn read(&self, facet: &Facet, take: &mut dyn FnMut(Found<'_>)) -> Result<(), String> {
        let record = self.record;
        match facet {
            Facet::Field(path) => return self.read_field(path, take),
            Facet::Header(name) => {
                let header = record.headers().filter(|(known, _)| known == name).last();
                read_header(header.and_then(|(_, value)| value), take);
            }
            Facet::EachHeader(name) => {
                record
                    .headers()
                    .filter(|(known, _)| known == name)
                    .for_each(|(_, value)| read_header(value, take));
            }
            Facet::Partition => take(Found::Integer(record.partition.into())),
            Facet::Offset => take(Found::Integer(record.offset)),
            Facet::Timestamp => take(record.timestamp.map_or(Found::Null, Found::Integer)),
            Facet::Time(interval) => {
                take(record.timestamp.map_or(Found::Null, |time| Found::Integer(interval.start_of(time))))
            }
        }
        Ok(())
    }

    fn read_field(&self, path: &FieldPath, take: &mut dyn FnMut(Found<'_>)) -> Result<(), String> {
        let (is_key, steps) = (path.is_in_key(), path.0.get(1..).unwrap_or_default());
        let decoder = if is_key { &self.decoders.key } else { &self.decoders.value };
        let payload = self.payloads[usize::from(!is_key)].get_or_init(|| self.open(decoder, is_key));
        let decoded = match (payload, steps) {
            (Payload::Decoded(decoded), _) => decoded,
            (Payload::Object(_, members), [Step::Field(name), rest @ ..]) => {
                let member = members.iter().rev().find(|(known, _)| known == name);
                member.map_or(Found::Null, |(_, json)| Found::Json(json, None)).descend(rest, take);
                return Ok(());
            }
            (Payload::Object(json, _), _) => {
                Found::Json(json, None).descend(steps, take);
                return Ok(());
            }
        };
        // Many keys are mere bytes. A value that is not data, or is broken JSON, may have had the field.
        let hides_field = !is_key && !steps.is_empty();
        let (found, is_failure) = match &decoded.data {
            Data::Null => (Found::Null, false),
            Data::Json(json) => (Found::Json(json, Some((json, &decoded.readable))), false),
            Data::Text(text) => (Found::Text(text), !steps.is_empty()),
            Data::Bytes(bytes) => (Found::Bytes(bytes), hides_field || decoder.expects_a_format(self.record)),
        };
        match &decoded.problem {
            Some(problem) if is_failure => return Err(problem.clone()),
            _ => found.descend(steps, take),
        }
        Ok(())
    }

    fn open(&self, decoder: &Decoder, is_key: bool) -> Payload<'r> {
        if let Some(json) = decoder.unchecked_object(self.record) {
            let mut members = Vec::with_capacity(24);
            if for_each_child(json, |name, value| members.push((name.unwrap_or_default(), value))) {
                return Payload::Object(json, members);
            }
        }
        Payload::Decoded(if is_key {
            decoder.decode_record(self.record)
        } else {
            self.decoders.value_of(self.record)
        })
    }
}

/// Frameworks write numbers and UUIDs into headers as bytes.
pub(super) fn read_header(value: Option<&[u8]>, take: &mut dyn FnMut(Found<'_>)) {
    let Some(bytes) = value else { return take(Found::Null) };
    if let Some(text) = as_text(bytes) {
        return take(Found::Text(text));
    }
    match Decoder::default().decode(value).data {
        Data::Json(json) if Number::parse(&json).is_some() => take(Found::Json(&json, None)),
        Data::Text(text) => take(Found::Text(&text)),
        _ => take(Found::Bytes(bytes)),
    }
}

impl<'a> Found<'a> {
    /// Calls `take` at least once, so that a message with an empty list is still counted.
    pub fn descend(self, steps: &[Step], take: &mut dyn FnMut(Found<'_>)) {
        let Some((step, rest)) = steps.split_first() else { return take(self) };
        let Self::Json(json, whole) = self else { return take(Self::Null) };
        let (mut count, mut last) = (0, None);
        for_each_child(json, |name, child| {
            match step {
                Step::Each => Self::Json(child, whole).descend(rest, take),
                Step::Field(wanted) if name.as_deref() == Some(wanted) => last = Some(child),
                Step::Item(wanted) if name.is_none() && *wanted == count => last = Some(child),
                _ => {}
            }
            count += 1;
        });
        match last {
            Some(child) => Self::Json(child, whole).descend(rest, take),
            None if *step == Step::Each && count > 0 => {}
            None => take(Self::Null),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null | Self::Json("null", _))
    }

    /// What a stored date, time or decimal means, as JSON.
    pub fn readable(&self) -> Option<String> {
        let Self::Json(json, Some((whole, values))) = self else { return None };
        if let Cow::Owned(text) = with_readable_values(whole, json, values) { Some(text) } else { None }
    }

    /// Also reads digits in a string, which is how Protobuf's long integers and many prices arrive.
    pub fn number(&self) -> Option<Number> {
        match *self {
            Self::Null | Self::Bytes(_) => None,
            Self::Integer(number) => Some(number.into()),
            Self::Text(text) => Number::parse(text),
            Self::Json(json, _) if json.starts_with('"') => Number::parse(&unquoted(json)),
            Self::Json(json, _) => {
                Number::parse(json.trim_ascii()).or_else(|| Number::parse(&self.readable()?))
            }
        }
    }
}
