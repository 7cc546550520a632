//! The saved states of the sandbox.

use egui::Ui;

use super::{DATE_AND_TIME, time_text};
use crate::configs::units::{format_count, format_size};
use crate::control::SnapshotStatus;
use crate::limits::AUTOMATIC_SNAPSHOTS_MAX;
use crate::ui::dialogs::sandbox::{Confirm, FastForward, SaveSnapshot};
use crate::ui::scene::Scene;
use crate::ui::screens::header;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Button, Column, Icon, Placeholder, Table, Tone, badge, band, rule, text};

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, snapshots: &[SnapshotStatus]) {
    header::ui(ui, scene, |ui, scene| {
        if Button::new("Save snapshot…").icon(Icon::Camera).primary().clicked(ui) {
            scene.open(SaveSnapshot::default());
        }
        if Button::new("Fast-forward…").icon(Icon::FastForward).clicked(ui) {
            scene.open(FastForward::new(None));
        }
    });
    if snapshots.is_empty() {
        let about = "Save the whole sandbox in a moment, try something, and go back. Applications keep their addresses and keys.";
        if Placeholder::new(Icon::Camera, "No snapshots yet", about)
            .show(ui, [Button::new("Save the first snapshot…")])
            .is_some()
        {
            scene.open(SaveSnapshot::default());
        }
        return;
    }
    band(ui, 12, |ui| {
        text::subdued(ui, "A snapshot takes room on disk only for messages that the sandbox no longer has.")
    });
    rule(ui);
    let columns = [
        Column::wide("Name"),
        Column::fixed("Saved", 200.0),
        Column::number("Spaces", 72.0),
        Column::number("Topics", 72.0),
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
                        "The state before a restore. The last {AUTOMATIC_SNAPSHOTS_MAX} such states are kept."
                    ));
                }
            });
            cells.cell(|ui| text::subdued(ui, time_text(scene.console, snapshot.saved_ms, DATE_AND_TIME)));
            cells.cell(|ui| text::body(ui, format_count(snapshot.spaces)));
            cells.cell(|ui| text::body(ui, format_count(snapshot.topics)));
            cells.cell(|ui| text::body(ui, format_size(snapshot.size_bytes)));
            cells.cell(|ui| {
                if Button::icon_only(Icon::Trash2, &format!("Delete {}", snapshot.name)).small().clicked(ui) {
                    scene.open(Confirm::deleting_snapshot(&snapshot.name));
                }
                if Button::new("Restore…").small().clicked(ui) {
                    scene.open(Confirm::restoring(&snapshot.name));
                }
            });
        },
    );
}
