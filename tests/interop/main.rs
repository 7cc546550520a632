//! Hubdeck against programs that we did not write. Started by `tests/interop/run`, and failing
//! when something that it provides is missing.

#[cfg(feature = "console")]
mod admin;
mod applications;
#[cfg(feature = "console")]
mod browser;
mod clients;
mod compaction;
#[cfg(feature = "console")]
mod console;
mod differential;
mod frameworks;
mod generations;
mod history;
mod http;
mod jq;
mod kafka_tools;
mod restarts;
mod size_cap;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod tools;
#[cfg(feature = "console")]
mod window;
