//! Every change made from this computer, and what it takes to undo a config's. It holds no secret.
//!
//! An entry is written before its change is sent and completed afterwards, so that a process that
//! ends in between still leaves the old values behind.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::forms::{ConfigDraft, Edit};
use super::{Console, Level, Proposal};
use crate::cluster::{Cluster, ClusterError, Resource, Trouble};
use crate::configs::units::count_of;
use crate::home::{Document, Home};
use crate::limits::HISTORY_ENTRIES_MAX;

/// The content of `history.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// Oldest first.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: Uuid,
    pub time_ms: i64,
    /// The connection's name at the time.
    pub cluster: String,
    pub cluster_id: Option<String>,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub configs: Vec<ConfigRecord>,
    /// The change was begun, and it is not known how much of it took effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unconfirmed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConfigRecord {
    pub resource: Resource,
    pub name: String,
    /// `None` is no override, here and below, unless it is a secret.
    pub before: Option<String>,
    pub after: Option<String>,
    #[serde(default)]
    pub is_secret: bool,
}

impl Change {
    /// Empty if nothing in it can be undone. A secret's old value was never known.
    pub fn undoing(&self) -> Vec<Proposal> {
        let records: Vec<&ConfigRecord> = self.configs.iter().filter(|record| !record.is_secret).collect();
        let proposal = |records: &[&ConfigRecord]| {
            let mut draft = ConfigDraft::default();
            for record in records {
                draft.put(&record.name, record.before.clone().map_or(Edit::Reset, Edit::Pin));
                draft.expect(&record.name, record.after.clone());
            }
            Proposal { resource: records[0].resource.clone(), draft }
        };
        records.chunk_by(|a, b| a.resource == b.resource).map(proposal).collect()
    }
}

impl History {
    fn document(home: &Home) -> Document<Self> {
        Document::at(home.settings_dir.join("history.json"))
    }

    pub fn read(home: &Home) -> Result<Self, String> {
        Self::document(home).read().map_err(|error| error.to_string())
    }

    /// Call this before the change is sent. `intent` completes the sentence "Started to". Blocks.
    ///
    /// A history that cannot be written does not stop the change: the entry reports that when it ends.
    pub fn begin(
        home: &Home,
        cluster: &Cluster,
        intent: &str,
        configs: Vec<ConfigRecord>,
    ) -> Result<OpenEntry, ClusterError> {
        cluster.check_writable()?;
        // The entry is matched to its cluster by the id, which is known only after a first request.
        if cluster.id().is_none() {
            cluster.list_brokers()?;
        }
        let change = Change {
            id: Uuid::new_v4(),
            time_ms: jiff::Timestamp::now().as_millisecond(),
            cluster: cluster.access().connection.name.clone(),
            cluster_id: cluster.id(),
            summary: format!("Started to {intent}"),
            configs,
            is_unconfirmed: true,
        };
        let document = Self::document(home);
        if let Err(error) = document.update(|history| history.changes.push(change.clone())) {
            tracing::debug!("the history was not written before a change: {error}");
        }
        Ok(OpenEntry { document, change })
    }

    pub fn begin_sending(home: &Home, cluster: &Cluster, topic: &str) -> Result<OpenEntry, ClusterError> {
        Self::begin(home, cluster, &format!("send messages to {topic}"), Vec::new())
    }
}

/// The entry of a change that is under way. If it is dropped, it stays in the history as unconfirmed.
#[must_use]
pub struct OpenEntry {
    document: Document<History>,
    change: Change,
}

impl OpenEntry {
    /// Replaces the intent with what happened. The failure is a warning to show.
    pub fn finish(
        self,
        summary: String,
        configs: Vec<ConfigRecord>,
        is_unconfirmed: bool,
    ) -> Result<(), String> {
        let change = Change { summary, configs, is_unconfirmed, ..self.change };
        let written = self.document.update(|History { changes }| {
            match changes.iter_mut().rfind(|known| known.id == change.id) {
                Some(known) => *known = change,
                None => changes.push(change),
            }
            changes.drain(..changes.len().saturating_sub(HISTORY_ENTRIES_MAX));
        });
        written
            .map(drop)
            .map_err(|error| format!("The history does not have the outcome of this change: {error}"))
    }

    /// Removes the entry of a change that is known to have changed nothing.
    pub fn withdraw(self) {
        let written =
            self.document.update(|history| history.changes.retain(|known| known.id != self.change.id));
        if let Err(error) = written {
            tracing::debug!("a refused change was not removed from the history: {error}");
        }
    }

    /// Records how many messages the cluster confirmed, and returns the sentence that says so.
    pub fn finish_sending(self, topic: &str, count: u64, failure: Option<&ClusterError>) -> String {
        let summary = format!("Sent {} to {topic}", count_of(count, "message"));
        if count == 0 && !failure.is_some_and(may_have_arrived) {
            self.withdraw();
        } else {
            self.finish_transfer(&summary, failure);
        }
        summary
    }

    /// The text of the failure is left out, since it may quote a message.
    pub fn finish_transfer(self, summary: &str, failure: Option<&ClusterError>) {
        let is_unconfirmed = failure.is_some_and(may_have_arrived);
        let ending = match failure {
            None => "",
            Some(_) if is_unconfirmed => ": then it failed, and more messages may have arrived",
            Some(_) => ": then it failed",
        };
        if let Err(problem) = self.finish(format!("{summary}{ending}"), Vec::new(), is_unconfirmed) {
            tracing::warn!("{problem}");
        }
    }
}

fn may_have_arrived(failure: &ClusterError) -> bool {
    failure.is_unsettled || failure.trouble == Trouble::Unreachable
}

impl Console {
    /// Whether it was made to the cluster in view. The sandbox's spaces share an id.
    pub fn was_made_here(&self, change: &Change) -> bool {
        let Some((client, listing)) = self.client().zip(self.listing()) else { return false };
        let is_same_name = client.access().connection.name == change.cluster;
        match (&change.cluster_id, self.connection(self.cluster_key)) {
            (Some(_), Some(_)) => change.cluster_id == listing.cluster_id,
            _ => is_same_name && change.cluster_id == listing.cluster_id,
        }
    }

    pub(super) fn load_history(&mut self) {
        let home = self.home.clone();
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = History::read(&home);
            reporter.report(move |console| {
                console.history = Some(outcome.unwrap_or_else(|problem| {
                    console.notify(Level::Error, problem);
                    History::default()
                }))
            });
        });
    }
}
