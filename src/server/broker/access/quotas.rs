//! Client quotas: which one applies to a client, and how long a client that is over it must wait.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::server::broker::Refusal;

pub const USER: &str = "user";
pub const CLIENT_ID: &str = "client-id";
pub const IP: &str = "ip";

/// As in Kafka, use is measured over eleven windows of a second.
const WINDOW_MS: i64 = 1000;
const WINDOWS: i64 = 11;

/// For each of its types, a name, or `None` for the default.
pub type Entity = BTreeMap<String, Option<String>>;
type Values = BTreeMap<String, f64>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum QuotaKind {
    Produce,
    Fetch,
    /// In percent of one thread's time.
    Request,
}

impl QuotaKind {
    pub fn key(self) -> &'static str {
        match self {
            Self::Produce => "producer_byte_rate",
            Self::Fetch => "consumer_byte_rate",
            Self::Request => "request_percentage",
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(Entity, Values)>", into = "Vec<(Entity, Values)>")]
pub struct Quotas(pub BTreeMap<Entity, Values>);

impl From<Vec<(Entity, Values)>> for Quotas {
    fn from(entries: Vec<(Entity, Values)>) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl From<Quotas> for Vec<(Entity, Values)> {
    fn from(quotas: Quotas) -> Self {
        quotas.0.into_iter().collect()
    }
}

/// The quota of one client at one broker.
pub struct Quota {
    pub per_second: f64,
    meter: MeterKey,
}

/// Clients with the same key share a quota.
#[derive(Clone, PartialEq, Eq, Hash)]
struct MeterKey {
    kind: QuotaKind,
    broker: i32,
    user: Option<String>,
    client_id: Option<String>,
}

impl Quotas {
    /// The most specific entity wins, and a user counts for more than a client id.
    pub fn find(&self, kind: QuotaKind, broker: i32, user: &str, client_id: &str) -> Option<Quota> {
        let choices = |kind: &'static str, name: &str| {
            [Some(Some(name.to_owned())), Some(None), None]
                .map(|choice| choice.map(|name| (kind.to_owned(), name)))
        };
        let clients = choices(CLIENT_ID, client_id);
        let mut entities = choices(USER, user).into_iter().flat_map(|user| {
            clients.iter().map(move |client| Entity::from_iter(user.iter().chain(client).cloned()))
        });
        entities.find_map(|entity| {
            let per_second = *self.0.get(&entity)?.get(kind.key())?;
            let [user, client_id] = [(USER, user), (CLIENT_ID, client_id)]
                .map(|(kind, name)| entity.contains_key(kind).then(|| name.to_owned()));
            Some(Quota { per_second, meter: MeterKey { kind, broker, user, client_id } })
        })
    }

    /// A value of `None` removes the key.
    pub fn alter(&mut self, entity: &Entity, changes: &[(&str, Option<f64>)]) -> Result<(), Refusal> {
        check_entity(entity).map_err(Refusal::invalid_request)?;
        let mut values = self.0.get(entity).cloned().unwrap_or_default();
        for &(key, value) in changes {
            match value {
                Some(value) => {
                    check_value(entity.contains_key(IP), key, value).map_err(Refusal::invalid_request)?;
                    values.insert(key.to_owned(), value)
                }
                None => values.remove(key),
            };
        }
        if values.is_empty() {
            self.0.remove(entity);
        } else {
            self.0.insert(entity.clone(), values);
        }
        Ok(())
    }
}

fn check_entity(entity: &Entity) -> Result<(), String> {
    for (kind, name) in entity {
        match (kind.as_str(), name.as_deref()) {
            (_, Some("")) => return Err(format!("The name of a {kind} cannot be empty.")),
            (IP, _) if entity.len() > 1 => {
                return Err("A quota is for an IP address, or for users and client ids.".to_owned());
            }
            (IP, Some(ip)) if ip.parse::<std::net::IpAddr>().is_err() => {
                return Err(format!("{ip} is not an IP address."));
            }
            (USER | CLIENT_ID | IP, _) => {}
            _ => {
                return Err(format!(
                    "A quota can be for a user, a client-id or an ip, but not for a {kind}."
                ));
            }
        }
    }
    if entity.is_empty() {
        Err("A quota must be for a user, a client-id or an ip.".to_owned())
    } else {
        Ok(())
    }
}

fn check_value(is_for_ip: bool, key: &str, value: f64) -> Result<(), String> {
    let most_if_whole = match (key, is_for_ip) {
        ("producer_byte_rate" | "consumer_byte_rate", false) => Some(i64::MAX as f64),
        ("connection_creation_rate", true) => Some(i32::MAX.into()),
        ("request_percentage" | "controller_mutation_rate", false) => None,
        _ => return Err(format!("Invalid configuration key {key}")),
    };
    match most_if_whole {
        _ if !value.is_finite() || value <= 0.0 => Err(format!("Quota {key} must be greater than 0")),
        Some(most) if value > most || value.fract() > 1e-6 => {
            Err(format!("Quota {key} must be a whole number up to {most}"))
        }
        _ => Ok(()),
    }
}

/// What a space's clients have used lately.
#[derive(Default)]
pub struct Meters {
    /// The start and the total of each window, oldest first.
    by_key: HashMap<MeterKey, VecDeque<(i64, f64)>>,
    swept_ms: i64,
}

impl Quota {
    /// What a client that has been idle can use at once.
    pub fn burst(&self) -> f64 {
        self.per_second * (WINDOWS - 1) as f64
    }
}

impl Meters {
    /// Adds `amount`, which may be negative. Returns how long the client must wait to be within its quota again.
    pub fn record(&mut self, quota: &Quota, amount: f64, now_ms: i64) -> i64 {
        let is_recent = |&(start_ms, _): &(i64, f64)| (0..WINDOWS * WINDOW_MS).contains(&(now_ms - start_ms));
        if now_ms.abs_diff(self.swept_ms) > (WINDOWS * WINDOW_MS) as u64 {
            self.by_key.retain(|_, windows| windows.back().is_some_and(is_recent));
            self.swept_ms = now_ms;
        }
        let windows = self.by_key.entry(quota.meter.clone()).or_default();
        windows.retain(is_recent);
        match windows.back_mut().filter(|(start_ms, _)| now_ms - start_ms < WINDOW_MS) {
            Some((_, total)) => *total += amount,
            None => windows.push_back((now_ms, amount)),
        }
        let span_ms = (WINDOWS - 1) * WINDOW_MS + (now_ms - windows[0].0) % WINDOW_MS;
        let needed_ms = windows.iter().map(|(_, total)| total).sum::<f64>() / quota.per_second * 1000.0;
        (needed_ms.round() as i64 - span_ms).max(0)
    }
}
