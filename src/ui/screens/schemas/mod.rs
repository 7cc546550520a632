//! A schema registry's subjects and versions.

use egui::Ui;

use super::header;
use crate::ui::scene::Scene;

#[derive(Default)]
pub struct SchemaList {}

impl SchemaList {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        header::ui(ui, scene, |_, _| {});
    }
}
