//! The faults, active and spent.

mod dialog;
mod form;

use egui::Ui;

use crate::client::kafka::Topic;
use crate::common::control::{ActiveFault, ControlRequest};
use crate::common::units::{count_of, format_count};
use crate::window::console::{Action, Console, Location, Page, Scene, Section, SectionInfo, Task};
use crate::window::page::header;
use crate::window::widgets::{Button, Column, Icon, Placeholder, Table, Tone, band, dot, row, rule, text};
use dialog::AddFault;

const FAULTS: &str = "faults";

pub struct FaultsSection;

impl Section for FaultsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: FAULTS, title: "Faults", icon: Icon::Zap, location: Location::Sandbox }
    }

    fn count(&self, console: &Console) -> Option<usize> {
        Some(active_faults(console).len()).filter(|count| *count > 0)
    }

    fn attention(&self, console: &Console) -> Option<Tone> {
        (!active_faults(console).is_empty()).then_some(Tone::Warning)
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        table_ui(ui, scene, scene.console.running_sandbox().map_or(&[], |running| &running.status.faults));
    }

    fn banner_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        if console.space(console.cluster_key).is_some() && console.page.section != FAULTS {
            active_faults_ui(ui, scene, &active_faults(console));
        }
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let actions = [
            Action::new("Add a fault…", Icon::Zap, |scene| scene.open(AddFault::new(None, String::new()))),
            Action::new("Clear all faults", Icon::ZapOff, |scene| clear(scene.console, None)),
        ];
        actions.into_iter().filter(|_| console.running_sandbox().is_some()).collect()
    }

    fn topic_actions(&self, console: &Console, topic: &Topic) -> Vec<Action> {
        let Some(space) = console.space(console.cluster_key).map(|space| space.name.clone()) else {
            return Vec::new();
        };
        vec![Action::on_topic("Add a fault here…", Icon::Zap, topic, move |_, scene, topic| {
            scene.open(AddFault::new(Some(space.clone()), topic.name.clone()))
        })]
    }
}

fn active_faults(console: &Console) -> Vec<&ActiveFault> {
    console.running_sandbox().map(|running| running.status.active_faults()).unwrap_or_default()
}

/// `None` clears all faults.
fn clear(console: &Console, id: Option<u32>) {
    let summary = if id.is_some() { "Cleared the fault" } else { "Cleared all faults" };
    console.send_to_sandbox(ControlRequest::ClearFaults { id }, summary.to_owned(), Task::default());
}

fn active_faults_ui(ui: &mut Ui, scene: &mut Scene<'_>, faults: &[&ActiveFault]) {
    let message = match faults {
        [] => return,
        [ActiveFault { fault, .. }] => {
            format!("A fault is active: {} on {}, {}.", fault.effect, fault.scope(), fault.extent())
        }
        _ => format!(
            "{} are active, so the sandbox is failing or delaying requests on purpose.",
            count_of(faults.len(), "fault")
        ),
    };
    header::banner_ui(ui, Tone::Warning, &message, |ui| {
        if Button::new(if faults.len() == 1 { "Clear fault" } else { "Clear faults" }).small().clicked(ui) {
            clear(scene.console, None);
        }
        if Button::new("Show faults").small().clicked(ui) {
            scene.go_to_sandbox(Page::of(FAULTS));
        }
    });
}

fn table_ui(ui: &mut Ui, scene: &mut Scene<'_>, faults: &[ActiveFault]) {
    header::ui(ui, scene, |ui, scene| {
        if Button::new("Add fault…").icon(Icon::Plus).primary().clicked(ui) {
            scene.open(AddFault::new(None, String::new()));
        }
        if faults.len() > 1 && Button::new("Clear all").clicked(ui) {
            clear(scene.console, None);
        }
    });
    if faults.is_empty() {
        let about = "Add latency, errors, lost replies or a rebalance, and see how your application handles them. Faults are cleared when the sandbox stops.";
        if Placeholder::new(Icon::Zap, "No faults", about)
            .show(ui, [Button::new("Add the first fault…")])
            .is_some()
        {
            scene.open(AddFault::new(None, String::new()));
        }
        return;
    }
    band(ui, 12, |ui| {
        text::subdued(
            ui,
            "Faults affect your applications, but never this window. They are cleared when the sandbox stops.",
        )
    });
    rule(ui);
    let width = ui.available_width();
    let columns = [
        Column::wide("Fault"),
        Column::fixed("How often", (width * 0.24).min(260.0)),
        Column::number("Hits", 52.0),
        Column::number("", if faults.iter().any(|fault| fault.is_spent) { 160.0 } else { 76.0 }),
    ];
    Table { is_clickable: false, ..Table::new("faults", &columns, 46.0) }.show(
        ui,
        faults.len(),
        |index, cells| {
            let ActiveFault { id, fault, hits, is_spent, .. } = &faults[index];
            cells.cell(|ui| {
                dot(ui, if *is_spent { Tone::Neutral } else { Tone::Warning });
                ui.vertical(|ui| {
                    ui.spacing_mut().item_spacing.y = 0.0;
                    ui.add_space(4.0);
                    row(ui, 20.0, |ui| text::body(ui, fault.effect.to_string()));
                    row(ui, 18.0, |ui| text::note(ui, fault.scope()));
                });
            });
            cells.cell(|ui| {
                text::subdued(ui, format!("{}{}", if *is_spent { "Spent: " } else { "" }, fault.extent()))
            });
            cells.cell(|ui| text::body(ui, format_count(*hits)));
            cells.cell(|ui| {
                if Button::new("Clear").small().clicked(ui) {
                    clear(scene.console, Some(*id));
                }
                if *is_spent && Button::new("Arm again").small().clicked(ui) {
                    let request = ControlRequest::ArmFault { id: *id };
                    scene.console.send_to_sandbox(
                        request,
                        "Armed the fault again".to_owned(),
                        Task::default(),
                    );
                }
            });
        },
    );
}
