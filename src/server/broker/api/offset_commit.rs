//! OffsetCommit. The group id may be empty, as old clients leave it.

use std::ops::RangeInclusive;

use super::{Call, after, borrowed, claim, code_of};
use crate::common::control::Transfer;
use crate::common::wire::messages::offset_commit_request::{
    OffsetCommitRequestData, OffsetCommitRequestTopic,
};
use crate::common::wire::messages::offset_commit_response::*;
use crate::common::wire::{ErrorCode, KafkaString};
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::groups::offsets::{Committed, Committer, Details};
use crate::server::broker::topic::PartitionId;

/// Version 10 names topics by id, which no client needs.
pub const VERSIONS: RangeInclusive<i16> = 0..=9;
const MEMBER_EPOCHS_FROM: i16 = 9;

pub fn handle(call: &Call<'_>, request: OffsetCommitRequestData) -> OffsetCommitResponseData {
    let group = request.group_id.as_str();
    let allowed = call.require(Permission::Read, (ResourceKind::Group, group));
    let expire_ms =
        (request.retention_time_ms != -1).then(|| call.now_ms().saturating_add(request.retention_time_ms));
    let mut offsets = Vec::new();
    let answer = |topic: &OffsetCommitRequestTopic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let details =
                Details { leader_epoch: asked.committed_leader_epoch, expire_ms, ..Default::default() };
            let committed = Committed { offset: asked.committed_offset, details };
            let admitted = after(allowed.clone(), || {
                admit(call, (&topic.name, asked.partition_index), committed, &asked.committed_metadata)
            });
            let error_code = code_of(&admitted);
            offsets.extend(admitted);
            OffsetCommitResponsePartition {
                partition_index: asked.partition_index,
                error_code,
                ..Default::default()
            }
        });
        OffsetCommitResponseTopic {
            name: topic.name.clone(),
            partitions: partitions.collect(),
            ..Default::default()
        }
    };
    let mut topics: Vec<OffsetCommitResponseTopic> = request.topics.iter().map(answer).collect();

    let claim = claim(&request.member_id, &request.group_instance_id, request.generation_id_or_member_epoch);
    let committer = if call.version < MEMBER_EPOCHS_FROM { Committer::Classic } else { Committer::Modern };
    let result = after(call.admit_to_group(Permission::Read, group), || {
        let positions = offsets.iter().map(|(partition, committed)| (*partition, committed.offset));
        call.note_habit(|habits, recent| habits.note_commit(recent, positions, call.now_ms()));
        call.coordinator().commit_offsets(group, (claim, committer), offsets)
    });
    for partition in topics
        .iter_mut()
        .flat_map(|topic| &mut topic.partitions)
        .filter(|partition| partition.error_code == 0)
    {
        partition.error_code = code_of(&result);
    }
    OffsetCommitResponseData { topics, ..Default::default() }
}

/// The checks that each offset passes on its own.
pub fn admit(
    call: &Call<'_>,
    (topic, index): (&KafkaString, i32),
    mut committed: Committed,
    metadata: &Option<KafkaString>,
) -> Result<(PartitionId, Committed), ErrorCode> {
    let (space, metadata) = (&call.session.space, borrowed(metadata).unwrap_or_default());
    call.require_on_topic(Permission::Read, topic.as_str())?;
    call.fault_on(topic.as_str())?;
    let partition = space.partition_id(topic.as_str(), index)?;
    if !metadata.is_empty() && metadata.len() > space.layers().get("offset.metadata.max.bytes") {
        return Err(ErrorCode::OffsetMetadataTooLarge);
    }
    committed.details.metadata = metadata.to_owned();
    call.note_transfers(|transfers| {
        let (topic, offset) = (topic.to_string(), committed.offset);
        transfers.push(Transfer { topic, partition: index, offset, ..Transfer::default() });
    });
    Ok((partition, committed))
}
