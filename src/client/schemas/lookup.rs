//! Finding the schema that a record names, as the deserializers of Confluent and Apicurio find it.

use serde::Deserialize;

use super::{Reference, RegisteredSchema, RegistryClient, SubjectVersion};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::payload::SchemaId;
use crate::common::url::escape_path_segment;

pub struct FoundSchema {
    /// Its references name their context.
    pub schema: RegisteredSchema,
    /// Every schema that it refers to, each after its own references.
    pub references: Vec<(Reference, SubjectVersion)>,
}

#[derive(Deserialize)]
struct Reply {
    /// Only newer registries give it.
    subject: Option<String>,
    #[serde(flatten)]
    schema: RegisteredSchema,
}

/// Splits `:.staging:orders-value` into `:.staging:` and `orders-value`.
pub fn split_context(subject: &str) -> (&str, &str) {
    let end = subject.strip_prefix(":.").and_then(|rest| rest.find(':'));
    subject.split_at(end.map_or(0, |at| at + ":.:".len()))
}

/// A reference without a context means the context of the schema that has the reference.
pub(super) fn qualify_references(schema: &mut RegisteredSchema, subject: &str) {
    for reference in
        schema.references.iter_mut().filter(|reference| split_context(&reference.subject).0.is_empty())
    {
        reference.subject.insert_str(0, split_context(subject).0);
    }
}

impl RegistryClient {
    /// Each context numbers its own schemas, so the registry needs the `subject` that the record would
    /// have. It may be empty.
    pub fn find(&self, id: SchemaId, subject: &str) -> Result<Option<FoundSchema>, ClusterError> {
        let reply: Option<Reply> = match id {
            SchemaId::ApicurioGlobal(id) if self.is_apicurio() => {
                return self.find_in_apicurio("globalIds", id);
            }
            SchemaId::ApicurioContent(id) if self.is_apicurio() => {
                return self.find_in_apicurio("contentIds", id);
            }
            SchemaId::Guid(guid) => self.get(&format!("schemas/guids/{guid}"))?,
            _ => self.get_for_subject(&format!("schemas/ids/{id}"), subject)?,
        };
        let Some(Reply { subject: named, schema }) = reply else { return Ok(None) };
        let owner = match named {
            None if !schema.references.is_empty() => self.owner_of(id, subject)?,
            named => named.unwrap_or_default(),
        };
        self.with_references(&owner, schema).map(Some)
    }

    /// For a schema of `subject`.
    pub fn with_references(
        &self,
        subject: &str,
        mut schema: RegisteredSchema,
    ) -> Result<FoundSchema, ClusterError> {
        qualify_references(&mut schema, subject);
        Ok(FoundSchema { references: self.references(&schema)?, schema })
    }

    /// The subjects that have the schema, with their context. Empty if the registry does not tell.
    pub fn subjects_with(&self, id: SchemaId, subject: &str) -> Result<Vec<String>, ClusterError> {
        #[derive(Deserialize)]
        struct Place {
            subject: String,
        }
        let path = match id {
            SchemaId::ApicurioGlobal(_) if self.is_apicurio() => return Ok(Vec::new()),
            SchemaId::Guid(guid) => {
                let reply: Option<Reply> = self.get(&format!("schemas/guids/{guid}"))?;
                return Ok(Vec::from_iter(reply.and_then(|reply| reply.subject)));
            }
            _ => format!("schemas/ids/{id}/versions"),
        };
        let places: Vec<Place> = match self.get_for_subject(&path, subject) {
            Err(error) if error.kind == ErrorKind::NotPermitted => Vec::new(),
            places => places?.unwrap_or_default(),
        };
        Ok(places.into_iter().map(|place| place.subject).collect())
    }

    /// A subject in the context where the schema was found.
    fn owner_of(&self, id: SchemaId, subject: &str) -> Result<String, ClusterError> {
        let mut owners = self.subjects_with(id, subject)?;
        owners.sort_by_key(|owner| split_context(owner).1 != split_context(subject).1);
        Ok(owners.into_iter().next().unwrap_or_else(|| subject.to_owned()))
    }

    /// Some registries answer "not found" unless that very subject has the schema, which it does not if
    /// subjects are named after record types.
    pub(super) fn get_for_subject<T: serde::de::DeserializeOwned>(
        &self,
        path: &str,
        subject: &str,
    ) -> Result<Option<T>, ClusterError> {
        let context = split_context(subject).0;
        let get = |subject: &str| match subject {
            "" => self.get(path),
            _ => self.get(&format!("{path}?subject={}", escape_path_segment(subject))),
        };
        match get(subject) {
            Ok(None) if subject != context => get(context),
            // A user may be allowed to read the schema through another subject.
            Err(error)
                if error.kind == ErrorKind::NotPermitted
                    && subject != context
                    && (!context.is_empty() || self.has_one_context()) =>
            {
                get(context)?.map(Some).ok_or(error)
            }
            outcome => outcome,
        }
    }

    /// Then an id without a subject cannot name the schema of another context.
    fn has_one_context(&self) -> bool {
        self.get::<Vec<String>>("contexts")
            .is_ok_and(|listed| listed.iter().flatten().all(|name| name == "."))
    }
}
