//! The coordinator's work for transactions.
//!
//! A transaction ends in three steps: its outcome is stored, each partition gets a marker, and its
//! completion is stored. Whatever stops that half-way, the stored outcome is carried out later.
//!
//! Power loss keeps some files' last writes and not others'. So a commit waits for the disk twice: its
//! records are there before its outcome is stored, and its outcome is there before any marker is written.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::{Coordinator, Record, StateStore, unavailable};
use crate::common::limits::SYNCS_AT_ONCE;
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::ErrorCode;
use crate::common::wire::marker::Outcome;
use crate::server::broker::groups::offsets::{Committed, Committer};
use crate::server::broker::groups::{Claim, GroupRecord};
use crate::server::broker::partition::Partition;
use crate::server::broker::space::Frozen;
use crate::server::broker::topic::{PartitionId, Topic};
use crate::server::broker::transactions::{Ending, Producer, Stage, Start, Transaction};

pub(super) fn record(id: &str, transaction: &Transaction) -> Record {
    Record::Transaction { id: id.to_owned(), state: Some(transaction.clone()) }
}

/// Keeps or drops the offsets that wait for the transaction. It does no harm twice.
fn end_in_groups(transaction: &Transaction, outcome: Outcome) -> impl Iterator<Item = Record> {
    let producer_id = transaction.producer.id;
    let end = move |group| Record::Group(GroupRecord::EndTransaction { group, producer_id, outcome });
    transaction.groups.iter().cloned().map(end)
}

impl<'a> Coordinator<'a> {
    /// With no commit half-way, so that a snapshot has both its records and its offsets.
    pub(in crate::server::broker) fn freeze(&self, topics: &'a [Arc<Topic>]) -> Frozen<'a> {
        let mut store = self.space.store.lock();
        self.finish_overdue(&mut store);
        self.space.freeze_with(store, topics)
    }
}

impl Coordinator<'_> {
    pub fn new_producer(&self) -> Result<Producer, ErrorCode> {
        Ok(Producer { id: self.broker.producer_ids.next(&self.broker.files).map_err(unavailable)?, epoch: 0 })
    }

    /// Fences the id's earlier producer, and aborts what that left open.
    pub fn start_producer(
        &self,
        id: &str,
        timeout_ms: i32,
        known: Option<Producer>,
    ) -> Result<Producer, ErrorCode> {
        if id.is_empty() {
            return Err(ErrorCode::InvalidRequest);
        }
        if !(1..=self.space.layers().get("transaction.max.timeout.ms")).contains(&timeout_ms) {
            return Err(ErrorCode::InvalidTransactionTimeout);
        }
        let producer = self.next_epoch(&mut *self.ready_store()?, id, timeout_ms, known)?;
        // Or, after power loss, the same epoch could be given twice.
        self.sync_journal().map_err(unavailable)?;
        Ok(producer)
    }

    fn next_epoch(
        &self,
        store: &mut StateStore,
        id: &str,
        timeout_ms: i32,
        known: Option<Producer>,
    ) -> Result<Producer, ErrorCode> {
        match store.state.transactions.start(id, known, self.now_ms)? {
            Start::Repeat(producer) => return Ok(producer),
            Start::AfterAbort(aborted) => self.finish(store, id, *aborted)?,
            Start::Now => {}
        }
        let producer = store.state.transactions.successor(id).map_or_else(|| self.new_producer(), Ok)?;
        let mut next = Transaction::new(producer, known, timeout_ms, self.now_ms);
        match store.state.transactions.by_id.get(id) {
            Some(former) if former.producer.id == producer.id => {
                next.last_commit.clone_from(&former.last_commit)
            }
            Some(former) => self.sync_partitions(former)?,
            None => {}
        }
        self.commit(store, [record(id, &next)])?;
        Ok(producer)
    }

    /// Begins a transaction if none is open.
    pub fn include(
        &self,
        id: &str,
        producer: Producer,
        partitions: &[PartitionId],
        group: Option<&str>,
    ) -> Result<(), ErrorCode> {
        let store = &mut *self.ready_store()?;
        let next = store.state.transactions.held_by(id, producer)?.including(partitions, group, self.now_ms);
        self.commit(store, [record(id, &next)])?;
        self.enroll(producer, partitions);
        Ok(())
    }

