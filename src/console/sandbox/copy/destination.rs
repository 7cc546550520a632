//! The topic that a copy goes to. The target itself is asked what it would take, so the same code
//! serves the sandbox's plans and any cluster's policy.

use super::survey::Survey;
use super::{CopyRequest, Remark};
use crate::clock::{Clock, SystemClock};
use crate::cluster::{Cluster, ClusterError, ConfigChange, NewTopic, Resource, Topic, Trouble};
use crate::configs::units::{DAY_MS, count_of, format_duration, format_size};
use crate::configs::{CLEANUP_POLICY, CleanupPolicy, ConfigMap, PlanRules, RETENTION_BYTES, RETENTION_MS};
use crate::console::sandbox::own_configs;

/// These can restamp or refuse the copied records. Where they would, they are set once those are in.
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
    /// The retention that the copy would outlive, and one that it would not.
    pub short_retention: Option<(i64, i64)>,
}

impl Destination {
    pub fn plan(
        (source, original): (&Cluster, &Topic),
        (target, plan): (&Cluster, Option<PlanRules>),
        request: &CopyRequest,
        survey: &Survey,
        remarks: &mut Vec<Remark>,
    ) -> Result<Self, ClusterError> {
        let partitions = request.partitions.unwrap_or(original.partitions.len() as i32);
        let mut this = Self {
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
                remarks.extend(is_same.then(|| {
                    Remark::Obstacle("That is the topic itself. Give the copy another name.".to_owned())
                }));
                if request.partitions.is_some_and(|asked| asked as usize != existing.partitions.len()) {
                    remarks.push(Remark::Change(format!(
                        "The topic that exists keeps its {}.",
                        count_of(existing.partitions.len(), "partition")
                    )));
                }
                if request.replication_factor.is_some() {
                    remarks.push(Remark::Change(
                        "The topic that exists keeps its replication factor.".to_owned(),
                    ));
                }
                this.adopt(target, existing, remarks)
            }
            Err(ClusterError { trouble: Trouble::Missing, .. }) => {
                let mut wanted = own_configs(source, &original.name).unwrap_or_else(|error| {
                    remarks.push(Remark::Change(format!("The source's configs are not copied. {error}")));
                    ConfigMap::new()
                });
                let factor = replication_factor((source, original), target, request, &this.topic, remarks)?;
                // The sandbox takes any min.insync.replicas. A refusal shows up in `negotiate`.
                let default = || target.replication_factor_for(&this.topic).ok().flatten();
                let factor = factor.or_else(|| plan.is_none().then(default).flatten());
                this.topic.replication_factor = factor;
                lower_min_in_sync(&mut wanted, factor, remarks);
                let inherits_retention = !wanted.contains_key(RETENTION_MS);
                let in_force = this.negotiate(target, plan, wanted, remarks)?;
                remarks.extend(
                    inherits_retention.then(|| shorter_retention(source, original, &in_force)).flatten(),
                );
                in_force
            }
            Err(error) => return Err(error),
        };
        let needed = survey.partition_bytes.keys().next_back().map_or(0, |last| last + 1);
        this.keeps_partitions = needed <= this.topic.partitions;
        this.check_records(&in_force, plan, survey, remarks);
        if let Some((kept_ms, _)) =
            this.short_retention.filter(|(_, raised_ms)| !this.may_keep_for(target, *raised_ms))
        {
            this.short_retention = None;
            let kept = format_duration(kept_ms);
            remarks.push(Remark::Change(format!("The target keeps messages for {kept} and refuses a retention as long as their age, so older ones may expire at once.")));
        }
        Ok(this)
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

