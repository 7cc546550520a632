//! The window. It draws the console's state, and never waits for the network, the disk or the keyring.

mod acls;
mod brokers;
mod cluster_file;
mod configs;
mod connection;
mod connectors;
mod console;
mod copy;
mod faults;
mod groups;
mod health;
mod history;
mod keys;
mod masking;
mod messages;
mod moves;
mod page;
mod partitions;
mod quotas;
mod sandbox;
mod schemas;
mod shell;
mod snapshots;
mod spaces;
mod stats;
mod theme;
mod topics;
mod trace;
mod traffic;
mod users;
mod widgets;

pub use console::Launch;
pub use shell::{App, open_window};

pub use crate::client::connection::{KeyringError, OsKeyring, SecretStore};
pub use crate::common::files::Home;