    pub(super) fn enroll<'a>(
        &self,
        producer: Producer,
        partitions: impl IntoIterator<Item = &'a PartitionId>,
    ) {
        for id in partitions {
            self.with_partition(id, |_, partition| partition.enroll(producer));
        }
    }

    /// `None` if its topic has been deleted.
    pub(super) fn with_partition<T>(
        &self,
        id: &PartitionId,
        work: impl FnOnce(&Topic, &Partition) -> T,
    ) -> Option<T> {
        let topic = self.space.topic_with_id(id.topic).ok()?;
        Some(work(&topic, topic.partition(id.index).ok()?))
    }

    pub fn commit_offsets_in_transaction(
        &self,
        (id, producer): (&str, Producer),
        (group, claim): (&str, Claim<'_>),
        offsets: Vec<(PartitionId, Committed)>,
    ) -> Result<(), ErrorCode> {
        let store = &mut *self.ready_store()?;
        if !store.state.transactions.held_by(id, producer)?.groups.contains(group) {
            return Err(ErrorCode::InvalidTxnState);
        }
        self.commit_offsets_in(
            store,
            group,
            (claim, Committer::Transaction { producer_id: producer.id }),
            offsets,
        )
    }

    /// Returns the id and the epoch for the producer's next transaction.
    pub fn end_transaction(
        &self,
        id: &str,
        producer: Producer,
        ending: Ending,
    ) -> Result<Producer, ErrorCode> {
        let mut store = self.ready_store()?;
        self.carry_out(&mut store, id, producer, ending)?;
        let current = store.state.transactions.by_id.get(id).filter(|current| current.has_followed(producer));
        // Without it, a newer producer has started while the commit waited for the disk. The next request says so.
        let Some(mut next) = current.filter(|_| ending.raises_epoch).cloned() else { return Ok(producer) };
        let is_stored = ending.outcome == Outcome::Commit && !next.producer.is_exhausted();
        if next.producer.is_exhausted() {
            self.sync_partitions(&next)?;
            next = next.renewed(self.new_producer()?);
            self.commit(&mut store, [record(id, &next)])?;
        }
        drop(store);
        if !is_stored {
            // Or, after power loss, the epoch that is meant to fence the producer could be the one that it has.
            self.sync_journal().map_err(unavailable)?;
        }
        Ok(next.producer)
    }

    /// Other requests go on while a commit waits for the disk.
    fn carry_out(
        &self,
        store: &mut MutexGuard<'_, StateStore>,
        id: &str,
        producer: Producer,
        ending: Ending,
    ) -> Result<(), ErrorCode> {
        let decide = |store: &StateStore| store.state.transactions.end(id, producer, ending, self.now_ms);
        let (outcome, Some(mut decided)) = (ending.outcome, decide(store)?) else { return Ok(()) };
        if outcome == Outcome::Abort {
            return self.finish(store, id, decided);
        }
        MutexGuard::unlocked(store, || {
            self.sync_partitions(&decided)?;
            if decided.groups.is_empty() { Ok(()) } else { self.sync_journal().map_err(unavailable) }
        })?;
        match decide(store)? {
            None => return Ok(()),
            Some(again) if again != decided => return Err(ErrorCode::ConcurrentTransactions),
            Some(_) => {}
        }
        decided.last_commit = self.first_offsets(&decided)?;
        self.store_outcome(store, id, &decided, outcome)?;
        MutexGuard::unlocked(store, || self.sync_journal()).map_err(unavailable)?;
        // The check of deadlines may have carried it out meanwhile.
        if store.state.transactions.by_id.get(id) != Some(&decided) {
            return Ok(());
        }
        self.write_markers(&decided, outcome, false)?;
        self.store_completion(store, id, decided, outcome)
    }

    /// Blocks until the disk has the transaction's records, and the markers of the commit before it.
    pub(super) fn sync_partitions(&self, transaction: &Transaction) -> Result<(), ErrorCode> {
        let earlier = transaction.last_commit.iter().map(|(id, _)| id);
        let ids = Vec::from_iter(BTreeSet::from_iter(transaction.partitions.iter().chain(earlier)));
        let synced = map_on_threads(&ids, Threads::UpTo(SYNCS_AT_ONCE), |id| {
            self.with_partition(id, |_, partition| partition.sync(self.now_ms, false))
        });
        synced.into_iter().flatten().try_for_each(|synced| synced.map_err(unavailable))
    }

    /// Fails if one of the partitions is out of service.
    fn first_offsets(&self, transaction: &Transaction) -> Result<Vec<(PartitionId, i64)>, ErrorCode> {
        let mut found = Vec::new();
        for id in &transaction.partitions {
            let first_offset = self.with_partition(id, |_, partition| {
                partition.log().map(|log| log.producers.open_offset(transaction.producer.id))
            });
            let first_offset = first_offset.transpose().map_err(|refusal| unavailable(refusal.into()))?;
            found.extend(first_offset.flatten().map(|offset| (*id, offset)));
        }
        Ok(found)
    }

    /// Carries out an abort, or an outcome that is stored already.
    fn finish(&self, store: &mut StateStore, id: &str, decided: Transaction) -> Result<(), ErrorCode> {
        let Stage::Decided(outcome) = decided.stage else { return Ok(()) };
        let is_retry =
            store.state.transactions.by_id.get(id).is_some_and(|stored| stored.stage == decided.stage);
        if !is_retry {
            self.store_outcome(store, id, &decided, outcome)?;
        }
        if outcome == Outcome::Commit {
            store.sync_now()?;
        }
        self.write_markers(&decided, outcome, is_retry)?;
        self.store_completion(store, id, decided, outcome)
    }

    /// The offsets end in this entry, which a commit syncs, and again in the completion, in case this one is damaged.
    fn store_outcome(
        &self,
        store: &mut StateStore,
        id: &str,
        decided: &Transaction,
        outcome: Outcome,
    ) -> Result<(), ErrorCode> {
        self.commit(store, end_in_groups(decided, outcome).chain([record(id, decided)]))
    }

    fn write_markers(
        &self,
        decided: &Transaction,
        outcome: Outcome,
        is_retry: bool,
    ) -> Result<(), ErrorCode> {
        for id in &decided.partitions {
            let marked = self.with_partition(id, |topic, partition| {
                if is_retry && partition.withdraw_if_idle(decided.producer.id) {
                    return Ok(());
                }
                topic.mark(id.index, outcome, decided.producer, self.now_ms)
            });
            marked.transpose().map_err(unavailable)?;
        }
        Ok(())
    }

    fn store_completion(
        &self,
        store: &mut StateStore,
        id: &str,
        decided: Transaction,
        outcome: Outcome,
    ) -> Result<(), ErrorCode> {
        let mut records = Vec::from_iter(end_in_groups(&decided, outcome));
        records.push(record(id, &decided.completed(outcome)));
        self.commit(store, records)
    }

    pub fn check_transaction_deadlines(&self) {
        self.finish_overdue(&mut self.space.store.lock());
    }

    /// As if every open transaction had timed out.
    #[cfg(feature = "console")]
    pub fn expire_transactions(&self) {
        let store = &mut *self.space.store.lock();
        for (id, decided) in store.state.transactions.overdue(self.now_ms + i64::from(i32::MAX)) {
            let _ = self.finish(store, &id, decided);
        }
    }

    fn finish_overdue(&self, store: &mut StateStore) {
        if self.recover_once(store).is_err() {
            return;
        }
        for (id, decided) in store.state.transactions.overdue(self.now_ms) {
            if store.state.transactions.by_id.get(&id).is_some_and(|stored| stored.stage == Stage::Ongoing) {
                tracing::warn!(
                    "the transaction of {id} exceeded its transaction.timeout.ms of {}; it is aborted",
                    decided.timeout_ms
                );
            }
            // A failure is logged, and the next call tries again.
            let _ = self.finish(store, &id, decided);
        }
    }

    /// An operator's abort of a transaction that the coordinator does not know of.
    pub fn abort_hanging(&self, producer: Producer, id: PartitionId) -> Result<(), ErrorCode> {
        let store = self.space.store.lock();
        let mut transactions = store.state.transactions.by_id.values();
        // Aborting one partition of a live transaction would tear it.
        if transactions.any(|known| known.producer.id == producer.id && known.partitions.contains(&id)) {
            return Err(ErrorCode::ConcurrentTransactions);
        }
        let aborted = self.with_partition(&id, |topic, partition| {
            match partition.open_transactions().into_iter().find(|open| open.id == producer.id) {
                Some(open) if open != producer => Err(ErrorCode::InvalidProducerEpoch),
                Some(_) => topic.mark(id.index, Outcome::Abort, producer, self.now_ms).map_err(unavailable),
                None => Err(ErrorCode::InvalidTxnState),
            }
        });
        aborted.unwrap_or(Err(ErrorCode::UnknownTopicOrPartition))
    }
}
