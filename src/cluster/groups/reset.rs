//! Moving and deleting a group's offsets, and deleting the group.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Depth, Group};
use crate::cluster::direct::Target;
use crate::cluster::{Cluster, ClusterError, Trouble};
use crate::wire::messages::DeleteGroupsRequestData;
use crate::wire::messages::offset_commit_request::*;
use crate::wire::messages::offset_delete_request::*;
use crate::wire::text;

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
    /// `None` leaves the partition alone.
    pub to: Option<i64>,
    pub end: Option<i64>,
    /// Why it is not simply what was asked for.
    pub note: String,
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
                moves.push(Move {
                    topic: topic.name.clone(),
                    partition,
                    from,
                    to,
                    end: log.ok().map(|log| log.end),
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
        let coordinator = self.coordinator_of(id)?;
        let response = self.direct.call(Target::Broker(&coordinator), 2..=8, |_| request)?;
        let mut codes =
            response.topics.iter().flat_map(|topic| &topic.partitions).map(|partition| partition.error_code);
        let refusal =
            codes.find_map(|code| ClusterError::check(code, None, "Read on the group and the topic").err());

        let stored = self
            .committed_by(&coordinator, &[id])
            .and_then(|mut groups| groups.remove(id).ok_or_else(ClusterError::unanswered)?);
        let stored = stored.map_err(ClusterError::unsettled)?;
        let missed = moves
            .iter()
            .filter(|(step, to)| stored.get(&(step.topic.clone(), step.partition)) != Some(to))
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

    pub fn delete_group(&self, id: &str) -> Result<(), ClusterError> {
        self.idle_group(id)?;
        let request = DeleteGroupsRequestData::default().with_groups_names(vec![text(id)]);
        let response = self.direct.call(Target::Broker(&self.coordinator_of(id)?), 0..=2, |_| request)?;
        ClusterError::check(
            response.results.first().ok_or_else(ClusterError::unanswered)?.error_code,
            None,
            "Delete on the group",
        )
    }

    /// An active group allows this for a topic that it no longer reads.
    pub fn delete_offsets(&self, id: &str, topic: &str) -> Result<(), ClusterError> {
        const RIGHT: &str = "Delete on the group and Read on the topic";
        self.check_writable()?;
        let group = self.describe_group(id, Depth::Offsets)?;
        let positions = || group.positions.iter().filter(|position| position.topic == topic);
        if let Some(obstacle) =
            group.obstacle().filter(|_| positions().any(|position| position.owner.is_some()))
        {
            return Err(obstacle);
        }
        let partitions = positions()
            .map(|position| OffsetDeleteRequestPartition::default().with_partition_index(position.partition));
        let asked =
            OffsetDeleteRequestTopic::default().with_name(text(topic)).with_partitions(partitions.collect());
        let request = OffsetDeleteRequestData::default().with_group_id(text(id)).with_topics(vec![asked]);
        let response = self.direct.call(Target::Broker(&self.coordinator_of(id)?), 0..=0, |_| request)?;
        let codes =
            response.topics.iter().flat_map(|topic| &topic.partitions).map(|partition| partition.error_code);
        [response.error_code]
            .into_iter()
            .chain(codes)
            .try_for_each(|code| ClusterError::check(code, None, RIGHT))
    }

    fn idle_group(&self, id: &str) -> Result<Group, ClusterError> {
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
