//! Working out which member should read which partition.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Member, Partitions, TopicMetadata, Topics};
use crate::server::broker::topic::PartitionId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assignor {
    /// Even shares of all partitions, moving as few as it can.
    Uniform,
    /// A run of each topic, so that equal partition numbers of equally wide topics stay together.
    Range,
}

/// A topic, and the positions of the members that subscribe to it, in order.
type Subscribers = (TopicMetadata, Vec<usize>);

impl Assignor {
    pub const ALL: [Self; 2] = [Self::Uniform, Self::Range];

    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Range => "range",
        }
    }

    /// Sets every member's target.
    pub(super) fn assign(self, members: &mut BTreeMap<String, Member>, topics: &Topics) {
        let mut members: Vec<&mut Member> = members.values_mut().collect();
        // A static member keeps its place in the order when its member id changes.
        members.sort_by_key(|member| (member.instance_id.is_none(), member.instance_id.clone()));
        let readers = |name: &str| (0..members.len()).filter(|at| members[*at].subscribes_to(name)).collect();
        let subscribers: Vec<Subscribers> =
            topics.iter().map(|(name, metadata)| (*metadata, readers(name))).collect();
        let previous: Vec<Partitions> =
            members.iter_mut().map(|member| std::mem::take(&mut member.target)).collect();
        let targets = match self {
            Self::Uniform => uniform(&subscribers, &previous),
            Self::Range => range(&subscribers, members.len()),
        };
        members.into_iter().zip(targets).for_each(|(member, target)| member.target = target);
    }
}

/// The size of each member's target, in a group whose members all ask the uniform assignor for the same.
/// With it, a join costs only as much as the partitions that it moves.
#[derive(Debug, Clone)]
pub(super) struct EvenShares(BTreeSet<(usize, String)>);

impl EvenShares {
    pub fn of(members: &BTreeMap<String, Member>) -> Option<Self> {
        let first = members.values().next()?;
        let sizes = || members.iter().map(|(id, member)| (member.target.len(), id.clone())).collect();
        members.values().all(|member| member.has_same_subscription(first)).then(|| Self(sizes()))
    }

    pub fn suit(&self, members: &BTreeMap<String, Member>, newcomer: &str) -> bool {
        self.0.first().is_some_and(|(_, id)| members[id].has_same_subscription(&members[newcomer]))
    }

    /// The newcomer takes from whoever has most, until the shares are even again.
    pub fn admit(&mut self, members: &mut BTreeMap<String, Member>, newcomer: &str) {
        let mut share = Partitions::new();
        while self.0.last().is_some_and(|(size, _)| *size > share.len() + 1)
            && let Some((size, id)) = self.0.pop_last()
        {
            share.extend(members.get_mut(&id).and_then(|member| member.target.pop_last()));
            self.0.insert((size - 1, id));
        }
        self.0.insert((share.len(), newcomer.to_owned()));
        members.entry(newcomer.to_owned()).and_modify(|member| member.target = share);
    }
}

fn partitions_of(topic: &TopicMetadata) -> impl Iterator<Item = PartitionId> {
    (0..topic.partitions).map(|index| PartitionId { topic: topic.id, index })
}

fn range(subscribers: &[Subscribers], member_count: usize) -> Vec<Partitions> {
    let mut targets = vec![Partitions::new(); member_count];
    for (topic, readers) in subscribers {
        let (mut partitions, count) = (partitions_of(topic), topic.partitions as usize);
        for (rank, &reader) in readers.iter().enumerate() {
            let share = count / readers.len() + usize::from(rank < count % readers.len());
            targets[reader].extend(partitions.by_ref().take(share));
        }
    }
    targets
}

