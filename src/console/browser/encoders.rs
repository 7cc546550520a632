//! Finding out how a topic's keys and values are to be written.

use std::sync::Arc;

use super::{Slot, refusal, schemas_of};
use crate::cluster::{Cluster, ClusterError};
use crate::console::Console;
use crate::payload::{Encoder, Format};

/// What JSON is turned into for a topic. `None` where it has no schema, and no format was chosen.
#[derive(Clone, Default)]
pub struct TopicEncoders {
    pub key: Option<Encoder>,
    pub value: Option<Encoder>,
    /// Why that could not be found out.
    pub problem: Option<String>,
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

impl Console {
    pub(super) fn find_encoders(&mut self, topic: String, answer: Slot<TopicEncoders>) {
        let (client, formats) = (self.client(), self.topic_preferences(&topic).formats.clone());
        self.jobs.start_to_the_end(move |reporter| {
            let mut problem = None;
            let [key, value] = [("key", formats.key), ("value", formats.value)].map(|(part, format)| {
                let found = match format {
                    Format::Auto | Format::Registry if problem.is_none() => {
                        registered(client.as_ref()?, &topic, part)
                    }
                    Format::Auto | Format::Registry | Format::Json | Format::Text | Format::RawProtobuf => {
                        Ok(None)
                    }
                    _ => Encoder::new(&format).map(Some).map_err(refusal),
                };
                found.inspect_err(|error| problem = Some(error.message.clone())).ok()?
            });
            answer.give(TopicEncoders { key, value, problem }, reporter);
        });
    }
}
