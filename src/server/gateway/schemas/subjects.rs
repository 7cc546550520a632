//! The registry's routes under `/subjects` and `/compatibility`.

use axum::Json;
use axum::extract::Path;
use serde_json::json;
use tokio::task::block_in_place;

use super::Answer;
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;
use crate::server::registry::{Scope, Selector};

type Subject = Path<String>;
type SubjectVersion = Path<(String, String)>;

pub async fn list(call: Call) -> Answer {
    call.page(
        call.catalog()?.subject_names(call.scope()).filter(|name| name.starts_with(call.subject_prefix())),
    )
}

pub async fn versions(call: Call, Path(subject): Subject) -> Answer {
    call.page(call.catalog()?.versions(&subject, call.scope())?.iter().map(|entry| entry.version))
}

pub async fn version(call: Call, Path((subject, version)): SubjectVersion) -> Answer {
    Ok(Json(call.show_entry(call.catalog()?.version(&subject, version.parse()?, call.scope())?)))
}

pub async fn text(call: Call, Path((subject, version)): SubjectVersion) -> Result<String, ApiError> {
    Ok(call.text_of(call.catalog()?.version(&subject, version.parse()?, call.scope())?.schema).to_owned())
}

pub async fn referrers(call: Call, Path((subject, version)): SubjectVersion) -> Answer {
    let catalog = call.catalog()?;
    call.page(catalog.referrers(catalog.version(&subject, version.parse()?, Scope::All)?, Scope::Live))
}

pub async fn register(call: Call, Path(subject): Subject) -> Answer {
    let asked = call.json()?;
    Ok(Json(call.change(|catalog| {
        let version = Selector::Number(catalog.register(&subject, &asked)?);
        let entry = catalog.version(&subject, version, Scope::Live)?;
        // Without the schema, which a client would cache in place of its own form of it.
        Ok(if call.takes_unknown_fields {
            json!({"id": entry.id, "version": entry.version, "guid": entry.schema.guid})
        } else {
            json!({"id": entry.id})
        })
    })?))
}

pub async fn look_up(call: Call, Path(subject): Subject) -> Answer {
    let (catalog, asked) = (call.catalog()?, call.json()?);
    Ok(Json(call.show_entry(block_in_place(|| catalog.look_up(&subject, &asked, call.scope()))?)))
}

pub async fn delete(call: Call, Path(subject): Subject) -> Answer {
    Ok(Json(call.change(|catalog| catalog.delete_subject(&subject, call.flag("permanent")))?.into()))
}

pub async fn delete_version(call: Call, Path((subject, version)): SubjectVersion) -> Answer {
    let (version, permanently) = (version.parse()?, call.flag("permanent"));
    Ok(Json(call.change(|catalog| catalog.delete_version(&subject, version, permanently))?.into()))
}

pub async fn check(call: Call, Path(subject): Subject) -> Answer {
    verdict(&call, &subject, None)
}

pub async fn check_against(call: Call, Path((subject, version)): SubjectVersion) -> Answer {
    verdict(&call, &subject, Some(version.parse()?))
}

fn verdict(call: &Call, subject: &str, version: Option<Selector>) -> Answer {
    let (catalog, asked) = (call.catalog()?, call.json()?);
    let problems = block_in_place(|| catalog.check(subject, &asked, version))?;
    let mut verdict = json!({"is_compatible": problems.is_empty()});
    if call.flag("verbose") {
        verdict["messages"] = problems.into();
    }
    Ok(Json(verdict))
}
