//! The sandbox's part of the sidebar: its spaces, and the tools that span them.

use egui::Ui;

use super::menus::space_menu_ui;
use crate::configs::units::format_count;
use crate::console::sandbox::SandboxPage;
use crate::console::{ClusterKey, Command, Page};
use crate::control::{SpaceStatus, Status};
use crate::ui::dialogs::sandbox::{SandboxDialog, SpaceDialog};
use crate::ui::scene::Scene;
use crate::ui::screens::sidebar::pages_ui;
use crate::ui::theme::palette;
use crate::ui::widgets::{Button, Icon, ListRow, from_left, from_right, menu, row, text};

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
        if ListRow::new("Not running").icon(Icon::Power).selected(is_in_view).show(ui).clicked() {
            scene.run(Command::Go(ClusterKey::SANDBOX, Page::Topics));
        }
        return;
    };
    for space in &running.status.spaces {
        ui.push_id(space.id, |ui| space_ui(ui, scene, space));
    }
    tools_ui(ui, scene, &running.status);
}

fn space_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: &SpaceStatus) {
    let (console, key, actions) =
        (scene.console, ClusterKey::Sandbox(space.id), format!("Menu of the space {}", space.name));
    row(ui, ListRow::HEIGHT, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        from_right(ui, |ui| {
            menu(ui, Button::icon_only(Icon::Ellipsis, &actions).small(), |ui| {
                space_menu_ui(ui, scene, space)
            });
            if from_left(ui, |ui| ListRow::new(&space.name).icon(Icon::Box).show(ui).clicked()) {
                scene.run(Command::Go(key, Page::Topics));
            }
        });
    });
    if console.cluster_key == key {
        pages_ui(ui, scene, key);
        let keys = ListRow::new("Keys").icon(Icon::KeyRound).indented().detail(count(space.keys.len()));
        if keys.selected(console.page == Page::Sandbox(SandboxPage::Keys)).show(ui).clicked() {
            scene.go(Page::Sandbox(SandboxPage::Keys));
        }
    }
}

fn tools_ui(ui: &mut Ui, scene: &mut Scene<'_>, status: &Status) {
    let tools = [
        (SandboxPage::Traffic, Icon::Activity, status.clients.len()),
        (SandboxPage::Faults, Icon::Zap, status.faults.len()),
        (SandboxPage::Snapshots, Icon::Camera, status.snapshots.len()),
    ];
    for (page, icon, how_many) in tools {
        let row = ListRow::new(page.title())
            .detail(count(how_many))
            .selected(scene.console.page == Page::Sandbox(page));
        let row = if page == SandboxPage::Faults && how_many > 0 {
            row.tinted_icon(icon, palette(ui).warning)
        } else {
            row.icon(icon)
        };
        if row.show(ui).clicked() {
            scene.run(Command::Go(ClusterKey::SANDBOX, Page::Sandbox(page)));
        }
    }
}

fn count(count: usize) -> Option<String> {
    (count > 0).then(|| format_count(count))
}
