//! The registry's routes under `/schemas`.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::Path;
use serde_json::json;

use super::Answer;
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;
use crate::server::registry::{RegistryError, split_context};

/// Says in which context the id is meant.
fn subject(call: &Call) -> Result<String, RegistryError> {
    call.subject(call.parameter("subject").unwrap_or_default())
}

pub async fn all(call: Call) -> Answer {
    let catalog = call.catalog()?;
    let is_listed = call.subject_filter("");
    let matching = catalog.entries(call.scope()).filter(|entry| is_listed(entry.subject));
    let mut entries = Vec::from_iter(matching);
    if call.flag("latestOnly") {
        let by_subject = entries.chunk_by(|a, b| a.subject == b.subject);
        entries = by_subject.filter_map(|versions| versions.last().copied()).collect();
    }
    call.page(entries.into_iter().map(|entry| call.show_entry(entry)))
}

pub async fn describe(call: Call, Path(id): Path<String>) -> Answer {
    let (catalog, subject) = (call.catalog()?, subject(&call)?);
    let (id, schema) = catalog.schema(&id, &subject)?;
    let mut shown = call.show_schema(schema);
    // The subject tells a client in which context to follow the references.
    if call.parameter("subject").is_some() && (call.takes_unknown_fields || !id.context.is_empty()) {
        let asked_for =
            catalog.users(&id).find(|user| split_context(user.subject).1 == split_context(&subject).1);
        if let Some(user) = asked_for.or_else(|| catalog.users(&id).next()) {
            shown["subject"] = user.subject.into();
            shown["version"] = user.version.into();
        }
    }
    Ok(Json(shown))
}

pub async fn with_guid(call: Call, Path(guid): Path<String>) -> Answer {
    Ok(Json(call.show_schema(call.catalog()?.schema_with_guid(&guid)?)))
}

pub async fn text(call: Call, Path(id): Path<String>) -> Result<String, ApiError> {
    Ok(call.text_of(call.catalog()?.schema(&id, &subject(&call)?)?.1).to_owned())
}

pub async fn subjects(call: Call, Path(id): Path<String>) -> Answer {
    let catalog = call.catalog()?;
    let (id, _) = catalog.schema(&id, &subject(&call)?)?;
    let users = catalog.users(&id).filter(|entry| call.scope().admits(entry.is_deleted));
    call.page(BTreeSet::from_iter(users.map(|entry| entry.subject)))
}

pub async fn versions(call: Call, Path(id): Path<String>) -> Answer {
    let catalog = call.catalog()?;
    let (id, _) = catalog.schema(&id, &subject(&call)?)?;
    let users = catalog.users(&id).filter(|entry| call.scope().admits(entry.is_deleted));
    call.page(users.map(|entry| json!({"subject": entry.subject, "version": entry.version})))
}
