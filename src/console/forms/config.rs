//! Unsaved edits to a topic's or broker's configs. Only what differs from the cluster is sent.

use std::collections::BTreeMap;

use super::values::{self, effective_policy, readable};
use crate::cluster::{ConfigChange, Resource};
use crate::configs::{
    CLEANUP_POLICY, CleanupPolicy, Entry, Key, Kind, PlanLimits, PlanRules, RETENTION_BYTES, RETENTION_MS,
    Source, Unit, ValueType, broker_key, topic_key,
};

/// The configs being edited, and what is known about their owner.
#[derive(Clone, Copy)]
pub struct ConfigScope<'a> {
    pub resource: &'a Resource,
    pub entries: &'a [Entry],
    pub plan: Option<&'a PlanRules>,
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
            Resource::Broker(_) => broker_key(&entry.name),
        }
    }

    /// Whether the value is set on this very topic or broker, so that it can be reset.
    pub fn is_override(&self, entry: &Entry) -> bool {
        entry.source
            == if matches!(self.resource, Resource::Topic(_)) { Source::Topic } else { Source::Broker }
    }

    pub fn lock_reason(&self, entry: &Entry) -> Option<&'static str> {
        let is_fixed = self.plan.is_some_and(|plan| match self.resource {
            Resource::Topic(topic) => !plan.lets_set(topic, &entry.name),
            Resource::Broker(_) => plan.fixes_broker_key(&entry.name),
        });
        match () {
            () if entry.read_only => Some("Read-only: it can only be set when the broker starts"),
            () if is_fixed => {
                Some("Fixed by the Message Hub plan. Switch the sandbox to plain Kafka to change it")
            }
            () => None,
        }
    }

    pub fn choices(&self, entry: &Entry) -> Option<&'static [&'static str]> {
        match self.known_key(entry).map(|key| key.kind) {
            Some(Kind::OneOf(choices)) => Some(choices),
            _ => (entry.value_type == ValueType::Boolean).then_some(&["true", "false"]),
        }
    }

    /// Kafka's built-in default, ready to show.
    pub fn default_of(&self, entry: &Entry) -> Option<String> {
        let from_synonym = entry.synonyms.iter().find(|synonym| synonym.source == Source::Default);
        match from_synonym {
            _ if entry.sensitive => None,
            Some(synonym) => Some(readable(&synonym.name, synonym.value.as_deref()?)),
            None => Some(readable(&entry.name, self.known_key(entry)?.default?)),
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
        if entry.sensitive {
            return Ok(text.to_owned());
        }
        let value = values::parse(&entry.name, text)?;
        let is_streams_topic = matches!(self.resource, Resource::Topic(topic) if self.plan.is_some_and(|plan| plan.lets_set(topic, "segment.ms")));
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
    Reset,
}

#[derive(Default)]
pub struct ConfigDraft(BTreeMap<String, Edit>);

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
            Ok(Some(value)) => readable(&self.entry.name, value),
            Ok(None) => scope.inherited(self.entry).map_or_else(
                || "the broker's default".to_owned(),
                |value| readable(&self.entry.name, &value),
            ),
        }
    }
}

impl ConfigDraft {
    pub fn edit(&self, name: &str) -> Option<&Edit> {
        self.0.get(name)
    }

    pub fn put(&mut self, name: &str, edit: Edit) {
        self.0.insert(name.to_owned(), edit);
    }

