//! Turning a fetch response into chunks.

use std::collections::BTreeSet;
use std::ops::Range;

use super::requests::{LeaderRequest, LeaderResponse};
use super::{Fetcher, Isolation, OffsetRanges, PERMISSION, Round, Stall, is_endless};
use crate::client::error::ClusterError;
use crate::client::kafka::offsets::EARLIEST;
use crate::client::kafka::records::batches::{self, Checked, Damage, Fetched, Position};
use crate::client::kafka::records::chunk::Chunk;
use crate::client::kafka::records::gaps::Cause;
use crate::client::kafka::retry::needs_new_leader;
use crate::common::limits::{FETCH_REPLY_BYTES, FRAME_BYTES_MAX};
use crate::common::wire::ErrorCode;
use crate::common::wire::batch::HEADER_BYTES;
use crate::common::wire::messages::fetch_response::PartitionData;

pub(super) fn size_of_records(part: &PartitionData) -> usize {
    part.records.as_ref().map_or(0, |records| records.len())
}

impl Fetcher<'_> {
    pub(super) fn handle_response(
        &mut self,
        leader_request: &LeaderRequest,
        answer: LeaderResponse,
        wants: &OffsetRanges,
        bytes_each: usize,
        round: &mut Round,
    ) -> Result<(), ClusterError> {
        let answer_bytes: usize = answer.parts.iter().map(size_of_records).sum();
        let mut unanswered: BTreeSet<i32> = leader_request.asked().iter().copied().collect();
        let (mut empty, mut out_of_range, mut is_first) = (Vec::new(), Vec::new(), true);
        for part in answer.parts.into_iter().filter(|part| unanswered.remove(&part.partition_index)) {
            let (number, code) = (part.partition_index, ErrorCode::from(part.error_code));
            let wanted = &wants[&number];
            let max_bytes = self.max_bytes_for(number, wanted, bytes_each);
            if code == ErrorCode::None {
                let stable =
                    if part.last_stable_offset < 0 { part.high_watermark } else { part.last_stable_offset };
                self.partition(number).unstable = stable..part.high_watermark;
            }
            match code {
                ErrorCode::None if size_of_records(&part) > 0 => {
                    let checked =
                        self.check_batches(&part, wanted.start, max_bytes, std::mem::take(&mut is_first));
                    match checked.and_then(|checked| {
                        self.chunks(&part, checked, leader_request.is_read_committed, wanted)
                    }) {
                        Ok(chunks) => round.chunks.extend(chunks),
                        Err(error) => round.fail([number], error)?,
                    }
                }
                ErrorCode::None if answer_bytes == 0 => empty.extend((!is_endless(wanted)).then_some(number)),
                // Other partitions have records. If the answer had room, this one's batch is too large.
                ErrorCode::None
                    if part.high_watermark > wanted.start && answer_bytes + max_bytes < self.reply_bytes =>
                {
                    self.partition(number).bytes_min = max_bytes * 2;
                }
                ErrorCode::None => {}
                ErrorCode::OffsetOutOfRange => out_of_range.push(number),
                ErrorCode::CorruptMessage => {
                    let damage = Damage::of(Default::default(), "the broker reports that it is corrupt");
                    round.chunks.push(self.skip_damage(number, damage.at(wanted.start), wanted.end));
                }
                ErrorCode::UnknownServerError | ErrorCode::RequestTimedOut => {
                    round.fail([number], ClusterError::unreachable(format!("The broker reports: {code}")))?;
                }
                _ if needs_new_leader(code) => round.fail([number], self.leaderless(number))?,
                _ => ClusterError::check(part.error_code, None, PERMISSION)?,
            }
        }
        if !answer.is_throttled {
            round.fail(unanswered, ClusterError::unreachable(ClusterError::unanswered().message))?;
            self.handle_empty(leader_request, &empty, wants, round);
        }
        self.handle_out_of_range(&out_of_range, wants, round)
    }

    /// An empty answer below the end is not the end, unless it is shown that the offsets have no records.
    fn handle_empty(
        &mut self,
        leader_request: &LeaderRequest,
        numbers: &[i32],
        wants: &OffsetRanges,
        round: &mut Round,
    ) {
        if numbers.is_empty() {
            return;
        }
        self.was_answer_empty = true;
        let holes = self.find_holes_at_the_end(leader_request, numbers, wants);
        for &number in numbers {
            if holes.contains(&number) {
                let offsets = wants[&number].start
                    ..self.limit(number, leader_request.is_read_committed, &wants[&number]);
                round.chunks.push(Chunk::new(&self.cursor, number, offsets, Vec::new()));
            } else {
                round.stalls.push((number, Stall::Empty));
            }
        }
    }

    /// Either the records were deleted, or the log was truncated.
    fn handle_out_of_range(
        &mut self,
        numbers: &[i32],
        wants: &OffsetRanges,
        round: &mut Round,
    ) -> Result<(), ClusterError> {
        if numbers.is_empty() {
            return Ok(());
        }
        let firsts = self.offsets_of(numbers, EARLIEST);
        for &number in numbers {
            let Range { start, end } = wants[&number];
            match firsts.get(&number) {
                Some(&first) if first > start => {
                    round.chunks.push(self.missing(number, &(start..first.min(end)), Cause::Deleted));
                }
                Some(_) => {
                    self.rewritten.insert(number);
                }
                None => round.fail([number], self.leaderless(number))?,
            }
        }
        Ok(())
    }

    /// Where a chunk must end. The broker says nothing of transactions past the last stable offset.
    pub(super) fn limit(&self, number: i32, is_read_committed: bool, wanted: &Range<i64>) -> i64 {
        if is_read_committed && self.isolation == Isolation::Decided {
            wanted.end.min(self.cursor.end_of(number).stable)
        } else {
            wanted.end
        }
    }

    /// A broker sends the first batch of an answer whole, and may cut any other short.
    fn check_batches(
        &mut self,
        part: &PartitionData,
        start: i64,
        max_bytes: usize,
        is_first: bool,
    ) -> Result<Checked, ClusterError> {
        let (number, bytes) = (part.partition_index, part.records.clone().unwrap_or_default());
        let from = Position { offset: start, is_boundary: self.partition(number).boundary == Some(start) };
        let mut checked = batches::check(bytes.clone(), from, part.high_watermark);
        if checked.sound.is_empty() && checked.damage.is_none() {
            let needed = batches::claimed_size(&bytes).unwrap_or(HEADER_BYTES).min(FRAME_BYTES_MAX / 2);
            if is_first && max_bytes >= needed {
                checked.damage = Some(Damage::of(bytes, "the batch is cut short").at(start));
            } else {
                self.partition(number).bytes_min = needed;
            }
        }
        self.check_holes(number, from, checked, part.high_watermark)
    }

    /// One chunk for the sound batches, and one for damage that follows them.
    fn chunks(
        &mut self,
        part: &PartitionData,
        Checked { mut sound, damage }: Checked,
        is_read_committed: bool,
        wanted: &Range<i64>,
    ) -> Result<Vec<Chunk>, ClusterError> {
        let (number, mut chunks) = (part.partition_index, Vec::new());
        let limit = self.limit(number, is_read_committed, wanted);
        if let Some(reached) = sound.last().map(|last| last.offsets.end.min(limit)) {
            self.note_sizes(number, &sound);
            sound.retain(|batch| batch.offsets.start < limit);
            self.note_progress(number, sound.last());
            let mut chunk = Chunk::new(&self.cursor, number, wanted.start..reached, sound);
            if is_read_committed {
                let aborted = part.aborted_transactions.iter().flatten();
                chunk.mark_aborted(aborted.map(|known| (known.first_offset, known.producer_id)).collect());
            } else if self.isolation == Isolation::Decided {
                let pinned_end = self.cursor.end_of(number).high;
                let end = if reached <= pinned_end { pinned_end } else { part.high_watermark.max(reached) };
                self.markers.decide(&self.cursor, &mut chunk, end)?;
            }
            chunks.push(chunk);
        }
        let damage = damage.filter(|damage| damage.offsets.start < limit);
        chunks.extend(damage.map(|damage| self.skip_damage(number, damage, limit)));
        Ok(chunks)
    }

    fn note_sizes(&mut self, number: i32, sound: &[Fetched]) {
        let sizes = sound.iter().map(|batch| batch.bytes.len());
        let offset_count: f64 =
            sound.iter().map(|batch| (batch.offsets.end - batch.offsets.start) as f64).sum();
        self.largest_batch_bytes =
            sizes.clone().fold(self.largest_batch_bytes, usize::max).min(FETCH_REPLY_BYTES);
        self.bytes_per_offset = Some(sizes.sum::<usize>() as f64 / offset_count);
        self.partition(number).bytes_per_offset = self.bytes_per_offset;
    }

    fn note_progress(&mut self, number: i32, last: Option<&Fetched>) {
        let (partition, Some(last)) = (self.partition(number), last) else { return };
        (partition.boundary, partition.skipped) = (Some(last.offsets.end), 0);
        if partition.highest_batch.is_none_or(|highest| highest.base_offset < last.header.base_offset) {
            partition.highest_batch = Some(last.header);
        }
    }

    /// Where the end of the damage is not known, each further try skips twice as much.
    fn skip_damage(&mut self, number: i32, damage: Damage, limit: i64) -> Chunk {
        let (partition, Range { start, mut end }) = (self.partition(number), damage.offsets.clone());
        let is_new = partition.skipped == 0;
        if damage.is_end_guessed {
            end = end.max(start.saturating_add(partition.skipped.saturating_mul(2)));
            (partition.skipped, partition.bytes_min) = (end - start, FETCH_REPLY_BYTES);
        }
        partition.boundary = (!damage.is_end_guessed).then_some(end);
        let mut chunk = self.missing(number, &(start..end.min(limit)), Cause::Damaged);
        chunk.damage = Some(damage).filter(|damage| is_new && !damage.bytes.is_empty());
        chunk
    }
}
