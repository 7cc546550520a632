//! AlterShareGroupOffsets, for a share group without members. It creates a group that does not exist.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::AlterShareGroupOffsetsRequestData as Request;
use crate::common::wire::messages::alter_share_group_offsets_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: Request) -> AlterShareGroupOffsetsResponseData {
    let result = alter(call, &request);
    let (error_code, error_message) = Refusal::fields(&result);
    AlterShareGroupOffsetsResponseData {
        error_code,
        error_message,
        responses: result.unwrap_or_default(),
        ..Default::default()
    }
}

fn alter(call: &Call<'_>, request: &Request) -> Result<Vec<AlterShareGroupOffsetsResponseTopic>, Refusal> {
    call.admit_to_group(Permission::Read, request.group_id.as_str())?;
    let mut offsets = Vec::new();
    let responses = Vec::from_iter(request.topics.iter().map(|topic| {
        let (name, mut response) =
            (topic.topic_name.as_str(), AlterShareGroupOffsetsResponseTopic::default());
        for asked in &topic.partitions {
            let found = call
                .require_on_topic(Permission::Read, name)
                .and_then(|()| call.session.space.partition_id(name, asked.partition_index));
            let found = found.and_then(|id| {
                let is_valid = (0..i64::MAX / 2).contains(&asked.start_offset);
                is_valid.then_some(id).ok_or_else(|| {
                    Refusal::invalid_request(
                        "The start offset must be 0 or more, and one that a log can reach.",
                    )
                })
            });
            let (error_code, error_message) = Refusal::fields(&found);
            if let Ok(id) = found {
                offsets.push((id, Some(asked.start_offset)));
                response.topic_id = id.topic.into();
            }
            let partition_index = asked.partition_index;
            response.partitions.push(AlterShareGroupOffsetsResponsePartition {
                partition_index,
                error_code,
                error_message,
                ..Default::default()
            });
        }
        response.with_topic_name(topic.topic_name.clone())
    }));
    call.coordinator().set_share_offsets(request.group_id.as_str(), &offsets, true).map(|()| responses)
}
