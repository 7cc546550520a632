//! The topic that a copy goes to. The target itself is asked what it would take, so the same code
//! serves the sandbox's plans and any cluster's policy.

use super::source_stats::SourceStats;
use super::{CopyNote, CopyRequest};
use crate::client::connection::MaskMethod;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, ConfigChange, Resource, Topic};
use crate::client::topics::{NewTopic, own_configs};
use crate::common::clock::{Clock, SystemClock};
use crate::common::configs::{
    CLEANUP_POLICY, CleanupPolicy, ConfigMap, PlanRules, RETENTION_BYTES, RETENTION_MS,
};
use crate::common::units::{DAY_MS, count_of, format_duration, format_size};

/// These configs can make the target replace timestamps or refuse the copied records. If so, they are set after
/// the copy.
const SET_LAST: [&str; 4] = [
    "message.timestamp.type",
    "message.timestamp.before.max.ms",
    "message.timestamp.after.max.ms",
    "message.timestamp.difference.max.ms",
];

const MIN_IN_SYNC: &str = "min.insync.replicas";

pub struct Destination {
    pub topic: NewTopic,
    pub is_new: bool,
    pub existing_records: u64,
    pub keeps_partitions: bool,
    pub later_configs: Vec<ConfigChange>,
    /// The target's retention, if it would expire copied records, and a longer retention that would keep them.
    pub short_retention: Option<(i64, i64)>,
}

impl Destination {
    pub fn plan(
        (source, original): (&Cluster, &Topic),
        (target, plan): (&Cluster, Option<PlanRules>),
        request: &CopyRequest,
        source_stats: &SourceStats,
        notes: &mut Vec<CopyNote>,
    ) -> Result<Self, ClusterError> {
        let partitions = request.partitions.unwrap_or(original.partitions.len() as i32);
        let mut destination = Self {
            topic: NewTopic { name: request.name.clone(), partitions, ..Default::default() },
            is_new: true,
            existing_records: 0,
            keeps_partitions: true,
            later_configs: Vec::new(),
            short_retention: None,
        };
        let in_force = match target.locate(&request.name) {
            Ok(mut listing) => {
                target.add_figures(&mut listing, |_| true);
                let existing = &listing.topics[0];
                let is_same = !existing.id.is_nil() && existing.id == original.id;
                notes.extend(is_same.then(|| {
                    CopyNote::Error(
                        "The source and the target are the same topic. Give the copy another name."
                            .to_owned(),
                    )
                }));
                if request.partitions.is_some_and(|asked| asked as usize != existing.partitions.len()) {
                    notes.push(CopyNote::Warning(format!(
                        "The existing topic keeps its {}.",
                        count_of(existing.partitions.len(), "partition")
                    )));
                }
                if request.replication_factor.is_some() {
                    notes.push(CopyNote::Warning(
                        "The existing topic keeps its replication factor.".to_owned(),
                    ));
                }
                // What would happen to the existing records is beside the point if the copy is refused.
                let mut unused = Vec::new();
                destination.adopt(target, existing, if is_same { &mut unused } else { &mut *notes })
            }
            Err(ClusterError { kind: ErrorKind::Missing, .. }) => {
                let mut wanted = own_configs(source, &original.name).unwrap_or_else(|error| {
                    notes.push(CopyNote::Warning(format!("The source's configs are not copied. {error}")));
                    ConfigMap::new()
                });
                let factor =
                    replication_factor((source, original), target, request, &destination.topic, notes)?;
                // The sandbox takes any min.insync.replicas. A refusal shows up in `negotiate`.
                let default = || target.replication_factor_for(&destination.topic).ok().flatten();
                let factor = factor.or_else(|| plan.is_none().then(default).flatten());
                destination.topic.replication_factor = factor;
                lower_min_in_sync(&mut wanted, factor, notes);
                let inherits_retention = !wanted.contains_key(RETENTION_MS);
                let in_force = destination.negotiate(target, plan, wanted, notes)?;
                notes.extend(
                    inherits_retention.then(|| shorter_retention(source, original, &in_force)).flatten(),
                );
                in_force
            }
            Err(error) => return Err(error),
        };
        let needed = source_stats.partition_bytes.keys().next_back().map_or(0, |last| last + 1);
        destination.keeps_partitions =
            needed <= destination.topic.partitions && source_stats.key_methods.is_empty();
        destination.check_records(&in_force, plan, source_stats, notes);
        if let Some((kept_ms, _)) =
            destination.short_retention.filter(|(_, raised_ms)| !destination.may_keep_for(target, *raised_ms))
        {
            destination.short_retention = None;
            let kept = format_duration(kept_ms);
            notes.push(CopyNote::Warning(format!("The target keeps messages for {kept} and refuses a retention as long as their age, so older ones may expire at once.")));
        }
        Ok(destination)
    }

