//! A client's regular expression. As in Kafka, it has RE2's syntax and must match a whole name.

use regex::{Regex, RegexBuilder};

use super::Refusal;
use crate::limits::PATTERN_BYTES_MAX;
use crate::wire::ErrorCode;

pub fn compile(pattern: &str) -> Result<Regex, Refusal> {
    let build = |text: &str| RegexBuilder::new(text).size_limit(PATTERN_BYTES_MAX).build();
    // On its own first: `a)(b` would be well formed once it is wrapped.
    build(pattern).and_then(|_| build(&format!("^(?:{pattern})$"))).map_err(|error| {
        Refusal::new(
            ErrorCode::InvalidRegularExpression,
            format!("'{pattern}' is not a valid regular expression: {error}"),
        )
    })
}
