//! How far groups are behind: the ends of their partitions, and a look at what they would read next.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Group, Position, Unread};
use crate::cluster::direct::Target;
use crate::cluster::figures::{EARLIEST, LATEST, Offsets};
use crate::cluster::listing::Node;
use crate::cluster::memory::{Asked, Spot};
use crate::cluster::{Cluster, ClusterError, Listing, Trouble};
use crate::limits::{LAG_PROBE_BYTES, LAG_PROBE_ROUNDS_MAX, MARKER_LAG_MAX, MIB};
use crate::wire::batch::{Batch, BatchHeader};
use crate::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::wire::records::Records;
use crate::wire::text;

/// How closely a group's lag is looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Not at all: just its members and committed offsets.
    Offsets,
    /// A lag so small that it may be transaction markers alone is read.
    Markers,
    /// Every lagging partition is read, to learn the age of the next message.
    Times,
}

/// The offsets that some topics' partitions hold.
pub(super) struct Logs {
    pub listing: Listing,
    starts: Offsets,
    ends: Offsets,
}

impl Logs {
    pub fn of(&self, topic: &str, number: i32) -> Result<Range<i64>, ClusterError> {
        let [start, end] =
            [&self.starts, &self.ends].map(|edge| edge.found.get(topic)?.get(&number).copied());
        start.zip(end).map(|(start, end)| start..end).ok_or_else(|| match self.leader_of(topic, number) {
            None => ClusterError::new(
                Trouble::Missing,
                "The partition is gone, or this login may not describe its topic.",
            ),
            Some(..0) => ClusterError::leaderless(),
            Some(_) => self
                .ends
                .failure
                .clone()
                .or(self.starts.failure.clone())
                .unwrap_or_else(ClusterError::unanswered),
        })
    }

    fn next_spot(&self, position: &Position) -> Option<Spot> {
        Some((
            self.listing.topic(&position.topic)?.id,
            position.topic.clone(),
            position.partition,
            position.next_offset()?,
        ))
    }

    pub fn has_leader(&self, topic: &str, number: i32) -> bool {
        self.leader_of(topic, number) >= Some(0)
    }

    fn leader_of(&self, topic: &str, number: i32) -> Option<i32> {
        let partitions = &self.listing.topic(topic)?.partitions;
        Some(partitions[partitions.binary_search_by_key(&number, |partition| partition.number).ok()?].leader)
    }
}

impl Cluster {
    pub(super) fn logs(&self, topics: &BTreeSet<&str>) -> Result<Logs, ClusterError> {
        let listing = self.list_only(topics)?;
        // The start first, so that it can never lie past the end.
        let (starts, ends) = (self.offsets(&listing, EARLIEST, false), self.offsets(&listing, LATEST, false));
        Ok(Logs { listing, starts, ends })
    }

