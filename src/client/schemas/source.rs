//! A schema together with the texts that it refers to, and schemas that come from files.

use std::path::Path;

use super::{FoundSchema, RegisteredSchema, RegistryClient, SchemaType};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::payload::{Data, Document};
use crate::common::files::read_text;
use crate::common::limits::SCHEMA_FILE_BYTES_MAX;

#[derive(Debug, Clone)]
pub struct SchemaSource {
    pub schema_type: SchemaType,
    pub text: String,
    /// The name and text of every schema that it refers to, each after its own references.
    pub references: Vec<(String, String)>,
}

impl SchemaType {
    pub fn label(self) -> &'static str {
        match self {
            Self::Avro => "Avro",
            Self::Protobuf => "Protobuf",
            Self::Json => "JSON Schema",
        }
    }

    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "avsc" | "avro" => Some(Self::Avro),
            "proto" => Some(Self::Protobuf),
            "json" | "jsonschema" => Some(Self::Json),
            _ => None,
        }
    }
}

pub fn read_schema_text(path: &Path) -> Result<String, String> {
    read_text(path, SCHEMA_FILE_BYTES_MAX)
}

impl RegisteredSchema {
    /// Registries keep JSON on one line, so it is indented here.
    pub fn document(&self) -> Document {
        match self.schema_type {
            SchemaType::Protobuf => Document::plain(self.schema.trim_end()),
            SchemaType::Avro | SchemaType::Json => {
                Document::of(&Data::Json(self.schema.as_str().into())).unwrap_or_default()
            }
        }
    }
}

impl From<FoundSchema> for SchemaSource {
    fn from(FoundSchema { schema, references }: FoundSchema) -> Self {
        let references =
            references.into_iter().map(|(reference, referred)| (reference.name, referred.schema.schema));
        Self { schema_type: schema.schema_type, text: schema.schema, references: references.collect() }
    }
}

impl RegistryClient {
    /// The references are looked up in the context of `subject`.
    pub fn source_of(&self, subject: &str, schema: &RegisteredSchema) -> Result<SchemaSource, ClusterError> {
        let mut schema = schema.clone();
        super::lookup::qualify_references(&mut schema, subject);
        Ok(FoundSchema { references: self.references(&schema)?, schema }.into())
    }
}

impl Cluster {
    pub fn require_registry(&self) -> Result<RegistryClient, ClusterError> {
        self.registry().ok_or_else(|| {
            let message =
                format!("{} has no schema registry. Add a registry's URL to the connection.", self.name());
            ClusterError::new(ErrorKind::NotOffered, message)
        })
    }
}

/// `problem` completes the sentence "The schema is not valid:".
pub fn invalid_schema(problem: impl std::fmt::Display) -> ClusterError {
    let problem = problem.to_string();
    ClusterError::new(
        ErrorKind::Refused,
        format!("The schema is not valid: {}.", problem.trim_end_matches('.')),
    )
}
