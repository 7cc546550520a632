//! Apicurio's own API. Its Confluent-style API knows only one of its two kinds of id, and the same number
//! means another schema in the other kind.

use serde::Deserialize;
use ureq::http::Method;

use super::lookup::FoundSchema;
use super::{Reference, RegisteredSchema, RegistryClient, SchemaType, SubjectVersion};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::SCHEMA_REFERENCES_MAX;
use crate::common::url::escape_path_segment;

const CONFLUENT_API: &str = "/apis/ccompat/";
/// Apicurio 2 and 3 both serve this version.
const OWN_API: &str = "/apis/registry/v2";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactReference {
    group_id: Option<String>,
    artifact_id: String,
    version: String,
    name: String,
}

/// Apicurio gives the bare text.
fn type_of(text: &str) -> SchemaType {
    const AVRO_TYPES: [&str; 8] = ["record", "enum", "fixed", "map", "bytes", "int", "long", "double"];
    match serde_json::from_str::<serde_json::Value>(text) {
        Err(_) => SchemaType::Protobuf,
        Ok(json)
            if json.is_string() || json.is_array() || AVRO_TYPES.iter().any(|kind| json["type"] == *kind) =>
        {
            SchemaType::Avro
        }
        Ok(_) => SchemaType::Json,
    }
}

impl RegistryClient {
    pub fn is_apicurio(&self) -> bool {
        self.url.contains(CONFLUENT_API)
    }

    /// `kind` is `globalIds` or `contentIds`.
    pub(super) fn find_in_apicurio(&self, kind: &str, id: u32) -> Result<Option<FoundSchema>, ClusterError> {
        let mut references = Vec::new();
        let schema = self.artifact(&format!("ids/{kind}/{id}"), &mut Vec::new(), &mut references)?;
        Ok(schema.map(|schema| FoundSchema { schema, references }))
    }

    /// `seen` has the paths of the references. A reference's place in it serves as its version number,
    /// because Apicurio's versions are free text.
    fn artifact(
        &self,
        path: &str,
        seen: &mut Vec<String>,
        found: &mut Vec<(Reference, SubjectVersion)>,
    ) -> Result<Option<RegisteredSchema>, ClusterError> {
        let Some(text) = self.get_from_own_api(path)? else { return Ok(None) };
        let text = String::from_utf8(text).map_err(|_| self.not_a_registry())?;
        let listed: Vec<ArtifactReference> = match self.get_from_own_api(&format!("{path}/references"))? {
            Some(json) => serde_json::from_slice(&json).map_err(|_| self.not_a_registry())?,
            None => Vec::new(),
        };
        let refused = |problem: String| ClusterError::new(ErrorKind::Refused, problem);
        let mut references = Vec::new();
        for ArtifactReference { group_id, artifact_id: subject, version: label, name } in listed {
            let [group, artifact, escaped_label] =
                [group_id.as_deref().unwrap_or("default"), &subject, &label].map(escape_path_segment);
            let path = format!("groups/{group}/artifacts/{artifact}/versions/{escaped_label}");
            let known = seen.iter().position(|known| *known == path);
            let version = known.unwrap_or(seen.len()) as i32 + 1;
            let reference = Reference { name, subject: subject.clone(), version };
            references.push(reference.clone());
            if known.is_some() {
                continue;
            }
            if seen.len() == SCHEMA_REFERENCES_MAX {
                return Err(refused(format!(
                    "The schema refers to more than {SCHEMA_REFERENCES_MAX} other schemas."
                )));
            }
            seen.push(path.clone());
            let schema = self.artifact(&path, seen, found)?.ok_or_else(|| {
                refused(format!(
                    "The schema refers to version {label} of {subject}, which is not in the registry."
                ))
            })?;
            found.push((reference, SubjectVersion { subject, version, id: 0, schema }));
        }
        Ok(Some(RegisteredSchema { schema_type: type_of(&text), schema: text, references }))
    }

    fn get_from_own_api(&self, path: &str) -> Result<Option<Vec<u8>>, ClusterError> {
        let whole = self.whole_url();
        let base = whole.split_once(CONFLUENT_API).map_or(whole, |(base, _)| base);
        let query = whole.find('?').map_or("", |at| &whole[at..]);
        self.send(Method::GET, &format!("{base}{OWN_API}/{path}{query}"), "*/*", None)
    }
}
