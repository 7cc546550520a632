//! The data folder's format version and cluster id, and the migration from format 1.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::coordinator::StateStore;
use super::layout::{GENERATION_PREFIX, JOURNAL_FILE};
use crate::common::limits::SYNCS_AT_ONCE;
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::KafkaUuid;
use crate::server::storage::{FORMAT_1_ARRIVALS_FILE, Files, migrate_arrivals};

/// Raise it, with a migration, when an earlier release would misread what is written.
const FORMAT: u32 = 2;
/// Plain JSON, so that every release can tell that a folder is too new for it.
const VERSION_FILE: &str = "sandbox.json";
/// Writing it completes the migration.
const CLUSTER_ID_FILE: &str = "cluster-id";

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("the data folder has format {0}, which is newer than this release")]
    Newer(u32),
    #[error(transparent)]
    Disk(#[from] io::Error),
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Version {
    format: u32,
    /// Tells a damaged number from a newer format.
    #[serde(default)]
    format_copy: u32,
    #[serde(default)]
    cluster_id: String,
}

/// `None` if the file is missing, and `Some(Err(_))` if it cannot be parsed.
fn read_version(files: &Files, dir: &Path) -> Result<Option<serde_json::Result<Version>>, FormatError> {
    match files.read(&dir.join(VERSION_FILE))?.map(|bytes| serde_json::from_slice::<Version>(&bytes)) {
        Some(Ok(version)) if version.format > FORMAT && version.format_copy != FORMAT => {
            Err(FormatError::Newer(version.format))
        }
        version => Ok(version),
    }
}

/// Refuses a folder of a newer release, without writing to it.
pub fn check_format(files: &Files, dir: &Path) -> Result<(), FormatError> {
    read_version(files, dir).map(drop)
}

/// Brings a new or older folder to the present format, and returns its cluster id. The caller holds its lock.
pub fn open_format(files: &Files, dir: &Path) -> Result<String, FormatError> {
    let (path, id_path) = (dir.join(VERSION_FILE), dir.join(CLUSTER_ID_FILE));
    let stored = read_version(files, dir)?;
    let write_version = |version: &Version| files.replace(&path, &serde_json::to_vec_pretty(version)?);
    let version_of = |cluster_id| Version { format: FORMAT, format_copy: FORMAT, cluster_id };

    if let Some(version) = files.read_json(&id_path)?.map(version_of) {
        if !matches!(&stored, Some(Ok(stored)) if *stored == version) {
            write_version(&version)?;
            files.report(format!("{} was damaged, and was written again. Nothing is lost.", path.display()));
        }
        return Ok(version.cluster_id);
    }
    let version = version_of(match stored {
        Some(Ok(version)) => version.cluster_id,
        Some(Err(error)) => {
            return Err(io::Error::other(format!("{}: damaged ({error})", path.display())).into());
        }
        None => KafkaUuid::from(Uuid::new_v4()).to_string(),
    });
    // First, so that an earlier release never opens a folder that is half migrated.
    write_version(&version)?;
    migrate(files, dir)?;
    files.write_json(&id_path, &version.cluster_id)?;
    Ok(version.cluster_id)
}

/// Each file is replaced atomically, and each step can be repeated, so the next start finishes what a kill cut short.
/// Segments are not touched.
fn migrate(files: &Files, data_dir: &Path) -> io::Result<()> {
    let mut paths = Vec::new();
    // The folder may hold other files than the sandbox's.
    for name in files.list(data_dir)? {
        if name.starts_with(GENERATION_PREFIX) || name == "snapshots" {
            collect_files(files, data_dir.join(name), &mut paths)?;
        } else if ["current", "keys.json", "next-producer-id"].contains(&&*name)
            || name.strip_prefix("last-schema-id-").is_some_and(|id| Uuid::try_parse(id).is_ok())
        {
            paths.push(data_dir.join(name));
        }
    }
    let step = |path: &PathBuf| {
        migrate_file(files, path).map_err(|error| {
            let message = format!("{} cannot be upgraded to format {FORMAT}: {error}", path.display());
            io::Error::new(error.kind(), message)
        })
    };
    map_on_threads(&paths, Threads::UpTo(SYNCS_AT_ONCE), step).into_iter().collect()
}

fn collect_files(files: &Files, path: PathBuf, paths: &mut Vec<PathBuf>) -> io::Result<()> {
    match files.disk.list(&path) {
        Ok(names) => names.into_iter().try_for_each(|name| collect_files(files, path.join(name), paths))?,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotADirectory | io::ErrorKind::NotFound) => {
            paths.push(path);
        }
        Err(error) => return Err(io::Error::new(error.kind(), format!("{}: {error}", path.display()))),
    }
    Ok(())
}

fn migrate_file(files: &Files, path: &Path) -> io::Result<()> {
    match &*path.file_name().unwrap_or_default().to_string_lossy() {
        JOURNAL_FILE => StateStore::migrate(files, path),
        FORMAT_1_ARRIVALS_FILE => migrate_arrivals(files, path),
        "current" | "keys.json" | "next-producer-id" | "broker.json" | "snapshot.json" | "space.json"
        | "schemas.json" | "seeding" | "topic.json" | "checkpoint.json" | "start-offset" => {
            files.protect_json(path)
        }
        name if name.starts_with("last-schema-id-") => files.protect_json(path),
        _ => Ok(()),
    }
}
