//! The file behind an import. It is read twice: once to check it, and once to send it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};

use encoding_rs::{DecoderResult, Encoding};

const BUFFER_BYTES: usize = 1 << 16;

pub struct Source {
    file: File,
    /// Past the byte-order mark.
    start: u64,
    /// What was there when it was opened. Whatever is added later has not been checked.
    end: u64,
    /// The encoding that the byte-order mark names.
    pub marked: Option<&'static Encoding>,
}

/// Keeps what a pipe gives, which can be read only once.
pub fn spool(mut source: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut source, &mut file)?;
    Ok(file)
}

impl Source {
    pub fn open(file: File) -> io::Result<Self> {
        let file = if file.metadata()?.is_file() { file } else { spool(file)? };
        let source = Self { end: file.metadata()?.len(), file, start: 0, marked: None };
        Ok(match Encoding::for_bom(&source.head(3)?) {
            Some((encoding, length)) => Self { start: length as u64, marked: Some(encoding), ..source },
            None => source,
        })
    }

    pub fn reader(&self) -> io::Result<impl BufRead> {
        (&self.file).seek(SeekFrom::Start(self.start))?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, (&self.file).take(self.size_bytes())))
    }

    pub fn head(&self, bytes_max: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.reader()?.take(bytes_max).read_to_end(&mut head)?;
        Ok(head)
    }

    pub fn size_bytes(&self) -> u64 {
        self.end - self.start
    }

    /// A copy in UTF-8. Bytes that `encoding` does not have are an error, and are never replaced.
    pub fn decoded(&self, encoding: &'static Encoding) -> io::Result<Self> {
        let (mut reader, mut decoder) = (self.reader()?, encoding.new_decoder_without_bom_handling());
        let (mut file, mut text, mut line) = (tempfile::tempfile()?, vec![0; BUFFER_BYTES], 1);
        loop {
            let bytes = reader.fill_buf()?;
            let is_last = bytes.is_empty();
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text, is_last);
            reader.consume(read);
            file.write_all(&text[..written])?;
            line += memchr::memchr_iter(b'\n', &text[..written]).count();
            match result {
                DecoderResult::Malformed(..) => {
                    let name = encoding.name();
                    return Err(io::Error::other(format!(
                        "line {line} is not valid {name}; choose the file's encoding, or save it as UTF-8"
                    )));
                }
                DecoderResult::InputEmpty if is_last => {
                    return Ok(Self { end: file.metadata()?.len(), file, start: 0, marked: None });
                }
                _ => {}
            }
        }
    }
}
