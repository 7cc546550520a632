//! Hubdeck's sandbox as a library: a Kafka-compatible broker inside your process.
//!
//! See [`Sandbox`]. Turn off the default features to leave out the window and librdkafka.

#![warn(clippy::unwrap_used)]
// The shared modules also hold the client's half of each type, which only the console uses.
#![cfg_attr(not(feature = "console"), expect(dead_code, unused_imports))]

#[doc(hidden)]
pub mod cli;
#[cfg(feature = "console")]
mod client;
mod common;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod server;
#[cfg(feature = "console")]
#[doc(hidden)]
pub mod window;

pub use common::configs::Plan;
pub use server::sandbox::{Fault, Sandbox, SandboxError, SandboxOptions};
