//! How one topic's keys and values are read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, RecordRef, TransactionState};
use crate::client::payload::{Decoded, Decoder, Format, SchemaKind, SchemaText, Schemas};
use crate::client::schemas::{RegistryClient, SchemaType};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Formats {
    pub key: Format,
    pub value: Format,
}

#[derive(Default)]
pub struct Decoders {
    pub key: Decoder,
    pub value: Decoder,
}

impl Decoders {
    /// Reads the formats' schema files.
    pub fn new(formats: &Formats, schemas: Option<Arc<Schemas>>) -> Self {
        Self {
            key: Decoder::new(&formats.key, schemas.clone()),
            value: Decoder::new(&formats.value, schemas),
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
            _ => self.value.decode(record.value),
        }
    }
}

/// `None` if the cluster has no registry. Each read gets its own cache, so that it never sees a stale schema.
pub fn schemas_of(cluster: &Arc<Cluster>) -> Option<Arc<Schemas>> {
    let registry = cluster.registry()?;
    Some(Arc::new(Schemas::new(move |id| fetch(&registry, id).map_err(|error| error.message))))
}

fn fetch(registry: &RegistryClient, id: u32) -> Result<Option<SchemaText>, ClusterError> {
    let Some(schema) = registry.schema(id)? else { return Ok(None) };
    let mut references: Vec<(String, String)> = Vec::new();
    for (reference, referred) in registry.references(&schema)? {
        if !references.iter().any(|(name, _)| *name == reference.name) {
            references.push((reference.name, referred.schema.schema));
        }
    }
    let kind = match schema.schema_type {
        SchemaType::Avro => SchemaKind::Avro,
        SchemaType::Protobuf => SchemaKind::Protobuf,
        SchemaType::Json => SchemaKind::Json,
    };
    Ok(Some(SchemaText { kind, text: schema.schema, references }))
}
