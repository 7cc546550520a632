//! Text in a spreadsheet's cell. A leading apostrophe keeps the text from being run as a formula. A lone
//! apostrophe stands for empty text, since an empty cell means null.

use std::borrow::Cow;

use csv::{QuoteStyle, Terminator, WriterBuilder};

const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A spreadsheet that expects another delimiter ignores the quotes, and begins a cell after these.
const BREAKS: [char; 4] = [';', '\t', '\r', '\n'];

fn begins_formula(piece: &str) -> bool {
    piece.trim_start_matches([' ', '"']).starts_with(FORMULA_SIGNS)
}

/// Such text is changed by [`push_row`] in a way that an import does not undo.
pub fn hides_formula(text: &str) -> bool {
    text.split(BREAKS).skip(1).any(begins_formula)
}

fn defuse(text: &str) -> String {
    let pieces = text.split_inclusive(BREAKS).enumerate();
    pieces.flat_map(|(at, piece)| [if at > 0 && begins_formula(piece) { "'" } else { "" }, piece]).collect()
}

fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.is_empty() || bare.starts_with(['\t', '\r', '\n']) || bare.trim_start().starts_with(FORMULA_SIGNS)
}

/// Such as `-12.5` or `-1e-7`. A plus stays guarded, since a spreadsheet would drop it from a phone number.
fn is_negative_number(text: &str) -> bool {
    text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite)
}

pub fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) && !is_negative_number(text) { format!("'{text}").into() } else { text.into() }
}

/// `None` for an empty cell.
pub fn unguard(cell: &str) -> Option<&str> {
    (!cell.is_empty()).then(|| cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell))
}

/// Every cell is quoted, since spreadsheets also split at semicolons and tabs. `None` is an empty cell.
pub fn push_row<'a>(out: &mut Vec<u8>, cells: impl IntoIterator<Item = Option<Cow<'a, str>>>) {
    const BUFFER_BYTES: usize = 512;
    let cells = cells.into_iter().map(|cell| cell.map(|text| defuse(&guard(&text))).unwrap_or_default());
    let mut writer = WriterBuilder::new()
        .quote_style(QuoteStyle::Always)
        .terminator(Terminator::CRLF)
        .buffer_capacity(BUFFER_BYTES)
        .from_writer(out);
    // Writing to memory cannot fail, and the writer flushes when it is dropped.
    let _ = writer.write_record(cells);
}
