//! Describing many groups at once. They share their requests, and each can fail alone.

use super::coordinator::{Backoff, Failure, retry};
use super::lag::Depth;
use super::list::ListedGroup;
use super::offsets::Committed;
use super::{Group, GroupType, Member, Position};
use crate::client::connection::Address;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Target};
use crate::client::trends::now_seconds;
use crate::common::parallel::{Threads, map_on_threads};

impl Cluster {
    pub fn describe_group(&self, id: &str, depth: Depth) -> Result<Group, ClusterError> {
        let coordinator = retry(|| self.find_coordinator(id))?;
        // The type only matters for a group that no request can describe.
        let listed = ListedGroup {
            id: id.to_owned(),
            state: String::new(),
            group_type: GroupType::Classic,
            coordinator,
        };
        self.describe_groups(&[listed], depth).pop().ok_or_else(ClusterError::unanswered)?.1
    }

    /// Each group by its id, in no particular order.
    pub fn describe_groups(
        &self,
        listed: &[ListedGroup],
        depth: Depth,
    ) -> Vec<(String, Result<Group, ClusterError>)> {
        let mut described = Vec::new();
        let (mut backoff, mut outcomes) = (Backoff::start(), self.ask_coordinators(listed.to_vec()));
        loop {
            let mut again = Vec::new();
            for (group, outcome) in outcomes {
                match outcome {
                    Err(failure) if backoff.allows_retry(&failure) => again.push(group),
                    outcome => described.push((group.id, outcome.map_err(|failure| failure.error))),
                }
            }
            if again.is_empty() {
                break;
            }
            backoff.pause();
            outcomes = self.ask_new_coordinators(again);
        }
        self.measure(described.iter_mut().filter_map(|(_, group)| group.as_mut().ok()).collect(), depth);
        let positions = described.iter().flat_map(|(_, group)| group).flat_map(|group| &group.positions);
        if let Err(loss) = self.check_not_lost(positions.filter_map(|position| position.log.as_ref().err())) {
            described.iter_mut().for_each(|(_, group)| *group = Err(loss.clone()));
        }
        for group in described.iter().flat_map(|(_, group)| group) {
            // A lag that is not known is not zero.
            if let Some(lag) = group.lag(None).filter(|lag| lag.messages > 0 || !lag.is_partial) {
                self.trends.note_lag(now_seconds(), &group.id, lag.messages);
            }
        }
        described
    }

    fn ask_new_coordinators(&self, groups: Vec<ListedGroup>) -> Vec<(ListedGroup, Result<Group, Failure>)> {
        let (mut located, mut outcomes) = (Vec::new(), Vec::new());
        // Once the cluster is out of reach, every further look-up would only wait for its time-out.
        let mut loss: Option<Failure> = None;
        for group in groups {
            match loss.clone().map_or_else(|| self.find_coordinator(&group.id), Err) {
                Ok(coordinator) => located.push(ListedGroup { coordinator, ..group }),
                Err(failure) => {
                    if matches!(failure.error.kind, ErrorKind::Unreachable | ErrorKind::Login) {
                        loss = Some(failure.clone());
                    }
                    outcomes.push((group, Err(failure)));
                }
            }
        }
        outcomes.extend(self.ask_coordinators(located));
        outcomes
    }

    fn ask_coordinators(&self, groups: Vec<ListedGroup>) -> Vec<(ListedGroup, Result<Group, Failure>)> {
        let mut by_coordinator: Vec<(Address, Vec<ListedGroup>)> = Vec::new();
        for group in groups {
            match by_coordinator.iter_mut().find(|(address, _)| *address == group.coordinator) {
                Some((_, groups)) => groups.push(group),
                None => by_coordinator.push((group.coordinator.clone(), vec![group])),
            }
        }
        let ask = |(address, groups): &(Address, Vec<ListedGroup>)| {
            let outcomes = self.groups_on(Target::Broker(address), groups);
            let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error.into()); groups.len()]);
            Vec::from_iter(groups.iter().cloned().zip(outcomes))
        };
        map_on_threads(&by_coordinator, Threads::OnePerItem, ask).into_iter().flatten().collect()
    }

    /// In the order of `listed`.
    fn groups_on(
        &self,
        coordinator: Target<'_>,
        listed: &[ListedGroup],
    ) -> Result<Vec<Result<Group, Failure>>, ClusterError> {
        let mut groups = self.members_of(coordinator, listed)?;
        let typed =
            Vec::from_iter(groups.values().flatten().map(|group| (group.id.as_str(), group.group_type)));
        let mut offsets = self.offsets_of(coordinator, &typed)?;
        let join = |listed: &ListedGroup| -> Result<Group, Failure> {
            let mut group = groups.remove(&listed.id).ok_or_else(ClusterError::unanswered)??;
            let committed = offsets.remove(&listed.id).ok_or_else(ClusterError::unanswered)??;
            group.positions = positions(&group.members, committed);
            if group.state == "Dead" && group.positions.is_empty() {
                return Err(ClusterError::new(ErrorKind::Missing, "The group does not exist.").into());
            }
            Ok(group)
        };
        Ok(listed.iter().map(join).collect())
    }
}

/// Every partition that has an offset or an owner. Their logs are yet to be measured.
fn positions(members: &[Member], mut known: Committed) -> Vec<Position> {
    for (index, member) in members.iter().enumerate() {
        for (topic, numbers) in &member.assignment {
            for number in numbers {
                let position = known.entry((topic.clone(), *number));
                position.or_insert_with(|| Position::new(topic, *number, None)).owners.push(index);
            }
        }
    }
    known.into_values().collect()
}
