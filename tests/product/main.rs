//! The product from outside. Needs no display, Java or keyring.

mod commands;
mod layers;
#[path = "../support/mod.rs"]
mod support;
