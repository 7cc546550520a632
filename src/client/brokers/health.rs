//! Whether the brokers answer, and how the partitions that they hold are doing.

use std::collections::BTreeMap;

use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Listing, Node, Partition, Target};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::units::count_of;
use crate::common::wire::messages::MetadataRequestData;

/// Counted over the topics that the login can see.
#[derive(Debug, Default)]
pub struct Health {
    /// How many partitions each broker leads and holds. A broker that is down is known only from the replica lists.
    pub loads: BTreeMap<i32, (usize, usize)>,
    pub partitions: usize,
    pub offline: usize,
    pub under_replicated: usize,
    /// Indexes of a topic and of its partition, the worst first, and then users' topics before Kafka's own.
    pub unhealthy: Vec<(usize, usize)>,
}

impl Listing {
    pub fn health(&self) -> Health {
        let mut health =
            Health { loads: self.nodes.iter().map(|node| (node.id, (0, 0))).collect(), ..Default::default() };
        for (topic_index, topic) in self.topics.iter().enumerate() {
            for (index, partition) in topic.partitions.iter().enumerate() {
                for replica in &partition.replicas {
                    let (led, held) = health.loads.entry(*replica).or_default();
                    (*led, *held) = (*led + usize::from(*replica == partition.leader), *held + 1);
                }
                health.partitions += 1;
                health.offline += usize::from(partition.is_offline());
                health.under_replicated +=
                    usize::from(partition.is_under_replicated() && !partition.is_offline());
                if self.is_out_of_reach(partition) || partition.is_under_replicated() {
                    health.unhealthy.push((topic_index, index));
                }
            }
        }
        health.unhealthy.sort_by_key(|(topic, index)| {
            let topic = &self.topics[*topic];
            (!self.is_out_of_reach(&topic.partitions[*index]), topic.is_internal)
        });
        health
    }

    fn is_out_of_reach(&self, partition: &Partition) -> bool {
        partition.is_offline() || self.unresponsive.contains_key(&partition.leader)
    }

    /// Kafka leaves out the topics that a login may not describe, and does not say that it has.
    pub fn coverage_note(&self) -> String {
        if self.topics.is_empty() {
            return "Partition figures cover only the topics that this login can see, and it sees none. The cluster has no topics, or the login lacks the Describe permission on them.".to_owned();
        }
        format!(
            "Partition figures cover only the {} that this login can see.",
            count_of(self.topics.len(), "topic")
        )
    }
}

impl Cluster {
    /// A broker that has died or hangs stays in the metadata until the controller fences it.
    pub(in crate::client) fn unresponsive_brokers(&self, nodes: &[Node]) -> BTreeMap<i32, ClusterError> {
        let ask = |node: &Node| {
            let no_topics = |_| MetadataRequestData::default().with_topics(Some(Vec::new()));
            Some((node.id, self.direct.call(Target::Broker(&node.address), 1..=12, no_topics).err()?))
        };
        map_on_threads(nodes, Threads::OnePerItem, ask).into_iter().flatten().collect()
    }
}

#[test]
fn the_many_partitions_of_an_internal_topic_do_not_bury_a_users_partition() {
    let topic = |name: &str, leader| crate::client::kafka::Topic {
        name: name.to_owned(),
        id: uuid::Uuid::nil(),
        is_internal: name.starts_with("__"),
        partitions: vec![Partition {
            number: 0,
            leader,
            leader_epoch: 0,
            replicas: vec![1, 2],
            in_sync: vec![1],
            adding: Vec::new(),
            offsets: None,
            size_bytes: None,
        }],
        cleanup: None,
        min_in_sync: None,
        has_old_figures: false,
    };
    let topics = vec![topic("__consumer_offsets", -1), topic("orders", 1), topic("refunds", -1)];
    assert_eq!(Listing { topics, ..Default::default() }.health().unhealthy, [(2, 0), (0, 0), (1, 0)]);
}
