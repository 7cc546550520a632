//! The sandbox: a Kafka broker, its HTTP APIs and its schema registry, in one process.

mod broker;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gateway;
mod registry;
pub mod sandbox;
mod storage;
