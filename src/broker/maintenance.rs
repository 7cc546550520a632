//! The one background thread, which syncs logs and applies retention for every partition.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;

use super::Broker;
use super::partition::Partition;
use super::topic::Topic;
use crate::limits::{RETENTION_INTERVAL_MS, SYNC_INTERVAL};

/// Runs until it is dropped, which syncs and checkpoints everything.
pub struct Maintenance {
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Maintenance {
    pub fn start(broker: Arc<Broker>) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("hubdeck-disk".into()).spawn(move || {
            let mut swept_ms: i64 = 0;
            loop {
                let now_ms = broker.clock.now_ms();
                if now_ms.abs_diff(swept_ms) >= RETENTION_INTERVAL_MS as u64 {
                    broker.apply_retention();
                    swept_ms = now_ms;
                }
                let closing = stopped.recv_timeout(SYNC_INTERVAL) != Err(RecvTimeoutError::Timeout);
                broker.sync(closing);
                if closing {
                    return;
                }
            }
        })?;
        Ok(Self { running: Some((stop, thread)) })
    }
}

impl Drop for Maintenance {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Broker {
    fn sync(&self, closing: bool) {
        for space in self.spaces() {
            each_partition(&space.topics(), "sync", |_, partition| {
                partition.sync(self.clock.now_ms(), closing)
            });
        }
    }

    pub(super) fn apply_retention(&self) {
        let now_ms = self.clock.now_ms();
        for space in self.spaces() {
            let silence_ms: i64 = space.layers().get("producer.id.expiration.ms");
            each_partition(&space.topics(), "retention", |topic, partition| {
                let Ok(mut log) = partition.log() else { return Ok(()) };
                log.producers.forget_silent_since(now_ms - silence_ms);
                // A sweep can be slow, and must not delete by rules that were changed meanwhile.
                let Ok(current) = space.topic_with_id(topic.id) else { return Ok(()) };
                if log.apply_retention(&current.rules.retention, now_ms)? {
                    self.activity.note_change();
                }
                Ok(())
            });
        }
    }
}

fn each_partition(topics: &[Arc<Topic>], task: &str, work: impl Fn(&Topic, &Partition) -> io::Result<()>) {
    for topic in topics {
        for (index, partition) in topic.partitions.iter().enumerate() {
            if let Err(error) = work(topic, partition) {
                tracing::error!(
                    "{task} of {}-{index} failed, and will be tried again: {error}",
                    topic.record.name
                );
            }
        }
    }
}
