//! Whether one Avro message can be read with another schema, by the specification's rules for resolution.
//!
//! Only the branches and symbols that the message really uses count, so a schema that the registry calls
//! incompatible may still read every message of a topic.

use super::DAMAGED;
use crate::client::schemas::{AvroField, AvroModel, AvroType, Shape, short_name};
use crate::common::limits::{JSON_DEPTH_MAX, decoded_bytes_max};

struct Resolver<'a> {
    writer: &'a AvroModel,
    reader: &'a AvroModel,
    rest: &'a [u8],
    path: Vec<&'a str>,
    /// A list of nulls takes no bytes, however long it is.
    values_left: usize,
}

pub fn try_reading(writer: &AvroModel, reader: &AvroModel, body: &[u8]) -> Result<(), String> {
    let mut resolver =
        Resolver { writer, reader, rest: body, path: Vec::new(), values_left: decoded_bytes_max(body.len()) };
    // Confluent's serializers write such a value without its length.
    if matches!(writer.root, AvroType::Primitive { name: "bytes", .. }) {
        return resolver.matching(&writer.root, &reader.root).map(drop);
    }
    resolver.value(&writer.root, Some(&reader.root))
}

fn is_promotable(written: &str, read: &str) -> bool {
    matches!(
        (written, read),
        ("int", "long" | "float" | "double")
            | ("long", "float" | "double")
            | ("float", "double")
            | ("string", "bytes")
            | ("bytes", "string")
    )
}

