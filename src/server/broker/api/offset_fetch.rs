//! OffsetFetch, for one group or, from version 8, for several.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::{Call, after, borrowed, by_topic, code_of, distinct};
use crate::common::wire::messages::offset_fetch_request::*;
use crate::common::wire::messages::offset_fetch_response::*;
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::access::Permission;
use crate::server::broker::groups::{Group, Membership};

pub const VERSIONS: RangeInclusive<i16> = 0..=9;
const WHOLE_ERRORS_FROM: i16 = 2;
const BATCHED_FROM: i16 = 8;

type Asked = Vec<(KafkaString, Vec<i32>)>;

pub fn handle(call: &Call<'_>, request: OffsetFetchRequestData) -> OffsetFetchResponseData {
    let read = |group: Option<&Group>, asked| read_offsets(call, group, asked, request.require_stable);
    if call.version < BATCHED_FROM {
        let asked = request
            .topics
            .map(|topics| topics.into_iter().map(|topic| (topic.name, topic.partition_indexes)).collect());
        let (id, admitted) =
            (request.group_id.as_str(), call.admit_to_group(Permission::Describe, request.group_id.as_str()));
        let error_code = code_of(&admitted);
        if admitted.is_err() && call.version >= WHOLE_ERRORS_FROM {
            return OffsetFetchResponseData { error_code, ..Default::default() };
        }
        let mut topics = call
            .coordinator()
            .inspect(|state| read(state.groups.by_id.get(id).filter(|_| admitted.is_ok()), asked));
        let partitions = topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        partitions.filter(|_| admitted.is_err()).for_each(|partition| partition.error_code = error_code);
        return OffsetFetchResponseData {
            topics: topics.into_iter().map(unbatched).collect(),
            ..Default::default()
        };
    }
    let answer = |asked: OffsetFetchRequestGroup| {
        let topics = asked
            .topics
            .map(|topics| topics.into_iter().map(|topic| (topic.name, topic.partition_indexes)).collect());
        let admitted = call.admit_to_group(Permission::Describe, asked.group_id.as_str());
        let result = after(admitted, || {
            call.coordinator().inspect(|state| {
                let group = state.groups.by_id.get(asked.group_id.as_str());
                if let Some(Membership::Consumer(group)) = group.map(|group| &group.membership)
                    && (asked.member_id.as_ref().is_some_and(|id| !id.is_empty()) || asked.member_epoch >= 0)
                {
                    group.check_epoch(borrowed(&asked.member_id).unwrap_or_default(), asked.member_epoch)?;
                }
                Ok(read(group, topics))
            })
        });
        OffsetFetchResponseGroup {
            group_id: asked.group_id,
            error_code: code_of(&result),
            topics: result.unwrap_or_default(),
            ..Default::default()
        }
    };
    let groups = distinct(request.groups, |group| group.group_id.clone());
    OffsetFetchResponseData { groups: groups.into_iter().map(answer).collect(), ..Default::default() }
}

/// Without `asked`, every offset of the group. Where there is none, the answer is -1 and no error.
fn read_offsets(
    call: &Call<'_>,
    group: Option<&Group>,
    asked: Option<Asked>,
    requires_stable: bool,
) -> Vec<OffsetFetchResponseTopics> {
    let (space, offsets) = (&call.session.space, group.map(|group| &group.offsets));
    let everything = || {
        let topics = by_topic(space, offsets.into_iter().flat_map(|offsets| offsets.stable.keys()));
        topics
            .into_iter()
            .filter(|(topic, _)| call.may_describe_topic(&topic.record.name))
            .map(|(topic, indexes)| (text(&topic.record.name), indexes))
            .collect()
    };
    let mut merged: BTreeMap<String, BTreeSet<i32>> = BTreeMap::new();
    for (name, indexes) in asked.unwrap_or_else(everything) {
        merged.entry(name.to_string()).or_default().extend(indexes);
    }
    let topics = merged.into_iter().map(|(name, indexes)| {
        let allowed = call.require_on_topic(Permission::Describe, &name);
        let answer = |partition_index: i32| {
            let place = offsets
                .filter(|_| allowed.is_ok())
                .zip(space.partition_id(name.as_str(), partition_index).ok());
            let is_unstable = requires_stable && place.is_some_and(|(offsets, id)| offsets.is_pending(&id));
            let committed = place.and_then(|(offsets, id)| offsets.stable.get(&id)).filter(|_| !is_unstable);
            OffsetFetchResponsePartitions {
                partition_index,
                committed_offset: committed.map_or(-1, |committed| committed.offset),
                committed_leader_epoch: committed.map_or(-1, |committed| committed.details.leader_epoch),
                // Never null, which sarama cannot read.
                metadata: Some(
                    committed.map(|committed| text(&committed.details.metadata)).unwrap_or_default(),
                ),
                error_code: if is_unstable {
                    ErrorCode::UnstableOffsetCommit.code()
                } else {
                    code_of(&allowed)
                },
                ..Default::default()
            }
        };
        let partitions = indexes.into_iter().map(answer).collect();
        OffsetFetchResponseTopics { name: text(name), partitions, ..Default::default() }
    });
    topics.collect()
}

fn unbatched(topic: OffsetFetchResponseTopics) -> OffsetFetchResponseTopic {
    let partitions = topic.partitions.into_iter().map(|partition| OffsetFetchResponsePartition {
        partition_index: partition.partition_index,
        committed_offset: partition.committed_offset,
        committed_leader_epoch: partition.committed_leader_epoch,
        metadata: partition.metadata,
        error_code: partition.error_code,
        ..Default::default()
    });
    OffsetFetchResponseTopic { name: topic.name, partitions: partitions.collect(), ..Default::default() }
}