fn uniform(subscribers: &[Subscribers], previous: &[Partitions]) -> Vec<Partitions> {
    let mut targets = vec![Partitions::new(); previous.len()];
    let mut orphans = Vec::new();
    let owned = previous
        .iter()
        .enumerate()
        .flat_map(|(at, owned)| owned.iter().map(move |partition| (*partition, at)));
    let owners = BTreeMap::from_iter(owned);
    for (topic, readers) in subscribers {
        for partition in partitions_of(topic) {
            match owners.get(&partition).filter(|owner| readers.binary_search(owner).is_ok()) {
                Some(&reader) => {
                    targets[reader].insert(partition);
                }
                None => orphans.push((partition, readers)),
            }
        }
    }
    // The partitions with the fewest subscribers go first, while those subscribers still have room.
    orphans.sort_by_key(|(_, readers)| readers.len());
    for (partition, readers) in orphans {
        if let Some(reader) = least_loaded(readers, &targets) {
            targets[reader].insert(partition);
        }
    }
    // Each move narrows a gap of two or more, so this ends.
    while let Some((partition, from, to)) = best_move(subscribers, &targets) {
        targets[from].remove(&partition);
        targets[to].insert(partition);
    }
    targets
}

fn least_loaded(readers: &[usize], targets: &[Partitions]) -> Option<usize> {
    readers.iter().copied().min_by_key(|reader| targets[*reader].len())
}

/// Across the widest gap between two members that share a topic.
fn best_move(subscribers: &[Subscribers], targets: &[Partitions]) -> Option<(PartitionId, usize, usize)> {
    let last_of = |reader: usize, topic: Uuid| {
        targets[reader]
            .range(PartitionId { topic, index: 0 }..=PartitionId { topic, index: i32::MAX })
            .next_back()
    };
    let moves = subscribers.iter().filter_map(|(topic, readers)| {
        let holders = readers.iter().filter_map(|reader| Some((*last_of(*reader, topic.id)?, *reader)));
        let (partition, from) = holders.max_by_key(|(_, reader)| targets[*reader].len())?;
        let to = least_loaded(readers, targets)?;
        (targets[from].len() > targets[to].len() + 1).then_some((partition, from, to))
    });
    moves.min_by_key(|(_, from, to)| Reverse(targets[*from].len() - targets[*to].len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn topic(number: u128, partitions: i32) -> TopicMetadata {
        TopicMetadata { id: Uuid::from_u128(number), partitions }
    }

    #[test]
    fn range_keeps_equal_partition_numbers_together() {
        let targets = range(&[(topic(1, 5), vec![0, 1]), (topic(2, 5), vec![0, 1])], 2);
        let indexes = |at: usize| targets[at].iter().map(|partition| partition.index).collect::<Vec<_>>();
        assert_eq!((indexes(0), indexes(1)), (vec![0, 1, 2, 0, 1, 2], vec![3, 4, 3, 4]));
    }

    proptest! {
        #[test]
        fn uniform_is_even_and_moves_only_what_a_newcomer_gets(
            widths in prop::collection::vec(1..20, 1..4),
            members in 1usize..8,
        ) {
            let subscribers = |count: usize| -> Vec<Subscribers> {
                (0..).zip(&widths).map(|(number, width)| (topic(number, *width), (0..count).collect())).collect()
            };
            let mut before = uniform(&subscribers(members), &vec![Partitions::new(); members]);
            before.push(Partitions::new());
            let after = uniform(&subscribers(members + 1), &before);
            let sizes = || after.iter().map(Partitions::len);
            prop_assert!(sizes().max().unwrap() - sizes().min().unwrap() <= 1);
            prop_assert!((0..members).all(|at| after[at].is_subset(&before[at])));
        }

        #[test]
        fn every_partition_goes_to_exactly_one_subscriber(
            topics in prop::collection::vec((1..12, prop::collection::btree_set(0usize..5, 1..5)), 1..5),
        ) {
            let subscribers: Vec<Subscribers> =
                (0..).zip(topics).map(|(number, (width, readers))| (topic(number, width), Vec::from_iter(readers))).collect();
            let ranged = range(&subscribers, 5);
            for targets in [uniform(&subscribers, &ranged), ranged] {
                for (topic, readers) in &subscribers {
                    for partition in partitions_of(topic) {
                        let holders: Vec<usize> = (0..5).filter(|at| targets[*at].contains(&partition)).collect();
                        prop_assert!(holders.len() == 1 && readers.contains(&holders[0]));
                    }
                }
            }
        }
    }
}
