//! DeleteShareGroupOffsets, for a share group without members.

use std::ops::RangeInclusive;

use super::{Call, distinct};
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::DeleteShareGroupOffsetsRequestData as Request;
use crate::common::wire::messages::delete_share_group_offsets_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::topic::PartitionId;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: Request) -> DeleteShareGroupOffsetsResponseData {
    let result = delete(call, request);
    let (error_code, error_message) = Refusal::fields(&result);
    DeleteShareGroupOffsetsResponseData {
        error_code,
        error_message,
        responses: result.unwrap_or_default(),
        ..Default::default()
    }
}

fn delete(call: &Call<'_>, request: Request) -> Result<Vec<DeleteShareGroupOffsetsResponseTopic>, Refusal> {
    let group = request.group_id.as_str();
    call.admit_to_group(Permission::Delete, group)?;
    let read: Vec<PartitionId> = call.coordinator().inspect(|state| {
        state.groups.by_id.get(group).into_iter().flat_map(|group| group.deliveries.keys().copied()).collect()
    });
    let mut offsets = Vec::new();
    let mut forget = |name: &str| {
        let (topic, before) = (call.topic_by_name(Permission::Read, name)?, offsets.len());
        offsets.extend(read.iter().filter(|id| id.topic == topic.id).map(|id| (*id, None)));
        let unread =
            || Refusal::new(ErrorCode::UnknownTopicOrPartition, "The group has no offsets for this topic.");
        (offsets.len() > before).then_some(topic.id).ok_or_else(unread)
    };
    let responses =
        Vec::from_iter(distinct(request.topics, |topic| topic.topic_name.clone()).into_iter().map(|asked| {
            let result = forget(asked.topic_name.as_str());
            let (error_code, error_message) = Refusal::fields(&result);
            let topic_id = result.unwrap_or_default().into();
            DeleteShareGroupOffsetsResponseTopic {
                topic_name: asked.topic_name,
                topic_id,
                error_code,
                error_message,
                ..Default::default()
            }
        }));
    call.coordinator().set_share_offsets(group, &offsets, false).map(|()| responses)
}
