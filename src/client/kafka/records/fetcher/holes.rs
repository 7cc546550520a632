//! Telling the holes that compaction leaves from records that a broker has failed to send.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::answers::size_of_records;
use super::requests::LeaderRequest;
use super::{Fetcher, OffsetRanges};
use crate::client::error::ClusterError;
use crate::client::kafka::listing::Listing;
use crate::client::kafka::offsets::{EARLIEST_LOCAL, GREATEST_TIMESTAMP};
use crate::client::kafka::records::batches::{self, Checked, Damage, MISPLACED, Position};
use crate::common::limits::{FETCH_REPLY_BYTES, HOLE_CONFIRMATION_WAIT, HOLE_CONFIRMATIONS};

impl Fetcher<'_> {
    /// A batch whose base offset is damaged can pass for a sound one behind a hole. If it claims
    /// too low an offset, the broker skips it. If it claims too high a one, the next batch overlaps it.
    pub(super) fn check_holes(
        &mut self,
        number: i32,
        from: Position,
        mut checked: Checked,
        high_watermark: i64,
    ) -> Result<Checked, ClusterError> {
        if let [.., before, last] = &checked.sound[..]
            && checked.damage.is_none()
            && last.offsets.start > before.offsets.end
            && last.offsets.end != high_watermark
        {
            // The next fetch brings it again, with the batch after it.
            checked.sound.pop();
        }
        let is_after_hole = |first: &&batches::Fetched| first.offsets.start > from.offset && !self.has_holes;
        let Some(first) = checked.sound.first().filter(is_after_hole) else { return Ok(checked) };
        let damaged = |damage| Ok(Checked { sound: Vec::new(), damage: Some(damage) });

        let before = self.check_from(number, from.offset - 1)?.damage;
        if let Some(damage) = before.filter(|damage| damage.offsets.contains(&from.offset)) {
            return damaged(Damage { offsets: from.offset..damage.offsets.end, ..damage });
        }
        if checked.sound.len() == 1 && first.offsets.end != high_watermark {
            let damage = Damage::of(first.bytes.clone(), MISPLACED).at(from.offset);
            let after = self.check_from(number, damage.offsets.end)?.sound;
            if after
                .iter()
                .any(|other| other.header != first.header && other.offsets.start < first.offsets.end)
            {
                return damaged(damage);
            }
        }
        self.has_holes = true;
        Ok(checked)
    }

    fn check_from(&self, number: i32, offset: i64) -> Result<Checked, ClusterError> {
        if offset < 0 {
            return Ok(Checked::default());
        }
        let part = self.probe(number, offset, FETCH_REPLY_BYTES)?;
        let from = Position { offset, is_boundary: false };
        Ok(batches::check(part.records.unwrap_or_default(), from, part.high_watermark))
    }

    /// Returns the partitions whose wanted offsets have no records. Before Kafka 4.0, compaction can remove
    /// a log's last batches, and a fetch there looks just like a fetch that has timed out.
    pub(super) fn find_holes_at_the_end(
        &mut self,
        leader_request: &LeaderRequest,
        numbers: &[i32],
        wants: &OffsetRanges,
    ) -> BTreeSet<i32> {
        let mut holes = self.possible_holes(leader_request, numbers, wants);
        for _ in 0..HOLE_CONFIRMATIONS {
            if holes.is_empty() || (self.is_cancelled)() {
                return BTreeSet::new();
            }
            let started = Instant::now();
            holes = self.still_empty(leader_request, &holes, wants);
            // A broker may answer at once, and answers in quick succession would prove little.
            self.sleep(HOLE_CONFIRMATION_WAIT.saturating_sub(started.elapsed()));
        }
        holes
    }

    /// If a lookup fails, the partition is assumed to have no hole.
    fn possible_holes(
        &mut self,
        leader_request: &LeaderRequest,
        numbers: &[i32],
        wants: &OffsetRanges,
    ) -> BTreeSet<i32> {
        const KAFKA_3_0: i16 = 7;
        const KAFKA_3_5: i16 = 8;
        const KAFKA_4_0: i16 = 10;
        let version = self.is_compacted().then(|| self.cluster.list_offsets_version(&leader_request.leader));
        let Some(Ok(version @ ..KAFKA_4_0)) = version else { return BTreeSet::new() };
        let mut holes: BTreeSet<i32> = numbers.iter().copied().collect();
        let mut keep_before = |offsets: &BTreeMap<i32, i64>, margin: i64| {
            holes.retain(|number| {
                offsets.get(number).is_some_and(|found| *found < wants[number].start + margin)
            });
        };
        // The time index must know no record from there on, and the offsets must not be in a remote tier.
        let firsts = self.offsets_of(numbers, 0);
        keep_before(&firsts, 0);
        if version >= KAFKA_3_0 {
            keep_before(&self.offsets_of(numbers, GREATEST_TIMESTAMP), 0);
        }
        if version >= KAFKA_3_5 {
            keep_before(&self.offsets_of(numbers, EARLIEST_LOCAL), 1);
        }
        // The broker must send a record that is known to exist.
        let known = holes.iter().map(|number| (*number, firsts[number])).find(|(_, first)| *first >= 0);
        let is_serving = known.is_none_or(|(number, first)| {
            self.probe(number, first, 1).is_ok_and(|part| size_of_records(&part) > 0)
        });
        if is_serving { holes } else { BTreeSet::new() }
    }

    fn still_empty(
        &self,
        leader_request: &LeaderRequest,
        holes: &BTreeSet<i32>,
        wants: &OffsetRanges,
    ) -> BTreeSet<i32> {
        let places = holes.iter().map(|number| (*number, wants[number].start, 1));
        let parts = match self.send(
            &leader_request.leader,
            leader_request.is_read_committed,
            HOLE_CONFIRMATION_WAIT,
            places,
        ) {
            Ok(answer)
                if !answer.is_throttled && answer.parts.iter().all(|part| size_of_records(part) == 0) =>
            {
                answer.parts
            }
            _ => return BTreeSet::new(),
        };
        // A new leader may not have caught up yet.
        let confirmed = parts.iter().filter(|part| {
            let end =
                if leader_request.is_read_committed { part.last_stable_offset } else { part.high_watermark };
            let number = part.partition_index;
            part.error_code == 0
                && holes.contains(&number)
                && end >= self.limit(number, leader_request.is_read_committed, &wants[&number])
        });
        confirmed.map(|part| part.partition_index).collect()
    }

    /// False while the topic's configs cannot be read.
    fn is_compacted(&mut self) -> bool {
        let (cluster, topic) = (self.cluster, self.cursor.topic.as_str());
        let look_up = || cluster.cleanups(&[topic]).0.get(topic).map(|(cleanup, _)| cleanup.policy.compact);
        self.is_compacted = self.is_compacted.or_else(look_up);
        self.is_compacted == Some(true)
    }

    /// Partitions that do not answer are left out.
    pub(super) fn offsets_of(&self, numbers: &[i32], timestamp: i64) -> BTreeMap<i32, i64> {
        let (mut listing, numbers) = (Listing::clone(&self.listing), BTreeSet::from_iter(numbers));
        listing.topics[0].partitions.retain(|partition| numbers.contains(&partition.number));
        self.cluster.offsets(&listing, timestamp, false).found.remove(&self.cursor.topic).unwrap_or_default()
    }
}
