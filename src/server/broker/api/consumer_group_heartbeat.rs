//! ConsumerGroupHeartbeat: all that a member on the consumer protocol (KIP-848) ever sends.

use std::ops::RangeInclusive;

use super::{Call, borrowed, owned};
use crate::common::wire::messages::ConsumerGroupHeartbeatRequestData as Request;
use crate::common::wire::messages::consumer_group_heartbeat_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::groups::consumer::{
    Assignor, GroupTiming, Heartbeat, JOINING_EPOCH, Partitions, Pattern, STATIC_LEAVE_EPOCH,
};
use crate::server::broker::habits::Habits;
use crate::server::broker::topic::PartitionId;

pub const VERSIONS: RangeInclusive<i16> = 0..=1;
/// In version 0 the broker makes up a new member's id.
const OWN_IDS_FROM: i16 = 1;

pub fn handle(call: &Call<'_>, request: Request) -> ConsumerGroupHeartbeatResponseData {
    let result = answer(call, &request);
    let (error_code, error_message) = Refusal::fields(&result);
    ConsumerGroupHeartbeatResponseData { error_code, error_message, ..result.unwrap_or_default() }
}

fn answer(call: &Call<'_>, request: &Request) -> Result<ConsumerGroupHeartbeatResponseData, Refusal> {
    call.admit_to_group(Permission::Read, request.group_id.as_str())?;
    let mut names = request.subscribed_topic_names.iter().flatten();
    names.try_for_each(|name| call.require_on_topic(Permission::Describe, name.as_str()))?;
    check(request, call.version).map_err(Refusal::invalid_request)?;
    if request.member_epoch == JOINING_EPOCH {
        call.note_habit(Habits::note_join);
    }
    if call.is_forced_out_of_group() && request.member_epoch > JOINING_EPOCH {
        let message = "A fault in the sandbox makes this member give up its partitions and join again.";
        return Err(Refusal::new(crate::common::wire::ErrorCode::FencedMemberEpoch, message));
    }
    let (coordinator, group) = (call.coordinator(), request.group_id.as_str());
    let timing =
        GroupTiming::new("consumer", &coordinator.group_configs(group), &call.session.space.layers());
    let heartbeat =
        Heartbeat { client: call.client(), session_timeout_ms: timing.session_timeout_ms, ..parse(request)? };
    let member_id = text(&heartbeat.member_id);
    let reply = coordinator.consumer_heartbeat(group, heartbeat, |name| call.may_describe_topic(name))?;
    Ok(ConsumerGroupHeartbeatResponseData {
        member_id: Some(member_id),
        member_epoch: reply.epoch,
        heartbeat_interval_ms: timing.heartbeat_interval_ms,
        assignment: reply.assignment.map(encode).map(Box::new),
        ..Default::default()
    })
}

fn check(request: &Request, version: i16) -> Result<(), &'static str> {
    let is_joining = request.member_epoch == JOINING_EPOCH;
    let faults = [
        (
            request.member_id.is_empty() && (version >= OWN_IDS_FROM || !is_joining),
            "MemberId can't be empty.",
        ),
        (request.group_id.is_empty(), "GroupId can't be empty."),
        (borrowed(&request.instance_id) == Some(""), "InstanceId can't be empty."),
        (borrowed(&request.rack_id) == Some(""), "RackId can't be empty."),
        (request.member_epoch < STATIC_LEAVE_EPOCH, "MemberEpoch is invalid."),
        (
            request.member_epoch == STATIC_LEAVE_EPOCH && request.instance_id.is_none(),
            "InstanceId can't be null.",
        ),
        (is_joining && request.rebalance_timeout_ms < 0, "RebalanceTimeoutMs must be given when joining."),
        (
            is_joining && request.topic_partitions.as_ref().is_none_or(|owned| !owned.is_empty()),
            "TopicPartitions must be empty when joining.",
        ),
        (
            is_joining
                && request.subscribed_topic_names.is_none()
                && request.subscribed_topic_regex.is_none(),
            "SubscribedTopicNames or SubscribedTopicRegex must be given when joining.",
        ),
    ];
    faults.into_iter().find(|(is_at_fault, _)| *is_at_fault).map_or(Ok(()), |(_, message)| Err(message))
}

fn parse(request: &Request) -> Result<Heartbeat, Refusal> {
    let assignor = |name: &str| {
        Assignor::ALL.into_iter().find(|assignor| assignor.name() == name).ok_or_else(|| {
            let message =
                format!("ServerAssignor {name} is not supported. Supported assignors: uniform, range.");
            Refusal::new(ErrorCode::UnsupportedAssignor, message)
        })
    };
    // An empty pattern takes the earlier one away.
    let pattern = |text: String| {
        let compiled = (!text.is_empty()).then(|| Pattern::try_from(text)).transpose();
        compiled.map_err(|message| Refusal::new(ErrorCode::InvalidRegularExpression, message))
    };
    let owned_partitions = request.topic_partitions.as_ref().map(|topics| {
        let ids = topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|&index| PartitionId { topic: topic.topic_id.into(), index })
        });
        ids.collect()
    });
    Ok(Heartbeat {
        member_id: match request.member_id.as_str() {
            "" => uuid::Uuid::new_v4().to_string(),
            id => id.to_owned(),
        },
        epoch: request.member_epoch,
        instance_id: owned(&request.instance_id),
        rack_id: owned(&request.rack_id),
        rebalance_timeout_ms: Some(request.rebalance_timeout_ms).filter(|ms| *ms >= 0),
        topic_names: request
            .subscribed_topic_names
            .as_ref()
            .map(|names| names.iter().map(ToString::to_string).collect()),
        pattern: owned(&request.subscribed_topic_regex).map(pattern).transpose()?,
        assignor: borrowed(&request.server_assignor).map(assignor).transpose()?,
        owned: owned_partitions,
        ..Default::default()
    })
}

fn encode(partitions: Partitions) -> Assignment {
    let partitions = Vec::from_iter(partitions);
    let topics = partitions.chunk_by(|a, b| a.topic == b.topic).map(|ids| TopicPartitions {
        topic_id: ids[0].topic.into(),
        partitions: ids.iter().map(|id| id.index).collect(),
        ..Default::default()
    });
    Assignment { topic_partitions: topics.collect(), ..Default::default() }
}
