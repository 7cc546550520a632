//! The client of a Confluent-style schema registry.

use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::client::connection::{Secret, public_url};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Session, describe_failure};
use crate::common::limits::{REGISTRY_REPLY_BYTES_MAX, REQUEST_TIMEOUT, SCHEMA_REFERENCES_MAX};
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
        let saved = &self.access.connection.registry.as_ref()?.url;
        let agent = self.session.http_agent(self.access.whole_url(saved, &Secret::RegistryUrl));
        Some(RegistryClient { agent, url: public_url(saved), session: self.session.clone() })
    }
}

impl RegistryClient {
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn subjects(&self) -> Result<Vec<String>, ClusterError> {
        let mut subjects: Vec<String> = self.get("subjects")?.ok_or_else(|| self.not_a_registry())?;
        subjects.sort();
        Ok(subjects)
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

    /// The subject's own level, or else the registry's.
    pub fn compatibility(&self, subject: &str) -> Result<Option<String>, ClusterError> {
        #[derive(Deserialize)]
        struct Config {
            #[serde(rename = "compatibilityLevel")]
            level: Option<String>,
        }
        let level = |path: &str| Ok(self.get::<Config>(path)?.and_then(|config| config.level));
        level(&format!("config/{}", escape_path_segment(subject)))?
            .map_or_else(|| level("config"), |own| Ok(Some(own)))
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
            let referred = self.version(subject, Some(*version))?.ok_or_else(|| {
                refused(format!(
                    "The schema refers to version {version} of {subject}, which is not in the registry."
                ))
            })?;
            self.collect_references(&referred.schema, seen, found)?;
            found.push((reference.clone(), referred));
        }
        Ok(())
    }

    /// The subjects that have this schema.
    pub fn subjects_of(&self, id: u32) -> Result<Vec<String>, ClusterError> {
        #[derive(Deserialize)]
        struct Place {
            subject: String,
        }
        let places: Vec<Place> = self.get(&format!("schemas/ids/{id}/versions"))?.unwrap_or_default();
        Ok(places.into_iter().map(|place| place.subject).collect())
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
        self.call::<serde::de::IgnoredAny>(&format!("{path}/versions"), Some(&body))?;
        self.call(&path, Some(&lookup))?.ok_or_else(|| self.not_a_registry())
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, ClusterError> {
        self.call(path, None)
    }

    /// Posts `body`, if there is one. `None` is "not found".
    fn call<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Option<&serde_json::Value>,
    ) -> Result<Option<T>, ClusterError> {
        let (agent, url) = (self.agent.as_ref().map_err(Clone::clone)?, self.url_of(path));
        let unreachable = |error: ureq::Error| {
            ClusterError::unreachable(format!(
                "The schema registry at {} did not answer ({}). Check its address.",
                self.url,
                describe_failure(&error)
            ))
        };
        let send = || {
            let sent = match body {
                Some(body) => self.with_login(agent.post(url)).content_type(MEDIA_TYPE).send_json(body),
                None => self.with_login(agent.get(url)).call(),
            };
            Some(sent.map_err(unreachable)?).filter(|reply| reply.status() != 401).ok_or_else(|| {
                let message = "The schema registry rejected the login. Check its user name and password.";
                ClusterError::new(ErrorKind::Login, message)
            })
        };
        let mut reply = self.session.registry_login.attempt(Instant::now() + REQUEST_TIMEOUT, send)?;
        let bytes = reply
            .body_mut()
            .with_config()
            .limit(REGISTRY_REPLY_BYTES_MAX)
            .read_to_vec()
            .map_err(unreachable)?;
        let (kind, message) = match reply.status().as_u16() {
            200..300 => return serde_json::from_slice(&bytes).map(Some).map_err(|_| self.not_a_registry()),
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

    /// A query in the registry's own URL, such as a gateway's key, goes with every request.
    fn url_of(&self, path: &str) -> String {
        let access = &self.session.access;
        let saved = access.connection.registry.as_ref().map_or("", |registry| &registry.url);
        let url = access.whole_url(saved, &Secret::RegistryUrl);
        let url = url.split_once('#').map_or(url, |(url, _)| url);
        let separator = if path.contains('?') { '&' } else { '?' };
        match url.split_once('?') {
            Some((base, query)) => format!("{}/{path}{separator}{query}", base.trim_end_matches('/')),
            None => format!("{}/{path}", url.trim_end_matches('/')),
        }
    }

    fn with_login<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        let access = &self.session.access;
        let request = request.header("Accept", format!("{MEDIA_TYPE}, application/json"));
        match access.connection.registry.as_ref().filter(|registry| !registry.username.is_empty()) {
            Some(registry) => {
                let login = format!("{}:{}", registry.username, access.secret(&Secret::RegistryPassword));
                request.header("Authorization", format!("Basic {}", STANDARD.encode(login)))
            }
            None => request,
        }
    }

    fn not_a_registry(&self) -> ClusterError {
        ClusterError::unreachable(format!(
            "{} does not answer as a schema registry. Check the address.",
            self.url
        ))
    }
}
