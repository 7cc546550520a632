//! Text with its lines found beforehand, so that a viewer can fold them and lay out only those in
//! view.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::decode::Data;
use super::json::{self, Token, tokens};
use super::path::{FieldPath, Step};
use super::readable::Readable;
use crate::common::limits::INSPECTOR_LINE_BYTES_MAX;

#[derive(Debug, Default)]
pub struct Document {
    pub text: String,
    pub is_json: bool,
    lines: Vec<Line>,
    /// By line number: what the stored value that starts on the line means.
    readable: BTreeMap<usize, String>,
}

#[derive(Debug)]
struct Line {
    bytes: Range<u32>,
    /// The line that opens the object or array around it, and its place in that.
    parent: Option<u32>,
    place: u32,
    /// For a line that opens one: the line that closes it, and how many members it has.
    closing: Option<(u32, u32)>,
    /// It closes an object or array, or continues a line that is too long.
    is_filler: bool,
}

impl Document {
    /// `None` for what has no text.
    pub fn of(data: &Data<'_>) -> Option<Self> {
        match data {
            Data::Json(text) => {
                Some(json::indent(text).map_or_else(|| Self::plain(text), |text| Self::new(text, true)))
            }
            Data::Text(text) => Some(Self::plain(text)),
            Data::Null | Data::Bytes(_) => None,
        }
    }

    pub fn plain(text: &str) -> Self {
        Self::new(text.to_owned(), false)
    }

    fn new(text: String, is_json: bool) -> Self {
        let (mut lines, mut start) = (Vec::<Line>::new(), 0);
        // The open objects and arrays: each one's line, and its members so far.
        let mut open: Vec<(u32, u32)> = Vec::new();
        for content in text.split('\n') {
            let (number, end) = (lines.len() as u32, start + content.len());
            let closed = open.pop_if(|_| content.trim_ascii_start().starts_with(['}', ']']));
            if let Some((opening, count)) = closed {
                lines[opening as usize].closing = Some((number, count));
            }
            let (parent, place) = open.last().map_or((None, 0), |(opening, count)| (Some(*opening), *count));
            if let Some((_, count)) = open.last_mut() {
                *count += u32::from(closed.is_none());
            }
            let mut is_filler = closed.is_some() || !is_json;
            loop {
                let cut = text.floor_char_boundary(end.min(start + INSPECTOR_LINE_BYTES_MAX));
                lines.push(Line { bytes: start as u32..cut as u32, parent, place, closing: None, is_filler });
                (start, is_filler) = (cut, true);
                if cut == end {
                    break;
                }
            }
            open.extend((is_json && content.ends_with(['{', '['])).then_some((number, 0)));
            start = end + 1;
        }
        Self { text, is_json, lines, readable: BTreeMap::new() }
    }

    /// `json` is the text that the document was made of, and `values` are in it.
    pub fn add_readable_values(&mut self, json: &str, values: &[Readable]) {
        fn starts(text: &str) -> impl Iterator<Item = usize> {
            let pieces = tokens(text).filter(|(token, _)| *token != Token::Space);
            pieces.map(move |(_, piece)| piece.as_ptr().addr() - text.as_ptr().addr())
        }
        let mut places = starts(json).zip(starts(self.text.as_str()));
        for value in values.iter().filter(|_| self.is_json) {
            let Some((_, shown)) = places.find(|(stored, _)| *stored == value.range.start) else { return };
            let line = self.lines.partition_point(|line| line.bytes.start as usize <= shown) - 1;
            self.readable.extend(value.text(json).map(|text| (line, text)));
        }
    }

    /// The date, time or decimal that the value on this line stands for.
    pub fn readable_at(&self, number: usize) -> Option<&str> {
        self.readable.get(&number).map(String::as_str)
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, number: usize) -> &str {
        let bytes = &self.lines[number].bytes;
        &self.text[bytes.start as usize..bytes.end as usize]
    }

