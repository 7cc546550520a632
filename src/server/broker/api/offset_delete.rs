//! OffsetDelete. The offsets of a topic that the group still reads stay.

use std::ops::RangeInclusive;

use super::{Call, after};
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::offset_delete_request::*;
use crate::common::wire::messages::offset_delete_response::*;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: OffsetDeleteRequestData) -> OffsetDeleteResponseData {
    let find = |topic: &OffsetDeleteRequestTopic, asked: &OffsetDeleteRequestPartition| {
        call.require_on_topic(Permission::Read, topic.name.as_str())?;
        call.session.space.partition_id(topic.name.as_str(), asked.partition_index)
    };
    let admitted = call.admit_to_group(Permission::Delete, request.group_id.as_str());
    let known: Vec<_> = (request.topics.iter())
        .map(|topic| {
            (
                topic.name.as_str(),
                topic.partitions.iter().filter_map(|asked| find(topic, asked).ok()).collect(),
            )
        })
        .collect();
    let result = after(admitted, || match request.group_id.as_str() {
        "" => Err(ErrorCode::InvalidGroupId),
        group => call.coordinator().delete_offsets(group, &known),
    });
    let kept = match result {
        Ok(kept) => kept,
        Err(code) => return OffsetDeleteResponseData { error_code: code.code(), ..Default::default() },
    };
    let topics = request.topics.iter().zip(kept).map(|(topic, is_kept)| {
        let partitions = topic.partitions.iter().map(|asked| {
            let code = match find(topic, asked) {
                Err(refusal) => refusal.code,
                Ok(_) if is_kept => ErrorCode::GroupSubscribedToTopic,
                Ok(_) => ErrorCode::None,
            };
            OffsetDeleteResponsePartition {
                partition_index: asked.partition_index,
                error_code: code.code(),
                ..Default::default()
            }
        });
        OffsetDeleteResponseTopic {
            name: topic.name.clone(),
            partitions: partitions.collect(),
            ..Default::default()
        }
    });
    OffsetDeleteResponseData { topics: topics.collect(), ..Default::default() }
}
