//! Hubdeck's sandbox as a library: a Kafka-compatible broker inside your process.
//!
//! See [`Sandbox`]. Turn off the default features to leave out the window and librdkafka.

#![warn(clippy::unwrap_used)]
// The shared modules also hold the client's half of each type, which only the console uses.
#![cfg_attr(not(feature = "console"), expect(dead_code, unused_imports))]

mod broker;
#[doc(hidden)]
pub mod cli;
mod clock;
#[cfg(feature = "console")]
mod cluster;
mod configs;
#[cfg(feature = "console")]
mod connections;
#[cfg(feature = "console")]
mod console;
mod control;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod gateway;
mod home;
mod limits;
mod logging;
#[cfg(feature = "console")]
mod payload;
mod registry;
mod sandbox;
mod storage;
#[cfg(feature = "console")]
#[doc(hidden)]
pub mod ui;
mod wire;

pub use configs::Plan;
pub use sandbox::{Fault, Sandbox, SandboxError, SandboxOptions};
