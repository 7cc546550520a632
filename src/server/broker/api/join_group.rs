//! JoinGroup, which waits until the rest of a classic group has joined too.

use std::ops::RangeInclusive;

use super::{Call, owned};
use crate::common::wire::messages::JoinGroupRequestData;
use crate::common::wire::messages::join_group_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::access::Permission;
use crate::server::broker::groups::Reply;
use crate::server::broker::groups::classic::{Join, Joined, Opaque};
use crate::server::broker::habits::Habits;

pub const VERSIONS: RangeInclusive<i16> = 0..=9;
const NULL_PROTOCOL_FROM: i16 = 7;

pub async fn handle(call: &Call<'_>, request: JoinGroupRequestData) -> JoinGroupResponseData {
    if request.member_id.is_empty() {
        call.note_habit(Habits::note_join);
    }
    let protocols = request.protocols.iter();
    let join = Join {
        member_id: request.member_id.to_string(),
        instance_id: owned(&request.group_instance_id),
        client: call.client(),
        session_timeout_ms: request.session_timeout_ms,
        // Version 0 has one time-out for both.
        rebalance_timeout_ms: match request.rebalance_timeout_ms {
            ..=0 => request.session_timeout_ms,
            given => given,
        },
        protocol_type: request.protocol_type.to_string(),
        protocols: protocols
            .map(|protocol| (protocol.name.to_string(), Opaque::copy_of(&protocol.metadata)))
            .collect(),
        takes_id_first: call.version >= 4,
        can_skip_assignment: call.version >= 9,
    };
    let refused = |code| (code, Joined { member_id: request.member_id.to_string(), ..Default::default() });
    let reply = match call.admit_to_group(Permission::Read, request.group_id.as_str()) {
        Ok(()) => call.coordinator().join(request.group_id.as_str(), join).await,
        Err(refusal) => Reply::Refused(refusal.code),
    };
    let (code, joined) = match reply {
        Reply::Joined(joined) if joined.generation.is_none() => (ErrorCode::MemberIdRequired, joined),
        Reply::Joined(joined) => (ErrorCode::None, joined),
        Reply::Refused(code) => refused(code),
        Reply::Synced(_) => refused(ErrorCode::UnknownServerError),
    };
    let members = joined.members.into_iter().map(|(id, instance_id, metadata)| JoinGroupResponseMember {
        member_id: text(id),
        group_instance_id: instance_id.map(text),
        metadata,
        ..Default::default()
    });
    JoinGroupResponseData {
        error_code: code.code(),
        generation_id: joined.generation.unwrap_or(-1),
        protocol_type: joined.protocol_type.map(text),
        protocol_name: joined
            .protocol
            .or_else(|| (call.version < NULL_PROTOCOL_FROM).then(String::new))
            .map(text),
        leader: text(joined.leader),
        skip_assignment: joined.skips_assignment,
        member_id: text(joined.member_id),
        members: members.collect(),
        ..Default::default()
    }
}
