//! Which replica goes where. A plan keeps every replica that may stay, and never puts more of a partition into one rack.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::client::history::Assignment;
use crate::client::kafka::{Listing, Partition, Topic};
use crate::common::units::count_of;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Goal {
    /// Leave these brokers without a replica.
    Drain(Vec<i32>),
    /// Spread each topic evenly over the brokers that are up.
    Balance,
    /// The replication factor of each topic.
    Factors(BTreeMap<String, usize>),
    Given(Vec<Assignment>),
    /// A drain or a balance of one topic.
    OnlyIn(String, Box<Goal>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Move {
    pub target: Assignment,
    pub from: Vec<i32>,
    pub size_bytes: Option<u64>,
}

pub fn parse_broker_ids(text: &str) -> Result<Vec<i32>, String> {
    let words = text.split([',', ' ']).filter(|word| !word.is_empty());
    let ids: Option<Vec<i32>> = words.map(|word| word.parse().ok()).collect();
    ids.filter(|ids| !ids.is_empty()).ok_or_else(|| "Enter the ids of brokers, such as 1, 2".to_owned())
}

impl Move {
    pub fn adding(&self) -> impl Iterator<Item = i32> {
        self.target.replicas.iter().copied().filter(|id| !self.from.contains(id))
    }
}

struct Planner<'a> {
    listing: &'a Listing,
    /// The replicas on each broker that can take more.
    counts: BTreeMap<i32, usize>,
    moves: Vec<Move>,
}

/// `listing` has the sizes. Partitions that stay as they are are left out.
pub fn plan(listing: &Listing, goal: &Goal) -> Result<Vec<Move>, String> {
    let loads = listing.health().loads;
    let counts = listing.nodes.iter().map(|node| (node.id, loads[&node.id].1)).collect();
    let mut planner = Planner { listing, counts, moves: Vec::new() };
    let topic = |name: &str| {
        listing.topic(name).ok_or_else(|| format!("There is no topic {name}, or this login cannot see it."))
    };
    let (goal, topics) = match goal {
        Goal::OnlyIn(name, goal) => (&**goal, std::slice::from_ref(topic(name)?)),
        goal => (goal, listing.topics.as_slice()),
    };
    match goal {
        Goal::OnlyIn(..) => return plan(listing, goal),
        Goal::Drain(ids) => {
            if let Some(id) = ids.iter().find(|id| !loads.contains_key(id)) {
                return Err(format!("The cluster has no broker {id}."));
            }
            planner.counts.retain(|id, _| !ids.contains(id));
            topics.iter().try_for_each(|topic| planner.drain(topic, ids))?;
        }
        Goal::Balance => topics.iter().for_each(|topic| planner.balance(topic)),
        Goal::Factors(factors) => {
            factors.iter().try_for_each(|(name, factor)| planner.set_factor(topic(name)?, *factor))?
        }
        Goal::Given(assignments) => {
            let mut seen = BTreeSet::new();
            for Assignment { topic: name, partition: number, replicas } in assignments {
                let topic = topic(name)?;
                let partition = usize::try_from(*number).ok().and_then(|at| topic.partitions.get(at));
                let partition = partition.ok_or_else(|| format!("{name} has no partition {number}."))?;
                if !seen.insert((name, number)) {
                    return Err(format!("The plan has {name}-{number} twice."));
                }
                if replicas.is_empty() {
                    return Err(format!("{name}-{number} needs at least one replica."));
                }
                let mut named = BTreeSet::new();
                if let Some(id) = replicas.iter().find(|id| !named.insert(**id)) {
                    return Err(format!("Broker {id} is listed twice for {name}-{number}."));
                }
                if let Some(id) = replicas
                    .iter()
                    .find(|id| !planner.counts.contains_key(id) && !partition.replicas.contains(id))
                {
                    return Err(format!(
                        "{name}-{number} cannot move to broker {id}, which is down or is not in the cluster."
                    ));
                }
                planner.place(topic, partition, replicas.clone());
            }
        }
    }
    Ok(planner.moves)
}

impl Planner<'_> {
    fn place(&mut self, topic: &Topic, partition: &Partition, replicas: Vec<i32>) {
        if replicas != partition.replicas {
            let target = Assignment { topic: topic.name.clone(), partition: partition.number, replicas };
            self.moves.push(Move {
                target,
                from: partition.replicas.clone(),
                size_bytes: partition.size_bytes,
            });
        }
    }

    /// How many of the other replicas share the broker's rack.
    fn crowding(&self, id: i32, replicas: &[i32], except: i32) -> usize {
        let rack = |id: i32| self.listing.nodes.iter().find(|node| node.id == id)?.rack.as_ref();
        replicas
            .iter()
            .filter(|other| **other != except && rack(id).is_some_and(|own| rack(**other) == Some(own)))
            .count()
    }

    /// The best broker for one more replica, in place of `leaving`. `held` counts the topic's replicas.
    fn take_broker(
        &mut self,
        replicas: &[i32],
        leaving: i32,
        held: &mut BTreeMap<i32, usize>,
    ) -> Option<i32> {
        let free = self.counts.iter().filter(|(id, _)| !replicas.contains(id));
        let (&id, _) = free.min_by_key(|(id, count)| {
            (self.crowding(**id, replicas, leaving), held.get(id).copied().unwrap_or(0), **count)
        })?;
        *held.entry(id).or_default() += 1;
        *self.counts.entry(id).or_default() += 1;
        Some(id)
    }

    fn drain(&mut self, topic: &Topic, drained: &[i32]) -> Result<(), String> {
        let mut held = held_of(topic);
        for partition in &topic.partitions {
            let mut replicas = partition.replicas.clone();
            while let Some(at) = replicas.iter().position(|id| drained.contains(id)) {
                replicas[at] = self.take_broker(&replicas, replicas[at], &mut held).ok_or_else(|| {
                    format!(
                        "{} has {}, and too few brokers would be left for them. Add a broker, or lower the topic's replication factor first.",
                        topic.name,
                        count_of(replicas.len(), "replica")
                    )
                })?;
            }
            self.place(topic, partition, replicas);
        }
        Ok(())
    }

    fn set_factor(&mut self, topic: &Topic, factor: usize) -> Result<(), String> {
        let (mut held, up) = (held_of(topic), self.counts.len());
        let impossible = || {
            format!(
                "The replication factor of {} must be 1 to {up}, the number of brokers that are up.",
                topic.name
            )
        };
        if factor == 0 {
            return Err(impossible());
        }
        for partition in &topic.partitions {
            let mut replicas = partition.replicas.clone();
            while replicas.len() < factor {
                let id = self.take_broker(&replicas, -1, &mut held).ok_or_else(impossible)?;
                replicas.push(id);
            }
            let worst = |replicas: &[i32], held: &BTreeMap<i32, usize>| {
                let badness = |id: &i32| {
                    (
                        !partition.in_sync.contains(id),
                        *id != partition.leader,
                        self.crowding(*id, replicas, *id),
                        held[id],
                    )
                };
                replicas.iter().copied().max_by_key(badness).filter(|_| replicas.len() > factor)
            };
            while let Some(dropped) = worst(&replicas, &held) {
                replicas.retain(|id| *id != dropped);
                held.entry(dropped).and_modify(|count| *count -= 1);
            }
            self.place(topic, partition, replicas);
        }
        Ok(())
    }

    /// The smallest partitions move first. A topic's odd replicas go to the brokers that have the fewest in all.
    fn balance(&mut self, topic: &Topic) {
        let mut placed = Vec::from_iter(
            topic.partitions.iter().filter(|one| !one.is_offline()).map(|one| (one, one.replicas.clone())),
        );
        placed.sort_by_key(|(partition, _)| partition.size_bytes);
        let mut held = held_of(topic);
        loop {
            let mut loads = Vec::from_iter(
                self.counts.iter().map(|(id, all)| (held.get(id).copied().unwrap_or(0), *all, *id)),
            );
            loads.sort_by_key(|load| Reverse(*load));
            let pairs = loads.iter().flat_map(|giver| loads.iter().rev().map(move |taker| (giver, taker)));
            let mut uneven = pairs
                .filter(|(giver, taker)| giver.0 > taker.0 + 1 || giver.0 > taker.0 && giver.1 > taker.1 + 1);
            let found = uneven.find_map(|(&(.., giver), &(.., taker))| {
                let fits = |replicas: &[i32]| {
                    replicas.contains(&giver)
                        && !replicas.contains(&taker)
                        && self.crowding(taker, replicas, giver) <= self.crowding(giver, replicas, giver)
                };
                Some((placed.iter().position(|(_, replicas)| fits(replicas))?, giver, taker))
            });
            let Some((at, giver, taker)) = found else { break };
            placed[at].1.iter_mut().filter(|id| **id == giver).for_each(|id| *id = taker);
            for counts in [&mut held, &mut self.counts] {
                counts.entry(giver).and_modify(|count| *count -= 1);
                *counts.entry(taker).or_default() += 1;
            }
        }
        placed.sort_by_key(|(partition, _)| partition.number);
        placed.into_iter().for_each(|(partition, replicas)| self.place(topic, partition, replicas));
    }
}

