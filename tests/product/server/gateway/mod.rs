//! The Administration API and the Kafka REST API of the running binary.

mod access;
mod admin;
mod consumers;
mod openapi;
mod produce;
