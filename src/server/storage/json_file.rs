//! Small JSON files that survive damage: each holds its content twice, on two lines with a checksum each.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::cursor::damage;
use super::files::Files;

const LINE_START: &[u8] = br#"{"crc32c":"#;

#[derive(Serialize, Deserialize)]
struct Line<'a> {
    crc32c: u32,
    #[serde(borrow)]
    content: &'a RawValue,
}

pub(super) fn encode(value: &(impl Serialize + ?Sized)) -> io::Result<Vec<u8>> {
    let content = serde_json::value::to_raw_value(value)?;
    let crc32c = crc_fast::crc32_iscsi(content.get().as_bytes());
    let mut line = serde_json::to_vec(&Line { crc32c, content: &content })?;
    // With a single line break, damage to that byte would join the two copies and spoil both.
    line.extend(b"\n\n");
    Ok(line.repeat(2))
}

fn sound_copy(bytes: &[u8]) -> Option<&RawValue> {
    let lines = bytes.split(|byte| *byte == b'\n');
    let mut lines = lines.filter_map(|line| serde_json::from_slice::<Line<'_>>(line).ok());
    let sound = lines.find(|line| crc_fast::crc32_iscsi(line.content.get().as_bytes()) == line.crc32c);
    sound.map(|line| line.content)
}

impl Files {
    /// Also reads plain JSON, so that the user can write a file that was lost. Errors name the file.
    pub fn read_json<T: DeserializeOwned>(&self, path: &Path) -> io::Result<Option<T>> {
        let parsed =
            self.read(path).and_then(|bytes| bytes.map(|bytes| self.decode(path, &bytes)).transpose());
        parsed.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }

    fn decode<T: DeserializeOwned>(&self, path: &Path, bytes: &[u8]) -> io::Result<T> {
        let content = match sound_copy(bytes) {
            Some(content) => {
                let whole = encode(content)?;
                if whole != bytes {
                    // If this fails, the sound copy is still there for the next start.
                    let _ = self.replace(path, &whole);
                    self.report(format!(
                        "{} was damaged, and was restored from the second copy that it holds. Nothing is lost.",
                        path.display()
                    ));
                }
                content.get().as_bytes()
            }
            None if bytes.starts_with(LINE_START) => return Err(damage("damaged (it fails its checksums)")),
            None => bytes,
        };
        serde_json::from_slice(content).map_err(|error| damage(format!("damaged ({error})")))
    }

    /// Durable on return.
    pub fn write_json(&self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        self.replace(path, &encode(value)?)
    }

    /// Gives a file of plain JSON its checksums. Any other file is left for its reader to judge.
    pub fn protect_json(&self, path: &Path) -> io::Result<()> {
        match serde_json::from_slice::<serde_json::Value>(&self.read_whole(path)?) {
            Ok(plain) if plain.get("crc32c").is_none() => self.write_json(path, &plain),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Disk;
    use super::super::memory_disk::MemoryDisk;
    use super::*;

    #[test]
    fn every_flipped_bit_is_reported_and_mended_and_two_damaged_copies_are_refused() {
        let (disk, path) = (MemoryDisk::new(), Path::new("/file"));
        disk.create_dir_all("/".as_ref()).unwrap();
        Files::new(disk.clone()).write_json(path, &[1234, 5]).unwrap();
        let sound = encode(&[1234, 5]).unwrap();
        for bit in 0..sound.len() * 8 {
            disk.rot(path, |bytes| bytes[bit / 8] ^= 1 << (bit % 8));
            let files = Files::new(disk.clone());
            assert_eq!(files.read_json(path).unwrap(), Some([1234, 5]));
            assert_eq!((files.notices().len(), &files.read_whole(path).unwrap()), (1, &sound));
        }
        disk.edit(path, |bytes| *bytes = String::from_utf8_lossy(bytes).replace("1234", "1235").into());
        assert!(Files::new(disk.clone()).read_json::<[i32; 2]>(path).is_err());
        disk.edit(path, |bytes| *bytes = b"[7,\r\n 8]\r\n".into());
        assert_eq!(Files::new(disk).read_json(path).unwrap(), Some([7, 8]));
    }
}
