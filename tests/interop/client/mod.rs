//! The client side, compared with other programs.

#[cfg(feature = "console")]
mod connectors;
mod delivery;
mod jq;
#[cfg(feature = "console")]
mod operations;
