//! The second half of a rebalance: handing the leader's assignment to every member.

use bytes::Bytes;

use super::{ClassicGroup, Opaque, Phase};
use crate::common::wire::ErrorCode;
use crate::server::broker::groups::{Claim, Effects, Reply, Ticket};

pub struct Sync<'a> {
    pub claim: Claim<'a>,
    pub protocol_type: Option<&'a str>,
    pub protocol: Option<&'a str>,
    /// From the leader, by member id.
    pub assignments: Vec<(&'a str, &'a [u8])>,
}

#[derive(Debug, Default)]
pub struct Synced {
    pub protocol_type: Option<String>,
    pub protocol: Option<String>,
    pub assignment: Bytes,
}

impl ClassicGroup {
    /// Unless this fails, `ticket` gets a reply, now or from a later step.
    pub fn sync(
        &mut self,
        sync: &Sync<'_>,
        ticket: Ticket,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<(), ErrorCode> {
        let phase = self.phase;
        let agrees = sync.protocol_type.is_none_or(|name| name == self.protocol_type)
            && (sync.protocol.is_none() || sync.protocol == self.protocol.as_deref());
        let member = self.validate_member(sync.claim, now_ms)?;
        if !agrees {
            return Err(ErrorCode::InconsistentGroupProtocol);
        }
        if phase == Phase::Joining {
            return Err(ErrorCode::RebalanceInProgress);
        }
        member.refuse_waiting(ErrorCode::RebalanceInProgress, effects);
        (member.syncing, member.is_sync_awaited) = (Some(ticket), false);

        if phase == Phase::Syncing && sync.claim.member_id == self.leader {
            for (id, assignment) in &sync.assignments {
                if let Some(member) = self.members.get_mut(*id) {
                    member.assignment = Opaque::copy_of(assignment);
                }
            }
            self.phase = Phase::Stable;
            effects.changed = true;
        }
        for member in self.members.values_mut().filter(|_| self.phase == Phase::Stable) {
            let Some(ticket) = member.syncing.take() else { continue };
            member.last_seen_ms = now_ms;
            let synced = Synced {
                protocol_type: Some(self.protocol_type.clone()),
                protocol: self.protocol.clone(),
                assignment: member.assignment.0.clone(),
            };
            effects.replies.push((ticket, Reply::Synced(synced)));
        }
        Ok(())
    }
}
