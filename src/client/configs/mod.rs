//! Editing the configs of topics and brokers: drafts, their review, and saving them.

mod change;
mod draft;
mod expiry;
mod expiry_estimate;
mod plan_adjustment;
mod review;
mod values;

pub use change::{ChangeConfigs, describe_records};
pub use draft::{ConfigDraft, ConfigScope, Edit};
pub use plan_adjustment::{PlanAdjustment, plan_adjustments};
pub use review::{Line, Proposal, Review, review_all};
pub use values::{FOREVER, effective_policy, parse_retention, parse_value, readable_value};
