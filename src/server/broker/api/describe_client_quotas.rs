//! DescribeClientQuotas.

use std::ops::RangeInclusive;

use super::{Call, borrowed, repeated};
use crate::common::wire::messages::describe_client_quotas_request::{
    ComponentData, DescribeClientQuotasRequestData,
};
use crate::common::wire::messages::describe_client_quotas_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::{CLIENT_ID, Entity, IP, Permission, USER};

pub const VERSIONS: RangeInclusive<i16> = 0..=1;
const EXACT: i8 = 0;
const DEFAULT: i8 = 1;
/// The default, or any name.
const SPECIFIED: i8 = 2;

pub fn handle(call: &Call<'_>, request: DescribeClientQuotasRequestData) -> DescribeClientQuotasResponseData {
    let components = &request.components;
    let result = call.require_on_cluster(Permission::DescribeConfigs).and_then(|()| check(components));
    let matches = |entity: &Entity| {
        let has = |asked: &ComponentData| {
            let name = entity.get(asked.entity_type.as_str());
            name.is_some_and(|name| {
                asked.match_type == SPECIFIED || name.as_deref() == borrowed(&asked.r#match)
            })
        };
        components.iter().all(has) && (!request.strict || entity.len() == components.len())
    };
    let entries =
        call.access.quotas.0.iter().filter(|(entity, _)| matches(entity)).map(|(entity, values)| {
            let part = |(kind, name): (&String, &Option<String>)| {
                EntityData::default().with_entity_type(text(kind)).with_entity_name(name.as_ref().map(text))
            };
            let values =
                values.iter().map(|(key, value)| ValueData::default().with_key(text(key)).with_value(*value));
            EntryData {
                entity: entity.iter().map(part).collect(),
                values: values.collect(),
                ..Default::default()
            }
        });
    let (error_code, error_message) = Refusal::fields(&result);
    DescribeClientQuotasResponseData {
        error_code,
        error_message,
        entries: result.ok().map(|()| entries.collect()),
        ..Default::default()
    }
}

fn check(components: &[ComponentData]) -> Result<(), Refusal> {
    let mut kinds = components.iter().map(|component| component.entity_type.as_str());
    if let Some(unknown) = kinds.clone().find(|kind| ![USER, CLIENT_ID, IP].contains(kind)) {
        return Err(Refusal::new(
            ErrorCode::UnsupportedVersion,
            format!("Unsupported entity type {unknown}"),
        ));
    }
    if !repeated(kinds.clone()).is_empty() || components.len() > 1 && kinds.any(|kind| kind == IP) {
        return Err(Refusal::invalid_request(
            "A filter names either an ip, or at most one user and one client-id.",
        ));
    }
    let is_whole = |asked: &ComponentData| {
        matches!((asked.match_type, &asked.r#match), (EXACT, Some(_)) | (DEFAULT | SPECIFIED, None))
    };
    components.iter().all(is_whole).then_some(()).ok_or_else(|| {
        Refusal::invalid_request("An exact match needs a name, and no other match may have one.")
    })
}
