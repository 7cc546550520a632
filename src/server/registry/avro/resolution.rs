//! The Avro specification's schema resolution. The Avro crate's own check neither follows a
//! named type to its definition nor knows a type's aliases.

use std::collections::{HashMap, HashSet};

use apache_avro::Schema;
use apache_avro::schema::{EnumSchema, Name, RecordSchema};

use crate::common::avro_names::unescape;
use crate::common::limits::SCHEMA_DEPTH_MAX;
use crate::server::registry::problems::{Problems, Sides};

pub type Names<'a> = HashMap<&'a Name, &'a Schema>;

pub struct Resolver<'a> {
    reader_names: Names<'a>,
    writer_names: Names<'a>,
    /// A pair counts as compatible while it is being compared, which ends recursion.
    verdicts: HashMap<(*const Schema, *const Schema), Problems>,
    sides: Sides<'a>,
    depth: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(reader_names: Names<'a>, writer_names: Names<'a>, sides: Sides<'a>) -> Self {
        Self { reader_names, writer_names, verdicts: HashMap::new(), sides, depth: 0 }
    }

    pub fn check(&mut self, reader: &'a Schema, writer: &'a Schema) -> Problems {
        let (reader, writer) =
            (definition(reader, &self.reader_names), definition(writer, &self.writer_names));
        if !matches!(reader, Schema::Union(_))
            && !matches!(writer, Schema::Union(_))
            && !is_like(reader, writer)
        {
            return Problems::one(format!("{} cannot be read as {}", describe(writer), describe(reader)));
        }
        let pair = (std::ptr::from_ref(reader), std::ptr::from_ref(writer));
        if let Some(verdict) = self.verdicts.get(&pair) {
            return verdict.clone();
        }
        if self.depth == SCHEMA_DEPTH_MAX {
            return Problems::one(format!(
                "types nest more than {SCHEMA_DEPTH_MAX} deep, which is too deep to compare"
            ));
        }
        self.verdicts.insert(pair, Problems::default());
        self.depth += 1;
        let verdict = self.compare(reader, writer);
        self.depth -= 1;
        self.verdicts.insert(pair, verdict.clone());
        verdict
    }

    fn compare(&mut self, reader: &'a Schema, writer: &'a Schema) -> Problems {
        match (reader, writer) {
            (_, Schema::Union(written)) => {
                written.variants().iter().map(|branch| self.check(reader, branch)).collect()
            }
            (Schema::Union(read), _) => {
                let mut verdict =
                    Problems::one(format!("the union in {} lacks {}", self.sides.reader, describe(writer)));
                for branch in read.variants() {
                    if !verdict.is_empty() && is_like(definition(branch, &self.reader_names), writer) {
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
                Problems::one(format!("{} bytes cannot be read as {}", written.size, read.size))
            }
            _ => Problems::default(),
        }
    }

    fn compare_records(&mut self, reader: &'a RecordSchema, writer: &'a RecordSchema) -> Problems {
        let written: HashMap<&String, &Schema> =
            writer.fields.iter().map(|field| (&field.name, &field.schema)).collect();
        let mut problems = Problems::default();
        for field in &reader.fields {
            let has_default = field.custom_attributes.get(super::HAS_DEFAULT) == Some(&true.into());
            let verdict =
                match [&field.name].into_iter().chain(&field.aliases).find_map(|name| written.get(name)) {
                    Some(written) => self.check(&field.schema, written),
                    None => Problems::unless(has_default, || {
                        let Sides { reader, writer, .. } = self.sides;
                        format!("{reader} needs a default, because {writer} lacks the field")
                    }),
                };
            problems.add(verdict.inside(&unescape(&field.name)));
        }
        problems
    }

    fn compare_enums(&self, reader: &EnumSchema, writer: &EnumSchema) -> Problems {
        let known = HashSet::<&String>::from_iter(&reader.symbols);
        match writer.symbols.iter().find(|symbol| !known.contains(symbol)) {
            Some(symbol) if reader.default.is_none() => Problems::one(format!(
                "the enum in {} has neither {} nor a default",
                self.sides.reader,
                unescape(symbol)
            )),
            _ => Problems::default(),
        }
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
    schema.name().map_or(kind.clone(), |name| format!("{kind} {}", unescape(&name.fullname(None))))
}
