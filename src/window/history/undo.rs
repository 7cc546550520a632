//! The preview before a change is undone, unless it is a change to configs.

use egui::Ui;

use crate::client::error::ClusterError;
use crate::client::history::HistoryEntry;
use crate::client::kafka::Cluster;
use crate::client::undo::{Undoing, reversal};
use crate::common::files::Home;
use crate::window::console::Console;
use crate::window::page::ChangeForm;
use crate::window::widgets::{Field, rule, text};

#[derive(Clone, PartialEq)]
pub struct UndoForm(pub HistoryEntry);

impl ChangeForm for UndoForm {
    type Change = Undoing;

    fn is_dangerous(&self) -> bool {
        true
    }

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Undo a change in {cluster_name}"), "Undo the change".to_owned())
    }

    fn ui(&mut self, ui: &mut Ui, console: &Console) -> bool {
        let HistoryEntry { summary, time_ms, .. } = &self.0;
        let (headline, _) = summary.split_once(": ").unwrap_or((summary, ""));
        Field::default().show(ui, &format!("The change of {}", console.format_time(*time_ms)), |ui| {
            text::subdued(ui, headline)
        });
        rule(ui);
        true
    }

    fn plan(&self, home: &Home, cluster: &Cluster) -> Result<Undoing, ClusterError> {
        reversal(home, cluster, &self.0, None)
    }
}
