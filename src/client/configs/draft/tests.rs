use super::*;
use crate::common::configs::{Plan, TOPIC_KEYS, broker_keys};

fn with_scope(plan: Plan, overrides: &[(&str, &str)], test: impl FnOnce(&ConfigScope, &mut ConfigDraft)) {
    let plan = PlanRules::from(plan);
    let overrides = overrides.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let layers = Layers::default().under(&plan);
    let entries: Vec<Entry> = TOPIC_KEYS.iter().map(|key| layers.topic_entry(key, &overrides)).collect();
    let scope = ConfigScope {
        resource: &Resource::Topic("orders".into()),
        entries: &entries,
        plan: Some(&plan),
        is_read_only: false,
    };
    test(&scope, &mut ConfigDraft::default());
}

fn sent(draft: &ConfigDraft, scope: &ConfigScope) -> Vec<String> {
    let show =
        |change: ConfigChange| format!("{}={}", change.name, change.value.as_deref().unwrap_or("<reset>"));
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
fn every_way_out_of_compaction_warns() {
    for edit in [Edit::Set("delete".into()), Edit::Reset] {
        with_scope(
            Plan::MessageHub,
            &[(CLEANUP_POLICY, "compact,delete"), (RETENTION_MS, "-1")],
            |scope, draft| {
                draft.put(CLEANUP_POLICY, edit);
                assert!(draft.warnings(scope)[0].contains("older than 24 h"));
            },
        );
    }
}

#[test]
fn a_brokers_retention_warns_too() {
    let entries: Vec<Entry> = broker_keys().iter().map(|key| Layers::default().broker_entry(key)).collect();
    let scope =
        ConfigScope { resource: &Resource::Broker(1), entries: &entries, plan: None, is_read_only: false };
    let mut draft = ConfigDraft::default();
    assert!(draft.warnings(&scope).is_empty());
    draft.put("log.retention.ms", Edit::Set("1h".into()));
    assert!(draft.warnings(&scope)[0].contains("older than 1 h will be deleted in every topic"));
}

#[test]
fn a_blank_retention_inherits_and_an_edit_that_changes_nothing_is_dropped() {
    with_scope(Plan::Open, &[(RETENTION_MS, "5000")], |scope, draft| {
        draft.put(RETENTION_MS, Edit::Set(" ".into()));
        draft.put("segment.ms", Edit::Set("7d".into()));
        draft.prune(scope);
        assert_eq!(sent(draft, scope), ["retention.ms=<reset>"]);
        assert!(draft.edit("segment.ms").is_none());
    });
}

#[test]
fn a_longer_retention_gives_no_warning() {
    with_scope(Plan::MessageHub, &[], |scope, draft| {
        draft.put(RETENTION_MS, Edit::Set("7d".into()));
        assert_eq!((sent(draft, scope).len(), draft.warnings(scope).len()), (1, 0));
    });
}
