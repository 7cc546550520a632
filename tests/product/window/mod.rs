//! The real window code against the real broker.

mod admin;
mod clusters;
mod faults;
mod leaving;
mod messages;
mod pictures;
mod sandbox;
mod topics;
mod welcome;

use std::path::Path;
use std::sync::Arc;

use hubdeck::ui::{KeyringError, SecretStore};
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use secrecy::SecretString;

use crate::support::PATIENCE;
use crate::support::app::Window;

struct NoKeyring;

impl SecretStore for NoKeyring {
    fn get(&self, _: &str) -> Result<Option<SecretString>, KeyringError> {
        Err(KeyringError("This system has no keyring".into()))
    }

    fn set(&self, name: &str, _: &SecretString) -> Result<(), KeyringError> {
        self.get(name).map(drop)
    }

    fn remove(&self, _: &str) -> Result<(), KeyringError> {
        Ok(())
    }
}

impl Window {
    /// With its sandbox on a free port, and no keyring.
    fn open(home: &Path) -> Self {
        Self::open_with(home, Arc::new(NoKeyring), |options| options.port(0))
    }

    /// With the plain port under Message Hub's rules.
    fn open_on_message_hub(home: &Path) -> Self {
        Self::open_with(home, Arc::new(NoKeyring), |options| options.port(0).plan(hubdeck::Plan::MessageHub))
    }

    /// As the title bar's button does. Returns whether the window asks first.
    fn is_closing_held_back(&mut self) -> bool {
        let viewport = self.0.input_mut().viewports.entry(egui::ViewportId::ROOT).or_default();
        viewport.events.push(egui::ViewportEvent::Close);
        self.0.step();
        self.0.input_mut().viewports.values_mut().for_each(|viewport| viewport.events.clear());
        self.0.output().viewport_output[&egui::ViewportId::ROOT]
            .commands
            .contains(&egui::ViewportCommand::CancelClose)
    }

    /// As when the person closes it, and not as when the process is killed.
    fn close(mut self) {
        eframe::App::on_exit(self.0.state_mut(), None);
    }

    /// The sandbox's, from the status bar.
    pub(crate) fn address(&mut self) -> String {
        self.see("Sandbox running");
        self.see("127.0.0.1:")
    }
}

/// Somebody's own program. It stays connected for as long as it lives.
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
        self.0.flush(PATIENCE).unwrap();
    }
}

const SOME_TIME: i64 = 1_700_000_000_000;
