//! The active faults, and which of them apply to a request. They are never stored.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::api::{ABOUT_TOPICS, REFUSABLE, SERVED};
use super::{Broker, Login, Principal, Refusal};
use crate::common::control::{ActiveFault, Effect, Fault};
use crate::common::limits::{FAULT_DELAY_MS_MAX, FAULTS_MAX};
use crate::common::units::format_duration;
use crate::common::wire::{ApiKey, ErrorCode, names};

#[derive(Default)]
pub struct Faults {
    /// Lets requests skip the lock while there are no faults.
    has_any: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    compiled: Vec<CompiledFault>,
    last_id: u32,
}

struct CompiledFault {
    active: ActiveFault,
    /// The request types that the fault applies to. An empty list stands for the REST API.
    requests: Vec<ApiKey>,
    error: Option<ErrorCode>,
}

pub struct Target<'a> {
    pub space: &'a str,
    /// `None` for a request to the REST API.
    pub request: Option<ApiKey>,
    pub client: &'a str,
    pub topics: &'a [String],
    /// For a heartbeat, what its group reads. Only the rebalance fault matches on these topics.
    pub group_topics: &'a [String],
}

/// The combined effects of the faults that apply to one request.
#[derive(Default)]
pub struct FaultEffects {
    pub latency: Duration,
    pub topic_delay: Duration,
    /// Each error with the topic that it is limited to, if any.
    pub errors: Vec<(ErrorCode, Option<String>)>,
    pub disconnects: bool,
    pub loses_reply: bool,
    pub rebalances: bool,
    pub descriptions: Vec<String>,
}

impl State {
    fn place_of(&self, id: u32) -> Result<usize, Refusal> {
        let place = self.compiled.iter().position(|compiled| compiled.active.id == id);
        place.ok_or_else(|| {
            Refusal::invalid_request(format!("No fault has the id {id}. It may have been cleared."))
        })
    }
}

impl CompiledFault {
    fn is_spent(&self, now_ms: i64) -> bool {
        let ActiveFault { fault, hits, ends_ms, .. } = &self.active;
        fault.count.is_some_and(|count| *hits >= count) || ends_ms.is_some_and(|ends_ms| now_ms >= ends_ms)
    }

    fn hits(&self, target: &Target<'_>) -> bool {
        let fault = &self.active.fault;
        let topics = if fault.effect == Effect::Rebalance { target.group_topics } else { target.topics };
        !self.active.is_spent && target.request.map_or(self.requests.is_empty(), |key| self.requests.contains(&key))
            && fault.space.as_ref().is_none_or(|space| space == target.space)
            && fault.client.as_ref().is_none_or(|client| client == target.client)
            && fault.topic.as_ref().is_none_or(|topic| topics.contains(topic))
            // Metadata gives errors by topic, so with none named there is nothing to refuse.
&& !(self.error.is_some() && target.request == Some(ApiKey::Metadata) && topics.is_empty())
&& fault.share.is_none_or(|share| fastrand::f64() < share)
    }
}

impl Faults {
    pub fn is_empty(&self) -> bool {
        !self.has_any.load(Ordering::Relaxed)
    }

    fn with_live<T>(&self, now_ms: i64, work: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.compiled.iter_mut().for_each(|compiled| compiled.active.is_spent = compiled.is_spent(now_ms));
        let result = work(&mut state);
        self.has_any.store(!state.compiled.is_empty(), Ordering::Relaxed);
        result
    }

    pub fn list(&self, now_ms: i64) -> Vec<ActiveFault> {
        self.with_live(now_ms, |state| {
            state.compiled.iter().map(|compiled| compiled.active.clone()).collect()
        })
    }

    /// Returns its id.
    pub fn add(&self, fault: Fault, now_ms: i64) -> Result<u32, Refusal> {
        let mut compiled = compile(fault, now_ms).map_err(Refusal::invalid_request)?;
        self.with_live(now_ms, |state| {
            let oldest_spent = state.compiled.iter().position(|compiled| compiled.active.is_spent);
            if let Some(at) = oldest_spent.filter(|_| state.compiled.len() >= FAULTS_MAX) {
                state.compiled.remove(at);
            }
            if state.compiled.len() >= FAULTS_MAX {
                return Err(Refusal::invalid_request(format!(
                    "{FAULTS_MAX} faults are active. Clear some first."
                )));
            }
            state.last_id += 1;
            compiled.active.id = state.last_id;
            state.compiled.push(compiled);
            Ok(state.last_id)
        })
    }

    pub fn check(fault: &Fault) -> Result<(), Refusal> {
        compile(fault.clone(), 0).map(drop).map_err(Refusal::invalid_request)
    }

    pub fn arm(&self, id: u32, now_ms: i64) -> Result<(), Refusal> {
        self.with_live(now_ms, |state| {
            let at = state.place_of(id)?;
            let active = &mut state.compiled[at].active;
            (active.hits, active.ends_ms) = (0, active.fault.duration_ms.map(|ms| now_ms.saturating_add(ms)));
            Ok(())
        })
    }

    pub fn clear(&self, id: Option<u32>, now_ms: i64) -> Result<(), Refusal> {
        self.with_live(now_ms, |state| {
            match id {
                Some(id) => drop(state.compiled.remove(state.place_of(id)?)),
                None => state.compiled.clear(),
            }
            Ok(())
        })
    }

