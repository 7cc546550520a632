//! Masking personal data. A record's bytes are rewritten in their own format, so whatever reads them
//! afterwards cannot see an original value. What cannot be rewritten is hidden whole.

mod avro;
mod dead_letters;
mod embedded;
mod json;
mod json_schema;
mod masker;
mod path;
mod permutation;
mod protobuf;
mod pseudonyms;
mod replacer;
mod suggestions;
mod walk;

pub use masker::{Masker, Masking, check_rules, format_for_rule, hidden_reason};
pub use path::{MaskPath, Part};
pub use suggestions::{FieldSurvey, Suggestion};
