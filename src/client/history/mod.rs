//! Every change made from this computer, and what it takes to undo it. It holds no secret.
//!
//! An entry is written before its change is sent and completed afterwards, so that a process that
//! ends in between still leaves the old values behind.

mod undo;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use undo::{
    Assignment, ConfigRecord, ConnectorBefore, ConnectorRecord, OffsetRecord, OffsetsRecord, QuotaRecord,
    SchemaSettingRecord, Undo,
};

use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::control::DEFAULT_SPACE;
use crate::common::files::{Document, Home};
use crate::common::limits::HISTORY_ENTRIES_MAX;

/// The content of `history.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// Oldest first.
    pub changes: Vec<HistoryEntry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub id: Uuid,
    pub time_ms: i64,
    /// The connection's name at the time.
    pub cluster: String,
    pub cluster_id: Option<String>,
    /// The change was made to a space of the sandbox, which only its name tells from the other spaces.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_local: bool,
    pub summary: String,
    #[serde(flatten)]
    pub undo: Undo,
    /// The entry that this change reversed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<Uuid>,
    /// The change was begun, and it is not known how much of it took effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unconfirmed: bool,
}

pub fn short_id(id: Uuid) -> String {
    id.simple().to_string()[..8].to_owned()
}

impl HistoryEntry {
    /// What `hubdeck history undo` is given.
    pub fn short_id(&self) -> String {
        short_id(self.id)
    }

    /// `cluster_id` is the id that the cluster has now. The sandbox's spaces share one.
    pub fn was_made_on(&self, cluster: &Cluster, cluster_id: Option<&str>) -> bool {
        let id_is_enough = self.cluster_id.is_some() && !self.is_local && !cluster.capabilities().is_local;
        self.cluster_id.as_deref() == cluster_id && (id_is_enough || self.cluster == cluster.name())
    }
}

impl History {
    fn document(home: &Home) -> Document<Self> {
        Document::at(home.settings_dir.join("history.json"))
    }

    pub fn read(home: &Home) -> Result<Self, String> {
        let mut history = Self::document(home).read().map_err(|error| error.to_string())?;
        // Format 1 has this name for the default space. No connection may have it.
        for entry in history.changes.iter_mut().filter(|entry| entry.cluster == "Sandbox" && !entry.is_local)
        {
            (entry.cluster, entry.is_local) = (DEFAULT_SPACE.to_owned(), true);
        }
        Ok(history)
    }

    /// For each change that is undone now, the entry that undid it. An undo that was itself undone does not
    /// count, and neither does one that may not have taken effect.
    pub fn undone(&self) -> HashMap<Uuid, &HistoryEntry> {
        let mut undone = HashMap::new();
        for entry in self.changes.iter().rev().filter(|entry| !entry.is_unconfirmed) {
            if let Some(original) = entry.undoes.filter(|_| !undone.contains_key(&entry.id)) {
                undone.entry(original).or_insert(entry);
            }
        }
        undone
    }

    /// Call this before the change is sent. `intent` completes the sentence "Started to". Blocks.
    ///
    /// A history that cannot be written does not stop the change: the entry reports that when it ends.
    pub fn begin(
        home: &Home,
        cluster: &Cluster,
        intent: &str,
        undo: Undo,
        undoes: Option<Uuid>,
    ) -> Result<OpenEntry, ClusterError> {
        // The entry is matched to its cluster by the id, which is known only after a first request.
        if cluster.id().is_none() {
            cluster.list_brokers()?;
        }
        let change = HistoryEntry {
            id: Uuid::new_v4(),
            time_ms: jiff::Timestamp::now().as_millisecond(),
            cluster: cluster.access().connection.name.clone(),
            cluster_id: cluster.id(),
            is_local: cluster.capabilities().is_local,
            summary: format!("Started to {intent}"),
            undo,
            undoes,
            is_unconfirmed: true,
        };
        let document = Self::document(home);
        if let Err(error) = document.update(|history| history.changes.push(change.clone())) {
            tracing::debug!("the history was not written before a change: {error}");
        }
        Ok(OpenEntry { document, change })
    }
}

/// The entry of a change that is under way. If it is dropped, it stays in the history as unconfirmed.
#[must_use]
pub struct OpenEntry {
    document: Document<History>,
    change: HistoryEntry,
}

impl OpenEntry {
    /// Replaces the intent with what happened. The failure is a warning to show.
    pub fn finish(self, summary: String, undo: Undo, is_unconfirmed: bool) -> Result<(), String> {
        let change = HistoryEntry { summary, undo, is_unconfirmed, ..self.change };
        let written = self.document.update(|History { changes }| {
            match changes.iter_mut().rfind(|known| known.id == change.id) {
                Some(known) => *known = change,
                None => changes.push(change),
            }
            changes.drain(..changes.len().saturating_sub(HISTORY_ENTRIES_MAX));
        });
        written
            .map(drop)
            .map_err(|error| format!("The outcome of this change could not be saved in History: {error}"))
    }

    /// Removes the entry of a change that is known to have changed nothing.
    pub fn withdraw(self) {
        let written =
            self.document.update(|history| history.changes.retain(|known| known.id != self.change.id));
        if let Err(error) = written {
            tracing::debug!("a refused change was not removed from the history: {error}");
        }
    }
}