fn held_of(topic: &Topic) -> BTreeMap<i32, usize> {
    let mut held = BTreeMap::new();
    topic
        .partitions
        .iter()
        .flat_map(|partition| &partition.replicas)
        .for_each(|id| *held.entry(*id).or_default() += 1);
    held
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::connection::Address;
    use crate::client::kafka::Node;

    /// Each letter is a broker's rack. Later partitions are smaller.
    fn cluster(racks: &str, topics: &[&[&[i32]]]) -> Listing {
        let node = |(id, rack): (i32, char)| Node {
            id,
            address: Address { host: String::new(), port: 0 },
            rack: Some(rack.into()),
        };
        let partition = |(number, replicas): (i32, &&[i32])| Partition {
            number,
            leader: replicas[0],
            leader_epoch: 0,
            replicas: replicas.to_vec(),
            in_sync: replicas.to_vec(),
            adding: Vec::new(),
            offsets: None,
            size_bytes: Some(100 - number as u64),
        };
        let topic = |(at, partitions): (usize, &&[&[i32]])| Topic {
            name: format!("t{at}"),
            id: uuid::Uuid::nil(),
            is_internal: false,
            partitions: (0..).zip(*partitions).map(partition).collect(),
            cleanup: None,
            min_in_sync: None,
            has_old_figures: false,
        };
        Listing {
            nodes: (1..).zip(racks.chars()).map(node).collect(),
            topics: topics.iter().enumerate().map(topic).collect(),
            ..Default::default()
        }
    }

    fn planned(listing: &Listing, goal: Goal) -> Vec<String> {
        let moves = plan(listing, &goal).unwrap().into_iter();
        moves
            .map(|Move { target, .. }| format!("{}-{} {:?}", target.topic, target.partition, target.replicas))
            .collect()
    }

    #[test]
    fn a_drain_moves_only_that_brokers_replicas_and_keeps_the_racks_apart() {
        let listing = cluster("abab", &[&[&[1, 2], &[2, 1], &[3, 4]]]);
        assert_eq!(planned(&listing, Goal::Drain(vec![1])), ["t0-0 [3, 2]", "t0-1 [2, 3]"]);
        let two = cluster("aaa", &[&[&[1, 2, 3]], &[&[1]]]);
        assert_eq!(planned(&two, Goal::OnlyIn("t1".into(), Goal::Drain(vec![1]).into())), ["t1-0 [2]"]);
        assert!(plan(&listing, &Goal::Drain(vec![1, 2, 3])).unwrap_err().contains("too few brokers"));
    }

    #[test]
    fn a_balance_gives_a_new_broker_its_share_of_the_smallest_partitions() {
        let listing = cluster("aaa", &[&[&[1], &[2], &[1], &[2], &[1], &[2]]]);
        assert_eq!(planned(&listing, Goal::Balance), ["t0-4 [3]", "t0-5 [3]"]);
        assert_eq!(
            planned(&cluster("aaa", &[&[&[1]], &[&[1]], &[&[1]]]), Goal::Balance),
            ["t0-0 [2]", "t1-0 [3]"]
        );
        assert_eq!(
            planned(&cluster("abb", &[&[&[1, 2], &[1, 2], &[2, 1], &[2, 1]]]), Goal::Balance),
            ["t0-2 [3, 1]", "t0-3 [3, 1]"]
        );
    }

    #[test]
    fn a_new_factor_adds_in_other_racks_and_drops_what_is_out_of_sync() {
        let factor = |factor| Goal::Factors([("t0".into(), factor)].into());
        assert_eq!(planned(&cluster("aab", &[&[&[1]]]), factor(2)), ["t0-0 [1, 3]"]);
        let mut listing = cluster("aab", &[&[&[1, 2, 3], &[1, 2, 3]]]);
        listing.topics[0].partitions[1].in_sync = vec![1, 2];
        assert_eq!(planned(&listing, factor(2)), ["t0-0 [1, 3]", "t0-1 [1, 2]"]);
        assert!(plan(&listing, &factor(4)).unwrap_err().contains("1 to 3"));
    }
}
