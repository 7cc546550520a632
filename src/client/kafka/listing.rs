//! A cluster's brokers and topics.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Cluster;
use super::direct::{Target, api_versions_request};
use crate::client::connection::Address;
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::configs::{CleanupPolicy, Source};
use crate::common::units::{count_of, format_size};
use crate::common::wire::messages::describe_quorum_request as quorum;
use crate::common::wire::messages::metadata_request::{MetadataRequestData, MetadataRequestTopic};
use crate::common::wire::messages::metadata_response::{MetadataResponseData, MetadataResponseTopic};
use crate::common::wire::text;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listing {
    pub cluster_id: Option<String>,
    /// The broker that handles admin requests. Under KRaft, Metadata names a random broker, so only
    /// [`Cluster::list_brokers`] sets this.
    pub controller: i32,
    pub nodes: Vec<Node>,
    /// Sorted by name.
    pub topics: Vec<Topic>,
    /// The figures that could not be fetched, each with the reason. The rest of the listing is still valid.
    pub gaps: Vec<(&'static str, ClusterError)>,
    /// The brokers that the cluster still counts as alive, but that did not answer. By id, with the reason.
    pub unresponsive: BTreeMap<i32, ClusterError>,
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
    pub min_in_sync: Option<usize>,
    /// The topic's offsets, sizes and retention are from an earlier refresh.
    pub has_old_figures: bool,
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
    /// The replicas that a move is filling.
    pub adding: Vec<i32>,
    pub offsets: Option<Range<i64>>,
    /// The size of the leader's replica.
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

/// A figure over a topic's partitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Figure {
    pub value: u64,
    /// Some partitions could not be measured, so the true value may be higher.
    pub is_partial: bool,
}

impl Partition {
    pub fn is_offline(&self) -> bool {
        self.leader < 0
    }

    pub fn is_under_replicated(&self) -> bool {
        self.out_of_sync().next().is_some()
    }

    /// A replica that a move has yet to fill is no sign of trouble, and does not count.
    pub fn out_of_sync(&self) -> impl Iterator<Item = i32> {
        self.replicas.iter().copied().filter(|id| !self.in_sync.contains(id) && !self.adding.contains(id))
    }

    /// An upper bound: compaction and transaction markers leave gaps between offsets.
    pub fn message_count(&self) -> Option<u64> {
        self.offsets.as_ref().map(|offsets| offsets.end.saturating_sub(offsets.start).max(0) as u64)
    }
}

impl Topic {
    pub fn partition(&self, number: i32) -> Option<&Partition> {
        self.partitions.binary_search_by_key(&number, |one| one.number).ok().map(|at| &self.partitions[at])
    }

    /// A partition that is being moved has more replicas for a while, so this is the least.
    pub fn replication_factor(&self) -> Option<usize> {
        self.partitions.iter().map(|partition| partition.replicas.len()).min()
    }

    /// `None` unless every partition has been measured, here and below.
    pub fn message_count(&self) -> Option<u64> {
        self.known_messages().filter(|figure| !figure.is_partial).map(|figure| figure.value)
    }

    pub fn size_bytes(&self) -> Option<u64> {
        self.known_bytes().filter(|figure| !figure.is_partial).map(|figure| figure.value)
    }

    pub fn known_messages(&self) -> Option<Figure> {
        self.figure(Partition::message_count, u64::saturating_add)
    }

    pub fn known_bytes(&self) -> Option<Figure> {
        self.figure(|partition| partition.size_bytes, u64::saturating_add)
    }

    pub fn fullest_partition_bytes(&self) -> Option<Figure> {
        self.figure(|partition| partition.size_bytes, u64::max)
    }

    /// Describes the topic's partitions, messages and size, for a preview.
    pub fn contents(&self) -> Vec<String> {
        let size = self.known_bytes().map(|bytes| bytes.in_words(format_size));
        let messages = match self.known_messages() {
            Some(count) => count.in_words(|count| count_of(count, "message")),
            None => "an unknown number of messages".to_owned(),
        };
        [count_of(self.partitions.len(), "partition"), messages].into_iter().chain(size).collect()
    }

    /// `None` if no partition has been measured.
    fn figure(&self, of: impl Fn(&Partition) -> Option<u64>, combine: fn(u64, u64) -> u64) -> Option<Figure> {
        let value = self.partitions.iter().filter_map(&of).reduce(combine)?;
        Some(Figure { value, is_partial: self.partitions.iter().any(|partition| of(partition).is_none()) })
    }
}

impl Figure {
    pub fn in_words(self, format: impl FnOnce(u64) -> String) -> String {
        format!("{}{}", if self.is_partial { "at least " } else { "" }, format(self.value))
    }
}

impl Listing {
    /// A sentence for each reason why figures are missing.
    pub fn describe_gaps(&self) -> Vec<String> {
        let outage = self.describe_unresponsive().zip(self.unresponsive.values().next());
        let outage = outage
            .map(|(outage, reason)| format!("{outage}, so some figures are missing or partial. {reason}"));
        outage
            .into_iter()
            .chain(self.other_gaps().map(|(what, reason)| format!("{what} are missing. {reason}")))
            .collect()
    }

    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.binary_search_by(|topic| topic.name.as_str().cmp(name)).ok().map(|at| &self.topics[at])
    }

    /// Copies the gaps of `other`, and its figures for the topics that both listings have.
    pub fn keep_figures_of(&mut self, other: &Self) {
        self.gaps.clone_from(&other.gaps);
        self.unresponsive.clone_from(&other.unresponsive);
        self.unresponsive.retain(|id, _| self.nodes.iter().any(|node| node.id == *id));
        for topic in &mut self.topics {
            let Some(known) = other.topic(&topic.name).filter(|known| known.id == topic.id) else { continue };
            (topic.cleanup, topic.has_old_figures) = (known.cleanup, known.has_old_figures);
            topic.min_in_sync = known.min_in_sync;
            for (partition, known) in topic.partitions.iter_mut().zip(&known.partitions) {
                (partition.offsets, partition.size_bytes) = (known.offsets.clone(), known.size_bytes);
                partition.adding.clone_from(&known.adding);
            }
        }
    }

    pub fn mark_figures_old(&mut self) {
        for topic in &mut self.topics {
            topic.has_old_figures =
                topic.cleanup.is_some() || topic.known_messages().is_some() || topic.known_bytes().is_some();
        }
    }

    /// Returns a text such as "Broker 3 is not answering", or `None` if all brokers answer.
    pub fn describe_unresponsive(&self) -> Option<String> {
        let ids = Vec::from_iter(self.unresponsive.keys().map(ToString::to_string));
        match &ids[..] {
            [] => None,
            [only] => Some(format!("Broker {only} is not answering")),
            [others @ .., last] => {
                Some(format!("Brokers {} and {last} are not answering", others.join(", ")))
            }
        }
    }

    /// The gaps that are not explained by an unresponsive broker.
    pub fn other_gaps(&self) -> impl Iterator<Item = &(&'static str, ClusterError)> {
        self.gaps
            .iter()
            .filter(|(_, reason)| self.unresponsive.is_empty() || reason.kind != ErrorKind::Unreachable)
    }

    pub(in crate::client) fn address_of(&self, node: i32) -> Option<&Address> {
        self.nodes.iter().find(|known| known.id == node).map(|known| &known.address)
    }
}