    fn may_keep_for(&self, target: &Cluster, ms: i64) -> bool {
        let (name, value, mut topic) = (RETENTION_MS.to_owned(), ms.to_string(), self.topic.clone());
        if self.is_new {
            topic.configs.insert(name, value);
            return target.validate_topic(&topic).is_ok();
        }
        target
            .validate_configs(&Resource::Topic(topic.name), &[ConfigChange { name, value: Some(value) }])
            .is_ok()
    }

    /// Uses an existing topic as the target. Returns its configs, if this login may read them.
    fn adopt(&mut self, target: &Cluster, existing: &Topic, notes: &mut Vec<CopyNote>) -> ConfigMap {
        // If the count is unknown, assume that the topic has records.
        self.existing_records = existing.message_count().unwrap_or(1);
        (self.is_new, self.topic.partitions) = (false, existing.partitions.len() as i32);
        let name = &existing.name;
        notes.push(match existing.message_count() {
            Some(0) => CopyNote::Info(format!("{name} exists and is empty. It keeps its configs.")),
            Some(count) => CopyNote::Warning(format!(
                "{name} already has {}. The copy is added after them.",
                count_of(count, "message")
            )),
            None => CopyNote::Warning(format!("{name} exists. The copy is added after whatever it holds.")),
        });
        let entries = target.describe_configs(&Resource::Topic(name.clone())).unwrap_or_default();
        entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect()
    }

    /// Keeps each wanted config that the target takes. Returns the configs that the topic will have.
    fn negotiate(
        &mut self,
        target: &Cluster,
        plan: Option<PlanRules>,
        wanted: ConfigMap,
        notes: &mut Vec<CopyNote>,
    ) -> Result<ConfigMap, ClusterError> {
        let ask = |topic: &NewTopic| match target.validate_topic(topic) {
            Err(error) if matches!(error.kind, ErrorKind::Unreachable | ErrorKind::Login) => Err(error),
            answer => Ok(answer),
        };
        let mut in_force = match ask(&self.topic)? {
            Ok(defaults) => defaults,
            Err(refused) => {
                let smallest = NewTopic { partitions: 1, ..self.topic.clone() };
                let fits_fewer = self.topic.partitions > 1 && ask(&smallest)?.is_ok();
                let note = if fits_fewer { CopyNote::TooManyPartitions } else { CopyNote::Error };
                notes.push(note(refused.message));
                return Ok(ConfigMap::new());
            }
        };
        let defaults = in_force.clone();
        let (start, mut left_out) = (notes.len(), Vec::new());
        for (name, value) in &wanted {
            let nearest = plan
                .as_ref()
                .and_then(PlanRules::limits)
                .zip(value.parse::<i64>().ok())
                .filter(|_| name == RETENTION_MS);
            let nearest = nearest
                .map(|(limits, ms)| limits.nearest_retention(if ms < 0 { i64::MAX } else { ms }).to_string());
            let mut candidates = [Some(value.clone()), nearest].into_iter().flatten();
            let is_taken = loop {
                let Some(candidate) = candidates.next() else { break false };
                let mut trial = self.topic.clone();
                trial.configs.insert(name.clone(), candidate);
                if let Ok(configs) = ask(&trial)? {
                    in_force = trial.configs.clone().into_iter().chain(configs).collect();
                    self.topic = trial;
                    break true;
                }
            };
            left_out.extend((!is_taken).then(|| format!("{name}={value}")));
        }
        for (name, asked) in wanted.iter().filter(|(name, _)| self.topic.configs.contains_key(*name)) {
            notes.extend(
                in_force
                    .get(name)
                    .and_then(|given| describe_change(name, asked, given))
                    .map(CopyNote::Warning),
            );
        }
        notes.extend((!left_out.is_empty()).then(|| {
            CopyNote::Warning(format!(
                "These configs are not copied, because the target refuses them: {}.",
                left_out.join(", ")
            ))
        }));
        let partitions = count_of(self.topic.partitions, "partition");
        let configs = match self.topic.configs.len() {
            0 => "Its configs will be the target's defaults".to_owned(),
            count => format!("It will override {}", count_of(count, "config")),
        };
        let factor = self
            .topic
            .replication_factor
            .map_or("the target's default replication factor".to_owned(), |factor| {
                format!("replication factor {factor}")
            });
        notes.insert(
            start,
            CopyNote::Info(format!(
                "{} will be created with {partitions} and {factor}. {configs}.",
                self.topic.name
            )),
        );
        for (name, value) in
            self.topic.configs.extract_if(.., |name, value| is_set_last(name, value, defaults.get(name)))
        {
            in_force.remove(&name);
            in_force.extend(defaults.get(&name).map(|default| (name.clone(), default.clone())));
            self.later_configs.push(ConfigChange { name, value: Some(value) });
        }
        Ok(in_force)
    }

