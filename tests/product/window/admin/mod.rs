//! Administration, on a second sandbox that plays somebody's cluster.

/// Has a proxy change each response of one type: `rewrite!(proxy, Metadata, MetadataResponseData, |response| …)`.
macro_rules! rewrite {
    ($proxy:expr, $key:ident, $type:ident, |$response:ident| $change:expr) => {
        $proxy.rewrite(kacrab_protocol::generated::ApiKey::$key as i16, move |body, version, out| {
            let mut $response = kacrab_protocol::generated::$type::read(body, version).unwrap();
            $change;
            $response.write(out, version).unwrap();
        })
    };
}

mod acls;
mod brokers;
mod configs;
mod connecting;
mod coordinators;
mod fit;
mod groups;
mod history;
mod keyboard;
mod large;
mod outsider;
mod proxy;
mod readers;

use hubdeck::{Plan, Sandbox, SandboxOptions};
use tempfile::{TempDir, tempdir};

use crate::support::app::Window;
use crate::support::process::{Finished, hubdeck, run};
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

    /// Runs a command on the same cluster, through the same proxy.
    fn command(&self, words: &str) -> Finished {
        run(hubdeck(self.home.path()).args(words.split(' ')).args(["-c", "staging"]), "")
    }

    fn json_of(&self, words: &str) -> serde_json::Value {
        serde_json::from_str(&self.command(&format!("{words} --json")).succeeded()).unwrap()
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
