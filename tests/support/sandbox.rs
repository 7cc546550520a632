//! `hubdeck serve` in a temporary home folder, and commands that run against it.

use std::path::{Path, PathBuf};

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::process::{Finished, Serve, hubdeck, run};

pub struct TestSandbox {
    pub serve: Serve,
    pub home: TempDir,
}

impl TestSandbox {
    pub fn start(args: &[&str]) -> Self {
        let home = tempdir().unwrap();
        Self { serve: Serve::start(home.path(), args), home }
    }

    /// The words of `line` are the arguments.
    pub fn try_run(&self, line: &str) -> Finished {
        self.run_with_input(line, "")
    }

    pub fn run_with_input(&self, line: &str, input: &str) -> Finished {
        let (home, mut command) = (self.home.path(), hubdeck(self.home.path()));
        // A session bus that does not exist, so that the developer's keyring is never touched.
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", home.display()));
        run(command.current_dir(home).args(line.split_whitespace()), input)
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.try_run(line).succeeded()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line)).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, words: &str) {
        let finished = self.try_run(line);
        assert!(finished.code == Some(1) && finished.stderr.contains(words), "{finished:?}");
    }

    pub fn address(&self, field: &str) -> String {
        self.json("status --json")[field].as_str().unwrap().to_owned()
    }

    pub fn file(&self, name: &str, content: &str) -> PathBuf {
        std::fs::write(self.home.path().join(name), content).unwrap();
        self.home.path().join(name)
    }

    /// `topic` may be followed by further arguments, here and below.
    pub fn produce(&self, topic: &str, records: impl IntoIterator<Item = Value>) {
        self.file(
            "records.jsonl",
            &records.into_iter().map(|record| format!("{record}\n")).collect::<String>(),
        );
        self.run(&format!("produce {topic} --file records.jsonl --exact"));
    }

    /// All records, sorted by partition and offset.
    pub fn records(&self, topic: &str) -> Vec<Value> {
        let lines = self.run(&format!("browse {topic} --all"));
        let mut records: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        records.sort_by_key(|record| (record["partition"].as_i64(), record["offset"].as_i64()));
        records
    }
}

/// The topics that librdkafka sees with these exported settings, or `None` if it cannot log in.
pub fn topics_with(
    settings: &Path,
    further: &[(&str, &str)],
    limit: std::time::Duration,
) -> Option<Vec<String>> {
    let (mut config, text) = (ClientConfig::new(), std::fs::read_to_string(settings).unwrap());
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')).chain(further.iter().copied()) {
        config.set(name, value);
    }
    let metadata = config.create::<BaseConsumer>().unwrap().fetch_metadata(None, limit).ok()?;
    Some(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
}
