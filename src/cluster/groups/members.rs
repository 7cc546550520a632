//! What a coordinator knows of its groups: members, assignments and committed offsets.

use std::collections::{BTreeMap, HashMap};

use bytes::{Buf, Bytes};

use super::{DESCRIBE_RIGHT, Group, Member, Position, Unread};
use crate::cluster::direct::Target;
use crate::cluster::{Cluster, ClusterError, Trouble};
use crate::connections::Address;
use crate::wire::messages::consumer_protocol_assignment::ConsumerProtocolAssignmentData;
use crate::wire::messages::offset_fetch_request::{OffsetFetchRequestData, OffsetFetchRequestGroup};
use crate::wire::messages::{
    ConsumerGroupDescribeRequestData, DescribeGroupsRequestData, consumer_group_describe_response as modern,
    describe_groups_response as classic,
};
use crate::wire::text;

/// Offsets by topic and partition.
pub(super) type Committed = BTreeMap<(String, i32), i64>;

type ById<T> = HashMap<String, Result<T, ClusterError>>;

impl Cluster {
    pub(super) fn groups_on(
        &self,
        coordinator: &Address,
        ids: &[&str],
    ) -> Vec<(String, Result<Group, ClusterError>)> {
        let mut answers = self
            .members_of(coordinator, ids)
            .and_then(|groups| Ok((groups, self.committed_by(coordinator, ids)?)));
        let mut join = |id: &str| {
            let (groups, offsets) = answers.as_mut().map_err(|error| error.clone())?;
            let mut group = groups.remove(id).ok_or_else(ClusterError::unanswered)??;
            group.positions =
                positions(&group.members, offsets.remove(id).ok_or_else(ClusterError::unanswered)??);
            match group.state.as_str() {
                "Dead" if group.positions.is_empty() => {
                    Err(ClusterError::new(Trouble::Missing, "The group does not exist."))
                }
                _ => Ok(group),
            }
        };
        ids.iter().map(|id| (id.to_string(), join(id))).collect()
    }

    fn members_of(&self, coordinator: &Address, ids: &[&str]) -> Result<ById<Group>, ClusterError> {
        let target = Target::Broker(coordinator);
        let request =
            DescribeGroupsRequestData::default().with_groups(ids.iter().map(|id| text(*id)).collect());
        let described = self.direct.call(target, 0..=5, |_| request)?.groups;
        // The old request calls a group on the new consumer protocol dead.
        let unknown: Vec<_> = described
            .iter()
            .filter(|group| group.group_state.as_str() == "Dead")
            .map(|group| group.group_id.clone())
            .collect();
        let mut groups: ById<Group> =
            described.into_iter().map(|group| (group.group_id.to_string(), from_classic(group))).collect();
        if unknown.is_empty() {
            return Ok(groups);
        }
        match self
            .direct
            .call(target, 0..=1, |_| ConsumerGroupDescribeRequestData::default().with_group_ids(unknown))
        {
            Err(error) if error.trouble == Trouble::NotOffered => {}
            Err(error) => return Err(error),
            Ok(response) => {
                for group in response.groups {
                    match ClusterError::check(group.error_code, None, "Describe on the group and its topics")
                    {
                        Err(error) if matches!(error.trouble, Trouble::Missing | Trouble::NotOffered) => {}
                        outcome => drop(
                            groups.insert(group.group_id.to_string(), outcome.map(|()| from_modern(group))),
                        ),
                    }
                }
            }
        }
        Ok(groups)
    }

    pub(super) fn committed_by(
        &self,
        coordinator: &Address,
        ids: &[&str],
    ) -> Result<ById<Committed>, ClusterError> {
        let target = Target::Broker(coordinator);
        let asked = |id: &&str| OffsetFetchRequestGroup::default().with_group_id(text(*id)).with_topics(None);
        let together = |_| OffsetFetchRequestData::default().with_groups(ids.iter().map(asked).collect());
        let groups = match self.direct.call(target, 8..=8, together) {
            Err(error) if error.trouble == Trouble::NotOffered => {
                return Ok(ids
                    .iter()
                    .map(|id| (id.to_string(), self.committed_by_one(target, id)))
                    .collect());
            }
            answer => answer?.groups,
        };
        let each = groups.into_iter().map(|group| {
            let offsets = group.topics.iter().flat_map(|topic| {
                let stored = topic.partitions.iter().filter(|partition| partition.committed_offset >= 0);
                stored.map(|partition| {
                    ((topic.name.to_string(), partition.partition_index), partition.committed_offset)
                })
            });
            (
                group.group_id.to_string(),
                ClusterError::check(group.error_code, None, DESCRIBE_RIGHT).map(|()| offsets.collect()),
            )
        });
        Ok(each.collect())
    }

