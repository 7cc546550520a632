//! DescribeCluster: one broker, which is also the controller.

use std::ops::RangeInclusive;

use super::{ALL_CLUSTER_OPERATIONS, Call, operations_if};
use crate::common::wire::messages::DescribeClusterRequestData;
use crate::common::wire::messages::describe_cluster_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::NODE_ID;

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
    let advertised = &call.session.advertised;
    DescribeClusterResponseData {
        cluster_id: text(&call.session.broker.cluster_id),
        controller_id: NODE_ID,
        brokers: vec![DescribeClusterBroker {
            broker_id: NODE_ID,
            host: advertised.host.clone(),
            port: advertised.port.into(),
            ..Default::default()
        }],
        cluster_authorized_operations: operations_if(
            request.include_cluster_authorized_operations,
            ALL_CLUSTER_OPERATIONS,
        ),
        ..Default::default()
    }
}
