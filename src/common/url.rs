//! Building URLs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'*').remove(b'-').remove(b'.').remove(b'_');

/// Percent-encodes one segment of a path. Slashes are encoded too, as in the subject `google/protobuf/any.proto`.
pub fn escape_path_segment(segment: &str) -> String {
    utf8_percent_encode(segment, ESCAPED).to_string()
}

#[test]
fn separators_spaces_and_non_ascii_letters_are_escaped() {
    assert_eq!(escape_path_segment("a-b_c.d/e f+g%?é"), "a-b_c.d%2Fe%20f%2Bg%25%3F%C3%A9");
}
