//! The registry's routes under `/schemas`.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::Path;
use serde_json::json;

use super::Answer;
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;

pub async fn all(call: Call) -> Answer {
    let catalog = call.catalog()?;
    let matching =
        catalog.entries(call.scope()).filter(|entry| entry.subject.starts_with(call.subject_prefix()));
    let mut entries = Vec::from_iter(matching);
    if call.flag("latestOnly") {
        let by_subject = entries.chunk_by(|a, b| a.subject == b.subject);
        entries = by_subject.filter_map(|versions| versions.last().copied()).collect();
    }
    call.page(entries.into_iter().map(|entry| call.show_entry(entry)))
}

pub async fn describe(call: Call, Path(id): Path<String>) -> Answer {
    Ok(Json(call.show_schema(call.catalog()?.schema(&id)?.1)))
}

pub async fn with_guid(call: Call, Path(guid): Path<String>) -> Answer {
    Ok(Json(call.show_schema(call.catalog()?.schema_with_guid(&guid)?)))
}

pub async fn text(call: Call, Path(id): Path<String>) -> Result<String, ApiError> {
    Ok(call.text_of(call.catalog()?.schema(&id)?.1).to_owned())
}

pub async fn subjects(call: Call, Path(id): Path<String>) -> Answer {
    let catalog = call.catalog()?;
    let (id, _) = catalog.schema(&id)?;
    let users = catalog.users(id).filter(|entry| call.scope().admits(entry.is_deleted));
    call.page(BTreeSet::from_iter(users.map(|entry| entry.subject)))
}

pub async fn versions(call: Call, Path(id): Path<String>) -> Answer {
    let catalog = call.catalog()?;
    let (id, _) = catalog.schema(&id)?;
    let users = catalog.users(id).filter(|entry| call.scope().admits(entry.is_deleted));
    call.page(users.map(|entry| json!({"subject": entry.subject, "version": entry.version})))
}
