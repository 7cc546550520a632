//! The start and end offsets of partitions, and the offset for a timestamp.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Cluster;
use super::direct::Target;
use super::listing::{Listing, Node, Topic};
use super::retry::{Retry, needs_new_leader};
use crate::client::connection::Address;
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::REQUEST_TIMEOUT;
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::messages::list_offsets_request::*;
use crate::common::wire::messages::list_offsets_response::ListOffsetsTopicResponse;
use crate::common::wire::{ErrorCode, text};

pub const LATEST: i64 = -1;
pub const EARLIEST: i64 = -2;
/// From version 7 of the request.
pub const GREATEST_TIMESTAMP: i64 = -3;
/// Where the part of a log that is not only in tiered storage begins. From version 8.
pub const EARLIEST_LOCAL: i64 = -4;

/// The replica id and isolation level of a ListOffsets request.
#[derive(Clone, Copy)]
struct Requester {
    replica_id: i32,
    committed_only: bool,
}

pub(super) const CONSUMER: i32 = -1;
/// Kafka shows this replica id the whole log, also past the high watermark.
const DEBUGGER: i32 = -2;

/// Offsets by topic and partition, and the first reason why some are missing.
#[derive(Default)]
pub struct Offsets {
    pub found: HashMap<String, BTreeMap<i32, i64>>,
    /// The leader epoch of each offset, or -1.
    pub epochs: HashMap<String, BTreeMap<i32, i32>>,
    pub failure: Option<ClusterError>,
}

/// The partitions whose leader has moved, by topic.
type Moved = BTreeMap<String, BTreeSet<i32>>;

impl Offsets {
    fn add(&mut self, topic: ListOffsetsTopicResponse, moved: &mut Moved) {
        let name = topic.name.to_string();
        let (found, epochs) =
            (self.found.entry(name.clone()).or_default(), self.epochs.entry(name.clone()).or_default());
        for partition in topic.partitions {
            let (number, code) = (partition.partition_index, ErrorCode::from(partition.error_code));
            match ClusterError::check(partition.error_code, None, "the Describe permission on the topic") {
                Ok(()) => {
                    found.insert(number, partition.offset);
                    epochs.insert(number, partition.leader_epoch);
                }
                Err(_) if needs_new_leader(code) || code == ErrorCode::RequestTimedOut => {
                    moved.entry(name.clone()).or_default().insert(number);
                }
                // A topic that was deleted since it was listed is no failure.
                Err(error) if error.kind == ErrorKind::Missing => {}
                Err(error) => {
                    self.failure.get_or_insert(error);
                }
            }
        }
    }
}

impl Cluster {
    /// Asks each leader for the offset at `timestamp` in every partition of the listing, and follows
    /// leaders that have moved.
    pub(in crate::client) fn offsets(
        &self,
        listing: &Listing,
        timestamp: i64,
        committed_only: bool,
    ) -> Offsets {
        self.offsets_for(Requester { replica_id: CONSUMER, committed_only }, listing, timestamp)
    }

    /// Where the leaders' logs end, with the records that are not replicated yet.
    pub(in crate::client) fn log_ends(&self, listing: &Listing) -> Offsets {
        self.offsets_for(Requester { replica_id: DEBUGGER, committed_only: false }, listing, LATEST)
    }

    /// The newest version of ListOffsets that the broker serves, which shows its Kafka version. Kafka 4.0
    /// has 10.
    pub(in crate::client) fn list_offsets_version(&self, broker: &Address) -> Result<i16, ClusterError> {
        let mut served = 0;
        self.direct.call(Target::Broker(broker), 1..=10, |version| {
            served = version;
            ListOffsetsRequestData { replica_id: CONSUMER, ..Default::default() }
        })?;
        Ok(served)
    }

    fn offsets_for(&self, requester: Requester, listing: &Listing, timestamp: i64) -> Offsets {
        let (mut offsets, mut retry) = (Offsets::default(), Retry::for_up_to(REQUEST_TIMEOUT));
        let mut moved = self.ask_leaders(listing, timestamp, requester, &mut offsets);
        let mut latest = Cow::Borrowed(listing);
        while let Some((topic, numbers)) = moved.first_key_value() {
            if !retry.wait() {
                let number = numbers.first().copied().unwrap_or_default();
                let error = latest.topic(topic).map(|topic| latest.leaderless_in(topic, number));
                offsets.failure.get_or_insert(error.unwrap_or_else(ClusterError::unanswered));
                break;
            }
            match self.list_only(&moved.keys().map(String::as_str).collect()) {
                Ok(mut rest) => {
                    for Topic { name, partitions, .. } in &mut rest.topics {
                        partitions.retain(|partition| moved[name].contains(&partition.number));
                    }
                    moved = self.ask_leaders(&rest, timestamp, requester, &mut offsets);
                    // An election takes a moment.
                    for Topic { name, partitions, .. } in &rest.topics {
                        for partition in partitions.iter().filter(|partition| partition.is_offline()) {
                            moved.entry(name.clone()).or_default().insert(partition.number);
                        }
                    }
                    latest = Cow::Owned(rest);
                }
                Err(error) => {
                    offsets.failure.get_or_insert(error);
                    break;
                }
            }
        }
        offsets
    }

    fn ask_leaders(
        &self,
        listing: &Listing,
        timestamp: i64,
        Requester { replica_id, committed_only }: Requester,
        offsets: &mut Offsets,
    ) -> Moved {
        let ask = |node: &Node| {
            let led_by_node = |topic: &Topic| {
                let led = topic.partitions.iter().filter(|partition| partition.leader == node.id);
                let partitions = led.map(|partition| ListOffsetsPartition {
                    partition_index: partition.number,
                    timestamp,
                    ..Default::default()
                });
                ListOffsetsTopic::default().with_name(text(&topic.name)).with_partitions(partitions.collect())
            };
            let topics: Vec<ListOffsetsTopic> =
                listing.topics.iter().map(led_by_node).filter(|topic| !topic.partitions.is_empty()).collect();
            if topics.is_empty() {
                return Ok(Default::default());
            }
            self.direct.call(Target::Broker(&node.address), 1..=8, |version| ListOffsetsRequestData {
                replica_id,
                isolation_level: (committed_only && version >= 2).into(),
                topics,
                ..Default::default()
            })
        };
        let mut moved = Moved::new();
        for outcome in map_on_threads(&listing.nodes, Threads::OnePerItem, ask) {
            match outcome {
                Ok(response) => response.topics.into_iter().for_each(|topic| offsets.add(topic, &mut moved)),
                Err(error) => {
                    offsets.failure.get_or_insert(error);
                }
            }
        }
        moved
    }
}
