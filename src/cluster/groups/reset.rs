//! Moving a group's offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::coordinator::{Failure, check};
use super::{Depth, Group, GroupType};
use crate::cluster::direct::Target;
use crate::cluster::{Cluster, ClusterError, Trouble};
use crate::wire::messages::alter_share_group_offsets_request::*;
use crate::wire::messages::offset_commit_request::*;
use crate::wire::text;

const RESET_RIGHT: &str = "Read on the group and the topic";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResetTo {
    Earliest,
    Latest,
    Time(i64),
    Offset(i64),
    Shift(i64),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reset {
    pub group: String,
    /// `None` is every topic that the group has offsets in.
    pub topic: Option<String>,
    pub partition: Option<i32>,
    pub to: ResetTo,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ResetPlan {
    pub reset: Reset,
    pub moves: Vec<Move>,
    /// Why it cannot be carried out now.
    pub obstacle: Option<ClusterError>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Move {
    pub topic: String,
    pub partition: i32,
    pub from: Option<i64>,
    /// Later than `from` where a share group is done with records past its start offset.
    progress: Option<i64>,
    /// `None` leaves the partition alone.
    pub to: Option<i64>,
    /// The offsets that the partition holds.
    pub log: Option<Range<i64>>,
    /// Why it is not simply what was asked for.
    pub note: String,
}

impl Move {
    /// How many messages it skips, or if negative has read again. Only those in the log count.
    pub fn distance(&self) -> Option<i64> {
        let log = self.log.as_ref()?;
        Some(self.to?.saturating_sub(self.progress?.max(log.start).min(log.end)))
    }
}

/// `at_time` is the first offset at the time asked for, or -1 if there is none.
fn destination(
    to: ResetTo,
    from: Option<i64>,
    log: &Range<i64>,
    at_time: Option<i64>,
) -> (Option<i64>, &'static str) {
    let wanted = match (to, from, at_time) {
        (ResetTo::Earliest, ..) => log.start,
        (ResetTo::Latest, ..) => log.end,
        (ResetTo::Time(_), _, None) => return (None, "Left alone: its leader did not answer"),
        (ResetTo::Time(_), _, Some(..0)) => {
            return (Some(log.end), "Nothing after that time: goes to the end");
        }
        (ResetTo::Time(_), _, Some(offset)) => return (Some(offset), ""),
        (ResetTo::Offset(offset), ..) => offset,
        (ResetTo::Shift(_), None, _) => return (None, "Left alone: no offset to shift"),
        (ResetTo::Shift(by), Some(from), _) => from.saturating_add(by),
    };
    match () {
        () if wanted < log.start => (Some(log.start), "Before the first message: goes to the start"),
        () if wanted > log.end => (Some(log.end), "Past the last message: goes to the end"),
        () => (Some(wanted), ""),
    }
}

fn committed_in(group: &Group) -> BTreeMap<(&str, i32), i64> {
    group
        .positions
        .iter()
        .filter_map(|position| Some(((position.topic.as_str(), position.partition), position.committed?)))
        .collect()
}

impl Cluster {
    /// Changes nothing.
    pub fn plan_reset(&self, reset: &Reset) -> Result<ResetPlan, ClusterError> {
        let group = self.describe_group(&reset.group, Depth::Offsets)?;
        let topics: BTreeSet<&str> =
            reset.topic.as_deref().map_or_else(|| group.topics(), |topic| vec![topic]).into_iter().collect();
        let logs = self.logs(&topics)?;
        let at_time = match reset.to {
            ResetTo::Time(timestamp) => self.offsets(&logs.listing, timestamp.max(0), false).found,
            _ => Default::default(),
        };
        let committed = committed_in(&group);
        let positions =
            BTreeMap::from_iter(group.positions.iter().map(|at| ((at.topic.as_str(), at.partition), at)));
        let mut moves = Vec::new();
        for topic in &logs.listing.topics {
            let numbers = topic.partitions.iter().map(|partition| partition.number);
            for partition in numbers.filter(|number| reset.partition.is_none_or(|only| only == *number)) {
                let from = committed.get(&(topic.name.as_str(), partition)).copied();
                let (log, found) = (
                    logs.of(&topic.name, partition),
                    at_time.get(&topic.name).and_then(|found| found.get(&partition)),
                );
                let (to, note) =
                    match log.as_ref().map(|log| destination(reset.to, from, log, found.copied())) {
                        Ok((to, "")) if from.is_none() => (to, "It has no offset here yet".to_owned()),
                        Ok((to, note)) => (to, note.to_owned()),
                        Err(_) if !logs.has_leader(&topic.name, partition) => {
                            (None, "Left alone: it has no leader".to_owned())
                        }
                        Err(error) => (None, format!("Left alone. {error}")),
                    };
                let position = positions.get(&(topic.name.as_str(), partition));
                moves.push(Move {
                    progress: position.zip(log.as_ref().ok()).and_then(|(at, log)| at.progress_in(log)),
                    topic: topic.name.clone(),
                    partition,
                    from,
                    to,
                    log: log.ok(),
                    note,
                });
            }
        }
        Ok(ResetPlan { reset: reset.clone(), moves, obstacle: group.obstacle() })
    }

    /// Commits the very offsets that were planned, and succeeds only if it reads them back.
    pub fn carry_out_reset(&self, plan: &ResetPlan) -> Result<usize, ClusterError> {
        let id = plan.reset.group.as_str();
        let group = self.idle_group(id)?;
        let moves: Vec<(&Move, i64)> = plan.moves.iter().filter_map(|step| Some((step, step.to?))).collect();
        let committed = committed_in(&group);
        if moves
            .iter()
            .any(|(step, _)| committed.get(&(step.topic.as_str(), step.partition)).copied() != step.from)
        {
            let message = "The group's offsets have moved since the preview, so nothing was changed. Look at the new one.";
            return Err(ClusterError::new(Trouble::Refused, message));
        }
        let sent = self.ask_coordinator(id, |coordinator| match group.group_type {
            GroupType::Share => self.alter_start_offsets(coordinator, id, &moves),
            _ => self.commit_offsets(coordinator, id, &moves),
        });
        let refusal = match sent {
            Err(error) if error.trouble == Trouble::Unreachable => return Err(error),
            sent => sent.err(),
        };
        let stored = self.describe_group(id, Depth::Offsets).map_err(ClusterError::unsettled)?;
        let stored = committed_in(&stored);
        let missed = moves
            .iter()
            .filter(|(step, to)| stored.get(&(step.topic.as_str(), step.partition)) != Some(to))
            .count();
        let mut error = match refusal {
            None if missed == 0 => return Ok(moves.len()),
            None => ClusterError::new(
                Trouble::Refused,
                "Something else commits for this group. Stop it and try again.",
            ),
            Some(refusal) => self.idle_group(id).err().unwrap_or(refusal),
        };
        error.message =
            format!("{missed} of {} offsets do not read back as planned. {}", moves.len(), error.message);
        Err(ClusterError { is_unsettled: missed < moves.len(), ..error })
    }

    fn commit_offsets(
        &self,
        coordinator: Target<'_>,
        id: &str,
        moves: &[(&Move, i64)],
    ) -> Result<(), Failure> {
        let topics = moves.chunk_by(|a, b| a.0.topic == b.0.topic).map(|moves| {
            let partitions = moves.iter().map(|(step, to)| OffsetCommitRequestPartition {
                partition_index: step.partition,
                committed_offset: *to,
                committed_metadata: Some(text("")),
                ..Default::default()
            });
            OffsetCommitRequestTopic::default()
                .with_name(text(&moves[0].0.topic))
                .with_partitions(partitions.collect())
        });
        let request =
            OffsetCommitRequestData::default().with_group_id(text(id)).with_topics(topics.collect());
        let response = self.direct.call(coordinator, 2..=8, |_| request.clone())?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        partitions.try_for_each(|partition| check(partition.error_code, RESET_RIGHT))
    }

    fn alter_start_offsets(
        &self,
        coordinator: Target<'_>,
        id: &str,
        moves: &[(&Move, i64)],
    ) -> Result<(), Failure> {
        let topics = moves.chunk_by(|a, b| a.0.topic == b.0.topic).map(|moves| {
            let partitions = moves.iter().map(|(step, to)| {
                AlterShareGroupOffsetsRequestPartition::default()
                    .with_partition_index(step.partition)
                    .with_start_offset(*to)
            });
            AlterShareGroupOffsetsRequestTopic::default()
                .with_topic_name(text(&moves[0].0.topic))
                .with_partitions(partitions.collect())
        });
        let request = AlterShareGroupOffsetsRequestData::default()
            .with_group_id(text(id))
            .with_topics(topics.collect());
        let response = self.direct.call(coordinator, 0..=0, |_| request.clone())?;
        check(response.error_code, RESET_RIGHT)?;
        let mut partitions = response.responses.iter().flat_map(|topic| &topic.partitions);
        partitions.try_for_each(|partition| check(partition.error_code, RESET_RIGHT))
    }

    pub(super) fn idle_group(&self, id: &str) -> Result<Group, ClusterError> {
        self.check_writable()?;
        let group = self.describe_group(id, Depth::Offsets)?;
        group.obstacle().map_or(Ok(group), Err)
    }
}

#[test]
fn a_destination_stays_within_the_log_and_says_when_it_had_to() {
    let cases = [
        (ResetTo::Earliest, None, Some(5), ""),
        (ResetTo::Latest, None, Some(20), ""),
        (ResetTo::Time(1), Some(8), Some(8), ""),
        (ResetTo::Time(1), Some(-1), Some(20), "Nothing after"),
        (ResetTo::Time(1), None, None, "Left alone"),
        (ResetTo::Offset(99), None, Some(20), "Past the last"),
        (ResetTo::Shift(-3), None, Some(7), ""),
        (ResetTo::Shift(i64::MIN), None, Some(5), "Before the first"),
    ];
    for (to, at_time, expected, note) in cases {
        let found = destination(to, Some(10), &(5..20), at_time);
        assert!(
            found.0 == expected && found.1.starts_with(note) && found.1.is_empty() == note.is_empty(),
            "{to:?}"
        );
    }
}
