//! jq's regular expressions, which are Oniguruma's in its Perl syntax. jaq's own know only ASCII.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use fancy_regex::{Match, Regex, RegexBuilder};
use jaq_core::Exn;
use jaq_json::{Error, Val, ValX};

use super::natives::{text_of, unsupported};

/// Patterns can come from the records, so not all of them are kept.
const COMPILED_MAX: usize = 32;

/// The pattern, the flags, and whether the text ends in a line break.
type Source = (Val, Val, bool);

thread_local! {
    static COMPILED: RefCell<HashMap<Source, Rc<Regex>>> = RefCell::default();
}

fn flags_of(flags: &Val) -> Result<&str, Error> {
    if *flags == Val::Null { Ok("") } else { text_of(flags) }
}

fn failure<'a>(pattern: &Val, error: impl std::fmt::Display) -> Exn<'a, Val> {
    unsupported(format!("cannot use the regular expression {pattern}: {error}"))
}

fn compiled<'a>(text: &str, pattern: &Val, flags: &Val) -> Result<Rc<Regex>, Exn<'a, Val>> {
    let source = (pattern.clone(), flags.clone(), text.ends_with('\n'));
    if let Some(regex) = COMPILED.with_borrow(|known| known.get(&source).cloned()) {
        return Ok(regex);
    }
    let flags = flags_of(flags)?;
    if let Some(flag) = flags.chars().find(|flag| !"gimnpsx".contains(*flag)) {
        return Err(failure(pattern, format_args!("the flag {flag} is not supported")));
    }
    let translated =
        translate(text_of(pattern)?, flags, source.2).map_err(|problem| failure(pattern, problem))?;
    let regex = RegexBuilder::new(&translated)
        .oniguruma_mode(true)
        .case_insensitive(flags.contains('i'))
        .ignore_whitespace(flags.contains('x'))
        .dot_matches_new_line(flags.contains(['m', 'p']))
        .find_not_empty(flags.contains('n'))
        .build();
    let regex = Rc::new(regex.map_err(|error| failure(pattern, error))?);
    COMPILED.with_borrow_mut(|known| {
        if known.len() >= COMPILED_MAX {
            known.clear();
        }
        known.insert(source, regex.clone());
    });
    Ok(regex)
}

/// Rewrites what fancy-regex would accept with another meaning.
fn translate(pattern: &str, flags: &str, ends_in_line_break: bool) -> Result<String, String> {
    let inline_flags = || pattern.split("(?").skip(1).filter_map(|group| group.split([')', ':']).next());
    let has_inline =
        |flag| inline_flags().any(|set| set.contains(flag) && set.chars().all(|c| "imsx".contains(c)));
    let folds_case = flags.contains('i') || has_inline('i');
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some(letter) = rest.chars().next() {
        let mut after = &rest[letter.len_utf8()..];
        match letter {
            '\\' => after = escape(after, &mut out)?,
            '[' => after = class(after, &mut out)?,
            // It also matches before a final line break. Looking ahead is slow, so only then is it used.
            '$' if ends_in_line_break => out.push_str(r"(?:$|(?=\n\z))"),
            '(' if after.starts_with("?<") && !after[2..].starts_with(['=', '!']) => {
                let end = after.find('>').unwrap_or(0);
                out.extend(["(", &after[..end]]);
                after = &after[end..];
            }
            // Without case, ß and ss are equal.
            'ß' if folds_case => out.push_str("(?:ß|ss)"),
            's' | 'S'
                if folds_case
                    && after.starts_with(['s', 'S'])
                    && !after[1..].starts_with(['?', '*', '+', '{']) =>
            {
                out.extend(["(?:", &rest[..2], "|ß)"]);
                after = &after[1..];
            }
            _ => out.push(letter),
        }
        rest = after;
    }
    Ok(out)
}

/// Takes the text after a backslash, and returns what follows the escape.
fn escape<'p>(rest: &'p str, out: &mut String) -> Result<&'p str, String> {
    let letter = rest.chars().next().ok_or("it ends with a backslash")?;
    let mut length = letter.len_utf8();
    match letter {
        'Z' => out.push_str(r"(?=\n?\z)"),
        'h' | 'H' | 'u' | 'U' | 'v' => return Err(format!("\\{letter} is not supported")),
        _ => {
            if matches!(letter, 'p' | 'P' | 'k' | 'x') && rest[1..].starts_with(['{', '<']) {
                length = rest.find(['}', '>']).map_or(length, |end| end + 1);
            }
            out.extend(["\\", &rest[..length]]);
        }
    }
    Ok(&rest[length..])
}

