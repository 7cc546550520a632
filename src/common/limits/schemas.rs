//! Managing the schemas of a registry.

use std::time::Duration;

use super::MIB;

/// A few types that use each other can spell out to millions of fields, so the list of fields is cut off.
pub const SCHEMA_FIELDS_MAX: usize = 5000;
pub const SCHEMA_FIELD_DEPTH_MAX: usize = 32;

pub const REGISTRY_REQUESTS_AT_ONCE: usize = 8;

/// How long typing must pause before the schema is sent to be checked.
pub const SCHEMA_CHECK_DELAY: Duration = Duration::from_millis(300);

/// How many of a topic's newest messages a schema is tried on, unless the user says otherwise.
pub const SCHEMA_TRIAL_RECORDS: u64 = 1000;
pub const SCHEMA_TRIAL_IDS_MAX: usize = 200;
pub const SCHEMA_TRIAL_REASONS_MAX: usize = 50;

/// How much of the rest of the topic a trial reads, to count the messages of each schema.
pub const SCHEMA_CENSUS_RECORDS_MAX: u64 = 100_000;
pub const SCHEMA_CENSUS_BYTES_MAX: usize = 128 * MIB;

/// How many of each topic's newest messages are read to find the topics that use a subject.
pub const SCHEMA_SEARCH_RECORDS: u64 = 50;

/// How often a JSON Schema's subschemas may be applied to a message. Each level of `allOf` and `$ref` can double that.
pub fn schema_checks_max(message_bytes: usize) -> usize {
    200_000 + 10 * message_bytes
}

/// How many enum values a list of fields holds. Each field repeats the values of its enum.
pub const SCHEMA_SYMBOLS_MAX: usize = 500_000;
