//! ShareAcknowledge, and what ShareFetch has in common with it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Call, borrowed};
use crate::common::wire::messages::ShareAcknowledgeRequestData as Request;
use crate::common::wire::messages::share_acknowledge_response::*;
use crate::common::wire::{ErrorCode, KafkaString};
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::coordinator::ShareReader;
use crate::server::broker::groups::share::{Acknowledgement, Verdict};
use crate::server::broker::topic::{PartitionId, Topic};

pub const VERSIONS: RangeInclusive<i16> = 1..=2;
const RENEWALS_FROM: i16 = 2;

/// The first and the last offset, and one type for all of them or one for each.
pub type AcknowledgementBatch<'a> = (i64, i64, &'a [i8]);

pub fn handle(call: &Call<'_>, request: Request) -> ShareAcknowledgeResponseData {
    let result = answer(call, &request);
    let (error_code, error_message) = Refusal::fields(&result);
    ShareAcknowledgeResponseData { error_code, error_message, ..result.unwrap_or_default() }
}

fn answer(call: &Call<'_>, request: &Request) -> Result<ShareAcknowledgeResponseData, Refusal> {
    let (reader, epoch) = (reader(call, &request.group_id, &request.member_id)?, request.share_session_epoch);
    call.coordinator().step_share_session(&reader, epoch, None).map_err(session_refusal)?;
    let mut leaders = BTreeSet::new();
    let responses = Vec::from_iter(request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let id = PartitionId { topic: topic.topic_id.into(), index: asked.partition_index };
            let batches = asked.acknowledgement_batches.iter();
            let batches =
                batches.map(|batch| (batch.first_offset, batch.last_offset, &batch.acknowledge_types[..]));
            let result = acknowledge(call, &reader, id, batches, request.is_renew_ack);
            let (leader_id, leader_epoch) = new_leader(call, id, &result, &mut leaders);
            let (error_code, error_message) = Refusal::fields(&result);
            let current_leader = LeaderIdAndEpoch { leader_id, leader_epoch, ..Default::default() };
            PartitionData {
                partition_index: id.index,
                error_code,
                error_message,
                current_leader,
                ..Default::default()
            }
        });
        ShareAcknowledgeTopicResponse {
            topic_id: topic.topic_id,
            partitions: partitions.collect(),
            ..Default::default()
        }
    }));
    call.coordinator().end_share_session_if_final(&reader, epoch);
    let endpoints = leaders.into_iter().map(|node_id| {
        let (host, port, rack) = call.address_of(node_id);
        NodeEndpoint { node_id, host, port, rack, ..Default::default() }
    });
    Ok(ShareAcknowledgeResponseData {
        acquisition_lock_timeout_ms: if call.version >= RENEWALS_FROM { reader.lock_ms } else { 0 },
        responses,
        node_endpoints: endpoints.collect(),
        ..Default::default()
    })
}

pub fn reader(
    call: &Call<'_>,
    group: &Option<KafkaString>,
    member: &Option<KafkaString>,
) -> Result<ShareReader, Refusal> {
    let (group, member) = (borrowed(group).unwrap_or_default(), borrowed(member).unwrap_or_default());
    call.require(Permission::Read, (ResourceKind::Group, group))?;
    if group.is_empty() || member.is_empty() {
        return Err(Refusal::invalid_request("The request needs a group id and a member id."));
    }
    Ok(call.coordinator().share_reader(call.node(), group, member))
}

pub fn session_refusal(code: ErrorCode) -> Refusal {
    Refusal::new(
        code,
        "The share session has ended, is out of step, or could not be opened. The client will open a new one.",
    )
}

/// The partition's topic, if the client may read it and this broker leads the partition.
pub fn readable(call: &Call<'_>, id: PartitionId) -> Result<Arc<Topic>, Refusal> {
    let topic = call.topic_by_id(Permission::Read, id.topic)?;
    topic.leader_at(call.session.node, id.index, -1)?;
    Ok(topic)
}

/// The `current_leader` field, for a client that has asked the wrong broker. That leader is added to `leaders`.
pub fn new_leader<T>(
    call: &Call<'_>,
    id: PartitionId,
    result: &Result<T, Refusal>,
    leaders: &mut BTreeSet<i32>,
) -> (i32, i32) {
    let is_misdirected = result.as_ref().is_err_and(|refusal| refusal.code == ErrorCode::NotLeaderOrFollower);
    let topic = is_misdirected.then(|| call.session.space.topic_with_id(id.topic).ok()).flatten();
    let leader = topic.and_then(|topic| {
        topic.placement(id.index).ok().and_then(|placement| Some((placement.leader?, placement.epoch)))
    });
    leaders.extend(leader.map(|(leader, _)| leader));
    leader.unwrap_or((-1, -1))
}

pub fn acknowledge<'b>(
    call: &Call<'_>,
    reader: &ShareReader,
    id: PartitionId,
    batches: impl Iterator<Item = AcknowledgementBatch<'b>>,
    may_renew: bool,
) -> Result<(), Refusal> {
    let mut acknowledgements = Vec::new();
    for batch in batches {
        parse(batch, may_renew, &mut acknowledgements).ok_or_else(|| {
            Refusal::invalid_request(
                "Acknowledgements must be in order, with one known type for a range or for each offset.",
            )
        })?;
    }
    let leader_epoch = readable(call, id)?.placement(id.index)?.epoch;
    if acknowledgements.is_empty() {
        Ok(())
    } else {
        call.coordinator().acknowledge(reader, (id, leader_epoch), &acknowledgements)
    }
}

fn parse(
    (mut first, last, types): AcknowledgementBatch<'_>,
    may_renew: bool,
    all: &mut Vec<Acknowledgement>,
) -> Option<()> {
    const VERDICTS: [Verdict; 5] =
        [Verdict::Gap, Verdict::Accept, Verdict::Release, Verdict::Reject, Verdict::Renew];
    let earliest = all.last().map_or(0, |before| *before.offsets.end());
    let is_in_order = (earliest..=last).contains(&first) && last < i64::MAX;
    (is_in_order && (types.len() == 1 || types.len() as i64 == last - first + 1)).then_some(())?;
    for run in types.chunk_by(PartialEq::eq) {
        let verdict = *VERDICTS
            .get(usize::try_from(run[0]).ok()?)
            .filter(|verdict| may_renew || **verdict != Verdict::Renew)?;
        let end = if types.len() == 1 { last } else { first + run.len() as i64 - 1 };
        all.push(Acknowledgement { offsets: first..=end, verdict });
        first = end + 1;
    }
    Some(())
}
