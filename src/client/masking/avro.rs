//! Masking Avro data. The binary encoding is copied piece by piece, so what no rule names keeps its bytes.

use apache_avro::Schema;
use apache_avro::schema::{DecimalSchema, UuidSchema};
use prost::encoding::decode_varint;
use uuid::Uuid;

use super::replacer::Replacer;
use super::walk::{Child, Place, Problem, Walk};
use crate::client::payload::{AvroSchema, avro_branch_name, decimal_digits};
use crate::common::wire::records::{put_varint, put_with_length};

const MISFIT: &str = "it does not fit its schema";

struct Rewriter<'w, 'a> {
    walk: &'w mut Walk<'a>,
    schema: &'w AvroSchema,
    rest: &'w [u8],
    out: Vec<u8>,
}

/// `body` has been decoded with this schema, which has checked its depth and its size.
pub fn mask(
    walk: &mut Walk<'_>,
    place: &Place,
    schema: &AvroSchema,
    body: &[u8],
) -> Result<Vec<u8>, Problem> {
    let mut with_length = Vec::new();
    if schema.omits_length() {
        put_with_length(&mut with_length, body);
    }
    let rest = if schema.omits_length() { &with_length[..] } else { body };
    let mut rewriter = Rewriter { walk, schema, rest, out: Vec::with_capacity(body.len()) };
    rewriter.value(schema.root(), place)?;
    Ok(if schema.omits_length() { take_bytes(&mut &rewriter.out[..])?.to_vec() } else { rewriter.out })
}

fn take_long(rest: &mut &[u8]) -> Result<i64, Problem> {
    let zigzag = decode_varint(rest).map_err(|_| MISFIT)?;
    Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn take<'a>(rest: &mut &'a [u8], length: usize) -> Result<&'a [u8], Problem> {
    Ok(rest.split_off(..length).ok_or(MISFIT)?)
}

fn take_bytes<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Problem> {
    let length = usize::try_from(take_long(rest)?).map_err(|_| MISFIT)?;
    take(rest, length)
}

