//! One pass of retention and compaction as if time had passed. The clock stays real.

use std::io;

use super::partition::Partition;
use super::topic::Topic;
use super::{Broker, Refusal, Space};
use crate::common::control::Loss;
use crate::common::limits::ARRIVAL_WINDOW_MS;
use crate::server::storage::{Age, CompactionRules, Draft, Log};

impl Broker {
    /// A preview runs the same pass on a copy, which costs little since it shares the segments.
    pub fn fast_forward(&self, space: &Space, ms: i64, is_preview: bool) -> Result<Vec<Loss>, Refusal> {
        if ms <= 0 {
            return Err(Refusal::invalid_request("The duration must be above zero, such as 24h or 30d."));
        }
        let mut losses = Vec::new();
        for topic in space.topics().into_iter().filter(|topic| !topic.is_internal()) {
            let mut loss =
                Loss { space: space.name.clone(), topic: topic.record.name.clone(), ..Default::default() };
            for (index, partition) in topic.partitions.iter().enumerate() {
                let scratch = self.layout.new_scratch_dir();
                let copy = self
                    .check_partition(&topic, index)
                    .and_then(|()| self.copy_of(partition, (&topic, index), &scratch));
                let outcome = copy.and_then(|copy| {
                    // Counting reads everything, which on the copy holds up no client.
                    self.count_loss(&copy, (&topic, index), ms, &mut loss)
                });
                self.files.discard(&scratch);
                let outcome = outcome.and_then(|()| {
                    if is_preview {
                        Ok(())
                    } else {
                        self.expire(partition, (&topic, index), ms)
                            .and_then(|()| self.compact_all(partition, (&topic, index), ms))
                    }
                });
                // A topic that was deleted meanwhile has nothing left to lose.
                if partition.log().is_ok() {
                    outcome?;
                }
            }
            losses.extend((loss.total() > 0).then_some(loss));
        }
        self.activity.note_change();
        Ok(losses)
    }

    fn copy_of(
        &self,
        partition: &Partition,
        (topic, index): (&Topic, usize),
        dir: &std::path::Path,
    ) -> io::Result<std::sync::Arc<Partition>> {
        partition.log()?.copy_to(dir, &mut Draft::new(&self.files))?;
        Ok(Partition::new(Log::open(
            &self.files,
            dir.to_owned(),
            &topic.rules(index).segments,
            self.now_ms(),
        )?))
    }

    fn count_loss(
        &self,
        copy: &Partition,
        (topic, index): (&Topic, usize),
        ms: i64,
        loss: &mut Loss,
    ) -> io::Result<()> {
        let count_records = |counts_tombstones: bool| copy.log()?.count_records(counts_tombstones);
        let is_compacted = topic.rules(index).compaction.is_some();
        let before = count_records(false)?;
        self.expire(copy, (topic, index), ms)?;
        let unexpired = count_records(is_compacted)?;
        self.compact_all(copy, (topic, index), ms)?;
        let after = if is_compacted { count_records(true)? } else { unexpired };
        let tombstones = unexpired.tombstones - after.tombstones;
        loss.expired += before.records - unexpired.records;
        loss.superseded += unexpired.records - after.records - tombstones;
        loss.tombstones += tombstones;
        loss.kept += after.records;
        Ok(())
    }

    fn expire(&self, partition: &Partition, (topic, index): (&Topic, usize), ms: i64) -> io::Result<()> {
        let mut then_ms = self.now_ms().saturating_add(ms);
        let retention = topic.retention_at(index, then_ms);
        if matches!(retention.age, Some(Age::ByArrival(_))) {
            // Arrival is known only so closely, and a day's fast-forward must clear a day's retention.
            then_ms = then_ms.saturating_add(ARRIVAL_WINDOW_MS);
        }
        partition.log()?.apply_retention(&retention, then_ms).map(drop)
    }

    /// By the real clock with shortened waits, so that no future time is stored in the log.
    fn compact_all(&self, partition: &Partition, (topic, index): (&Topic, usize), ms: i64) -> io::Result<()> {
        let Some(rules) = topic.rules(index).compaction else { return Ok(()) };
        let rules = CompactionRules {
            dirty_ratio_min: 0.0,
            lag_min_ms: rules.lag_min_ms.saturating_sub(ms).max(0),
            ahead_ms: ms,
            ..rules
        };
        partition.log()?.seal()?;
        // The first compaction gives each tombstone its time to go, and the second holds it to that.
        (0..2).try_for_each(|_| partition.compact(&rules, self.now_ms(), &self.is_stopping))
    }
}
