//! DescribeCluster. Any broker takes admin requests, so the first one that is up is named as the controller.

use std::ops::RangeInclusive;

use super::Call;
use super::permissions::CLUSTER;
use crate::common::wire::messages::DescribeClusterRequestData;
use crate::common::wire::messages::describe_cluster_response::*;
use crate::common::wire::{ErrorCode, text};

pub const VERSIONS: RangeInclusive<i16> = 0..=2;
const BROKER_ENDPOINTS: i8 = 1;

pub fn handle(call: &Call<'_>, request: DescribeClusterRequestData) -> DescribeClusterResponseData {
    if request.endpoint_type != BROKER_ENDPOINTS {
        return DescribeClusterResponseData {
            error_code: ErrorCode::MismatchedEndpointType.code(),
            error_message: Some(text("The sandbox has a broker endpoint only: use --bootstrap-server.")),
            ..Default::default()
        };
    }
    let (space, fenced) = (&call.session.space, call.session.broker.nodes.conditions().fenced);
    let listed =
        (1..=space.broker_count()).filter(|id| request.include_fenced_brokers || !fenced.contains(*id));
    let brokers = listed.map(|broker_id| {
        let (host, port, rack) = call.address_of(broker_id);
        DescribeClusterBroker {
            broker_id,
            host,
            port,
            rack,
            is_fenced: fenced.contains(broker_id),
            ..Default::default()
        }
    });
    DescribeClusterResponseData {
        cluster_id: text(&call.session.broker.cluster_id),
        controller_id: space.live_brokers().next().unwrap_or(-1),
        brokers: brokers.collect(),
        cluster_authorized_operations: call
            .operations_if(request.include_cluster_authorized_operations, CLUSTER),
        ..Default::default()
    }
}
