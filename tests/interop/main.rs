//! Hubdeck against programs that we did not write. Started by `tests/interop/run`, and failing
//! when something that it provides is missing.

mod clients;
mod compaction;
mod differential;
mod frameworks;
mod generations;
mod history;
mod kafka_tools;
mod restarts;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod tools;
