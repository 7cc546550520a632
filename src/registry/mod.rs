//! The sandbox's schema registry: one space's subjects and schemas, in one file.

mod avro;
mod catalog;
mod error;
mod protobuf;
mod register;
mod schema;
mod settings;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::limits::{MIB, REGISTRY_BYTES_MAX};
use crate::storage::Files;
use catalog::Stamp;
pub use catalog::{Catalog, Entry, Scope, Selector};
pub use error::{RegistryError, json_fault};
pub use protobuf::known::source as known_proto;
pub use protobuf::screening as proto_screening;
pub use register::Submission;
pub use schema::{Format, Schema};
pub use settings::{Level, Mode};

const FILE_NAME: &str = "schemas.json";

pub struct Registry {
    files: Arc<Files>,
    path: PathBuf,
    /// Always what the file holds. Readers take it whole, so they never wait for the disk.
    current: RwLock<Arc<Catalog>>,
    writer: Mutex<()>,
    last_id_path: PathBuf,
}

impl Registry {
    /// `last_id_path` lies where no restore reaches. Clients cache schemas by id, so none may be chosen twice.
    pub fn open(files: Arc<Files>, space_dir: &Path, last_id_path: PathBuf) -> Result<Self, RegistryError> {
        let path = space_dir.join(FILE_NAME);
        // By itself first, since a newer format may have any shape.
        if let Some(Stamp { format }) = files.read_json(&path)?.filter(Stamp::is_from_a_newer_release) {
            return Err(RegistryError::NewerFormat(path, format));
        }
        let mut catalog: Catalog = files.read_json(&path)?.unwrap_or_default();
        catalog.last_id = catalog.last_id.max(files.read_json(&last_id_path)?.unwrap_or(0));
        Ok(Self {
            files,
            path,
            current: RwLock::new(Arc::new(catalog)),
            writer: Mutex::new(()),
            last_id_path,
        })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.current.read().clone()
    }

    /// Durable on return. If the change or the disk fails, nothing has changed.
    pub fn change<T>(
        &self,
        apply: impl FnOnce(&mut Catalog) -> Result<T, RegistryError>,
    ) -> Result<T, RegistryError> {
        let _turn = self.writer.lock();
        let before = self.catalog();
        let mut after = Catalog::clone(&before);
        let outcome = apply(&mut after)?;
        if after != *before {
            let encode = |catalog: &Catalog| serde_json::to_vec(catalog).map_err(io::Error::from);
            let bytes = encode(&after)?;
            if bytes.len() > REGISTRY_BYTES_MAX && bytes.len() > encode(&before)?.len() {
                return Err(RegistryError::NotPermitted(format!(
                    "A space holds at most {} MiB of schemas. Delete some permanently, or use another space",
                    REGISTRY_BYTES_MAX / MIB
                )));
            }
            if after.last_id != before.last_id {
                self.files.write_json(&self.last_id_path, &after.last_id)?;
            }
            self.files.replace(&self.path, &bytes)?;
            *self.current.write() = Arc::new(after);
        }
        Ok(outcome)
    }
}
