//! SyncGroup, which waits for the leader's assignment.

use std::ops::RangeInclusive;

use super::{Call, borrowed, claim};
use crate::common::wire::messages::{SyncGroupRequestData, SyncGroupResponseData};
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::access::Permission;
use crate::server::broker::groups::Reply;
use crate::server::broker::groups::classic::Sync;

pub const VERSIONS: RangeInclusive<i16> = 0..=5;

pub async fn handle(call: &Call<'_>, request: SyncGroupRequestData) -> SyncGroupResponseData {
    let sync = Sync {
        claim: claim(&request.member_id, &request.group_instance_id, request.generation_id),
        protocol_type: borrowed(&request.protocol_type),
        protocol: borrowed(&request.protocol_name),
        assignments: request
            .assignments
            .iter()
            .map(|given| (given.member_id.as_str(), &given.assignment[..]))
            .collect(),
    };
    let refused = |code: ErrorCode| SyncGroupResponseData { error_code: code.code(), ..Default::default() };
    if let Err(refusal) = call.admit_to_group(Permission::Read, request.group_id.as_str()) {
        return refused(refusal.code);
    }
    match call.coordinator().sync_group(request.group_id.as_str(), sync).await {
        Reply::Synced(synced) => SyncGroupResponseData {
            protocol_type: synced.protocol_type.map(text),
            protocol_name: synced.protocol.map(text),
            assignment: synced.assignment,
            ..Default::default()
        },
        Reply::Refused(code) => refused(code),
        Reply::Joined(_) => refused(ErrorCode::UnknownServerError),
    }
}
