//! Listing a cluster's groups, and saying which ones the list may lack.

use super::GroupType;
use super::coordinator::{check, retry};
use crate::client::connection::Address;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Node, PolledRequest, Target};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::units::count_of;
use crate::common::wire::messages::ListGroupsRequestData;

const OFFSETS_TOPIC: &str = "__consumer_offsets";

#[derive(Debug, Clone, PartialEq)]
pub struct GroupList {
    /// Sorted by id.
    pub groups: Vec<ListedGroup>,
    /// Why some brokers' groups are missing.
    pub gap: Option<ClusterError>,
    visibility: Visibility,
}

/// Kafka leaves the groups that a login may not see out of its list, without an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Visibility {
    All,
    Limited,
    Unknown,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListedGroup {
    pub id: String,
    /// Empty on brokers before Kafka 2.6.
    pub state: String,
    pub group_type: GroupType,
    pub(super) coordinator: Address,
}

impl GroupList {
    /// A sentence for a login that may not see every group.
    pub fn visibility_note(&self) -> Option<&'static str> {
        match self.visibility {
            Visibility::All => None,
            Visibility::Limited => Some(
                "This login sees only the groups that it may describe. To see all of them, it needs the Describe permission on the cluster.",
            ),
            Visibility::Unknown => Some("The cluster does not say whether this login can see every group."),
        }
    }
}

impl Cluster {
    /// One request to each broker, however many groups there are.
    pub fn list_groups(&self) -> Result<GroupList, ClusterError> {
        let answers =
            map_on_threads(&self.list_brokers()?.nodes, Threads::OnePerItem, |node| self.groups_of(node));
        let gap = answers.iter().find_map(|answer| answer.as_ref().err().cloned());
        let mut groups: Vec<ListedGroup> = answers.into_iter().flatten().flatten().collect();
        groups.sort_by(|a, b| a.id.cmp(&b.id));
        groups.dedup_by(|a, b| a.id == b.id);
        let gap = gap.or_else(|| self.groups_without_coordinator());
        if let Some(failure) = gap.as_ref().filter(|_| groups.is_empty()) {
            return Err(failure.clone());
        }
        let visibility = self.group_visibility();
        if groups.is_empty() && visibility == Visibility::Limited {
            return Err(ClusterError::lacking("the Describe permission on the cluster, or on single groups"));
        }
        Ok(GroupList { groups, gap, visibility })
    }

    fn groups_of(&self, node: &Node) -> Result<Vec<ListedGroup>, ClusterError> {
        let listed = retry(|| {
            let request = |_| ListGroupsRequestData::default();
            let response = self.direct.call(Target::Broker(&node.address), 0..=5, request)?;
            check(response.error_code, "the Describe permission on the cluster")?;
            Ok(response.groups)
        });
        let listed = listed.map_err(|error| ClusterError {
            message: format!("Broker {} did not list its groups. {error}", node.id),
            ..error
        })?;
        let groups = listed.into_iter().map(|group| ListedGroup {
            id: group.group_id.to_string(),
            state: group.group_state.to_string(),
            group_type: GroupType::from_name(group.group_type.as_str()),
            coordinator: node.address.clone(),
        });
        Ok(groups.collect())
    }

    /// No broker lists the groups that are stored in a partition without a leader.
    fn groups_without_coordinator(&self) -> Option<ClusterError> {
        // The sandbox keeps its groups elsewhere.
        if self.capabilities().is_local {
            return None;
        }
        self.cache.check_not_denied(&PolledRequest::OffsetsTopic).ok()?;
        let listing = self
            .locate(OFFSETS_TOPIC)
            .inspect_err(|error| self.cache.note_denial(PolledRequest::OffsetsTopic, error));
        let listing = listing.ok()?;
        let offline = Vec::from_iter(listing.topics[0].offline_partitions());
        let message = format!(
            "There is no leader for {} of {OFFSETS_TOPIC}, so the groups stored there cannot be listed. {}",
            count_of(offline.len(), "partition"),
            listing.advice_for(offline.iter().copied())
        );
        (!offline.is_empty()).then(|| ClusterError::new(ErrorKind::Refused, message))
    }

    fn group_visibility(&self) -> Visibility {
        if self.cache.check_not_denied(&PolledRequest::AllGroups).is_err() {
            return Visibility::Limited;
        }
        match self.may_on_cluster("Describe") {
            Some(true) => Visibility::All,
            Some(false) => {
                self.cache.note_denial(
                    PolledRequest::AllGroups,
                    &ClusterError::lacking("the Describe permission on the cluster"),
                );
                Visibility::Limited
            }
            None => Visibility::Unknown,
        }
    }
}