    pub fn effects_for(&self, target: &Target<'_>, now_ms: i64) -> FaultEffects {
        let mut effects = FaultEffects::default();
        if self.is_empty() {
            return effects;
        }
        self.with_live(now_ms, |state| {
            for compiled in state.compiled.iter_mut().filter(|compiled| compiled.hits(target)) {
                let fault = &compiled.active.fault;
                match fault.effect {
                    Effect::Latency { ms } => effects.latency += Duration::from_millis(ms as u64),
                    Effect::SlowTopics { ms } => effects.topic_delay += Duration::from_millis(ms as u64),
                    Effect::Error { .. } => {
                        effects.errors.extend(compiled.error.map(|code| (code, fault.topic.clone())))
                    }
                    Effect::Disconnect => effects.disconnects = true,
                    Effect::LoseReply => effects.loses_reply = true,
                    Effect::Rebalance => effects.rebalances = true,
                    Effect::RateLimit => {}
                }
                effects.descriptions.push(fault.effect.to_string());
                compiled.active.hits += 1;
            }
        });
        effects
    }
}

impl Broker {
    /// Whether a fault has the REST API answer 429. A fault's client is then a key's user.
    pub fn rest_fault(&self, login: &Login) -> bool {
        let client = login.principal.key_id().unwrap_or_default();
        let target =
            Target { space: &login.space.name, request: None, client, topics: &[], group_topics: &[] };
        !matches!(login.principal, Principal::Console)
            && !self.faults.effects_for(&target, self.now_ms()).descriptions.is_empty()
    }
}

/// Checks the fault, fills in what it leaves open, and spells its names as Kafka does.
fn compile(mut fault: Fault, now_ms: i64) -> Result<CompiledFault, String> {
    check_numbers(&fault)?;
    let served = || SERVED.iter().map(|(key, _)| *key);
    let (possible, usual): (Vec<ApiKey>, Option<&[ApiKey]>) = match fault.effect {
        Effect::Latency { .. } | Effect::Disconnect => (served().collect(), None),
        Effect::LoseReply => (served().collect(), Some(&[ApiKey::Produce])),
        Effect::Error { .. } => (REFUSABLE.to_vec(), Some(&[ApiKey::Produce, ApiKey::Fetch])),
        Effect::Rebalance => (vec![ApiKey::Heartbeat, ApiKey::ConsumerGroupHeartbeat], None),
        Effect::SlowTopics { .. } => {
            (vec![ApiKey::CreateTopics, ApiKey::DeleteTopics, ApiKey::CreatePartitions], None)
        }
        Effect::RateLimit if fault.request.is_some() || fault.topic.is_some() => {
            return Err(
                "The REST 429 fault can be limited only to a space or to a client, which is the user of an \
                 API key. Leave out the request and the topic."
                    .to_owned(),
            );
        }
        Effect::RateLimit => (Vec::new(), None),
    };
    let list =
        |keys: &[ApiKey], joint| keys.iter().map(|key| format!("{key:?}")).collect::<Vec<_>>().join(joint);
    let mut requests = match (&fault.request, usual) {
        (Some(asked), _) => {
            let find = |asked: &str| {
                let key = possible.iter().copied().find(|key| names::is_same(&format!("{key:?}"), asked));
                key.ok_or_else(|| {
                    format!("This fault cannot apply to {asked}. It can apply to {}.", list(&possible, ", "))
                })
            };
            asked.split(" and ").map(find).collect::<Result<_, _>>()?
        }
        (None, Some(usual)) => usual.to_vec(),
        (None, None) => possible,
    };
    if fault.topic.is_some()
        && fault.effect != Effect::Rebalance
        && !requests.iter().any(|key| ABOUT_TOPICS.contains(key))
    {
        return Err(format!(
            "{} requests do not name a topic. Leave out the topic, or limit the fault to a client instead.",
            list(&requests, " or ")
        ));
    }
    if fault.request.is_some() || usual.is_some() {
        fault.request = Some(list(&requests, " and "));
    } else if matches!(fault.effect, Effect::SlowTopics { .. }) && fault.count.is_none() {
        // For topics that are created on first use. With a count, ordinary Metadata would use it up.
        requests.push(ApiKey::Metadata);
    }
    let mut error = None;
    if let Effect::Error { error: name } = &mut fault.effect {
        let code = names::parse_error(name).ok_or_else(|| {
            format!("Kafka has no error {name}. Give a name such as NOT_LEADER_OR_FOLLOWER, or its number.")
        })?;
        (*name, error) = (names::of_error(code), Some(code));
    }
    if fault.effect == Effect::Rebalance && fault.duration_ms.is_none() && fault.share.is_none() {
        fault.count.get_or_insert(1);
    }
    let ends_ms = fault.duration_ms.map(|ms| now_ms.saturating_add(ms));
    Ok(CompiledFault {
        active: ActiveFault { id: 0, fault, hits: 0, ends_ms, is_spent: false },
        requests,
        error,
    })
}

fn check_numbers(fault: &Fault) -> Result<(), String> {
    match fault.effect {
        Effect::Latency { ms } | Effect::SlowTopics { ms } if !(1..=FAULT_DELAY_MS_MAX).contains(&ms) => {
            Err(format!("The delay must be from 1 ms to {}.", format_duration(FAULT_DELAY_MS_MAX)))
        }
        _ if fault.share.is_some_and(|share| !(share > 0.0 && share <= 1.0)) => {
            Err("The share must be above 0% and at most 100%.".to_owned())
        }
        _ if fault.count == Some(0) => Err("The count must be at least 1.".to_owned()),
        _ if fault.duration_ms.is_some_and(|ms| ms <= 0) => {
            Err("The fault's duration must be at least 1 ms.".to_owned())
        }
        _ => Ok(()),
    }
}
