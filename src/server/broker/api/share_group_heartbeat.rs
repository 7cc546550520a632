//! ShareGroupHeartbeat.

use std::ops::RangeInclusive;

use super::{Call, borrowed, by_topic, owned};
use crate::common::wire::messages::ShareGroupHeartbeatRequestData as Request;
use crate::common::wire::messages::share_group_heartbeat_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::groups::consumer::{GroupTiming, JOINING_EPOCH, LEAVING_EPOCH};
use crate::server::broker::groups::share::ShareHeartbeat;

pub const VERSIONS: RangeInclusive<i16> = 1..=1;

pub fn handle(call: &Call<'_>, request: Request) -> ShareGroupHeartbeatResponseData {
    let result = answer(call, request);
    let (error_code, error_message) = Refusal::fields(&result);
    ShareGroupHeartbeatResponseData { error_code, error_message, ..result.unwrap_or_default() }
}

fn answer(call: &Call<'_>, request: Request) -> Result<ShareGroupHeartbeatResponseData, Refusal> {
    let (group, names) = (request.group_id.as_str(), request.subscribed_topic_names.as_ref());
    call.admit_to_group(Permission::Read, group)?;
    names
        .into_iter()
        .flatten()
        .try_for_each(|name| call.require_on_topic(Permission::Describe, name.as_str()))?;
    check(&request).map_err(Refusal::invalid_request)?;
    let (coordinator, layers) = (call.coordinator(), call.session.space.layers());
    let timing = GroupTiming::new("share", &coordinator.group_configs(group), &layers);
    let heartbeat = ShareHeartbeat {
        member_id: request.member_id.to_string(),
        epoch: request.member_epoch,
        rack_id: owned(&request.rack_id),
        client: call.client(),
        topic_names: names.map(|names| names.iter().map(ToString::to_string).collect()),
        session_timeout_ms: timing.session_timeout_ms,
        members_max: layers.get("group.share.max.size"),
    };
    let reply = coordinator.share_heartbeat(group, heartbeat)?;
    let assignment = reply.assignment.map(|partitions| {
        let topics = by_topic(&call.session.space, &partitions).into_iter();
        let topics = topics.map(|(topic, partitions)| TopicPartitions {
            topic_id: topic.id.into(),
            partitions,
            ..Default::default()
        });
        Box::new(Assignment { topic_partitions: topics.collect(), ..Default::default() })
    });
    Ok(ShareGroupHeartbeatResponseData {
        member_id: Some(request.member_id),
        member_epoch: reply.epoch,
        heartbeat_interval_ms: timing.heartbeat_interval_ms,
        assignment,
        ..Default::default()
    })
}

fn check(request: &Request) -> Result<(), &'static str> {
    let has_no_topics = request.subscribed_topic_names.as_ref().is_none_or(Vec::is_empty);
    let faults = [
        (request.member_id.is_empty(), "MemberId can't be empty."),
        (request.group_id.is_empty(), "GroupId can't be empty."),
        (borrowed(&request.rack_id) == Some(""), "RackId can't be empty."),
        (request.member_epoch < LEAVING_EPOCH, "MemberEpoch is invalid."),
        (
            request.member_epoch == JOINING_EPOCH && has_no_topics,
            "SubscribedTopicNames must be given when joining.",
        ),
    ];
    faults.into_iter().find(|(is_at_fault, _)| *is_at_fault).map_or(Ok(()), |(_, message)| Err(message))
}
