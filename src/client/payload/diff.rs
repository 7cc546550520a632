//! What changed between two versions of a payload.

use similar::{ChangeTag, TextDiff};

use super::document::Document;
use crate::common::limits::DIFF_TIMEOUT;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineChange {
    Kept,
    Removed,
    Added,
    /// Stands for lines that are the same in both.
    Gap,
}

pub type DiffLine = (LineChange, String);

/// Empty if they are the same.
pub fn diff(old: Option<&Document>, new: Option<&Document>) -> Vec<DiffLine> {
    const CONTEXT_LINES: usize = 3;
    let [old, new] = [old, new].map(|document| {
        // A comma comes and goes with the next member, and is no change of this one.
        let lines = document.into_iter().flat_map(|document| {
            let line = |number| Some(document.line(number)).filter(|_| document.is_json)?.strip_suffix(',');
            (0..document.line_count()).map(move |number| line(number).unwrap_or(document.line(number)))
        });
        lines.collect::<Vec<&str>>()
    });
    let compared = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    let mut lines = Vec::new();
    for group in compared.grouped_ops(CONTEXT_LINES) {
        lines.extend((!lines.is_empty()).then(|| (LineChange::Gap, String::new())));
        lines.extend(group.iter().flat_map(|op| compared.iter_changes(op)).map(|line| {
            let change = match line.tag() {
                ChangeTag::Equal => LineChange::Kept,
                ChangeTag::Delete => LineChange::Removed,
                ChangeTag::Insert => LineChange::Added,
            };
            (change, line.value().to_owned())
        }));
    }
    lines
}

#[test]
fn only_the_members_that_differ_are_changes() {
    let [old, new] = [r#"{"a":1,"b":2}"#, r#"{"a":3, "b":2, "c":4}"#]
        .map(|json| Document::of(&super::decode::Data::Json(json.into())));
    let changes: Vec<_> = diff(old.as_ref(), new.as_ref())
        .into_iter()
        .filter(|(change, _)| *change != LineChange::Kept)
        .collect();
    let expected = [
        (LineChange::Removed, r#"  "a": 1"#),
        (LineChange::Added, r#"  "a": 3"#),
        (LineChange::Added, r#"  "c": 4"#),
    ];
    assert_eq!(changes, expected.map(|(change, line)| (change, line.to_owned())));
    assert!(diff(old.as_ref(), old.as_ref()).is_empty());
}
