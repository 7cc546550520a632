//! Text in a spreadsheet's cell. An apostrophe in front keeps it from being taken for a formula,
//! and alone it is the empty text, since an empty cell is null.

use std::borrow::Cow;

fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.is_empty()
        || bare.starts_with(['\t', '\r', '\n'])
        || bare.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

pub fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// `None` for an empty cell.
pub fn unguard(cell: &str) -> Option<&str> {
    (!cell.is_empty()).then(|| cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell))
}

/// Always in quotes: a spreadsheet that expects semicolons would else split the cell at one, and
/// take what follows for a cell of its own.
pub fn push_row<'a>(out: &mut Vec<u8>, cells: impl IntoIterator<Item = Option<Cow<'a, str>>>) {
    for (at, cell) in cells.into_iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        if let Some(text) = cell {
            out.push(b'"');
            out.extend_from_slice(guard(&text).replace('"', "\"\"").as_bytes());
            out.push(b'"');
        }
    }
    out.extend_from_slice(b"\r\n");
}
