//! A file's bytes as UTF-8 that can be read twice: once to check it, and once to send it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

pub struct TextFile {
    file: File,
    /// Past the byte-order mark.
    start: u64,
    /// What was there when it was opened. Whatever is added later has not been checked.
    end: u64,
}

/// Keeps what a pipe gives, which can be read only once.
pub fn spool(mut source: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut source, &mut file)?;
    Ok(file)
}

impl TextFile {
    pub fn open(file: File) -> io::Result<Self> {
        let mut file = if file.metadata()?.is_file() { file } else { spool(file)? };
        let mut head = Vec::new();
        file.rewind()?;
        (&file).take(4).read_to_end(&mut head)?;
        let (encoding, mark_bytes) = Encoding::for_bom(&head).unwrap_or(match head[..] {
            [1..=255, 0, 1..=255, 0] => (UTF_16LE, 0),
            [0, 1..=255, 0, 1..=255] => (UTF_16BE, 0),
            _ => (UTF_8, 0),
        });
        let text = Self { end: file.metadata()?.len(), file, start: mark_bytes as u64 };
        if encoding == UTF_8 { Ok(text) } else { text.converted_from(encoding) }
    }

    pub fn reader(&self) -> io::Result<impl BufRead> {
        (&self.file).seek(SeekFrom::Start(self.start))?;
        Ok(BufReader::with_capacity(1 << 16, (&self.file).take(self.size_bytes())))
    }

    pub fn size_bytes(&self) -> u64 {
        self.end - self.start
    }

    /// Excel's plain "CSV" is in the system's old code page. Returns whether this one was.
    pub fn convert_if_not_utf8(&mut self) -> io::Result<bool> {
        let is_utf8 = self.start > 0 || self.convert(UTF_8, io::sink()).is_ok();
        if !is_utf8 {
            *self = self.converted_from(WINDOWS_1252)?;
        }
        Ok(!is_utf8)
    }

    fn converted_from(&self, encoding: &'static Encoding) -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        self.convert(encoding, &file)?;
        Ok(Self { end: file.metadata()?.len(), file, start: 0 })
    }

    fn convert(&self, encoding: &'static Encoding, mut out: impl Write) -> io::Result<()> {
        let (mut reader, mut decoder) = (self.reader()?, encoding.new_decoder_without_bom_handling());
        let mut converted = vec![0; 1 << 16];
        loop {
            let bytes = reader.fill_buf()?;
            let is_last = bytes.is_empty();
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut converted, is_last);
            reader.consume(read);
            out.write_all(&converted[..written])?;
            match result {
                DecoderResult::Malformed(..) => {
                    return Err(io::Error::other(format!("it is not valid {}", encoding.name())));
                }
                DecoderResult::InputEmpty if is_last => return Ok(()),
                _ => {}
            }
        }
    }
}
