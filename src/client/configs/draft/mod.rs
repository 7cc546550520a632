//! Unsaved edits to a topic's or broker's configs. Only what differs from the cluster is sent.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::values::{self, effective_policy, readable_value};
use crate::client::kafka::{ConfigChange, Resource};
use crate::common::configs::{
    CLEANUP_POLICY, CleanupPolicy, ConfigMap, Entry, Key, Kind, Layers, PlanLimits, PlanRules,
    RETENTION_BYTES, RETENTION_MS, Source, TopicOverrides, Unit, ValueType, broker_key, is_streams_topic,
    topic_key,
};

/// The configs being edited, and what is known about their owner.
#[derive(Clone, Copy)]
pub struct ConfigScope<'a> {
    pub resource: &'a Resource,
    pub entries: &'a [Entry],
    pub plan: Option<&'a PlanRules>,
    pub is_read_only: bool,
}

impl<'a> ConfigScope<'a> {
    pub fn entry(&self, name: &str) -> Option<&'a Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub fn limits(&self) -> Option<&'a PlanLimits> {
        self.plan?.limits()
    }

    fn known_key(&self, entry: &Entry) -> Option<&'static Key> {
        match self.resource {
            Resource::Topic(_) => topic_key(&entry.name),
            Resource::Broker(_) | Resource::ClusterDefault => broker_key(&entry.name),
            Resource::Loggers(_) => None,
        }
    }

    /// Whether the value is set on this topic or broker itself, so that it can be reset.
    pub fn is_override(&self, entry: &Entry) -> bool {
        self.resource.overrides(entry)
    }

    /// What it would take to put the entry back as it is: its override, or a logger's level.
    pub fn own_value(&self, entry: &Entry) -> Option<String> {
        entry
            .value
            .clone()
            .filter(|_| self.is_override(entry) || matches!(self.resource, Resource::Loggers(_)))
    }

    pub fn lock_reason(&self, entry: &Entry) -> Option<&'static str> {
        let is_fixed = self.plan.is_some_and(|plan| match self.resource {
            Resource::Topic(topic) => !plan.allows_setting(topic, &entry.name),
            Resource::Broker(_) | Resource::ClusterDefault => plan.fixes_broker_key(&entry.name),
            Resource::Loggers(_) => false,
        });
        if entry.read_only {
            Some("Read-only: it can only be set when the broker starts")
        } else if is_fixed {
            Some("Fixed by the Message Hub plan. Switch the sandbox to plain Kafka to change it")
        } else if self.is_read_only {
            Some("This connection is read-only. Turn that off in its settings to change it")
        } else {
            None
        }
    }

    pub fn choices(&self, entry: &Entry) -> Option<&'static [&'static str]> {
        match self.known_key(entry).map(|key| key.kind) {
            Some(Kind::OneOf(choices)) => Some(choices),
            _ if matches!(self.resource, Resource::Loggers(_)) => {
                Some(&["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"])
            }
            _ => (entry.value_type == ValueType::Boolean).then_some(&["true", "false"]),
        }
    }

    /// The cluster's built-in default, ready to show.
    pub fn default_of(&self, entry: &Entry) -> Option<String> {
        let from_synonym = entry.synonyms.iter().find(|synonym| synonym.source == Source::Default);
        match from_synonym {
            _ if entry.sensitive => None,
            Some(synonym) => Some(readable_value(&synonym.name, synonym.value.as_deref()?)),
            None => Some(readable_value(&entry.name, self.known_key(entry)?.default?)),
        }
    }

    /// The value that a reset would give, in the entry's own unit, if the cluster has said.
    pub fn inherited(&self, entry: &Entry) -> Option<String> {
        if !self.is_override(entry) {
            return entry.value.clone();
        }
        let next = entry.synonyms.get(1)?;
        let (value, scale) =
            (next.value.clone()?, Unit::of(&next.name).scale() / Unit::of(&entry.name).scale());
        Some(value.parse::<i64>().map_or(value, |number| {
            if number > 0 { number.saturating_mul(scale) } else { number }.to_string()
        }))
    }

    /// The value to send for what was typed. Beyond its type and the plan, the cluster decides.
    pub fn parse(&self, entry: &Entry, text: &str) -> Result<String, String> {
        match self.resource {
            _ if entry.sensitive => return Ok(text.to_owned()),
            Resource::Loggers(_) => return Ok(text.trim().to_uppercase()),
            _ => {}
        }
        let value = values::parse_value(&entry.name, text)?;
        // The plan rounds a Streams topic's retention where it would refuse another's.
        let is_streams_topic = matches!(self.resource, Resource::Topic(topic) if is_streams_topic(topic));
        match entry.value_type {
            _ if entry.value.as_ref() == Some(&value) => Ok(value),
            _ if entry.name == RETENTION_MS => {
                values::parse_retention(text, self.limits().filter(|_| !is_streams_topic))
                    .map(|ms| ms.to_string())
            }
            ValueType::Short | ValueType::Int | ValueType::Long if value.parse::<i64>().is_err() => {
                Err("Give a whole number".to_owned())
            }
            ValueType::Double if value.parse::<f64>().is_err() => {
                Err("Give a number, such as 0.5".to_owned())
            }
            _ => Ok(value),
        }
    }

    /// A broker's keys are the topics' defaults, under the same names with a prefix.
    fn topic_key_name(&self, name: &str) -> String {
        if matches!(self.resource, Resource::Topic(_)) { name.to_owned() } else { format!("log.{name}") }
    }

    fn number(&self, name: &str) -> Option<i64> {
        self.entry(name)?.value.as_ref()?.parse().ok()
    }

    pub fn policy(&self) -> Option<CleanupPolicy> {
        let policy = CleanupPolicy::parse(self.entry(CLEANUP_POLICY)?.value.as_deref()?);
        Some(effective_policy(policy, self.number(RETENTION_MS)?, self.limits()))
    }
}

