//! The topic purgatory. A creation or deletion is accepted at once and finished in the background;
//! its request waits here until then, or until its time is up. Running out of time undoes nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::step;
use crate::broker::topic::Topic;
use crate::broker::{Broker, Refusal, Space};
use crate::wire::ErrorCode;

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

    pub(in crate::broker) fn finish(&self, space: &Space, outcome: Result<(), Refusal>) {
        space.release(self, outcome.is_ok());
        step!("{:?} of {} is finished: {outcome:?}", self.work, self.topic.record.name);
        self.outcome.send_replace(Some(outcome));
    }

    /// Only once it is finished.
    pub fn outcome(&self) -> Result<(), Refusal> {
        self.outcome.borrow().clone().unwrap_or_else(|| Err(timed_out()))
    }
}

/// How long one request may wait.
#[derive(Clone, Copy)]
pub struct Patience {
    deadline: Instant,
    /// A request without a time-out is told that it timed out, as ZooKeeper-era Kafka did.
    has_timeout: bool,
    /// What a fault adds to the work.
    delay: Duration,
}

impl Patience {
    pub fn new(timeout_ms: i32, delay: Duration) -> Self {
        let deadline = Instant::now() + Duration::from_millis(timeout_ms.max(0) as u64);
        Self { deadline, has_timeout: timeout_ms > 0, delay }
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
        let finished = async { drop(outcomes.wait_for(Option::is_some).await) };
        match self.has_timeout {
            true => drop(timeout_at(self.deadline, finished).await),
            // It takes a moment, and spares such a client a topic that is not there yet.
            false if self.delay.is_zero() && unfinished.work == Work::Creation => finished.await,
            false => {}
        }
        unfinished.outcome().and(self.has_timeout.then_some(()).ok_or_else(timed_out))
    }

    /// For work that was done on the spot.
    pub async fn sit_out(self) -> Result<(), Refusal> {
        let is_in_time =
            self.delay.is_zero() || timeout_at(self.deadline, tokio::time::sleep(self.delay)).await.is_ok();
        (is_in_time && self.has_timeout).then_some(()).ok_or_else(timed_out)
    }
}

fn timed_out() -> Refusal {
    step!("a delayed operation has expired; its work goes on");
    Refusal::new(
        ErrorCode::RequestTimedOut,
        "The request's time-out passed before the work was done. The work goes on; list the topics to see it.",
    )
}
