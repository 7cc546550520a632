//! How one topic's keys and values are read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::cluster::registry::{RegistryClient, SchemaType};
use crate::cluster::{Cluster, ClusterError, RecordRef, Standing};
use crate::payload::{Decoded, Decoder, Format, SchemaKind, SchemaText, Schemas};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Formats {
    pub key: Format,
    pub value: Format,
}

#[derive(Default)]
pub struct Lens {
    pub key: Decoder,
    pub value: Decoder,
}

impl Lens {
    /// Reads the formats' schema files.
    pub fn new(formats: &Formats, schemas: Option<Arc<Schemas>>) -> Self {
        Self {
            key: Decoder::new(&formats.key, schemas.clone()),
            value: Decoder::new(&formats.value, schemas),
        }
    }

    /// Why a format that was asked for cannot work.
    pub fn obstacle(&self) -> Option<&str> {
        self.key.obstacle().or(self.value.obstacle())
    }

    /// May wait for the registry.
    pub fn value_of<'a>(&self, record: &RecordRef<'a>) -> Decoded<'a> {
        match record.standing {
            Standing::Unreadable(reason) => Decoded::unreadable(
                record.value.unwrap_or_default(),
                format!("These bytes are a whole batch of messages: {reason}"),
            ),
            _ => self.value.decode(record.value),
        }
    }
}

/// `None` if the cluster has no registry. Each reading has its own, so none sees a stale schema.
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