    /// Returns its configs, as far as this login may know them.
    fn adopt(&mut self, target: &Cluster, existing: &Topic, remarks: &mut Vec<Remark>) -> ConfigMap {
        // A count that is not known is not taken for none.
        self.existing_records = existing.message_count().unwrap_or(1);
        (self.is_new, self.topic.partitions) = (false, existing.partitions.len() as i32);
        let name = &existing.name;
        remarks.push(match existing.message_count() {
            Some(0) => Remark::Fact(format!("{name} exists and is empty. It keeps its configs.")),
            Some(count) => Remark::Change(format!(
                "{name} already has {}. The copy is added after them.",
                count_of(count, "message")
            )),
            None => Remark::Change(format!("{name} exists. The copy is added after whatever it holds.")),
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
        remarks: &mut Vec<Remark>,
    ) -> Result<ConfigMap, ClusterError> {
        let ask = |topic: &NewTopic| match target.validate_topic(topic) {
            Err(error) if matches!(error.trouble, Trouble::Unreachable | Trouble::Login) => Err(error),
            answer => Ok(answer),
        };
        let mut in_force = match ask(&self.topic)? {
            Ok(defaults) => defaults,
            Err(refused) => {
                let way_out = if refused.message.contains("partitions") {
                    " Or give the copy fewer partitions (--partitions)."
                } else {
                    ""
                };
                remarks.push(Remark::Obstacle(format!("{}{way_out}", refused.message)));
                return Ok(ConfigMap::new());
            }
        };
        let defaults = in_force.clone();
        let (start, mut left_out) = (remarks.len(), Vec::new());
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
            remarks.extend(
                in_force.get(name).and_then(|given| describe_change(name, asked, given)).map(Remark::Change),
            );
        }
        remarks.extend((!left_out.is_empty()).then(|| {
            Remark::Change(format!("Left out, since the target refuses them: {}.", left_out.join(", ")))
        }));
        let (partitions, configs) =
            (count_of(self.topic.partitions, "partition"), count_of(self.topic.configs.len(), "config"));
        let factor = self
            .topic
            .replication_factor
            .map_or("the target's default replication factor".to_owned(), |factor| {
                format!("replication factor {factor}")
            });
        remarks.insert(
            start,
            Remark::Fact(format!(
                "{} is created with {partitions}, {factor} and {configs} of its own.",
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
        survey: &Survey,
        remarks: &mut Vec<Remark>,
    ) {
        let number = |name: &str| in_force.get(name)?.parse::<i64>().ok().filter(|number| *number >= 0);
        let policy =
            in_force.get(CLEANUP_POLICY).map_or(CleanupPolicy::DELETE, |policy| CleanupPolicy::parse(policy));
        if policy.compact && survey.keyless > 0 {
            let keyless = count_of(survey.keyless, "message");
            remarks.push(Remark::Obstacle(format!("The target is compacted, and would refuse {keyless} without a key. Copy into a topic that is not.")));
        }
        if let Some(limit) = number("max.message.bytes").filter(|limit| survey.largest_bytes as i64 > *limit)
        {
            let [largest, limit] = [survey.largest_bytes as u64, limit as u64].map(format_size);
            remarks.push(Remark::Obstacle(format!(
                "A message of {largest} is over the target's max.message.bytes of {limit}. Raise that first."
            )));
        }
        remarks.extend(check_timestamps(in_force, survey));
        let fullest = match self.keeps_partitions {
            true => survey.partition_bytes.values().max().copied().unwrap_or(0),
            false => survey.size_bytes() / self.topic.partitions.max(1) as u64,
        };
        if let Some(cap) = number(RETENTION_BYTES).filter(|cap| policy.delete && fullest > *cap as u64) {
            let [fullest, cap] = [fullest, cap as u64].map(format_size);
            remarks.push(Remark::Change(format!(
                "A partition gets {fullest}, and the target keeps {cap} of each, so the oldest messages go."
            )));
        }
        // Under a plan, age counts from arrival.
        let ages_by_timestamp = policy.delete && plan.is_none_or(|plan| plan.limits().is_none());
        let age_ms = survey.oldest_ms.map(|oldest| SystemClock.now_ms().saturating_sub(oldest));
        if let Some((age_ms, kept_ms)) =
            age_ms.zip(number(RETENTION_MS)).filter(|(age, kept)| ages_by_timestamp && age >= kept)
        {
            self.short_retention =
                Some((kept_ms, (age_ms.saturating_add(kept_ms) / DAY_MS + 1).saturating_mul(DAY_MS)));
        }
    }
}

/// The one that was asked for, or else the source's, or else the highest that the target can hold.
/// `None` is the target's default.
fn replication_factor(
    (source, original): (&Cluster, &Topic),
    target: &Cluster,
    request: &CopyRequest,
    topic: &NewTopic,
    remarks: &mut Vec<Remark>,
) -> Result<Option<i16>, ClusterError> {
    // The sandbox shows one replica whatever it was asked for, which says nothing of what a cluster needs.
    if request.replication_factor.is_some() || source.access().cluster_id.is_some() {
        return Ok(request.replication_factor);
    }
    // A partition that is being moved has more replicas for a while.
    let wanted =
        original.partitions.iter().map(|partition| partition.replicas.len() as i16).min().unwrap_or(1);
    let mut first_refusal = None;
    for factor in (1..=wanted).rev().map(Some).chain([None]) {
        match target.validate_topic(&NewTopic { replication_factor: factor, ..topic.clone() }) {
            Err(error) if matches!(error.trouble, Trouble::Unreachable | Trouble::Login) => {
                return Err(error);
            }
            Err(error) => drop(first_refusal.get_or_insert(error)),
            Ok(_) => {
                let refused = |error| {
                    format!("The source has replication factor {wanted}, which the target refuses: {error}")
                };
                remarks.extend(first_refusal.map(refused).map(Remark::Change));
                return Ok(factor);
            }
        }
    }
    Ok(Some(wanted))
}

/// With more than the replicas that there are, the topic would refuse every write.
fn lower_min_in_sync(configs: &mut ConfigMap, factor: Option<i16>, remarks: &mut Vec<Remark>) {
    let wanted = configs.get(MIN_IN_SYNC).and_then(|value| value.parse::<i16>().ok());
    if let Some((wanted, factor)) = wanted.zip(factor).filter(|(wanted, factor)| wanted > factor) {
        configs.insert(MIN_IN_SYNC.to_owned(), factor.to_string());
        remarks.push(Remark::Change(format!(
            "{MIN_IN_SYNC} is {factor} in place of {wanted}, since the copy has no more replicas than that."
        )));
    }
}

fn describe_change(name: &str, asked: &str, given: &str) -> Option<String> {
    let spoken = |value: &str| match value.parse::<i64>() {
        Ok(..0) if name == RETENTION_MS => "forever".to_owned(),
        Ok(ms) if name == RETENTION_MS => format_duration(ms),
        _ if name == CLEANUP_POLICY => CleanupPolicy::parse(value).as_str().to_owned(),
        _ => value.to_owned(),
    };
    let (asked, given) = (spoken(asked), spoken(given));
    (asked != given).then(|| format!("The target's plan makes {name} {given}, in place of {asked}."))
}

fn is_set_last(name: &str, value: &str, default: Option<&String>) -> bool {
    let is_looser = name.ends_with(".max.ms")
        && default.is_some_and(|default| value.parse::<i64>().ok() > default.parse().ok());
    SET_LAST.contains(&name) && value != "CreateTime" && !is_looser
}

fn check_timestamps(in_force: &ConfigMap, survey: &Survey) -> Option<Remark> {
    if in_force.get("message.timestamp.type").is_some_and(|kind| kind == "LogAppendTime") {
        return Some(Remark::Change(
            "The target stamps messages as they arrive, so their timestamps are not kept.".to_owned(),
        ));
    }
    let now_ms = SystemClock.now_ms();
    let gaps = [
        ("message.timestamp.before.max.ms", "past", now_ms.saturating_sub(survey.oldest_ms?)),
        ("message.timestamp.after.max.ms", "future", survey.newest_ms?.saturating_sub(now_ms)),
    ];
    gaps.into_iter().find_map(|(name, side, gap_ms)| {
        let limit_ms = in_force.get(name)?.parse::<i64>().ok().filter(|limit_ms| gap_ms > *limit_ms)?;
        let limit = format_duration(limit_ms);
        Some(Remark::Obstacle(format!("The target's {name} refuses a timestamp more than {limit} in the {side}. Raise it, or choose a time range without those messages.")))
    })
}

/// For a retention that each side takes from its own cluster's default.
fn shorter_retention(source: &Cluster, original: &Topic, in_force: &ConfigMap) -> Option<Remark> {
    let entries = source.describe_configs(&Resource::Topic(original.name.clone())).ok()?;
    let had = entries.into_iter().find(|entry| entry.name == RETENTION_MS)?.value?;
    // As unsigned numbers, -1 is the longest.
    let (had_ms, gets_ms) = (had.parse::<i64>().ok()?, in_force.get(RETENTION_MS)?.parse::<i64>().ok()?);
    let had = if had_ms < 0 { "forever".to_owned() } else { format!("for {}", format_duration(had_ms)) };
    ((gets_ms as u64) < had_ms as u64).then(|| {
        Remark::Change(format!(
            "The copy is kept for {}, the target's default. The source keeps messages {had}.",
            format_duration(gets_ms)
        ))
    })
}
