//! A log behind its lock, with the fetches that wait for it to grow.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::Notify;

use super::Refusal;
use super::cluster::Placement;
use super::topic::TopicRules;
use super::transactions::Producer;
use crate::common::wire::ErrorCode;
use crate::common::wire::batch::Batch;
use crate::server::storage::{Admission, CompactionRules, Log, Retention, SharedLog, compact, repair};

pub struct Partition {
    state: Mutex<State>,
    /// Syncs wait for the disk outside `state`, but not beside each other.
    syncing: Mutex<()>,
    compacting: Mutex<()>,
}

struct State {
    log: Log,
    waiters: Vec<Weak<Notify>>,
    /// The epoch of each producer whose current transaction includes this partition. Checking
    /// it under the log's lock keeps a late write from landing behind the transaction's marker.
    enrolled: HashMap<i64, i16>,
    /// Each leader epoch since the start of the sandbox, with the offset at which it began.
    epoch_starts: Vec<(i32, i64)>,
    is_deleted: bool,
}

impl State {
    /// Returns the current epoch. A request that began before an election may still bring the one before it.
    fn note_epoch(&mut self, epoch: i32) -> i32 {
        let current = self.epoch_starts.last().map_or(0, |(epoch, _)| *epoch);
        if epoch > current {
            self.epoch_starts.push((epoch, self.log.end_offset()));
        }
        epoch.max(current)
    }

    fn append(&mut self, batch: &mut Batch<'_>, rules: &TopicRules, now_ms: i64) -> io::Result<()> {
        batch.header.leader_epoch = self.note_epoch(batch.header.leader_epoch);
        self.log.append(batch, &rules.segments, now_ms)?;
        self.wake_waiters();
        Ok(())
    }

    fn wake_waiters(&mut self) {
        self.waiters.drain(..).filter_map(|waiter| waiter.upgrade()).for_each(|waiter| waiter.notify_one());
    }
}

pub struct Appended {
    pub base_offset: i64,
    pub max_timestamp: i64,
    pub log_start_offset: i64,
    /// The topic wants the disk to have this before the producer hears of it.
    pub needs_sync: bool,
    /// A compacted partition has outgrown its cap: see [`Partition::clean`].
    pub needs_cleaning: bool,
}

