//! The active faults.

use egui::Ui;

use crate::configs::units::format_count;
use crate::console::Task;
use crate::console::sandbox::SandboxCommand;
use crate::control::{ActiveFault, Order};
use crate::ui::dialogs::sandbox::AddFault;
use crate::ui::scene::Scene;
use crate::ui::screens::header;
use crate::ui::widgets::{Button, Column, Icon, Placeholder, Table, Tone, band, dot, rule, text};

/// `None` is all of them.
pub fn clear(id: Option<u32>) -> SandboxCommand {
    let summary = if id.is_some() { "Cleared the fault" } else { "No fault is active any more" };
    SandboxCommand::Tell(Order::ClearFaults { id }, summary.to_owned(), Task::default())
}

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, faults: &[ActiveFault]) {
    header::ui(ui, scene, |ui, scene| {
        if Button::new("Add fault…").icon(Icon::Plus).primary().clicked(ui) {
            scene.open(AddFault::new(None, String::new()));
        }
        if faults.len() > 1 && Button::new("Clear all").clicked(ui) {
            scene.run(clear(None));
        }
    });
    if faults.is_empty() {
        let about = "Add latency, errors, lost replies or a rebalance, and see how your application takes it. Faults end with the sandbox.";
        if Placeholder::new(Icon::Zap, "No faults", about)
            .show(ui, [Button::new("Add the first fault…")])
            .is_some()
        {
            scene.open(AddFault::new(None, String::new()));
        }
        return;
    }
    band(ui, 12, |ui| {
        text::subdued(ui, "Faults hit your applications, never this window. They end with the sandbox.")
    });
    rule(ui);
    let columns = [
        Column::fixed("Fault", 290.0),
        Column::wide("On"),
        Column::fixed("How often", 160.0),
        Column::number("Hits", 60.0),
        Column::number("", 86.0),
    ];
    Table { is_clickable: false, ..Table::new("faults", &columns, 36.0) }.show(
        ui,
        faults.len(),
        |index, cells| {
            let ActiveFault { id, fault, hits, .. } = &faults[index];
            cells.cell(|ui| {
                dot(ui, Tone::Warning);
                text::body(ui, fault.effect.to_string())
            });
            cells.cell(|ui| text::body(ui, fault.scope()));
            cells.cell(|ui| text::subdued(ui, fault.extent()));
            cells.cell(|ui| text::body(ui, format_count(*hits)));
            cells.cell(|ui| {
                if Button::new("Clear").small().clicked(ui) {
                    scene.run(clear(Some(*id)));
                }
            });
        },
    );
}
