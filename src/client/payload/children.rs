//! The members of a JSON object, or the items of an array, found in one pass that also checks the JSON.
//! That pass is most of what a breakdown costs, and serde_json takes more than twice as long for it.

use std::borrow::Cow;

use crate::common::limits::JSON_DEPTH_MAX;

/// Calls `visit` with each child as written, and with its name unless it is an array's item. Returns false,
/// perhaps after some calls, if the text is not a valid object or array within the bound on nesting.
pub fn for_each_child<'a>(json: &'a str, mut visit: impl FnMut(Option<Cow<'a, str>>, &'a str)) -> bool {
    let bytes = json.as_bytes();
    let end = container_end(bytes, skip_space(bytes, 0), 1, |name, start, end| {
        visit(name.map(|(start, end)| unquoted(&json[start..end])), &json[start..end])
    });
    end.is_some_and(|end| skip_space(bytes, end) == bytes.len())
}

/// The text of a valid JSON string. Half a surrogate pair is no text, so such a string keeps its escapes.
#[inline]
pub fn unquoted(string: &str) -> Cow<'_, str> {
    let inner = string.get(1..string.len().saturating_sub(1)).unwrap_or_default();
    if inner.bytes().any(|byte| byte == b'\\') {
        serde_json::from_str(string).map_or(inner.into(), Cow::Owned)
    } else {
        inner.into()
    }
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// Where the next token begins, after this mark. Most JSON has no spaces, so that is tried first.
#[inline(always)]
fn after_mark(bytes: &[u8], at: usize, mark: u8) -> Option<usize> {
    let at = if *bytes.get(at)? == mark { at } else { skip_space(bytes, at) };
    if *bytes.get(at)? != mark {
        return None;
    }
    Some(if *bytes.get(at + 1)? > b' ' { at + 1 } else { skip_space(bytes, at + 1) })
}

/// `visit` gets the bounds of each child's name, and the child's start and end.
#[inline(always)]
fn container_end(
    bytes: &[u8],
    start: usize,
    depth: usize,
    mut visit: impl FnMut(Option<(usize, usize)>, usize, usize),
) -> Option<usize> {
    let closing = match bytes.get(start)? {
        _ if depth > JSON_DEPTH_MAX => return None,
        b'{' => b'}',
        b'[' => b']',
        _ => return None,
    };
    let mut at = skip_space(bytes, start + 1);
    if *bytes.get(at)? == closing {
        return Some(at + 1);
    }
    loop {
        let mut name = None;
        if closing == b'}' {
            let end = if *bytes.get(at)? == b'"' { string_end(bytes, at)? } else { return None };
            (name, at) = (Some((at, end)), after_mark(bytes, end, b':')?);
        }
        let end = value_end(bytes, at, depth)?;
        visit(name, at, end);
        if *bytes.get(end)? == closing {
            return Some(end + 1);
        }
        let Some(next) = after_mark(bytes, end, b',') else {
            at = skip_space(bytes, end);
            return (*bytes.get(at)? == closing).then_some(at + 1);
        };
        at = next;
    }
}

fn nested_end(bytes: &[u8], start: usize, depth: usize) -> Option<usize> {
    container_end(bytes, start, depth, |_, _, _| {})
}

#[inline(always)]
fn value_end(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    let word = |word: &[u8]| bytes[at..].starts_with(word).then_some(at + word.len());
    match bytes.get(at)? {
        b'"' => string_end(bytes, at),
        b'{' | b'[' => nested_end(bytes, at, depth + 1),
        b't' => word(b"true"),
        b'f' => word(b"false"),
        b'n' => word(b"null"),
        _ => number_end(bytes, at),
    }
}

#[inline(always)]
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let mut at = start + 1;
    loop {
        // Eight bytes at a time, up to the first quote, backslash or control character. Flipping bit 1
        // turns a quote into a space, so one comparison finds quotes and control characters.
        while let Some(eight) = bytes.get(at..at + 8).and_then(|eight| eight.try_into().ok()) {
            let word = u64::from_le_bytes(eight);
            let low = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
            let backslashes = (word ^ (ONES * 0x5c)).wrapping_sub(ONES);
            let found = (low | backslashes) & !word & (ONES * 0x80);
            if found != 0 {
                at += found.trailing_zeros() as usize / 8;
                break;
            }
            at += 8;
        }
        at = match *bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => escape_end(bytes, at)?,
            ..b' ' => return None,
            _ => at + 1,
        };
    }
}

fn escape_end(bytes: &[u8], at: usize) -> Option<usize> {
    match bytes.get(at + 1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(at + 2),
        b'u' => bytes.get(at + 2..at + 6)?.iter().all(u8::is_ascii_hexdigit).then_some(at + 6),
        _ => None,
    }
}

#[inline(always)]
fn number_end(bytes: &[u8], start: usize) -> Option<usize> {
    let digits_end = |start: usize| {
        let count = bytes.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(start + count)
    };
    let whole = start + usize::from(*bytes.get(start)? == b'-');
    let mut at = if *bytes.get(whole)? == b'0' { whole + 1 } else { digits_end(whole)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits_end(at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at = digits_end(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// Panics unless serde_json finds the same children. Returns whether the text is an object or an array.
#[cfg(any(test, fuzzing))]
pub fn check_children(text: &str) -> bool {
    use super::json::{Members, check, items};
    let mut children = Vec::new();
    let is_valid = for_each_child(text, |name, child| children.push((name, child)));
    assert_eq!(is_valid, text.trim_start().starts_with(['{', '[']) && check(text).is_ok(), "{text}");
    if let (true, Ok(members)) = (is_valid, Members::parse(text)) {
        assert!(members.0.into_iter().map(|(name, value)| (Some(name), value.get())).eq(children), "{text}");
    } else if let (true, Some(items)) = (is_valid, items(text)) {
        assert!(items.into_iter().map(|item| (None, item)).eq(children), "{text}");
    }
    is_valid
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = r#" {"a\u0062" : [1e9, -0.10,0,{ }, [ ]],"long enough é ! # [ ] \\":"\"\n\u00e9 and more","b":{"c":null,"d":[true,false ]} } "#;

    #[test]
    fn every_single_change_is_judged_as_serde_json_judges_it() {
        assert!(check_children(SAMPLE));
        for (at, letter) in SAMPLE.char_indices() {
            let (before, after) = (&SAMPLE[..at], &SAMPLE[at + letter.len_utf8()..]);
            check_children(before);
            check_children(&format!("{before}{after}"));
            for other in (0..128).map(char::from).chain(['é', '¢', '\u{71c}']) {
                check_children(&format!("{before}{other}{after}"));
            }
        }
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = |depth: usize| check_children(&("[".repeat(depth) + &"]".repeat(depth)));
        assert_eq!([JSON_DEPTH_MAX, JSON_DEPTH_MAX + 1, 100_000].map(nested), [true, false, false]);
    }

    proptest! {
        #[test]
        fn any_text_is_judged_as_serde_json_judges_it(text in r#"[\[{](["\\:,{}\[\] 01.e-]|"a"|null){0,12}"#) {
            check_children(&text);
        }
    }
}
