//! The rules by which a client's requests show a common mistake.

use std::collections::BTreeMap;

use super::topic::PartitionId;
use crate::common::control::Mistake;
use crate::common::limits::USES_MAX;
use crate::common::units::count_of;
use crate::common::wire::batch::BatchHeader;

/// Fewer of anything could be a coincidence, or a few runs of a test.
const EVIDENCE_MIN: u64 = 10;
const REJOINS_MIN: u64 = 2;
/// Automatic commits come every five seconds, and may each follow one record by chance.
const COMMIT_PAUSE_MS: i64 = 1000;

/// Of all connections with one client id.
#[derive(Default)]
pub struct Habits {
    records: u64,
    producing_connections: u64,
    has_no_acks: bool,
    has_no_idempotence: bool,
    committed_records: u64,
    single_commits: u64,
    rejoins: u64,
}

/// Of one connection.
#[derive(Default)]
pub struct Recent {
    has_produced: bool,
    has_joined: bool,
    /// The last offset, and when it was committed.
    commits: BTreeMap<PartitionId, (i64, i64)>,
}

impl Habits {
    pub fn note_batch(&mut self, recent: &mut Recent, batch: &BatchHeader, acks: i16) {
        self.records += batch.record_count as u64;
        self.producing_connections += u64::from(!std::mem::replace(&mut recent.has_produced, true));
        self.has_no_acks |= acks == 0;
        self.has_no_idempotence |= acks != 0 && batch.producer_id < 0;
    }

    pub fn note_commit(
        &mut self,
        recent: &mut Recent,
        offsets: impl Iterator<Item = (PartitionId, i64)>,
        now_ms: i64,
    ) {
        if recent.commits.len() > USES_MAX {
            recent.commits.clear();
        }
        let (mut advance, mut is_quick) = (0u64, true);
        for (partition, offset) in offsets {
            if let Some((before, then_ms)) = recent.commits.insert(partition, (offset, now_ms)) {
                advance = advance.saturating_add(offset.saturating_sub(before).max(0) as u64);
                is_quick &= now_ms - then_ms < COMMIT_PAUSE_MS;
            }
        }
        self.committed_records = self.committed_records.saturating_add(advance);
        self.single_commits += u64::from(advance == 1 && is_quick);
    }

    /// For a join as a new member. A program that is started again has a new connection, and so does not count.
    pub fn note_join(&mut self, recent: &mut Recent) {
        self.rejoins += u64::from(std::mem::replace(&mut recent.has_joined, true));
    }

    pub fn mistakes(&self, space: &str, client_id: &str) -> Vec<Mistake> {
        let rules = [
            (
                self.producing_connections >= EVIDENCE_MIN && self.records < 2 * self.producing_connections,
                "producer-per-record",
                format!(
                    "It made {} to send {}, so it seems to create a producer for every record.",
                    count_of(self.producing_connections, "connection"),
                    count_of(self.records, "record")
                ),
                "Create one producer, share it between threads, and close it when the program ends.",
            ),
            (
                self.has_no_acks,
                "no-acks",
                "It sends with acks=0, so it never learns that a record was lost.".to_owned(),
                "Set acks=all.",
            ),
            (
                self.has_no_idempotence,
                "no-idempotence",
                "It sends without idempotence, so a retry can write a record twice or out of order."
                    .to_owned(),
                "Set enable.idempotence=true and acks=all.",
            ),
            (
                self.single_commits >= EVIDENCE_MIN && 2 * self.single_commits > self.committed_records,
                "commit-per-record",
                "It commits after every record, which costs a request each time.".to_owned(),
                "Commit once after each poll, or set enable.auto.commit=true. In Spring, use ack-mode=batch.",
            ),
            (
                self.rejoins >= REJOINS_MIN,
                "keeps-leaving-group",
                format!(
                    "It has left its group and joined again {}. Each time, other members wait, and records may be read twice.",
                    count_of(self.rejoins, "time")
                ),
                "If it takes long between polls, raise max.poll.interval.ms or lower max.poll.records.",
            ),
        ];
        let found = rules.into_iter().filter(|(applies, ..)| *applies);
        found
            .map(|(_, kind, text, remedy)| Mistake {
                space: space.to_owned(),
                kind: kind.to_owned(),
                subject: format!("client {client_id}"),
                text,
                remedy: remedy.to_owned(),
            })
            .collect()
    }
}
