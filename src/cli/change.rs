//! How every command shows a change, asks, and applies it.

use serde_json::json;

use super::output::{ConfirmOptions, confirm, confirm_by_name, print, print_json, printable, remark, warn};
use super::{Failure, Paths};
use crate::client::change::{Change, Preview, apply};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct ChangeOptions {
    #[command(flatten)]
    confirmation: ConfirmOptions,
    /// Print the preview and the result as JSON
    #[arg(long)]
    pub json: bool,
}

impl ChangeOptions {
    pub fn run(self, paths: &Paths, cluster: &Cluster, change: &mut dyn Change) -> Result<(), Failure> {
        self.check_allowed(cluster)?;
        let (is_dry_run, question) = (self.confirmation.dry_run, change.question());
        let shows_preview = is_dry_run || question.is_some() || change.is_always_previewed();
        let preview = shows_preview.then(|| change.preview(cluster)).transpose().map_err(failure)?;
        if let Some(preview) = &preview {
            self.show(preview)?;
        }
        let goes_ahead = !is_dry_run
            && !preview.as_ref().is_some_and(|preview| preview.changes_nothing)
            && match question {
                _ if preview.as_ref().is_some_and(|preview| preview.needs_typed_name) => {
                    confirm_by_name(self.confirmation, cluster.name())?
                }
                Some(question) => confirm(self.confirmation, &printable(&question))?,
                None => true,
            };
        let result =
            goes_ahead.then(|| apply(&paths.home, cluster, change, warn)).transpose().map_err(failure)?;
        if self.json {
            let is_applied = result.clone().is_some_and(|result| change.history_text(&Ok(result)).is_some());
            return print_json(&json!({"preview": preview, "applied": is_applied, "result": result}));
        }
        result.map_or(Ok(()), |result| print(printable(&result)))
    }

    pub fn is_dry_run(self) -> bool {
        self.confirmation.dry_run
    }

    /// Fails early on a read-only connection, so that the user is not shown a preview and then refused.
    pub fn check_allowed(self, cluster: &Cluster) -> Result<(), ClusterError> {
        if self.confirmation.dry_run { Ok(()) } else { cluster.check_writable() }
    }

    /// With `--json`, standard output is for the JSON alone.
    pub fn show(self, preview: &Preview) -> Result<(), Failure> {
        let details = preview.details.iter().map(|line| format!("  {line}"));
        let lines = [preview.summary.clone()]
            .into_iter()
            .chain(details)
            .chain(preview.warnings.iter().map(|warning| format!("! {warning}")));
        let text = Vec::from_iter(lines.map(|line| printable(&line))).join("\n");
        if self.json {
            remark(text);
            return Ok(());
        }
        print(text)
    }
}

fn failure(error: ClusterError) -> Failure {
    printable(&error.message).into()
}
