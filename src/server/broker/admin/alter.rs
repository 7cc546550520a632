//! incrementalAlterConfigs and alterConfigs. One resource's changes succeed or fail together.

use std::collections::HashSet;

use super::{AdminManager, Caller, Resource, step};
use crate::common::configs::{
    ConfigMap, GROUP_KEYS, Key, Layers, Setting, ValueType, broker_key, is_for_one_broker, list_items,
    listener_key, topic_key,
};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::groups::consumer::GroupTiming;
use crate::server::broker::topic::TopicRecord;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Set = 0,
    Delete = 1,
    Append = 2,
    Subtract = 3,
}

impl Operation {
    pub fn from_id(id: i8) -> Result<Self, Refusal> {
        let known = [Self::Set, Self::Delete, Self::Append, Self::Subtract];
        let found = known.into_iter().find(|operation| *operation as i8 == id);
        found.ok_or_else(|| Refusal::invalid_request(format!("Unknown config operation {id}.")))
    }
}

#[derive(Debug, Clone)]
pub struct Change {
    pub name: String,
    pub operation: Operation,
    pub value: Option<String>,
}

/// What changes are applied to, given the present configs.
pub(super) type Basis = fn(&ConfigMap) -> ConfigMap;

impl AdminManager<'_> {
    pub fn alter_configs(&self, resource: Resource<'_>, changes: &[Change]) -> Result<(), Refusal> {
        self.report(
            format_args!("changes to {resource}"),
            self.change_configs(resource, ConfigMap::clone, changes),
        )
    }

    /// Whatever `changes` does not set goes back to its default.
    pub fn replace_configs(&self, resource: Resource<'_>, changes: &[Change]) -> Result<(), Refusal> {
        if matches!(resource, Resource::Loggers) {
            return Err(Refusal::invalid_request(
                "AlterConfigs cannot change loggers; use IncrementalAlterConfigs.",
            ));
        }
        self.report(
            format_args!("new configs for {resource}"),
            self.change_configs(resource, |_| ConfigMap::new(), changes),
        )
    }

    fn change_configs(
        &self,
        resource: Resource<'_>,
        basis: Basis,
        changes: &[Change],
    ) -> Result<(), Refusal> {
        check_shape(changes)?;
        // Without values, since a client may send a password to a key that the sandbox lacks.
        step!(
            "Checking {:?} of {resource:?}",
            Vec::from_iter(changes.iter().map(|change| (change.operation, &change.name)))
        );
        let mut broker_layers = self.take_turn()?;
        let mut next = broker_layers.clone();
        let layer = match resource {
            Resource::Topic(name) => return self.alter_topic(name, basis, changes),
            Resource::Group(id) => return self.alter_group(id, basis, changes),
            Resource::ClientMetrics(name) => return self.alter_client_metrics(name, basis, changes),
            _ if self.caller == Caller::LoggedIn => {
                let message = "Every space shares the broker's configs and loggers, so a client that logs \
                    in with an API key or as a user may not change them. Use the plain port, the window or hubdeck config set.";
                return Err(Refusal::new(ErrorCode::ClusterAuthorizationFailed, message));
            }
            Resource::Loggers => return self.alter_loggers(changes),
            Resource::Broker(1) => &mut next.broker,
            Resource::Broker(id) => next.other_brokers.entry(id).or_default(),
            Resource::ClusterDefault => &mut next.cluster_default,
        };
        *layer = basis(layer);
        for change in changes {
            let name = &change.name;
            let key = broker_key(name).or_else(|| listener_key(name)).filter(|key| key.dynamic);
            let key = key.ok_or_else(|| {
                Refusal::invalid_request(format!("Cannot update this config dynamically: {name}"))
            })?;
            if matches!(resource, Resource::ClusterDefault)
                && change.operation != Operation::Delete
                && is_for_one_broker(name)
            {
                return Err(Refusal::invalid_request(format!(
                    "{name} can be set only for one broker, so give its id."
                )));
            }
            apply(layer, key, change).map_err(Refusal::invalid_request)?;
            if change.operation != Operation::Delete {
                if name == "min.insync.replicas" && matches!(resource, Resource::Broker(_)) {
                    let message =
                        "min.insync.replicas must be the same on all brokers. Set it as the cluster default.";
                    return Err(Refusal::new(ErrorCode::InvalidConfig, message));
                }
                self.space.rules().check_broker_key(key.name)?;
            }
        }
        next.other_brokers.retain(|_, layer| !layer.is_empty());
        if !self.validate_only {
            step!("Storing {resource:?} and applying it to every topic");
            self.broker.generation().write_layers(&self.broker.files, &next)?;
            for space in self.broker.spaces() {
                space.reconfigure(space.rules(), &next);
                self.broker.settle(&space, &space.topics());
            }
            *broker_layers = next;
            self.broker.activity.note_change();
        }
        Ok(())
    }

    fn alter_group(&self, id: &str, basis: Basis, changes: &[Change]) -> Result<(), Refusal> {
        let invalid = |message: String| Refusal::new(ErrorCode::InvalidConfig, message);
        let coordinator = self.broker.coordinator(self.space);
        let mut configs = basis(&coordinator.group_configs(id));
        for change in changes {
            let key = GROUP_KEYS.iter().find(|key| key.name == change.name);
            let key = key.ok_or_else(|| invalid(format!("Unknown group config name: {}", change.name)))?;
            apply(&mut configs, key, change).map_err(invalid)?;
        }
        for protocol in ["consumer", "share"] {
            let timing = GroupTiming::new(protocol, &configs, &self.space.layers());
            if timing.session_timeout_ms <= timing.heartbeat_interval_ms {
                return Err(invalid(format!(
                    "{protocol}.session.timeout.ms must be greater than {protocol}.heartbeat.interval.ms."
                )));
            }
        }
        if !self.validate_only {
            coordinator
                .set_group_configs(id, configs)
                .map_err(|code| Refusal::new(code, "The group's configs could not be stored."))?;
            coordinator.sync()?;
        }
        Ok(())
    }

    fn alter_topic(&self, name: &str, basis: Basis, changes: &[Change]) -> Result<(), Refusal> {
        if name.is_empty() {
            return Err(Refusal::invalid_request("Default topic resources are not allowed."));
        }
        let (layers, topic) = (self.space.layers(), self.space.named_topic(name));
        // As in Kafka, a bad value is reported before a missing topic.
        let current = topic.as_ref().map(|topic| topic.record.overrides.clone()).unwrap_or_default();
        let wanted = apply_topic_changes(basis(&current.configs), changes, &layers)?;
        let topic = topic?;
        let overrides = self.space.rules().admit(name, &current, wanted, &layers)?;
        self.change_topic(&topic, TopicRecord { overrides, ..topic.record.clone() })
    }
}

