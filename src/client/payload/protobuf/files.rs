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

use crate::client::payload::schemas::read_schema_file;
use crate::common::limits::SCHEMA_STACK_BYTES;
use crate::common::protobuf::screening::{check_descriptor, check_text};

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
        } else if let Some(text) = crate::common::protobuf::known::source(name) {
            // Confluent's serializers take these for granted, and never list them as references.
            parse(name, &text)
        } else {
            GoogleFileResolver::new().open_file(name)
        }
    }
}

/// Some clients register a schema as its descriptor in base64.
fn parse(name: &str, text: &str) -> Result<File, Error> {
    let refused = |problem: String| Error::new(format!("{name}: {problem}"));
    let Some(bytes) = STANDARD.decode(text.trim()).ok().filter(|bytes| !bytes.is_empty()) else {
        return check_text(text).map_err(refused).and_then(|()| File::from_source(name, text));
    };
    check_descriptor(&bytes).map_err(refused)?;
    let descriptor = FileDescriptorProto::decode(&bytes[..]).map_err(Error::new)?;
    Ok(File::from_file_descriptor_proto(FileDescriptorProto { name: Some(name.to_owned()), ..descriptor }))
}

/// On a thread with room for the compiler's recursion.
fn link(sources: Sources, name: &str) -> Result<FileDescriptor, String> {
    let failed = || format!("{name} did not compile");
    let compile = move || {
        let mut compiler = Compiler::with_file_resolver(sources);
        // The error's `Debug` is the one with the line number.
        compiler.open_file(name).map_err(|error| format!("the Protobuf schema is not valid: {error:?}"))?;
        compiler.descriptor_pool().get_file_by_name(name).ok_or_else(failed)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(SCHEMA_STACK_BYTES).spawn_scoped(scope, compile);
        thread.map_err(|error| error.to_string())?.join().unwrap_or_else(|_| Err(failed()))
    })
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
