//! Protobuf schemas in both of their forms. Confluent's Python and Go clients exchange a base64
//! descriptor, Java's and most others `.proto` text, and each must get its own form of the other's.

mod compare;
mod print;
mod print_options;

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::FileDescriptor;
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

pub use self::compare::problems;
use self::print::Order;
use super::schema::{Imports, Schema};
use crate::common::protobuf::{known, screening};

/// A schema has no file name but the one that a reference gives it.
const OWN_NAME: &str = "default";

pub struct Compiled {
    pub was_descriptor: bool,
    /// In base64.
    pub descriptor: String,
    /// The same for both forms of a schema, and for any layout and comments.
    pub printed: String,
}

pub fn compile(schema: &str, imports: &Imports<'_>) -> Result<Compiled, String> {
    let Linked { file, descriptor, was_descriptor } = link(schema, imports)?;
    Ok(Compiled { was_descriptor, descriptor, printed: print::file(&file, Order::AsDeclared) })
}

pub fn open(schema: &Schema, imports: &Imports<'_>) -> Result<FileDescriptor, String> {
    Ok(link(schema.descriptor.as_ref().unwrap_or(&schema.text), imports)?.file)
}

pub fn normalize(schema: &Schema, imports: &Imports<'_>) -> Result<Compiled, String> {
    compile(&print::file(&open(schema, imports)?, Order::Sorted), imports)
}

struct Linked {
    file: FileDescriptor,
    descriptor: String,
    was_descriptor: bool,
}

fn link(schema: &str, imports: &Imports<'_>) -> Result<Linked, String> {
    let decode = |text: &str| BASE64_STANDARD.decode(text.trim()).ok();
    let stored = imports.iter().filter_map(|(name, import)| {
        Some(((*name).to_owned(), Source::Descriptor(decode(import.descriptor.as_ref()?)?)))
    });
    let mut sources = Sources(stored.collect());
    // Every statement has a character that base64 lacks.
    let own = decode(schema).map_or_else(|| Source::Text(schema.to_owned()), Source::Descriptor);
    let was_descriptor = matches!(own, Source::Descriptor(_));
    match &own {
        Source::Text(text) => screening::check_text(text)?,
        Source::Descriptor(bytes) => screening::check_descriptor(bytes)?,
    }
    sources.0.insert(OWN_NAME.to_owned(), own);
    let mut compiler = Compiler::with_file_resolver(sources);
    compiler.open_file(OWN_NAME).map_err(|error| {
        // Only the debug form has line and column.
        let reason = format!("{error:?}");
        match reason.strip_prefix(OWN_NAME).and_then(|rest| rest.strip_prefix(':')) {
            Some(placed) if placed.starts_with(char::is_numeric) => format!("at line {placed}"),
            _ => reason,
        }
    })?;
    let file = compiler.descriptor_pool().get_file_by_name(OWN_NAME).ok_or("it holds no file")?;
    // A set of one file is a one-byte tag, a length, and the file.
    let set = compiler.encode_file_descriptor_set();
    let mut descriptor = set.get(1..).unwrap_or_default();
    prost::decode_length_delimiter(&mut descriptor).map_err(|error| error.to_string())?;
    Ok(Linked { file, descriptor: BASE64_STANDARD.encode(descriptor), was_descriptor })
}

enum Source {
    Text(String),
    Descriptor(Vec<u8>),
}

struct Sources(HashMap<String, Source>);

impl FileResolver for Sources {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        // These come first: a client's own copy may be of an edition that the compiler cannot read.
        if let Ok(standard) = GoogleFileResolver::new().open_file(name) {
            return Ok(standard);
        }
        match self.0.get(name) {
            Some(Source::Text(text)) => File::from_source(name, text),
            Some(Source::Descriptor(bytes)) => {
                // Of two values for the file's name, the later one counts.
                let mut renamed = bytes.clone();
                prost::encoding::string::encode(1, &name.to_owned(), &mut renamed);
                File::decode_file_descriptor_proto(&renamed[..]).map_err(protox::Error::new)
            }
            None => File::from_source(
                name,
                &known::source(name).ok_or_else(|| protox::Error::file_not_found(name))?,
            ),
        }
    }
}

#[test]
fn every_known_file_can_be_imported() {
    let imports: String = known::FILES.iter().map(|(path, _)| format!("import '{path}.proto';")).collect();
    let compiled = compile(&format!("syntax = 'proto3'; {imports}"), &[]);
    assert_eq!(compiled.err(), None);
}
