//! Charging a request to its client's quotas.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Call;
use crate::server::broker::access::{Quota, QuotaKind};

/// As in Kafka, so that one slow request does not shut its client out for long.
const REQUEST_THROTTLE_MS_MAX: i64 = 1000;

impl Call<'_> {
    pub(super) fn quota(&self, kind: QuotaKind) -> Option<Quota> {
        if self.access.quotas.0.is_empty() || self.session.principal.is_console() {
            return None;
        }
        self.access.quotas.find(
            kind,
            self.node(),
            self.session.principal.name(),
            self.header.client_id.as_str(),
        )
    }

    /// Returns whether the client is now over the quota, and so has to wait.
    pub(super) fn charge(&self, kind: QuotaKind, quota: &Quota, amount: f64) -> bool {
        let wait_ms = self.session.space.meters.lock().record(quota, amount, self.now_ms());
        let most_ms = if kind == QuotaKind::Request { REQUEST_THROTTLE_MS_MAX } else { i32::MAX.into() };
        if wait_ms > 0 {
            self.session.state.throttle_ms.fetch_max(wait_ms.min(most_ms) as u64, Ordering::Relaxed);
            self.exceeded_quota.get_or_init(|| (kind, quota.per_second));
        }
        wait_ms > 0
    }

    /// For records that were charged, and are not sent after all.
    pub(super) fn refund(&self, quota: &Quota, amount: f64) {
        self.session.space.meters.lock().record(quota, -amount, self.now_ms());
    }

    /// For the response, which is encoded before this request's own time is known.
    pub(super) fn throttle_ms(&self) -> i32 {
        if let Some(quota) = self.quota(QuotaKind::Request) {
            self.charge(QuotaKind::Request, &quota, 0.0);
        }
        self.session.state.throttle_ms.load(Ordering::Relaxed) as i32
    }
}

/// With the time that it took a thread, which leaves out the time that it waited.
pub async fn timed<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let (mut work, mut busy) = (pin!(work), Duration::ZERO);
    let outcome = poll_fn(|context| {
        let started = Instant::now();
        let polled = work.as_mut().poll(context);
        busy += started.elapsed();
        polled
    });
    (outcome.await, busy)
}
