//! A log behind its lock, with the fetches that wait for it to grow.

use std::io;
use std::sync::{Arc, Weak};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::Notify;

use super::Refusal;
use super::topic::TopicRules;
use crate::storage::{Admission, Log, Retention, SizeLimit};
use crate::wire::ErrorCode;
use crate::wire::batch::Batch;

pub struct Partition {
    state: Mutex<State>,
    /// Syncs wait for the disk outside `state`, but not beside each other.
    syncing: Mutex<()>,
}

struct State {
    log: Log,
    waiters: Vec<Weak<Notify>>,
    is_deleted: bool,
}

impl State {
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
}

impl Partition {
    pub fn new(log: Log) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State { log, waiters: Vec::new(), is_deleted: false }),
            syncing: Mutex::new(()),
        })
    }

    fn live_state(&self) -> Result<MutexGuard<'_, State>, Refusal> {
        let state = self.state.lock();
        if state.is_deleted {
            return Err(Refusal::new(ErrorCode::UnknownTopicOrPartition, "The topic has been deleted."));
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
                state.log.append(batch, &rules.segments, now_ms)?;
                state.wake_waiters();
                (batch.header.base_offset, batch.header.max_timestamp)
            }
        };
        if let size @ Some(SizeLimit::StayWithin(_)) = rules.retention.size
            && let Err(error) = state.log.apply_retention(&Retention { age: None, size }, now_ms)
        {
            tracing::error!("a partition could not be held to its size: {error}");
        }
        Ok(Appended {
            base_offset,
            max_timestamp,
            log_start_offset: state.log.start_offset(),
            needs_sync: state.log.unsynced_records() >= rules.unsynced_records_max,
        })
    }

    /// Blocks until the disk has every record appended so far.
    pub fn sync(&self, now_ms: i64, closing: bool) -> io::Result<()> {
        let _turn = self.syncing.lock();
        let Some(job) = self.state.lock().log.begin_sync(now_ms, closing)? else { return Ok(()) };
        let outcome = job.run();
        let mut state = self.state.lock();
        match outcome {
            Ok(()) => state.log.finish_sync(&job),
            Err(error) if !state.is_deleted => return Err(error),
            Err(_) => {}
        }
        Ok(())
    }

    /// Runs `remove` while no request can touch the files of `partitions`, and ends them if it
    /// succeeds.
    pub fn delete_all(partitions: &[Arc<Self>], remove: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut states: Vec<MutexGuard<'_, State>> =
            partitions.iter().map(|partition| partition.state.lock()).collect();
        remove()?;
        for state in &mut states {
            state.is_deleted = true;
            state.log.retire();
            state.wake_waiters();
        }
        Ok(())
    }
}
