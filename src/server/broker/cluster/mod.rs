//! The simulated brokers. They share one process and one stored copy of everything. What differs between them is
//! who leads which partition and who coordinates which group, and so which requests each one accepts.

mod controller;
mod ids;
mod placement;
mod reassignment;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;
use uuid::Uuid;

use super::Refusal;
use super::topic::TopicRecord;
use crate::common::configs::{Plan, PlanRules};
use crate::common::control::BrokerState;
use crate::common::wire::ErrorCode;
use crate::server::storage::Files;
use controller::Timers;
pub use ids::{BrokerSet, Replicas};
pub use placement::Placement;

pub struct Nodes {
    /// A space on the `message-hub` plan may show further brokers. Those lead and coordinate only when they must,
    /// so that producers and consumers need only the configured ports.
    pub configured: i32,
    racks: Vec<String>,
    conditions: watch::Sender<Conditions>,
    /// No leader epoch was ever higher, unless this is 0 and no leader has moved. A start begins with it, since
    /// clients ignore metadata whose epoch has fallen.
    highest_epoch: AtomicI32,
    highest_epoch_file: PathBuf,
    timers: Mutex<Timers>,
}

/// Like faults, these are not stored: every start has all brokers up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Conditions {
    /// Out of the cluster: stopped, or hung for longer than the broker's session.
    pub fenced: BrokerSet,
    pub hung: BrokerSet,
    pub lagging: BrokerSet,
}

impl Nodes {
    pub fn open(
        files: &Files,
        highest_epoch_file: PathBuf,
        configured: i32,
        racks: Vec<String>,
    ) -> io::Result<Self> {
        Ok(Self {
            configured,
            racks,
            conditions: watch::Sender::default(),
            highest_epoch: AtomicI32::new(files.read_json(&highest_epoch_file)?.unwrap_or(0)),
            highest_epoch_file,
            timers: Mutex::default(),
        })
    }

    /// How many brokers have listeners.
    pub fn total(configured: i32) -> i32 {
        PlanRules::from(Plan::MessageHub).broker_count(configured)
    }

    pub fn count_for(&self, plan: &PlanRules) -> i32 {
        plan.broker_count(self.configured)
    }

    pub fn conditions(&self) -> Conditions {
        *self.conditions.borrow()
    }

    pub fn state(&self, id: i32) -> BrokerState {
        let Conditions { fenced, hung, lagging } = self.conditions();
        [(hung, BrokerState::Hung), (fenced, BrokerState::Stopped), (lagging, BrokerState::Lagging)]
            .into_iter()
            .find_map(|(set, state)| set.contains(id).then_some(state))
            .unwrap_or(BrokerState::Up)
    }

    pub async fn wait_while_hung(&self, id: i32) {
        let _ = self.conditions.subscribe().wait_for(|conditions| !conditions.hung.contains(id)).await;
    }

    pub fn rack(&self, id: i32) -> Option<&str> {
        self.racks.iter().cycle().nth(id as usize - 1).map(String::as_str)
    }

    pub fn highest_epoch(&self) -> i32 {
        self.highest_epoch.load(Ordering::Relaxed)
    }

    /// Call under the admin lock, before any client can learn of `epoch`.
    pub fn note_epoch(&self, files: &Files, epoch: i32) -> io::Result<()> {
        if self.highest_epoch.fetch_max(epoch, Ordering::Relaxed) >= epoch {
            return Ok(());
        }
        files.write_json(&self.highest_epoch_file, &epoch)
    }

    /// The broker for a group or a transactional id, among the first `count`. `None` while all are down.
    pub fn coordinator(&self, count: i32, key: &str) -> Option<i32> {
        let first = if self.configured == 1 { 0 } else { partition_of_id(key, self.configured) };
        let fenced = self.conditions().fenced;
        let ring = (0..self.configured).map(|step| (first + step) % self.configured + 1);
        ring.chain(self.configured + 1..=count).find(|id| !fenced.contains(*id))
    }

    /// Where a partition lies unless it was assigned: leaders take turns, and replicas spread over the racks.
    pub fn spread(
        &self,
        count: i32,
        (topic, index): (Uuid, i32),
        factor: usize,
        avoided: BrokerSet,
    ) -> Replicas {
        let start = i32::from(topic.as_bytes()[15]);
        let (first, others) = ((start + index) % self.configured, (count - 1).max(1));
        // The shift stays the same for a whole round of leaders, so that every broker gets as many followers.
        let shift = start + index / self.configured;
        let followers = (0..count - 1).map(|step| first + 1 + (shift + step) % others);
        let ring: Replicas = [first].into_iter().chain(followers).map(|place| place % count + 1).collect();
        let mut chosen = Replicas::default();
        for _ in 0..factor.min(count as usize) {
            let crowding =
                |id: &i32| chosen.iter().filter(|other| self.rack(*other) == self.rack(*id)).count();
            let next =
                ring.among(ring.all() - chosen.all()).min_by_key(|id| (avoided.contains(*id), crowding(id)));
            chosen = chosen.iter().chain(next).collect();
        }
        chosen
    }

    /// An assignment may name brokers that an earlier start had. Others then stand in for them.
    pub fn replicas_of(&self, count: i32, topic: Uuid, record: &TopicRecord, index: i32) -> Replicas {
        let spread = |factor: usize| self.spread(count, (topic, index), factor, BrokerSet::EMPTY);
        let Some(assigned) = record.assignments.get(&index) else {
            return spread(record.replication_factor.max(1) as usize);
        };
        let present = assigned.iter().copied().filter(|id| (1..=count).contains(id));
        let all: Replicas = present.chain(spread(count as usize).iter()).collect();
        all.iter().take(assigned.len().max(1)).collect()
    }
}

/// The partition of an internal topic that Kafka picks for a group or a transactional id.
pub fn partition_of_id(key: &str, partitions: i32) -> i32 {
    let java_hash =
        key.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    java_hash.checked_abs().unwrap_or(0) % partitions
}

/// A list of replicas as a client gave it, for a space with `count` brokers.
pub fn checked_replicas(ids: &[i32], count: i32) -> Result<Replicas, Refusal> {
    let refuse = |problem: String| Err(Refusal::new(ErrorCode::InvalidReplicaAssignment, problem));
    if let Some(unknown) = ids.iter().find(|id| !(1..=count).contains(*id)) {
        let known = if count == 1 { "only broker 1".to_owned() } else { format!("the brokers 1 to {count}") };
        return refuse(format!("A partition was assigned to broker {unknown}, but the sandbox has {known}."));
    }
    match Replicas::from_iter(ids.iter().copied()) {
        _ if ids.is_empty() => refuse("A partition needs at least one replica.".to_owned()),
        replicas if replicas.all().len() < ids.len() => {
            refuse("A partition's replicas name a broker twice.".to_owned())
        }
        replicas => Ok(replicas),
    }
}
