//! A topic as requests see it. A change makes a new value; the partitions are shared.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Refusal;
use super::cluster::Placement;
use super::partition::Partition;
use super::transactions::Producer;
use crate::common::configs::{
    CLEANUP_POLICY, CleanupPolicy, ConfigMap, Layers, PlanRules, RETENTION_BYTES, RETENTION_MS,
    SEGMENT_BYTES, TopicOverrides, topic_key,
};
use crate::common::limits::{COMPACTION_KEYS_MAX, SYNC_INTERVAL};
use crate::common::wire::ErrorCode;
use crate::common::wire::compression::Codec;
use crate::common::wire::marker::Outcome;
use crate::server::storage::{Age, CompactionRules, Retention, SegmentRules, SizeLimit};

/// The only one of Kafka's internal topics that the sandbox can have.
pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

#[derive(Clone)]
pub struct Topic {
    pub id: Uuid,
    pub record: TopicRecord,
    /// One for all brokers, or one for each if they have configs of their own.
    pub rules_by_broker: Vec<TopicRules>,
    pub partitions: Vec<Arc<Partition>>,
    /// One for each partition.
    pub placements: Vec<Placement>,
    /// How many brokers its space had when the placements were worked out.
    pub broker_count: i32,
}

/// A partition by its topic's id, so that it is never taken for one of a later topic of that name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PartitionId {
    pub topic: Uuid,
    pub index: i32,
}

/// The content of `topic.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TopicRecord {
    pub name: String,
    pub partitions: i32,
    /// As it was asked for. One copy is stored.
    pub replication_factor: i16,
    /// By partition, the replicas that were chosen for it. All others follow from the topic's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub assignments: BTreeMap<i32, Vec<i32>>,
    /// The sandbox's own `__consumer_offsets`. In format 1, a user could give a topic that name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_internal: bool,
    /// What every partition began with. An epoch must never fall, or Java clients ignore the topic's metadata.
    pub leader_epoch: i32,
    /// Where each partition ended when a restore began this epoch, and so where the earlier ones end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub epoch_starts: Vec<i64>,
    /// When it was restored, or left a plan that counts age from arrival. No message counts as older
    /// than this, or old ones would be deleted at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ages_from_ms: Option<i64>,
    #[serde(flatten)]
    pub overrides: TopicOverrides,
}

impl TopicRecord {
    pub fn new(name: String, partitions: i32, replication_factor: i16, overrides: TopicOverrides) -> Self {
        let (assignments, epoch_starts, ages_from_ms) = Default::default();
        Self {
            name,
            partitions,
            replication_factor,
            assignments,
            is_internal: false,
            leader_epoch: 0,
            epoch_starts,
            ages_from_ms,
            overrides,
        }
    }
}

impl Topic {
    /// The configs as the partition's leader has them.
    pub fn rules(&self, index: usize) -> &TopicRules {
        self.rules_at(self.placements[index].leader)
    }

    pub fn rules_at(&self, broker: Option<i32>) -> &TopicRules {
        self.rules_by_broker.get(broker.unwrap_or(1) as usize - 1).unwrap_or(&self.rules_by_broker[0])
    }

    pub fn is_internal(&self) -> bool {
        self.record.is_internal
    }

    /// Ends the producer's transaction on a partition that exists.
    pub fn mark(&self, index: i32, outcome: Outcome, producer: Producer, now_ms: i64) -> io::Result<()> {
        let (index, rules) = (index as usize, self.rules(index as usize));
        let mut marker = outcome.marker(producer.id, producer.epoch, now_ms);
        marker.header.leader_epoch = self.placements[index].epoch;
        marker.header.set_log_append_time(rules.uses_log_append_time);
        marker.seal();
        self.partitions[index].append_marker(&mut marker, rules, now_ms)
    }

    /// What a sweep of the partition at that time is to apply.
    pub fn retention_at(&self, index: usize, now_ms: i64) -> Retention {
        let rules = self.rules(index);
        let mut retention = rules.retention;
        let from_ms = self.record.ages_from_ms.unwrap_or(i64::MIN);
        retention
            .age
            .take_if(|age| matches!(age, Age::ByTimestamp(ms) if now_ms.saturating_sub(*ms) <= from_ms));
        if rules.compaction.is_some() && rules.cap_bytes().is_some() {
            // Compaction has its turn before the cap, and so applies it.
            retention.size = None;
        }
        retention
    }

    pub fn partition(&self, index: i32) -> Result<&Arc<Partition>, Refusal> {
        usize::try_from(index).ok().and_then(|index| self.partitions.get(index)).ok_or_else(|| {
            let message = format!("Topic '{}' has no partition {index}.", self.record.name);
            Refusal::new(ErrorCode::UnknownTopicOrPartition, message)
        })
    }

    pub fn placement(&self, index: i32) -> Result<&Placement, Refusal> {
        self.partition(index).map(|_| &self.placements[index as usize])
    }

    /// The partition, if `broker` has a replica of it. A client may have said which leader epoch it knows (-1 if not).
    /// `None` stands for whichever broker leads.
    pub fn replica_at(
        &self,
        broker: Option<i32>,
        index: i32,
        known_epoch: i32,
    ) -> Result<&Arc<Partition>, Refusal> {
        let placement = self.placement(index)?;
        let code = match known_epoch {
            _ if !broker.or(placement.leader).is_some_and(|id| placement.replicas.all().contains(id)) => {
                return Err(self.not_leader(index));
            }
            epoch if epoch < 0 || epoch == placement.epoch => return self.partition(index),
            epoch if epoch < placement.epoch => ErrorCode::FencedLeaderEpoch,
            _ => ErrorCode::UnknownLeaderEpoch,
        };
        Err(Refusal::new(code, format!("The leader epoch is {}.", placement.epoch)))
    }

