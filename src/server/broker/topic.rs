//! A topic as requests see it. A change makes a new value; the partitions are shared.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Refusal;
use super::partition::Partition;
use crate::common::configs::{
    CLEANUP_POLICY, CleanupPolicy, ConfigMap, Layers, PlanRules, RETENTION_BYTES, RETENTION_MS,
    SEGMENT_BYTES, TopicOverrides, topic_key,
};
use crate::common::limits::{COMPACTION_KEYS_MAX, SYNC_INTERVAL};
use crate::common::wire::ErrorCode;
use crate::common::wire::compression::Codec;
use crate::server::storage::{Age, CompactionRules, Retention, SegmentRules, SizeLimit};

#[derive(Clone)]
pub struct Topic {
    pub id: Uuid,
    pub record: TopicRecord,
    pub rules: TopicRules,
    pub partitions: Vec<Arc<Partition>>,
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
    /// Of every partition. It must never fall, or Java clients ignore the topic's metadata.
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

impl Topic {
    /// What a sweep at that time is to apply.
    pub fn retention_at(&self, now_ms: i64) -> Retention {
        let mut retention = self.rules.retention;
        let from_ms = self.record.ages_from_ms.unwrap_or(i64::MIN);
        retention
            .age
            .take_if(|age| matches!(age, Age::ByTimestamp(ms) if now_ms.saturating_sub(*ms) <= from_ms));
        if self.rules.compaction.is_some() && self.rules.cap_bytes().is_some() {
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

    /// The partition, for a client that may have said which leader epoch it knows (-1 if not).
    pub fn partition_in_epoch(&self, index: i32, known_epoch: i32) -> Result<&Arc<Partition>, Refusal> {
        let partition = self.partition(index)?;
        let code = match known_epoch {
            epoch if epoch < 0 || epoch == self.record.leader_epoch => return Ok(partition),
            epoch if epoch < self.record.leader_epoch => ErrorCode::FencedLeaderEpoch,
            _ => ErrorCode::UnknownLeaderEpoch,
        };
        Err(Refusal::new(code, format!("The leader epoch is {}.", self.record.leader_epoch)))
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
}

impl TopicRules {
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
