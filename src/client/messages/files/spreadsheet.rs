//! Reading records from CSV as spreadsheets save it.

use std::io::{self, Read};

use csv::{ErrorKind, Reader, ReaderBuilder, StringRecord};

use super::cells::unguard;
use super::entry::{
    Entry, NO_TIMESTAMP, NOT_UTF_8, Payload, TYPE_FIELDS, UNCOMMITTED, UNREADABLE, parse_partition,
    parse_timestamp,
};
use super::export::COLUMNS;
use super::json_lines::{from_base64, headers};
use super::quotes::CheckedQuotes;
use super::source::Source;

/// A title and notes may stand above the header, within this much of the file.
const PREAMBLE_BYTES_MAX: u64 = 64 * 1024;

pub struct Layout {
    delimiter: u8,
    /// The header has a space after each delimiter, so that space is no part of a cell.
    is_spaced: bool,
    /// Where the header begins: bytes and lines into the file.
    start: (u64, u64),
    /// In lower case.
    names: Vec<String>,
    /// It has all the columns that Hubdeck writes.
    is_export: bool,
}

fn normal(name: &str) -> String {
    name.trim().trim_matches('"').to_lowercase().replace(' ', "_")
}

fn reader<R: Read>(source: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(source)
}

impl Layout {
    /// The header is the first line with a column called value.
    pub fn find(file: &Source) -> io::Result<Option<Self>> {
        let head = file.head(PREAMBLE_BYTES_MAX)?;
        let (mut start, mut declared) = ((0, 0), None);
        for line in head.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            if let Some(&[delimiter]) = line.trim_ascii().strip_prefix(b"sep=") {
                declared = Some(delimiter);
            }
            let candidates = [b'|', b'\t', b';', b','].into_iter().chain(declared).filter_map(|delimiter| {
                let names: Vec<String> =
                    reader(line, delimiter).records().next()?.ok()?.iter().map(normal).collect();
                let has_value = names.iter().any(|name| name == "value" || name == "value_base64");
                let spaces = line.windows(2).filter(|pair| *pair == [delimiter, b' ']).count();
                let is_spaced = spaces > 0 && spaces + 1 == names.len();
                let is_export = COLUMNS.iter().all(|column| names.iter().any(|name| name == column));
                has_value.then_some(Self { delimiter, is_spaced, start, names, is_export })
            });
            if let Some(layout) = candidates.max_by_key(|layout| layout.names.len()) {
                return Ok(Some(layout));
            }
            start = (start.0 + line.len() as u64, start.1 + u64::from(line.ends_with(b"\n")));
        }
        Ok(None)
    }

    pub fn unused_columns(&self) -> Vec<String> {
        self.names
            .iter()
            .filter(|name| !name.is_empty() && !COLUMNS.iter().chain(&TYPE_FIELDS).any(|known| known == name))
            .cloned()
            .collect()
    }

    /// Hands over each row's line, how far into the file it is, and its record.
    pub fn read<E: From<io::Error>>(
        &self,
        file: &Source,
        is_exact: bool,
        row_bytes_max: u64,
        mut take: impl FnMut(u64, u64, Result<Entry, String>) -> Result<(), E>,
    ) -> Result<(), E> {
        if let Some(twice) =
            COLUMNS.iter().find(|known| self.names.iter().filter(|name| name == known).count() > 1)
        {
            return take(self.start.1 + 1, 0, Err(format!("two columns are called {twice}")));
        }
        let mut source = file.reader()?;
        io::copy(&mut (&mut source).take(self.start.0), &mut io::sink())?;
        let checked = CheckedQuotes::new(source, self.delimiter, self.is_spaced, row_bytes_max);
        let (mut rows, mut row) = (reader(checked, self.delimiter), StringRecord::new());
        loop {
            let outcome = rows.read_record(&mut row);
            let line = self.start.1 + rows.get_ref().row_line;
            match (outcome, rows.get_mut().problem.take()) {
                (_, Some((line, problem))) => return take(self.start.1 + line, 0, Err(problem)),
                (Err(error), _) if matches!(error.kind(), ErrorKind::Utf8 { .. }) => {
                    return take(line, 0, Err(NOT_UTF_8.to_owned()));
                }
                (Err(error), _) => return Err(io::Error::other(error).into()),
                (Ok(false), _) => return Ok(()),
                (Ok(true), _) => {}
            }
            let is_header =
                row.len() == self.names.len() && row.iter().map(normal).eq(self.names.iter().cloned());
            let is_blank = row.iter().all(|cell| cell.trim().trim_end_matches('\u{1a}').is_empty());
            if !is_header && !is_blank {
                take(line, rows.position().byte(), self.entry(&row, is_exact))?;
            }
        }
    }

    fn entry(&self, row: &StringRecord, is_exact: bool) -> Result<Entry, String> {
        if row.iter().skip(self.names.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(format!(
                "this row has {} values, but the header has {}; put quotes around text that holds \"{}\"",
                row.len(),
                self.names.len(),
                char::from(self.delimiter).escape_default()
            ));
        }
        let place = |name: &str| self.names.iter().position(|known| known == name);
        let cell = |name: &str| unguard(row.get(place(name)?)?);
        if place("value").or(place("value_base64")).is_some_and(|at| at >= row.len()) {
            return Err("it ends before the value column".to_owned());
        }
        let has_remark =
            |word: &str| cell("remark").is_some_and(|remark| remark.trim_end_matches(" masked") == word);
        if has_remark("unreadable") {
            return Err(UNREADABLE.to_owned());
        }
        if has_remark("aborted") || has_remark("undecided") {
            return Err(UNCOMMITTED.to_owned());
        }
        let is_masked = has_remark("masked") || cell("remark") == Some("incomplete masked");
        let payload = |name: &str, base64_name: &str| match (cell(name), cell(base64_name)) {
            (None, None) => Ok(Payload::Null),
            (Some(text), None) if has_remark("incomplete") => Ok(Payload::Incomplete {
                text: text.to_owned(),
                reason: "The row is marked as incomplete".to_owned(),
            }),
            (Some(text), None) => Ok(Payload::Text(text.to_owned())),
            (None, Some(text)) => from_base64(name, text).map(Payload::Bytes),
            (Some(_), Some(_)) => Err(format!("it has both {name} and {base64_name}")),
        };
        let exact = |name: &str| cell(name).filter(|_| is_exact).map(str::trim);
        let timestamp = exact("timestamp").map(|text| parse_timestamp(text, self.is_export)).transpose()?;
        let value = payload("value", "value_base64")?;
        Ok(Entry {
            masked_from: is_masked.then(|| cell("topic").unwrap_or_default().to_owned()),
            types: TYPE_FIELDS
                .map(|name| cell(name).map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)),
            partition: exact("partition").map(parse_partition).transpose()?,
            timestamp: timestamp.or((is_exact && self.is_export).then_some(NO_TIMESTAMP)),
            key: payload("key", "key_base64")?,
            is_value_blank: value == Payload::Null,
            value,
            headers: cell("headers")
                .filter(|cell| !cell.trim().is_empty())
                .map(headers)
                .transpose()?
                .unwrap_or_default(),
        })
    }
}
