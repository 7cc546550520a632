//! A cluster's brokers and topics.

use std::collections::BTreeSet;
use std::ops::Range;

use super::direct::Target;
use super::{Cluster, ClusterError, Trouble};
use crate::configs::{CleanupPolicy, Source};
use crate::connections::Address;
use crate::wire::messages::describe_quorum_request as quorum;
use crate::wire::messages::metadata_request::{MetadataRequestData, MetadataRequestTopic};
use crate::wire::messages::metadata_response::{MetadataResponseData, MetadataResponseTopic};
use crate::wire::text;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listing {
    pub cluster_id: Option<String>,
    /// The broker that takes admin requests. Under KRaft it is picked at random, so only
    /// [`Cluster::list_brokers`] says.
    pub controller: i32,
    pub nodes: Vec<Node>,
    /// Sorted by name.
    pub topics: Vec<Topic>,
    /// Which figures could not be had, and why. The rest stands without them.
    pub gaps: Vec<(&'static str, ClusterError)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub id: i32,
    pub address: Address,
    pub rack: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Topic {
    pub name: String,
    /// Changes when the name is deleted and created again. Zero on old clusters.
    pub id: uuid::Uuid,
    pub is_internal: bool,
    /// Sorted by number.
    pub partitions: Vec<Partition>,
    pub cleanup: Option<Cleanup>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Partition {
    pub number: i32,
    /// -1 while it has none.
    pub leader: i32,
    /// -1 on old clusters.
    pub leader_epoch: i32,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
    pub offsets: Option<Range<i64>>,
    /// Of the leader's copy.
    pub size_bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cleanup {
    pub policy: CleanupPolicy,
    /// Negative means no limit, here and below.
    pub retention_ms: i64,
    pub retention_bytes: i64,
    /// Where each of the two limits is set.
    pub sources: [Source; 2],
}

impl Partition {
    pub fn is_offline(&self) -> bool {
        self.leader < 0
    }

    pub fn is_under_replicated(&self) -> bool {
        self.in_sync.len() < self.replicas.len()
    }

    /// An upper bound: compaction and transaction markers leave gaps between offsets.
    pub fn message_count(&self) -> Option<u64> {
        self.offsets.as_ref().map(|offsets| offsets.end.saturating_sub(offsets.start).max(0) as u64)
    }
}

impl Topic {
    pub fn message_count(&self) -> Option<u64> {
        self.partitions
            .iter()
            .try_fold(0u64, |sum, partition| Some(sum.saturating_add(partition.message_count()?)))
    }

    pub fn size_bytes(&self) -> Option<u64> {
        self.partitions
            .iter()
            .try_fold(0u64, |sum, partition| Some(sum.saturating_add(partition.size_bytes?)))
    }

    pub fn fullest_partition_bytes(&self) -> Option<u64> {
        self.partitions.iter().filter_map(|partition| partition.size_bytes).max()
    }
}

impl Listing {
    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.binary_search_by(|topic| topic.name.as_str().cmp(name)).ok().map(|at| &self.topics[at])
    }

    /// Takes over the figures that `other` has for the same topics, and its gaps.
    pub fn keep_figures_of(&mut self, other: &Self) {
        self.gaps.clone_from(&other.gaps);
        for topic in &mut self.topics {
            let Some(known) = other.topic(&topic.name).filter(|known| known.id == topic.id) else { continue };
            topic.cleanup = known.cleanup;
            for (partition, known) in topic.partitions.iter_mut().zip(&known.partitions) {
                (partition.offsets, partition.size_bytes) = (known.offsets.clone(), known.size_bytes);
            }
        }
    }

    pub(super) fn address_of(&self, node: i32) -> Option<&Address> {
        self.nodes.iter().find(|known| known.id == node).map(|known| &known.address)
    }
}

impl Cluster {
    /// Without figures.
    pub fn list(&self) -> Result<Listing, ClusterError> {
        let listing = Listing { controller: -1, ..listing_from(self.metadata(None)?) };
        self.session.acquaintance.lock().spare_brokers =
            listing.nodes.iter().map(|node| node.address.clone()).collect();
        Ok(listing)
    }

    /// A listing of those of these topics that exist and may be seen.
    pub(super) fn list_only(&self, topics: &BTreeSet<&str>) -> Result<Listing, ClusterError> {
        let asked = topics.iter().map(|name| MetadataRequestTopic::default().with_name(Some(text(*name))));
        let mut listing = listing_from(self.metadata(Some(asked.collect()))?);
        listing.topics.retain(|topic| topics.contains(topic.name.as_str()) && !topic.partitions.is_empty());
        Ok(listing)
    }

    /// The node that leads the cluster, which under KRaft need not be a broker.
    pub fn controller(&self) -> Result<i32, ClusterError> {
        let log = quorum::TopicData::default()
            .with_topic_name(text("__cluster_metadata"))
            .with_partitions(vec![Default::default()]);
        let response = match self.direct.call(Target::AnyBroker, 0..=1, |_| {
            quorum::DescribeQuorumRequestData::default().with_topics(vec![log])
        }) {
            Err(error) if error.trouble == Trouble::NotOffered => return Ok(self.list_brokers()?.controller),
            answer => answer?,
        };
        ClusterError::check(response.error_code, None, "Describe on the cluster")?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        Ok(partitions
            .find(|partition| partition.error_code == 0)
            .ok_or_else(ClusterError::unanswered)?
            .leader_id)
    }

    /// Without topics.
    pub fn list_brokers(&self) -> Result<Listing, ClusterError> {
        Ok(listing_from(self.metadata(Some(Vec::new()))?))
    }

    /// Tells a broker that is down from a cluster that was lost between two requests of one look.
    /// The second is a failure of the whole, so that a screen keeps what it last saw.
    pub fn check_not_lost<'a>(
        &self,
        gaps: impl IntoIterator<Item = &'a ClusterError>,
    ) -> Result<(), ClusterError> {
        if gaps.into_iter().any(|gap| gap.trouble == Trouble::Unreachable) {
            self.list_brokers()?;
        }
        Ok(())
    }

    /// A listing that holds just this topic. Looking never creates it.
    pub fn locate(&self, topic: &str) -> Result<Listing, ClusterError> {
        let response =
            self.metadata(Some(vec![MetadataRequestTopic::default().with_name(Some(text(topic)))]))?;
        for asked in response
            .topics
            .iter()
            .filter(|asked| asked.name.as_ref().is_some_and(|name| name.as_str() == topic))
        {
            ClusterError::check(asked.error_code, None, "Describe on the topic")?;
        }
        let mut listing = listing_from(response);
        listing.topics.retain(|listed| listed.name == topic);
        if listing.topics.is_empty() {
            return Err(ClusterError::new(
                Trouble::Missing,
                "There is no such topic. It may have been deleted.",
            ));
        }
        Ok(listing)
    }

    fn metadata(
        &self,
        topics: Option<Vec<MetadataRequestTopic>>,
    ) -> Result<MetadataResponseData, ClusterError> {
        self.direct.call(Target::AnyBroker, 1..=12, |version| match version {
            4.. => MetadataRequestData { topics, allow_auto_topic_creation: false, ..Default::default() },
            // Here naming a topic may create it, so ask for all.
            _ => MetadataRequestData::default().with_topics(topics.filter(Vec::is_empty)),
        })
    }
}

/// Side by side, so that one broker that is down costs one time-out and not one each.
pub(super) fn on_each<N: Sync, T: Send>(nodes: &[N], ask: impl Fn(&N) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let asking: Vec<_> = nodes.iter().map(|node| scope.spawn(|| ask(node))).collect();
        asking.into_iter().filter_map(|thread| thread.join().ok()).collect()
    })
}