    pub fn undo(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// What a field for this entry shows. A secret's is blank until a new one is typed.
    pub fn text(&self, entry: &Entry, scope: &ConfigScope<'_>) -> String {
        let value = match self.edit(&entry.name) {
            Some(Edit::Set(text)) => return text.clone(),
            Some(Edit::Reset) => scope.inherited(entry),
            None => entry.value.clone(),
        };
        value.map(|value| values::editable(&entry.name, &value)).unwrap_or_default()
    }

    pub fn pending_for<'a>(&self, entry: &'a Entry, scope: &ConfigScope<'_>) -> Option<Pending<'a>> {
        let outcome = match self.edit(&entry.name)? {
            Edit::Reset if !scope.is_override(entry) => return None,
            Edit::Reset => Ok(None),
            Edit::Set(text) if text.is_empty() && entry.value.is_none() => return None,
            Edit::Set(text) => scope.parse(entry, text).map(Some),
        };
        let is_same = matches!(&outcome, Ok(value @ Some(_)) if *value == entry.value);
        (!is_same).then_some(Pending { entry, outcome })
    }

    pub fn pending<'a>(&self, scope: &ConfigScope<'a>) -> Vec<Pending<'a>> {
        self.0.keys().filter_map(|name| self.pending_for(scope.entry(name)?, scope)).collect()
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
        match Some(policy) == stored || Some(policy) == scope.policy() {
            true => self.undo(CLEANUP_POLICY),
            false => self.put(CLEANUP_POLICY, Edit::Set(policy.as_str().to_owned())),
        }
        if policy == CleanupPolicy::COMPACT {
            self.undo(RETENTION_MS);
        } else if was_compacted_by_plan && self.edit(RETENTION_MS).is_none() {
            // The endless retention was the plan's doing, and goes with compaction.
            self.put(RETENTION_MS, Edit::Reset);
        }
    }

    /// What saving would delete.
    pub fn warnings(&self, scope: &ConfigScope<'_>) -> Vec<String> {
        let (Some(before), Some(after)) = (scope.policy(), self.policy(scope)) else { return Vec::new() };
        let mut warnings = Vec::new();
        for (name, excess) in [
            (RETENTION_MS, "Messages older than"),
            (RETENTION_BYTES, "In each partition, the oldest messages beyond"),
        ] {
            let limit = |value: Option<i64>| value.filter(|limit| *limit >= 0);
            let old = limit(scope.number(name))
                .filter(|_| before.delete || name == RETENTION_BYTES && scope.limits().is_some());
            match self.value_after(name, scope).map(|value| limit(value.parse().ok())) {
                _ if !after.delete => {}
                Some(Some(new)) if old.is_none_or(|old| new < old) => {
                    warnings.push(format!(
                        "{excess} {} will be deleted. This cannot be undone.",
                        readable(name, &new.to_string())
                    ));
                }
                Some(_) => {}
                None => warnings.push(format!(
                    "If the broker's default {name} is lower, messages beyond it will be deleted."
                )),
            }
        }
        if after.compact && !before.compact {
            warnings.push("Compaction removes all but the latest value of each key, and messages without a key will be refused.".to_owned());
        }
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::configs::{Layers, Plan, TOPIC_KEYS};

    fn with_scope(plan: Plan, overrides: &[(&str, &str)], test: impl FnOnce(&ConfigScope, &mut ConfigDraft)) {
        let plan = PlanRules::from(plan);
        let overrides = overrides.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let layers = Layers::default().under(&plan);
        let entries: Vec<Entry> = TOPIC_KEYS.iter().map(|key| layers.topic_entry(key, &overrides)).collect();
        let scope =
            ConfigScope { resource: &Resource::Topic("orders".into()), entries: &entries, plan: Some(&plan) };
        test(&scope, &mut ConfigDraft::default());
    }

    fn sent(draft: &ConfigDraft, scope: &ConfigScope) -> Vec<String> {
        let show = |change: ConfigChange| {
            format!("{}={}", change.name, change.value.as_deref().unwrap_or("<reset>"))
        };
        draft.changes(scope).unwrap().into_iter().map(show).collect()
    }

    #[test]
    fn only_what_differs_is_sent() {
        with_scope(Plan::Open, &[("segment.ms", "5000"), ("flush.ms", "1")], |scope, draft| {
            for entry in scope.entries {
                draft.put(&entry.name, Edit::Set(ConfigDraft::default().text(entry, scope)));
            }
            assert!(sent(draft, scope).is_empty());
            draft.put(RETENTION_MS, Edit::Set("3d".into()));
            draft.put("flush.ms", Edit::Reset);
            draft.put("segment.bytes", Edit::Reset);
            assert_eq!(sent(draft, scope), ["flush.ms=<reset>", "retention.ms=259200000"]);
            assert_eq!(
                draft.warnings(scope),
                ["Messages older than 3 days will be deleted. This cannot be undone."]
            );
            draft.put("segment.ms", Edit::Set("soon".into()));
            assert!(draft.changes(scope).is_none());
        });
    }

    #[test]
    fn leaving_compaction_on_the_plan_restores_the_default_retention_after_a_warning() {
        with_scope(
            Plan::MessageHub,
            &[(CLEANUP_POLICY, "compact,delete"), (RETENTION_MS, "-1")],
            |scope, draft| {
                assert_eq!(draft.policy(scope), Some(CleanupPolicy::COMPACT));
                draft.choose_policy(CleanupPolicy::DELETE, scope);
                assert_eq!(sent(draft, scope), ["cleanup.policy=delete", "retention.ms=<reset>"]);
                assert_eq!(
                    draft.warnings(scope),
                    ["Messages older than 24 h will be deleted. This cannot be undone."]
                );
                draft.choose_policy(CleanupPolicy::BOTH, scope);
                assert_eq!(
                    (sent(draft, scope), draft.policy(scope)),
                    (vec!["retention.ms=<reset>".into()], Some(CleanupPolicy::BOTH))
                );
                draft.choose_policy(CleanupPolicy::COMPACT, scope);
                assert!(sent(draft, scope).is_empty());
            },
        );
    }

    #[test]
    fn a_longer_retention_warns_of_nothing() {
        with_scope(Plan::MessageHub, &[], |scope, draft| {
            draft.put(RETENTION_MS, Edit::Set("7d".into()));
            assert_eq!((sent(draft, scope).len(), draft.warnings(scope).len()), (1, 0));
        });
    }
}
