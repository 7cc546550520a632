//! FindCoordinator. librdkafka also takes this request as its sign for lz4.

use std::ops::RangeInclusive;

use super::Call;
use super::permissions::no_coordinator;
use crate::common::wire::KafkaString;
use crate::common::wire::messages::FindCoordinatorRequestData;
use crate::common::wire::messages::find_coordinator_response::{Coordinator, FindCoordinatorResponseData};
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, ResourceKind};

pub const VERSIONS: RangeInclusive<i16> = 0..=6;
const BATCHED_FROM: i16 = 4;
const GROUP: i8 = 0;
const TRANSACTION: i8 = 1;

pub fn handle(call: &Call<'_>, request: FindCoordinatorRequestData) -> FindCoordinatorResponseData {
    let find = |key: KafkaString| {
        let found = coordinator(call, request.key_type, key.as_str());
        let (error_code, error_message) = Refusal::fields(&found);
        let (host, port, _) =
            found.as_ref().map_or((KafkaString::default(), -1, None), |id| call.address_of(*id));
        Coordinator {
            key,
            node_id: found.unwrap_or(-1),
            host,
            port,
            error_code,
            error_message,
            ..Default::default()
        }
    };
    if call.version < BATCHED_FROM {
        let Coordinator { node_id, host, port, error_code, error_message, .. } = find(request.key);
        return FindCoordinatorResponseData {
            node_id,
            host,
            port,
            error_code,
            error_message,
            ..Default::default()
        };
    }
    FindCoordinatorResponseData {
        coordinators: request.coordinator_keys.into_iter().map(find).collect(),
        ..Default::default()
    }
}

fn coordinator(call: &Call<'_>, key_type: i8, key: &str) -> Result<i32, Refusal> {
    let kind = match key_type {
        GROUP => ResourceKind::Group,
        TRANSACTION => ResourceKind::TransactionalId,
        // The third kind passes between Kafka's brokers, for the state of share groups.
        _ => {
            return Err(Refusal::invalid_request(
                "The sandbox has coordinators for groups and transactions only.",
            ));
        }
    };
    call.require(Permission::Describe, (kind, key))?;
    call.session.space.coordinator_of(key).ok_or_else(no_coordinator)
}
