//! The headers that frameworks add to a message that failed. Their names vary, so they are known by their words.

use std::sync::LazyLock;

use regex::Regex;

use super::replacer::REDACTED;
use crate::client::kafka::RecordRef;

fn letters_of(name: &[u8]) -> String {
    let letters = name.iter().filter(|byte| byte.is_ascii_alphabetic());
    letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

/// Every topic that the record has failed in.
pub fn original_topics(record: &RecordRef<'_>) -> Vec<String> {
    const ENDINGS: [&str; 3] = ["originaltopic", "errorstopic", "deadlettertopic"];
    let named = record.headers().filter(|(name, _)| {
        let name = letters_of(name);
        ENDINGS.iter().any(|ending| name.ends_with(ending))
    });
    named.filter_map(|(_, topic)| Some(String::from_utf8_lossy(topic?).into_owned())).collect()
}

/// Whether a header with this name holds an exception's message or stack trace.
pub fn is_error_text(name: &[u8]) -> bool {
    const WORDS: [&str; 9] =
        ["exception", "stacktrace", "traceback", "error", "errmsg", "reason", "cause", "fail", "reject"];
    const FACTS: [&str; 9] = [
        "fqcn",
        "classname",
        "topic",
        "partition",
        "offset",
        "timestamp",
        "stage",
        "connectorname",
        "taskid",
    ];
    let name = letters_of(name);
    WORDS.iter().any(|word| name.contains(word)) && !FACTS.iter().any(|ending| name.ends_with(ending))
}

/// An error may quote a value in any spelling, so only exception classes and stack frames are left of it.
pub fn without_free_text(error: &[u8]) -> Vec<u8> {
    const FRAME: &str =
        r"\s+at [\w$./<>@-]+\((?:[\w$]+\.\w+(?::\d+)?|Native Method|Unknown Source|<generated>)\)";
    const OMISSION: &str = r"\s+\.\.\. \d+ (?:more|common frames omitted)$";
    const CLASS: &str = r"(?:\w+\.)*[A-Z][\w$]*(?:Exception|Error)|(?:[a-z]\w+\.){2,}[A-Z][\w$]*";
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        let heading = format!(r"\s*(?:Caused by: |Suppressed: )?(?:{CLASS})(?:: |$)");
        Regex::new(&format!("(?-u)^(?:{FRAME}|{OMISSION}|{heading})")).expect("the pattern is valid")
    });
    let mut lines = Vec::<String>::new();
    for line in String::from_utf8_lossy(error).lines() {
        let code = CODE.find(line).map_or("", |found| found.as_str());
        if code.is_empty() && lines.last().is_some_and(|last| last.ends_with(REDACTED)) {
            continue;
        }
        let has_free_text = code.is_empty() || code.ends_with(' ');
        lines.push([code, if has_free_text { REDACTED } else { "" }].concat());
    }
    lines.join("\n").into()
}
