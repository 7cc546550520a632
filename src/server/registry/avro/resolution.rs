//! The Avro specification's schema resolution. The Avro crate's own check neither follows a
//! named type to its definition nor knows a type's aliases.

use std::collections::{HashMap, HashSet};

use apache_avro::Schema;
use apache_avro::schema::{EnumSchema, Name, RecordSchema};

use crate::common::limits::SCHEMA_DEPTH_MAX;

pub type Names<'a> = HashMap<&'a Name, &'a Schema>;

pub struct Resolver<'a> {
    reader_names: Names<'a>,
    writer_names: Names<'a>,
    /// A pair counts as compatible while it is being compared, which ends recursion.
    verdicts: HashMap<(*const Schema, *const Schema), Result<(), String>>,
    /// The fields that lead to the pair in hand.
    path: Vec<&'a str>,
    depth: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(reader_names: Names<'a>, writer_names: Names<'a>) -> Self {
        Self { reader_names, writer_names, verdicts: HashMap::new(), path: Vec::new(), depth: 0 }
    }

    pub fn check(&mut self, reader: &'a Schema, writer: &'a Schema) -> Result<(), String> {
        let (reader, writer) =
            (definition(reader, &self.reader_names), definition(writer, &self.writer_names));
        if !matches!(reader, Schema::Union(_))
            && !matches!(writer, Schema::Union(_))
            && !is_like(reader, writer)
        {
            return self.problem(format!("{} cannot be read as {}", describe(writer), describe(reader)));
        }
        let pair = (std::ptr::from_ref(reader), std::ptr::from_ref(writer));
        if let Some(verdict) = self.verdicts.get(&pair) {
            return verdict.clone();
        }
        if self.depth == SCHEMA_DEPTH_MAX {
            return Err(format!(
                "types nest more than {SCHEMA_DEPTH_MAX} deep, which is too deep to compare"
            ));
        }
        self.verdicts.insert(pair, Ok(()));
        self.depth += 1;
        let verdict = self.compare(reader, writer);
        self.depth -= 1;
        self.verdicts.insert(pair, verdict.clone());
        verdict
    }

    fn compare(&mut self, reader: &'a Schema, writer: &'a Schema) -> Result<(), String> {
        match (reader, writer) {
            (_, Schema::Union(written)) => {
                written.variants().iter().try_for_each(|branch| self.check(reader, branch))
            }
            (Schema::Union(read), _) => {
                let mut verdict = self.problem(format!("the reader's union lacks {}", describe(writer)));
                for branch in read.variants() {
                    if verdict.is_err() && is_like(definition(branch, &self.reader_names), writer) {
                        verdict = self.check(branch, writer);
                    }
                }
                verdict
            }
            (Schema::Array(read), Schema::Array(written)) => self.check(&read.items, &written.items),
            (Schema::Map(read), Schema::Map(written)) => self.check(&read.types, &written.types),
            (Schema::Record(read), Schema::Record(written)) => self.compare_records(read, written),
            (Schema::Enum(read), Schema::Enum(written)) => self.compare_enums(read, written),
            (Schema::Fixed(read), Schema::Fixed(written)) if read.size != written.size => {
                self.problem(format!("{} bytes cannot be read as {}", written.size, read.size))
            }
            _ => Ok(()),
        }
    }

    fn compare_records(&mut self, reader: &'a RecordSchema, writer: &'a RecordSchema) -> Result<(), String> {
        let written: HashMap<&String, &Schema> =
            writer.fields.iter().map(|field| (&field.name, &field.schema)).collect();
        reader.fields.iter().try_for_each(|field| {
            self.path.push(&field.name);
            let verdict =
                match [&field.name].into_iter().chain(&field.aliases).find_map(|name| written.get(name)) {
                    Some(written) => self.check(&field.schema, written),
                    None if field.custom_attributes.get(super::HAS_DEFAULT) == Some(&true.into()) => Ok(()),
                    None => self.problem(
                        "the writer lacks this field, and the reader has no default for it".to_owned(),
                    ),
                };
            self.path.pop();
            verdict
        })
    }

    fn compare_enums(&self, reader: &EnumSchema, writer: &EnumSchema) -> Result<(), String> {
        let known = HashSet::<&String>::from_iter(&reader.symbols);
        match writer.symbols.iter().find(|symbol| !known.contains(symbol)) {
            Some(symbol) if reader.default.is_none() => {
                self.problem(format!("the reader's enum has neither {symbol} nor a default"))
            }
            _ => Ok(()),
        }
    }

    fn problem(&self, what: String) -> Result<(), String> {
        Err(if self.path.is_empty() {
            what
        } else {
            format!("in the field '{}', {what}", self.path.join("."))
        })
    }
}

fn definition<'a>(schema: &'a Schema, names: &Names<'a>) -> &'a Schema {
    match schema {
        Schema::Ref { name } => names.get(name).copied().unwrap_or(schema),
        _ => schema,
    }
}

/// Whether the two match on the outside: by kind and name, or by a promotion.
fn is_like(reader: &Schema, writer: &Schema) -> bool {
    use Schema::{Bytes, Double, Float, Int, Long, String};
    let is_promoted = matches!(
        (reader, writer),
        (Long, Int) | (Float, Int | Long) | (Double, Int | Long | Float) | (Bytes, String) | (String, Bytes)
    );
    let has_its_name = reader.name().zip(writer.name()).is_none_or(|(read, written)| {
        let mut aliases = reader.aliases().into_iter().flatten();
        read.name() == written.name()
            || aliases.any(|alias| *alias.fully_qualified_name(read.namespace()) == *written)
    });
    is_promoted || std::mem::discriminant(reader) == std::mem::discriminant(writer) && has_its_name
}

fn describe(schema: &Schema) -> String {
    let kind = schema.to_string().to_lowercase();
    schema.name().map_or(kind.clone(), |name| format!("{kind} {}", name.fullname(None)))
}
