//! What the gateway keeps for each space: its schemas, consumer instances, rate limits and restarts.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Weak};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::consumer::Instances;
use super::error::ApiError;
use crate::common::configs::PlanRules;
use crate::common::limits::{REST_RESTART_INTERVAL_MS, REST_RESTART_MS};
use crate::server::broker::Space;
use crate::server::broker::net::Session;
use crate::server::registry::{Registry, RegistryError};

/// By identity: a space that is restored, or deleted and made again, keeps its name and starts afresh.
#[derive(Default)]
pub struct Spaces(Mutex<Vec<(Weak<Space>, Arc<SpaceState>)>>);

#[derive(Default)]
pub struct SpaceState {
    pub instances: Instances,
    registry: Mutex<Option<Arc<Registry>>>,
    /// By key id.
    limiters: Mutex<HashMap<String, (Quota, DefaultDirectRateLimiter)>>,
    restarts: Mutex<Restarts>,
}

#[derive(Default)]
struct Restarts {
    /// A day after the space's first request. At a fixed hour, it would fail whichever test ran then.
    next_ms: Option<i64>,
    last_ms: Option<i64>,
}

impl Spaces {
    pub fn state_of(&self, space: &Arc<Space>) -> Arc<SpaceState> {
        let mut all = self.0.lock();
        all.retain(|(known, _)| known.strong_count() > 0);
        if let Some((_, state)) = all.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(space)) {
            return state.clone();
        }
        all.push_mut((Arc::downgrade(space), Arc::default())).1.clone()
    }
}

impl SpaceState {
    pub fn registry(&self, session: &Session) -> Result<Arc<Registry>, RegistryError> {
        let mut slot = self.registry.lock();
        if let Some(registry) = &*slot {
            return Ok(registry.clone());
        }
        let Session { broker, space, .. } = session;
        let opened = Registry::open(broker.files().clone(), space.dir(), broker.last_schema_id_file(space))?;
        Ok(slot.insert(Arc::new(opened)).clone())
    }

    pub fn check_rate(&self, rules: &PlanRules, key_id: &str) -> Result<(), ApiError> {
        let Some(quota) = quota(rules) else { return Ok(()) };
        let mut limiters = self.limiters.lock();
        limiters.retain(|_, (known, _)| *known == quota);
        let (_, limiter) =
            limiters.entry(key_id.to_owned()).or_insert_with(|| (quota, RateLimiter::direct(quota)));
        limiter
            .check()
            .map_err(|refused| ApiError::too_many_requests(refused.wait_time_from(limiter.clock().now())))
    }

    pub fn restart(&self, now_ms: i64) {
        self.restarts.lock().last_ms = Some(now_ms);
        self.instances.close_all();
    }

    /// Carries out a daily restart that is due. Only a request can notice one, so no timer is needed.
    pub fn check_running(&self, rules: &PlanRules, now_ms: i64) -> Result<(), ApiError> {
        let mut restarts = self.restarts.lock();
        restarts.next_ms =
            rules.limits().map(|_| restarts.next_ms.unwrap_or(now_ms + REST_RESTART_INTERVAL_MS));
        if let Some(due_ms) = restarts.next_ms.filter(|due_ms| *due_ms <= now_ms) {
            let last_ms = now_ms - (now_ms - due_ms) % REST_RESTART_INTERVAL_MS;
            *restarts = Restarts {
                next_ms: Some(last_ms + REST_RESTART_INTERVAL_MS),
                last_ms: restarts.last_ms.max(Some(last_ms)),
            };
            self.instances.close_all();
        }
        match restarts.last_ms.map(|last_ms| last_ms + REST_RESTART_MS - now_ms) {
            Some(left_ms @ 1..=REST_RESTART_MS) => {
                let message =
                    "The REST API is restarting. Try again in a moment, and create consumer instances again.";
                Err(ApiError::new(503, message).retry_after(Duration::from_millis(left_ms.unsigned_abs())))
            }
            _ => Ok(()),
        }
    }
}

fn quota(rules: &PlanRules) -> Option<Quota> {
    let limits = rules.limits()?;
    let quota = Quota::per_second(NonZeroU32::new(limits.rest_requests_per_second)?);
    Some(quota.allow_burst(NonZeroU32::new(limits.rest_burst).unwrap_or(NonZeroU32::MIN)))
}