    pub(super) fn measure(&self, groups: Vec<&mut Group>, depth: Depth) {
        let topics: BTreeSet<&str> = groups.iter().flat_map(|group| group.topics()).collect();
        let lag_max = match depth {
            _ if topics.is_empty() => return,
            Depth::Offsets => return,
            Depth::Markers => MARKER_LAG_MAX,
            Depth::Times => u64::MAX,
        };
        let logs = self.logs(&topics);
        for group in groups {
            logs.iter().for_each(|logs| add_untouched_partitions(group, &logs.listing));
            for position in &mut group.positions {
                position.log = logs
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|logs| logs.of(&position.topic, position.partition));
            }
            let Ok(logs) = &logs else { continue };
            group
                .positions
                .iter_mut()
                .filter(|position| position.lag() > Some(0))
                .for_each(|position| position.unread = self.recall(logs, position));
            for node in &logs.listing.nodes {
                let led = group.positions.iter_mut().filter(|position| {
                    position.unread == Unread::Unknown
                        && position.lag().is_some_and(|lag| (1..=lag_max).contains(&lag))
                        && logs.leader_of(&position.topic, position.partition) == Some(node.id)
                });
                self.probe(
                    logs,
                    node,
                    led.filter_map(|position| Some((position.next_offset()?, position))).collect(),
                );
            }
        }
    }

    fn recall(&self, logs: &Logs, position: &Position) -> Unread {
        match logs.next_spot(position).and_then(|spot| self.memory.timestamp_at(&spot)) {
            Some(timestamp) => Unread::Since { timestamp },
            None if self.memory.allows(&Asked::MessagesOf(position.topic.clone())).is_err() => {
                Unread::Forbidden
            }
            None => Unread::Unknown,
        }
    }

    /// Reads on from each offset until a message or the end is found. What is left over gets its
    /// turn in the next look, since these are then remembered.
    fn probe(&self, logs: &Logs, leader: &Node, mut open: Vec<(i64, &mut Position)>) {
        for _ in 0..LAG_PROBE_ROUNDS_MAX {
            let mut topics: Vec<FetchTopic> = Vec::new();
            for (offset, position) in &open {
                if topics.last().is_none_or(|topic| topic.topic.as_str() != position.topic) {
                    topics.push(FetchTopic::default().with_topic(text(&position.topic)));
                }
                let asked = FetchPartition {
                    partition: position.partition,
                    fetch_offset: *offset,
                    partition_max_bytes: LAG_PROBE_BYTES,
                    ..Default::default()
                };
                topics.last_mut().into_iter().for_each(|topic| topic.partitions.push(asked.clone()));
            }
            if topics.is_empty() {
                return;
            }
            let request =
                FetchRequestData { replica_id: -1, max_bytes: 4 * MIB as i32, topics, ..Default::default() };
            let Ok(response) = self.direct.call(Target::Broker(&leader.address), 4..=12, |_| request) else {
                return;
            };
            open.retain_mut(|(offset, position)| {
                let answers =
                    response.responses.iter().filter(|topic| topic.topic.as_str() == position.topic);
                let answer = answers
                    .flat_map(|topic| &topic.partitions)
                    .find(|answer| answer.partition_index == position.partition);
                let Some(answer) = answer else { return false };
                if let Err(error) = ClusterError::check(answer.error_code, None, "Read on the topic") {
                    self.memory.note(Asked::MessagesOf(position.topic.clone()), &error);
                    position.unread = self.recall(logs, position);
                    return false;
                }
                position.unread = match first_message(answer.records.as_deref().unwrap_or_default(), offset) {
                    Some(timestamp) if timestamp < 0 => return false,
                    Some(timestamp) => {
                        logs.next_spot(position)
                            .into_iter()
                            .for_each(|spot| self.memory.keep_timestamp(spot, timestamp));
                        Unread::Since { timestamp }
                    }
                    None if position.log.as_ref().is_ok_and(|log| *offset >= log.end) => Unread::Nothing,
                    None => return true,
                };
                false
            });
        }
    }
}

/// Those of its topics in which the group has neither an offset nor a member.
fn add_untouched_partitions(group: &mut Group, listing: &Listing) {
    let topics = group.topics().into_iter().filter_map(|name| listing.topic(name)).collect::<Vec<_>>();
    for topic in topics {
        group.positions.extend(topic.partitions.iter().map(|partition| Position {
            topic: topic.name.clone(),
            partition: partition.number,
            committed: None,
            log: Err(ClusterError::unanswered()),
            owner: None,
            unread: Unread::Unknown,
        }));
    }
    // Stable, so that a known position comes before its blank twin and stays.
    group.positions.sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
    group.positions.dedup_by(|a, b| (&a.topic, a.partition) == (&b.topic, b.partition));
}

/// The timestamp of the first message from `offset` on. It moves `offset` past whatever holds none.
fn first_message(mut bytes: &[u8], offset: &mut i64) -> Option<i64> {
    while let Ok(header) = BatchHeader::parse(bytes) {
        let batch = Batch::parse(bytes.split_off(..header.size_bytes)?).ok()?;
        if !header.is_control() {
            let unpacked = batch.unpack().ok()?;
            if let Some(record) =
                Records::new(&header, &unpacked).map_while(Result::ok).find(|record| record.offset >= *offset)
            {
                return Some(record.timestamp);
            }
        }
        *offset = header.last_offset().saturating_add(1).max(*offset);
    }
    None
}