/// No `Debug`: the text may be a secret.
#[derive(Clone, PartialEq, Eq)]
pub enum Edit {
    Set(String),
    /// Makes it an override even if the same value is inherited now.
    Pin(String),
    Reset,
}

#[derive(Clone, Default)]
pub struct ConfigDraft {
    edits: BTreeMap<String, Edit>,
    /// The override that each edited key had when the edit was begun.
    expected: BTreeMap<String, Option<String>>,
}

/// An edit that would change something.
pub struct Pending<'a> {
    pub entry: &'a Entry,
    /// The value to set, `None` for a reset, or what is wrong with the text.
    pub outcome: Result<Option<String>, String>,
}

impl Pending<'_> {
    /// What the value will be, ready to show.
    pub fn after(&self, scope: &ConfigScope<'_>) -> String {
        match &self.outcome {
            Err(_) => "not valid".to_owned(),
            Ok(Some(_)) if self.entry.sensitive => "a new secret".to_owned(),
            Ok(Some(value)) => readable_value(&self.entry.name, value),
            Ok(None) if matches!(scope.resource, Resource::Loggers(_)) => {
                "the root logger's level".to_owned()
            }
            Ok(None) => scope.inherited(self.entry).map_or_else(
                || "the broker's default".to_owned(),
                |value| readable_value(&self.entry.name, &value),
            ),
        }
    }
}

impl ConfigDraft {
    pub fn edit(&self, name: &str) -> Option<&Edit> {
        self.edits.get(name)
    }

    pub fn put(&mut self, name: &str, edit: Edit) {
        self.edits.insert(name.to_owned(), edit);
    }

    pub fn undo(&mut self, name: &str) {
        self.edits.remove(name);
        self.expected.remove(name);
    }

    /// Drops edits that change nothing. Otherwise they could silently undo someone else's later change.
    pub fn prune(&mut self, scope: &ConfigScope<'_>) {
        let live: Vec<&str> = self.pending(scope).iter().map(|pending| pending.entry.name.as_str()).collect();
        self.edits.retain(|name, _| live.contains(&name.as_str()));
        self.expected.retain(|name, _| live.contains(&name.as_str()));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.edits.keys().map(String::as_str)
    }

    /// Records the override that the key is expected to have. Only the first call for a key counts.
    pub fn expect(&mut self, name: &str, own_value: Option<String>) {
        self.expected.entry(name.to_owned()).or_insert(own_value);
    }

    /// Notes what is on screen for the keys that have just been edited.
    pub fn expect_what_is_shown(&mut self, scope: &ConfigScope<'_>) {
        let edited: Vec<&Entry> = self.names().filter_map(|name| scope.entry(name)).collect();
        edited.into_iter().for_each(|entry| self.expect(&entry.name, scope.own_value(entry)));
    }

