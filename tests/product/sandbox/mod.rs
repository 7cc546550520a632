//! The sandbox's own commands, against `hubdeck serve` and with librdkafka as the application.

mod copy;
mod damage;
mod first_spaces;
mod listeners;
mod released;
mod spaces;
mod tools;

use std::path::{Path, PathBuf};

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::support::process::{Finished, Serve, hubdeck, run};

struct Desk {
    serve: Serve,
    home: TempDir,
}

impl Desk {
    fn start(args: &[&str]) -> Self {
        let home = tempdir().unwrap();
        Self { serve: Serve::start(home.path(), args), home }
    }

    /// The words of `line` are the arguments.
    fn try_run(&self, line: &str) -> Finished {
        run(hubdeck(self.home.path()).current_dir(self.home.path()).args(line.split_whitespace()), "")
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.try_run(line).succeeded()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line)).unwrap()
    }

    #[track_caller]
    fn fails(&self, line: &str, words: &str) {
        let finished = self.try_run(line);
        assert!(finished.code == Some(1) && finished.stderr.contains(words), "{finished:?}");
    }

    fn address(&self, field: &str) -> String {
        self.json("status --json")[field].as_str().unwrap().to_owned()
    }

    fn file(&self, name: &str, content: &str) -> PathBuf {
        std::fs::write(self.home.path().join(name), content).unwrap();
        self.home.path().join(name)
    }

    /// `topic` may be followed by further arguments, here and below.
    fn produce(&self, topic: &str, records: impl IntoIterator<Item = Value>) {
        self.file(
            "records.jsonl",
            &records.into_iter().map(|record| format!("{record}\n")).collect::<String>(),
        );
        self.run(&format!("produce {topic} --file records.jsonl --exact"));
    }

    /// By partition and offset.
    fn records(&self, topic: &str) -> Vec<Value> {
        let lines = self.run(&format!("browse {topic} --all"));
        let mut records: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        records.sort_by_key(|record| (record["partition"].as_i64(), record["offset"].as_i64()));
        records
    }
}

/// What a librdkafka client with these exported settings sees, or `None` if it cannot get in.
fn topics_with(
    settings: &Path,
    further: &[(&str, &str)],
    patience: std::time::Duration,
) -> Option<Vec<String>> {
    let (mut config, text) = (ClientConfig::new(), std::fs::read_to_string(settings).unwrap());
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')).chain(further.iter().copied()) {
        config.set(name, value);
    }
    let metadata = config.create::<BaseConsumer>().unwrap().fetch_metadata(None, patience).ok()?;
    Some(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
}
