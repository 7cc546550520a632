//! The commands, run as a user runs them.

#[cfg(feature = "console")]
mod acls;
#[cfg(feature = "console")]
mod cases;
#[cfg(feature = "console")]
mod change;
#[cfg(feature = "console")]
mod cluster_file;
#[cfg(feature = "console")]
mod copy;
#[cfg(feature = "console")]
mod dead_letters;
#[cfg(feature = "console")]
mod decoding;
#[cfg(feature = "console")]
mod groups;
#[cfg(feature = "console")]
mod health;
#[cfg(feature = "console")]
mod history;
#[cfg(feature = "console")]
mod imports;
mod manual;
#[cfg(feature = "console")]
mod masking;
#[cfg(feature = "console")]
mod messages;
#[cfg(feature = "console")]
mod mock_registry;
#[cfg(feature = "console")]
mod moves;
#[cfg(feature = "console")]
mod outage;
#[cfg(feature = "console")]
mod schemas;
#[cfg(feature = "console")]
mod sending;
mod serve;
#[cfg(all(unix, feature = "console"))]
mod start_script;
#[cfg(feature = "console")]
mod stats;
#[cfg(all(unix, feature = "console"))]
mod sweep;
#[cfg(feature = "console")]
mod timeline;
#[cfg(feature = "console")]
mod topics;
#[cfg(feature = "console")]
mod trace;
#[cfg(feature = "console")]
mod usage;
#[cfg(feature = "console")]
mod users;
