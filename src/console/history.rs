//! Every change made from this computer, and what it takes to undo a config's. It holds no secret.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::forms::{ConfigDraft, Edit};
use super::{Console, Level, Proposal};
use crate::cluster::{Cluster, Resource};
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

    /// Blocks.
    pub fn record(
        home: &Home,
        cluster: &Cluster,
        summary: &str,
        configs: Vec<ConfigRecord>,
    ) -> Result<(), String> {
        let access = cluster.access();
        let change = Change {
            id: Uuid::new_v4(),
            time_ms: jiff::Timestamp::now().as_millisecond(),
            cluster: access.connection.name.clone(),
            cluster_id: cluster.id(),
            summary: summary.to_owned(),
            configs,
        };
        let recorded = Self::document(home).update(|history| {
            history.changes.push(change);
            history.changes.drain(..history.changes.len().saturating_sub(HISTORY_ENTRIES_MAX));
        });
        recorded.map(drop).map_err(|error| format!("The change was made, but is not in the history: {error}"))
    }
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
