//! The whole cluster as a file: exporting it, applying one, and comparing two clusters.

mod apply;
mod compare;
mod export;

use egui::Ui;

use crate::client::cluster_file::Part;
use crate::window::console::{Action, Console, Location, Section, SectionInfo};
use crate::window::page::PlannedDialog;
use crate::window::widgets::{Icon, checkbox, row};
use apply::ApplyForm;
use compare::CompareClusters;
use export::ExportCluster;

pub struct ClusterFileSection;

impl Section for ClusterFileSection {
    fn info(&self) -> SectionInfo {
        SectionInfo {
            id: "cluster-file",
            title: "Cluster file",
            icon: Icon::FileDown,
            location: Location::MenusOnly,
        }
    }

    fn cluster_actions(&self, console: &Console) -> Vec<Action> {
        vec![
            Action::new("Export the cluster…", Icon::FileDown, |scene| {
                scene.open(ExportCluster::default())
            }),
            Action::new("Apply a file…", Icon::FileUp, |scene| {
                scene.open(PlannedDialog::new(ApplyForm::new(scene.console, None)))
            })
            .disabled_reason(console.read_only_reason()),
            Action::new("Compare clusters…", Icon::GitCompare, |scene| {
                scene.open(CompareClusters::new(scene.console))
            }),
        ]
    }
}

/// Which parts of a cluster are wanted.
#[derive(Clone, Copy, PartialEq)]
struct Parts([bool; Part::ALL.len()]);

impl Default for Parts {
    fn default() -> Self {
        Self([true; Part::ALL.len()])
    }
}

impl Parts {
    fn chosen(self) -> Vec<Part> {
        Part::ALL.into_iter().filter(|part| self.0[*part as usize]).collect()
    }

    fn ui(&mut self, ui: &mut Ui) {
        row(ui, 22.0, |ui| {
            ui.spacing_mut().item_spacing.x = 16.0;
            Part::ALL.into_iter().for_each(|part| checkbox(ui, &mut self.0[part as usize], part.title()));
        });
    }
}
