//! The sandbox's schema registry: one space's subjects and schemas.

mod avro;
mod catalog;
mod change;
mod error;
mod format_1;
mod protobuf;
mod register;
mod schema;
mod settings;
mod store;
#[cfg(test)]
mod tests;

pub use catalog::{Catalog, Entry, Scope, Selector};
pub use error::{RegistryError, json_error_reason};

pub use register::Submission;
pub use schema::{Format, Schema};
pub use settings::{Level, Mode};
pub use store::Registry;