    fn check_records(
        &mut self,
        in_force: &ConfigMap,
        plan: Option<PlanRules>,
        source_stats: &SourceStats,
        notes: &mut Vec<CopyNote>,
    ) {
        let number = |name: &str| in_force.get(name)?.parse::<i64>().ok().filter(|number| *number >= 0);
        let policy =
            in_force.get(CLEANUP_POLICY).map_or(CleanupPolicy::DELETE, |policy| CleanupPolicy::parse(policy));
        if policy.compact && source_stats.keyless > 0 {
            let keyless = count_of(source_stats.keyless, "message");
            notes.push(CopyNote::Error(format!("The target is compacted, and would refuse {keyless} without a key. Copy into a topic that is not compacted.")));
        }
        if policy.compact && source_stats.key_methods.contains(&MaskMethod::Redact) {
            notes.push(CopyNote::Error("The target is compacted, and would keep only one of the messages whose keys are the same after redaction. Pseudonymize the keys instead.".to_owned()));
        }
        if let Some(limit) =
            number("max.message.bytes").filter(|limit| source_stats.largest_bytes as i64 > *limit)
        {
            let [largest, limit] = [source_stats.largest_bytes as u64, limit as u64].map(format_size);
            notes.push(CopyNote::Error(format!(
                "A message of {largest} is over the target's max.message.bytes of {limit}. Raise that limit first."
            )));
        }
        notes.extend(check_timestamps(in_force, source_stats));
        let fullest = if self.keeps_partitions {
            source_stats.partition_bytes.values().max().copied().unwrap_or(0)
        } else {
            source_stats.size_bytes() / self.topic.partitions.max(1) as u64
        };
        if let Some(cap) = number(RETENTION_BYTES).filter(|cap| policy.delete && fullest > *cap as u64) {
            let [fullest, cap] = [fullest, cap as u64].map(format_size);
            notes.push(CopyNote::Warning(format!(
                "A partition will receive {fullest}, but the target keeps only {cap} per partition, so the oldest messages will be deleted."
            )));
        }
        // Under a plan, age counts from arrival.
        let ages_by_timestamp = policy.delete && plan.is_none_or(|plan| plan.limits().is_none());
        let age_ms = source_stats.oldest_ms.map(|oldest| SystemClock.now_ms().saturating_sub(oldest));
        if let Some((age_ms, kept_ms)) =
            age_ms.zip(number(RETENTION_MS)).filter(|(age, kept)| ages_by_timestamp && age >= kept)
        {
            self.short_retention =
                Some((kept_ms, (age_ms.saturating_add(kept_ms) / DAY_MS + 1).saturating_mul(DAY_MS)));
        }
    }
}

