//! The product from outside. Needs no display, Java or keyring.

mod cli;
#[cfg(feature = "console")]
mod client;
mod layers;
mod server;
#[cfg(feature = "console")]
mod window;

// Public, so that the helpers which only other programs use do not count as dead code.
#[path = "../support/mod.rs"]
pub mod support;
