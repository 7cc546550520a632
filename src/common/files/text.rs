//! The user's files: reading text as editors save it, and writing files that only their owner can read.

use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs::Encoding;

use super::detect_encoding;

/// The file's text, with `\n` line ends. The error names the file.
pub fn read_text(path: &Path, bytes_max: u64) -> Result<String, String> {
    read_text_with_encoding(path, bytes_max).map(|(text, _)| text)
}

pub fn read_text_with_encoding(path: &Path, bytes_max: u64) -> Result<(String, &'static Encoding), String> {
    let name = path.display();
    let unreadable = |error| format!("{name} cannot be read: {error}; check the path");
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(unreadable)?;
    if file.take(bytes_max + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > bytes_max {
        return Err(format!(
            "{name} is larger than {} MiB; check that it is the right file",
            bytes_max >> 20
        ));
    }
    let (text, encoding, is_malformed) = detect_encoding(&bytes[..]).map_err(unreadable)?.decode(&bytes);
    if is_malformed {
        return Err(format!("{name} is not valid {} text; save it as UTF-8", encoding.name()));
    }
    Ok((text.replace("\r\n", "\n").replace('\r', "\n"), encoding))
}

/// Atomic. Only the owner can read the temporary file, from the moment that it is created.
pub fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    super::put_in_place(draft, path)
}