impl Partition {
    pub fn new(log: Log) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State {
                log,
                waiters: Vec::new(),
                enrolled: HashMap::new(),
                epoch_starts: Vec::new(),
                is_deleted: false,
            }),
            syncing: Mutex::new(()),
            compacting: Mutex::new(()),
        })
    }

    fn live_state(&self) -> Result<MutexGuard<'_, State>, Refusal> {
        let state = self.state.lock();
        if state.is_deleted {
            return Err(Refusal::new(ErrorCode::UnknownTopicOrPartition, "The topic has been deleted."));
        }
        if let Some(failure) = &state.log.failure {
            return Err(Refusal::new(ErrorCode::KafkaStorageError, failure));
        }
        Ok(state)
    }

    pub fn log(&self) -> Result<MappedMutexGuard<'_, Log>, Refusal> {
        Ok(MutexGuard::map(self.live_state()?, |state| &mut state.log))
    }

    /// The log, with `waiter` set to be woken by the next append. One lock covers both, so no
    /// append can slip between the read and the wait.
    pub fn log_watched_by(&self, waiter: &Arc<Notify>) -> Result<MappedMutexGuard<'_, Log>, Refusal> {
        let mut state = self.live_state()?;
        state.waiters.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(waiter));
        state.waiters.push(Arc::downgrade(waiter));
        Ok(MutexGuard::map(state, |state| &mut state.log))
    }

    pub fn append(
        &self,
        batch: &mut Batch<'_>,
        rules: &TopicRules,
        now_ms: i64,
    ) -> Result<Appended, Refusal> {
        let mut state = self.live_state()?;
        let (base_offset, max_timestamp) = match state.log.producers.admit(&batch.header)? {
            Admission::Repeat { base_offset, max_timestamp } => (base_offset, max_timestamp),
            Admission::New => {
                let header = &batch.header;
                if header.is_transactional()
                    && state.enrolled.get(&header.producer_id) != Some(&header.producer_epoch)
                {
                    let message = "The partition has not been added to an open transaction of this producer.";
                    return Err(Refusal::new(ErrorCode::InvalidTxnState, message));
                }
                state.append(batch, rules, now_ms)?;
                (batch.header.base_offset, batch.header.max_timestamp)
            }
        };
        let is_over_cap = rules.cap_bytes().is_some_and(|cap| state.log.size_bytes() > cap);
        if is_over_cap
            && rules.compaction.is_none()
            && let Err(error) = state.log.apply_retention(&Retention { age: None, ..rules.retention }, now_ms)
        {
            crate::common::logging::log_rarely!(
                error,
                "a partition could not be kept within its size limit: {error}"
            );
        }
        Ok(Appended {
            base_offset,
            max_timestamp,
            log_start_offset: state.log.start_offset(),
            needs_sync: state.log.unsynced_records() >= rules.unsynced_records_max,
            needs_cleaning: is_over_cap && rules.compaction.is_some(),
        })
    }

    /// Lets the producer write transactional batches, until its next marker.
    pub fn enroll(&self, producer: Producer) {
        self.state.lock().enrolled.insert(producer.id, producer.epoch);
    }

    pub fn has_enrolled(&self, producer: Producer) -> bool {
        self.state.lock().enrolled.get(&producer.id) == Some(&producer.epoch)
    }

    /// The producers that have written records here which no marker follows yet.
    pub fn open_transactions(&self) -> Vec<Producer> {
        let state = self.state.lock();
        let open = state.log.producers.summaries().filter(|producer| producer.open_offset.is_some());
        open.map(|producer| Producer { id: producer.id, epoch: producer.epoch }).collect()
    }

    /// Whether the producer has nothing open here. If so, it can now open nothing either.
    pub fn withdraw_if_idle(&self, producer_id: i64) -> bool {
        self.state.lock().enrolled.remove(&producer_id);
        self.open_transactions().iter().all(|open| open.id != producer_id)
    }

    /// Takes on a placement that has just been published, and has waiting requests look again.
    pub fn follow(&self, placement: &Placement) {
        let mut state = self.state.lock();
        state.note_epoch(placement.epoch);
        state.log.set_held(placement.is_held);
        state.wake_waiters();
    }

    /// Where the first leader epoch after `epoch` began, or else the end of the log.
    pub fn end_of_epoch(&self, epoch: i32) -> Result<i64, Refusal> {
        let state = self.live_state()?;
        let next = state.epoch_starts.iter().find(|(later, _)| *later > epoch);
        Ok(next.map_or(state.log.end_offset(), |(_, offset)| *offset))
    }

    /// A deleted partition has no transaction to end.
    pub fn append_marker(&self, marker: &mut Batch<'_>, rules: &TopicRules, now_ms: i64) -> io::Result<()> {
        let mut state = match self.live_state() {
            Err(refusal) if refusal.code == ErrorCode::UnknownTopicOrPartition => return Ok(()),
            state => state?,
        };
        state.enrolled.remove(&marker.header.producer_id);
        state.append(marker, rules, now_ms)
    }

    /// Compacts if that is due. Over the cap it always is, and only what still does not fit is
    /// then deleted. Says whether the log has changed. Setting `stop` abandons the work.
    pub fn clean(&self, rules: &TopicRules, now_ms: i64, stop: &AtomicBool) -> io::Result<bool> {
        let (Some(compaction), true) = (rules.compaction, self.log().is_ok()) else { return Ok(false) };
        let _turn = self.compacting.lock();
        let shared = Cleaning { partition: self, now_ms, stop };
        let clean = || {
            let is_over_cap =
                shared.inspect(|log| Ok(rules.cap_bytes().is_some_and(|cap| log.size_bytes() > cap)))?;
            if !is_over_cap {
                return compact(&shared, &compaction, now_ms);
            }
            compact(&shared, &CompactionRules { dirty_ratio_min: 0.0, ..compaction }, now_ms)?;
            // What an open transaction keeps from compaction may yet make room, so the cap waits for it.
            if shared.inspect(|log| Ok(log.has_open_transaction_in_sealed_segment()))? {
                return Ok(false);
            }
            shared.change(|log| log.apply_retention(&Retention { age: None, ..rules.retention }, now_ms))?;
            Ok(true)
        };
        match clean() {
            Err(_) if stop.load(Ordering::Relaxed) || self.state.lock().is_deleted => Ok(false),
            outcome => outcome,
        }
    }

    /// Blocks until the disk has every record appended so far.
    pub fn sync(&self, now_ms: i64, checkpoints: bool) -> io::Result<()> {
        self.sync_in_turn(&self.syncing.lock(), now_ms, checkpoints)
    }

    fn sync_in_turn(&self, _turn: &MutexGuard<'_, ()>, now_ms: i64, checkpoints: bool) -> io::Result<()> {
        let Some(mut job) = self.state.lock().log.begin_sync(now_ms, checkpoints)? else { return Ok(()) };
        let outcome = job.run();
        let mut state = self.state.lock();
        match outcome {
            Ok(()) => state.log.finish_sync(&job),
            Err(error) if !state.is_deleted => return Err(error),
            Err(_) => {}
        }
        Ok(())
    }

    /// Compacts if `rules` make that due.
    pub fn compact(&self, rules: &CompactionRules, now_ms: i64, stop: &AtomicBool) -> io::Result<()> {
        let _turn = self.compacting.lock();
        compact(&Cleaning { partition: self, now_ms, stop }, rules, now_ms).map(drop)
    }

    /// Repairs the segments in which reads have met damage, and returns what there is to report.
    pub fn repair(&self, rules: &TopicRules, now_ms: i64, stop: &AtomicBool) -> io::Result<Vec<String>> {
        let shared = Cleaning { partition: self, now_ms, stop };
        while self.log().is_ok_and(|log| log.needs_repair()) && shared.check_wanted().is_ok() {
            let _turn = self.compacting.lock();
            repair(&shared, &rules.segments)?;
        }
        Ok(std::mem::take(&mut self.state.lock().log.findings))
    }

    pub fn hold(&self) -> LockedPartition<'_> {
        LockedPartition(self.state.lock())
    }
}

