//! A case: records at their offsets, with their configs, schemas, groups and faults, as one file of gzipped JSON.
//!
//! It names no file and no address, so opening one cannot reach outside the sandbox's data.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::Fault;
use crate::common::configs::ConfigMap;
use crate::common::limits::{CASE_BYTES_MAX, CASE_SCHEMA_BYTES_MAX, MIB};
use crate::common::units::capitalized;

pub const CASE_FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub hubdeck_case: u32,
    pub topics: Vec<CaseTopic>,
    /// Each comes after those that it refers to.
    pub schemas: Vec<CaseSchema>,
    pub positions: Vec<CasePosition>,
    pub faults: Vec<Fault>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseTopic {
    pub name: String,
    pub partitions: i32,
    pub configs: ConfigMap,
    /// By partition, then by offset.
    pub records: Vec<CaseRecord>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseRecord {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<Blob>,
    pub value: Option<Blob>,
    pub headers: Vec<(Blob, Option<Blob>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CaseSchema {
    pub subject: String,
    /// The body of the registry's request that registers it, with its id.
    pub registration: serde_json::Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CasePosition {
    pub group: String,
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
}

/// Bytes, in Base64.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Blob(pub Vec<u8>);

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(source)?).map(Self).map_err(serde::de::Error::custom)
    }
}

pub fn too_large() -> String {
    format!(
        "A case holds at most {} MiB, unpacked. Choose fewer records, such as with --newest or --from.",
        CASE_BYTES_MAX / MIB
    )
}

impl CaseTopic {
    pub fn check(&self) -> Result<(), String> {
        // The second half leaves room for what applications append.
        let is_placed = |one: &CaseRecord| {
            (0..self.partitions).contains(&one.partition)
                && (0..i64::MAX / 2).contains(&one.offset)
                && one.timestamp.is_none_or(|ms| ms >= -1)
        };
        let follows = |a: &CaseRecord, b: &CaseRecord| {
            a.partition < b.partition
                || a.partition == b.partition && (1..i32::MAX.into()).contains(&(b.offset - a.offset))
        };
        if self.records.iter().all(is_placed) && self.records.is_sorted_by(follows) {
            return Ok(());
        }
        Err(format!(
            "The records of {} are out of order, or over 2 billion offsets apart. Save a narrower range.",
            self.name
        ))
    }
}

impl Case {
    /// By its ending, or by its first bytes.
    #[cfg(feature = "console")]
    pub fn is_at(path: &Path) -> bool {
        let mut magic = [0; 2];
        let _ = File::open(path).and_then(|mut file| file.read_exact(&mut magic));
        magic == [0x1f, 0x8b] || path.extension().is_some_and(|ending| ending == "case")
    }

    pub fn read(path: &Path) -> Result<Self, String> {
        let file = if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { File::open(path) };
        let file = file.map_err(|error| capitalized(&format!("{}.", error.kind())));
        file.and_then(Self::unpack)
            .map_err(|reason| format!("Cannot open the case {}. {reason}", path.display()))
    }

    pub fn unpack(packed: impl Read) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Heading<'a> {
            hubdeck_case: u32,
            #[serde(borrow)]
            schemas: Option<&'a RawValue>,
            faults: Option<&'a RawValue>,
        }
        let damaged = |cause: String| {
            format!(
                "The file is damaged, or `hubdeck case save` did not write it ({cause}). Ask for the file again."
            )
        };
        let mut json = Vec::new();
        let unpacked = GzDecoder::new(packed).take(CASE_BYTES_MAX as u64 + 1).read_to_end(&mut json);
        if unpacked.map_err(|error| damaged(error.to_string()))? > CASE_BYTES_MAX {
            return Err(too_large());
        }
        match serde_json::from_slice(&json).map_err(|error| damaged(error.to_string()))? {
            // Parsed, these take many times their size.
            Heading { schemas, faults, .. }
                if [schemas, faults]
                    .into_iter()
                    .flatten()
                    .any(|part| part.get().len() > CASE_SCHEMA_BYTES_MAX) =>
            {
                Err(format!(
                    "A case holds at most {} MiB of schemas or faults. Save fewer topics.",
                    CASE_SCHEMA_BYTES_MAX / MIB
                ))
            }
            Heading { hubdeck_case: CASE_FORMAT, .. } => {
                serde_json::from_slice(&json).map_err(|error| damaged(error.to_string()))
            }
            Heading { hubdeck_case, .. } => {
                Err(format!("It has format {hubdeck_case}, which needs a newer Hubdeck."))
            }
        }
    }

    /// The file appears whole or not at all, and only its owner can read it.
    pub fn write(&self, path: &Path) -> Result<(), String> {
        let json = serde_json::to_vec(self).map_err(|error| error.to_string())?;
        if json.len() > CASE_BYTES_MAX {
            return Err(too_large());
        }
        let write = || {
            let file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))?;
            let mut packer = GzEncoder::new(BufWriter::new(file.as_file()), Compression::fast());
            packer.write_all(&json)?;
            packer.finish()?.flush()?;
            file.as_file().sync_all()?;
            io::Result::Ok(file.persist(path)?)
        };
        write().map(drop).map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
}

/// Such as `case-bug-17` for `Bug 17.case`.
pub fn space_for(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(["case"].into_iter().chain(words)).join("-").chars().take(50).collect()
}
