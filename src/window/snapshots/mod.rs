//! The saved states of the sandbox.

mod save;

use egui::Ui;

use crate::common::control::{ControlRequest, RESTORE_EFFECTS, SnapshotStatus};
use crate::common::limits::AUTOMATIC_SNAPSHOTS_MAX;
use crate::common::units::{format_count, format_size};
use crate::window::console::{Action, Console, Location, Scene, Section, SectionInfo};
use crate::window::page::{Confirm, header};
use crate::window::sandbox::FastForward;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Button, Column, Icon, Placeholder, Table, Tone, badge, band, rule, text};
use save::SaveSnapshot;

pub struct SnapshotsSection;

impl Section for SnapshotsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "snapshots", title: "Snapshots", icon: Icon::Camera, location: Location::Sandbox }
    }

    fn count(&self, console: &Console) -> Option<usize> {
        Some(console.running_sandbox()?.status.snapshots.len()).filter(|count| *count > 0)
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        table_ui(ui, scene, scene.console.running_sandbox().map_or(&[], |running| &running.status.snapshots));
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let Some(running) = console.running_sandbox() else { return Vec::new() };
        let restore = |snapshot: &SnapshotStatus| {
            let name = snapshot.name.clone();
            Action::new(format!("Restore the snapshot {name}…"), Icon::ArchiveRestore, move |scene| {
                scene.open(confirm_restore(&name))
            })
        };
        let save =
            Action::new("Save a snapshot…", Icon::Camera, |scene| scene.open(SaveSnapshot::default()));
        [save].into_iter().chain(running.status.snapshots.iter().map(restore)).collect()
    }
}

fn confirm_restore(name: &str) -> Confirm {
    let consequence = format!(
        "Every space gets back the topics, messages, offsets and schemas that it had in the snapshot. {RESTORE_EFFECTS}"
    );
    let (request, summary) =
        (ControlRequest::RestoreSnapshot { name: name.to_owned() }, format!("Restored {name}"));
    Confirm::new(format!("Restore {name}"), consequence, "Restore snapshot", move |console, task| {
        console.send_to_sandbox(request.clone(), summary.clone(), task)
    })
}

fn confirm_deletion(name: &str) -> Confirm {
    let consequence =
        "The sandbox does not change, but you will no longer be able to restore this snapshot.".to_owned();
    let (request, summary) =
        (ControlRequest::DeleteSnapshot { name: name.to_owned() }, format!("Deleted {name}"));
    Confirm::new(
        format!("Delete the snapshot {name}"),
        consequence,
        "Delete snapshot",
        move |console, task| console.send_to_sandbox(request.clone(), summary.clone(), task),
    )
}

fn table_ui(ui: &mut Ui, scene: &mut Scene<'_>, snapshots: &[SnapshotStatus]) {
    header::ui(ui, scene, |ui, scene| {
        if Button::new("Save snapshot…").icon(Icon::Camera).primary().clicked(ui) {
            scene.open(SaveSnapshot::default());
        }
        if Button::new("Fast-forward…").icon(Icon::FastForward).clicked(ui) {
            scene.open(FastForward::new(None));
        }
    });
    if snapshots.is_empty() {
        let about = "Save the state of the whole sandbox, try something, and then restore it. Applications keep their addresses and keys.";
        if Placeholder::new(Icon::Camera, "No snapshots yet", about)
            .show(ui, [Button::new("Save the first snapshot…")])
            .is_some()
        {
            scene.open(SaveSnapshot::default());
        }
        return;
    }
    band(ui, 12, |ui| {
        text::subdued(
            ui,
            "Snapshots share files with the sandbox, so they usually take less disk space than Size shows.",
        )
    });
    rule(ui);
    let columns = [
        Column::wide("Name"),
        Column::fixed("Saved", 200.0),
        Column::number("Spaces", 72.0).optional(),
        Column::number("Topics", 72.0).optional(),
        Column::number("Size", 90.0),
        Column::number("", 140.0),
    ];
    Table { is_clickable: false, ..Table::new("snapshots", &columns, 36.0) }.show(
        ui,
        snapshots.len(),
        |index, cells| {
            let snapshot = &snapshots[index];
            cells.cell(|ui| {
                text::name(ui, &snapshot.name, fonts::body(), palette(ui).strong);
                if snapshot.is_automatic {
                    badge(ui, Tone::Neutral, "automatic").on_hover_text(format!(
                        "Saved automatically before a restore. The last {AUTOMATIC_SNAPSHOTS_MAX} automatic snapshots are kept."
                    ));
                }
            });
            cells.cell(|ui| text::subdued(ui, scene.console.format_time(snapshot.saved_ms)));
            cells.cell(|ui| text::body(ui, format_count(snapshot.spaces)));
            cells.cell(|ui| text::body(ui, format_count(snapshot.topics)));
            cells.cell(|ui| text::body(ui, format_size(snapshot.size_bytes)));
            cells.cell(|ui| {
                if Button::icon_only(Icon::Trash2, &format!("Delete {}", snapshot.name)).small().clicked(ui) {
                    scene.open(confirm_deletion(&snapshot.name));
                }
                if Button::new("Restore…").small().clicked(ui) {
                    scene.open(confirm_restore(&snapshot.name));
                }
            });
        },
    );
}
