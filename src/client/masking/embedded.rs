//! A string that a path leads into. It may hold JSON, as outbox topics have it.

use serde::de::IgnoredAny;

use super::json;
use super::replacer::REDACTED;
use super::walk::{Place, Problem, Walk};

/// `None` if nothing was replaced.
pub fn mask(walk: &mut Walk<'_>, place: &Place, text: &str) -> Result<Option<String>, Problem> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.starts_with(['{', '[', '"']) && serde_json::from_str::<IgnoredAny>(text).is_ok() {
        return json::mask(walk, &place.clone().deeper(), text, None);
    }
    check_plain(walk, place, text).map(|()| None)
}

/// Fails if text that cannot be taken apart may hold a field that a rule names.
pub fn check_plain(walk: &Walk<'_>, place: &Place, text: &str) -> Result<(), Problem> {
    let mut sought = walk.sought(place).peekable();
    if sought.peek().is_none() || ["", "null", REDACTED].contains(&text) {
        return Ok(());
    }
    if opens_like_json(text) {
        return Err("a string in it holds broken JSON".to_owned());
    }
    if sought.any(|field| field.is_expected || field.name.is_some_and(|name| has_field(text, name))) {
        return Err("a rule names a field in a string or header that is not JSON".to_owned());
    }
    Ok(())
}

/// `[INFO] started` and `{name}` do not.
fn opens_like_json(text: &str) -> bool {
    let text = text.trim_start_matches(['"', '\\']);
    let inside =
        text.trim_start_matches(|letter: char| matches!(letter, '{' | '[') || letter.is_whitespace());
    text.starts_with(['{', '[']) && inside.starts_with(['"', '\'', '\\'])
}

/// As in `email=…`, or in JSON with other text around it.
fn has_field(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let after = &text[at + name.len()..];
        let unquoted = after.trim_start_matches(['"', '\'', '\\']);
        let is_member = unquoted.len() < after.len() && unquoted.trim_start().starts_with(':');
        !text[..at].ends_with(char::is_alphanumeric) && (is_member || after.starts_with('='))
    })
}