impl<'w> Rewriter<'w, '_> {
    fn value(&mut self, schema: &'w Schema, place: &Place) -> Result<(), Problem> {
        match self.schema.resolve(schema)? {
            Schema::Record(record) => record.fields.iter().try_for_each(|field| {
                // A rule still holds after the field has been renamed.
                let aliases = field.aliases.iter().filter(|_| !place.is_idle());
                let inner = match Vec::from_iter(aliases.map(String::as_str)) {
                    names if names.is_empty() => self.walk.enter(place, Child::Field(&[&field.name])),
                    names => self.walk.enter(place, Child::Field(&[&names[..], &[&field.name]].concat())),
                };
                self.value(&field.schema, &inner?)
            }),
            Schema::Union(union) => {
                let index = take_long(&mut self.rest)?;
                let variant =
                    usize::try_from(index).ok().and_then(|at| union.variants().get(at)).ok_or(MISFIT)?;
                put_varint(&mut self.out, index);
                if place.is_idle() || union.variants().len() == 1 + usize::from(union.is_nullable()) {
                    return self.value(variant, place);
                }
                let inner = self.walk.enter_optional(place, &[&avro_branch_name(variant)])?;
                self.value(variant, &inner)
            }
            Schema::Array(array) => self.blocks(|rewriter, at| {
                let inner = rewriter.walk.enter(place, Child::Item(at))?;
                rewriter.value(&array.items, &inner)
            }),
            Schema::Map(map) => self.map(&map.types, place),
            Schema::Null => Ok(()),
            Schema::String => self.string(place),
            Schema::Bytes => {
                let bytes = take_bytes(&mut self.rest)?;
                put_with_length(&mut self.out, self.walk.bytes(place, bytes)?.as_deref().unwrap_or(bytes));
                Ok(())
            }
            scalar => {
                let before = self.rest;
                let content = self.take_scalar(scalar)?;
                match self.walk.replacer(place) {
                    Some(replacer) => self.replace(scalar, content, replacer),
                    None => {
                        self.out.extend_from_slice(&before[..before.len() - self.rest.len()]);
                        Ok(())
                    }
                }
            }
        }
    }

    fn string(&mut self, place: &Place) -> Result<(), Problem> {
        let text = str::from_utf8(take_bytes(&mut self.rest)?).map_err(|_| MISFIT)?;
        put_with_length(&mut self.out, self.walk.string(place, text)?.as_deref().unwrap_or(text).as_bytes());
        Ok(())
    }

    /// A map's keys are data too. Redacted keys would all be the same, so a redacted map is empty.
    fn map(&mut self, values: &'w Schema, place: &Place) -> Result<(), Problem> {
        let names = self.walk.names_in(place);
        let (start, replacer) = (self.out.len(), self.walk.replacer(&names));
        self.blocks(|rewriter, _| {
            let name = str::from_utf8(take_bytes(&mut rewriter.rest)?).map_err(|_| MISFIT)?;
            put_with_length(
                &mut rewriter.out,
                replacer.map(|replacer| replacer.text(name)).as_deref().unwrap_or(name).as_bytes(),
            );
            let inner = rewriter.walk.enter(place, Child::Field(&[name]))?;
            rewriter.value(values, &inner)
        })?;
        if matches!(replacer, Some(Replacer::Redact)) {
            self.out.truncate(start);
            self.out.push(0);
        }
        Ok(())
    }

    /// A block's size in bytes is optional, and is left out because it changes.
    fn blocks(
        &mut self,
        mut item: impl FnMut(&mut Self, usize) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let mut at = 0;
        loop {
            let count = take_long(&mut self.rest)?;
            if count < 0 {
                take_long(&mut self.rest)?;
            }
            put_varint(&mut self.out, count.saturating_abs());
            if count == 0 {
                return Ok(());
            }
            for _ in 0..count.unsigned_abs() {
                item(self, at)?;
                at += 1;
            }
        }
    }

    /// The scalar's bytes, without a length in front.
    fn take_scalar(&mut self, schema: &Schema) -> Result<&'w [u8], Problem> {
        use apache_avro::schema::InnerDecimalSchema::Fixed;
        let size = match schema {
            Schema::Boolean => 1,
            Schema::Float => 4,
            Schema::Double => 8,
            Schema::Fixed(fixed)
            | Schema::Duration(fixed)
            | Schema::Uuid(UuidSchema::Fixed(fixed))
            | Schema::Decimal(DecimalSchema { inner: Fixed(fixed), .. }) => fixed.size,
            Schema::Uuid(_) | Schema::Decimal(_) | Schema::BigDecimal => return take_bytes(&mut self.rest),
            _ => self.rest.iter().position(|byte| *byte < 0x80).ok_or(MISFIT)? + 1,
        };
        take(&mut self.rest, size)
    }

    fn replace(
        &mut self,
        schema: &Schema,
        mut content: &[u8],
        replacer: Replacer<'_>,
    ) -> Result<(), Problem> {
        let out = &mut self.out;
        match schema {
            Schema::Boolean => out.push(0),
            Schema::Float => out.extend(
                replacer.float(f32::from_le_bytes(content.try_into().map_err(|_| MISFIT)?)).to_le_bytes(),
            ),
            Schema::Double => out.extend(
                replacer.float(f64::from_le_bytes(content.try_into().map_err(|_| MISFIT)?)).to_le_bytes(),
            ),
            Schema::Fixed(_) | Schema::Duration(_) => out.extend(replacer.fixed_bytes(content)),
            Schema::Uuid(UuidSchema::String) => {
                let text = String::from_utf8_lossy(content);
                let replaced = match replacer {
                    Replacer::Redact => Uuid::nil().to_string(),
                    Replacer::Pseudonymize(pseudonyms) => pseudonyms.text(&text),
                };
                put_with_length(out, replaced.as_bytes());
            }
            Schema::Uuid(_) => {
                let uuid = Uuid::from_slice(content).map_err(|_| MISFIT)?;
                self.schema
                    .encode_part(schema, &format!("\"{}\"", replacer.uuid(uuid)), out)
                    .ok_or(MISFIT)?;
            }
            Schema::Decimal(decimal) => {
                let digits = decimal_digits(content, decimal.scale)?;
                self.schema.encode_part(schema, &replacer.number(&digits), out).ok_or(MISFIT)?;
            }
            Schema::BigDecimal => {
                let mut inner = Vec::new();
                put_with_length(&mut inner, &replacer.fixed_bytes(take_bytes(&mut content)?));
                put_with_length(out, &[&inner[..], content].concat());
            }
            _ => {
                let number = take_long(&mut content)?;
                put_varint(out, replace_long(schema, number, replacer));
            }
        }
        Ok(())
    }
}

fn replace_long(schema: &Schema, number: i64, replacer: Replacer<'_>) -> i64 {
    let instant = |per_second| replacer.or_zero(|pseudonyms| pseudonyms.instant(number, per_second));
    let time = |per_second| replacer.or_zero(|pseudonyms| pseudonyms.time_of_day(number, per_second));
    match schema {
        Schema::Enum(known) => replacer.choice(number as usize, known.symbols.len()) as i64,
        Schema::Date => replacer.or_zero(|pseudonyms| pseudonyms.day(number)),
        Schema::TimeMillis => time(1000),
        Schema::TimeMicros => time(1_000_000),
        Schema::TimestampMillis | Schema::LocalTimestampMillis => instant(1000),
        Schema::TimestampMicros | Schema::LocalTimestampMicros => instant(1_000_000),
        Schema::TimestampNanos | Schema::LocalTimestampNanos => instant(1_000_000_000),
        _ => replacer.integer(number) as i64,
    }
}
