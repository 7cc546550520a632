//! Patterns with look-around or backreferences, which Java runs and the validator cannot. For each message,
//! such a pattern is replaced with the list of the message's strings that match it.

use serde_json::{Map, Value};

use super::Documents;

pub struct Replaced<'a> {
    pub original: &'a str,
    pub replacement: String,
}

fn for_each_object(value: &mut Value, visit: &mut impl FnMut(&mut Map<String, Value>)) {
    match value {
        Value::Object(members) => {
            visit(members);
            members.values_mut().for_each(|member| for_each_object(member, visit));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_object(item, visit)),
        _ => {}
    }
}

/// A copy of the schemas in which `change` may have changed each pattern.
fn map_patterns(documents: &Documents, mut change: impl FnMut(&str) -> String) -> Documents {
    let mut copy = documents.clone();
    let mut visit = |schema: &mut Map<String, Value>| {
        if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
            *pattern = change(pattern);
        }
        if let Some(Value::Object(members)) = schema.get_mut("patternProperties") {
            *members =
                std::mem::take(members).into_iter().map(|(name, value)| (change(&name), value)).collect();
        }
    };
    for document in copy.references.iter_mut().map(|(_, document)| document).chain([&mut copy.root]) {
        for_each_object(document, &mut visit);
    }
    copy
}

pub fn find_backtracking(documents: &Documents) -> Vec<(String, fancy_regex::Regex)> {
    let mut found = Vec::new();
    map_patterns(documents, |pattern| {
        if regex_syntax::parse(pattern).is_err() {
            found.extend(fancy_regex::Regex::new(pattern).map(|regex| (pattern.to_owned(), regex)));
        }
        String::new()
    });
    found
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(members) => {
            strings.extend(members.keys().map(String::as_str));
            members.values().for_each(|member| collect_strings(member, strings));
        }
        _ => {}
    }
}

pub fn replace_backtracking<'a>(
    documents: &Documents,
    patterns: &'a [(String, fancy_regex::Regex)],
    message: &Value,
) -> (Documents, Vec<Replaced<'a>>) {
    let mut strings = Vec::new();
    collect_strings(message, &mut strings);
    let escaped = |text: &&str| String::from_iter(text.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))));
    let replace = |(at, (original, regex)): (usize, &'a (String, fancy_regex::Regex))| {
        let matching = strings.iter().filter(|text| regex.is_match(**text).unwrap_or(false));
        // The first choice matches nothing, and makes each replacement differ from the others.
        let choices = [format!("{at}^")].into_iter().chain(matching.map(escaped));
        Replaced { original, replacement: format!("^(?:{})$", Vec::from_iter(choices).join("|")) }
    };
    let replaced = Vec::from_iter(patterns.iter().enumerate().map(replace));
    let documents = map_patterns(documents, |pattern| {
        let found = replaced.iter().find(|replaced| replaced.original == pattern);
        found.map_or(pattern, |replaced| &replaced.replacement).to_owned()
    });
    (documents, replaced)
}
