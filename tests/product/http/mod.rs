//! The Administration API, the Kafka REST API and the schema registry of the running binary.

mod admin;
pub mod client;
mod consumers;
pub mod hub;
mod openapi;
mod produce;
mod registry;
mod strangers;
