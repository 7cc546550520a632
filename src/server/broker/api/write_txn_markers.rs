//! WriteTxnMarkers, as `kafka-transactions abort` sends it. It can only abort, and only a
//! transaction that is hanging: the coordinator writes its own markers directly.

use std::ops::RangeInclusive;

use super::permissions::CLUSTER;
use super::{Call, code_of};
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::write_txn_markers_request::{
    WritableTxnMarker, WriteTxnMarkersRequestData,
};
use crate::common::wire::messages::write_txn_markers_response::*;
use crate::server::broker::access::Permission;
use crate::server::broker::transactions::Producer;

pub const VERSIONS: RangeInclusive<i16> = 1..=2;

pub fn handle(call: &Call<'_>, request: WriteTxnMarkersRequestData) -> WriteTxnMarkersResponseData {
    let markers = request.markers.iter().map(|marker| {
        let topics = marker.topics.iter().map(|topic| {
            let partitions =
                topic.partition_indexes.iter().map(|&partition_index| WritableTxnMarkerPartitionResult {
                    partition_index,
                    error_code: code_of(&abort(call, marker, topic.name.as_str(), partition_index)),
                    ..Default::default()
                });
            WritableTxnMarkerTopicResult {
                name: topic.name.clone(),
                partitions: partitions.collect(),
                ..Default::default()
            }
        });
        WritableTxnMarkerResult {
            producer_id: marker.producer_id,
            topics: topics.collect(),
            ..Default::default()
        }
    });
    WriteTxnMarkersResponseData { markers: markers.collect(), ..Default::default() }
}

fn abort(call: &Call<'_>, marker: &WritableTxnMarker, topic: &str, index: i32) -> Result<(), ErrorCode> {
    if !call.may(Permission::ClusterAction, CLUSTER) {
        call.require_on_cluster(Permission::Alter)?;
    }
    call.session.space.named_topic(topic)?.leader_at(call.session.node, index, -1)?;
    let partition = call.session.space.partition_id(topic, index)?;
    if marker.transaction_result {
        return Err(ErrorCode::InvalidRequest);
    }
    call.coordinator()
        .abort_hanging(Producer { id: marker.producer_id, epoch: marker.producer_epoch }, partition)
}
