//! One Apache Kafka node with the authorizer on, for tests that need its ACLs and groups to themselves.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::external_client::ExternalClient;
use crate::support::process::{Finished, hubdeck, run};
use crate::support::window::Window;
use crate::tools::{java_command, provided};

pub struct Node {
    script: Child,
    /// No login, and every permission.
    pub open: String,
    sasl: String,
    password: String,
    dir: TempDir,
    _turn: MutexGuard<'static, ()>,
}

/// A Java program in a group. It leaves the group when this is dropped.
pub struct Member(Child);

impl Node {
    /// One at a time, to spare the machine.
    pub fn start() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let dir = tempfile::tempdir_in(provided("HOME")).unwrap();
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/window/node.sh"));
        let mut script =
            command.arg(dir.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(script.stdout.take().unwrap()).lines().next();
        let words =
            Vec::from_iter(line.expect("the node did not start").unwrap().split(' ').map(str::to_owned));
        let [open, sasl, password] = words.try_into().unwrap();
        Self { script, open, sasl, password, dir, _turn: turn }
    }

    pub fn external(&self) -> ExternalClient {
        ExternalClient::at(&self.open)
    }

    /// `group_type` is `share` or `streams`.
    pub fn join(&self, group_type: &str, group: &str, topic: &str) -> Member {
        let mut command = java_command("NewGroups");
        command.args([group_type, &self.open, group, topic]).stdin(Stdio::piped()).stdout(Stdio::null());
        Member(command.spawn().unwrap())
    }

    /// With every permission.
    pub fn window(&self) -> Window {
        let mut window = super::open(&self.dir.path().join("admin"));
        window.start_adding_cluster("production", &self.open, "PLAINTEXT", None);
        window.click("Save");
        window.see("Saved production");
        window
    }

    /// With every permission.
    pub fn command(&self, words: &str) -> Finished {
        run(hubdeck(&self.dir.path().join("admin")).args(words.split(' ')).args(["-b", &self.open]), "")
    }

    pub fn json_of(&self, words: &str) -> Value {
        serde_json::from_str(&self.command(&format!("{words} --json")).stdout).unwrap_or_default()
    }

    /// As alice, who has only the permissions that the test gives her.
    pub fn window_of_alice(&self) -> Window {
        let mut window = super::open(&self.dir.path().join("alice"));
        window.start_adding_cluster("restricted", &self.sasl, "SASL_SSL", Some(("PLAIN", &self.password)));
        window.click("Certificates");
        window.fill("CA file", &self.dir.path().join("ca.pem").display().to_string());
        window.click("Save");
        window.see("Saved restricted");
        window
    }

    /// Needs the connection that [`Self::window_of_alice`] saves.
    pub fn command_of_alice(&self, words: &str) -> Finished {
        run(hubdeck(&self.dir.path().join("alice")).args(words.split(' ')).args(["-c", "restricted"]), "")
    }
}

// Waiting closes the program's input first, which ends it.
impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.script.wait();
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
