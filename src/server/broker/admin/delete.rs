//! deleteTopics and deleteRecords.

use std::sync::Arc;

use uuid::Uuid;

use super::{AdminManager, Unfinished, Work, step};
use crate::common::limits::FILE_REMOVAL_WAIT;
use crate::common::wire::ErrorCode;
use crate::server::broker::layout::TOPIC_FILE;
use crate::server::broker::partition::LockedPartition;
use crate::server::broker::topic::Topic;
use crate::server::broker::{Refusal, Space};
use crate::server::storage::Isolation;

/// In deleteRecords: everything written so far.
const HIGH_WATERMARK: i64 = -1;

#[derive(Debug, Clone, Copy)]
pub enum Target<'a> {
    Name(&'a str),
    Id(Uuid),
}

impl Target<'_> {
    pub fn find(self, space: &Space) -> Result<Arc<Topic>, Refusal> {
        match self {
            Self::Name(name) => space.named_topic(name),
            Self::Id(id) => space.topic_with_id(id),
        }
    }

    pub fn is(self, topic: &Topic) -> bool {
        match self {
            Self::Name(name) => topic.record.name == name,
            Self::Id(id) => topic.id == id,
        }
    }
}

impl AdminManager<'_> {
    /// Marks the topic for deletion, durably: from here on no kill brings it back. Says whether the
    /// deletion is new; a repeated one joins the wait.
    pub fn delete_topic(&self, target: Target<'_>) -> Result<(Arc<Unfinished>, bool), Refusal> {
        self.report(format_args!("the deletion of topic {target:?}"), self.mark_for_deletion(target))
    }

    fn mark_for_deletion(&self, target: Target<'_>) -> Result<(Arc<Unfinished>, bool), Refusal> {
        if !self.space.layers().get::<bool>("delete.topic.enable") {
            let message =
                "Topic deletion is disabled: the sandbox was started with delete.topic.enable=false.";
            return Err(Refusal::new(ErrorCode::TopicDeletionDisabled, message));
        }
        let _turn = self.take_turn()?;
        let topic = match target.find(self.space) {
            Ok(topic) => topic,
            Err(missing) => {
                let mut marked = self.space.unfinished().into_iter().filter(|one| one.work == Work::Deletion);
                return marked.find(|one| target.is(&one.topic)).map(|one| (one, false)).ok_or(missing);
            }
        };
        step!("Marking topic {} for deletion", topic.record.name);
        let (files, dir) = (&self.broker.files, self.topic_dir(topic.id));
        let held: Vec<LockedPartition<'_>> =
            topic.partitions.iter().map(|partition| partition.hold()).collect();
        files.mark_as_deleted(&dir, TOPIC_FILE)?;
        held.into_iter().for_each(LockedPartition::close);
        let deletion = Unfinished::new(Work::Deletion, topic.clone());
        self.space.reserve(deletion.clone());
        self.broker.activity.note_change();
        files.sync_parent(&dir).map_err(Refusal::from).inspect_err(|_| self.finish_deletion(&deletion))?;
        Ok((deletion, true))
    }

    pub(super) fn finish_deletion(&self, deletion: &Unfinished) {
        step!("Removing the files of topic {}", deletion.topic.record.name);
        let dir = self.topic_dir(deletion.topic.id);
        let files = &self.broker.files;
        if self.space.new_topics(files).listed().is_ok_and(|listed| !listed.contains_key(&deletion.topic.id))
        {
            files.discard_in_background(dir, deletion.accepted + FILE_REMOVAL_WAIT);
        } else {
            // Without its mark, the list would bring the topic back.
            files.discard(&dir);
        }
        deletion.finish(self.space, Ok(()));
    }

    /// Returns the partition's new first offset.
    pub fn delete_records(&self, topic: &Topic, partition: i32, before_offset: i64) -> Result<i64, Refusal> {
        let mut log = topic.partition(partition)?.log()?;
        let (cleanup, end) =
            (topic.rules(partition as usize).cleanup, log.visible_end(Isolation::Uncommitted));
        if !cleanup.delete && cleanup.compact {
            let message =
                "Records cannot be deleted from a topic whose cleanup.policy is compact without delete.";
            return Err(Refusal::new(ErrorCode::PolicyViolation, message));
        }
        let offset = if before_offset == HIGH_WATERMARK { end } else { before_offset };
        if !(0..=end).contains(&offset) {
            let message = format!("Offset {offset} is outside the log, which ends at {end}.");
            return Err(Refusal::new(ErrorCode::OffsetOutOfRange, message));
        }
        log.delete_before(offset)?;
        self.broker.activity.note_change();
        Ok(log.start_offset())
    }
}
