//! Which partitions are held by a member, so that a look-up need not go through every member.

use std::collections::BTreeMap;

use super::Member;
use crate::server::broker::topic::PartitionId;

/// For each partition, how many members are assigned it or have yet to give it up.
#[derive(Debug, Clone, Default)]
pub(super) struct Holders(BTreeMap<PartitionId, usize>);

impl Member {
    pub(super) fn held(&self) -> impl Iterator<Item = &PartitionId> {
        self.assigned.union(&self.revoking)
    }
}

impl Holders {
    pub fn of(members: &BTreeMap<String, Member>) -> Self {
        let mut holders = Self::default();
        members.values().for_each(|member| holders.add(member));
        holders
    }

    pub fn count(&self, partition: &PartitionId) -> usize {
        self.0.get(partition).copied().unwrap_or(0)
    }

    /// Every change to what a member holds goes through here.
    pub fn update(&mut self, member: &mut Member, change: impl FnOnce(&mut Member)) {
        self.remove(member);
        change(member);
        self.add(member);
    }

    fn add(&mut self, member: &Member) {
        member.held().for_each(|partition| *self.0.entry(*partition).or_default() += 1);
    }

    pub fn remove(&mut self, member: &Member) {
        for partition in member.held() {
            if let Some(count @ 2..) = self.0.remove(partition) {
                self.0.insert(*partition, count - 1);
            }
        }
    }
}