    /// For brokers before Kafka 3.0.
    fn committed_by_one(&self, target: Target<'_>, id: &str) -> Result<Committed, ClusterError> {
        let request = OffsetFetchRequestData::default().with_group_id(text(id)).with_topics(None);
        let response = self.direct.call(target, 2..=7, |_| request)?;
        ClusterError::check(response.error_code, None, DESCRIBE_RIGHT)?;
        let offsets = response.topics.iter().flat_map(|topic| {
            let stored = topic.partitions.iter().filter(|partition| partition.committed_offset >= 0);
            stored.map(|partition| {
                ((topic.name.to_string(), partition.partition_index), partition.committed_offset)
            })
        });
        Ok(offsets.collect())
    }
}

/// Every partition that has an offset or an owner. Their logs are yet to be measured.
fn positions(members: &[Member], committed: Committed) -> Vec<Position> {
    let mut known: BTreeMap<_, _> =
        committed.into_iter().map(|(place, offset)| (place, (Some(offset), None))).collect();
    for (index, member) in members.iter().enumerate() {
        for (topic, partitions) in &member.assignment {
            partitions
                .iter()
                .for_each(|number| known.entry((topic.clone(), *number)).or_default().1 = Some(index));
        }
    }
    let position = |((topic, partition), (committed, owner))| Position {
        topic,
        partition,
        committed,
        log: Err(ClusterError::unanswered()),
        owner,
        unread: Unread::Unknown,
    };
    known.into_iter().map(position).collect()
}

fn from_classic(group: classic::DescribedGroup) -> Result<Group, ClusterError> {
    ClusterError::check(group.error_code, None, DESCRIBE_RIGHT)?;
    let is_of_consumers = group.protocol_type.as_str() == "consumer";
    let member = |member: classic::DescribedGroupMember| Member {
        id: member.member_id.to_string(),
        instance_id: member.group_instance_id.map(|id| id.to_string()),
        client_id: member.client_id.to_string(),
        host: member.client_host.as_str().trim_start_matches('/').to_owned(),
        assignment: is_of_consumers.then(|| assigned(member.member_assignment)).flatten().unwrap_or_default(),
    };
    let mut members: Vec<Member> = group.members.into_iter().map(member).collect();
    members.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(Group {
        id: group.group_id.to_string(),
        state: group.group_state.to_string(),
        kind: group.protocol_type.to_string(),
        assignor: group.protocol_data.to_string(),
        members,
        positions: Vec::new(),
    })
}

/// Every version starts as the first does.
fn assigned(mut bytes: Bytes) -> Option<BTreeMap<String, Vec<i32>>> {
    let _version = bytes.try_get_i16().ok()?;
    let topics = ConsumerProtocolAssignmentData::read(&mut bytes, 0).ok()?.assigned_partitions;
    Some(topics.into_iter().map(|given| (given.topic.to_string(), given.partitions)).collect())
}

fn from_modern(group: modern::DescribedGroup) -> Group {
    let member = |member: modern::Member| Member {
        id: member.member_id.to_string(),
        instance_id: member.instance_id.map(|id| id.to_string()),
        client_id: member.client_id.to_string(),
        host: member.client_host.as_str().trim_start_matches('/').to_owned(),
        assignment: (member.assignment.topic_partitions.into_iter())
            .map(|given| (given.topic_name.to_string(), given.partitions))
            .collect(),
    };
    let mut members: Vec<Member> = group.members.into_iter().map(member).collect();
    members.sort_by(|a, b| a.id.cmp(&b.id));
    Group {
        id: group.group_id.to_string(),
        state: group.group_state.to_string(),
        kind: "consumer".to_owned(),
        assignor: group.assignor_name.to_string(),
        members,
        positions: Vec::new(),
    }
}
