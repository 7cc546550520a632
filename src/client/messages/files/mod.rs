//! Messages as files: lossless JSON Lines, and CSV for spreadsheets.

mod cells;
mod dumps;
mod entry;
mod export;
mod import;
mod json_lines;
mod quotes;
mod source;
mod spreadsheet;
#[cfg(test)]
mod tests;

pub use export::{Export, FileFormat};
pub use import::{Import, ImportOptions, ImportSummary};
