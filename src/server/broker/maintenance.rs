//! The two background threads, which serve every partition and group: one syncs, checks deadlines
//! and applies retention; the other repairs and compacts, which can take long.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::Broker;
use super::partition::Partition;
use super::topic::Topic;
use crate::common::limits::{
    COMPACTION_INTERVAL, EARLY_SYNC_BYTES, RETENTION_INTERVAL_MS, SYNC_INTERVAL, SYNCS_AT_ONCE,
    UNCHECKED_BYTES_MAX,
};
use crate::common::logging::log_rarely;
use crate::common::parallel::{Threads, map_on_threads};

/// Runs until it is dropped, which syncs and checkpoints everything.
pub struct Maintenance {
    broker: Arc<Broker>,
    threads: Vec<JoinHandle<()>>,
}

impl Maintenance {
    pub fn start(broker: Arc<Broker>) -> io::Result<Self> {
        let mut maintenance = Self { broker, threads: Vec::new() };
        maintenance.spawn("hubdeck-compact", |broker| {
            while broker.sleep_unless_stopping(COMPACTION_INTERVAL, || false) {
                catch_panic(|| broker.repair());
                catch_panic(|| broker.compact());
            }
        })?;
        maintenance.spawn("hubdeck-disk", |broker| {
            broker.activity.syncer.get_or_init(std::thread::current);
            let mut swept_ms: i64 = 0;
            let early_syncs_due = || broker.activity.bytes_in() / EARLY_SYNC_BYTES;
            let mut early_syncs_done = 0;
            loop {
                let now_ms = broker.clock.now_ms();
                if now_ms.abs_diff(swept_ms) >= RETENTION_INTERVAL_MS as u64 {
                    catch_panic(|| broker.apply_retention());
                    swept_ms = now_ms;
                }
                if !broker.sleep_unless_stopping(SYNC_INTERVAL, || early_syncs_due() > early_syncs_done) {
                    return;
                }
                early_syncs_done = early_syncs_due();
                catch_panic(|| broker.check_deadlines());
                catch_panic(|| broker.sync(false));
            }
        })?;
        Ok(maintenance)
    }

    fn spawn(&mut self, name: &str, work: fn(&Broker)) -> io::Result<()> {
        let broker = self.broker.clone();
        self.threads.push(std::thread::Builder::new().name(name.into()).spawn(move || work(&broker))?);
        Ok(())
    }
}

/// Being woken proves nothing: the threads of a parallel sync leave a wake-up behind when they end.
fn park_until(timeout: Duration, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + timeout;
    while !condition()
        && let Some(left) = deadline.checked_duration_since(Instant::now())
    {
        std::thread::park_timeout(left);
    }
}

/// A panic in one task must not end the others, least of all syncing.
fn catch_panic(task: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(task)).is_err() {
        tracing::error!("a background task failed inside Hubdeck, and will be tried again");
    }
}

impl Drop for Maintenance {
    fn drop(&mut self) {
        self.broker.is_stopping.store(true, Ordering::Relaxed);
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            let _ = thread.join();
        }
        self.broker.sync(true);
    }
}

impl Broker {
    /// Returns false when it is time to stop.
    fn sleep_unless_stopping(&self, pause: Duration, ends_early: impl Fn() -> bool) -> bool {
        let is_stopping = || self.is_stopping.load(Ordering::Relaxed);
        park_until(pause, || is_stopping() || ends_early());
        !is_stopping()
    }

