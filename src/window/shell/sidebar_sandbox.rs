//! The sandbox's part of the sidebar: its spaces, and the tools that span them.

use egui::Ui;

use super::sidebar::{parting_ui, row_height, section_row, sidebar_row};
use crate::common::control::SpaceStatus;
use crate::window::console::{ClusterKey, Location, Page, Scene};
use crate::window::sandbox::SandboxDialog;
use crate::window::spaces::{SpaceDialog, space_menu_ui};
use crate::window::widgets::{Button, Icon, from_left, from_right, menu, row, text};

pub fn sidebar_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let running = scene.console.running_sandbox();
    row(ui, 26.0, |ui| {
        ui.add_space(8.0);
        text::caption(ui, "Sandbox");
        from_right(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            if Button::icon_only(Icon::Settings2, "Sandbox settings").small().clicked(ui) {
                scene.open(SandboxDialog::new(scene.console));
            }
            if Button::icon_only(Icon::Plus, "New space").small().enabled(running.is_some()).clicked(ui) {
                scene.open(SpaceDialog::blank());
            }
        });
    });
    let Some(running) = running else {
        let is_in_view = scene.console.cluster_key.is_sandbox();
        if sidebar_row(ui, "Not running").icon(Icon::Power).selected(is_in_view).show(ui).clicked() {
            scene.go_to(ClusterKey::SANDBOX, Page::TOPICS);
        }
        return;
    };
    for space in &running.status.spaces {
        ui.push_id(space.id, |ui| space_ui(ui, scene, space));
    }
    parting_ui(ui);
    for section in scene.console.sections_at(Location::Sandbox) {
        if section_row(ui, scene.console, section).show(ui).clicked() {
            scene.go_to_sandbox(Page::of(section.info().id));
        }
    }
}

fn space_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: &SpaceStatus) {
    let (console, key, actions) =
        (scene.console, ClusterKey::Sandbox(space.id), format!("Menu of the space {}", space.name));
    row(ui, row_height(ui), |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        from_right(ui, |ui| {
            menu(ui, Button::icon_only(Icon::Ellipsis, &actions).small(), |ui| {
                space_menu_ui(ui, scene, space)
            });
            if from_left(ui, |ui| {
                sidebar_row(ui, &space.name)
                    .icon(Icon::Box)
                    .current(console.cluster_key == key)
                    .show(ui)
                    .clicked()
            }) {
                scene.go_to(key, Page::TOPICS);
            }
        });
    });
}
