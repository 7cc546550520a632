//! An admin's day, in the real window code, on Apache Kafka: three nodes of which one is stopped,
//! or a single node.

mod cluster;
mod configs;
mod day;
mod group_types;
mod issuer;
mod logins;
mod node;
#[path = "../../product/window/admin/outsider.rs"]
mod outsider;
mod permissions;
#[expect(dead_code, reason = "the product tests use the rest")]
#[path = "../../product/window/admin/proxy.rs"]
mod proxy;

use std::path::Path;
use std::sync::Arc;

use hubdeck::ui::OsKeyring;

use crate::support::app::Window;

fn open(home: &Path) -> Window {
    Window::open_with(home, Arc::new(OsKeyring), |options| options.port(0))
}
