//! Lines of `name=value`, as Java, librdkafka and kcat read them.

use super::names::{BROKERS, Setting};
use super::profiles::Part;
use super::sections;

/// One part for each `[section]`, and for each document between lines of `#---`.
pub fn parse_parts(text: &str) -> Result<Vec<Part>, String> {
    let (mut parts, mut section) = (Vec::new(), None);
    let (mut start, mut end, mut first_line) = (0, 0, 1);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let heading = section_name(line);
        if heading.is_some() || is_separator(line) {
            parts.push(parse_part(section, &text[start..end], first_line)?);
            (section, start, first_line) = (heading, end + line.len(), number + 1);
        }
        end += line.len();
    }
    parts.push(parse_part(section, &text[start..], first_line)?);
    Ok(parts)
}

fn parse_part(section: Option<String>, text: &str, first_line: usize) -> Result<Part, String> {
    let subject = section.as_deref().map_or("", sections::security_subject);
    let mut settings = parse(text, first_line, subject)?;
    // With brokers of its own, `[ssl]` is the name of a profile, which holds settings of every kind.
    if settings.iter().any(|setting| setting.name == BROKERS) {
        for setting in settings.iter_mut().filter(|setting| !setting.is_known()) {
            *setting = Setting::new(setting.line, &setting.written, &setting.value);
        }
    }
    Ok(Part { section, settings })
}

pub fn is_separator(line: &str) -> bool {
    ["#---", "!---", "---"].contains(&line.trim())
}

fn section_name(line: &str) -> Option<String> {
    let (name, rest) = line.trim().strip_prefix('[')?.split_once(']')?;
    let name = name.trim_start_matches('[').trim();
    let rest = rest.trim_start_matches(']').trim_start();
    (rest.is_empty() || rest.starts_with(['#', ';']))
        .then(|| unquote(name.strip_prefix("profile ").unwrap_or(name).trim()).to_owned())
}

/// librdkafka has no escapes, so in its own settings a backslash is literal.
fn is_literal(name: &str) -> bool {
    ["sasl.username", "sasl.password", "sasl.oauthbearer.client.secret"].iter().any(|own| name.ends_with(own))
}

/// `first_line` is the line number at which `text` starts in its file. `subject` comes from the section
/// heading.
pub fn parse(text: &str, first_line: usize, subject: &str) -> Result<Vec<Setting>, String> {
    let is_librdkafka = ["ssl.ca.location", "ssl.key.location", "sasl.mechanisms", "sasl.username"]
        .iter()
        .any(|name| text.contains(name));
    let mut lines = text.lines().map(str::trim).zip(first_line..).peekable();
    let mut settings: Vec<Setting> = Vec::new();
    while let Some((line, number)) = lines.next() {
        if line.is_empty() || line.starts_with(['#', '!', ';', '`']) || line.starts_with("//") {
            continue;
        }
        let line = line.trim_start_matches("export ").trim_start();
        let (name, rest) = line.split_at(line.find(['=', ':', ' ', '\t']).unwrap_or(line.len()));
        let rest = rest.trim_start();
        // Spring writes a list as `bootstrap-servers[0]`, `bootstrap-servers[1]` and so on.
        let item = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
        let item = item.filter(|(_, index)| index.parse::<usize>().is_ok());
        let name = item.map_or(name, |(list, _)| list);
        let mut setting =
            Setting::under(subject, number, name, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start());
        let is_literal = is_literal(&setting.written) || is_librdkafka && setting.name.ends_with("password");
        let (mut is_in_pem, mut added) = (false, rest);
        loop {
            let (begin, end) = (added.rfind("-----BEGIN"), added.rfind("-----END"));
            is_in_pem = begin > end || is_in_pem && end.is_none();
            let value = &mut setting.value;
            let is_continued = !is_literal && (value.len() - value.trim_end_matches('\\').len()) % 2 == 1;
            // People leave out the backslashes in a login entry, a list and a certificate.
            let is_unfinished = |next: &str| match setting.name {
                "sasl.jaas.config" => {
                    !value.ends_with(';')
                        && !next
                            .split('=')
                            .next()
                            .is_some_and(|name| name.contains('.') && next.contains('='))
                }
                BROKERS => value.ends_with(',') && !next.contains('='),
                _ => is_in_pem || next.starts_with("-----BEGIN"),
            };
            let next =
                lines.next_if(|(next, _)| is_continued || !next.starts_with('#') && is_unfinished(next));
            if is_continued {
                value.pop();
            } else if next.is_some() {
                value.push(' ');
            }
            let Some((next, _)) = next else { break };
            value.push_str(next);
            added = next;
        }
        let value = unquote(setting.value.trim());
        setting.value = if is_literal {
            value.to_owned()
        } else {
            unescape(value, setting.is_path()).ok_or_else(|| {
                format!("Line {number}: \\u must be followed by four hex digits; write a backslash as \\\\")
            })?
        };
        match settings.last_mut().filter(|list| item.is_some() && list.written == setting.written) {
            Some(list) => list.value.extend([",", &setting.value]),
            None => settings.push(setting),
        }
    }
    Ok(settings)
}

fn unquote(text: &str) -> &str {
    let pairs = [('"', '"'), ('\'', '\''), ('“', '”')];
    pairs.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close)).unwrap_or(text)
}

/// In a path, a single backslash is the Windows separator. The `java-properties` crate would drop that
/// backslash, and it rejects the surrogate pairs with which Java writes characters such as emoji.
fn unescape(text: &str, is_path: bool) -> Option<String> {
    let (mut units, mut letters) = (Vec::new(), text.chars());
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        let unit = rest.strip_prefix('u').and_then(|rest| u16::from_str_radix(rest.get(..4)?, 16).ok());
        let letter = match (letter, unit) {
            ('\\', Some(unit)) => {
                units.push(unit);
                letters = rest[5..].chars();
                continue;
            }
            ('\\', None) if is_path && !rest.starts_with(['\\', ':', ' ', '=']) => '\\',
            ('\\', None) => match letters.next().unwrap_or('\\') {
                'u' => return None,
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'f' => '\x0c',
                other => other,
            },
            _ => letter,
        };
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

pub fn is_kcat_line(text: &str) -> bool {
    let first = text.trim_start().trim_start_matches("$ ").split_whitespace().next().unwrap_or_default();
    ["kcat", "kafkacat", "-b", "-X"]
        .contains(&first.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe"))
}

pub fn of_kcat_line(text: &str) -> Result<Vec<Setting>, String> {
    let words = shlex::split(&super::windows_paths::with_slashes(text))
        .ok_or("A quote in the command line is never closed")?;
    let (mut words, mut settings) = (words.iter(), Vec::new());
    while let Some(word) = words.next() {
        if word.starts_with("-F") {
            return Err(
                "The security settings are in the file that -F names. Import that file instead".into()
            );
        }
        let Some((flag @ ("-b" | "-X" | "-r"), joined)) = word.split_at_checked(2) else { continue };
        let value = if joined.is_empty() { words.next().map_or("", String::as_str) } else { joined };
        let (name, value) = match flag {
            "-b" => ("bootstrap.servers", value),
            "-r" => ("schema.registry.url", value),
            _ => value.split_once('=').ok_or("Each -X must be followed by name=value")?,
        };
        settings.push(Setting::new(0, name, value));
    }
    Ok(settings)
}