fn listing_from(response: MetadataResponseData) -> Listing {
    let mut nodes: Vec<Node> = response
        .brokers
        .iter()
        .map(|broker| Node {
            id: broker.node_id,
            address: Address { host: broker.host.to_string(), port: broker.port as u16 },
            rack: broker.rack.as_ref().map(ToString::to_string),
        })
        .collect();
    nodes.sort_by_key(|node| node.id);
    let mut topics: Vec<Topic> = response.topics.into_iter().filter_map(topic_from).collect();
    topics.sort_by(|a, b| a.name.cmp(&b.name));
    let cluster_id = response.cluster_id.map(|id| id.to_string());
    Listing { cluster_id, controller: response.controller_id, nodes, topics, gaps: Vec::new() }
}

fn topic_from(topic: MetadataResponseTopic) -> Option<Topic> {
    let mut partitions: Vec<Partition> = (topic.partitions.into_iter())
        .map(|partition| Partition {
            number: partition.partition_index,
            leader: partition.leader_id,
            leader_epoch: partition.leader_epoch,
            replicas: partition.replica_nodes,
            in_sync: partition.isr_nodes,
            offsets: None,
            size_bytes: None,
        })
        .collect();
    partitions.sort_by_key(|partition| partition.number);
    Some(Topic {
        name: topic.name?.to_string(),
        id: topic.topic_id.into(),
        is_internal: topic.is_internal,
        partitions,
        cleanup: None,
    })
}
