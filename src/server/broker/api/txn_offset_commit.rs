//! TxnOffsetCommit: offsets that take effect only if their transaction commits.

use std::ops::RangeInclusive;

use super::offset_commit::admit;
use super::{Call, after, claim, code_of, fenced_as_of};
use crate::common::wire::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestData, TxnOffsetCommitRequestTopic,
};
use crate::common::wire::messages::txn_offset_commit_response::*;
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::groups::offsets::{Committed, Details};
use crate::server::broker::transactions::Producer;

pub const VERSIONS: RangeInclusive<i16> = 0..=5;
/// With transaction version 2, no AddOffsetsToTxn comes first.
const ADDS_GROUP_FROM: i16 = 5;

pub fn handle(call: &Call<'_>, request: TxnOffsetCommitRequestData) -> TxnOffsetCommitResponseData {
    let (id, group) = (request.transactional_id.as_str(), request.group_id.as_str());
    let allowed = call.require(Permission::Write, (ResourceKind::TransactionalId, id));
    let allowed = allowed.and_then(|()| call.require(Permission::Read, (ResourceKind::Group, group)));
    let mut offsets = Vec::new();
    let answer = |topic: &TxnOffsetCommitRequestTopic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let details = Details { leader_epoch: asked.committed_leader_epoch, ..Default::default() };
            let committed = Committed { offset: asked.committed_offset, details };
            let admitted = after(allowed.clone(), || {
                admit(call, (&topic.name, asked.partition_index), committed, &asked.committed_metadata)
            });
            let error_code = code_of(&admitted);
            offsets.extend(admitted);
            TxnOffsetCommitResponsePartition {
                partition_index: asked.partition_index,
                error_code,
                ..Default::default()
            }
        });
        TxnOffsetCommitResponseTopic {
            name: topic.name.clone(),
            partitions: partitions.collect(),
            ..Default::default()
        }
    };
    let mut topics: Vec<TxnOffsetCommitResponseTopic> = request.topics.iter().map(answer).collect();

    let producer = Producer { id: request.producer_id, epoch: request.producer_epoch };
    let member = (group, claim(&request.member_id, &request.group_instance_id, request.generation_id));
    let result = after(allowed.and_then(|()| call.check_coordinator(group)), || {
        if call.version >= ADDS_GROUP_FROM && !offsets.is_empty() {
            call.coordinator().include(id, producer, &[], Some(group))?;
        }
        call.coordinator().commit_offsets_in_transaction((id, producer), member, offsets)
    });
    let result = result.map_err(fenced_as_of(false));
    for partition in topics
        .iter_mut()
        .flat_map(|topic| &mut topic.partitions)
        .filter(|partition| partition.error_code == 0)
    {
        partition.error_code = code_of(&result);
    }
    TxnOffsetCommitResponseData { topics, ..Default::default() }
}
