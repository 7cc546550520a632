//! DescribeGroups, for classic groups.

use std::ops::RangeInclusive;

use super::{Call, distinct};
use crate::common::wire::messages::DescribeGroupsRequestData;
use crate::common::wire::messages::describe_groups_response::*;
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::groups::classic::{ClassicGroup, Phase};
use crate::server::broker::groups::{Membership, not_found, not_of_type};

pub const VERSIONS: RangeInclusive<i16> = 0..=6;
/// Earlier versions show a missing group as dead, with no error.
const NOT_FOUND_FROM: i16 = 6;

pub fn handle(call: &Call<'_>, request: DescribeGroupsRequestData) -> DescribeGroupsResponseData {
    let answer = |group_id: KafkaString| {
        if let Err(refusal) = call.admit_to_group(Permission::Describe, group_id.as_str()) {
            return DescribedGroup { group_id, error_code: refusal.code.code(), ..Default::default() };
        }
        let authorized_operations = call
            .operations_if(request.include_authorized_operations, (ResourceKind::Group, group_id.as_str()));
        let found = call.coordinator().inspect(|state| {
            match state.groups.by_id.get(group_id.as_str()).map(|group| &group.membership) {
                Some(Membership::Classic(group)) => Ok(describe(group)),
                Some(_) => Err(not_of_type(group_id.as_str(), "classic").message),
                None => Err(not_found(group_id.as_str()).message),
            }
        });
        let described = found.unwrap_or_else(|message| {
            let is_error = call.version >= NOT_FOUND_FROM;
            DescribedGroup {
                error_code: if is_error { ErrorCode::GroupIdNotFound.code() } else { 0 },
                error_message: is_error.then(|| text(message)),
                group_state: text("Dead"),
                ..Default::default()
            }
        });
        DescribedGroup { group_id, authorized_operations, ..described }
    };
    DescribeGroupsResponseData {
        groups: distinct(request.groups, Clone::clone).into_iter().map(answer).collect(),
        ..Default::default()
    }
}

/// As in Kafka, the protocol and what goes with it are shown only while they are settled.
fn describe(group: &ClassicGroup) -> DescribedGroup {
    let protocol = group.protocol.as_deref().filter(|_| group.phase == Phase::Stable);
    let members = group.members.iter().map(|(id, member)| DescribedGroupMember {
        member_id: text(id),
        group_instance_id: member.instance_id.as_ref().map(text),
        client_id: text(&member.client.id),
        client_host: text(&member.client.host),
        member_metadata: protocol.and_then(|name| member.metadata(name)).cloned().unwrap_or_default(),
        member_assignment: protocol.map(|_| member.assignment.0.clone()).unwrap_or_default(),
        ..Default::default()
    });
    DescribedGroup {
        group_state: text(group.phase.name()),
        protocol_type: text(&group.protocol_type),
        protocol_data: text(protocol.unwrap_or_default()),
        members: members.collect(),
        ..Default::default()
    }
}
