//! People's files: reading text as editors save it, and writing what others must not read.

use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// Whatever its byte-order mark says that it is, with `\n` line ends. The error names the file.
pub fn read_text(path: &Path, bytes_max: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(bytes_max + 1).read_to_end(&mut bytes));
    match read {
        Err(error) => Err(format!("{} cannot be read: {error}; check the path", path.display())),
        Ok(size) if size as u64 > bytes_max => Err(format!(
            "{} is larger than {} MiB; check that it is the right file",
            path.display(),
            bytes_max >> 20
        )),
        Ok(_) => {
            let unmarked = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
            let encoding = Encoding::for_bom(&bytes).map_or(unmarked, |(marked, _)| marked);
            Ok(encoding.decode_with_bom_removal(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
        }
    }
}

/// Whole or not at all. A temporary file is its owner's alone from its first moment.
pub fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    Ok(())
}
