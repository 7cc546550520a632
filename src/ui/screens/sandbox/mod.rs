//! The pages that only the sandbox has, and its parts of the shared ones.

mod navigation;
mod plan;
pub mod welcome;

use egui::Ui;

pub use navigation::sidebar_ui;
pub use plan::plan_ui;

use super::header;
use crate::console::Topic;
use crate::console::sandbox::SandboxPage;
use crate::ui::scene::Scene;

#[derive(Default)]
pub struct SandboxScreens {}

impl SandboxScreens {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, _: SandboxPage) {
        header::ui(ui, scene, |_, _| {});
    }
}

/// Under the header of every page.
pub fn banners_ui(_: &mut Ui, _: &mut Scene<'_>) {}

/// Rows of a topic's menu, on any cluster.
pub fn topic_actions_ui(_: &mut Ui, _: &mut Scene<'_>, _: &Topic) {}

/// Within the header of the topic list, on any cluster.
pub fn list_actions_ui(_: &mut Ui, _: &mut Scene<'_>) {}

/// For the command palette: a label, and what choosing it does.
pub type Action = (String, Box<dyn Fn(&mut Scene<'_>)>);

pub fn actions(_: &crate::console::Console) -> Vec<Action> {
    Vec::new()
}
