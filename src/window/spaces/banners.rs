//! The banners above a space's topic list.

use egui::Ui;

use super::dialog::SpaceDialog;
use crate::common::units::count_of;
use crate::window::console::Scene;
use crate::window::page::header;
use crate::window::widgets::{Button, Tone};

pub fn space_banners_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let Some(space) = scene.console.space(scene.console.cluster_key) else { return };
    if let [first, others @ ..] = &space.marked_for_deletion[..] {
        let more = if others.is_empty() {
            " is".to_owned()
        } else {
            format!(" and {} are", count_of(others.len(), "other topic"))
        };
        let message = format!(
            "{first}{more} marked for deletion. Names and partitions become available again when the deletion finishes."
        );
        header::banner_ui(ui, Tone::Neutral, &message, |_| {});
    }
    if space.plan.limits().is_some_and(|limits| space.partitions >= limits.partitions_max) {
        header::banner_ui(
            ui,
            Tone::Warning,
            "This space is full. You can create another space, which gets its own partition quota.",
            |ui| {
                if Button::new("New space…").small().clicked(ui) {
                    scene.open(SpaceDialog::blank());
                }
            },
        );
    }
}
