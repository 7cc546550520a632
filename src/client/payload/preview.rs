//! Payloads on one line, and as hex.

use super::decode::Data;
use crate::common::limits::PREVIEW_BYTES;

/// One line that stands for a payload. Null, empty and the text "null" are three different things.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Preview {
    Null,
    Empty,
    Text(String),
    Hex(String),
}

/// `None` for binary data, also if it is valid UTF-8 by chance, as integers often are.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    // Escape is let through for the colours in log lines.
    let is_control = |byte: u8| byte < b' ' && !matches!(byte, b'\n' | b'\r' | b'\t' | 0x1b) || byte == 0x7f;
    let has_control =
        bytes.chunks(256).any(|part| part.iter().fold(false, |any, byte| any | is_control(*byte)));
    if has_control { None } else { str::from_utf8(bytes).ok() }
}

pub fn preview(data: &Data<'_>) -> Preview {
    match data {
        Data::Null => Preview::Null,
        Data::Bytes([]) => Preview::Empty,
        Data::Json(text) | Data::Text(text) if text.is_empty() => Preview::Empty,
        Data::Json(text) | Data::Text(text) => {
            let head = &text[..text.floor_char_boundary(PREVIEW_BYTES)];
            let mut line = if head.contains(['\n', '\r', '\t']) {
                let parts = head.split(['\n', '\r', '\t']).map(str::trim).filter(|part| !part.is_empty());
                parts.collect::<Vec<&str>>().join(" ")
            } else {
                head.to_owned()
            };
            if line.trim().is_empty() {
                line = format!("{head:?}");
            }
            line.extend((head.len() < text.len()).then_some('…'));
            Preview::Text(line)
        }
        Data::Bytes(bytes) => {
            let head = &bytes[..bytes.len().min(PREVIEW_BYTES / 3)];
            Preview::Hex(hex(head) + if head.len() < bytes.len() { "…" } else { "" })
        }
    }
}

/// `de ad be ef`.
pub fn hex(bytes: &[u8]) -> String {
    let digits = hex::encode(bytes);
    Vec::from_iter((0..digits.len()).step_by(2).map(|at| &digits[at..at + 2])).join(" ")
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
    use super::*;

    #[test]
    fn null_empty_blank_and_the_word_null_differ() {
        let previews =
            [Data::Null, Data::Text("".into()), Data::Text("null".into()), Data::Text(" \n".into())];
        let expected =
            [Preview::Null, Preview::Empty, Preview::Text("null".into()), Preview::Text(r#"" \n""#.into())];
        assert_eq!(previews.each_ref().map(preview), expected);
    }

    #[test]
    fn a_long_text_is_cut_between_characters_and_says_so() {
        let text = format!("x{}", "é".repeat(PREVIEW_BYTES));
        assert!(matches!(preview(&Data::Text(text.into())), Preview::Text(shown) if shown.ends_with("é…")));
        assert_eq!(hex_line(b"0123456789\xff", 1, 8), ["000008", "38 39 ff               ", "89."]);
    }
}