    pub(super) fn sync(&self, closing: bool) {
        let (spaces, now_ms) = (self.spaces(), self.clock.now_ms());
        let topics = Vec::from_iter(spaces.iter().flat_map(|space| space.topics()));
        let logs = || partitions(&topics).filter_map(|target| Some((target, target.partition().log().ok()?)));
        let checkpoints =
            closing || logs().map(|(_, log)| log.unchecked_bytes()).sum::<u64>() > UNCHECKED_BYTES_MAX;
        let due = Vec::from_iter(
            logs().filter(|(_, log)| log.wants_sync(now_ms, checkpoints)).map(|(target, _)| target),
        );
        map_on_threads(&due, Threads::UpTo(SYNCS_AT_ONCE), |target| {
            target.attempt("sync", |_, partition| partition.sync(now_ms, checkpoints))
        });
        if closing {
            spaces.iter().for_each(|space| self.coordinator(space).note_clean_stop());
        }
        for space in spaces {
            if let Err(error) = self.coordinator(&space).sync() {
                log_rarely!(
                    error,
                    "groups and transactions could not be synced, which will be tried again: {error}"
                );
            }
        }
    }

    /// Ends the sessions, rebalances, record locks and transactions whose time is up.
    pub(super) fn check_deadlines(&self) {
        self.check_brokers();
        for space in self.spaces() {
            let coordinator = self.coordinator(&space);
            coordinator.check_group_deadlines();
            coordinator.check_transaction_deadlines();
        }
    }

    pub(super) fn apply_retention(&self) {
        let now_ms = self.clock.now_ms();
        for space in self.spaces() {
            self.coordinator(&space).forget_expired();
            let silence_ms: i64 = space.layers().get("producer.id.expiration.ms");
            each_partition(&space.topics(), "retention", |topic, index| {
                let Ok(mut log) = topic.partitions[index].log() else { return Ok(()) };
                log.producers.forget_silent_since(now_ms - silence_ms);
                log.expire_checks(now_ms);
                // A sweep can be slow, and must not delete by rules that were changed meanwhile.
                let Ok(current) = space.topic_with_id(topic.id) else { return Ok(()) };
                if log.apply_retention(&current.retention_at(index, now_ms), now_ms)? {
                    self.activity.note_change();
                }
                Ok(())
            });
        }
    }

    pub(super) fn repair(&self) {
        let topics = Vec::from_iter(self.spaces().iter().flat_map(|space| space.topics()));
        for target in partitions(&topics) {
            target.attempt("repair", |topic, _| self.repair_partition(topic, target.index));
        }
    }

    pub(super) fn compact(&self) {
        for space in self.spaces() {
            let mut topics = space.topics();
            topics.retain(|topic| topic.rules_by_broker.iter().any(|rules| rules.compaction.is_some()));
            each_partition(&topics, "compaction", |topic, index| {
                let Ok(current) = space.topic_with_id(topic.id) else { return Ok(()) };
                if topic.partitions[index].clean(
                    current.rules(index),
                    self.clock.now_ms(),
                    &self.is_stopping,
                )? {
                    self.activity.note_change();
                }
                Ok(())
            });
        }
    }
}

#[derive(Clone, Copy)]
struct PartitionRef<'a> {
    topic: &'a Topic,
    index: usize,
}

impl<'a> PartitionRef<'a> {
    fn partition(self) -> &'a Partition {
        &self.topic.partitions[self.index]
    }

    fn attempt(self, task: &str, work: impl FnOnce(&Topic, &Partition) -> io::Result<()>) {
        if let Err(error) = work(self.topic, self.partition()) {
            let (name, index) = (&self.topic.record.name, self.index);
            log_rarely!(error, "{task} of {name}-{index} failed, and will be tried again: {error}");
        }
    }
}

fn partitions(topics: &[Arc<Topic>]) -> impl Iterator<Item = PartitionRef<'_>> {
    topics
        .iter()
        .flat_map(|topic| (0..topic.partitions.len()).map(move |index| PartitionRef { topic, index }))
}

fn each_partition(topics: &[Arc<Topic>], task: &str, work: impl Fn(&Topic, usize) -> io::Result<()>) {
    partitions(topics).for_each(|target| target.attempt(task, |topic, _| work(topic, target.index)));
}

#[test]
fn a_stray_wake_up_does_not_end_a_rest() {
    let (started, pause) = (Instant::now(), Duration::from_millis(50));
    std::thread::current().unpark();
    park_until(pause, || false);
    assert!(started.elapsed() >= pause);
}
