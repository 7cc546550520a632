//! Moving a group's offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::coordinator::{Failure, check};
use super::lag::Depth;
use super::{Group, GroupType};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::OffsetsRecord;
use crate::client::kafka::{Cluster, Target, Topic};
use crate::common::units::{count_of, format_count};
use crate::common::wire::messages::alter_share_group_offsets_request::*;
use crate::common::wire::messages::offset_commit_request::*;
use crate::common::wire::text;

const RESET_PERMISSION: &str = "the Read permission on the group and the topic";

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
    pub group: String,
    pub moves: Vec<Move>,
    pub warnings: Vec<String>,
    /// Set if the offsets of some partitions could not be read. Only the reset dialog goes on without them.
    pub shortfall: Option<String>,
    /// Set if the group has members, which prevents the reset.
    pub active_error: Option<ClusterError>,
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
    /// The committed offset is deleted, as when a reset that first set it is undone.
    pub is_deleted: bool,
    /// The offsets that the partition holds.
    pub log: Option<Range<i64>>,
    /// Why the new offset is not exactly what was requested.
    pub note: String,
}

impl Move {
    /// How many messages are skipped, or if negative are read again. Only messages in the log count.
    pub fn distance(&self) -> Option<i64> {
        let log = self.log.as_ref()?;
        Some(self.to?.saturating_sub(self.progress?.max(log.start).min(log.end)))
    }
}

