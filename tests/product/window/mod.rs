//! The real window code against the real broker.

mod acls;
mod brokers;
mod cluster_file;
mod configs;
mod connection;
mod groups;
mod health;
mod history;
mod masking;
mod messages;
mod moves;
mod pictures;
mod sandbox;
mod schemas;
mod shell;
mod stats;
mod topics;
mod trace;
mod users;

use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::sandbox::TestSandbox;
use crate::support::timeout;
use crate::support::window::Window;

/// A window that has joined a running sandbox.
fn on_three_brokers() -> (Window, TestSandbox) {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    let mut window = Window::open(sandbox.home.path());
    window.see("Create topic…");
    (window, sandbox)
}

/// The user's own producer. It stays connected for as long as it lives.
struct Program(BaseProducer);

impl Program {
    fn connect(bootstrap: &str) -> Self {
        Self(
            ClientConfig::new()
                .set("bootstrap.servers", bootstrap)
                .set("client.id", "my-program")
                .create()
                .unwrap(),
        )
    }

    /// Each record is a partition, a timestamp and a value.
    fn send(&self, topic: &str, records: impl IntoIterator<Item = (i32, i64, Option<String>)>) {
        for (partition, timestamp, value) in records {
            let mut record = BaseRecord::<(), String>::to(topic).partition(partition).timestamp(timestamp);
            record.payload = value.as_ref();
            self.0.send(record).map_err(|(error, _)| error).unwrap();
        }
        self.0.flush(timeout()).unwrap();
    }
}

const SOME_TIME: i64 = 1_700_000_000_000;
