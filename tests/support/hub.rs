//! A running sandbox with a key.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::http::Client;
use super::process::{Serve, hubdeck, run};

pub struct Hub {
    pub serve: Serve,
    pub home: TempDir,
    status: Value,
    /// Has a key for the space `default`, or for `message-hub` after [`Self::message_hub`].
    pub api: Client,
    pub credentials: Value,
}

impl Hub {
    pub fn start(args: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), args)
    }

    /// With a key of the space `message-hub`.
    pub fn message_hub() -> Self {
        let mut hub = Self::start(&[]);
        hub.use_new_key("message-hub");
        hub
    }

    fn start_in(home: TempDir, args: &[&str]) -> Self {
        Self::of(Serve::start(home.path(), args), home)
    }

    pub fn of(serve: Serve, home: TempDir) -> Self {
        let mut hub =
            Self { serve, home, status: Value::Null, api: Client::of(""), credentials: Value::Null };
        hub.status = hub.json("status --json");
        hub.use_new_key("default");
        hub
    }

    fn use_new_key(&mut self, space: &str) {
        self.credentials = self.json(&format!("key create --space {space}"));
        self.api = self.without_key().with("X-Auth-Token", self.credential("api_key"));
    }

    pub fn kill_and_restart(self) -> Self {
        drop(self.serve);
        Self::start_in(self.home, &[])
    }

    /// Runs `hubdeck`. The arguments are separated by spaces.
    #[track_caller]
    pub fn run(&self, args: &str) -> String {
        run(hubdeck(self.home.path()).args(args.split(' ')), "").succeeded()
    }

    #[track_caller]
    pub fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.run(args)).unwrap()
    }

    /// A field of `status --json`.
    pub fn address(&self, name: &str) -> &str {
        self.status[name].as_str().unwrap()
    }

    pub fn credential(&self, name: &str) -> &str {
        self.credentials[name].as_str().unwrap()
    }

    pub fn without_key(&self) -> Client {
        Client::of(self.address("http_url"))
    }

    pub fn registry(&self) -> Client {
        Client::of(self.address("schema_registry_url"))
    }

    /// Makes the space, and returns a key for it.
    pub fn new_space(&self, name: &str) -> String {
        self.run(&format!("space create {name}"));
        self.json(&format!("key create --space {name}"))["api_key"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn create(&self, topic: &str, partitions: u32) {
        self.api.send("POST /admin/topics", json!({"name": topic, "partitions": partitions})).json(202);
    }

    #[track_caller]
    pub fn produce(&self, topic: &str, partition: u32, values: &[&str]) {
        let records =
            Vec::from_iter(values.iter().map(|value| json!({"value": BASE64_STANDARD.encode(value)})));
        self.api
            .send(&format!("POST /topics/{topic}/partitions/{partition}"), json!({"records": records}))
            .json(200);
    }
}

/// The values of a read's records.
pub fn values(records: &Value) -> Vec<String> {
    let decode = |record: &Value| BASE64_STANDARD.decode(record["value"].as_str().unwrap()).unwrap();
    records.as_array().unwrap().iter().map(|record| String::from_utf8(decode(record)).unwrap()).collect()
}
