//! AlterClientQuotas. One entity's changes succeed or fail together.

use std::ops::RangeInclusive;

use super::{Call, owned, repeated};
use crate::common::wire::messages::alter_client_quotas_request::{
    self as request, AlterClientQuotasRequestData,
};
use crate::common::wire::messages::alter_client_quotas_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::{Entity, Permission};

pub const VERSIONS: RangeInclusive<i16> = 0..=1;

pub fn handle(call: &Call<'_>, request: AlterClientQuotasRequestData) -> AlterClientQuotasResponseData {
    let twice = repeated(request.entries.iter().map(entity_of));
    let results = call.require_on_cluster(Permission::AlterConfigs).and_then(|()| {
        call.admin().validate_only(request.validate_only).change_access(|access| {
            Vec::from_iter(request.entries.iter().map(|asked| {
                let entity = entity_of(asked);
                let changes = Vec::from_iter(
                    asked.ops.iter().map(|op| (op.key.as_str(), (!op.remove).then_some(op.value))),
                );
                if twice.contains(&entity)
                    || entity.len() < asked.entity.len()
                    || !repeated(changes.iter().map(|(key, _)| key)).is_empty()
                {
                    return Err(Refusal::invalid_request(
                        "Each entity, and each of its types and keys, may appear only once.",
                    ));
                }
                access.quotas.alter(&entity, &changes)
            }))
        })
    });
    let results = results.unwrap_or_else(|refusal| vec![Err(refusal); request.entries.len()]);
    let entries = request.entries.into_iter().zip(results).map(|(asked, result)| {
        let part = |part: request::EntityData| {
            EntityData::default().with_entity_type(part.entity_type).with_entity_name(part.entity_name)
        };
        let (error_code, error_message) = Refusal::fields(&result);
        EntryData {
            error_code,
            error_message,
            entity: asked.entity.into_iter().map(part).collect(),
            ..Default::default()
        }
    });
    AlterClientQuotasResponseData { entries: entries.collect(), ..Default::default() }
}

fn entity_of(asked: &request::EntryData) -> Entity {
    asked.entity.iter().map(|part| (part.entity_type.to_string(), owned(&part.entity_name))).collect()
}
