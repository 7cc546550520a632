//! Reading records from CSV as spreadsheets save it.

use std::io::{self, BufRead, Read};

use csv::{Reader, ReaderBuilder, StringRecord};

use super::cells::unguard;
use super::export::COLUMNS;
use super::import::{Entry, Payload, UNCOMMITTED, UNREADABLE, parse_partition, parse_timestamp};
use super::json_lines::{from_base64, headers};
use super::text::TextFile;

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
}

fn normal(name: &str) -> String {
    name.trim().trim_matches('"').to_lowercase().replace(' ', "_")
}

fn reader<R: Read>(source: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(source)
}

impl Layout {
    /// The header is the first line with a column called value.
    pub fn find(file: &TextFile) -> io::Result<Option<Self>> {
        let mut head = Vec::new();
        file.reader()?.take(PREAMBLE_BYTES_MAX).read_to_end(&mut head)?;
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
                has_value.then_some(Self { delimiter, is_spaced, start, names })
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
            .filter(|name| !name.is_empty() && !COLUMNS.contains(&name.as_str()))
            .cloned()
            .collect()
    }

    /// Hands over each row's line, how far into the file it is, and its record.
    pub fn read<E: From<io::Error>>(
        &self,
        file: &TextFile,
        is_exact: bool,
        mut take: impl FnMut(u64, u64, Result<Entry, String>) -> Result<(), E>,
    ) -> Result<(), E> {
        if let Some(twice) =
            COLUMNS.iter().find(|known| self.names.iter().filter(|name| name == known).count() > 1)
        {
            return take(self.start.1 + 1, 0, Err(format!("two columns are called {twice}")));
        }
        let mut source = file.reader()?;
        io::copy(&mut (&mut source).take(self.start.0), &mut io::sink())?;
        // The library lets a quote that is never closed run to the end, and says nothing. Then it
        // also swallows this last row.
        const END: &str = "\u{0}end";
        let ending = format!("\n{END}");
        let mut rows = reader(Feeder::new(source.chain(ending.as_bytes()), self), self.delimiter);
        let mut row = StringRecord::new();
        while rows.read_record(&mut row).map_err(io::Error::other)? {
            let breaks_within: usize = row.iter().map(|cell| cell.matches('\n').count()).sum();
            let line = self.start.1 + rows.get_ref().line - breaks_within as u64;
            let is_header =
                row.len() == self.names.len() && row.iter().map(normal).eq(self.names.iter().cloned());
            match row.iter().next_back() {
                Some(END) => {}
                Some(last) if last.ends_with(END) => {
                    take(line, 0, Err("a quote is never closed".to_owned()))?
                }
                _ if is_header || row.iter().all(|cell| cell.trim().is_empty()) => {}
                _ => take(line, rows.position().byte(), self.entry(&row, is_exact))?,
            }
        }
        Ok(())
    }

    fn entry(&self, row: &StringRecord, is_exact: bool) -> Result<Entry, String> {
        if row.iter().skip(self.names.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(format!(
                "it has {} cells under {} columns; put quotes around text that holds \"{}\"",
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
        match cell("remark") {
            Some("unreadable") => return Err(UNREADABLE.to_owned()),
            Some("aborted" | "undecided") => return Err(UNCOMMITTED.to_owned()),
            _ => {}
        }
        let payload = |name: &str, base64_name: &str| match (cell(name), cell(base64_name)) {
            (None, None) => Ok(Payload::Null),
            (Some(text), None) => Ok(Payload::Text(text.to_owned())),
            (None, Some(text)) => from_base64(name, text).map(Payload::Bytes),
            (Some(_), Some(_)) => Err(format!("it has both {name} and {base64_name}")),
        };
        let exact = |name: &str| cell(name).filter(|_| is_exact).map(str::trim);
        Ok(Entry {
            partition: exact("partition").map(parse_partition).transpose()?,
            timestamp: exact("timestamp").map(parse_timestamp).transpose()?,
            key: payload("key", "key_base64")?,
            value: payload("value", "value_base64")?,
            headers: cell("headers")
                .filter(|cell| !cell.trim().is_empty())
                .map(headers)
                .transpose()?
                .unwrap_or_default(),
        })
    }
}

/// Gives the library a line at a time, and so knows on which one a row ended. The library's own
/// count is off after blank lines and Windows line ends.
struct Feeder<R> {
    source: R,
    line: u64,
    previous: u8,
    /// The delimiter, if the space after it is to be dropped.
    spaced: Option<u8>,
    is_in_quotes: bool,
}

impl<R> Feeder<R> {
    fn new(source: R, layout: &Layout) -> Self {
        let spaced = layout.is_spaced.then_some(layout.delimiter);
        Self { source, line: 0, previous: b'\n', spaced, is_in_quotes: false }
    }
}

impl<R: BufRead> Read for Feeder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (mut read, mut written) = (0, 0);
        let ready = self.source.fill_buf()?;
        while read < ready.len() && written < out.len() && !(read > 0 && self.previous == b'\n') {
            let byte = ready[read];
            self.line += u64::from(self.previous == b'\n');
            self.is_in_quotes ^= byte == b'"';
            out[written] = byte;
            written += usize::from(byte != b' ' || self.is_in_quotes || self.spaced != Some(self.previous));
            (self.previous, read) = (byte, read + 1);
        }
        self.source.consume(read);
        if read > 0 && written == 0 { self.read(out) } else { Ok(written) }
    }
}
