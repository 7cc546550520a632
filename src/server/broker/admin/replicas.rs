//! Choosing replicas for new partitions, alterPartitionReassignments and electLeaders.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::AdminManager;
use crate::common::limits::USUAL_REPLICATION_FACTOR;
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::cluster::{BrokerSet, Placement, Replicas, checked_replicas};
use crate::server::broker::topic::{Topic, TopicRecord};

/// For each partition that was asked about, by its index.
pub type PartitionResults = BTreeMap<i32, Result<(), Refusal>>;

impl AdminManager<'_> {
    pub(super) fn check_replication_factor(&self, factor: i16) -> Result<(), Refusal> {
        let count = self.space.broker_count();
        let most = if count == 1 { USUAL_REPLICATION_FACTOR } else { count as i16 };
        let message = if !(1..=most).contains(&factor) {
            format!(
                "The replication factor must be 1 to {most}, and {factor} was asked for. To have \
                 more brokers, start the sandbox with --brokers."
            )
        } else if self.space.live_brokers().next().is_none() {
            "Every broker is down. Start a broker first.".to_owned()
        } else {
            return Ok(());
        };
        Err(Refusal::new(ErrorCode::InvalidReplicationFactor, message))
    }

    /// Gives the partitions from `first` on `factor` replicas each: those in `given`, or else chosen ones. With several
    /// brokers the record keeps them, so that they stay when brokers are added.
    pub(super) fn assign_replicas(
        &self,
        (id, record): (Uuid, &mut TopicRecord),
        (first, factor): (i32, usize),
        given: &[Vec<i32>],
    ) -> Result<(), Refusal> {
        let (nodes, count) = (&self.broker.nodes, self.space.broker_count());
        let fenced = nodes.conditions().fenced;
        for index in first..record.partitions {
            let chosen =
                given.get((index - first) as usize).map(|ids| checked_replicas(ids, count)).transpose()?;
            let problem = match chosen.map(Replicas::all) {
                Some(all) if all.len() != factor => format!("Every partition must have {factor} replicas."),
                Some(all) if (all - fenced).is_empty() => {
                    format!("Every replica of partition {index} is down.")
                }
                _ => String::new(),
            };
            if !problem.is_empty() {
                return Err(Refusal::new(ErrorCode::InvalidReplicaAssignment, problem));
            }
            let replicas = chosen.unwrap_or_else(|| nodes.spread(count, (id, index), factor, fenced));
            let is_usual = chosen.is_none() && replicas == nodes.replicas_of(count, id, record, index);
            if nodes.configured > 1 || count > 1 && !is_usual {
                record.assignments.insert(index, replicas.iter().collect());
            }
        }
        Ok(())
    }

    /// Without `indexes`, every partition of the topic.
    pub fn elect_leaders(
        &self,
        name: &str,
        indexes: Option<&[i32]>,
        is_unclean: bool,
    ) -> Result<PartitionResults, Refusal> {
        let _turn = self.take_turn()?;
        let (topic, conditions) = (self.space.named_topic(name)?, self.broker.nodes.conditions());
        let indexes = indexes.map_or_else(|| Vec::from_iter(0..topic.record.partitions), Vec::from);
        let mut results: PartitionResults =
            indexes.into_iter().map(|index| (index, topic.partition(index).map(drop))).collect();
        self.broker.move_leaders(self.space, &[topic], |_, index, placement| {
            if let Some(result) = results.get_mut(&(index as i32)) {
                *result = if is_unclean {
                    placement.elect_uncleanly(conditions)
                } else {
                    placement.elect_preferred()
                };
            }
        });
        Ok(results)
    }

    /// A target of `None` cancels the partition's reassignment. The targets are stored at once, so a restart of the
    /// sandbox completes the move.
    pub fn reassign(
        &self,
        name: &str,
        targets: &[(i32, Option<&[i32]>)],
        may_change_factor: bool,
    ) -> Result<PartitionResults, Refusal> {
        let _turn = self.take_turn()?;
        let topic = self.space.named_topic(name)?;
        let (mut record, mut planned, mut results) =
            (topic.record.clone(), BTreeMap::new(), PartitionResults::new());
        for &(index, target) in targets {
            let result = self.plan_move(&topic, index, target, may_change_factor).map(|placement| {
                let last =
                    placement.reassignment.as_ref().map_or(placement.replicas, |under_way| under_way.target);
                if topic.broker_count > 1 {
                    record.assignments.insert(index, last.iter().collect());
                }
                planned.insert(index as usize, placement);
            });
            results.insert(index, result);
        }
        if record != topic.record {
            self.change_topic(&topic, record)?;
        }
        self.broker.move_leaders(self.space, &[self.space.named_topic(name)?], |_, index, placement| {
            if let Some(next) = planned.remove(&index) {
                *placement = next;
            }
        });
        self.broker.watch_reassignments();
        Ok(results)
    }

    fn plan_move(
        &self,
        topic: &Topic,
        index: i32,
        target: Option<&[i32]>,
        may_change_factor: bool,
    ) -> Result<Placement, Refusal> {
        let size_bytes = topic.partition(index)?.log()?.size_bytes();
        let mut placement = topic.placements[index as usize].clone();
        let Some(target) = target else {
            return placement.cancel_reassignment(topic.rules(index as usize)).map(|()| placement);
        };
        let (target, settled) = (checked_replicas(target, topic.broker_count)?, placement.settled_replicas());
        if !may_change_factor && target.all().len() != settled.len() {
            let message =
                format!("The replication factor is {}, and the request may not change it.", settled.len());
            return Err(Refusal::new(ErrorCode::InvalidReplicationFactor, message));
        }
        let adding: BrokerSet = target.all() - settled;
        let is_throttled = topic.copy_rate(placement.leader, adding, &self.space.layers()).is_some();
        placement.reassign(target, if is_throttled { size_bytes } else { 0 });
        Ok(placement)
    }
}
