//! Checking a schema against a subject, and registering it.

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::reasons::{Side, explain, version_named_in};
use super::{
    FieldChange, RegisteredSchema, RegistryClient, SchemaType, Setting, SubjectVersion, compare_fields,
    invalid_schema,
};
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::common::url::escape_path_segment;

/// What the registry would say if the schema were registered.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdict {
    /// `None` for a new subject.
    pub latest_version: Option<i32>,
    /// The version that has this very schema.
    pub same_version: Option<i32>,
    /// For a new subject: a subject with the same name in another context.
    pub namesake: Option<String>,
    pub level: Option<String>,
    /// Says why, if the subject's mode forbids registering.
    pub mode_refusal: Option<String>,
    /// Why the schema is incompatible, in sentences. Empty if it is compatible.
    pub reasons: Vec<String>,
    /// From the latest version to this schema.
    pub changes: Vec<FieldChange>,
}

impl Verdict {
    pub fn is_compatible(&self) -> bool {
        self.reasons.is_empty()
    }

    pub fn summary(&self, subject: &str) -> String {
        let level = self.level.as_ref().map(|level| format!(" at the level {level}")).unwrap_or_default();
        match (self.same_version, self.latest_version) {
            (Some(version), Some(latest)) if version != latest => {
                format!(
                    "This schema is already version {version} of {subject}. The latest is version {latest}."
                )
            }
            (Some(version), _) => format!("This schema is already version {version} of {subject}."),
            _ if !self.is_compatible() => format!("The schema is not compatible with {subject}{level}."),
            (_, None) => {
                let other = self
                    .namesake
                    .as_ref()
                    .map(|other| format!(" The subject {other} is in another context."));
                format!("The schema is valid, and {subject} is a new subject.{}", other.unwrap_or_default())
            }
            _ if self.level.as_deref() == Some("NONE") => {
                format!("The schema is valid. It was not compared, because the level of {subject} is NONE.")
            }
            _ => format!("The schema is compatible with {subject}{level}."),
        }
    }
}

#[derive(Deserialize)]
struct CheckReply {
    is_compatible: bool,
    messages: Option<Vec<String>>,
}

impl RegistryClient {
    /// Sends a request that changes something. `None` is "not found".
    pub(super) fn write(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Option<Value>, ClusterError> {
        self.session.access.check_writable()?;
        // A request that got no answer may still have been carried out.
        self.call(method, path, body)
            .map_err(|error| if error.kind == ErrorKind::Unreachable { error.unsettled() } else { error })
    }

    pub(super) fn look_up(
        &self,
        subject: &str,
        schema: &RegisteredSchema,
    ) -> Result<Option<SubjectVersion>, ClusterError> {
        self.call(Method::POST, &format!("subjects/{}", escape_path_segment(subject)), Some(&json!(schema)))
    }

    fn ask_compatibility(
        &self,
        subject: &str,
        schema: &RegisteredSchema,
    ) -> Result<Option<CheckReply>, ClusterError> {
        let ask = |versions: &str| {
            let path =
                format!("compatibility/subjects/{}/{versions}?verbose=true", escape_path_segment(subject));
            self.call(Method::POST, &path, Some(&json!(schema)))
        };
        // Some registries can only check against a single version.
        match ask("versions") {
            Ok(None) => ask("versions/latest"),
            Err(error) if error.kind == ErrorKind::Refused => ask("versions/latest")?.map(Some).ok_or(error),
            outcome => outcome,
        }
    }

    /// Changes nothing. A schema that is not valid is an error.
    pub fn check(&self, subject: &str, schema: &RegisteredSchema) -> Result<Verdict, ClusterError> {
        // The registry decides what is valid, except that every registry needs JSON to be JSON.
        if schema.schema_type != SchemaType::Protobuf {
            serde_json::from_str::<serde::de::IgnoredAny>(&schema.schema)
                .map_err(|error| invalid_schema(format!("it is not JSON: {error}")))?;
        }
        let fields = self.source_of(subject, schema)?.fields();
        let reply = self.ask_compatibility(subject, schema)?;
        let latest = self.version(subject, None)?;
        // In the mode IMPORT, a registry takes only schemas that bring their id.
        let mode_refusal = self.unusual_mode(subject).map(|mode| {
            format!("The mode of {subject} is {mode}. To register a schema, set the mode to READWRITE.")
        });
        // When it reads a version, a registry falls back to a subject of that name in another context.
        let namesake = match &latest {
            Some(found) if found.subject != subject && self.versions(subject)?.is_empty() => {
                Some(found.subject.clone())
            }
            _ => None,
        };
        let Some(latest) = latest.filter(|_| namesake.is_none()) else {
            return match (reply, fields) {
                (Some(CheckReply { is_compatible: false, messages }), _) => {
                    Err(invalid_schema(messages.unwrap_or_default().join(" ")))
                }
                (None, Err(problem)) => Err(invalid_schema(problem)),
                _ => Ok(Verdict { namesake, mode_refusal, ..Verdict::default() }),
            };
        };
        let reply = reply.ok_or_else(|| {
            ClusterError::new(ErrorKind::NotOffered, "This schema registry cannot check compatibility.")
        })?;
        let latest_fields = self.fields_of(&latest);
        let changes =
            latest_fields.as_ref().ok().zip(fields.as_ref().ok()).map(|(old, new)| compare_fields(old, new));
        // A registry takes a schema that it has already, even if a later version is incompatible with it.
        let same_version = self.look_up(subject, schema).ok().flatten().map(|same| same.version);
        let mut reasons = Vec::new();
        if !reply.is_compatible && same_version.is_none() {
            let messages = reply.messages.unwrap_or_default();
            let version = version_named_in(&messages).unwrap_or(latest.version);
            let old_fields = self.fields_of(&self.existing_version(subject, Some(version))?);
            let old = Side { name: format!("version {version}"), fields: old_fields.unwrap_or_default() };
            let new = Side { name: "the new schema".to_owned(), fields: fields.unwrap_or_default() };
            reasons = explain(&messages, &old, &new);
        }
        Ok(Verdict {
            latest_version: Some(latest.version),
            same_version,
            namesake: None,
            mode_refusal: mode_refusal.filter(|_| same_version.is_none()),
            level: self.setting(Setting::Level, Some(subject)).ok().map(|level| level.value),
            reasons,
            changes: changes.unwrap_or_default(),
        })
    }
}

pub struct RegisterSchema {
    subject: String,
    schema: RegisteredSchema,
    was_registered: bool,
}

impl RegisterSchema {
    pub fn new(subject: String, schema: RegisteredSchema) -> Self {
        Self { subject, schema, was_registered: false }
    }

