//! The coordinator's work for transactions.
//!
//! A transaction ends in three steps: its outcome is stored, each partition gets a marker, and its
//! completion is stored. Whatever stops that half-way, the stored outcome is carried out later.

use std::collections::BTreeSet;

use super::{Coordinator, Ledger, Record, unavailable};
use crate::broker::groups::offsets::{Committed, Committer};
use crate::broker::groups::{Claim, GroupRecord};
use crate::broker::partition::Partition;
use crate::broker::topic::{PartitionId, Topic};
use crate::broker::transactions::{Producer, Stage, Start, Transaction};
use crate::wire::ErrorCode;
use crate::wire::marker::Outcome;

fn record(id: &str, transaction: &Transaction) -> Record {
    Record::Transaction { id: id.to_owned(), state: Some(transaction.clone()) }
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
        let ledger = &mut *self.space.ledger.lock();
        match ledger.state.transactions.start(id, known, self.now_ms)? {
            Start::Repeat(producer) => return Ok(producer),
            Start::AfterAbort(aborted) => self.finish(ledger, id, *aborted)?,
            Start::Now => {}
        }
        let producer = ledger.state.transactions.successor(id).map_or_else(|| self.new_producer(), Ok)?;
        self.commit(ledger, [record(id, &Transaction::new(producer, known, timeout_ms, self.now_ms))])?;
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
        let ledger = &mut *self.space.ledger.lock();
        let next = ledger.state.transactions.held_by(id, producer)?.including(partitions, group, self.now_ms);
        self.commit(ledger, [record(id, &next)])?;
        if !self.strict(partitions).is_empty() {
            ledger.sync_now()?;
        }
        self.enroll(producer, partitions);
        Ok(())
    }

    fn enroll<'a>(&self, producer: Producer, partitions: impl IntoIterator<Item = &'a PartitionId>) {
        for id in partitions {
            self.with_partition(id, |_, partition| partition.enroll(producer));
        }
    }

    /// `None` if its topic has been deleted.
    fn with_partition<T>(&self, id: &PartitionId, work: impl FnOnce(&Topic, &Partition) -> T) -> Option<T> {
        let topic = self.space.topic_with_id(id.topic).ok()?;
        Some(work(&topic, topic.partition(id.index).ok()?))
    }

    pub fn commit_offsets_in_transaction(
        &self,
        (id, producer): (&str, Producer),
        (group, claim): (&str, Claim<'_>),
        offsets: Vec<(PartitionId, Committed)>,
    ) -> Result<(), ErrorCode> {
        let ledger = &mut *self.space.ledger.lock();
        if !ledger.state.transactions.held_by(id, producer)?.groups.contains(group) {
            return Err(ErrorCode::InvalidTxnState);
        }
        self.commit_offsets_in(
            ledger,
            group,
            (claim, Committer::Transaction { producer_id: producer.id }),
            offsets,
        )
    }

    pub fn end_transaction(&self, id: &str, producer: Producer, outcome: Outcome) -> Result<(), ErrorCode> {
        let ledger = &mut *self.space.ledger.lock();
        match ledger.state.transactions.held_by(id, producer)?.decided(outcome, self.now_ms)? {
            Some(decided) => self.finish(ledger, id, decided),
            None => Ok(()),
        }
    }

    /// Those whose topic waits for the disk with each record. It does so for each step of a
    /// transaction too, and the journal must be there before the partition is.
    fn strict<'a>(&self, partitions: impl IntoIterator<Item = &'a PartitionId>) -> Vec<&'a PartitionId> {
        let is_strict = |id: &&PartitionId| {
            self.with_partition(id, |topic, _| topic.rules.unsynced_records_max == 1) == Some(true)
        };
        partitions.into_iter().filter(is_strict).collect()
    }

    /// Carries out a decided transaction.
    fn finish(&self, ledger: &mut Ledger, id: &str, decided: Transaction) -> Result<(), ErrorCode> {
        let (Stage::Decided(outcome), producer) = (decided.stage, decided.producer) else { return Ok(()) };
        let is_retry =
            ledger.state.transactions.by_id.get(id).is_some_and(|stored| stored.stage == decided.stage);
        if !is_retry {
            self.commit(ledger, [record(id, &decided)])?;
        }
        let strict = self.strict(&decided.partitions);
        if !strict.is_empty() {
            ledger.sync_now()?;
        }
        for id in &decided.partitions {
            let marked = self.with_partition(id, |topic, partition| {
                match is_retry && partition.withdraw_if_idle(producer.id) {
                    true => Ok(()),
                    false => partition.mark(outcome, producer, topic, self.now_ms),
                }
            });
            marked.transpose().map_err(unavailable)?;
        }
        for id in strict {
            self.with_partition(id, |_, partition| partition.sync(self.now_ms, false))
                .transpose()
                .map_err(unavailable)?;
        }
        let end = |group: &String| GroupRecord::EndTransaction {
            group: group.clone(),
            producer_id: producer.id,
            outcome,
        };
        let mut records: Vec<Record> = decided.groups.iter().map(end).map(Record::Group).collect();
        records.push(record(id, &decided.completed(outcome)));
        self.commit(ledger, records)
    }

    pub fn keep_transaction_deadlines(&self) {
        let ledger = &mut *self.space.ledger.lock();
        for (id, decided) in ledger.state.transactions.overdue(self.now_ms) {
            if ledger.state.transactions.by_id.get(&id).is_some_and(|stored| stored.stage == Stage::Ongoing) {
                tracing::warn!(
                    "the transaction of {id} outlasted its transaction.timeout.ms of {}; it is aborted, and its producer fenced",
                    decided.timeout_ms
                );
            }
            // A failure is logged, and the next call tries again.
            let _ = self.finish(ledger, &id, decided);
        }
    }

    /// An operator's abort of a transaction that the coordinator does not know of.
    pub fn abort_hanging(&self, producer: Producer, id: PartitionId) -> Result<(), ErrorCode> {
        let ledger = self.space.ledger.lock();
        let mut transactions = ledger.state.transactions.by_id.values();
        // Aborting one partition of a live transaction would tear it.
        if transactions.any(|known| known.producer.id == producer.id && known.partitions.contains(&id)) {
            return Err(ErrorCode::ConcurrentTransactions);
        }
        let aborted = self.with_partition(&id, |topic, partition| {
            match partition.open_transactions().into_iter().find(|open| open.id == producer.id) {
                Some(open) if open != producer => Err(ErrorCode::InvalidProducerEpoch),
                Some(_) => partition.mark(Outcome::Abort, producer, topic, self.now_ms).map_err(unavailable),
                None => Err(ErrorCode::InvalidTxnState),
            }
        });
        aborted.unwrap_or(Err(ErrorCode::UnknownTopicOrPartition))
    }

    /// At a start: lets open transactions go on, and ends those that were decided.
    pub fn recover(&self) {
        let (mut known, mut torn) = (BTreeSet::new(), BTreeSet::new());
        for transaction in self.space.ledger.lock().state.transactions.by_id.values() {
            known.extend(transaction.partitions.iter().map(|id| (*id, transaction.producer.id)));
            if transaction.stage == Stage::Ongoing {
                self.enroll(transaction.producer, &transaction.partitions);
            }
        }
        // Power loss can take a marker, or the journal's last entries. Readers must not stall.
        for topic in self.space.topics() {
            for (index, partition) in (0..).zip(&topic.partitions) {
                let id = PartitionId { topic: topic.id, index };
                for producer in
                    partition.open_transactions().into_iter().filter(|open| !known.contains(&(id, open.id)))
                {
                    tracing::warn!(
                        "aborting a transaction on {}-{index} whose outcome was lost",
                        topic.record.name
                    );
                    let _ =
                        partition.mark(Outcome::Abort, producer, &topic, self.now_ms).map_err(unavailable);
                    torn.insert(producer.id);
                }
            }
        }
        self.keep_transaction_deadlines();
        self.fence_all(&torn);
    }

    /// Or a producer that outlived the power loss could commit, and be told that it had.
    fn fence_all(&self, producer_ids: &BTreeSet<i64>) {
        let ledger = &mut *self.space.ledger.lock();
        let held = ledger.state.transactions.by_id.iter().filter(|(_, held)| {
            producer_ids.contains(&held.producer.id) && !matches!(held.stage, Stage::Decided(_))
        });
        let fenced: Vec<(String, Transaction)> =
            held.map(|(id, held)| (id.clone(), held.fenced(self.now_ms))).collect();
        for (id, aborted) in fenced {
            // A failure is logged.
            let _ = self.finish(ledger, &id, aborted);
        }
    }
}
