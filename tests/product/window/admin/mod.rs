//! Administration, on a second sandbox that plays somebody's cluster.

mod configs;
mod connecting;
mod fit;
mod groups;
mod history;
mod keyboard;
mod large;
mod outsider;
mod proxy;

use hubdeck::{Plan, Sandbox, SandboxOptions};
use tempfile::{TempDir, tempdir};

use crate::support::app::Window;
use outsider::Outsider;
use proxy::Proxy;

/// A window on a cluster that it reaches through a proxy, by way of the address map.
struct Stage {
    window: Window,
    outsider: Outsider,
    proxy: Proxy,
    cluster: Sandbox,
    home: TempDir,
}

impl Stage {
    fn new(prepare: impl FnOnce(&Outsider)) -> Self {
        Self::without_requests(&[], prepare)
    }

    fn without_requests(hidden: &'static [i16], prepare: impl FnOnce(&Outsider)) -> Self {
        let (home, cluster) =
            (tempdir().unwrap(), Sandbox::start(SandboxOptions::default().plan(Plan::Open)).unwrap());
        let (outsider, proxy) = (Outsider::at(cluster.bootstrap()), Proxy::to(cluster.bootstrap(), hidden));
        prepare(&outsider);
        let mut window = Window::open(home.path());
        window.start_adding_cluster("staging", cluster.bootstrap(), "PLAINTEXT", None);
        window.click("Advanced");
        window.fill("Address map", &format!("{} = {}", cluster.bootstrap(), proxy.address));
        window.click("Save");
        window.see("Saved staging");
        Self { window, outsider, proxy, cluster, home }
    }
}
