//! The real window code on Apache Kafka: a single node, or three nodes of which one is stopped.

mod acls;
mod administration;
mod bastion;
mod cluster;
mod configs;
mod connection;
mod display;
mod groups;
mod issuer;
mod logins;
mod messages;
mod node;
mod tunnels;

use std::path::Path;
use std::sync::Arc;

use hubdeck::window::OsKeyring;

use crate::support::window::Window;

fn open(home: &Path) -> Window {
    Window::open_with(home, Arc::new(OsKeyring), |options| options.port(0))
}
