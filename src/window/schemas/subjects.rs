//! Reading a subject for its page.

use crate::client::error::ClusterError;
use crate::client::payload::{Data, Document};
use crate::client::schemas::{RegistryClient, SchemaType, SubjectVersion};

#[derive(Clone, PartialEq)]
pub struct SubjectDetail {
    pub versions: Vec<i32>,
    pub compatibility: Option<String>,
    pub shown: SubjectVersion,
}

pub fn describe_subject(
    registry: &RegistryClient,
    subject: &str,
    version: Option<i32>,
) -> Result<Option<SubjectDetail>, ClusterError> {
    let Some(shown) = registry.version(subject, version)? else { return Ok(None) };
    // Reading the compatibility level may need another permission, and the page works without it.
    let compatibility = registry.compatibility(subject).ok().flatten();
    Ok(Some(SubjectDetail { versions: registry.versions(subject)?, compatibility, shown }))
}

pub fn document_of(version: &SubjectVersion) -> Document {
    let text = &version.schema.schema;
    match version.schema.schema_type {
        SchemaType::Protobuf => Document::plain(text.trim_end()),
        SchemaType::Avro | SchemaType::Json => Document::of(&Data::Json(text.into())).unwrap_or_default(),
    }
}
