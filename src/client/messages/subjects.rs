//! Choosing the schema to write with: a subject, a version and, for Protobuf, a message type.

use std::sync::Arc;

use super::select::{refusal, schema_text};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::client::payload::Encoder;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SchemaChoice {
    pub subject: String,
    /// `None` is the latest.
    pub version: Option<i32>,
    /// `None` is the message type that the subject is named after, or else the first one.
    pub message: Option<String>,
    /// A message type to prefer to those two, if this version has it.
    pub usual_message: Option<String>,
}

/// An encoder, with where in the registry its schema is.
#[derive(Clone)]
pub struct SubjectEncoder {
    pub encoder: Encoder,
    pub subject: String,
    pub version: i32,
    /// All versions of the subject, newest first.
    pub versions: Vec<i32>,
}

impl SchemaChoice {
    pub fn latest(subject: &str) -> Self {
        Self { subject: subject.to_owned(), ..Self::default() }
    }

    pub fn load(&self, cluster: &Arc<Cluster>) -> Result<SubjectEncoder, ClusterError> {
        let subject = &self.subject;
        self.find(cluster)?.ok_or_else(|| {
            refusal(format!("The schema registry has no subject {subject}. Register a schema first."))
        })
    }

    /// `None` if the subject does not exist.
    pub(super) fn find(&self, cluster: &Arc<Cluster>) -> Result<Option<SubjectEncoder>, ClusterError> {
        let registry =
            cluster.registry().ok_or_else(|| refusal("This connection has no schema registry."))?;
        let (subject, mut versions) = (&self.subject, registry.versions(&self.subject)?);
        versions.sort_by_key(|version| std::cmp::Reverse(*version));
        let Some(&latest) = versions.first() else { return Ok(None) };
        let version = self.version.unwrap_or(latest);
        // The registry also serves deleted versions, which nothing should be written with.
        let found =
            if versions.contains(&version) { registry.version(subject, Some(version))? } else { None };
        let found = found.ok_or_else(|| {
            refusal(format!(
                "The subject {subject} has no version {version}. Its latest version is {latest}."
            ))
        })?;
        let unusable =
            |problem| refusal(format!("Cannot write with version {version} of {subject}: {problem}."));
        let encoder = Encoder::with_schema(&schema_text(&registry, subject, found.schema)?, found.id)
            .map_err(unusable)?;
        let names = encoder.message_names();
        let usual = self.usual_message.as_ref().filter(|usual| names.contains(usual));
        let named_after = names.iter().find(|name| is_named_after(subject, name));
        let mut encoder = match self.message.as_ref().or(usual).or(named_after) {
            Some(name) => encoder.with_message(name).map_err(unusable)?,
            None => encoder,
        };
        encoder.is_for_one_type = encoder.record_name().is_some_and(|name| is_named_after(subject, &name));
        Ok(Some(SubjectEncoder { encoder, subject: subject.clone(), version, versions }))
    }
}

/// As the two record naming strategies name a subject: `shop.Paid`, or `orders-shop.Paid`.
pub(super) fn is_named_after(subject: &str, record: &str) -> bool {
    subject.strip_suffix(record).is_some_and(|start| start.is_empty() || start.ends_with(['-', ':']))
}

impl SubjectEncoder {
    pub fn describe(&self) -> String {
        format!("version {} of {} ({})", self.version, self.subject, self.encoder.label())
    }
}
