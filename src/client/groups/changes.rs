//! The changes that can be made to a group.

use super::lag::Depth;
use super::reset::{Move, ResetPlan};
use crate::client::change::{Change, Preview, usual_history_text};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::{OffsetRecord, OffsetsRecord, Undo};
use crate::client::kafka::Cluster;
use crate::common::units::count_of;

#[derive(Clone)]
pub struct ResetOffsets(pub ResetPlan);

pub struct DeleteGroup(pub String);

pub struct DeleteOffsets {
    pub group: String,
    pub topic: String,
}

fn describe_move(step: &Move) -> String {
    let [from, to] = [step.from, step.to]
        .map(|offset| offset.map_or_else(|| "none".to_owned(), |offset| offset.to_string()));
    format!("{}, partition {}: from {from} to {to}", step.topic, step.partition)
}

impl ResetOffsets {
    fn describe_moves(&self) -> String {
        Vec::from_iter(self.0.changed().map(describe_move)).join("; ")
    }
}

impl Change for ResetOffsets {
    fn describe(&self) -> String {
        format!("reset the group {}: {}", self.0.group, self.describe_moves())
    }

    fn question(&self) -> Option<String> {
        Some("Reset these offsets?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let plan = &self.0;
        plan.active_error.clone().map_or(Ok(()), Err)?;
        // A second try after a partial reset would shift some partitions twice, or undo the undo.
        if let Some(shortfall) = &plan.shortfall {
            return Err(ClusterError::refused(format!("{shortfall} No offset was changed.")));
        }
        let line = |step: &Move| match (step.to.is_some() || step.is_deleted, step.note.as_str()) {
            (true, "") => describe_move(step),
            (true, note) => format!("{} ({note})", describe_move(step)),
            (false, note) => format!("{}, partition {} ({note})", step.topic, step.partition),
        };
        let (details, count) = (Vec::from_iter(plan.moves.iter().map(line)), plan.changed().count());
        if count == 0 {
            let group = &plan.group;
            let message = match (details.first(), plan.warnings.first()) {
                (Some(detail), _) => format!("No offset of the group {group} can be reset: {detail}."),
                (None, Some(warning)) => format!("No offset of the group {group} can be reset. {warning}"),
                (None, None) => {
                    format!("The group {group} has no offsets in any topic. Name the topic to reset.")
                }
            };
            return Err(ClusterError::new(ErrorKind::Refused, message));
        }
        let (offsets, changes_nothing) = (count_of(count, "offset"), plan.moves_nothing());
        let place = format!("the group {} in {}", plan.group, cluster.name());
        let summary = if changes_nothing {
            format!("Nothing to change: this reset moves no offset of {place}.")
        } else {
            format!("This resets {offsets} of {place}:")
        };
        let unchanged = plan.moves.len() - count;
        let unchanged =
            (unchanged > 0).then(|| format!("{} will not be reset.", count_of(unchanged, "partition")));
        let warnings =
            plan.warnings.iter().cloned().chain(unchanged).chain(plan.describe_distance()).collect();
        Ok(Preview { details, warnings, changes_nothing, ..Preview::new(summary) })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let count = cluster.apply_reset(&self.0)?;
        Ok(format!("Reset {} of the group {}", count_of(count, "offset"), self.0.group))
    }

    fn undo(&self) -> Undo {
        let record = |step: &Move| OffsetRecord {
            topic: step.topic.clone(),
            partition: step.partition,
            before: step.from,
            after: step.to,
        };
        let partitions = self.0.changed().map(record).collect();
        Undo { offsets: Some(OffsetsRecord { group: self.0.group.clone(), partitions }), ..Undo::default() }
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        let with_moves = outcome.clone().map(|summary| format!("{summary}: {}", self.describe_moves()));
        usual_history_text(&self.describe(), &with_moves)
    }
}

impl Change for DeleteGroup {
    fn describe(&self) -> String {
        format!("delete the group {}", self.0)
    }

    fn question(&self) -> Option<String> {
        Some(format!("Delete the group {}?", self.0))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let group = cluster.idle_group(&self.0)?;
        let offsets = count_of(group.positions.len(), "offset");
        let summary = format!("This deletes the group {} in {}, with {offsets}.", self.0, cluster.name());
        Ok(Preview { warnings: vec![group.deletion_warning()], ..Preview::new(summary) })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        cluster.delete_group(&self.0).map(|()| format!("Deleted the group {}", self.0))
    }
}

impl Change for DeleteOffsets {
    fn describe(&self) -> String {
        format!("delete the offsets of {} in {}", self.group, self.topic)
    }

    fn question(&self) -> Option<String> {
        Some("Delete these offsets?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let Self { group: id, topic } = self;
        let group = cluster.describe_group(id, Depth::Offsets)?;
        group.check_offsets_deletable(topic)?;
        let count = group.positions.iter().filter(|position| position.topic == *topic).count();
        if count == 0 {
            return Err(ClusterError::new(
                ErrorKind::Missing,
                format!("The group {id} has no offsets in {topic}."),
            ));
        }
        let summary = format!(
            "This deletes {} of the group {id} for the topic {topic} in {}.",
            count_of(count, "offset"),
            cluster.name()
        );
        Ok(Preview { warnings: vec![group.deletion_warning()], ..Preview::new(summary) })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        cluster.delete_offsets(&self.group, &self.topic)?;
        Ok(format!("Deleted the offsets of {} in {}", self.group, self.topic))
    }
}
