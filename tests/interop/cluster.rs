//! Three Apache Kafka nodes with the authorizer.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::tools::provided;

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
    /// A cluster for one test alone.
    pub fn with_every_node() -> Self {
        Self::with_properties(&[])
    }

    pub fn with_properties(properties: &[&str]) -> Self {
        provided("HUBDECK_TEST_CLASSPATH");
        let dir = tempfile::tempdir_in(provided("HOME")).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/cluster.sh");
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

    pub fn stop_node_3(&mut self) {
        writeln!(self.script.stdin.as_mut().unwrap()).unwrap();
        let answer = BufReader::new(self.script.stdout.as_mut().unwrap()).lines().next();
        assert_eq!(answer.unwrap().unwrap(), "stopped");
    }

    pub fn file(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.script.wait();
    }
}