impl ResetPlan {
    /// The partitions that are not left alone.
    pub fn changed(&self) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(|step| step.to.is_some() || step.is_deleted)
    }

    /// Whether every offset that can be reset is at its destination already.
    pub fn moves_nothing(&self) -> bool {
        self.changed().all(|step| step.to == step.from && step.distance().unwrap_or(0) == 0)
    }

    /// How many messages will be read again, and how many skipped. `None` if there are none.
    pub fn describe_distance(&self) -> Option<String> {
        let distances = || self.moves.iter().filter_map(|step| step.distance().map(i128::from));
        let effects = [(-1, "read again"), (1, "skipped")].into_iter().filter_map(|(sign, effect)| {
            let count = distances().map(|distance| (distance * sign).max(0)).sum::<i128>();
            let noun = if count == 1 { "message" } else { "messages" };
            (count > 0).then(|| format!("{} {noun} will be {effect}.", format_count(count)))
        });
        let mut sentences = Vec::from_iter(effects);
        if sentences.is_empty() {
            return None;
        }
        let uncounted = self.changed().filter(|step| step.from.is_none()).count();
        sentences.extend((uncounted > 0).then(|| {
            format!("This leaves out {} with no committed offset yet.", count_of(uncounted, "partition"))
        }));
        Some(sentences.join(" "))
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
        (ResetTo::Time(_), _, None) => return (None, "Left alone: the partition's leader did not answer"),
        (ResetTo::Time(_), _, Some(..0)) => {
            return (Some(log.end), "Nothing after that time, so it moves to the end");
        }
        (ResetTo::Time(_), _, Some(offset)) => return (Some(offset), ""),
        (ResetTo::Offset(offset), ..) => offset,
        (ResetTo::Shift(_), None, _) => return (None, "Left alone: no offset to shift"),
        (ResetTo::Shift(by), Some(from), _) => from.saturating_add(by),
    };
    if wanted < log.start {
        (Some(log.start), "Before the first message, so it moves to the start")
    } else if wanted > log.end {
        (Some(log.end), "Past the last message, so it moves to the end")
    } else {
        (Some(wanted), "")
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
        let time = if let ResetTo::Time(ms) = reset.to { Some(ms) } else { None };
        let wanted = |_: &str, partition: i32| {
            reset.partition.is_none_or(|only| only == partition).then_some(reset.to)
        };
        let mut plan = self.plan_moves(&group, &topics, time, wanted)?;
        if let Some(topic) = reset.topic.as_ref().filter(|_| plan.moves.is_empty()) {
            let message = match (self.locate(topic), reset.partition) {
                (Err(error), _) if error.kind != ErrorKind::Missing => return Err(error),
                (Ok(_), Some(partition)) => {
                    format!("The topic {topic} has no partition {partition}. Partitions are numbered from 0.")
                }
                _ => format!("There is no topic named {topic}. Check its name."),
            };
            return Err(ClusterError::new(ErrorKind::Refused, message));
        }
        if time.is_some_and(|ms| ms > jiff::Timestamp::now().as_millisecond()) {
            plan.warnings.push(
                "That time is in the future, so the group will skip every message that exists now."
                    .to_owned(),
            );
        }
        Ok(plan)
    }

    /// Plans to put back the offsets from before a reset. Changes nothing.
    pub fn plan_restore(&self, record: &OffsetsRecord) -> Result<ResetPlan, ClusterError> {
        let group = self.describe_group(&record.group, Depth::Offsets)?;
        let records = BTreeMap::from_iter(
            record.partitions.iter().map(|old| ((old.topic.as_str(), old.partition), old)),
        );
        let topics = records.keys().map(|(topic, _)| *topic).collect();
        let wanted = |topic: &str, partition: i32| {
            Some(records.get(&(topic, partition))?.before.map_or(ResetTo::Shift(0), ResetTo::Offset))
        };
        let mut plan = self.plan_moves(&group, &topics, None, wanted)?;
        let missing = record.partitions.len().saturating_sub(plan.moves.len());
        if missing > 0 {
            plan.warnings.push(format!("Offsets cannot be restored in {}: the topic has been deleted, or this login may not describe it.", count_of(missing, "partition")));
        }
        let mut has_moved_on = false;
        for step in &mut plan.moves {
            let Some(old) = records.get(&(step.topic.as_str(), step.partition)) else { continue };
            has_moved_on |= step.from != old.after;
            if old.before.is_none() {
                // Kafka deletes a share group's offsets only for a whole topic.
                step.is_deleted = step.from.is_some() && group.group_type != GroupType::Share;
                let effect = if step.is_deleted { "Deleted" } else { "Left alone" };
                (step.to, step.note) =
                    (None, format!("{effect}: the group had no offset here before the reset"));
            }
        }
        if has_moved_on {
            plan.warnings.push("The group's offsets have changed since the reset.".to_owned());
        }
        if plan.moves.iter().any(|step| step.is_deleted) {
            plan.warnings.push("Where an offset is deleted, consumers start at the position that their auto.offset.reset gives.".to_owned());
        }
        Ok(plan)
    }

    /// `wanted` gives each partition's destination, or `None` to leave it out. `time` is that of [`ResetTo::Time`].
    fn plan_moves(
        &self,
        group: &Group,
        topics: &BTreeSet<&str>,
        time: Option<i64>,
        wanted: impl Fn(&str, i32) -> Option<ResetTo>,
    ) -> Result<ResetPlan, ClusterError> {
        let logs = self.logs(topics)?;
        let at_time = time.map(|ms| self.offsets(&logs.listing, ms.max(0), false)).unwrap_or_default();
        let committed = committed_in(group);
        let positions =
            BTreeMap::from_iter(group.positions.iter().map(|at| ((at.topic.as_str(), at.partition), at)));
        let (mut moves, mut failures) = (Vec::new(), BTreeMap::new());
        for topic in &logs.listing.topics {
            let numbers = topic.partitions.iter().map(|partition| partition.number);
            for (partition, goal) in numbers.filter_map(|number| Some((number, wanted(&topic.name, number)?)))
            {
                let from = committed.get(&(topic.name.as_str(), partition)).copied();
                let (log, found) = (
                    logs.of(&topic.name, partition),
                    at_time.found.get(&topic.name).and_then(|found| found.get(&partition)),
                );
                let (to, note) = match log.as_ref().map(|log| destination(goal, from, log, found.copied())) {
                    Ok((to, "")) if from.is_none() => (to, "The group has no offset here yet".to_owned()),
                    Ok((to, note)) => (to, note.to_owned()),
                    Err(_) if !logs.has_leader(&topic.name, partition) => {
                        (None, "Left alone: the partition has no leader".to_owned())
                    }
                    Err(error) => (None, format!("Left alone. {error}")),
                };
                let failure = match (goal, &log) {
                    // Neither needs a leader. An undo asks for a shift by 0 where it deletes the offset.
                    (ResetTo::Shift(by), _) if by == 0 || from.is_none() => None,
                    (_, Err(error)) => Some(error.clone()),
                    (ResetTo::Time(_), _) if found.is_none() => Some(
                        at_time
                            .failure
                            .clone()
                            .unwrap_or_else(|| logs.listing.leaderless_in(topic, partition)),
                    ),
                    _ => None,
                };
                failures.extend(failure.map(|failure| ((topic.name.clone(), partition), failure)));
                let position = positions.get(&(topic.name.as_str(), partition));
                moves.push(Move {
                    progress: position.zip(log.as_ref().ok()).and_then(|(at, log)| at.progress_in(log)),
                    topic: topic.name.clone(),
                    partition,
                    from,
                    to,
                    is_deleted: false,
                    log: log.ok(),
                    note,
                });
            }
        }
        let shortfall = failures.values().next().map(|first| {
            let mut failed = logs.listing.clone();
            for Topic { name, partitions, .. } in &mut failed.topics {
                partitions.retain(|partition| failures.contains_key(&(name.clone(), partition.number)));
            }
            let reason = failed.outage().unwrap_or_else(|| first.clone());
            format!("{} cannot be reset now. {reason}", count_of(failures.len(), "partition"))
        });
        Ok(ResetPlan {
            shortfall,
            group: group.id.clone(),
            moves,
            warnings: Vec::new(),
            active_error: group.active_error(),
        })
    }

    /// Commits exactly the offsets that were planned, and succeeds only if it reads them back.
    pub fn apply_reset(&self, plan: &ResetPlan) -> Result<usize, ClusterError> {
        let id = plan.group.as_str();
        let group = self.idle_group(id)?;
        let moves: Vec<(&Move, i64)> = plan.moves.iter().filter_map(|step| Some((step, step.to?))).collect();
        let committed = committed_in(&group);
        if plan
            .changed()
            .any(|step| committed.get(&(step.topic.as_str(), step.partition)).copied() != step.from)
        {
            let message = "The group's offsets have moved since the preview, so nothing was changed. Preview the change again.";
            return Err(ClusterError::new(ErrorKind::Refused, message));
        }
        let deleted = Vec::from_iter(plan.moves.iter().filter(|step| step.is_deleted));
        let sent = self.ask_coordinator(id, |coordinator| match group.group_type {
            _ if moves.is_empty() => Ok(()),
            GroupType::Share => self.alter_start_offsets(coordinator, id, &moves),
            _ => {
                let offsets = moves.iter().map(|(step, to)| (step.topic.as_str(), step.partition, *to));
                self.commit_offsets(coordinator, id, &Vec::from_iter(offsets))
            }
        });
        let refusal = match sent {
            Err(error) if error.kind == ErrorKind::Unreachable => return Err(error),
            sent => sent.err(),
        };
        let stored = self.describe_group(id, Depth::Offsets).map_err(ClusterError::unsettled)?;
        let stored = committed_in(&stored);
        let missed = moves
            .iter()
            .filter(|(step, to)| stored.get(&(step.topic.as_str(), step.partition)) != Some(to))
            .count();
        let mut error = match refusal {
            None if missed == 0 => {
                let mut has_changed = !moves.is_empty();
                for steps in deleted.chunk_by(|a, b| a.topic == b.topic) {
                    let (topic, partitions) =
                        (&steps[0].topic, Vec::from_iter(steps.iter().map(|step| step.partition)));
                    self.ask_coordinator(id, |coordinator| {
                        self.delete_committed_offsets(coordinator, id, topic, &partitions)
                    })
                    .map_err(|error| if has_changed { error.unsettled() } else { error })?;
                    has_changed = true;
                }
                return Ok(moves.len() + deleted.len());
            }
            None => ClusterError::new(
                ErrorKind::Refused,
                "Another client is committing offsets for this group. Stop it and try again.",
            ),
            Some(refusal) => self.idle_group(id).err().unwrap_or(refusal),
        };
        error.message =
            format!("{missed} of {} offsets were not set as planned. {}", moves.len(), error.message);
        Err(ClusterError { is_unsettled: missed < moves.len(), ..error })
    }

    /// Makes a group by committing these offsets, by partition. A group that exists is left alone.
    pub fn create_group(
        &self,
        id: &str,
        topic: &str,
        offsets: &BTreeMap<i32, i64>,
    ) -> Result<(), ClusterError> {
        match self.describe_group(id, Depth::Offsets) {
            Err(error) if error.kind == ErrorKind::Missing => {}
            described => return described.map(drop),
        }
        let offsets = Vec::from_iter(offsets.iter().map(|(partition, offset)| (topic, *partition, *offset)));
        self.ask_coordinator(id, |coordinator| self.commit_offsets(coordinator, id, &offsets))
    }

    /// Each offset follows its topic and partition.
    fn commit_offsets(
        &self,
        coordinator: Target<'_>,
        id: &str,
        offsets: &[(&str, i32, i64)],
    ) -> Result<(), Failure> {
        let topics = offsets.chunk_by(|a, b| a.0 == b.0).map(|offsets| {
            let partitions = offsets.iter().map(|(_, partition, offset)| OffsetCommitRequestPartition {
                partition_index: *partition,
                committed_offset: *offset,
                committed_metadata: Some(text("")),
                ..Default::default()
            });
            OffsetCommitRequestTopic::default()
                .with_name(text(offsets[0].0))
                .with_partitions(partitions.collect())
        });
        let request =
            OffsetCommitRequestData::default().with_group_id(text(id)).with_topics(topics.collect());
        let response = self.direct.call(coordinator, 2..=8, |_| request.clone())?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        partitions.try_for_each(|partition| check(partition.error_code, RESET_PERMISSION))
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
        check(response.error_code, RESET_PERMISSION)?;
        let mut partitions = response.responses.iter().flat_map(|topic| &topic.partitions);
        partitions.try_for_each(|partition| check(partition.error_code, RESET_PERMISSION))
    }

    pub(super) fn idle_group(&self, id: &str) -> Result<Group, ClusterError> {
        let group = self.describe_group(id, Depth::Offsets)?;
        group.active_error().map_or(Ok(group), Err)
    }
}

#[test]
fn a_destination_outside_the_log_is_clamped_with_a_note() {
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
