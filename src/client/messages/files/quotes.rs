//! Checks the quotes of a CSV file on its way to the csv crate.
//!
//! That crate accepts any quoting. A quote that is never closed would take in the following rows,
//! up to the next quote or the end of the file. Its line count is also off after blank lines.

use std::io::{self, BufRead, Read};

use crate::common::units::format_size;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    RowStart,
    CellStart,
    /// In a cell that does not begin with a quote, where quotes are ordinary text.
    Unquoted,
    Quoted,
    /// The quote either ends the cell, or is the first half of `""`.
    AfterQuote,
    /// In the blanks behind a closing quote.
    Closed,
}

pub struct CheckedQuotes<R> {
    source: R,
    delimiter: u8,
    /// Whether the space after a delimiter is dropped.
    is_spaced: bool,
    row_bytes_max: u64,
    state: State,
    previous: u8,
    line: u64,
    quote_line: u64,
    row_bytes: u64,
    /// Where the latest row began. A read ends with its row, so this is the row being parsed.
    pub row_line: u64,
    /// The line and the reason, after a read has failed on the file's content.
    pub problem: Option<(u64, String)>,
}

impl<R> CheckedQuotes<R> {
    pub fn new(source: R, delimiter: u8, is_spaced: bool, row_bytes_max: u64) -> Self {
        Self {
            source,
            delimiter,
            is_spaced,
            row_bytes_max,
            state: State::RowStart,
            previous: 0,
            line: 1,
            quote_line: 1,
            row_bytes: 0,
            row_line: 1,
            problem: None,
        }
    }

    fn fail(&mut self, line: u64, problem: String) -> io::Error {
        self.problem = Some((line, problem));
        io::ErrorKind::InvalidData.into()
    }

    fn never_closed(&mut self, detail: &str) -> io::Error {
        let problem =
            format!("a quote is never closed{detail}; close it, or write \"\" for a quote inside quotes");
        self.fail(self.quote_line, problem)
    }

    /// Returns whether the byte is passed on.
    fn step(&mut self, byte: u8) -> io::Result<bool> {
        let previous = std::mem::replace(&mut self.previous, byte);
        if self.state == State::RowStart {
            (self.row_line, self.row_bytes) = (self.line, 0);
        }
        self.line += u64::from(byte == b'\r' || (byte == b'\n' && previous != b'\r'));
        self.row_bytes += 1;
        if self.row_bytes > self.row_bytes_max {
            let size = format_size(self.row_bytes_max);
            return Err(match self.state {
                State::Quoted => self.never_closed(&format!(" in the {size} that follow")),
                _ => self.fail(self.row_line, format!("it is longer than {size}")),
            });
        }
        self.state = match (self.state, byte) {
            (State::Quoted, b'"') => State::AfterQuote,
            (State::Quoted, _) | (State::AfterQuote, b'"') => State::Quoted,
            (_, b'\r' | b'\n') => State::RowStart,
            _ if byte == self.delimiter => State::CellStart,
            (State::CellStart, b' ') if self.is_spaced && previous == self.delimiter => return Ok(false),
            (State::RowStart | State::CellStart, b'"') => {
                self.quote_line = self.line;
                State::Quoted
            }
            (State::AfterQuote | State::Closed, b' ' | b'\t' | 0x1a) => State::Closed,
            (State::AfterQuote | State::Closed, _) if self.quote_line < self.line => {
                return Err(self.never_closed(&format!(" before the next quote, on line {}", self.line)));
            }
            (State::AfterQuote | State::Closed, _) => {
                let problem = "text follows a closing quote; write \"\" for a quote inside quotes";
                return Err(self.fail(self.line, problem.to_owned()));
            }
            _ => State::Unquoted,
        };
        Ok(self.state != State::Closed)
    }
}

impl<R: BufRead> Read for CheckedQuotes<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut written = 0;
        while written < out.len() {
            let Some(&byte) = self.source.fill_buf()?.first() else {
                return if self.state == State::Quoted { Err(self.never_closed("")) } else { Ok(written) };
            };
            self.source.consume(1);
            out[written] = byte;
            written += usize::from(self.step(byte)?);
            if self.state == State::RowStart {
                break;
            }
        }
        Ok(written)
    }
}
