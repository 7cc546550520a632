//! How far groups are behind: the ends of their partitions, and a look at what they would read next.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Group, GroupType, Position, Unread};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{
    Cluster, EARLIEST, LATEST, Listing, Node, Offsets, PolledRequest, RecordLocation, Target,
};
use crate::common::limits::{LAG_PROBE_BYTES, LAG_PROBE_ROUNDS_MAX, MARKER_LAG_MAX, MIB};
use crate::common::wire::batch::{Batch, BatchHeader};
use crate::common::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::common::wire::records::Records;
use crate::common::wire::text;

/// How precisely a group's lag is measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Not at all: just its members and committed offsets.
    Offsets,
    /// A partition is read if its lag is so small that it may consist only of transaction markers.
    Markers,
    /// Every lagging partition is read, to learn the age of the next message.
    Times,
}

/// The offsets that some topics' partitions hold.
pub struct Logs {
    pub listing: Listing,
    starts: Offsets,
    ends: Offsets,
}

impl Logs {
    pub fn of(&self, topic: &str, number: i32) -> Result<Range<i64>, ClusterError> {
        let [start, end] =
            [&self.starts, &self.ends].map(|edge| edge.found.get(topic)?.get(&number).copied());
        start.zip(end).map(|(start, end)| start..end).ok_or_else(|| {
            match self.listing.topic(topic).zip(self.leader_of(topic, number)) {
                None => ClusterError::new(
                    ErrorKind::Missing,
                    "The partition is gone, or this login may not describe its topic.",
                ),
                Some((topic, ..0)) => {
                    ClusterError { kind: ErrorKind::Refused, ..self.listing.leaderless_in(topic, number) }
                }
                Some(_) => self
                    .ends
                    .failure
                    .clone()
                    .or(self.starts.failure.clone())
                    .unwrap_or_else(ClusterError::unanswered),
            }
        })
    }

    fn next_spot(&self, position: &Position) -> Option<RecordLocation> {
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
        Some(self.listing.topic(topic)?.partition(number)?.leader)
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
            if let Ok(logs) = &logs {
                match_partitions(group, &logs.listing);
            }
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
                .filter(|position| position.first_unread().is_some())
                .for_each(|position| position.unread = self.cached_unread(logs, position));
            for node in &logs.listing.nodes {
                let led = group.positions.iter_mut().filter(|position| {
                    position.unread == Unread::Unknown
                        && position.lag().is_some_and(|lag| (1..=lag_max).contains(&lag))
                        && logs.leader_of(&position.topic, position.partition) == Some(node.id)
                });
                self.probe(
                    logs,
                    node,
                    led.filter_map(|position| Some((position.first_unread()?, position))).collect(),
                );
            }
        }
    }

    fn cached_unread(&self, logs: &Logs, position: &Position) -> Unread {
        match logs.next_spot(position).and_then(|spot| self.cache.timestamp_at(&spot)) {
            Some(timestamp) => Unread::Since { timestamp },
            None if self
                .cache
                .check_not_denied(&PolledRequest::MessagesOf(position.topic.clone()))
                .is_err() =>
            {
                Unread::Forbidden
            }
            None => Unread::Unknown,
        }
    }

    /// Reads on from each offset until a message or the end is found. The results are cached, so the next
    /// refresh gets to the partitions that are left over.
    ///
    /// Only batches move an offset. An answer without batches, as a slow remote tier gives, leaves the lag
    /// as the offsets have it.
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
                if let Some(topic) = topics.last_mut() {
                    topic.partitions.push(asked);
                }
            }
            if topics.is_empty() {
                return;
            }
            let request =
                FetchRequestData { replica_id: -1, max_bytes: 4 * MIB as i32, topics, ..Default::default() };
            let Ok(response) = self.direct.call(Target::Broker(&leader.address), 4..=12, |_| request) else {
                return;
            };
            let mut answers = response.responses.iter().flat_map(|topic| &topic.partitions);
            let has_batches =
                answers.any(|answer| answer.records.as_ref().is_some_and(|bytes| !bytes.is_empty()));
            open.retain_mut(|(offset, position)| {
                let answers =
                    response.responses.iter().filter(|topic| topic.topic.as_str() == position.topic);
                let answer = answers
                    .flat_map(|topic| &topic.partitions)
                    .find(|answer| answer.partition_index == position.partition);
                let Some(answer) = answer else { return false };
                if let Err(error) =
                    ClusterError::check(answer.error_code, None, "the Read permission on the topic")
                {
                    self.cache.note_denial(PolledRequest::MessagesOf(position.topic.clone()), &error);
                    position.unread = self.cached_unread(logs, position);
                    return false;
                }
                let batches = answer.records.as_deref().unwrap_or_default();
                position.unread = match first_message(batches, offset, answer.high_watermark) {
                    Some(timestamp) if timestamp < 0 => return false,
                    Some(timestamp) => {
                        if let Some(spot) = logs.next_spot(position) {
                            self.cache.keep_timestamp(spot, timestamp);
                        }
                        Unread::Since { timestamp }
                    }
                    None if position.log.as_ref().is_ok_and(|log| *offset >= log.end) => Unread::Nothing,
                    None => return has_batches,
                };
                false
            });
        }
    }
}