/// The requested replication factor, or else the source's, or else the highest that the target allows.
/// `None` is the target's default.
fn replication_factor(
    (source, original): (&Cluster, &Topic),
    target: &Cluster,
    request: &CopyRequest,
    topic: &NewTopic,
    notes: &mut Vec<CopyNote>,
) -> Result<Option<i16>, ClusterError> {
    // A sandbox with one broker shows one replica whatever it was asked for, which says nothing of what a cluster needs.
    if request.replication_factor.is_some() || !source.capabilities().has_replicas {
        return Ok(request.replication_factor);
    }
    let wanted = original.replication_factor().unwrap_or(1) as i16;
    let mut first_refusal = None;
    for factor in (1..=wanted).rev().map(Some).chain([None]) {
        match target.validate_topic(&NewTopic { replication_factor: factor, ..topic.clone() }) {
            Err(error) if matches!(error.kind, ErrorKind::Unreachable | ErrorKind::Login) => {
                return Err(error);
            }
            Err(error) => {
                first_refusal.get_or_insert(error);
            }
            Ok(_) => {
                let refused = |error| {
                    format!("The source has replication factor {wanted}, which the target refuses: {error}")
                };
                notes.extend(first_refusal.map(refused).map(CopyNote::Warning));
                return Ok(factor);
            }
        }
    }
    Ok(Some(wanted))
}

/// If `min.insync.replicas` exceeded the replication factor, the topic would refuse every write.
fn lower_min_in_sync(configs: &mut ConfigMap, factor: Option<i16>, notes: &mut Vec<CopyNote>) {
    let wanted = configs.get(MIN_IN_SYNC).and_then(|value| value.parse::<i16>().ok());
    if let Some((wanted, factor)) = wanted.zip(factor).filter(|(wanted, factor)| wanted > factor) {
        configs.insert(MIN_IN_SYNC.to_owned(), factor.to_string());
        notes.push(CopyNote::Warning(format!(
            "{MIN_IN_SYNC} is {factor} in place of {wanted}, since the copy has no more replicas than that."
        )));
    }
}

fn describe_change(name: &str, asked: &str, given: &str) -> Option<String> {
    let readable = |value: &str| match value.parse::<i64>() {
        Ok(..0) if name == RETENTION_MS => "forever".to_owned(),
        Ok(ms) if name == RETENTION_MS => format_duration(ms),
        _ if name == CLEANUP_POLICY => CleanupPolicy::parse(value).as_str().to_owned(),
        _ => value.to_owned(),
    };
    let (asked, given) = (readable(asked), readable(given));
    (asked != given).then(|| format!("The target's plan sets {name} to {given} instead of {asked}."))
}

fn is_set_last(name: &str, value: &str, default: Option<&String>) -> bool {
    let is_looser = name.ends_with(".max.ms")
        && default.is_some_and(|default| value.parse::<i64>().ok() > default.parse().ok());
    SET_LAST.contains(&name) && value != "CreateTime" && !is_looser
}

fn check_timestamps(in_force: &ConfigMap, source_stats: &SourceStats) -> Option<CopyNote> {
    if in_force.get("message.timestamp.type").is_some_and(|kind| kind == "LogAppendTime") {
        return Some(CopyNote::Warning(
            "The target stamps messages as they arrive, so their timestamps are not kept.".to_owned(),
        ));
    }
    let now_ms = SystemClock.now_ms();
    let gaps = [
        ("message.timestamp.before.max.ms", "past", now_ms.saturating_sub(source_stats.oldest_ms?)),
        ("message.timestamp.after.max.ms", "future", source_stats.newest_ms?.saturating_sub(now_ms)),
    ];
    gaps.into_iter().find_map(|(name, side, gap_ms)| {
        let limit_ms = in_force.get(name)?.parse::<i64>().ok().filter(|limit_ms| gap_ms > *limit_ms)?;
        let limit = format_duration(limit_ms);
        Some(CopyNote::Error(format!("The target's {name} refuses a timestamp more than {limit} in the {side}. Raise it, or choose a time range without those messages.")))
    })
}

/// For a retention that each side takes from its own cluster's default.
fn shorter_retention(source: &Cluster, original: &Topic, in_force: &ConfigMap) -> Option<CopyNote> {
    let entries = source.describe_configs(&Resource::Topic(original.name.clone())).ok()?;
    let had = entries.into_iter().find(|entry| entry.name == RETENTION_MS)?.value?;
    // As unsigned numbers, -1 is the longest.
    let (had_ms, gets_ms) = (had.parse::<i64>().ok()?, in_force.get(RETENTION_MS)?.parse::<i64>().ok()?);
    let had = if had_ms < 0 { "forever".to_owned() } else { format!("for {}", format_duration(had_ms)) };
    ((gets_ms as u64) < had_ms as u64).then(|| {
        CopyNote::Warning(format!(
            "The copy is kept for {}, the target's default. The source keeps messages {had}.",
            format_duration(gets_ms)
        ))
    })
}
