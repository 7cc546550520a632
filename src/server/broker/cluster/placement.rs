//! One partition's replicas, in-sync set and leader, by the rules of Kafka's controller.

use super::{BrokerSet, Conditions, Replicas};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::topic::TopicRules;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placement {
    /// During a reassignment, both the old and the new ones.
    pub replicas: Replicas,
    pub in_sync: BrokerSet,
    /// Out of sync only since the high watermark stopped, so they can lead without loss (KIP-966).
    pub eligible: BrokerSet,
    /// `None` while the partition is offline.
    pub leader: Option<i32>,
    pub epoch: i32,
    /// The high watermark stands still: too few replicas are in sync, or one of them hangs.
    pub is_held: bool,
    pub reassignment: Option<Box<Reassignment>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reassignment {
    pub target: Replicas,
    pub adding: BrokerSet,
    /// What a throttle has not yet let the new replicas copy.
    pub bytes_left: u64,
}

impl Placement {
    pub fn new(replicas: Replicas, epoch: i32) -> Self {
        Self {
            replicas,
            in_sync: replicas.all(),
            eligible: BrokerSet::EMPTY,
            leader: Some(replicas.first()),
            epoch,
            is_held: false,
            reassignment: None,
        }
    }

    /// As in Kafka, a partition never needs more replicas in sync than it has.
    pub fn lacks_in_sync_replicas(&self, rules: &TopicRules) -> bool {
        self.in_sync.len() < rules.in_sync_min.min(self.replicas.all().len())
    }

    /// The new replicas that have yet to copy the log.
    pub fn copying(&self) -> BrokerSet {
        let under_way = self.reassignment.as_ref().filter(|reassignment| reassignment.bytes_left > 0);
        under_way.map_or(BrokerSet::EMPTY, |reassignment| reassignment.adding - self.in_sync)
    }

    /// Brings the partition to where the cluster would, given the state of its brokers.
    pub fn settle(&mut self, conditions: Conditions, rules: &TopicRules) {
        let (before, live) = (self.in_sync, self.replicas.all() - conditions.fenced);
        self.in_sync = self.in_sync & live;
        self.ensure_leader(live, rules.elects_uncleanly);
        // It is the leader that adds and drops followers.
        if let Some(leader) = self.leader.filter(|leader| !conditions.hung.contains(*leader)) {
            let caught_up = live - conditions.hung - self.copying();
            self.in_sync = ((self.in_sync | caught_up) - conditions.lagging) | BrokerSet::of(leader);
            self.finish_reassignment();
        }
        let is_short = self.lacks_in_sync_replicas(rules);
        let dropped = ((self.eligible | before) - self.in_sync) & self.replicas.all();
        self.eligible = if is_short { dropped } else { BrokerSet::EMPTY };
        let followers = self.in_sync - BrokerSet::of(self.leader.unwrap_or_default());
        self.is_held = is_short || !(followers & conditions.hung).is_empty();
    }

    fn ensure_leader(&mut self, live: BrokerSet, may_be_unclean: bool) {
        if self.leader.is_none_or(|leader| !self.in_sync.contains(leader)) {
            let last_resort = if may_be_unclean { live } else { BrokerSet::EMPTY };
            let choices = [self.in_sync, self.eligible & live, last_resort];
            self.leader = choices.into_iter().find_map(|choice| self.replicas.among(choice).next());
            self.in_sync = self.in_sync | BrokerSet::of(self.leader.unwrap_or_default());
        }
    }

    fn finish_reassignment(&mut self) {
        let in_sync = self.in_sync;
        let is_done = |reassignment: &mut Box<Reassignment>| {
            (reassignment.adding - in_sync).is_empty() && !(reassignment.target.all() & in_sync).is_empty()
        };
        if let Some(reassignment) = self.reassignment.take_if(is_done) {
            (self.replicas, self.in_sync) = (reassignment.target, in_sync & reassignment.target.all());
            self.ensure_leader(BrokerSet::EMPTY, false);
        }
    }

    /// Takes the lead from a stand-in beyond the configured brokers, if one of those is in sync.
    pub fn hand_back(&mut self, configured: i32) -> bool {
        let is_stand_in = self.leader.is_some_and(|id| id > configured && id != self.replicas.first());
        let next = self.replicas.among(self.in_sync).find(|id| is_stand_in && *id <= configured);
        next.inspect(|id| self.leader = Some(*id)).is_some()
    }

    pub fn elect_preferred(&mut self) -> Result<(), Refusal> {
        let preferred = self.replicas.first();
        if self.leader == Some(preferred) {
            return Err(Refusal::new(
                ErrorCode::ElectionNotNeeded,
                "The partition has its preferred leader.",
            ));
        }
        if !self.in_sync.contains(preferred) {
            let message = format!("Broker {preferred}, the preferred leader, is not in sync.");
            return Err(Refusal::new(ErrorCode::PreferredLeaderNotAvailable, message));
        }
        self.leader = Some(preferred);
        Ok(())
    }

    pub fn elect_uncleanly(&mut self, conditions: Conditions) -> Result<(), Refusal> {
        if self.leader.is_some() {
            return Err(Refusal::new(ErrorCode::ElectionNotNeeded, "The partition has a leader."));
        }
        self.ensure_leader(self.replicas.all() - conditions.fenced, true);
        let none_is_up =
            || Refusal::new(ErrorCode::EligibleLeadersNotAvailable, "No replica of the partition is up.");
        self.leader.map(drop).ok_or_else(none_is_up)
    }

    /// The replicas from before any reassignment that is under way.
    pub fn settled_replicas(&self) -> BrokerSet {
        self.replicas.all()
            - self.reassignment.as_ref().map_or(BrokerSet::EMPTY, |under_way| under_way.adding)
    }

    pub fn reassign(&mut self, target: Replicas, bytes_left: u64) {
        let adding = target.all() - self.settled_replicas();
        let kept = self.settled_replicas() | self.in_sync;
        self.replicas = target.iter().chain(self.replicas.among(kept)).collect();
        self.reassignment = (self.replicas != target || !adding.is_empty())
            .then(|| Box::new(Reassignment { target, adding, bytes_left }));
    }

    pub fn cancel_reassignment(&mut self, rules: &TopicRules) -> Result<(), Refusal> {
        let kept = self.settled_replicas();
        if self.reassignment.is_none() {
            return Err(Refusal::new(
                ErrorCode::NoReassignmentInProgress,
                "There is no reassignment to cancel.",
            ));
        }
        if (self.in_sync & kept).is_empty() && !rules.elects_uncleanly {
            let message =
                "The reassignment cannot be cancelled, because none of the original replicas is in sync.";
            return Err(Refusal::new(ErrorCode::InvalidReplicaAssignment, message));
        }
        (self.replicas, self.reassignment) = (self.replicas.among(kept).collect(), None);
        Ok(())
    }
}
