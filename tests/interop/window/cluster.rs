//! The three nodes. The tests share them, and they stop soon after the last has let go.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rdkafka::admin::{NewTopic, TopicReplication};
use tempfile::TempDir;

use crate::support::external_client::ExternalClient;
use crate::support::window::Window;
use crate::tools::provided;

/// Long enough for the next test to start.
const LINGER: Duration = Duration::from_secs(5);

pub struct Cluster {
    script: Child,
    /// Of the nodes that run. No login, and every permission.
    pub open: Vec<String>,
    /// Of all three nodes, here and below.
    pub sasl: String,
    pub mutual_tls: String,
    /// Of node 1, by a name that only a test's jump host resolves. The other nodes advertise such names too.
    pub far: String,
    /// Of alice (PLAIN, every permission), bob (SCRAM, no permissions) and the stores.
    pub password: String,
    dir: TempDir,
}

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

    /// A cluster for one test alone.
    pub fn with_every_node() -> Self {
        Self::with_properties(&[])
    }

    pub fn with_properties(properties: &[&str]) -> Self {
        provided("HUBDECK_TEST_CLASSPATH");
        let dir = tempfile::tempdir_in(provided("HOME")).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/window/cluster.sh");
        let mut script = Command::new(script)
            .arg(dir.path())
            .args(properties)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut lines, log) =
            (BufReader::new(script.stdout.as_mut().unwrap()).lines(), dir.path().join("cluster.log"));
        let mut line =
            || lines.next().unwrap_or_else(|| panic!("{}", std::fs::read_to_string(&log).unwrap())).unwrap();
        let [open, sasl, mutual_tls] =
            [(); 3].map(|()| Vec::from_iter(line().split(' ').map(|port| format!("127.0.0.1:{port}"))));
        let far = format!("kafka-1.far.test:{}", line().split(' ').next().unwrap());
        let password = std::fs::read_to_string(dir.path().join("password")).unwrap();
        Self { script, open, far, sasl: sasl.join(","), mutual_tls: mutual_tls.join(","), password, dir }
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

    pub fn stop_node_3(&mut self) {
        writeln!(self.script.stdin.as_mut().unwrap()).unwrap();
        let answer = BufReader::new(self.script.stdout.as_mut().unwrap()).lines().next();
        assert_eq!(answer.unwrap().unwrap(), "stopped");
    }

    pub fn external(&self) -> ExternalClient {
        ExternalClient::at(&self.open.join(","))
    }

    pub fn file(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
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

impl Drop for Cluster {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.script.wait();
    }
}
