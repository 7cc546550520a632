//! The one path that every change to a cluster takes: preview, ask, apply, and record in History.

use crate::client::error::ClusterError;
use crate::client::history::{History, Undo};
use crate::client::kafka::Cluster;
use crate::common::files::Home;

/// A change to a cluster. The window and the command line ask in their own ways, and then call [`apply`].
pub trait Change {
    /// Completes the sentence "Started to". Details may follow a colon.
    fn describe(&self) -> String;

    /// What to ask before the change is applied. `None` if it destroys nothing.
    fn question(&self) -> Option<String>;

    /// Whether the preview is worth showing even when there is no question.
    fn is_always_previewed(&self) -> bool {
        false
    }

    /// Changes nothing, so a read-only connection allows it. Fails if the change cannot be applied.
    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError>;

    /// Reads whatever [`Self::undo`] needs. It runs just before History is written.
    fn prepare(&mut self, _cluster: &Cluster) -> Result<(), ClusterError> {
        Ok(())
    }

    /// Returns a sentence that says what was done. Only [`apply`] calls this.
    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError>;

    /// What it takes to put things back: as planned before [`Self::send`], and as it turned out afterwards.
    fn undo(&self) -> Undo {
        Undo::default()
    }

    /// The History entry that this change reverses.
    fn undoes(&self) -> Option<uuid::Uuid> {
        None
    }

    /// What History says about the outcome. `None` if nothing was changed.
    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        usual_history_text(&self.describe(), outcome)
    }
}

/// What a change would do, in sentences.
#[derive(Debug, Default, serde::Serialize)]
pub struct Preview {
    pub summary: String,
    /// A line for each config, offset or ACL that would change.
    pub details: Vec<String>,
    pub warnings: Vec<String>,
    /// The cluster is already as the change would leave it.
    pub changes_nothing: bool,
    /// The change may lock people out, so the user must type the cluster's name first.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_typed_name: bool,
}

impl Preview {
    pub fn new(summary: String) -> Self {
        Self { summary, ..Self::default() }
    }

    pub fn of_nothing(summary: String) -> Self {
        Self { changes_nothing: true, ..Self::new(summary) }
    }
}

pub fn usual_history_text(intent: &str, outcome: &Result<String, ClusterError>) -> Option<String> {
    match outcome {
        Ok(summary) => Some(summary.clone()),
        Err(error) => error.is_unsettled.then(|| format!("Tried to {intent}. {error}")),
    }
}

/// Writes the change to History, sends it, and records the outcome. Returns a sentence that says
/// what was done. `warn` is told if History could not be written.
pub fn apply(
    home: &Home,
    cluster: &Cluster,
    change: &mut dyn Change,
    warn: impl FnOnce(String),
) -> Result<String, ClusterError> {
    let _running = cluster.begin_change()?;
    change.prepare(cluster)?;
    let entry = History::begin(home, cluster, &change.describe(), change.undo(), change.undoes())?;
    let outcome = change.send(cluster);
    let is_unconfirmed = outcome.as_ref().is_err_and(|error| error.is_unsettled);
    match change.history_text(&outcome) {
        Some(text) => entry.finish(text, change.undo(), is_unconfirmed).unwrap_or_else(warn),
        None => entry.withdraw(),
    }
    outcome
}

/// For a caller of [`apply`] that has nowhere to show a warning.
pub fn log_warning(warning: String) {
    tracing::warn!("{warning}");
}
