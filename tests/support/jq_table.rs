//! Reads `jq_table.txt`, for the comparison with real jq.

use serde_json::Value;

fn lines() -> impl Iterator<Item = &'static str> {
    include_str!("jq_table.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn record() -> &'static str {
    lines().next().unwrap()
}

/// Each expression with the array of its results, or `None` if it fails.
pub fn cases() -> impl Iterator<Item = (&'static str, Option<Value>)> {
    lines().skip(1).map(|line| {
        let (expression, answer) = line.split_once("  =>  ").expect(line);
        (expression, (answer != "error").then(|| serde_json::from_str(answer).expect(line)))
    })
}
