//! The sandbox's schema registry: one space's subjects and schemas.

mod avro;
mod catalog;
mod change;
mod compatibility;
mod context;
mod error;
mod format_1;
mod json;
mod problems;
mod protobuf;
mod register;
mod schema;
mod settings;
mod store;
#[cfg(test)]
mod tests;

pub use catalog::{Catalog, Entry, Scope, Selector};
pub use context::{ANY_CONTEXT, context_named, qualified, split_context};
pub use error::{RegistryError, json_error_reason};

pub use register::Submission;
pub use schema::{Format, Schema};
pub use settings::{Level, Mode};
pub use store::Registry;
