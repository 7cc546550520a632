//! Hubdeck against programs that we did not write. Started by `tests/interop/run`, and failing
//! when something that it provides is missing.

mod client;
pub mod cluster;
mod restarts;
mod server;
mod tools;
#[cfg(feature = "console")]
mod window;

// Public, so that the helpers which only other programs use do not count as dead code.
#[path = "../support/mod.rs"]
pub mod support;
