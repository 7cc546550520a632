//! The sandbox's part of the sidebar.

use egui::Ui;

use crate::console::ClusterKey;
use crate::ui::dialogs::SandboxDialog;
use crate::ui::scene::Scene;
use crate::ui::screens::sidebar::{pages_ui, section_ui};
use crate::ui::widgets::{Button, Icon};

pub fn sidebar_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    if section_ui(ui, "Sandbox", Button::icon_only(Icon::Settings2, "Sandbox settings")) {
        scene.open(SandboxDialog::new(scene.console));
    }
    pages_ui(ui, scene, ClusterKey::SANDBOX);
}