    pub fn expected(&self, name: &str) -> Option<&Option<String>> {
        self.expected.get(name)
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// What a field for this entry shows. A secret's is blank until a new one is typed.
    pub fn text(&self, entry: &Entry, scope: &ConfigScope<'_>) -> String {
        let value = match self.edit(&entry.name) {
            Some(Edit::Set(text) | Edit::Pin(text)) => return text.clone(),
            Some(Edit::Reset) => scope.inherited(entry),
            None => entry.value.clone(),
        };
        value.map(|value| values::editable_value(&entry.name, &value)).unwrap_or_default()
    }

    pub fn pending_for<'a>(&self, entry: &'a Entry, scope: &ConfigScope<'_>) -> Option<Pending<'a>> {
        let outcome = match self.edit(&entry.name)? {
            Edit::Reset => (scope.is_override(entry) || matches!(scope.resource, Resource::Loggers(_)))
                .then_some(Ok(None))?,
            Edit::Pin(text) => {
                // A plan allows an unlimited retention together with compaction, and an undo puts back both.
                let is_compacted = || {
                    self.value_after(CLEANUP_POLICY, scope)
                        .is_some_and(|policy| CleanupPolicy::parse(&policy).compact)
                };
                let is_allowed = entry.name == RETENTION_MS && text == "-1" && is_compacted();
                let outcome = if is_allowed { Ok(text.clone()) } else { scope.parse(entry, text) }.map(Some);
                return (outcome != Ok(scope.own_value(entry))).then_some(Pending { entry, outcome });
            }
            // A blank duration or size means "inherit", as it does when a topic is created.
            Edit::Set(text) if text.trim().is_empty() && Unit::of(&entry.name) != Unit::None => {
                scope.is_override(entry).then_some(Ok(None))?
            }
            Edit::Set(text) if text.is_empty() && entry.value.is_none() => return None,
            Edit::Set(text) => scope.parse(entry, text).map(Some),
        };
        let is_same = matches!(&outcome, Ok(value @ Some(_)) if *value == entry.value);
        (!is_same).then_some(Pending { entry, outcome })
    }

    pub fn pending<'a>(&self, scope: &ConfigScope<'a>) -> Vec<Pending<'a>> {
        self.edits.keys().filter_map(|name| self.pending_for(scope.entry(name)?, scope)).collect()
    }

    /// `None` while a value is not valid.
    pub fn changes(&self, scope: &ConfigScope<'_>) -> Option<Vec<ConfigChange>> {
        let change = |pending: Pending<'_>| {
            Some(ConfigChange { name: pending.entry.name.clone(), value: pending.outcome.ok()? })
        };
        self.pending(scope).into_iter().map(change).collect()
    }

    /// A key's value once the draft is saved, if that is known.
    fn value_after(&self, name: &str, scope: &ConfigScope<'_>) -> Option<String> {
        let entry = scope.entry(name)?;
        match self.pending_for(entry, scope).map(|pending| pending.outcome) {
            Some(Ok(Some(value))) => Some(value),
            Some(Ok(None)) => scope.inherited(entry),
            Some(Err(_)) | None => entry.value.clone(),
        }
    }

    /// The policy once the draft is saved.
    pub fn policy(&self, scope: &ConfigScope<'_>) -> Option<CleanupPolicy> {
        let policy = CleanupPolicy::parse(&self.value_after(CLEANUP_POLICY, scope)?);
        let is_retention_edited = self.edit(RETENTION_MS).is_some();
        Some(effective_policy(
            policy,
            if is_retention_edited { 0 } else { scope.number(RETENTION_MS)? },
            scope.limits(),
        ))
    }

    pub fn choose_policy(&mut self, policy: CleanupPolicy, scope: &ConfigScope<'_>) {
        let stored =
            scope.entry(CLEANUP_POLICY).and_then(|entry| entry.value.as_deref()).map(CleanupPolicy::parse);
        let was_compacted_by_plan =
            scope.limits().is_some() && scope.policy() == Some(CleanupPolicy::COMPACT);
        if Some(policy) == stored || Some(policy) == scope.policy() {
            self.undo(CLEANUP_POLICY);
        } else {
            self.put(CLEANUP_POLICY, Edit::Set(policy.as_str().to_owned()));
        }
        if policy == CleanupPolicy::COMPACT {
            self.undo(RETENTION_MS);
        } else if was_compacted_by_plan && self.edit(RETENTION_MS).is_none() {
            // The plan set the unlimited retention for compaction, so it is reset together with the policy.
            self.put(RETENTION_MS, Edit::Reset);
        }
    }

    /// The overrides that a plan stores when the draft is saved, which may differ from the requested values.
    pub fn planned_overrides(&self, scope: &ConfigScope<'_>) -> Option<ConfigMap> {
        let (Resource::Topic(topic), Some(plan), Some(_)) = (scope.resource, scope.plan, scope.limits())
        else {
            return None;
        };
        let mut current = TopicOverrides::default();
        let overrides = scope.entries.iter().filter(|entry| scope.is_override(entry));
        current
            .configs
            .extend(overrides.filter_map(|entry| Some((entry.name.clone(), entry.value.clone()?))));
        let mut wanted = current.configs.clone();
        for ConfigChange { name, value } in self.changes(scope)? {
            match value {
                Some(value) => wanted.insert(name, value),
                None => wanted.remove(&name),
            };
        }
        Some(plan.admit(topic, &current, wanted, &Layers::default().under(plan)).ok()?.configs)
    }

    /// The retention that a plan gives once the draft is saved.
    fn planned_retention(&self, scope: &ConfigScope<'_>) -> Option<String> {
        let planned = self.planned_overrides(scope)?.remove(RETENTION_MS);
        planned.or_else(|| Some(scope.limits()?.retention_default_ms.to_string()))
    }

    /// What the plan will change beyond what is sent.
    pub fn side_effect(&self, scope: &ConfigScope<'_>) -> Option<String> {
        let policy = self.value_after(CLEANUP_POLICY, scope)?;
        let stored_policy =
            self.planned_overrides(scope)?.remove(CLEANUP_POLICY).filter(|stored| *stored != policy);
        let retention = self.value_after(RETENTION_MS, scope)?;
        let stored_retention = self.planned_retention(scope)?;
        let effects = [
            stored_policy.map(|stored| format!("stores {policy} as {stored}")),
            (stored_retention != retention).then(|| {
                let [from, to] = [&retention, &stored_retention].map(|ms| readable_value(RETENTION_MS, ms));
                format!("changes {RETENTION_MS} from {from} to {to}")
            }),
        ];
        let effects = Vec::from_iter(effects.into_iter().flatten());
        (!effects.is_empty()).then(|| format!("The plan {}.", effects.join(" and ")))
    }

    /// The cleanup policy as stored, now and once the draft is saved.
    fn policies(&self, scope: &ConfigScope<'_>) -> Option<[CleanupPolicy; 2]> {
        let name = scope.topic_key_name(CLEANUP_POLICY);
        Some(
            [scope.entry(&name)?.value.clone()?, self.value_after(&name, scope)?]
                .map(|policy| CleanupPolicy::parse(&policy)),
        )
    }

    /// The limits on age and on size that saving would lower, or bring into force.
    pub fn tighter_limits(&self, scope: &ConfigScope<'_>) -> (Option<i64>, Option<i64>) {
        let Some([before, _]) = self.policies(scope).filter(|[_, after]| after.delete) else {
            return (None, None);
        };
        let tighter = |name: &str, planned: Option<String>| {
            let name = scope.topic_key_name(name);
            let old = scope.number(&name).filter(|old| *old >= 0 && before.delete);
            let new: i64 = planned.or_else(|| self.value_after(&name, scope))?.parse().ok()?;
            (new >= 0 && old.is_none_or(|old| new < old)).then_some(new)
        };
        (tighter(RETENTION_MS, self.planned_retention(scope)), tighter(RETENTION_BYTES, None))
    }

    /// What saving would delete.
    pub fn warnings(&self, scope: &ConfigScope<'_>) -> Vec<String> {
        let Some([before, after]) = self.policies(scope) else { return Vec::new() };
        let place = if matches!(scope.resource, Resource::Topic(_)) {
            ""
        } else {
            " in every topic that has no setting of its own"
        };
        let (age, size) = self.tighter_limits(scope);
        let limits = [
            (RETENTION_MS, age, "Messages older than"),
            (RETENTION_BYTES, size, "In each partition, the oldest messages beyond"),
        ];
        let mut warnings = Vec::new();
        for (name, limit, excess) in limits.into_iter().filter(|_| after.delete) {
            let name = scope.topic_key_name(name);
            if let Some(limit) = limit {
                let amount = readable_value(&name, &limit.to_string());
                warnings.push(format!("{excess} {amount} will be deleted{place}. This cannot be undone."));
            } else if self.edit(&name).is_some() && self.value_after(&name, scope).is_none() {
                warnings.push(format!(
                    "If the inherited {name} is lower, messages beyond it will be deleted{place}."
                ));
            }
        }
        if after.compact && !before.compact {
            warnings.push(format!("Compaction will remove all but the latest value of each key{place}, and messages without a key will be refused."));
        }
        warnings
    }
}
