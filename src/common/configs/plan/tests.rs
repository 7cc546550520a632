use super::*;

const HUB: PlanRules = PlanRules::MessageHub(PlanLimits::MESSAGE_HUB);

fn map(pairs: &[(&str, &str)]) -> ConfigMap {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

fn alter(
    topic: &str,
    current: &TopicOverrides,
    changes: &[(&str, &str)],
) -> Result<TopicOverrides, PlanViolation> {
    let mut wanted = current.configs.clone();
    wanted.extend(map(changes));
    HUB.admit(topic, current, wanted, &Layers::default().under(&HUB))
}

fn create(topic: &str, configs: &[(&str, &str)]) -> Result<TopicOverrides, PlanViolation> {
    alter(topic, &TopicOverrides::default(), configs)
}

#[test]
fn retention_runs_from_an_hour_to_thirty_days_in_whole_hours() {
    for (ms, allowed) in [
        (HOUR_MS - 1, false),
        (HOUR_MS, true),
        (HOUR_MS * 3 / 2, false),
        (30 * DAY_MS, true),
        (30 * DAY_MS + HOUR_MS, false),
        (0, false),
        (-1, false),
    ] {
        assert_eq!(create("orders", &[(RETENTION_MS, &ms.to_string())]).is_ok(), allowed, "{ms}");
    }
}

#[test]
fn a_refusal_gives_the_rule_the_value_and_the_way_out() {
    let message = create("orders", &[(RETENTION_MS, "1234")]).unwrap_err().to_string();
    for part in ["[3600000..2592000000]", "1234", "open plan"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn names_and_partitions_stop_at_one_hundred() {
    assert!(HUB.check_name(&"n".repeat(100)).is_ok());
    assert!(HUB.check_name(&"n".repeat(101)).is_err());
    assert!(HUB.check_quota(99, 1).is_ok());
    assert!(HUB.check_quota(99, 2).is_err());
    assert!(PlanRules::Open.check_quota(5000, 5000).is_ok());
}

#[test]
fn compact_alone_becomes_both_and_the_open_plan_undoes_that() {
    let asked = [(CLEANUP_POLICY, "compact"), (RETENTION_MS, "5")];
    let topic = create("users", &asked).unwrap();
    assert_eq!(topic.configs, map(&[(CLEANUP_POLICY, "compact,delete"), (RETENTION_MS, "-1")]));
    assert_eq!(PlanRules::Open.adopt(&topic, &Layers::default()).configs, map(&asked));
}

#[test]
fn what_describe_shows_can_be_sent_back() {
    let topic = create("users", &[(CLEANUP_POLICY, "compact")]).unwrap();
    let layers = Layers::default().under(&HUB);
    let shown: ConfigMap = crate::common::configs::TOPIC_KEYS
        .iter()
        .map(|key| (key.name.to_owned(), layers.topic_entry(key, &topic.configs).value.unwrap()))
        .collect();
    let copy = HUB.admit("copy", &TopicOverrides::default(), shown.clone(), &layers).unwrap();
    assert_eq!(copy.configs, shown);
    let resent = HUB.admit("users", &topic, shown, &layers).unwrap();
    assert_eq!(PlanRules::Open.adopt(&resent, &layers).configs[CLEANUP_POLICY], "compact");
}

#[test]
fn going_back_to_delete_restores_the_default_retention() {
    let compacted = create("users", &[(CLEANUP_POLICY, "compact")]).unwrap();
    let topic = alter("users", &compacted, &[(CLEANUP_POLICY, "delete")]).unwrap();
    assert_eq!(topic.configs, map(&[(CLEANUP_POLICY, "delete")]));
    assert_eq!(PlanRules::Open.adopt(&topic, &Layers::default()), topic);
}

#[test]
fn other_keys_are_fixed_except_on_streams_topics() {
    let streams = [(SEGMENT_BYTES, "52428800"), (RETENTION_MS, "-1")];
    assert!(create("orders", &streams[..1]).is_err());
    for topic in ["app-x-repartition", "app-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic"] {
        assert_eq!(create(topic, &streams).unwrap().configs, map(&streams));
        assert!(create(topic, &[(RETENTION_BYTES, "-1")]).is_err());
    }
}

#[test]
fn streams_retention_is_rounded_up_and_held() {
    for (asked, given) in [(1, HOUR_MS), (DAY_MS + 1, DAY_MS + HOUR_MS), (i64::MAX, 30 * DAY_MS)] {
        let configs = [(CLEANUP_POLICY, "compact,delete"), (RETENTION_MS, &asked.to_string()[..])];
        assert_eq!(create("app-w-changelog", &configs).unwrap().retention_ms(), Some(given));
    }
}

#[test]
fn a_stricter_plan_leaves_a_topic_its_retention_and_size() {
    let kept = HUB.adopt(&TopicOverrides::default(), &Layers::default());
    assert_eq!(kept.configs, map(&[(RETENTION_BYTES, "-1"), (RETENTION_MS, "604800000")]));
    assert!(alter("orders", &kept, &[(RETENTION_MS, "3600000")]).is_ok());
    assert_eq!(PlanRules::Open.adopt(&kept, &Layers::default()), TopicOverrides::default());
}
