//! The registry's routes under `/subjects` and `/compatibility`.

use axum::Json;
use axum::extract::Path;
use serde_json::json;
use tokio::task::block_in_place;

use super::Answer;
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;
use crate::server::registry::{ANY_CONTEXT, Catalog, Entry, RegistryError, Scope, Selector};

type Subject = Path<String>;
type SubjectVersion = Path<(String, String)>;

/// Tries the subjects of this name in each context. The error is that of the subject that was asked for.
fn in_any_context<'a>(
    catalog: &Catalog,
    subject: &str,
    find: impl Fn(&str) -> Result<Entry<'a>, RegistryError>,
) -> Result<Entry<'a>, RegistryError> {
    find(subject).or_else(|error| {
        catalog.namesakes(subject).iter().skip(1).find_map(|other| find(other).ok()).ok_or(error)
    })
}

fn find_version<'a>(
    call: &Call,
    catalog: &'a Catalog,
    Path((subject, version)): SubjectVersion,
) -> Result<Entry<'a>, RegistryError> {
    let which = version.parse()?;
    in_any_context(catalog, &call.subject(&subject)?, |subject| catalog.version(subject, which, call.scope()))
}

pub async fn list(call: Call) -> Answer {
    let is_listed = call.subject_filter(ANY_CONTEXT);
    call.page(call.catalog()?.subject_names(call.scope()).filter(|name| is_listed(name)))
}

pub async fn versions(call: Call, Path(subject): Subject) -> Answer {
    call.page(
        call.catalog()?.versions(&call.subject(&subject)?, call.scope())?.iter().map(|entry| entry.version),
    )
}

pub async fn version(call: Call, path: SubjectVersion) -> Answer {
    let catalog = call.catalog()?;
    Ok(Json(call.show_entry(find_version(&call, &catalog, path)?)))
}

pub async fn text(call: Call, path: SubjectVersion) -> Result<String, ApiError> {
    let catalog = call.catalog()?;
    Ok(call.text_of(find_version(&call, &catalog, path)?.schema).to_owned())
}

pub async fn referrers(call: Call, Path((subject, version)): SubjectVersion) -> Answer {
    let catalog = call.catalog()?;
    call.page(
        catalog.referrers(
            catalog.version(&call.subject(&subject)?, version.parse()?, Scope::All)?,
            call.scope(),
        ),
    )
}

pub async fn register(call: Call, Path(subject): Subject) -> Answer {
    let (subject, asked) = (call.subject(&subject)?, call.submission()?);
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
    let (catalog, subject, asked) = (call.catalog()?, call.subject(&subject)?, call.submission()?);
    let find = |subject: &str| catalog.look_up(subject, &asked, call.scope());
    Ok(Json(call.show_entry(block_in_place(|| in_any_context(&catalog, &subject, find))?)))
}

pub async fn delete(call: Call, Path(subject): Subject) -> Answer {
    let subject = call.subject(&subject)?;
    Ok(Json(call.change(|catalog| catalog.delete_subject(&subject, call.flag("permanent")))?.into()))
}

pub async fn delete_version(call: Call, Path((subject, version)): SubjectVersion) -> Answer {
    let (subject, version, permanently) = (call.subject(&subject)?, version.parse()?, call.flag("permanent"));
    Ok(Json(call.change(|catalog| catalog.delete_version(&subject, version, permanently))?.into()))
}

pub async fn check(call: Call, Path(subject): Subject) -> Answer {
    verdict(&call, &subject, None)
}

pub async fn check_against(call: Call, Path((subject, version)): SubjectVersion) -> Answer {
    verdict(&call, &subject, Some(version.parse()?))
}

fn verdict(call: &Call, subject: &str, version: Option<Selector>) -> Answer {
    let (catalog, subject, asked) = (call.catalog()?, call.subject(subject)?, call.submission()?);
    let problems = block_in_place(|| catalog.check(&subject, &asked, version))?;
    let mut verdict = json!({"is_compatible": problems.is_empty()});
    if call.flag("verbose") {
        verdict["messages"] = problems.into();
    }
    Ok(Json(verdict))
}