    /// As [`Self::replica_at`], and the broker must be the leader.
    pub fn leader_at(
        &self,
        broker: Option<i32>,
        index: i32,
        known_epoch: i32,
    ) -> Result<&Arc<Partition>, Refusal> {
        let partition = self.replica_at(broker, index, known_epoch)?;
        let is_leader = broker.is_none() || broker == self.placements[index as usize].leader;
        is_leader.then_some(partition).ok_or_else(|| self.not_leader(index))
    }

    fn not_leader(&self, index: i32) -> Refusal {
        let message = match self.placements[index as usize].leader {
            Some(leader) => {
                format!("Broker {leader} leads partition {index}. The client will fetch new metadata.")
            }
            None => format!("Partition {index} is offline, because no replica that may lead it is up."),
        };
        Refusal::new(ErrorCode::NotLeaderOrFollower, message)
    }
}

/// A topic's effective configs, parsed once so that no request has to.
#[derive(Debug, Clone, Copy)]
pub struct TopicRules {
    pub cleanup: CleanupPolicy,
    pub retention: Retention,
    pub segments: SegmentRules,
    pub compaction: Option<CompactionRules>,
    pub batch_bytes_max: usize,
    pub forced_codec: Option<Codec>,
    pub uses_log_append_time: bool,
    pub timestamp_before_max_ms: i64,
    pub timestamp_after_max_ms: i64,
    /// The answer to a producer waits for the disk once this many records are not on it.
    pub unsynced_records_max: i64,
    pub in_sync_min: usize,
    pub elects_uncleanly: bool,
}

impl TopicRules {
    pub fn by_broker(
        overrides: &ConfigMap,
        layers: &Layers,
        plan: &PlanRules,
        broker_count: i32,
    ) -> Vec<Self> {
        let last = if layers.differ_by_broker() { broker_count } else { 1 };
        (1..=last).map(|id| Self::new(overrides, &layers.of_broker(id), plan)).collect()
    }

    pub fn new(overrides: &ConfigMap, layers: &Layers, plan: &PlanRules) -> Self {
        let text = |name: &str| {
            let inherited = || topic_key(name).map(|key| layers.inherited(key));
            overrides.get(name).cloned().or_else(inherited).unwrap_or_default()
        };
        let number = |name: &str| text(name).parse::<i64>().unwrap_or(i64::MAX);
        let cleanup = CleanupPolicy::parse(&text(CLEANUP_POLICY));
        let limit = |name: &str| Some(number(name)).filter(|value| cleanup.delete && *value >= 0);
        let (age_ms, size_bytes) = (limit(RETENTION_MS), limit(RETENTION_BYTES).map(|bytes| bytes as u64));
        let retention = match plan {
            PlanRules::MessageHub(_) => {
                Retention { age: age_ms.map(Age::ByArrival), size: size_bytes.map(SizeLimit::StayWithin) }
            }
            PlanRules::Open => {
                Retention { age: age_ms.map(Age::ByTimestamp), size: size_bytes.map(SizeLimit::KeepAtLeast) }
            }
        };
        let mut segment_bytes = number(SEGMENT_BYTES) as u64;
        if let (Some(limits), Some(cap)) = (plan.limits(), size_bytes) {
            // The cap frees a segment at a time, so one must never be most of the partition.
            segment_bytes =
                segment_bytes.min((cap / SizeLimit::SEGMENTS_MIN).max(limits.segment_bytes as u64));
        }
        let syncs_at_once = number("flush.ms") < SYNC_INTERVAL.as_millis() as i64;
        let lag_max_ms = if cleanup.compact { number("max.compaction.lag.ms") } else { i64::MAX };
        let segments = SegmentRules {
            size_bytes: segment_bytes,
            span_ms: number("segment.ms").min(lag_max_ms),
            jitter_ms: number("segment.jitter.ms"),
            index_bytes: number("segment.index.bytes") as u64,
            index_interval_bytes: number("index.interval.bytes") as u64,
        };
        let compaction = cleanup.compact.then(|| CompactionRules {
            dirty_ratio_min: text("min.cleanable.dirty.ratio").parse().unwrap_or(1.0),
            lag_min_ms: number("min.compaction.lag.ms"),
            lag_max_ms,
            delete_retention_ms: number("delete.retention.ms"),
            ahead_ms: 0,
            keys_max: COMPACTION_KEYS_MAX,
            segments,
        });
        Self {
            cleanup,
            retention,
            segments,
            compaction,
            batch_bytes_max: number("max.message.bytes") as usize,
            forced_codec: Codec::from_config(&text("compression.type")),
            uses_log_append_time: text("message.timestamp.type") == "LogAppendTime",
            timestamp_before_max_ms: number("message.timestamp.before.max.ms"),
            timestamp_after_max_ms: number("message.timestamp.after.max.ms"),
            unsynced_records_max: if syncs_at_once { 1 } else { number("flush.messages") },
            in_sync_min: number("min.insync.replicas") as usize,
            elects_uncleanly: text("unclean.leader.election.enable") == "true",
        }
    }

    /// The plan's size cap, which holds at every moment and not only after a sweep.
    pub fn cap_bytes(&self) -> Option<u64> {
        match self.retention.size {
            Some(SizeLimit::StayWithin(bytes)) => Some(bytes),
            _ => None,
        }
    }
}
