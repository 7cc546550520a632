//! deleteTopics and deleteRecords.

use super::AdminManager;
use crate::broker::Refusal;
use crate::broker::layout::DELETED_EXTENSION;
use crate::broker::partition::Partition;
use crate::wire::ErrorCode;

/// In deleteRecords: everything written so far.
const HIGH_WATERMARK: i64 = -1;

impl AdminManager<'_> {
    /// By id, so that a topic created under the same name meanwhile is safe.
    pub fn delete_topic(&self, id: uuid::Uuid) -> Result<(), Refusal> {
        if !self.space.layers().get::<bool>("delete.topic.enable") {
            let message =
                "Topic deletion is disabled: the sandbox was started with delete.topic.enable=false.";
            return Err(Refusal::new(ErrorCode::TopicDeletionDisabled, message));
        }
        let (files, dir) = (&self.broker.files, self.topic_dir(id));
        let doomed = dir.with_extension(DELETED_EXTENSION);
        {
            let _turn = self.broker.admin.lock();
            let topic = self.space.topic_with_id(id)?;
            Partition::delete_all(&topic.partitions, || files.disk.rename(&dir, &doomed))?;
            self.space.remove_topic(&topic);
            self.broker.activity.note_change();
            files.sync_parent(&doomed)?;
        }
        if let Err(error) = files.disk.remove_dir_all(&doomed) {
            tracing::warn!("{} will be removed at the next start: {error}", doomed.display());
        }
        Ok(())
    }

    /// Returns the partition's new first offset.
    pub fn delete_records(&self, name: &str, partition: i32, before_offset: i64) -> Result<i64, Refusal> {
        let topic = self.space.named_topic(name)?;
        let mut log = topic.partition(partition)?.log()?;
        if !topic.rules.cleanup.delete && topic.rules.cleanup.compact {
            let message = "Records cannot be deleted from a topic whose cleanup.policy is compact alone.";
            return Err(Refusal::new(ErrorCode::PolicyViolation, message));
        }
        let offset = if before_offset == HIGH_WATERMARK { log.end_offset() } else { before_offset };
        if !(0..=log.end_offset()).contains(&offset) {
            let message = format!("Offset {offset} is outside the log, which ends at {}.", log.end_offset());
            return Err(Refusal::new(ErrorCode::OffsetOutOfRange, message));
        }
        log.delete_before(offset)?;
        self.broker.activity.note_change();
        Ok(log.start_offset())
    }
}
