//! Repairing a partition whose files are damaged, and reporting the damage.

use std::io;

use super::Broker;
use super::partition::notice;
use super::topic::Topic;

impl Broker {
    /// Repairs the segments in which checks or reads have met damage.
    pub(super) fn repair_partition(&self, topic: &Topic, index: usize) -> io::Result<()> {
        for finding in topic.partitions[index].repair(topic.rules(index), self.now_ms(), &self.is_stopping)? {
            self.files.report(notice(&topic.record.name, index, &finding));
            self.activity.note_change();
        }
        Ok(())
    }

    /// Checks every segment that is due for it, and repairs what that finds.
    pub(super) fn check_partition(&self, topic: &Topic, index: usize) -> io::Result<()> {
        let checks = topic.partitions[index].log()?.due_checks();
        // A damaged segment is marked for the repair.
        for check in checks {
            let _ = check.run();
        }
        self.repair_partition(topic, index)
    }
}
