//! Messages as files: lossless JSON Lines, and CSV for spreadsheets.

mod cells;
mod export;
mod import;
mod json_lines;
mod spreadsheet;
#[cfg(test)]
mod tests;
mod text;

pub use export::{Export, FileFormat};
pub use import::{Import, ImportOptions, ImportSummary};
