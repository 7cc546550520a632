//! How one topic's keys and values are read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::schema_use::SchemaUse;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, RecordRef, TransactionState};
use crate::client::payload::{Decoded, Decoder, FetchError, Format, SchemaKind, SchemaText, Schemas, Side};
use crate::client::schemas::{FoundSchema, RegisteredSchema, RegistryClient, SchemaType};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Formats {
    pub key: Format,
    pub value: Format,
}

pub struct Decoders {
    pub key: Decoder,
    pub value: Decoder,
}

impl Default for Decoders {
    fn default() -> Self {
        let [key, value] =
            [Side::Key, Side::Value].map(|side| Decoder::of_topic("", side, &Format::Auto, None, |_| false));
        Self { key, value }
    }
}

impl Decoders {
    /// Reads the formats' schema files.
    pub fn new(cluster: &Arc<Cluster>, topic: &str, formats: &Formats) -> Self {
        Self {
            key: topic_decoder(cluster, topic, Side::Key, &formats.key),
            value: topic_decoder(cluster, topic, Side::Value, &formats.value),
        }
    }

    /// Why a chosen format cannot be used.
    pub fn setup_error(&self) -> Option<&str> {
        self.key.setup_error().or(self.value.setup_error())
    }

    /// May wait for the registry.
    pub fn value_of<'a>(&self, record: &RecordRef<'a>) -> Decoded<'a> {
        match record.transaction_state {
            TransactionState::Unreadable(reason) => Decoded::unreadable(
                record.value.unwrap_or_default(),
                format!("These bytes are a whole batch of messages: {reason}"),
            ),
            _ => self.value.decode_record(record),
        }
    }
}

pub fn topic_decoder(cluster: &Arc<Cluster>, topic: &str, side: Side, format: &Format) -> Decoder {
    let schemas = schemas_for(cluster, format!("{topic}-{}", side.name()));
    let schema_use = SchemaUse::new(cluster, topic, side, Decoder::new(&Format::Auto, schemas.clone()));
    Decoder::of_topic(topic, side, format, schemas, move |id| schema_use.uses(id))
}

/// `None` if the cluster has no registry. Each read gets its own cache, so that it never sees a stale schema.
pub(super) fn schemas_for(cluster: &Cluster, subject: String) -> Option<Arc<Schemas>> {
    let registry = cluster.registry()?;
    let classify = |error: ClusterError| match error.kind {
        ErrorKind::NotPermitted | ErrorKind::Refused | ErrorKind::Missing => {
            FetchError::OfSchema(error.message)
        }
        _ => FetchError::OfRegistry(error.message),
    };
    Some(Arc::new(Schemas::new(move |id| Ok(registry.find(id, &subject).map_err(classify)?.map(text_of)))))
}

/// A schema of `subject`, with everything that it refers to.
pub fn schema_text(
    registry: &RegistryClient,
    subject: &str,
    schema: RegisteredSchema,
) -> Result<SchemaText, ClusterError> {
    registry.with_references(subject, schema).map(text_of)
}

fn text_of(FoundSchema { schema, references: found }: FoundSchema) -> SchemaText {
    let mut references: Vec<(String, String)> = Vec::new();
    for (reference, referred) in found {
        if !references.iter().any(|(name, _)| *name == reference.name) {
            references.push((reference.name, referred.schema.schema));
        }
    }
    let kind = match schema.schema_type {
        SchemaType::Avro => SchemaKind::Avro,
        SchemaType::Protobuf => SchemaKind::Protobuf,
        SchemaType::Json => SchemaKind::Json,
    };
    SchemaText { kind, text: schema.schema, references }
}
