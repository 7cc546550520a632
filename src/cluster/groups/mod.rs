//! Consumer groups, seen from outside: nothing here joins one.

mod lag;
mod members;
mod reset;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

pub use lag::Depth;
pub use reset::{Reset, ResetPlan, ResetTo};

use super::direct::Target;
use super::listing::on_each;
use super::{Cluster, ClusterError, Trouble};
use crate::connections::Address;
use crate::limits::COORDINATOR_ATTEMPTS_MAX;
use crate::wire::messages::{FindCoordinatorRequestData, ListGroupsRequestData};
use crate::wire::{ErrorCode, text};

const DESCRIBE_RIGHT: &str = "Describe on the group";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GroupList {
    /// Sorted by id.
    pub groups: Vec<ListedGroup>,
    /// Why some brokers' groups are missing.
    pub gap: Option<ClusterError>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListedGroup {
    pub id: String,
    /// Empty on brokers before Kafka 2.6.
    pub state: String,
    coordinator: Address,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Group {
    pub id: String,
    pub state: String,
    /// `consumer`, `connect` and the like. Empty for a group that only stores offsets.
    pub kind: String,
    pub assignor: String,
    pub members: Vec<Member>,
    /// Sorted by topic and partition.
    pub positions: Vec<Position>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    pub assignment: BTreeMap<String, Vec<i32>>,
}

/// Where a group stands in one partition.
#[derive(Debug, Clone, PartialEq)]
pub struct Position {
    pub topic: String,
    pub partition: i32,
    pub committed: Option<i64>,
    /// The offsets that the partition holds, or why they are not known.
    pub log: Result<Range<i64>, ClusterError>,
    /// An index into the group's members.
    pub owner: Option<usize>,
    pub unread: Unread,
}

/// What a look past the committed offset has found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    Unknown,
    /// The login may not read the topic.
    Forbidden,
    /// Only transaction markers or gaps follow.
    Nothing,
    Since {
        timestamp: i64,
    },
}

impl Position {
    /// Where the group would read on, which is later than its offset if retention has passed that.
    pub fn next_offset(&self) -> Option<i64> {
        Some(self.committed?.max(self.log.as_ref().ok()?.start))
    }

    pub fn lag(&self) -> Option<u64> {
        let behind = self.log.as_ref().ok()?.end.saturating_sub(self.next_offset()?).max(0);
        Some(if self.unread == Unread::Nothing { 0 } else { behind as u64 })
    }
}

/// A sum over partitions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Lag {
    pub messages: u64,
    /// Some partitions have messages but no offset, or could not be measured.
    pub is_partial: bool,
    pub oldest_unread: Option<i64>,
    /// Some partitions that lag have not been read, so there may be an older one.
    pub is_age_partial: bool,
}

impl Group {
    /// In one topic, or in all. `None` if the group has no offsets there.
    pub fn lag(&self, topic: Option<&str>) -> Option<Lag> {
        let counted =
            self.positions.iter().filter(|position| topic.is_none_or(|topic| position.topic == topic));
        counted.clone().find(|position| position.committed.is_some())?;
        let counted = counted.filter(|position| {
            position.committed.is_some() || !position.log.as_ref().is_ok_and(Range::is_empty)
        });
        Some(counted.fold(Lag::default(), |sum, position| Lag {
            messages: sum.messages.saturating_add(position.lag().unwrap_or(0)),
            is_partial: sum.is_partial || position.lag().is_none(),
            is_age_partial: sum.is_age_partial
                || position.lag() != Some(0) && !matches!(position.unread, Unread::Since { .. }),
            oldest_unread: match position.unread {
                Unread::Since { timestamp } => Some(sum.oldest_unread.unwrap_or(timestamp).min(timestamp)),
                _ => sum.oldest_unread,
            },
        }))
    }

    pub fn topics(&self) -> Vec<&str> {
        let mut topics: Vec<&str> = self.positions.iter().map(|position| position.topic.as_str()).collect();
        topics.dedup();
        topics
    }

    /// Why its offsets cannot be changed now, if they cannot.
    pub fn obstacle(&self) -> Option<ClusterError> {
        const NAMED_MAX: usize = 5;
        let name = |member: &Member| format!("{} on {}", member.client_id, member.host);
        let mut names: Vec<String> = self.members.iter().take(NAMED_MAX).map(name).collect();
        names.extend(
            (self.members.len() > NAMED_MAX).then(|| format!("{} more", self.members.len() - NAMED_MAX)),
        );
        let message = format!("{} is active: {}. Stop its consumers first.", self.id, names.join(", "));
        (!names.is_empty()).then(|| ClusterError::new(Trouble::Refused, message))
    }
}

