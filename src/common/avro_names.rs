//! Java's Avro takes the letters and digits of every script in a name, and anything in a namespace or an alias.
//! The Avro crate takes only ASCII, unless that is changed for the whole process, which may be a user's test.
//! So the crate is given names in which the other characters are spelled as numbers.

const MARK: &str = "_U";
const DIGITS: usize = 6;

/// What Java refuses stays as it is, for the crate to refuse.
pub fn escape_name(full_name: &str) -> String {
    let (namespace, name) = full_name.split_at(full_name.rfind('.').map_or(0, |dot| dot + 1));
    let is_allowed = |at, letter: char| letter.is_alphabetic() || at > 0 && letter.is_alphanumeric();
    escape_alias(namespace) + &escape(name, is_allowed)
}

pub fn escape_alias(alias: &str) -> String {
    Vec::from_iter(alias.split('.').map(|part| escape(part, |_, _| true))).join(".")
}

fn escape(name: &str, is_allowed: impl Fn(usize, char) -> bool) -> String {
    let spell = |(at, letter): (usize, char)| {
        let is_plain = letter.is_ascii_alphabetic() || letter == '_' || at > 0 && letter.is_ascii_digit();
        if name[at..].starts_with(MARK) || !is_plain && is_allowed(at, letter) {
            format!("{MARK}{:0DIGITS$X}", u32::from(letter))
        } else {
            letter.to_string()
        }
    };
    name.char_indices().map(spell).collect()
}

/// Text with its names as the schema spells them.
pub fn unescape(text: &str) -> String {
    let mut pieces = text.split(MARK);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |joined, piece| {
        let spelled = piece.split_at_checked(DIGITS).and_then(|(digits, rest)| {
            Some(format!("{}{rest}", char::from_u32(u32::from_str_radix(digits, 16).ok()?)?))
        });
        joined + &spelled.unwrap_or_else(|| format!("{MARK}{piece}"))
    })
}