impl<'a> Resolver<'a> {
    fn long(&mut self) -> Result<i64, String> {
        let zigzag = prost::encoding::decode_varint(&mut self.rest).map_err(|_| DAMAGED)?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn skip(&mut self, length: usize) -> Result<(), String> {
        self.rest.split_off(..length).map(drop).ok_or_else(|| DAMAGED.to_owned())
    }

    fn skip_bytes(&mut self) -> Result<(), String> {
        let length = usize::try_from(self.long()?).map_err(|_| DAMAGED)?;
        self.skip(length)
    }

    fn pick<T>(&mut self, choices: &'a [T]) -> Result<&'a T, String> {
        let index = usize::try_from(self.long()?).ok();
        index.and_then(|index| choices.get(index)).ok_or_else(|| DAMAGED.to_owned())
    }

    fn place(&self) -> String {
        if self.path.is_empty() {
            "The message".to_owned()
        } else {
            format!("The field {}", self.path.join("."))
        }
    }

    fn is_like(&self, written: &AvroType, read: &AvroType) -> bool {
        match (written, read) {
            (AvroType::Primitive { name: written, .. }, AvroType::Primitive { name: read, .. }) => {
                written == read || is_promotable(written, read)
            }
            (AvroType::Array(_), AvroType::Array(_)) | (AvroType::Map(_), AvroType::Map(_)) => true,
            (AvroType::Named(written), AvroType::Named(read)) => {
                let definition = &self.reader.definitions[read];
                let is_same_shape = match (&self.writer.definitions[written].shape, &definition.shape) {
                    (Shape::Fixed(written), Shape::Fixed(read)) => written == read,
                    (written, read) => std::mem::discriminant(written) == std::mem::discriminant(read),
                };
                is_same_shape
                    && definition
                        .aliases
                        .iter()
                        .chain([read])
                        .any(|name| short_name(name) == short_name(written))
            }
            _ => false,
        }
    }

    /// The reader's type, or the branch of the reader's union, that takes a value of the written type.
    fn matching(&self, written: &AvroType, read: &'a AvroType) -> Result<&'a AvroType, String> {
        let branches =
            if let AvroType::Union(branches) = read { &branches[..] } else { std::slice::from_ref(read) };
        let mut alike = branches.iter().filter(|branch| self.is_like(written, branch));
        let has_same_name = |branch: &&AvroType| matches!((written, branch), (AvroType::Named(a), AvroType::Named(b)) if a == b);
        alike.clone().find(has_same_name).or_else(|| alike.next()).ok_or_else(|| {
            let is_record = |name: &str, model: &AvroModel| matches!(model.definitions[name].shape, Shape::Record(_));
            if let (AvroType::Named(written), AvroType::Named(read)) = (written, read)
                && is_record(written, self.writer)
                && is_record(read, self.reader)
            {
                let (place, written, read) = (self.place(), short_name(written), short_name(read));
                return format!(
                    "{place} was written as the record {written}, but the new schema's record is named {read}."
                );
            }
            let (written, read) = (self.writer.describe(written), self.reader.describe(read));
            format!("{} is {written}, which cannot be read as {read}.", self.place())
        })
    }

    /// Without `read`, the reader has no such field, and the value is only skipped.
    fn value(&mut self, written: &'a AvroType, read: Option<&'a AvroType>) -> Result<(), String> {
        self.values_left = self.values_left.checked_sub(1).ok_or(DAMAGED)?;
        if let AvroType::Union(branches) = written {
            let branch = self.pick(branches)?;
            return self.value(branch, read);
        }
        let read = read.map(|read| self.matching(written, read)).transpose()?;
        let (inner, shape) = match read {
            Some(AvroType::Array(inner) | AvroType::Map(inner)) => (Some(&**inner), None),
            Some(AvroType::Named(name)) => (None, Some(&self.reader.definitions[name].shape)),
            _ => (None, None),
        };
        match written {
            AvroType::Primitive { name: "null", .. } | AvroType::Union(_) => Ok(()),
            AvroType::Primitive { name: "boolean", .. } => self.skip(1),
            AvroType::Primitive { name: "float", .. } => self.skip(4),
            AvroType::Primitive { name: "double", .. } => self.skip(8),
            AvroType::Primitive { name: "int" | "long", .. } => self.long().map(drop),
            AvroType::Primitive { .. } => self.skip_bytes(),
            AvroType::Array(items) => self.blocks(|resolver| resolver.value(items, inner)),
            AvroType::Map(values) => {
                self.blocks(|resolver| resolver.skip_bytes().and_then(|()| resolver.value(values, inner)))
            }
            AvroType::Named(name) => self.named(&self.writer.definitions[name].shape, shape),
        }
    }

    fn named(&mut self, written: &'a Shape, read: Option<&'a Shape>) -> Result<(), String> {
        match (written, read) {
            (Shape::Fixed(size), _) => self.skip(*size),
            (Shape::Enum { symbols, .. }, _) => match (self.pick(symbols)?, read) {
                (symbol, Some(Shape::Enum { symbols, has_default: false })) if !symbols.contains(symbol) => {
                    Err(format!("{} is {symbol}, which the new schema's enum lacks.", self.place()))
                }
                _ => Ok(()),
            },
            (Shape::Record(written), Some(Shape::Record(read))) => self.record(written, read),
            (Shape::Record(written), _) => self.record(written, &[]),
        }
    }

    fn record(&mut self, written: &'a [AvroField], read: &'a [AvroField]) -> Result<(), String> {
        if self.path.len() > JSON_DEPTH_MAX {
            return Err(format!("The message nests more than {JSON_DEPTH_MAX} levels deep."));
        }
        let takes = |read: &AvroField, written: &AvroField| {
            read.name == written.name || read.aliases.contains(&written.name)
        };
        let is_missing = |read: &&AvroField| {
            self.reader.default_of(read).is_none() && !written.iter().any(|field| takes(read, field))
        };
        if let Some(missing) = read.iter().find(is_missing) {
            self.path.push(&missing.name);
            return Err(format!("{} is missing, and the new schema has no default for it.", self.place()));
        }
        for field in written {
            self.path.push(&field.name);
            self.value(
                &field.field_type,
                read.iter().find(|read| takes(read, field)).map(|read| &read.field_type),
            )?;
            self.path.pop();
        }
        Ok(())
    }

    fn blocks(&mut self, item: impl Fn(&mut Self) -> Result<(), String>) -> Result<(), String> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            // A negative count is followed by the block's size in bytes.
            if count < 0 {
                self.long()?;
            }
            (0..count.unsigned_abs()).try_for_each(|_| item(self))?;
        }
    }
}

#[test]
fn only_what_a_message_holds_has_to_be_readable() {
    let model = |fields: &str| {
        AvroModel::parse(&format!(r#"{{"type":"record","name":"R","fields":[{fields}]}}"#), &[]).unwrap()
    };
    let writer = model(
        r#"{"name":"tags","type":{"type":"array","items":"string"}},{"name":"n","type":["null","int"]},
           {"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}}"#,
    );
    let reader = model(
        r#"{"name":"count","aliases":["n"],"type":"long"},{"name":"e","type":{"type":"enum","name":"E","symbols":["A"]}}"#,
    );
    let read = |body: &[u8]| try_reading(&writer, &reader, body).err().unwrap_or_default();
    assert_eq!(read(&[2, 2, b'x', 0, 2, 14, 0]), "");
    assert_eq!(read(&[0, 0, 0]), "The field n is null, which cannot be read as long.");
    assert_eq!(read(&[0, 2, 14, 2]), "The field e is B, which the new schema's enum lacks.");
    assert_eq!(read(&[2, 200]), DAMAGED);
    let missing = try_reading(&writer, &model(r#"{"name":"city","type":"string"}"#), &[0, 0, 0]);
    assert_eq!(missing.unwrap_err(), "The field city is missing, and the new schema has no default for it.");
}

#[test]
fn a_renamed_record_is_named_both_ways() {
    let [old, new] = ["C", "D"].map(|name| {
        AvroModel::parse(&format!(r#"{{"type":"record","name":"{name}","fields":[]}}"#), &[]).unwrap()
    });
    assert_eq!(
        try_reading(&old, &new, &[]).unwrap_err(),
        "The message was written as the record C, but the new schema's record is named D."
    );
}
