//! Connectors and their tasks, as they are now.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::config::ConnectorConfig;
use super::rest::path_of;
use super::{CLASS, ConnectClient};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::stack_trace::{StackTrace, short_class_name};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Connector {
    pub name: String,
    /// `source` or `sink`.
    #[serde(rename = "type")]
    pub kind: String,
    pub class: String,
    #[serde(flatten)]
    pub instance: Instance,
    pub tasks: Vec<Instance>,
}

/// A connector or one of its tasks, on a worker.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Instance {
    /// A task's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<i32>,
    /// Such as `RUNNING`, `PAUSED`, `STOPPED` or `FAILED`.
    pub state: String,
    pub worker_id: Option<String>,
    pub trace: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ConnectorDetail {
    #[serde(flatten)]
    pub connector: Connector,
    /// Its secrets are masked.
    pub config: ConnectorConfig,
    /// Those that it has used, and those that its config names.
    pub topics: Vec<String>,
    /// A sink's consumer group.
    pub group: Option<String>,
    pub dead_letter_topic: Option<String>,
}

#[derive(Deserialize)]
struct Expanded {
    status: Option<Status>,
    info: Option<Info>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    connector: Instance,
    tasks: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info {
    config: BTreeMap<String, Option<String>>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
struct ActiveTopics {
    topics: Vec<String>,
}

impl Info {
    fn config(&self) -> ConnectorConfig {
        self.config.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect()
    }
}

impl Instance {
    pub fn has_failed(&self) -> bool {
        self.state == "FAILED"
    }

    /// The root cause, on one line.
    pub fn cause(&self) -> Option<String> {
        let trace = StackTrace::parse(self.trace.as_deref()?);
        let root = trace.root_cause()?;
        let parts = [short_class_name(&root.class)].into_iter().chain(root.message.lines().next());
        Some(Vec::from_iter(parts).join(": "))
    }
}

impl Connector {
    pub fn failed(&self) -> impl Iterator<Item = &Instance> {
        [&self.instance].into_iter().chain(&self.tasks).filter(|instance| instance.has_failed())
    }

    pub fn describe_tasks(&self) -> String {
        let running = self.tasks.iter().filter(|task| task.state == "RUNNING").count();
        format!("{running} of {} running", self.tasks.len())
    }

    pub fn describe_failure(&self) -> Option<String> {
        let cause =
            self.failed().next()?.cause().map(|cause| format!(" The cause is {cause}")).unwrap_or_default();
        let what = match self.failed().count() {
            _ if self.instance.has_failed() => "The connector has".to_owned(),
            1 => format!("Task {} has", self.failed().next()?.id.unwrap_or(0)),
            count => format!("Each of {count} tasks has"),
        };
        Some(format!("{what} failed, and stays down until it is restarted.{cause}"))
    }
}

impl ConnectClient {
    /// Sorted by name.
    pub fn connectors(&self) -> Result<Vec<Connector>, ClusterError> {
        let listed = self.get::<BTreeMap<String, Expanded>>("connectors?expand=status&expand=info");
        let listed = listed
            .map_err(|error| if error.kind == ErrorKind::Missing { self.not_a_worker() } else { error })?;
        Ok(listed
            .into_iter()
            .map(|(name, one)| self.connector_from(name, one.status, &one.info.unwrap_or_default()))
            .collect())
    }

    fn connector_from(&self, name: String, status: Option<Status>, info: &Info) -> Connector {
        // A connector that has just been created has no status yet.
        let new = || Status {
            connector: Instance { state: "UNASSIGNED".to_owned(), ..Instance::default() },
            tasks: Vec::new(),
        };
        let (Status { connector: mut instance, mut tasks }, config) =
            (status.unwrap_or_else(new), info.config());
        let traces = Vec::from_iter(
            [&mut instance].into_iter().chain(&mut tasks).flat_map(|instance| &mut instance.trace),
        );
        if !traces.is_empty() {
            let secrets = self.secret_names(&config);
            traces.into_iter().for_each(|trace| *trace = secrets.scrub(&config, trace));
        }
        let (kind, class) =
            (info.kind.clone().unwrap_or_default(), config.get(CLASS).cloned().unwrap_or_default());
        Connector { name, kind, class, instance, tasks }
    }

    fn info(&self, name: &str) -> Result<Info, ClusterError> {
        self.get(&path_of(name, "")).map_err(|error| match error.kind {
            ErrorKind::Missing => ClusterError::new(
                ErrorKind::Missing,
                format!("There is no connector {name} at {}.", self.url()),
            ),
            _ => error,
        })
    }

    /// With its secrets.
    pub(super) fn raw_config(&self, name: &str) -> Result<ConnectorConfig, ClusterError> {
        Ok(self.info(name)?.config())
    }

    pub fn connector(&self, name: &str) -> Result<ConnectorDetail, ClusterError> {
        let info = self.info(name)?;
        let status = match self.get(&path_of(name, "/status")) {
            Err(error) if error.kind == ErrorKind::Missing => None,
            status => Some(status?),
        };
        let (connector, config) = (self.connector_from(name.to_owned(), status, &info), info.config());
        // A worker can have the tracking of topics turned off.
        let active =
            self.get::<BTreeMap<String, ActiveTopics>>(&path_of(name, "/topics")).unwrap_or_default();
        let named = ["topics", "topic", "kafka.topic"]
            .into_iter()
            .filter_map(|key| config.get(key))
            .flat_map(|topics| topics.split(','));
        let mut topics = Vec::from_iter(
            active
                .into_values()
                .flat_map(|active| active.topics)
                .chain(named.map(|topic| topic.trim().to_owned())),
        );
        topics.retain(|topic| !topic.is_empty());
        topics.sort();
        topics.dedup();
        let given = |key: &str| config.get(key).filter(|value| !value.is_empty()).cloned();
        Ok(ConnectorDetail {
            group: (connector.kind == "sink")
                .then(|| given("consumer.override.group.id").unwrap_or(format!("connect-{name}"))),
            dead_letter_topic: given("errors.deadletterqueue.topic.name"),
            config: self.secret_names(&config).masked(&config),
            connector,
            topics,
        })
    }
}
