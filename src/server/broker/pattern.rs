//! A client's regular expression. As in Kafka, it has RE2's syntax and must match a whole name.

use regex::{Regex, RegexBuilder};

use super::Refusal;
use crate::common::limits::{PATTERN_BYTES_MAX, PATTERN_TEXT_BYTES_MAX};
use crate::common::wire::ErrorCode;

pub fn compile(pattern: &str) -> Result<Regex, Refusal> {
    if pattern.len() > PATTERN_TEXT_BYTES_MAX {
        let message = format!(
            "A regular expression has at most {PATTERN_TEXT_BYTES_MAX} bytes. Shorten it, or list the names instead."
        );
        return Err(Refusal::new(ErrorCode::InvalidRegularExpression, message));
    }
    let build = |text: &str| RegexBuilder::new(text).size_limit(PATTERN_BYTES_MAX).build();
    let translated = from_re2(pattern);
    // On its own first: `a)(b` would be well formed once it is wrapped.
    build(&translated).and_then(|_| build(&format!("^(?:{translated})$"))).map_err(|error| {
        Refusal::new(
            ErrorCode::InvalidRegularExpression,
            format!("'{pattern}' is not a valid regular expression: {error}"),
        )
    })
}

/// Spells out where RE2 and the regex crate read the same text differently.
fn from_re2(pattern: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(letter) = rest.chars().next() {
        let mut taken = letter.len_utf8();
        match (letter, rest[taken..].chars().next()) {
            ('\\', Some('Q')) if !in_class => {
                let quoted = rest[2..].split("\\E").next().unwrap_or_default();
                out += &regex::escape(quoted);
                taken = rest.len().min(quoted.len() + 4);
            }
            // ASCII in RE2. Their Unicode meanings would also compile to megabytes.
            ('\\', Some(class @ ('d' | 'D' | 's' | 'S' | 'w' | 'W'))) => {
                let name = match class.to_ascii_lowercase() {
                    'd' => "digit",
                    's' => "space",
                    _ => "word",
                };
                out += &format!("[[:{}{name}:]]", if class.is_uppercase() { "^" } else { "" });
                taken = 2;
                if in_class && rest[2..].starts_with('-') {
                    (out, taken) = (out + "\\-", 3);
                }
            }
            ('\\', Some(escaped)) => {
                let is_braced = "pPx".contains(escaped) && rest[2..].starts_with('{');
                taken = is_braced.then(|| end_of_name(rest, "}")).flatten().unwrap_or(1 + escaped.len_utf8());
                out += &rest[..taken];
            }
            ('[', Some(':')) if in_class && let Some(end) = end_of_name(rest, ":]") => {
                taken = end;
                out += &rest[..taken];
            }
            // RE2 has no nested classes or set operations, and takes a stray brace literally.
            ('[' | '&' | '~', _) if in_class => out.extend(['\\', letter]),
            ('{', _) if !is_repetition(rest) => out += "\\{",
            _ => {
                in_class = letter == '[' || in_class && letter != ']';
                out.push(letter);
            }
        }
        rest = &rest[taken..];
    }
    out
}

/// Where a class's name ends, after its `closing`. It looks only as far as names go, since text that
/// opens many and closes none would take time by the square of its length.
fn end_of_name(text: &str, closing: &str) -> Option<usize> {
    const NAME_BYTES_MAX: usize = 64;
    text[..text.floor_char_boundary(NAME_BYTES_MAX)].find(closing).map(|at| at + closing.len())
}

/// Whether `text` starts with `{2}`, `{2,}` or `{2,5}`.
fn is_repetition(text: &str) -> bool {
    let after_counts = text[1..].trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
    text[1..].starts_with(|letter: char| letter.is_ascii_digit()) && after_counts.starts_with('}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// What Apache Kafka 4.2 assigns for each.
    #[test]
    fn patterns_mean_what_they_do_in_re2() {
        let cases = [
            (r"\Qpu-a\E", &["pu-a"][..]),
            (r"\Qpu-\E[ab]", &["pu-a", "pu-b"]),
            (r"pu-\w{1,64}", &["pu-a", "pu-b"]),
            (r"pu-[\w-.]", &["pu-a", "pu-b"]),
            (r"pu-a|pu-{env}", &["pu-a"]),
            (r"pu-[a-b&&b]", &["pu-a", "pu-b"]),
        ];
        for (pattern, expected) in cases {
            let regex = compile(pattern).unwrap();
            let matched: Vec<&str> =
                ["pu-a", "pu-b", "xpu-a"].into_iter().filter(|name| regex.is_match(name)).collect();
            assert_eq!(matched, expected, "{pattern}");
        }
    }

    #[test]
    fn a_name_is_closed_only_from_nearby() {
        assert!(compile(r"[[:alpha:]]\p{Greek}\x{41}").unwrap().is_match("aβA"));
        let far = "a".repeat(100);
        assert_eq!(from_re2(&format!("[[:{far}:]")), format!(r"[\[:{far}:]"));
    }

    proptest! {
        #[test]
        fn any_text_compiles_or_is_refused(pattern in r"[\\QEwpé{}\[\]:1,&^-]{0,12}") {
            prop_assert!(compile(&pattern).err().is_none_or(|refusal| refusal.code == ErrorCode::InvalidRegularExpression));
        }
    }
}
