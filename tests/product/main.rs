//! The product from outside. Needs no display, Java or keyring.

#[cfg(feature = "console")]
mod cluster_commands;
mod commands;
#[cfg(feature = "console")]
mod connections;
#[cfg(feature = "console")]
mod durability;
mod http;
mod layers;
mod manual;
#[cfg(feature = "console")]
mod record_commands;
#[cfg(feature = "console")]
mod record_files;
#[cfg(feature = "console")]
mod sandbox;
#[cfg(feature = "console")]
mod scripted;
mod secrets;
#[cfg(all(feature = "console", target_os = "linux"))]
mod strain;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "console")]
mod window;