fn check_shape(changes: &[Change]) -> Result<(), Refusal> {
    let mut seen = HashSet::new();
    for Change { name, operation, value } in changes {
        if !seen.insert(name) {
            return Err(Refusal::invalid_request(format!("Error due to duplicate config keys: {name}")));
        }
        if value.is_none() && *operation != Operation::Delete {
            return Err(Refusal::invalid_request(format!("Null value not supported for: {name}")));
        }
    }
    Ok(())
}

/// A topic's overrides after `changes`, if Kafka would take them. The plan is checked later.
pub(super) fn apply_topic_changes(
    mut configs: ConfigMap,
    changes: &[Change],
    layers: &Layers,
) -> Result<ConfigMap, Refusal> {
    let invalid = |name: &str, message: String| {
        Refusal::new(ErrorCode::InvalidConfig, message).about(Setting::config(name))
    };
    for change @ Change { name, .. } in changes {
        match topic_key(name) {
            Some(key) => apply(&mut configs, key, change).map_err(|message| invalid(name, message))?,
            None if change.operation == Operation::Delete => {}
            None => return Err(invalid(name, format!("Unknown topic config name: {name}"))),
        }
    }
    let effective =
        |name: &str| configs.get(name).cloned().or_else(|| topic_key(name).map(|key| layers.inherited(key)));
    let lags @ [min, max] = ["min.compaction.lag.ms", "max.compaction.lag.ms"];
    let [min_lag, max_lag] = lags.map(|name| effective(name).and_then(|value| value.parse::<i64>().ok()));
    if min_lag > max_lag {
        let given = if configs.contains_key(max) { max } else { min };
        return Err(invalid(given, format!("{min} may not be greater than {max}.")));
    }
    if effective("remote.storage.enable").as_deref() == Some("true") {
        return Err(invalid(
            "remote.storage.enable",
            "remote.storage.enable cannot be turned on: the sandbox has no tiered storage.".to_owned(),
        ));
    }
    Ok(configs)
}

pub(super) fn apply(configs: &mut ConfigMap, key: &Key, change: &Change) -> Result<(), String> {
    let given = change.value.as_deref().unwrap_or_default();
    let value = match change.operation {
        Operation::Delete => {
            configs.remove(&change.name);
            return Ok(());
        }
        Operation::Set => given.to_owned(),
        _ if key.kind.value_type() != ValueType::List => {
            return Err(format!(
                "{} is not a list, so nothing can be appended to or subtracted from it.",
                key.name
            ));
        }
        Operation::Append | Operation::Subtract => {
            // Kafka starts from the built-in default here, not from the inherited value.
            let start = configs.get(&change.name).map(String::as_str).or(key.default).unwrap_or_default();
            let mut items: Vec<&str> = list_items(start).collect();
            for item in list_items(given) {
                match change.operation {
                    Operation::Subtract => items.retain(|other| *other != item),
                    _ if items.contains(&item) => {}
                    _ => items.push(item),
                }
            }
            items.join(",")
        }
    };
    // Nothing in the sandbox uses a password that is set as a config, so none is kept.
    let is_password = key.kind.value_type() == ValueType::Password;
    configs.insert(change.name.clone(), if is_password { String::new() } else { key.normalize(&value)? });
    Ok(())
}
