//! Heartbeat, of a member of a classic group.

use std::ops::RangeInclusive;

use super::{Call, after, claim, code_of};
use crate::common::wire::messages::{HeartbeatRequestData, HeartbeatResponseData};
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=4;

pub fn handle(call: &Call<'_>, request: HeartbeatRequestData) -> HeartbeatResponseData {
    let claim = claim(&request.member_id, &request.group_instance_id, request.generation_id);
    let group = request.group_id.as_str();
    let result =
        after(call.admit_to_group(Permission::Read, group), || call.coordinator().heartbeat(group, claim));
    HeartbeatResponseData { error_code: code_of(&result), ..Default::default() }
}