    /// Fails if the registry would refuse the schema. `None` if the registry does not say beforehand.
    fn verdict(&self, cluster: &Cluster) -> Result<Option<Verdict>, ClusterError> {
        let (registry, subject) = (cluster.require_registry()?, &self.subject);
        let message = match registry.check(subject, &self.schema) {
            Err(error) if matches!(error.kind, ErrorKind::NotPermitted | ErrorKind::NotOffered) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
            Ok(Verdict { mode_refusal: Some(refusal), .. }) => refusal,
            Ok(verdict) if verdict.is_compatible() => return Ok(Some(verdict)),
            Ok(verdict) => format!("{} {}", verdict.summary(subject), verdict.reasons.join(" ")),
        };
        Err(ClusterError::new(ErrorKind::Refused, message))
    }
}

impl Change for RegisterSchema {
    fn describe(&self) -> String {
        format!("register a schema under {}", self.subject)
    }

    fn question(&self) -> Option<String> {
        Some("Register this schema?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let (subject, format) = (&self.subject, self.schema.schema_type.label());
        let Some(verdict) = self.verdict(cluster)? else {
            return Ok(Preview::new(format!(
                "This registers the schema under {subject}. It could not be checked first."
            )));
        };
        let line =
            |change: &FieldChange| format!("{} {}: {}", change.kind.label(), change.field, change.text);
        Ok(match (verdict.same_version, verdict.latest_version) {
            (Some(_), _) => Preview::of_nothing(verdict.summary(subject)),
            (_, None) => {
                Preview::new(format!("This creates the subject {subject} ({format}) in {}.", cluster.name()))
            }
            (_, Some(latest)) => Preview {
                details: verdict.changes.iter().map(line).collect(),
                ..Preview::new(format!(
                    "{} This adds a version after version {latest}.",
                    verdict.summary(subject)
                ))
            },
        })
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.was_registered = self.verdict(cluster)?.is_some_and(|verdict| verdict.same_version.is_some());
        Ok(())
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let (registry, subject) = (cluster.require_registry()?, &self.subject);
        let path = format!("subjects/{}/versions", escape_path_segment(subject));
        registry
            .write(Method::POST, &path, Some(&json!(self.schema)))?
            .ok_or_else(|| registry.not_a_registry())?;
        let verb = if self.was_registered { "The registry already has" } else { "Registered" };
        // The schema is registered even if its version cannot be read back.
        Ok(match registry.look_up(subject, &self.schema) {
            Ok(Some(added)) => format!("{verb} version {} of {subject} (id {})", added.version, added.id),
            _ => format!("{verb} a version of {subject}"),
        })
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        crate::client::change::usual_history_text(&self.describe(), outcome).filter(|_| !self.was_registered)
    }
}