    /// Whether the line goes on from the one before, which was too long.
    pub fn continues(&self, number: usize) -> bool {
        number > 0 && self.lines[number].bytes.start == self.lines[number - 1].bytes.end
    }

    /// For a line that opens an object or array: its last line, and how many members it has.
    pub fn fold_at(&self, number: usize) -> Option<(usize, usize)> {
        self.lines[number].closing.map(|(line, count)| (line as usize, count as usize))
    }

    /// The lines that are left when those in `folded` hide their members.
    pub fn lines_left(&self, folded: &BTreeSet<usize>) -> Vec<u32> {
        let (mut left, mut next) = (Vec::new(), 0);
        for &opening in folded.iter().filter(|opening| **opening < self.lines.len()) {
            if let Some((closing, _)) = self.fold_at(opening).filter(|_| opening >= next) {
                left.extend(next as u32..=opening as u32);
                next = closing + 1;
            }
        }
        left.extend(next as u32..self.lines.len() as u32);
        left
    }

    /// The field on this line, within `root`.
    pub fn path_at(&self, number: usize, root: &str) -> Option<FieldPath> {
        let (mut line, mut steps) = (self.lines.get(number).filter(|line| !line.is_filler)?, Vec::new());
        while let Some(parent) = line.parent {
            steps.push(match tokens(self.text[line.bytes.start as usize..].trim_ascii_start()).next()? {
                (Token::Key, name) => Step::Field(serde_json::from_str(name).ok()?),
                _ => Step::Item(line.place as usize),
            });
            line = &self.lines[parent as usize];
        }
        steps.push(Step::Field(root.to_owned()));
        steps.reverse();
        Some(FieldPath(steps))
    }

    /// The JSON of the field on this line.
    pub fn value_at(&self, number: usize) -> &str {
        let start = self.lines[number].bytes.start as usize;
        let last =
            self.fold_at(number).map_or(start, |(closing, _)| self.lines[closing].bytes.start as usize);
        let end = self.text[last..].find('\n').map_or(self.text.len(), |length| last + length);
        let member = self.text[start..end].trim_ascii_start().trim_end_matches(',');
        match tokens(member).next() {
            Some((Token::Key, name)) => member[name.len()..].trim_start_matches([':', ' ']),
            _ => member,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_line_knows_its_field_and_what_it_folds() {
        let json = r#"{"id":1.50,"items":[{"a b":"x,"},7],"end":{}}"#;
        let document = Document::of(&Data::Json(json.into())).unwrap();
        let field = |line: usize| {
            document.path_at(line, "value").map(|path| (path.to_string(), document.value_at(line)))
        };
        assert_eq!(field(1), Some((".value.id".into(), "1.50")));
        assert_eq!(field(4), Some((r#".value.items[0]["a b"]"#.into(), "\"x,\"")));
        assert_eq!(field(5), None);
        assert_eq!(field(6), Some((".value.items[1]".into(), "7")));
        assert_eq!(document.path_at(4, "value").unwrap().find(json), Some("\"x,\""));
        assert_eq!(document.fold_at(2), Some((7, 2)));
        assert_eq!(document.lines_left(&[2, 3].into()), [0, 1, 2, 8, 9]);
    }

    #[test]
    fn a_line_of_text_may_end_at_a_name() {
        assert_eq!(Document::plain("\"a\":\n1").value_at(0), "");
    }

    proptest! {
        #[test]
        fn lines_hold_all_the_text_and_none_is_too_long(parts in prop::collection::vec(("\\PC{0,3}", 0usize..900), 0..4)) {
            let text = parts.iter().map(|(part, times)| part.repeat(*times)).collect::<Vec<_>>().join("\n");
            let document = Document::plain(&text);
            let lines = || (0..document.line_count()).map(|number| document.line(number));
            prop_assert!(lines().all(|line| line.len() <= INSPECTOR_LINE_BYTES_MAX));
            prop_assert_eq!(lines().collect::<String>(), text.replace('\n', ""));
        }
    }
}
