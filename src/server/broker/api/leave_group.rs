//! LeaveGroup: from a member itself or, from version 3, for several by an admin client.

use std::ops::RangeInclusive;

use super::{Call, after, borrowed, code_of};
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::LeaveGroupRequestData;
use crate::common::wire::messages::leave_group_response::*;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=5;
const BATCHED_FROM: i16 = 3;

pub fn handle(call: &Call<'_>, request: LeaveGroupRequestData) -> LeaveGroupResponseData {
    let (coordinator, group) = (call.coordinator(), request.group_id.as_str());
    let admitted = after(call.admit_to_group(Permission::Read, group), || {
        (!group.is_empty()).then_some(()).ok_or(ErrorCode::InvalidGroupId)
    });
    if let Err(code) = admitted {
        return LeaveGroupResponseData { error_code: code.code(), ..Default::default() };
    }
    if call.version < BATCHED_FROM {
        let result = coordinator.leave(group, request.member_id.as_str(), None);
        return LeaveGroupResponseData { error_code: code_of(&result), ..Default::default() };
    }
    let members = request.members.into_iter().map(|member| MemberResponse {
        error_code: code_of(&coordinator.leave(
            group,
            member.member_id.as_str(),
            borrowed(&member.group_instance_id),
        )),
        member_id: member.member_id,
        group_instance_id: member.group_instance_id,
        ..Default::default()
    });
    LeaveGroupResponseData { members: members.collect(), ..Default::default() }
}
