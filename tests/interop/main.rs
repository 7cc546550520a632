//! Hubdeck against programs that we did not write. Started by `tests/interop/run`, and failing
//! when something that it provides is missing.

mod clients;
#[cfg(feature = "console")]
mod console;
mod size_cap;
#[path = "../support/mod.rs"]
mod support;
mod tools;
#[cfg(feature = "console")]
mod window;
