//! Starting, throttling and cancelling moves.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{Goal, Move, plan};
use super::throttle::{ThrottleConfigs, remove_spent_throttle};
use super::{Moving, listed};
use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::history::{Assignment, History, Undo};
use crate::client::kafka::{Cluster, Listing, Partition, Retry};
use crate::common::files::Home;
use crate::common::limits::TOPIC_CHANGE_WAIT;
use crate::common::units::{count_of, format_age, format_count, format_size, some_of};

/// A broker's replicas, and their bytes.
type Load = (i64, i64);

pub struct StartMoves {
    home: Home,
    listing: Listing,
    moves: Vec<Move>,
    bytes_per_second: Option<u64>,
}

impl StartMoves {
    pub fn plan(
        home: &Home,
        cluster: &Cluster,
        goal: &Goal,
        bytes_per_second: Option<u64>,
    ) -> Result<Self, ClusterError> {
        let (under_way, mut listing) = (cluster.list_moves()?, cluster.list()?);
        // The replica lists of those partitions hold both the old and the new brokers, which would mislead the plan.
        if !under_way.is_empty() {
            let count = count_of(under_way.len(), "partition");
            return Err(ClusterError::refused(format!(
                "A move of {count} is under way. Wait for it, or cancel it first."
            )));
        }
        cluster.add_figures(&mut listing, |_| true);
        if let Some(silence) = listing.describe_unresponsive() {
            return Err(ClusterError::refused(format!(
                "{silence}. Wait until the cluster has noticed that, and try again."
            )));
        }
        let moves = plan(&listing, goal).map_err(ClusterError::refused)?;
        Ok(Self { home: home.clone(), listing, moves, bytes_per_second })
    }

    /// How many partitions the topic had when the plan was made.
    pub fn partitions_of(&self, topic: &str) -> usize {
        self.listing.topic(topic).map_or(0, |topic| topic.partitions.len())
    }

    fn partition(&self, target: &Assignment) -> Option<&Partition> {
        self.listing.topic(&target.topic)?.partitions.get(target.partition as usize)
    }

    /// In the JSON of `kafka-reassign-partitions`.
    pub fn to_json(&self) -> String {
        let partitions = Vec::from_iter(self.moves.iter().map(|one| &one.target));
        format!("{:#}\n", serde_json::json!({"version": 1, "partitions": partitions}))
    }

    fn throttle(&self, cluster: &Cluster) -> Result<Option<ThrottleConfigs>, ClusterError> {
        let moving = |one: &Move| Moving {
            target: one.target.clone(),
            adding: one.adding().collect(),
            removing: one.from.iter().copied().filter(|id| !one.target.replicas.contains(id)).collect(),
            progress_bytes: None,
        };
        self.bytes_per_second
            .map(|rate| ThrottleConfigs::plan(cluster, &Vec::from_iter(self.moves.iter().map(moving)), rate))
            .transpose()
    }

    /// Each broker's replicas and bytes, before and after.
    fn broker_lines(&self) -> Vec<String> {
        let mut before = BTreeMap::from_iter(self.listing.nodes.iter().map(|node| (node.id, (0i64, 0i64))));
        let count = |loads: &mut BTreeMap<i32, Load>, ids: &[i32], size: Option<u64>, sign: i64| {
            for id in ids {
                let (replicas, bytes) = loads.entry(*id).or_default();
                (*replicas, *bytes) =
                    (*replicas + sign, bytes.saturating_add(sign * size.unwrap_or(0) as i64));
            }
        };
        self.listing
            .topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .for_each(|one| count(&mut before, &one.replicas, one.size_bytes, 1));
        let mut after = before.clone();
        for one in &self.moves {
            count(&mut after, &one.from, one.size_bytes, -1);
            count(&mut after, &one.target.replicas, one.size_bytes, 1);
        }
        let line = |((id, old), new): ((&i32, &Load), &Load)| {
            let [old_size, new_size] = [old.1, new.1].map(|bytes| format_size(bytes.max(0) as u64));
            format!(
                "Broker {id}: {} → {}, {old_size} → {new_size}",
                format_count(old.0),
                count_of(new.0, "replica")
            )
        };
        before.iter().zip(after.values()).map(line).collect()
    }

    /// The bytes to copy in all, and the most that one broker sends or receives.
    fn traffic_bytes(&self) -> (u64, u64) {
        let (mut total, mut by_side) = (0u64, BTreeMap::<(bool, i32), u64>::new());
        for one in &self.moves {
            let partition = self.partition(&one.target);
            for receiver in one.adding() {
                let size = one.size_bytes.unwrap_or(0);
                total = total.saturating_add(size);
                for side in [(true, receiver), (false, partition.map_or(-1, |partition| partition.leader))] {
                    by_side
                        .entry(side)
                        .and_modify(|bytes| *bytes = bytes.saturating_add(size))
                        .or_insert(size);
                }
            }
        }
        (total, by_side.into_values().max().unwrap_or(0))
    }

