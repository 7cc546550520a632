//! The three nodes. The tests share them, and they stop soon after the last has let go.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rdkafka::admin::{NewTopic, TopicReplication};
use tempfile::TempDir;

pub use crate::cluster::Cluster;
use crate::support::external_client::ExternalClient;
use crate::support::window::Window;

/// Long enough for the next test to start.
const LINGER: Duration = Duration::from_secs(5);

impl Cluster {
    pub fn shared() -> Arc<Self> {
        static RUNNING: Mutex<Weak<Cluster>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().expect("the cluster did not start for an earlier test");
        let cluster = running.upgrade().unwrap_or_else(|| {
            let cluster = Arc::new(Self::with_every_node().with_node_3_stopped());
            let keeper = cluster.clone();
            std::thread::spawn(move || {
                let mut idle = Duration::ZERO;
                while idle < LINGER {
                    std::thread::sleep(LINGER / 50);
                    idle = if Arc::strong_count(&keeper) > 1 { Duration::ZERO } else { idle + LINGER / 50 };
                }
            });
            cluster
        });
        *running = Arc::downgrade(&cluster);
        cluster
    }

    fn with_node_3_stopped(mut self) -> Self {
        self.open.pop();
        // What the stop leaves without a leader, or a copy short.
        let external = self.external();
        external.create_all(&[
            NewTopic::new("spread", 3, TopicReplication::Variable(&[&[1], &[2], &[3]])),
            NewTopic::new("copied", 1, TopicReplication::Fixed(3)),
        ]);
        let unread: Vec<_> =
            (0..40).map(|number| (0, 2, if number == 10 { "the next one" } else { "another" })).collect();
        external.send("spread", &[&unread[..], &[(1, 2, "read"), (2, 2, "out of reach")]].concat());
        external.commit("most-behind", "spread", &[10, 1, 0]);
        external.commit("almost-done", "spread", &[39, 1]);
        self.stop_node_3();
        self
    }

    pub fn external(&self) -> ExternalClient {
        ExternalClient::at(&self.open.join(","))
    }

    /// Fills the form for a SASL_SSL connection, as alice unless the caller changes that.
    pub fn start_adding(&self, window: &mut Window, name: &str, login: Option<(&str, &str)>) {
        window.start_adding_cluster(name, &self.sasl, "SASL_SSL", login);
        window.click("Certificates");
        window.fill("CA file", &self.file("ca.pem"));
        window.click("Cluster");
    }

    /// A window that has logged in as alice.
    pub fn window(&self) -> (Window, TempDir) {
        let home = tempfile::tempdir().unwrap();
        let mut window = super::open(home.path());
        self.start_adding(&mut window, "production", Some(("PLAIN", &self.password)));
        window.click("Save");
        window.see("Saved production");
        window.see("Filter topics");
        (window, home)
    }
}