impl Cluster {
    /// One request to each broker, however many groups there are.
    pub fn list_groups(&self) -> Result<GroupList, ClusterError> {
        let answers = on_each(&self.list_brokers()?.nodes, |node| {
            let response = self
                .direct
                .call(Target::Broker(&node.address), 0..=5, |_| ListGroupsRequestData::default())?;
            ClusterError::check(response.error_code, None, "Describe on the cluster")?;
            let groups = response.groups.into_iter().map(|group| ListedGroup {
                id: group.group_id.to_string(),
                state: group.group_state.to_string(),
                coordinator: node.address.clone(),
            });
            Ok(groups.collect::<Vec<ListedGroup>>())
        });
        let gap: Option<ClusterError> = answers.iter().find_map(|answer| answer.as_ref().err().cloned());
        let mut groups: Vec<ListedGroup> = answers.into_iter().flatten().flatten().collect();
        groups.sort_by(|a, b| a.id.cmp(&b.id));
        groups.dedup_by(|a, b| a.id == b.id);
        match gap {
            Some(failure) if groups.is_empty() => Err(failure),
            // Kafka leaves out what may not be seen, without a word.
            None if groups.is_empty()
                && self.cluster_rights().is_some_and(|rights| !rights.contains(&"Describe")) =>
            {
                Err(ClusterError::lacking("Describe on the cluster, or on single groups"))
            }
            gap => Ok(GroupList { groups, gap }),
        }
    }

    pub fn describe_group(&self, id: &str, depth: Depth) -> Result<Group, ClusterError> {
        let listed =
            ListedGroup { id: id.to_owned(), state: String::new(), coordinator: self.coordinator_of(id)? };
        self.describe_groups(&[listed], depth).pop().ok_or_else(ClusterError::unanswered)?.1
    }

    /// Each group by its id. They share their requests, and fail alone.
    pub fn describe_groups(
        &self,
        listed: &[ListedGroup],
        depth: Depth,
    ) -> Vec<(String, Result<Group, ClusterError>)> {
        let mut by_coordinator: Vec<(&Address, Vec<&str>)> = Vec::new();
        for group in listed {
            match by_coordinator.iter_mut().find(|(address, _)| **address == group.coordinator) {
                Some((_, ids)) => ids.push(&group.id),
                None => by_coordinator.push((&group.coordinator, vec![&group.id])),
            }
        }
        let described = on_each(&by_coordinator, |(address, ids)| self.groups_on(address, ids));
        let mut described: Vec<_> = described.into_iter().flatten().collect();
        self.measure(described.iter_mut().filter_map(|(_, group)| group.as_mut().ok()).collect(), depth);
        let positions = described.iter().flat_map(|(_, group)| group).flat_map(|group| &group.positions);
        if let Err(loss) = self.check_not_lost(positions.filter_map(|position| position.log.as_ref().err())) {
            described.iter_mut().for_each(|(_, group)| *group = Err(loss.clone()));
        }
        described
    }

    fn coordinator_of(&self, id: &str) -> Result<Address, ClusterError> {
        let mut attempts = 0;
        loop {
            let request = FindCoordinatorRequestData::default().with_key(text(id));
            let response = self.direct.call(Target::AnyBroker, 0..=3, |_| request)?;
            attempts += 1;
            // A new cluster makes its offsets topic on the first such request.
            if ErrorCode::from(response.error_code) == ErrorCode::CoordinatorNotAvailable
                && attempts < COORDINATOR_ATTEMPTS_MAX
            {
                std::thread::sleep(Duration::from_millis(200));
                continue;
            }
            ClusterError::check(response.error_code, None, DESCRIBE_RIGHT)?;
            return Ok(Address { host: response.host.to_string(), port: response.port as u16 });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_without_a_leader_makes_the_total_partial_and_hides_nothing_else() {
        let position = |committed, log, unread| Position {
            topic: "t".into(),
            partition: 0,
            committed,
            log,
            owner: None,
            unread,
        };
        let positions = vec![
            position(Some(2), Ok(5..10), Unread::Since { timestamp: 7 }),
            position(Some(9), Ok(0..10), Unread::Nothing),
            position(None, Ok(0..10), Unread::Unknown),
            position(Some(1), Err(ClusterError::leaderless()), Unread::Unknown),
        ];
        let group = Group { positions, ..Default::default() };
        assert_eq!(
            group.lag(None),
            Some(Lag { messages: 5, is_partial: true, oldest_unread: Some(7), is_age_partial: true })
        );
        assert_eq!(group.lag(Some("other")), None);
    }
}