    fn warnings(&self, cluster: &Cluster, total_bytes: u64) -> Vec<String> {
        let racks = |ids: &[i32]| {
            BTreeSet::from_iter(
                self.listing.nodes.iter().filter(|node| ids.contains(&node.id)).flat_map(|node| &node.rack),
            )
            .len()
        };
        let is_copied = |one: &Move| one.adding().next().is_some();
        let named = |applies: &dyn Fn(&Move) -> bool| {
            let moves = self.moves.iter().filter(|one| applies(one));
            some_of(moves.map(|one| format!("{}-{}", one.target.topic, one.target.partition)))
        };
        let minimum = |one: &Move| {
            self.listing.topic(&one.target.topic).and_then(|topic| topic.min_in_sync).unwrap_or(1)
        };
        let is_offline = |one: &Move| self.partition(&one.target).is_some_and(Partition::is_offline);
        let risks = [
            (
                named(&|one| {
                    let factor = one.target.replicas.len();
                    factor < one.from.len() && factor <= minimum(one) && minimum(one) > 1
                }),
                "will have no more replicas than min.insync.replicas, so writes with acks=all fail whenever one broker is down",
            ),
            (
                named(&|one| one.target.replicas.len() == 1 && one.from.len() > 1),
                "will have a single replica, and be offline whenever its broker is down",
            ),
            (
                named(&|one| racks(&one.target.replicas) < racks(&one.from).min(one.target.replicas.len())),
                "will lie in fewer racks",
            ),
            (
                named(&|one| is_copied(one) && is_offline(one)),
                "can move only when a broker that holds the records is back. If none comes back, the records are lost",
            ),
            (
                named(&|one| is_copied(one) && !is_offline(one) && one.size_bytes.is_none()),
                "could not be measured, so the move may take longer",
            ),
        ];
        let risks = risks.into_iter().filter(|(names, _)| !names.is_empty());
        let mut warnings = Vec::from_iter(risks.map(|(names, what)| format!("{names} {what}.")));
        if self.bytes_per_second.is_none() && total_bytes > 0 && !cluster.capabilities().is_local {
            warnings.push("Without a throttle, the copying can slow down the cluster's clients.".to_owned());
        }
        if cluster.capabilities().may_hide_topics && cluster.may_on_cluster("Alter") == Some(false) {
            warnings.push(
                "This login lacks the Alter permission on the cluster, so the cluster will refuse the move."
                    .to_owned(),
            );
        }
        warnings
    }
}

impl Change for StartMoves {
    fn describe(&self) -> String {
        format!("move {}", count_of(self.moves.len(), "partition"))
    }

    fn question(&self) -> Option<String> {
        Some("Move these partitions?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        if self.moves.is_empty() {
            return Ok(Preview::of_nothing("No partition needs to move".to_owned()));
        }
        self.throttle(cluster)?.iter().try_for_each(|throttle| throttle.validate(cluster))?;
        let (total, busiest) = self.traffic_bytes();
        let time = self.bytes_per_second.filter(|_| total > 0).map(|rate| {
            format!(
                " At {}/s, that takes about {}.",
                format_size(rate),
                format_age((busiest.div_ceil(rate) as i64).saturating_mul(1000))
            )
        });
        let line = |one: &Move| {
            format!(
                "{}-{}: {} → {}",
                one.target.topic,
                one.target.partition,
                listed(&one.from),
                listed(&one.target.replicas)
            )
        };
        let summary = format!(
            "This moves {} and copies {}.{}",
            count_of(self.moves.len(), "partition"),
            format_size(total),
            time.unwrap_or_default()
        );
        Ok(Preview {
            details: self.broker_lines().into_iter().chain(self.moves.iter().map(line)).collect(),
            warnings: self.warnings(cluster, total),
            ..Preview::new(summary)
        })
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        // An earlier move's throttle would hold this move back. If it stays, the next attempt to remove it says why.
        let _ = remove_spent_throttle(&self.home, cluster);
        let now = cluster.list()?;
        let replicas = |target: &Assignment| {
            Some(&now.topic(&target.topic)?.partitions.get(target.partition as usize)?.replicas)
        };
        match self.moves.iter().find(|one| replicas(&one.target) != Some(&one.from)) {
            Some(Move { target, .. }) => Err(ClusterError::refused(format!(
                "{}-{} has changed since the preview. Plan the move again.",
                target.topic, target.partition
            ))),
            None => Ok(()),
        }
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let start = || cluster.reassign(&Vec::from_iter(self.moves.iter().map(|one| &one.target)), false);
        match self.throttle(cluster)? {
            Some(throttle) => throttle.set(&self.home, cluster, start)?,
            None => start()?,
        }
        Ok(format!("Started to {}", self.describe()))
    }

