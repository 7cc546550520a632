//! Finding out how a topic's keys and values are to be written.

use std::sync::Arc;

use super::select::{Formats, refusal, schemas_of};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::client::payload::{Encoder, Format};

/// What JSON is turned into for a topic. `None` where it has no schema, and no format was chosen.
#[derive(Clone, Default)]
pub struct TopicEncoders {
    pub key: Option<Encoder>,
    pub value: Option<Encoder>,
    /// Why the encoders could not be determined.
    pub problem: Option<String>,
}

impl TopicEncoders {
    /// Without a cluster, only the formats that need no registry are found.
    pub fn find(cluster: Option<&Arc<Cluster>>, topic: &str, formats: Formats) -> Self {
        let mut problem = None;
        let [key, value] = [("key", formats.key), ("value", formats.value)].map(|(part, format)| {
            let found = match format {
                Format::Auto | Format::Registry if problem.is_none() => registered(cluster?, topic, part),
                Format::Auto | Format::Registry | Format::Json | Format::Text | Format::RawProtobuf => {
                    Ok(None)
                }
                _ => Encoder::new(&format).map(Some).map_err(refusal),
            };
            found.inspect_err(|error| problem = Some(error.message.clone())).ok()?
        });
        Self { key, value, problem }
    }
}

/// `part` is `key` or `value`. The registry's format means the latest schema of the subject that
/// Confluent's serializers would use.
pub fn encoder_for(
    cluster: &Arc<Cluster>,
    topic: &str,
    part: &str,
    format: &Format,
) -> Result<Encoder, ClusterError> {
    match format {
        Format::Registry if cluster.registry().is_none() => {
            Err(refusal("This connection has no schema registry."))
        }
        Format::Registry => registered(cluster, topic, part)?.ok_or_else(|| {
            refusal(format!("The schema registry has no subject {topic}-{part}. Register a schema first."))
        }),
        _ => Encoder::new(format).map_err(refusal),
    }
}

fn registered(cluster: &Arc<Cluster>, topic: &str, part: &str) -> Result<Option<Encoder>, ClusterError> {
    let Some((registry, schemas)) = cluster.registry().zip(schemas_of(cluster)) else { return Ok(None) };
    let latest = registry.version(&format!("{topic}-{part}"), None)?;
    latest.map(|latest| Encoder::with_id(&schemas, latest.id).map_err(refusal)).transpose()
}
