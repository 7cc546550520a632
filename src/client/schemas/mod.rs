//! The client of a Confluent-style schema registry.

mod apicurio;
mod avro_model;
mod compare;
mod delete;
mod fields;
mod lookup;
mod reasons;
mod register;
mod settings;
mod source;
mod subject;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::http::request::Builder;
use ureq::http::{Method, Request};

pub use avro_model::{AvroField, AvroModel, AvroType, Shape, short_name};
pub use compare::{Comparison, FieldChange, FieldChangeKind, compare_fields};
pub use delete::DeleteSchema;
pub use fields::SchemaField;
pub use lookup::{FoundSchema, split_context};
pub use register::{RegisterSchema, Verdict};
pub use settings::{ChangeSetting, Setting, SettingValue};
pub use source::{SchemaSource, invalid_schema, read_schema_text};
pub use subject::{SubjectDetail, VersionName, topic_named_in};

use crate::client::connection::{Peer, RegistryLogin, Secret, public_url, url_with_path};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Session};
use crate::common::limits::{
    REGISTRY_REPLY_BYTES_MAX, SCHEMA_REFERENCES_MAX, SUBJECTS_MAX, SUBJECTS_PER_PAGE,
};
use crate::common::url::escape_path_segment;

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum SchemaType {
    #[default]
    Avro,
    Protobuf,
    Json,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// As the referring schema spells it: a type's full name, or an import's path.
    pub name: String,
    pub subject: String,
    pub version: i32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisteredSchema {
    #[serde(default, rename = "schemaType")]
    pub schema_type: SchemaType,
    pub schema: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub references: Vec<Reference>,
}

fn null_as_empty<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<Reference>, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct SubjectVersion {
    pub subject: String,
    pub version: i32,
    pub id: u32,
    #[serde(flatten)]
    pub schema: RegisteredSchema,
}

pub struct RegistryClient {
    session: Arc<Session>,
    /// Without any secret part, for messages.
    url: String,
    agent: Result<ureq::Agent, ClusterError>,
}

impl Cluster {
    /// `None` if the connection names no registry.
    pub fn registry(&self) -> Option<RegistryClient> {
        let registry = self.access.connection.registry.as_ref()?;
        let saved = &registry.url;
        // The registry's own CA file replaces the system's certificates, as it does in Confluent's clients.
        let peer = Peer::Service { adds_system_roots: !registry.has_ca() };
        let agent =
            self.session.for_registry().http_agent(self.access.whole_url(saved, &Secret::RegistryUrl), peer);
        Some(RegistryClient { agent, url: public_url(saved), session: self.session.clone() })
    }
}

impl RegistryClient {
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn subjects(&self) -> Result<Vec<String>, ClusterError> {
        self.list_subjects("subjects")
    }

    /// Sorted. A registry cuts a long list off without saying so, so the rest is always asked for.
    fn list_subjects(&self, first_page: &str) -> Result<Vec<String>, ClusterError> {
        let (mut subjects, mut path) = (BTreeSet::new(), first_page.to_owned());
        let separator = if first_page.contains('?') { '&' } else { '?' };
        loop {
            let known = subjects.len();
            subjects.extend(self.get::<Vec<String>>(&path)?.ok_or_else(|| self.not_a_registry())?);
            // A registry that does not page repeats its list.
            if subjects.len() == known {
                return Ok(Vec::from_iter(subjects));
            }
            if subjects.len() > SUBJECTS_MAX {
                let message = format!("The schema registry lists more than {SUBJECTS_MAX} subjects.");
                return Err(ClusterError::new(ErrorKind::Refused, message));
            }
            path = format!("{first_page}{separator}offset={}&limit={SUBJECTS_PER_PAGE}", subjects.len());
        }
    }

    /// Empty for a subject that does not exist.
    pub fn versions(&self, subject: &str) -> Result<Vec<i32>, ClusterError> {
        Ok(self.get(&format!("subjects/{}/versions", escape_path_segment(subject)))?.unwrap_or_default())
    }

    /// The latest version, unless `version` names another.
    pub fn version(
        &self,
        subject: &str,
        version: Option<i32>,
    ) -> Result<Option<SubjectVersion>, ClusterError> {
        let version = version.map_or("latest".to_owned(), |number| number.to_string());
        self.get(&format!(
            "subjects/{}/versions/{version}?deleted={}",
            escape_path_segment(subject),
            version != "latest"
        ))
    }

    pub fn schema(&self, id: u32) -> Result<Option<RegisteredSchema>, ClusterError> {
        self.get(&format!("schemas/ids/{id}"))
    }

    /// Every schema that `schema` refers to, directly or indirectly. Each comes after its own references.
    pub fn references(
        &self,
        schema: &RegisteredSchema,
    ) -> Result<Vec<(Reference, SubjectVersion)>, ClusterError> {
        let mut found = Vec::new();
        self.collect_references(schema, &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    fn collect_references(
        &self,
        schema: &RegisteredSchema,
        seen: &mut Vec<Reference>,
        found: &mut Vec<(Reference, SubjectVersion)>,
    ) -> Result<(), ClusterError> {
        for reference in &schema.references {
            if seen.contains(reference) {
                continue;
            }
            seen.push(reference.clone());
            let Reference { subject, version, .. } = reference;
            let refused = |problem: String| ClusterError::new(ErrorKind::Refused, problem);
            if seen.len() > SCHEMA_REFERENCES_MAX {
                return Err(refused(format!(
                    "The schema refers to more than {SCHEMA_REFERENCES_MAX} other schemas."
                )));
            }
            let mut referred = self.version(subject, Some(*version))?.ok_or_else(|| {
                refused(format!(
                    "The schema refers to version {version} of {subject}, which is not in the registry."
                ))
            })?;
            referred.subject.clone_from(subject);
            lookup::qualify_references(&mut referred.schema, subject);
            self.collect_references(&referred.schema, seen, found)?;
            found.push((reference.clone(), referred));
        }
        Ok(())
    }

    /// Adds the schema to the subject unless it is there already, and returns its version and id. Only a
    /// registry in import mode lets `id` be chosen.
    pub fn register_with_id(
        &self,
        subject: &str,
        schema: &RegisteredSchema,
        id: Option<u32>,
    ) -> Result<SubjectVersion, ClusterError> {
        self.session.access.check_writable()?;
        let (path, mut body) =
            (format!("subjects/{}", escape_path_segment(subject)), serde_json::json!(schema));
        let lookup = body.clone();
        if let Some(id) = id {
            body["id"] = id.into();
        }
        self.call::<serde::de::IgnoredAny>(Method::POST, &format!("{path}/versions"), Some(&body))?;
        self.call(Method::POST, &path, Some(&lookup))?.ok_or_else(|| self.not_a_registry())
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, ClusterError> {
        self.call(Method::GET, path, None)
    }

    /// `None` is "not found". A caller that changes something checks first that the connection is writable.
    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&serde_json::Value>,
    ) -> Result<Option<T>, ClusterError> {
        let reply =
            self.send(method, &self.url_of(path), &format!("{MEDIA_TYPE}, application/json"), body)?;
        reply.map(|bytes| serde_json::from_slice(&bytes).map_err(|_| self.not_a_registry())).transpose()
    }

    fn send(
        &self,
        method: Method,
        url: &str,
        accepts: &str,
        body: Option<&serde_json::Value>,
    ) -> Result<Option<Vec<u8>>, ClusterError> {
        let agent = self.agent.as_ref().map_err(Clone::clone)?;
        let unreachable = |error: ureq::Error| {
            self.session.for_registry().http_failure(&format!("The schema registry at {}", self.url), &error)
        };
        let send = || {
            let request =
                self.with_login(Request::builder().method(method).uri(url).header("Accept", accepts))?;
            let sent = match body {
                Some(body) => {
                    request.header("Content-Type", MEDIA_TYPE).body(body.to_string()).map(|it| agent.run(it))
                }
                None => request.body(()).map(|it| agent.run(it)),
            };
            let sent = sent.map_err(ureq::Error::from).flatten();
            Some(sent.map_err(unreachable)?)
                .filter(|reply| reply.status() != 401)
                .ok_or_else(|| self.rejected_login())
        };
        self.session.route.prepare()?;
        let deadline = Instant::now() + self.session.access.connection.timeouts.request();
        let mut reply = self.session.registry_login.attempt(deadline, send)?;
        let bytes = reply
            .body_mut()
            .with_config()
            .limit(REGISTRY_REPLY_BYTES_MAX)
            .read_to_vec()
            .map_err(unreachable)?;
        let (kind, message) = match reply.status().as_u16() {
            200..300 => return Ok(Some(bytes)),
            404 => return Ok(None),
            300..400 => return Err(self.not_a_registry()),
            403 => {
                (ErrorKind::NotPermitted, "The schema registry does not permit this. Ask its admin.".into())
            }
            status => {
                let body: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
                let reason = body["message"].as_str().map_or(format!("status {status}"), str::to_owned);
                (ErrorKind::Refused, format!("The schema registry refused: {reason}"))
            }
        };
        Err(ClusterError::new(kind, message))
    }

    fn url_of(&self, path: &str) -> String {
        url_with_path(self.whole_url(), path)
    }

    /// It may hold a secret.
    fn whole_url(&self) -> &str {
        let access = &self.session.access;
        let saved = access.connection.registry.as_ref().map_or("", |registry| &registry.url);
        let url = access.whole_url(saved, &Secret::RegistryUrl);
        url.split_once('#').map_or(url, |(url, _)| url)
    }

    fn with_login(&self, request: Builder) -> Result<Builder, ClusterError> {
        let access = &self.session.access;
        let Some(registry) = access.connection.registry.as_ref().filter(|registry| registry.has_login())
        else {
            return Ok(request);
        };
        let secret = access.secret(&Secret::RegistryPassword);
        let login = match registry.login {
            RegistryLogin::Basic => {
                format!("Basic {}", STANDARD.encode(format!("{}:{secret}", registry.username)))
            }
            RegistryLogin::Token => format!("Bearer {}", secret.trim()),
            RegistryLogin::OAuth => {
                format!("Bearer {}", self.session.for_registry().token()?.value.expose_secret())
            }
        };
        let headers = [
            ("Authorization", &login),
            ("target-sr-cluster", &registry.logical_cluster),
            ("Confluent-Identity-Pool-Id", &registry.identity_pool),
        ];
        let headers = headers.into_iter().filter(|(_, value)| !value.is_empty());
        Ok(headers.fold(request, |request, (name, value)| request.header(name, value)))
    }

    fn rejected_login(&self) -> ClusterError {
        self.session.for_registry().forget_token();
        let advice = match self.session.access.connection.registry.as_ref().map(|registry| registry.login) {
            Some(RegistryLogin::Token) => "Check that its token has not expired",
            Some(RegistryLogin::OAuth) => "Check its client id, scope, logical cluster and identity pool",
            _ => "Check its user name and password",
        };
        ClusterError::new(ErrorKind::Login, format!("The schema registry rejected the login. {advice}."))
    }

    fn not_a_registry(&self) -> ClusterError {
        ClusterError::unreachable(format!(
            "{} does not answer as a schema registry. Check the address.",
            self.url
        ))
    }
}
