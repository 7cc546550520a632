//! The form for a space's plan and its limits.

use crate::common::configs::{Plan, PlanLimits, PlanRules};
use crate::common::units::{format_duration, format_size, parse_duration, parse_size};

pub struct PlanForm {
    pub plan: Plan,
    pub partitions: String,
    pub partition_size: String,
    pub name_length: String,
    pub retention_min: String,
    pub retention_default: String,
    pub retention_max: String,
    pub rest_rate: String,
    pub rest_burst: String,
    before: PlanLimits,
}

impl PlanForm {
    pub fn new(rules: PlanRules) -> Self {
        let limits = rules.limits().copied().unwrap_or_default();
        Self {
            plan: rules.plan(),
            partitions: limits.partitions_max.to_string(),
            partition_size: format_size(limits.partition_bytes_max as u64),
            name_length: limits.name_length_max.to_string(),
            retention_min: format_duration(limits.retention_min_ms),
            retention_default: format_duration(limits.retention_default_ms),
            retention_max: format_duration(limits.retention_max_ms),
            rest_rate: limits.rest_requests_per_second.to_string(),
            rest_burst: limits.rest_burst.to_string(),
            before: limits,
        }
    }

    pub fn count(text: &str) -> Result<u32, String> {
        text.trim().parse().map_err(|_| "Enter a whole number".to_owned())
    }

    pub fn checked_size(&self) -> Result<i64, String> {
        // The displayed size may be rounded, so keep the exact value unless the user edited it.
        let is_untouched = self.partition_size == format_size(self.before.partition_bytes_max as u64);
        if is_untouched { Ok(self.before.partition_bytes_max) } else { parse_size(&self.partition_size) }
    }

    /// Whether each field is valid on its own, but the combination is not a valid plan.
    pub fn breaks_a_rule(&self) -> bool {
        self.rules().is_ok_and(|rules| rules.check().is_err())
    }

    pub fn request(&self) -> Result<PlanRules, String> {
        self.rules().and_then(|rules| rules.check().map(|()| rules))
    }

    fn rules(&self) -> Result<PlanRules, String> {
        if self.plan == Plan::Open {
            return Ok(PlanRules::Open);
        }
        let rules = PlanRules::MessageHub(PlanLimits {
            partitions_max: Self::count(&self.partitions)?.into(),
            name_length_max: Self::count(&self.name_length)? as usize,
            retention_min_ms: parse_duration(&self.retention_min)?,
            retention_default_ms: parse_duration(&self.retention_default)?,
            retention_max_ms: parse_duration(&self.retention_max)?,
            rest_requests_per_second: Self::count(&self.rest_rate)?,
            rest_burst: Self::count(&self.rest_burst)?,
            ..self.before.with_partition_bytes(self.checked_size()?)
        });
        Ok(rules)
    }
}
