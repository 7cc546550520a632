//! A sandbox and its commands at the trace log level. All their output is kept, and searched for secrets.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tempfile::TempDir;

use super::process::{Finished, Running, hubdeck, run};
use super::wait_for;

pub struct TracedSandbox {
    serve: Running,
    /// Holds the home folder, the folder for temporary files, and the logs.
    root: TempDir,
    /// What `key create --save` wrote: the one place where the key belongs.
    pub exported: TempDir,
    pub status: Value,
    pub user: String,
    pub password: String,
}

impl TracedSandbox {
    pub fn start() -> Self {
        let (root, exported) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let log = File::create(root.path().join("serve.log")).unwrap();
        let mut serve = command(root.path(), "serve --port 0");
        let serve = Running(serve.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        let status = run(&mut command(root.path(), "status --json --wait 60s"), "").succeeded();
        let created = run(command(root.path(), "key create --save").arg(exported.path()), "");
        std::fs::write(root.path().join("key.log"), &created.stderr).unwrap();
        let key: Value = serde_json::from_str(&created.succeeded()).unwrap();
        let [user, password] = ["user", "password"].map(|name| key[name].as_str().unwrap().to_owned());
        Self { serve, root, exported, status: serde_json::from_str(&status).unwrap(), user, password }
    }

    /// In the folder of the exported files. Its output is searched too.
    pub fn run(&self, args: &str, input: &str) -> Finished {
        let finished = run(command(self.root.path(), args).current_dir(self.exported.path()), input);
        let log = self.root.path().join(format!("command-{}.log", fastrand::u64(..)));
        std::fs::write(log, format!("{args}\n{}{}", finished.stdout, finished.stderr)).unwrap();
        finished
    }

    /// Searches while the sandbox runs and again after it has stopped, also for the `wrong` passwords tried.
    pub fn assert_nothing_leaked(mut self, wrong: &[&str]) {
        let secrets = [&[self.password.as_str()], wrong].concat();
        assert!(!leaks(self.exported.path(), &secrets).is_empty(), "the search finds nothing at all");
        assert_eq!(leaks(self.root.path(), &secrets), [""; 0]);
        self.run("stop", "").succeeded();
        wait_for("the sandbox to stop", || self.serve.0.try_wait().unwrap());
        assert!(std::fs::read_to_string(self.root.path().join("serve.log")).unwrap().contains("TRACE"));
        assert_eq!(leaks(self.root.path(), &secrets), [""; 0]);
    }
}

fn command(root: &Path, args: &str) -> Command {
    let mut command = hubdeck(&root.join("home"));
    command.args(args.split(' ')).env("RUST_LOG", "trace").env("TMPDIR", root);
    command
}

/// The secret as text, hex, a list of bytes, and base64 at each of its three alignments.
fn spellings(secret: &str) -> Vec<String> {
    let base64 = (0..3).map(|skipped| BASE64_STANDARD.encode(&secret[skipped..skipped + 24]));
    let hex = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let list = format!("{:?}", secret.as_bytes()).replace(['[', ']'], "");
    base64.chain([secret.to_owned(), hex, list]).collect()
}

fn files(dir: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The file and the line of each leak.
fn leaks(dir: &Path, secrets: &[&str]) -> Vec<String> {
    let spellings = Vec::from_iter(secrets.iter().flat_map(|secret| spellings(secret)));
    let mut found = Vec::new();
    for path in files(dir) {
        let content = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
        let lines = content.lines().filter(|line| spellings.iter().any(|spelling| line.contains(spelling)));
        found.extend(lines.map(|line| format!("{}: {line}", path.display())));
    }
    found
}
