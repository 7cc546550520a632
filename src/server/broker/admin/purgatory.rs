//! The topic purgatory. A creation or deletion is accepted at once and finished in the background;
//! its request waits here until then, or until its time is up. Running out of time undoes nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::step;
use crate::common::wire::ErrorCode;
use crate::server::broker::topic::Topic;
use crate::server::broker::{Broker, Refusal, Space};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Creation,
    Deletion,
}

/// Holds its topic's name and share of the quota until it is finished.
pub struct Unfinished {
    pub work: Work,
    pub topic: Arc<Topic>,
    pub(super) accepted: std::time::Instant,
    outcome: watch::Sender<Option<Result<(), Refusal>>>,
}

impl Unfinished {
    pub(super) fn new(work: Work, topic: Arc<Topic>) -> Arc<Self> {
        Arc::new(Self { work, topic, accepted: std::time::Instant::now(), outcome: watch::Sender::new(None) })
    }

    pub(in crate::server::broker) fn finish(&self, space: &Space, outcome: Result<(), Refusal>) {
        self.finish_with(space, outcome, || {});
    }

    /// `before_answer` runs when the space has the outcome, and the waiting request does not.
    pub(super) fn finish_with(
        &self,
        space: &Space,
        outcome: Result<(), Refusal>,
        before_answer: impl FnOnce(),
    ) {
        space.release(self, outcome.is_ok());
        before_answer();
        step!("{:?} of {} is finished: {outcome:?}", self.work, self.topic.record.name);
        self.outcome.send_replace(Some(outcome));
    }

    /// Call this only after the work is finished.
    pub fn outcome(&self) -> Result<(), Refusal> {
        self.outcome.borrow().clone().unwrap_or_else(|| Err(timed_out()))
    }
}

/// How long one request may wait.
#[derive(Clone, Copy)]
pub struct Deadline {
    at: Instant,
    /// A request without a time-out is told that it timed out, as ZooKeeper-era Kafka did.
    has_timeout: bool,
    /// What a fault adds to the work.
    delay: Duration,
}

impl Deadline {
    pub fn new(timeout_ms: i32, delay: Duration) -> Self {
        let at = Instant::now() + Duration::from_millis(timeout_ms.max(0) as u64);
        Self { at, has_timeout: timeout_ms > 0, delay }
    }

    /// Starts the accepted work of one request. It goes on whether or not anyone waits.
    pub fn start(self, broker: &Arc<Broker>, space: &Arc<Space>, batch: Vec<Arc<Unfinished>>) {
        let (broker, space) = (broker.clone(), space.clone());
        if !batch.is_empty() {
            step!("{} delayed operations enter the purgatory", batch.len());
            tokio::spawn(async move {
                if !self.delay.is_zero() {
                    tokio::time::sleep(self.delay).await;
                }
                tokio::task::spawn_blocking(move || broker.admin(&space).finish(&batch));
            });
        }
    }

    pub async fn wait_for(self, unfinished: &Unfinished) -> Result<(), Refusal> {
        let mut outcomes = unfinished.outcome.subscribe();
        let finished = outcomes.wait_for(Option::is_some);
        if self.has_timeout {
            let _ = timeout_at(self.at, finished).await;
        } else if self.delay.is_zero() && unfinished.work == Work::Creation {
            // Creation is quick, and waiting for it means that the client finds the topic afterwards.
            let _ = finished.await;
        }
        unfinished.outcome().and(self.has_timeout.then_some(()).ok_or_else(timed_out))
    }

    /// Waits for the delay that a fault adds, for work that is already done.
    pub async fn wait_for_delay(self) -> Result<(), Refusal> {
        let is_in_time =
            self.delay.is_zero() || timeout_at(self.at, tokio::time::sleep(self.delay)).await.is_ok();
        (is_in_time && self.has_timeout).then_some(()).ok_or_else(timed_out)
    }
}

fn timed_out() -> Refusal {
    step!("a delayed operation has expired; its work continues");
    Refusal::new(
        ErrorCode::RequestTimedOut,
        "The request timed out before the change was finished. The change continues in the background; \
         list the topics to see the result.",
    )
}
