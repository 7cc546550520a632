//! FindCoordinator: always this node. librdkafka also takes this request as its sign for lz4.

use std::ops::RangeInclusive;

use super::Call;
use crate::broker::NODE_ID;
use crate::wire::KafkaString;
use crate::wire::messages::FindCoordinatorRequestData;
use crate::wire::messages::find_coordinator_response::{Coordinator, FindCoordinatorResponseData};

pub const VERSIONS: RangeInclusive<i16> = 0..=6;
const BATCHED_FROM: i16 = 4;

pub fn handle(call: &Call<'_>, request: FindCoordinatorRequestData) -> FindCoordinatorResponseData {
    let (host, port) = (call.session.advertised.host.clone(), call.session.advertised.port.into());
    if call.version < BATCHED_FROM {
        return FindCoordinatorResponseData { node_id: NODE_ID, host, port, ..Default::default() };
    }
    let coordinator = |key: KafkaString| Coordinator {
        key,
        node_id: NODE_ID,
        host: host.clone(),
        port,
        ..Default::default()
    };
    FindCoordinatorResponseData {
        coordinators: request.coordinator_keys.into_iter().map(coordinator).collect(),
        ..Default::default()
    }
}
