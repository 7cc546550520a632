//! Bringing the journal's transactions and the partitions into line after a start.
//!
//! A kill loses nothing, so open transactions go on. Power loss or damage may have taken records that a
//! producer was told of, so that producer is fenced: it must not commit what is left.

use std::collections::{BTreeSet, HashMap};

use parking_lot::MutexGuard;

use super::transactions::record;
use super::{Coordinator, Record, State, StateStore, unavailable};
use crate::common::wire::ErrorCode;
use crate::common::wire::marker::Outcome;
use crate::server::broker::groups::GroupRecord;
use crate::server::broker::partition::notice;
use crate::server::broker::topic::PartitionId;
use crate::server::broker::transactions::{Producer, Stage, Transaction};

/// What the partitions need, and which producers are affected.
#[derive(Default)]
struct Findings {
    markers: Vec<(PartitionId, Producer, Outcome)>,
    /// The partitions that have lost batches.
    damaged: BTreeSet<PartitionId>,
    /// The producers that have lost part of a transaction.
    torn: BTreeSet<i64>,
}

/// Whether records that are open on an undamaged partition can only be those of this transaction.
fn accounts_for(transaction: &Transaction, id: &PartitionId) -> bool {
    let names_its_records =
        transaction.stage == Stage::Decided(Outcome::Commit) && !transaction.last_commit.is_empty();
    transaction.partitions.contains(id) && !names_its_records
}

impl Coordinator<'_> {
    /// At a start. If the disk takes no writes, transactions wait, and each check of deadlines tries again.
    pub fn recover(&self) {
        self.check_transaction_deadlines();
        self.refill_offsets_topic();
    }

    /// The locked store, for a step of a transaction.
    pub(super) fn ready_store(&self) -> Result<MutexGuard<'_, StateStore>, ErrorCode> {
        let mut store = self.space.store.lock();
        self.recover_once(&mut store)?;
        self.note_boot(&mut store)?;
        Ok(store)
    }

    /// So that the next start can tell power loss from a kill.
    fn note_boot(&self, store: &mut StateStore) -> Result<(), ErrorCode> {
        let boot = self.broker.files.disk.boot_id();
        if store.state.boot.as_ref() != Some(&boot) {
            self.commit(store, [Record::Boot(Some(boot))])?;
            store.sync_now()?;
        }
        Ok(())
    }

    /// After the last request. Open transactions then go on even if the machine is restarted.
    pub fn note_clean_stop(&self) {
        let store = &mut *self.space.store.lock();
        let mut open = store.state.transactions.by_id.values().filter(|held| held.is_open());
        if store.is_recovered
            && store.state.boot.is_some()
            && open.all(|held| self.sync_partitions(held).is_ok())
            && store.sync_now().is_ok()
        {
            // A failure is logged, and at worst fences producers.
            let _ = self.commit(store, [Record::Boot(None)]);
        }
    }

    pub(super) fn recover_once(&self, store: &mut StateStore) -> Result<(), ErrorCode> {
        if store.is_recovered {
            return Ok(());
        }
        let state = &store.state;
        let has_lost_power =
            state.boot.as_ref().is_some_and(|boot| *boot != self.broker.files.disk.boot_id());
        let known = state.transactions.by_id.values().map(|held| (held.producer.id, held)).collect();
        let mut findings = self.inspect_partitions(&known, has_lost_power);
        let mut records = drop_stray_offsets(state, &known, has_lost_power, &mut findings.torn);
        let mut has_ongoing = false;
        for (id, held) in &state.transactions.by_id {
            if has_lost_power || findings.concerns(held) {
                records.push(record(id, &findings.fence(held, self.now_ms)));
            } else if held.stage == Stage::Ongoing {
                self.enroll(held.producer, &held.partitions);
                has_ongoing = true;
            }
        }
        // Producers are fenced first, since nothing shows that a transaction is torn once it has its markers.
        records.into_iter().try_for_each(|record| self.commit(store, [record]))?;
        for (id, producer, outcome) in findings.markers {
            let marked =
                self.with_partition(&id, |topic, _| topic.mark(id.index, outcome, producer, self.now_ms));
            marked.transpose().map_err(unavailable)?;
        }
        if has_lost_power {
            store.sync_now()?;
            self.commit(store, [Record::Boot(None)])?;
        } else if has_ongoing {
            self.note_boot(store)?;
        }
        store.is_recovered = true;
        Ok(())
    }

    /// A transaction that lacks its marker is committed only if the journal names its very records.
    fn inspect_partitions(&self, known: &HashMap<i64, &Transaction>, has_lost_power: bool) -> Findings {
        let mut findings = Findings::default();
        for topic in self.space.topics() {
            for (index, partition) in (0..).zip(&topic.partitions) {
                let (id, Ok(log)) = (PartitionId { topic: topic.id, index }, partition.log()) else {
                    continue;
                };
                findings.damaged.extend(log.has_lost_batches.then_some(id));
                for open in log.producers.summaries() {
                    let Some(first_offset) = open.open_offset else { continue };
                    let (producer, held) = (Producer { id: open.id, epoch: open.epoch }, known.get(&open.id));
                    if held.is_some_and(|held| held.last_commit.binary_search(&(id, first_offset)).is_ok()) {
                        findings.markers.push((id, producer, Outcome::Commit));
                    } else if has_lost_power
                        || log.has_lost_batches
                        || !held.is_some_and(|held| accounts_for(held, &id))
                    {
                        let finding = format!(
                            "the transaction that begins at offset {first_offset} was aborted, because \
                             there is no record that it was committed"
                        );
                        let notice = notice(&topic.record.name, index as usize, &finding);
                        if log.has_lost_batches {
                            self.broker.files.report(notice);
                        } else {
                            tracing::warn!("{notice}");
                        }
                        findings.markers.push((id, producer, Outcome::Abort));
                        findings.torn.insert(producer.id);
                    }
                }
            }
        }
        findings
    }
}

impl Findings {
    fn concerns(&self, held: &Transaction) -> bool {
        let mut partitions = held.partitions.iter().chain(held.last_commit.iter().map(|(id, _)| id));
        self.torn.contains(&held.producer.id) || partitions.any(|id| self.damaged.contains(id))
    }

    fn fence(&self, held: &Transaction, now_ms: i64) -> Transaction {
        let mut fenced = held.fenced(now_ms);
        // A log that was cut gives its offsets again, and a later transaction must not pass for the committed one.
        fenced.last_commit.retain(|(id, _)| {
            !self.damaged.contains(id)
                || self.markers.iter().any(|(owed, producer, outcome)| {
                    (owed, producer.id, *outcome) == (id, held.producer.id, Outcome::Commit)
                })
        });
        fenced
    }
}

/// Offsets that wait for a transaction which the journal has lost would hold their group up for good.
fn drop_stray_offsets(
    state: &State,
    known: &HashMap<i64, &Transaction>,
    has_lost_power: bool,
    torn: &mut BTreeSet<i64>,
) -> Vec<Record> {
    let mut records = Vec::new();
    for (name, group) in &state.groups.by_id {
        for producer_id in group.offsets.pending_producers() {
            if has_lost_power || !known.get(&producer_id).is_some_and(|held| held.groups.contains(name)) {
                let (group, outcome) = (name.clone(), Outcome::Abort);
                records.push(Record::Group(GroupRecord::EndTransaction { group, producer_id, outcome }));
                torn.insert(producer_id);
            }
        }
    }
    records
}
