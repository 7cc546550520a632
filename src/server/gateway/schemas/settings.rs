//! The registry's routes under `/config` and `/mode`, each for the space or for one subject.

use axum::Json;
use axum::extract::Path;
use serde::Deserialize;
use serde_json::json;

use super::Answer;
use crate::server::gateway::call::Call;
use crate::server::registry::{Level, Mode, RegistryError};

type Subject = Option<Path<String>>;

#[derive(Deserialize)]
struct NewLevel {
    compatibility: Option<String>,
    /// What a GET returns, sent back.
    #[serde(rename = "compatibilityLevel")]
    level: Option<String>,
}

#[derive(Deserialize)]
struct NewMode {
    mode: String,
}

fn name(subject: &Subject) -> Option<&str> {
    subject.as_ref().map(|Path(name)| name.as_str())
}

fn owned(subject: &Subject) -> String {
    name(subject).unwrap_or_default().to_owned()
}

pub async fn level(call: Call, subject: Subject) -> Answer {
    let levels = &call.catalog()?.levels;
    let level = levels.own(name(&subject)).or(levels.own(None).filter(|_| call.flag("defaultToGlobal")));
    Ok(Json(json!({"compatibilityLevel": level.ok_or_else(|| RegistryError::NoLevel(owned(&subject)))?})))
}

pub async fn set_level(call: Call, subject: Subject) -> Answer {
    let asked: NewLevel = call.json()?;
    let level: Level = asked.compatibility.or(asked.level).unwrap_or_default().parse()?;
    call.change(|catalog| catalog.set_level(name(&subject), Some(level)))?;
    Ok(Json(json!({"compatibility": level})))
}

pub async fn reset_level(call: Call, subject: Subject) -> Answer {
    let before = call.change(|catalog| catalog.set_level(name(&subject), None))?;
    Ok(Json(json!({"compatibilityLevel": before.ok_or_else(|| RegistryError::NoSubject(owned(&subject)))?})))
}

pub async fn mode(call: Call, subject: Subject) -> Answer {
    let modes = &call.catalog()?.modes;
    let mode = modes.own(name(&subject)).or(modes.own(None).filter(|_| call.flag("defaultToGlobal")));
    Ok(Json(json!({"mode": mode.ok_or_else(|| RegistryError::NoMode(owned(&subject)))?})))
}

pub async fn set_mode(call: Call, subject: Subject) -> Answer {
    let mode: Mode = call.json::<NewMode>()?.mode.parse()?;
    call.change(|catalog| catalog.set_mode(name(&subject), Some(mode)))?;
    Ok(Json(json!({"mode": mode})))
}

pub async fn reset_mode(call: Call, subject: Subject) -> Answer {
    let before = call.change(|catalog| catalog.set_mode(name(&subject), None))?;
    Ok(Json(json!({"mode": before.ok_or_else(|| RegistryError::NoSubject(owned(&subject)))?})))
}