/// Gives the group a position in each partition of its topics, also where it has no offset or member.
fn match_partitions(group: &mut Group, listing: &Listing) {
    // A Streams task has one partition number for all its topics, and a smaller topic may lack that number.
    let is_absent = |topic: &str, number: i32| {
        listing.topic(topic).is_some_and(|topic| number as usize >= topic.partitions.len())
    };
    if group.group_type == GroupType::Streams {
        group.positions.retain(|at| at.committed.is_some() || !is_absent(&at.topic, at.partition));
        for (topic, numbers) in group.members.iter_mut().flat_map(|member| &mut member.assignment) {
            numbers.retain(|number| !is_absent(topic, *number));
        }
    }
    let topics = group.topics().into_iter().filter_map(|name| listing.topic(name)).collect::<Vec<_>>();
    for topic in topics {
        group.positions.extend(
            topic.partitions.iter().map(|partition| Position::new(&topic.name, partition.number, None)),
        );
    }
    // Stable, so that a known position comes before its empty duplicate, and is kept.
    group.positions.sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
    group.positions.dedup_by(|a, b| (&a.topic, a.partition) == (&b.topic, b.partition));
}

/// The timestamp of the first message from `offset` on. It moves `offset` past each valid batch without messages.
fn first_message(mut bytes: &[u8], offset: &mut i64, high_watermark: i64) -> Option<i64> {
    while let Ok(header) = BatchHeader::parse(bytes) {
        let batch = Batch::parse(bytes.split_off(..header.size_bytes)?).ok()?;
        // The checksum does not cover the base offset.
        if header.last_offset() >= high_watermark {
            return None;
        }
        if !header.is_control() {
            for record in Records::new(&header, &batch.unpack().ok()?) {
                let record = record.ok()?;
                if record.offset >= *offset {
                    return Some(record.timestamp);
                }
            }
        }
        *offset = header.last_offset().saturating_add(1).max(*offset);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::wire::batch::samples::{batch, bytes};

    #[test]
    fn a_damaged_batch_is_not_taken_for_one_without_messages() {
        let sound = batch(0, &["a", "b"]);
        let (mut malformed, mut misplaced) = (sound.clone(), sound.clone());
        malformed.body.to_mut().pop();
        malformed.seal();
        misplaced.header.base_offset = 1 << 20;
        assert!(first_message(&bytes(&sound), &mut 1, 2).is_some());
        for damaged in [malformed, misplaced] {
            let mut offset = 1;
            assert_eq!((first_message(&bytes(&damaged), &mut offset, 2), offset), (None, 1));
        }
    }
}
