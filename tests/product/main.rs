//! The product from outside. Needs no display, Java or keyring.

mod commands;
#[cfg(feature = "console")]
mod durability;
mod layers;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "console")]
mod window;