/// One of a log's findings, as the user sees it.
pub fn notice(topic: &str, index: usize, finding: &str) -> String {
    format!("Partition {index} of the topic {topic}: {finding}.")
}

/// A partition whose files no request can touch.
pub struct LockedPartition<'a>(MutexGuard<'a, State>);

impl LockedPartition<'_> {
    pub fn log(&mut self) -> &mut Log {
        &mut self.0.log
    }

    /// For a partition whose folder has gone, or is about to.
    pub fn close(mut self) {
        self.0.is_deleted = true;
        self.0.log.retire();
        self.0.wake_waiters();
    }
}

struct Cleaning<'a> {
    partition: &'a Partition,
    now_ms: i64,
    stop: &'a AtomicBool,
}

impl Cleaning<'_> {
    fn log(&self) -> io::Result<MappedMutexGuard<'_, Log>> {
        Ok(self.partition.log()?)
    }
}

impl SharedLog for Cleaning<'_> {
    fn inspect<T>(&self, look: impl FnOnce(&Log) -> io::Result<T>) -> io::Result<T> {
        look(&*self.log()?)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Log) -> io::Result<T>) -> io::Result<T> {
        let turn = self.partition.syncing.lock();
        // A value may go only once the record that replaces it is safe from power loss.
        self.partition.sync_in_turn(&turn, self.now_ms, false)?;
        let changed = change(&mut *self.log()?)?;
        self.partition.sync_in_turn(&turn, self.now_ms, false)?;
        Ok(changed)
    }

    fn check_wanted(&self) -> io::Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}
