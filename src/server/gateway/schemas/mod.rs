//! The routes of Confluent's Schema Registry API.

mod by_id;
mod contexts;
mod settings;
mod subjects;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

pub use self::contexts::move_context_to_query;
use super::call::Call;
use super::error::ApiError;
use crate::server::registry::{Catalog, Entry, Format, RegistryError, Schema, Scope, Submission};

type Answer = Result<Json<Value>, ApiError>;

pub fn routes() -> Router {
    let level = || get(settings::level).put(settings::set_level).delete(settings::reset_level);
    let mode = || get(settings::mode).put(settings::set_mode).delete(settings::reset_mode);
    Router::new()
        .route("/", get(async || Json(json!({}))))
        .route("/contexts", get(contexts::list))
        .route("/schemas", get(by_id::all))
        .route("/schemas/types", get(async || Json([Format::Json, Format::Protobuf, Format::Avro])))
        .route("/schemas/guids/{guid}", get(by_id::with_guid))
        .route("/schemas/ids/{id}", get(by_id::describe))
        .route("/schemas/ids/{id}/schema", get(by_id::text))
        .route("/schemas/ids/{id}/subjects", get(by_id::subjects))
        .route("/schemas/ids/{id}/versions", get(by_id::versions))
        .route("/subjects", get(subjects::list))
        .route("/subjects/{subject}", post(subjects::look_up).delete(subjects::delete))
        .route("/subjects/{subject}/versions", get(subjects::versions).post(subjects::register))
        .route(
            "/subjects/{subject}/versions/{version}",
            get(subjects::version).delete(subjects::delete_version),
        )
        .route("/subjects/{subject}/versions/{version}/schema", get(subjects::text))
        .route("/subjects/{subject}/versions/{version}/referencedby", get(subjects::referrers))
        .route("/compatibility/subjects/{subject}/versions", post(subjects::check))
        .route("/compatibility/subjects/{subject}/versions/{version}", post(subjects::check_against))
        .route("/config", level())
        .route("/config/{subject}", level())
        .route("/mode", mode())
        .route("/mode/{subject}", mode())
}

impl Call {
    fn catalog(&self) -> Result<Arc<Catalog>, RegistryError> {
        Ok(self.space.registry(self.kafka.session())?.catalog())
    }

    fn change<T>(&self, apply: impl FnOnce(&mut Catalog) -> Result<T, RegistryError>) -> Result<T, ApiError> {
        let session = self.kafka.session();
        let changed = tokio::task::block_in_place(|| {
            session.change_folder(|| self.space.registry(session)?.change(apply))
        });
        Ok(changed
            .ok_or_else(|| ApiError::new(503, "The space was deleted or restored during the request."))??)
    }

    fn scope(&self) -> Scope {
        match (self.flag("deletedOnly") || self.flag("deleted_only"), self.flag("deleted")) {
            (true, _) => Scope::Deleted,
            (false, true) => Scope::All,
            (false, false) => Scope::Live,
        }
    }

    fn submission(&self) -> Result<Submission, ApiError> {
        let mut asked: Submission = self.json()?;
        asked.normalize = self.flag("normalize");
        Ok(asked)
    }

    /// A negative limit is none.
    fn page<T: Into<Value>>(&self, items: impl IntoIterator<Item = T>) -> Answer {
        let limit =
            self.number::<i64>("limit")?.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        Ok(Json(items.into_iter().skip(self.number("offset")?.unwrap_or(0)).take(limit).collect()))
    }

    fn text_of<'a>(&self, schema: &'a Schema) -> &'a str {
        let wants_descriptor = self.parameter("format") == Some("serialized");
        schema.descriptor.as_ref().filter(|_| wants_descriptor).unwrap_or(&schema.text)
    }

    /// As in Confluent's registry, `schemaType` is left out for Avro.
    fn show_schema(&self, schema: &Schema) -> Value {
        let mut shown = json!({"schema": self.text_of(schema)});
        let optional = [
            ("schemaType", (schema.format != Format::Avro).then(|| json!(schema.format))),
            ("references", (!schema.references.is_empty()).then(|| json!(schema.references))),
            ("metadata", schema.metadata.clone()),
            ("ruleSet", schema.rule_set.clone()),
        ];
        for (name, value) in optional.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            shown[name] = value;
        }
        if self.takes_unknown_fields {
            shown["guid"] = json!(schema.guid);
        }
        shown
    }

    fn show_entry(&self, entry: Entry<'_>) -> Value {
        let mut shown = self.show_schema(entry.schema);
        shown["subject"] = entry.subject.into();
        shown["version"] = entry.version.into();
        shown["id"] = entry.id.into();
        if entry.is_deleted && self.takes_unknown_fields {
            shown["deleted"] = true.into();
        }
        shown
    }
}
