//! Pausing, resuming, stopping, restarting and deleting a connector.

use ureq::http::Method;

use super::rest::path_of;
use super::{ConnectClient, ConnectorDetail, MASK};
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::{ConnectorBefore, Undo};
use crate::client::kafka::{Cluster, Retry};
use crate::common::limits::REQUEST_TIMEOUT;
use crate::common::units::{capitalized, count_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Pause,
    Resume,
    Stop,
    RestartFailed,
    RestartAll,
    Delete,
}

impl Order {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Stop => "stop",
            Self::RestartFailed | Self::RestartAll => "restart",
            Self::Delete => "delete",
        }
    }

    fn goal(self) -> Option<&'static str> {
        match self {
            Self::Pause => Some("PAUSED"),
            Self::Resume => Some("RUNNING"),
            Self::Stop => Some("STOPPED"),
            _ => None,
        }
    }

    pub(super) fn reaching(state: &str) -> Self {
        [Self::Pause, Self::Stop]
            .into_iter()
            .find(|order| order.goal() == Some(state))
            .unwrap_or(Self::Resume)
    }
}

pub struct ConnectorOrder {
    connect: ConnectClient,
    before: ConnectorDetail,
    order: Order,
}

impl ConnectorOrder {
    pub fn plan(connect: ConnectClient, name: String, order: Order) -> Result<Self, ClusterError> {
        Ok(Self { before: connect.connector(&name)?, connect, order })
    }

    fn name(&self) -> &str {
        &self.before.connector.name
    }

    /// Connect answers before it has acted, and the next command may depend on the new state.
    fn wait_for(&self, goal: &str) -> bool {
        let mut retry = Retry::for_up_to(REQUEST_TIMEOUT);
        loop {
            let now = self.connect.connector(self.name()).map(|detail| detail.connector);
            let is_there = now.is_ok_and(|now| {
                now.instance.state == goal && (self.order != Order::Stop || now.tasks.is_empty())
            });
            if is_there || !retry.wait() {
                return is_there;
            }
        }
    }
}

impl Change for ConnectorOrder {
    fn describe(&self) -> String {
        format!("{} the connector {}", self.order.verb(), self.name())
    }

    fn question(&self) -> Option<String> {
        Some(format!("{} {}?", capitalized(self.order.verb()), self.name()))
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let (name, connector) = (self.name(), &self.before.connector);
        let (tasks, state) = (count_of(connector.tasks.len(), "task"), connector.instance.state.as_str());
        let failed = connector.failed().map(|one| {
            let label = one.id.map_or("The connector".to_owned(), |id| format!("Task {id}"));
            format!("{label}: {}", one.cause().unwrap_or("failed".to_owned()))
        });
        let mut preview = Preview::new(match self.order {
            _ if self.order.goal() == Some(state) => {
                return Ok(Preview::of_nothing(format!("{name} is already {}", state.to_lowercase())));
            }
            Order::RestartFailed if connector.failed().count() == 0 => {
                return Ok(Preview::of_nothing(format!("Neither {name} nor any of its tasks has failed")));
            }
            Order::Pause => {
                format!("This pauses {name} and its {tasks}. No records are copied until it is resumed.")
            }
            Order::Resume => format!("This resumes {name}, which goes on from its offsets."),
            Order::Stop => {
                format!("This stops {name} and shuts down its {tasks}. Its config and offsets are kept.")
            }
            Order::RestartFailed => format!("This restarts what has failed in {name}:"),
            Order::RestartAll => format!("This restarts {name} and its {tasks}."),
            Order::Delete => format!(
                "This deletes the connector {name} from {}. Its topics and offsets are kept.",
                self.connect.url()
            ),
        });
        preview.details.extend(failed.filter(|_| self.order == Order::RestartFailed));
        let is_final = self.order == Order::Delete && !self.undo().is_possible();
        preview.warnings.extend(is_final.then(|| {
            "Its config has secrets, which History does not keep, so this cannot be undone.".to_owned()
        }));
        Ok(preview)
    }

    fn prepare(&mut self, _: &Cluster) -> Result<(), ClusterError> {
        self.before = self.connect.connector(self.name())?;
        Ok(())
    }

    fn send(&mut self, _: &Cluster) -> Result<String, ClusterError> {
        let (method, rest, done) = match self.order {
            Order::Pause => (Method::PUT, "/pause", "Paused"),
            Order::Resume => (Method::PUT, "/resume", "Resumed"),
            Order::Stop => (Method::PUT, "/stop", "Stopped"),
            Order::RestartFailed => {
                (Method::POST, "/restart?includeTasks=true&onlyFailed=true", "Restarted what had failed in")
            }
            Order::RestartAll => (Method::POST, "/restart?includeTasks=true", "Restarted"),
            Order::Delete => (Method::DELETE, "", "Deleted"),
        };
        let reply =
            self.connect.call(method, &path_of(self.name(), rest), None).map_err(|error| {
                match error.kind {
                    ErrorKind::Missing if self.order == Order::Stop => ClusterError::new(
                        ErrorKind::NotOffered,
                        "Stopping a connector needs Kafka Connect 3.5 or later. Pause it instead.",
                    ),
                    _ => error,
                }
            })?;
        // Workers before Kafka 3.0 restart only the connector, and answer with nothing.
        let is_old = reply.is_empty() && rest.starts_with("/restart");
        for task in self
            .before
            .connector
            .tasks
            .iter()
            .filter(|task| is_old && (task.has_failed() || self.order == Order::RestartAll))
        {
            let path = path_of(self.name(), &format!("/tasks/{}/restart", task.id.unwrap_or(0)));
            self.connect.call(Method::POST, &path, None).map_err(ClusterError::unsettled)?;
        }
        Ok(match self.order.goal().is_none_or(|goal| self.wait_for(goal)) {
            true => format!("{done} the connector {}", self.name()),
            false => format!("Asked Connect to {}, which it has not done yet", self.describe()),
        })
    }

    fn undo(&self) -> Undo {
        let ConnectorDetail { connector, config, .. } = &self.before;
        let before = match self.order {
            Order::Delete => {
                config.values().all(|value| value != MASK).then(|| ConnectorBefore::Deleted(config.clone()))
            }
            order => order.goal().map(|_| ConnectorBefore::State(connector.instance.state.clone())),
        };
        self.connect.undo_of(self.name(), before)
    }
}
