//! How far a connector has copied, and starting it over.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::ConnectClient;
use super::rest::path_of;
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::{ConnectorBefore, Undo};
use crate::client::kafka::Cluster;
use crate::common::units::count_of;

/// A source's plug-in chooses what both look like.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConnectorOffset {
    pub partition: Value,
    pub offset: Value,
}

#[derive(Deserialize)]
struct Offsets {
    offsets: Vec<ConnectorOffset>,
}

impl ConnectorOffset {
    /// The partition and the offset, in words.
    pub fn texts(&self) -> [String; 2] {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let pairs = |value: &Value| match value.as_object() {
            Some(fields) => {
                Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}={}", plain(value))))
                    .join(", ")
            }
            None => plain(value),
        };
        match &self.partition["kafka_topic"] {
            Value::String(topic) => [
                format!("{topic}-{}", self.partition["kafka_partition"]),
                plain(&self.offset["kafka_offset"]),
            ],
            _ => [&self.partition, &self.offset].map(pairs),
        }
    }
}

impl ConnectClient {
    pub fn offsets(&self, name: &str) -> Result<Vec<ConnectorOffset>, ClusterError> {
        let mut offsets = match self.get::<Offsets>(&path_of(name, "/offsets")) {
            Err(error) if error.kind == ErrorKind::Missing => {
                self.raw_config(name)?;
                return Err(ClusterError::new(
                    ErrorKind::NotOffered,
                    "Showing a connector's offsets needs Kafka Connect 3.5 or later.",
                ));
            }
            found => found?.offsets,
        };
        offsets.sort_by_cached_key(|one| {
            (one.partition["kafka_topic"].to_string(), one.partition["kafka_partition"].as_i64(), one.texts())
        });
        Ok(offsets)
    }
}

pub struct ResetConnectorOffsets {
    connect: ConnectClient,
    name: String,
    before: Vec<ConnectorOffset>,
    /// `None` deletes them all.
    target: Option<Vec<ConnectorOffset>>,
}

impl ResetConnectorOffsets {
    /// `target` is what History has kept of earlier offsets.
    pub fn plan(connect: ConnectClient, name: String, target: Option<Value>) -> Result<Self, ClusterError> {
        let state = connect.connector(&name)?.connector.instance.state;
        if state != "STOPPED" {
            return Err(ClusterError::refused(format!(
                "{name} is {}, and Connect changes only the offsets of a stopped connector. Stop it first.",
                state.to_lowercase()
            )));
        }
        let target = target.map(serde_json::from_value).transpose().map_err(|error| {
            ClusterError::refused(format!("The offsets in History cannot be read: {error}"))
        })?;
        Ok(Self { before: connect.offsets(&name)?, connect, name, target })
    }
}

impl Change for ResetConnectorOffsets {
    fn describe(&self) -> String {
        format!(
            "{} the offsets of the connector {}",
            if self.target.is_some() { "restore" } else { "reset" },
            self.name
        )
    }

    fn question(&self) -> Option<String> {
        Some("Change these offsets?".to_owned())
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let (name, shown) = (&self.name, self.target.as_ref().unwrap_or(&self.before));
        if shown.is_empty() {
            return Ok(Preview::of_nothing(format!("{name} has no offsets")));
        }
        let (verb, warning) = match self.target {
            Some(_) => ("puts back", "When it is resumed, the connector goes on from these offsets."),
            None => (
                "deletes",
                "When it is resumed, the connector starts over, and so copies records a second time.",
            ),
        };
        Ok(Preview {
            details: shown.iter().map(|one| one.texts().join(": ")).collect(),
            warnings: vec![warning.to_owned()],
            ..Preview::new(format!("This {verb} {} of {name}:", count_of(shown.len(), "offset")))
        })
    }

    fn prepare(&mut self, _: &Cluster) -> Result<(), ClusterError> {
        self.before = self.connect.offsets(&self.name)?;
        Ok(())
    }

    fn send(&mut self, _: &Cluster) -> Result<String, ClusterError> {
        let (method, done) =
            if self.target.is_some() { (Method::PATCH, "Restored") } else { (Method::DELETE, "Reset") };
        let body = self.target.as_ref().map(|offsets| json!({"offsets": offsets}));
        let sent = self.connect.call(method, &path_of(&self.name, "/offsets"), body.as_ref());
        if let Err(error) = sent {
            let config = self.connect.raw_config(&self.name)?;
            return Err(self.connect.secret_names(&config).scrub_error(&config, error));
        }
        Ok(format!("{done} the offsets of the connector {}", self.name))
    }

    fn undo(&self) -> Undo {
        self.connect.undo_of(
            &self.name,
            (!self.before.is_empty()).then(|| ConnectorBefore::Offsets(json!(self.before))),
        )
    }
}
