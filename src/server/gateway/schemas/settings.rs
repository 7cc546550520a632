//! The registry's routes under `/config` and `/mode`, each for a context or for one subject.

use axum::Json;
use axum::extract::Path;
use serde::Deserialize;
use serde_json::json;

use super::Answer;
use crate::server::gateway::call::Call;
use crate::server::registry::{Level, Mode, RegistryError, split_context};

type Subject = Option<Path<String>>;

#[derive(Deserialize)]
struct NewConfig {
    compatibility: Option<String>,
    /// What a GET returns, sent back.
    #[serde(rename = "compatibilityLevel")]
    level: Option<String>,
    normalize: Option<bool>,
}

#[derive(Deserialize)]
struct NewMode {
    mode: String,
}

/// The subject or context whose setting is meant.
struct Owner(String);

impl Owner {
    fn of(call: &Call, subject: Subject) -> Result<Self, RegistryError> {
        call.subject(&subject.map(|Path(name)| name).unwrap_or_default()).map(Self)
    }

    /// `None` for the default context.
    fn name(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|name| !name.is_empty())
    }

    /// Whether the setting in force is the answer even if it was never set here.
    fn shows_inherited(&self, call: &Call) -> bool {
        call.flag("defaultToGlobal") || split_context(&self.0).1.is_empty()
    }
}

pub async fn level(call: Call, subject: Subject) -> Answer {
    let (catalog, owner) = (call.catalog()?, Owner::of(&call, subject)?);
    let normalizes = catalog.normalizing.own(owner.name());
    if catalog.levels.own(owner.name()).is_none() && normalizes.is_none() && !owner.shows_inherited(&call) {
        return Err(RegistryError::NoLevel(owner.0).into());
    }
    let mut config = json!({"compatibilityLevel": catalog.levels.in_force(&owner.0)});
    if normalizes.unwrap_or(owner.shows_inherited(&call) && catalog.normalizing.in_force(&owner.0)) {
        config["normalize"] = true.into();
    }
    Ok(Json(config))
}

pub async fn set_level(call: Call, subject: Subject) -> Answer {
    let (asked, owner) = (call.json::<NewConfig>()?, Owner::of(&call, subject)?);
    let level: Option<Level> = match asked.compatibility.or(asked.level) {
        None if asked.normalize.is_some() => None,
        name => Some(name.unwrap_or_default().parse()?),
    };
    Ok(Json(call.change(|catalog| {
        let mut changed = json!({});
        if level.is_some() {
            catalog.set_level(owner.name(), level)?;
            changed["compatibility"] = json!(level);
        }
        if asked.normalize.is_some() {
            catalog.set_normalizing(owner.name(), asked.normalize)?;
            changed["normalize"] = json!(asked.normalize);
        }
        Ok(changed)
    })?))
}

pub async fn reset_level(call: Call, subject: Subject) -> Answer {
    let owner = Owner::of(&call, subject)?;
    let before = call.change(|catalog| {
        let before = catalog.levels.in_force(&owner.0);
        let had_level = catalog.set_level(owner.name(), None)?.is_some();
        Ok((catalog.set_normalizing(owner.name(), None)?.is_some() || had_level).then_some(before))
    })?;
    Ok(Json(json!({"compatibilityLevel": before.ok_or(RegistryError::NoSubject(owner.0))?})))
}

pub async fn mode(call: Call, subject: Subject) -> Answer {
    let (catalog, owner) = (call.catalog()?, Owner::of(&call, subject)?);
    if catalog.modes.own(owner.name()).is_none() && !owner.shows_inherited(&call) {
        return Err(RegistryError::NoMode(owner.0).into());
    }
    Ok(Json(json!({"mode": catalog.modes.in_force(&owner.0)})))
}

pub async fn set_mode(call: Call, subject: Subject) -> Answer {
    let (mode, owner): (Mode, _) = (call.json::<NewMode>()?.mode.parse()?, Owner::of(&call, subject)?);
    call.change(|catalog| catalog.set_mode(owner.name(), Some(mode)))?;
    Ok(Json(json!({"mode": mode})))
}

pub async fn reset_mode(call: Call, subject: Subject) -> Answer {
    let owner = Owner::of(&call, subject)?;
    let before = call.change(|catalog| catalog.set_mode(owner.name(), None))?;
    Ok(Json(json!({"mode": before.ok_or(RegistryError::NoSubject(owner.0))?})))
}