impl Cluster {
    /// Lists brokers and topics, without offsets, sizes or retention.
    pub fn list(&self) -> Result<Listing, ClusterError> {
        let listing = Listing { controller: -1, ..listing_from(self.metadata(None)?) };
        self.session.known_cluster.lock().known_brokers =
            listing.nodes.iter().map(|node| node.address.clone()).collect();
        Ok(listing)
    }

    /// Lists only the given topics, leaving out those that do not exist or that the login may not describe.
    pub(in crate::client) fn list_only(&self, topics: &BTreeSet<&str>) -> Result<Listing, ClusterError> {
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
            Err(error) if error.kind == ErrorKind::NotOffered => return Ok(self.list_brokers()?.controller),
            answer => answer?,
        };
        ClusterError::check(response.error_code, None, "the Describe permission on the cluster")?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        Ok(partitions
            .find(|partition| partition.error_code == 0)
            .ok_or_else(ClusterError::unanswered)?
            .leader_id)
    }

    /// Checks that the broker answers at the address that it advertises.
    pub(in crate::client) fn ping(&self, node: &Node) -> Result<(), ClusterError> {
        self.direct.call(Target::Broker(&node.address), 0..=4, api_versions_request)?;
        Ok(())
    }

    /// Lists the brokers, without any topics.
    pub fn list_brokers(&self) -> Result<Listing, ClusterError> {
        Ok(listing_from(self.metadata(Some(Vec::new()))?))
    }

    /// Fails if the gaps were caused by losing the whole cluster during a refresh, and not just one broker.
    /// A screen then keeps its last data.
    pub fn check_not_lost<'a>(
        &self,
        gaps: impl IntoIterator<Item = &'a ClusterError>,
    ) -> Result<(), ClusterError> {
        if gaps.into_iter().any(|gap| gap.kind == ErrorKind::Unreachable) {
            self.list_brokers()?;
        }
        Ok(())
    }

    /// Lists just this topic, and never causes it to be created.
    pub fn locate(&self, topic: &str) -> Result<Listing, ClusterError> {
        let response =
            self.metadata(Some(vec![MetadataRequestTopic::default().with_name(Some(text(topic)))]))?;
        for asked in response
            .topics
            .iter()
            .filter(|asked| asked.name.as_ref().is_some_and(|name| name.as_str() == topic))
        {
            ClusterError::check(asked.error_code, None, "the Describe permission on the topic")?;
        }
        let mut listing = listing_from(response);
        listing.topics.retain(|listed| listed.name == topic);
        if listing.topics.is_empty() {
            return Err(ClusterError::no_such_topic("There is no such topic. It may have been deleted."));
        }
        Ok(listing)
    }

    fn metadata(
        &self,
        topics: Option<Vec<MetadataRequestTopic>>,
    ) -> Result<MetadataResponseData, ClusterError> {
        self.direct.call(Target::AnyBroker, 1..=12, |version| match version {
            4.. => MetadataRequestData { topics, allow_auto_topic_creation: false, ..Default::default() },
            // In these versions, naming a topic may create it, so ask for all topics.
            _ => MetadataRequestData::default().with_topics(topics.filter(Vec::is_empty)),
        })
    }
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
    Listing { cluster_id, controller: response.controller_id, nodes, topics, ..Default::default() }
}

fn topic_from(topic: MetadataResponseTopic) -> Option<Topic> {
    let mut partitions: Vec<Partition> = (topic.partitions.into_iter())
        .map(|partition| Partition {
            number: partition.partition_index,
            leader: partition.leader_id,
            leader_epoch: partition.leader_epoch,
            replicas: partition.replica_nodes,
            in_sync: partition.isr_nodes,
            adding: Vec::new(),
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
        min_in_sync: None,
        has_old_figures: false,
    })
}