    fn undo(&self) -> Undo {
        let before = |one: &Move| Assignment { replicas: one.from.clone(), ..one.target.clone() };
        Undo { replicas: self.moves.iter().map(before).collect(), ..Undo::default() }
    }
}

fn preview_of(moves: &[Moving], summary: String) -> Preview {
    if moves.is_empty() {
        return Preview::of_nothing("No partition is being moved".to_owned());
    }
    Preview { details: moves.iter().map(Moving::describe).collect(), ..Preview::new(summary) }
}

/// For every move that is under way.
pub struct SetThrottle {
    home: Home,
    moves: Vec<Moving>,
    bytes_per_second: u64,
}

impl SetThrottle {
    pub fn plan(home: &Home, cluster: &Cluster, bytes_per_second: u64) -> Result<Self, ClusterError> {
        Ok(Self { home: home.clone(), moves: cluster.list_moves()?, bytes_per_second })
    }

    fn subject(&self) -> String {
        format!(
            "the move of {} to {}/s",
            count_of(self.moves.len(), "partition"),
            format_size(self.bytes_per_second)
        )
    }
}

impl Change for SetThrottle {
    fn describe(&self) -> String {
        format!("throttle {}", self.subject())
    }

    fn question(&self) -> Option<String> {
        Some("Set this throttle?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        ThrottleConfigs::plan(cluster, &self.moves, self.bytes_per_second)?.validate(cluster)?;
        Ok(preview_of(&self.moves, format!("This throttles {} at each broker.", self.subject())))
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        ThrottleConfigs::plan(cluster, &self.moves, self.bytes_per_second)?.set(
            &self.home,
            cluster,
            || Ok(()),
        )?;
        Ok(format!("Throttled {}", self.subject()))
    }
}

pub struct CancelMoves {
    moves: Vec<Moving>,
    /// A cancel puts the replicas that were to leave last, and so changes the preferred leader. These put them back.
    old_orders: Vec<Assignment>,
}

impl CancelMoves {
    /// In one topic, or in all.
    pub fn plan(home: &Home, cluster: &Cluster, topic: Option<&str>) -> Result<Self, ClusterError> {
        let mut moves = cluster.list_moves()?;
        moves.retain(|one| topic.is_none_or(|topic| topic == one.target.topic));
        cluster.list_brokers()?;
        let (history, id) = (History::read(home).unwrap_or_default(), cluster.id());
        let entries = history.changes.iter().filter(|entry| entry.was_made_on(cluster, id.as_deref()));
        let origins = entries.flat_map(|entry| &entry.undo.replicas);
        let newest = BTreeMap::from_iter(origins.map(|old| ((&old.topic, old.partition), old)));
        let old_order = |one: &Moving| {
            let (old, origin) = (*newest.get(&(&one.target.topic, one.target.partition))?, one.origin());
            let is_reordered =
                old.replicas != origin && BTreeSet::from_iter(&old.replicas) == BTreeSet::from_iter(&origin);
            is_reordered.then(|| old.clone())
        };
        Ok(Self { old_orders: moves.iter().filter_map(old_order).collect(), moves })
    }
}

impl Change for CancelMoves {
    fn describe(&self) -> String {
        format!("cancel the move of {}", count_of(self.moves.len(), "partition"))
    }

    fn question(&self) -> Option<String> {
        Some("Cancel these moves?".to_owned())
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let count = count_of(self.moves.len(), "partition");
        Ok(preview_of(
            &self.moves,
            format!(
                "This cancels the move of {count}. Each keeps its old replicas, and what was copied is deleted."
            ),
        ))
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        cluster.reassign(&Vec::from_iter(self.moves.iter().map(|one| &one.target)), true)?;
        let mut retry = Retry::for_up_to(TOPIC_CHANGE_WAIT);
        // A move may have ended just before the cancel, and must not be started backwards.
        while !self.old_orders.is_empty() {
            let now = cluster.list()?;
            let replicas = |old: &Assignment| {
                Some(BTreeSet::from_iter(
                    &now.topic(&old.topic)?.partitions.get(old.partition as usize)?.replicas,
                ))
            };
            let is_back = |old: &&Assignment| replicas(old) == Some(BTreeSet::from_iter(&old.replicas));
            let back = Vec::from_iter(self.old_orders.iter().filter(is_back));
            if back.len() == self.old_orders.len() || !retry.wait() {
                cluster.reassign(&back, false).map_err(ClusterError::unsettled)?;
                break;
            }
        }
        Ok(format!("Cancelled the move of {}", count_of(self.moves.len(), "partition")))
    }
}
