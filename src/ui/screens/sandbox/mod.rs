//! The pages that only the sandbox has, and its parts of the shared ones.

mod banners;
mod faults;
mod keys;
mod menus;
mod navigation;
mod snapshots;
mod traffic;
pub mod welcome;

use egui::Ui;

pub use banners::banners_ui;
pub use menus::{actions, list_actions_ui, plan_ui, refusal_actions_ui, topic_actions_ui};
pub use navigation::sidebar_ui;

use super::header;
use crate::console::sandbox::SandboxPage;
use crate::ui::scene::Scene;

#[derive(Default)]
pub struct SandboxScreens {
    traffic: traffic::TrafficList,
}

impl SandboxScreens {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, page: SandboxPage) {
        let console = scene.console;
        let Some((running, space)) = console.running_sandbox().zip(console.space(console.cluster_key)) else {
            return header::ui(ui, scene, |_, _| {});
        };
        match page {
            SandboxPage::Keys => keys::ui(ui, scene, &running.status, space),
            SandboxPage::Traffic => self.traffic.ui(ui, scene, &running.status),
            SandboxPage::Faults => faults::ui(ui, scene, &running.status.faults),
            SandboxPage::Snapshots => snapshots::ui(ui, scene, &running.status.snapshots),
        }
    }
}

/// In the person's time zone.
fn time_text(console: &crate::console::Console, ms: i64, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(ms).unwrap_or_default();
    time.to_zoned(console.now().time_zone().clone()).strftime(format).to_string()
}

const DATE_AND_TIME: &str = "%Y-%m-%d %H:%M:%S %Z";
