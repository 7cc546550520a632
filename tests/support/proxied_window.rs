//! A window on a second sandbox, which stands in for the user's own cluster.

use hubdeck::{Plan, Sandbox, SandboxOptions};
use tempfile::{TempDir, tempdir};

use super::external_client::ExternalClient;
use super::process::{Finished, hubdeck, run};
use super::proxy::Proxy;
use super::window::Window;

/// A window on a cluster that it reaches through a proxy, by way of the address map.
pub struct ProxiedWindow {
    pub window: Window,
    pub external: ExternalClient,
    pub proxy: Proxy,
    pub cluster: Sandbox,
    pub home: TempDir,
}

impl ProxiedWindow {
    pub fn new(prepare: impl FnOnce(&ExternalClient)) -> Self {
        Self::without_requests(&[], prepare)
    }

    /// Runs a command on the same cluster, through the same proxy.
    pub fn command(&self, words: &str) -> Finished {
        run(hubdeck(self.home.path()).args(words.split(' ')).args(["-c", "staging"]), "")
    }

    pub fn json_of(&self, words: &str) -> serde_json::Value {
        serde_json::from_str(&self.command(&format!("{words} --json")).succeeded()).unwrap()
    }

    /// Sorted, each like `allow User:alice Read topic orders literal *`.
    pub fn acls(&self) -> Vec<String> {
        let fields = ["permission", "principal", "operation", "resource", "name", "pattern", "host"];
        let describe = |acl: &serde_json::Value| fields.map(|field| acl[field].as_str().unwrap()).join(" ");
        let mut acls = Vec::from_iter(self.json_of("acl list").as_array().unwrap().iter().map(describe));
        acls.sort();
        acls
    }

    pub fn without_requests(hidden: &'static [i16], prepare: impl FnOnce(&ExternalClient)) -> Self {
        let (home, cluster) = (
            tempdir().unwrap(),
            Sandbox::start(SandboxOptions::default().plan(Plan::Open).set("super.users", "User:ANONYMOUS"))
                .unwrap(),
        );
        let (external, proxy) =
            (ExternalClient::at(cluster.bootstrap()), Proxy::to(cluster.bootstrap(), hidden));
        prepare(&external);
        let mut window = Window::open(home.path());
        window.start_adding_cluster("staging", cluster.bootstrap(), "PLAINTEXT", None);
        window.click("Advanced");
        window.fill("Address map", &format!("{} = {}", cluster.bootstrap(), proxy.address));
        window.click("Save");
        window.see("Saved staging");
        Self { window, external, proxy, cluster, home }
    }
}
