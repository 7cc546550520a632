//! A cluster's brokers and topics.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::direct::Target;
use super::{Cluster, ClusterError, Trouble};
use crate::configs::units::{count_of, format_size};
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
    /// The brokers that the cluster still counts as alive, but that did not answer. By id, with the reason.
    pub silent: BTreeMap<i32, ClusterError>,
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
    /// Its offsets, sizes and retention are left over from an earlier look.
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
        self.in_sync.len() < self.replicas.len()
    }

    /// An upper bound: compaction and transaction markers leave gaps between offsets.
    pub fn message_count(&self) -> Option<u64> {
        self.offsets.as_ref().map(|offsets| offsets.end.saturating_sub(offsets.start).max(0) as u64)
    }
}

impl Topic {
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

    /// Its partitions, messages and size in words, for a preview.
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
    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topics.binary_search_by(|topic| topic.name.as_str().cmp(name)).ok().map(|at| &self.topics[at])
    }

    /// Takes over the figures that `other` has for the same topics, and its gaps.
    pub fn keep_figures_of(&mut self, other: &Self) {
        self.gaps.clone_from(&other.gaps);
        self.silent.clone_from(&other.silent);
        self.silent.retain(|id, _| self.nodes.iter().any(|node| node.id == *id));
        for topic in &mut self.topics {
            let Some(known) = other.topic(&topic.name).filter(|known| known.id == topic.id) else { continue };
            (topic.cleanup, topic.has_old_figures) = (known.cleanup, known.has_old_figures);
            for (partition, known) in topic.partitions.iter_mut().zip(&known.partitions) {
                (partition.offsets, partition.size_bytes) = (known.offsets.clone(), known.size_bytes);
            }
        }
    }

    pub fn mark_figures_old(&mut self) {
        for topic in &mut self.topics {
            topic.has_old_figures =
                topic.cleanup.is_some() || topic.known_messages().is_some() || topic.known_bytes().is_some();
        }
    }

    /// Such as "Broker 3 is not answering", if that is so of any.
    pub fn silence(&self) -> Option<String> {
        let ids = Vec::from_iter(self.silent.keys().map(ToString::to_string));
        match &ids[..] {
            [] => None,
            [only] => Some(format!("Broker {only} is not answering")),
            [others @ .., last] => {
                Some(format!("Brokers {} and {last} are not answering", others.join(", ")))
            }
        }
    }

    /// The gaps that the brokers which are not answering do not explain.
    pub fn other_gaps(&self) -> impl Iterator<Item = &(&'static str, ClusterError)> {
        self.gaps
            .iter()
            .filter(|(_, reason)| self.silent.is_empty() || reason.trouble != Trouble::Unreachable)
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
        has_old_figures: false,
    })
}
