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
use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::{Mutex, RwLock};

use crate::limits::{MIB, REGISTRY_BYTES_MAX};
use crate::storage::Files;
pub use catalog::{Catalog, Entry, Scope, Selector};
pub use error::RegistryError;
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
    last_id: Arc<AtomicI32>,
}

impl Registry {
    /// `last_id` is shared with the registries that a restore puts in this one's place. Clients cache
    /// schemas by id, so none may be chosen twice.
    pub fn open(files: Arc<Files>, space_dir: &Path, last_id: Arc<AtomicI32>) -> Result<Self, RegistryError> {
        let path = space_dir.join(FILE_NAME);
        let mut catalog: Catalog = files.read_json(&path)?.unwrap_or_default();
        if catalog.is_from_a_newer_release() {
            return Err(io::Error::other(format!("{} is from a newer Hubdeck", path.display())).into());
        }
        catalog.last_id = catalog.last_id.max(last_id.fetch_max(catalog.last_id, Ordering::Relaxed));
        Ok(Self { files, path, current: RwLock::new(Arc::new(catalog)), writer: Mutex::new(()), last_id })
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
            self.files.replace(&self.path, &bytes)?;
            self.last_id.fetch_max(after.last_id, Ordering::Relaxed);
            *self.current.write() = Arc::new(after);
        }
        Ok(outcome)
    }
}