/// Takes the text after `[`, and returns what follows the class. Perl has no classes within classes
/// and no set operations, and its POSIX classes cover all of Unicode.
fn class<'p>(rest: &'p str, out: &mut String) -> Result<&'p str, String> {
    let (opening, items) = rest.strip_prefix('^').map_or(("[", rest), |items| ("[^", items));
    out.push_str(opening);
    let mut rest = items;
    loop {
        let letter = rest.chars().next().ok_or("a [ is never closed")?;
        let mut after = &rest[letter.len_utf8()..];
        let posix = after.strip_prefix(':').and_then(|name| name.split_once(":]")).filter(|_| letter == '[');
        match (letter, posix) {
            (_, Some((name, following))) => {
                out.push_str(posix_class(name).ok_or_else(|| format!("[:{name}:] is not supported"))?);
                after = following;
            }
            (']', _) if rest.len() < items.len() => {
                out.push(']');
                return Ok(after);
            }
            ('\\', _) => after = escape(after, out)?,
            ('-', _) if after.starts_with('-') => return Err("write - as \\- in a class".to_owned()),
            ('[' | ']' | '&' | '~' | '#' | ' ', _) => out.push_str(&format!("\\x{:02x}", letter as u8)),
            _ => out.push(letter),
        }
        rest = after;
    }
}

fn posix_class(name: &str) -> Option<&'static str> {
    Some(match name {
        "alnum" => r"\p{Alphabetic}\d",
        "alpha" => r"\p{Alphabetic}",
        "ascii" => r"\x00-\x7f",
        "blank" => r"\p{Zs}\t",
        "cntrl" => r"\p{Cc}",
        "digit" => r"\d",
        "lower" => r"\p{Lowercase}",
        "punct" => r"\p{P}\p{S}",
        "space" => r"\s",
        "upper" => r"\p{Uppercase}",
        "word" => r"\w",
        "xdigit" => "0-9A-Fa-f",
        _ => return None,
    })
}

pub fn test<'a>(text: &Val, pattern: &Val, flags: &Val) -> ValX<'a> {
    let text = text_of(text)?;
    Ok(compiled(text, pattern, flags)?.is_match(text).map_err(|error| failure(pattern, error))?.into())
}

/// An array of jq's match objects, whose offsets count characters.
pub fn matches<'a>(text: &Val, pattern: &Val, flags: &Val) -> ValX<'a> {
    let text = text_of(text)?;
    let (regex, is_global) = (compiled(text, pattern, flags)?, flags_of(flags)?.contains('g'));
    let (mut all, mut start, mut characters_before) = (Vec::new(), 0, 0);
    while let Some(groups) = regex.captures_from_pos(text, start).map_err(|error| failure(pattern, error))? {
        let Some(whole) = groups.get(0) else { break };
        let offset = |at: usize| match text.get(start..at) {
            Some(between) => characters_before + between.chars().count(),
            None => text[..at].chars().count(),
        };
        let describe = |found: Option<Match<'_>>, last: (&str, Val)| {
            let members = match found {
                Some(found) => [
                    ("offset", offset(found.start()).into()),
                    ("length", found.as_str().chars().count().into()),
                    ("string", found.as_str().to_owned().into()),
                ],
                None => [("offset", Val::from(-1isize)), ("string", Val::Null), ("length", 0isize.into())],
            };
            Val::obj(
                members
                    .into_iter()
                    .chain([last])
                    .map(|(name, value)| (name.to_owned().into(), value))
                    .collect(),
            )
        };
        let captures = groups.iter().zip(regex.capture_names()).skip(1).map(|(found, name)| {
            describe(found, ("name", name.map_or(Val::Null, |name| name.to_owned().into())))
        });
        all.push(describe(Some(whole), ("captures", captures.collect())));
        let next = match text[whole.end()..].chars().next() {
            _ if !is_global => break,
            _ if whole.end() > whole.start().max(start) => whole.end(),
            Some(letter) => whole.end() + letter.len_utf8(),
            None => break,
        };
        (characters_before, start) = (offset(next), next);
    }
    Ok(all.into_iter().collect())
}
