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

/// A comma comes and goes with the next member, and is no change of this one.
fn without_comma(document: &Document, number: usize) -> &str {
    let line = document.line(number);
    line.strip_suffix(',').filter(|_| document.is_json).unwrap_or(line)
}

/// Empty if they are the same. The lines of JSON have no commas at their ends.
pub fn diff(old: Option<&Document>, new: Option<&Document>) -> Vec<DiffLine> {
    compare([old, new], false)
}

/// As [`diff`], but with the commas, and with a gap for lines that are left out at the start or the end.
pub fn diff_as_written(old: &Document, new: &Document) -> Vec<DiffLine> {
    compare([Some(old), Some(new)], true)
}

fn compare(documents: [Option<&Document>; 2], is_as_written: bool) -> Vec<DiffLine> {
    const CONTEXT_LINES: usize = 3;
    let [old, new] = documents.map(|document| {
        let lines = document.into_iter().flat_map(|document| {
            (0..document.line_count()).map(move |number| without_comma(document, number))
        });
        lines.collect::<Vec<&str>>()
    });
    let compared = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    let (mut lines, mut shown_until) = (Vec::new(), 0);
    let gap = || (LineChange::Gap, String::new());
    for group in compared.grouped_ops(CONTEXT_LINES) {
        let skips_start = is_as_written && group.first().is_some_and(|op| op.old_range().start > 0);
        lines.extend((skips_start || !lines.is_empty()).then(gap));
        shown_until = group.last().map_or(shown_until, |op| op.old_range().end);
        lines.extend(group.iter().flat_map(|op| compared.iter_changes(op)).map(|line| {
            let change = match line.tag() {
                ChangeTag::Equal => LineChange::Kept,
                ChangeTag::Delete => LineChange::Removed,
                ChangeTag::Insert => LineChange::Added,
            };
            let place = documents[1].zip(line.new_index()).or(documents[0].zip(line.old_index()));
            let written = place.filter(|_| is_as_written).map(|(document, number)| document.line(number));
            (change, written.unwrap_or(line.value()).to_owned())
        }));
    }
    lines.extend((is_as_written && !lines.is_empty() && shown_until < old.len()).then(gap));
    lines
}

#[test]
fn a_diff_as_written_keeps_commas_and_marks_what_it_leaves_out() {
    let [old, new] = ["[1,2,3,4,5,6,7,8,9]", "[1,2,3,4,0,6,7,8,9]"]
        .map(|json| Document::of(&super::decode::Data::Json(json.into())).unwrap());
    let lines = diff_as_written(&old, &new);
    let texts = Vec::from_iter(
        lines.iter().map(|(change, line)| if *change == LineChange::Gap { "…" } else { line.trim() }),
    );
    assert_eq!(texts.join(" "), "… 2, 3, 4, 5, 0, 6, 7, 8, …");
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
