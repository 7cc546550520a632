//! FindCoordinator: always this node. librdkafka also takes this request as its sign for lz4.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::FindCoordinatorRequestData;
use crate::common::wire::messages::find_coordinator_response::{Coordinator, FindCoordinatorResponseData};
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::NODE_ID;

pub const VERSIONS: RangeInclusive<i16> = 0..=6;
const BATCHED_FROM: i16 = 4;
/// For groups and for transactions. The third kind belongs to share groups.
const KEY_TYPES: RangeInclusive<i8> = 0..=1;

pub fn handle(call: &Call<'_>, request: FindCoordinatorRequestData) -> FindCoordinatorResponseData {
    let advertised = &call.session.advertised;
    let found = if KEY_TYPES.contains(&request.key_type) {
        Coordinator {
            node_id: NODE_ID,
            host: advertised.host.clone(),
            port: advertised.port.into(),
            ..Default::default()
        }
    } else {
        Coordinator {
            node_id: -1,
            port: -1,
            error_code: ErrorCode::InvalidRequest.code(),
            error_message: Some(text("The sandbox coordinates consumer groups and transactions only.")),
            ..Default::default()
        }
    };
    if call.version < BATCHED_FROM {
        let Coordinator { node_id, host, port, error_code, error_message, .. } = found;
        return FindCoordinatorResponseData {
            node_id,
            host,
            port,
            error_code,
            error_message,
            ..Default::default()
        };
    }
    let coordinators =
        request.coordinator_keys.into_iter().map(|key: KafkaString| Coordinator { key, ..found.clone() });
    FindCoordinatorResponseData { coordinators: coordinators.collect(), ..Default::default() }
}
