//! Keys, values and headers made readable, without changing what they say.

mod json;

use std::fmt::Write;
use std::ops::Range;

pub use json::{Token, tokens};

use crate::limits::{INSPECTOR_LINE_BYTES_MAX, PREVIEW_BYTES};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Text,
    Hex,
}

/// A payload in each textual form that fits it. Hex always fits, and is made a line at a time.
#[derive(Debug, Default)]
pub struct Decoded {
    pub json: Option<Lines>,
    pub text: Option<Lines>,
    is_binary: bool,
}

impl Decoded {
    pub fn new(bytes: &[u8]) -> Self {
        let Ok(text) = str::from_utf8(bytes) else { return Self { is_binary: true, ..Self::default() } };
        Self {
            json: json::indent(text).map(Lines::new),
            text: Some(Lines::new(text.to_owned())),
            is_binary: has_control_bytes(text),
        }
    }

    pub fn lines(&self, format: Format) -> Option<&Lines> {
        match format {
            Format::Json => self.json.as_ref(),
            Format::Text => self.text.as_ref(),
            Format::Hex => None,
        }
    }

    pub fn fits(&self, format: Format) -> bool {
        format == Format::Hex || self.lines(format).is_some()
    }

    pub fn best_format(&self) -> Format {
        match &self.json {
            Some(json) if json.text.starts_with(['{', '[']) => Format::Json,
            _ if self.is_binary => Format::Hex,
            _ => Format::Text,
        }
    }
}

/// Text with its lines found beforehand, so that a viewer can lay out only those in view.
#[derive(Debug)]
pub struct Lines {
    pub text: String,
    pub ranges: Vec<Range<usize>>,
}

impl Lines {
    fn new(text: String) -> Self {
        let mut ranges = Vec::new();
        let mut start = 0;
        for line in text.split('\n') {
            let end = start + line.len();
            while end - start > INSPECTOR_LINE_BYTES_MAX {
                let cut = text.floor_char_boundary(start + INSPECTOR_LINE_BYTES_MAX);
                ranges.push(start..cut);
                start = cut;
            }
            ranges.push(start..end);
            start = end + 1;
        }
        Self { text, ranges }
    }
}

/// Integers and other binary data are often valid UTF-8 by chance.
fn has_control_bytes(text: &str) -> bool {
    text.chars().any(|letter| letter.is_control() && !"\n\r\t".contains(letter))
}

/// One line that stands for a payload. Null, empty and the text "null" are three different things.
#[derive(Debug, PartialEq, Eq)]
pub enum Preview {
    Null,
    Empty,
    Text(String),
    Hex(String),
}

pub fn preview(payload: Option<&[u8]>) -> Preview {
    let Some(bytes) = payload else { return Preview::Null };
    let head = &bytes[..bytes.len().min(PREVIEW_BYTES)];
    let text = match str::from_utf8(head) {
        // Only the cut made above has split a character.
        Err(error) if error.error_len().is_none() && head.len() < bytes.len() => {
            str::from_utf8(&head[..error.valid_up_to()]).ok()
        }
        other => other.ok(),
    };
    let more = |shown: usize| if shown < bytes.len() { "…" } else { "" };
    match text.filter(|text| !has_control_bytes(text)) {
        Some("") => Preview::Empty,
        Some(text) if text.contains(['\n', '\r', '\t']) => Preview::Text(
            text.split(['\n', '\r', '\t'])
                .map(str::trim)
                .filter(|part| !part.is_empty())
                .collect::<Vec<&str>>()
                .join(" ")
                + more(text.len()),
        ),
        Some(text) => Preview::Text(text.to_owned() + more(text.len())),
        None => {
            let shown = &head[..head.len().min(PREVIEW_BYTES / 3)];
            Preview::Hex(hex(shown) + more(shown.len()))
        }
    }
}

/// `de ad be ef`.
pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() * 3);
    for byte in bytes {
        let _ = write!(text, "{byte:02x} ");
    }
    text.pop();
    text
}

/// A line of a hex dump: the position, the bytes, and those that are printable.
pub fn hex_line(bytes: &[u8], line: usize, bytes_per_line: usize) -> [String; 3] {
    let chunk = bytes.chunks(bytes_per_line).nth(line).unwrap_or_default();
    let printable =
        chunk.iter().map(|byte| if (b' '..=b'~').contains(byte) { char::from(*byte) } else { '.' });
    [
        format!("{:06x}", line * bytes_per_line),
        format!("{:width$}", hex(chunk), width = bytes_per_line * 3 - 1),
        printable.collect(),
    ]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn null_empty_and_the_word_null_differ() {
        let previews = [None, Some(&b""[..]), Some(b"null"), Some(&[0, 0, 0, 7])].map(preview);
        assert_eq!(
            previews,
            [Preview::Null, Preview::Empty, Preview::Text("null".into()), Preview::Hex("00 00 00 07".into())]
        );
    }

    #[test]
    fn a_cut_inside_a_character_is_still_text() {
        let text = format!("x{}", "é".repeat(PREVIEW_BYTES));
        assert!(matches!(preview(Some(text.as_bytes())), Preview::Text(shown) if shown.ends_with("é…")));
    }

    #[test]
    fn the_format_is_guessed_from_the_bytes() {
        let cases = [
            (&b" {\"a\":1}"[..], Format::Json),
            (b"42", Format::Text),
            (b"{oops", Format::Text),
            (b"\0\0\0*", Format::Hex),
            (b"\xff", Format::Hex),
        ];
        for (bytes, format) in cases {
            assert_eq!(Decoded::new(bytes).best_format(), format, "{bytes:?}");
        }
        assert_eq!(hex_line(b"0123456789\xff", 1, 8), ["000008", "38 39 ff               ", "89."]);
    }

    proptest! {
        #[test]
        fn lines_hold_all_the_text_and_none_is_too_long(parts in prop::collection::vec(("\\PC{0,3}", 0usize..900), 0..4)) {
            let text = parts.iter().map(|(part, times)| part.repeat(*times)).collect::<Vec<_>>().join("\n");
            let lines = Lines::new(text.clone());
            prop_assert!(lines.ranges.iter().all(|range| range.len() <= INSPECTOR_LINE_BYTES_MAX));
            prop_assert_eq!(lines.ranges.iter().map(|range| &text[range.clone()]).collect::<String>(), text.replace('\n', ""));
        }
    }
}
