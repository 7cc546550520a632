//! Telling the holes that compaction leaves from records that a broker has failed to send.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::answers::size_of_records;
use super::requests::Ask;
use super::{Fetcher, Wants};
use crate::cluster::offsets::GREATEST_TIMESTAMP;
use crate::cluster::records::batches::{self, Checked, Damage, MISPLACED, Position};
use crate::cluster::{ClusterError, Listing};
use crate::limits::FETCH_REPLY_BYTES;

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

    /// Those of these partitions whose wanted offsets have no records. Before Kafka 4.0, compaction
    /// can remove a log's last batches, and a fetch there looks just like one that has timed out.
    pub(super) fn find_holes_at_the_end(
        &mut self,
        ask: &Ask,
        numbers: &[i32],
        wants: &Wants,
    ) -> BTreeSet<i32> {
        if !self.may_be_compacted() {
            return BTreeSet::new();
        }
        // The time index must know no record from there on.
        let (firsts, latest) = (self.offsets_of(numbers, 0), self.offsets_of(numbers, GREATEST_TIMESTAMP));
        let is_candidate = |number: &i32| {
            let is_before = |offset: &i64| *offset < wants[number].start;
            firsts.get(number).is_some_and(is_before) && latest.get(number).is_none_or(is_before)
        };
        let mut holes: BTreeSet<i32> = numbers.iter().copied().filter(is_candidate).collect();
        // The broker must send a record that is known to exist, and then again send none here.
        let known = holes.iter().map(|number| (*number, firsts[number])).find(|(_, first)| *first >= 0);
        let is_serving = known.is_none_or(|(number, first)| {
            self.probe(number, first, 1).is_ok_and(|part| size_of_records(&part) > 0)
        });
        if holes.is_empty() || !is_serving {
            return BTreeSet::new();
        }
        let places = holes.iter().map(|number| (*number, wants[number].start, 1));
        let parts = match self.send(&ask.leader, ask.is_read_committed, Duration::ZERO, places) {
            Ok(answer)
                if !answer.is_throttled && answer.parts.iter().all(|part| size_of_records(part) == 0) =>
            {
                answer.parts
            }
            _ => return BTreeSet::new(),
        };
        // A new leader may not have caught up yet.
        let confirmed = parts.iter().filter(|part| {
            let end = if ask.is_read_committed { part.last_stable_offset } else { part.high_watermark };
            let (number, wanted) = (part.partition_index, wants.get(&part.partition_index));
            part.error_code == 0
                && wanted.is_some_and(|wanted| end >= self.limit(number, ask.is_read_committed, wanted))
        });
        let confirmed: BTreeSet<i32> = confirmed.map(|part| part.partition_index).collect();
        holes.retain(|number| confirmed.contains(number));
        holes
    }

    /// Also true if this login may not see the topic's configs.
    fn may_be_compacted(&mut self) -> bool {
        let (cluster, topic) = (self.cluster, self.cursor.topic.as_str());
        *self.may_be_compacted.get_or_insert_with(|| {
            cluster.cleanups(&[topic]).0.get(topic).is_none_or(|cleanup| cleanup.policy.compact)
        })
    }

    /// Partitions that do not answer are left out.
    pub(super) fn offsets_of(&self, numbers: &[i32], timestamp: i64) -> BTreeMap<i32, i64> {
        let (mut listing, numbers) = (Listing::clone(&self.listing), BTreeSet::from_iter(numbers));
        listing.topics[0].partitions.retain(|partition| numbers.contains(&partition.number));
        self.cluster.offsets(&listing, timestamp, false).found.remove(&self.cursor.topic).unwrap_or_default()
    }
}
