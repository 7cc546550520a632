//! Offsets, sizes and retention. These cost more to get than a listing, and each can fail separately.

use std::collections::{BTreeMap, HashMap};

use super::Cluster;
use super::direct::Target;
use super::listing::{Listing, Topic};
use super::offsets::{EARLIEST, LATEST};
use crate::client::connection::Address;
use crate::client::error::ClusterError;
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::messages::describe_log_dirs_request::*;
use crate::common::wire::text;

impl Listing {
    fn note_gap(&mut self, what: &'static str, error: ClusterError) {
        if !self.gaps.iter().any(|(_, known)| *known == error) {
            self.gaps.push((what, error));
        }
    }
}

impl Cluster {
    /// Brings offsets, sizes and retention up to date for the topics that are `wanted`, and finds the
    /// brokers that are not answering. The figures of the other topics are marked as old.
    pub fn add_figures(&self, listing: &mut Listing, wanted: impl Fn(&str) -> bool) {
        let topics = listing.topics.iter().filter(|topic| wanted(&topic.name));
        let topics = topics.map(|topic| Topic { has_old_figures: false, ..topic.clone() }).collect();
        let mut part = Listing { nodes: listing.nodes.clone(), topics, ..Default::default() };
        let (mut unresponsive, mut moves) = (BTreeMap::new(), Vec::new());
        std::thread::scope(|scope| {
            scope.spawn(|| unresponsive = self.unresponsive_brokers(&listing.nodes));
            scope.spawn(|| moves = self.moves_behind(listing));
            if !part.topics.is_empty() {
                self.add_all_figures(&mut part);
            }
        });
        part.unresponsive = unresponsive;
        listing.mark_figures_old();
        listing.keep_figures_of(&part);
        listing.mark_moves(moves);
    }

    fn add_all_figures(&self, listing: &mut Listing) {
        let names: Vec<&str> = listing.topics.iter().map(|topic| topic.name.as_str()).collect();
        let (mut starts, mut ends, mut cleanups, mut sizes) = Default::default();
        std::thread::scope(|scope| {
            scope.spawn(|| starts = self.offsets(listing, EARLIEST, false));
            scope.spawn(|| ends = self.offsets(listing, LATEST, false));
            scope.spawn(|| cleanups = self.cleanups(&names));
            sizes = map_on_threads(&listing.nodes, Threads::OnePerItem, |node| {
                (node.id, self.sizes_on(&node.address, &listing.topics))
            });
        });

        let mut sizes_by_node = HashMap::new();
        let offsets_failure = ends.failure.take().or(starts.failure.take());
        let offsets_failure = offsets_failure.or_else(|| listing.outage());
        let (mut cleanups, cleanups_failure) = cleanups;
        if let Some(error) = offsets_failure {
            listing.note_gap("Some message counts", error);
        }
        if let Some(error) = cleanups_failure {
            listing.note_gap("Retention settings", error);
        }
        for (node, outcome) in sizes {
            match outcome {
                Ok(sizes) => {
                    sizes_by_node.insert(node, sizes);
                }
                Err(error) => listing.note_gap("Sizes", error),
            }
        }
        for topic in &mut listing.topics {
            let (cleanup, min_in_sync) = cleanups.remove(&topic.name).unzip();
            (topic.cleanup, topic.min_in_sync) = (cleanup, min_in_sync.flatten());
            for partition in &mut topic.partitions {
                let [start, end] =
                    [&starts, &ends].map(|edge| edge.found.get(&topic.name)?.get(&partition.number).copied());
                partition.offsets = start.zip(end).map(|(start, end)| start..end);
                partition.size_bytes = sizes_by_node
                    .get(&partition.leader)
                    .and_then(|sizes| sizes.get(&topic.name)?.get(&partition.number).copied());
            }
        }
    }

    pub(in crate::client) fn sizes_on(
        &self,
        broker: &Address,
        topics: &[Topic],
    ) -> Result<HashMap<String, HashMap<i32, u64>>, ClusterError> {
        let asked = |topic: &Topic| {
            let numbers = topic.partitions.iter().map(|partition| partition.number);
            DescribableLogDirTopic::default().with_topic(text(&topic.name)).with_partitions(numbers.collect())
        };
        let request =
            DescribeLogDirsRequestData::default().with_topics(Some(topics.iter().map(asked).collect()));
        let response = self.log_dirs(Target::Broker(broker), request)?;
        let mut sizes: HashMap<String, HashMap<i32, u64>> = HashMap::new();
        for topic in response.results.into_iter().flat_map(|dir| dir.topics) {
            let current = topic.partitions.iter().filter(|partition| !partition.is_future_key);
            let known = sizes.entry(topic.name.to_string()).or_default();
            known.extend(
                current.map(|partition| (partition.partition_index, partition.partition_size.max(0) as u64)),
            );
        }
        Ok(sizes)
    }
}
