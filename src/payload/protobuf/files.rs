//! Compiling `.proto` text, and finding what it imports.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::Message;
use prost_reflect::FileDescriptor;
use prost_types::FileDescriptorProto;
use protox::file::{File, FileResolver, GoogleFileResolver};
use protox::{Compiler, Error};

use crate::payload::json;
use crate::payload::schemas::read_schema_file;

#[derive(Default)]
struct Sources {
    texts: HashMap<String, String>,
    folders: Vec<PathBuf>,
}

impl FileResolver for Sources {
    fn open_file(&self, name: &str) -> Result<File, Error> {
        let on_disk = || self.folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());

        if let Some(text) = self.texts.get(name) {
            parse(name, text)
        } else if let Some(path) = on_disk() {
            parse(name, &read_schema_file(&path).map_err(Error::new)?)
        } else if let Some(text) = crate::registry::known_proto(name) {
            // Confluent's serializers take these for granted, and never list them as references.
            parse(name, &text)
        } else {
            GoogleFileResolver::new().open_file(name)
        }
    }
}

/// Some clients register a schema as its descriptor in base64.
fn descriptor_in(text: &str) -> Option<FileDescriptorProto> {
    FileDescriptorProto::decode(&STANDARD.decode(text.trim()).ok()?[..]).ok()
}

fn parse(name: &str, text: &str) -> Result<File, Error> {
    match descriptor_in(text) {
        Some(descriptor) => Ok(File::from_file_descriptor_proto(FileDescriptorProto {
            name: Some(name.to_owned()),
            ..descriptor
        })),
        None if nests_too_deeply(text) => Err(Error::new(format!("{name}: {}", json::too_deep()))),
        None => File::from_source(name, text),
    }
}

/// The parser recurses for each brace.
fn nests_too_deeply(text: &str) -> bool {
    json::nests_too_deeply(&text.chars().filter(|letter| matches!(letter, '{' | '}')).collect::<String>())
}

fn link(sources: Sources, name: &str) -> Result<FileDescriptor, String> {
    let mut compiler = Compiler::with_file_resolver(sources);
    // The error's `Debug` is the one with the line number.
    compiler.open_file(name).map_err(|error| format!("the Protobuf schema is not valid: {error:?}"))?;
    compiler.descriptor_pool().get_file_by_name(name).ok_or_else(|| format!("{name} did not compile"))
}

pub fn compile(text: &str, references: &[(String, String)]) -> Result<FileDescriptor, String> {
    const NAME: &str = "registered-schema.proto";
    let texts = references.iter().cloned().chain([(NAME.to_owned(), text.to_owned())]).collect();
    link(Sources { texts, ..Sources::default() }, NAME)
}

/// Imports are looked for beside the file, and then in each folder above it.
pub fn open(path: &Path) -> Result<FileDescriptor, String> {
    let text = read_schema_file(path)?;
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let folders = path.ancestors().skip(1).map(Path::to_owned).collect();
    link(Sources { texts: HashMap::from([(name.clone(), text)]), folders }, &name)
}
