//! Bounds of breakdowns and profiles.

use super::MIB;

/// A breakdown is exact up to this many distinct values, which take about 300 bytes each besides their text.
pub const DISTINCT_VALUES_MAX: usize = 200_000;
pub const DISTINCT_VALUES_BYTES_MAX: usize = 32 * MIB;

/// The rows of a breakdown past those limits. The rest of its table is mostly the values that came last.
pub const ESTIMATED_GROUPS: usize = 1_000;

/// An object that is used as a map has endless names. The bound for one object leaves room for the other fields.
pub const PROFILE_FIELDS_MAX: usize = 5_000;
pub const PROFILE_MEMBERS_MAX: usize = 1_000;
pub const PROFILE_NAME_BYTES_MAX: usize = 256;

/// Each level of a message is passed over once more, and a field's path grows with it.
pub const PROFILE_DEPTH_MAX: usize = 16;

/// The keys that a profile names.
pub const HOT_KEYS: usize = 10;

/// The Stats tab profiles a topic of up to this size by itself. For a larger one, it waits for a click.
pub const PROFILE_AT_ONCE_MESSAGES_MAX: u64 = 100_000;
pub const PROFILE_AT_ONCE_BYTES_MAX: u64 = 64 * MIB as u64;

/// The newest messages, whose fields and headers the window offers for a breakdown.
pub const FIELD_SAMPLE_RECORDS: u64 = 200;

/// The rows of a breakdown that is still being counted. They are copied for each report.
pub const GROUPS_WHILE_COUNTING: usize = 1_000;
