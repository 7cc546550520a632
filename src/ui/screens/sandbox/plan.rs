//! A space's plan beside its quota.

use egui::Ui;

use crate::configs::Plan;
use crate::console::Task;
use crate::console::sandbox::SandboxCommand;
use crate::ui::dialogs::SandboxDialog;
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Tone, badge};

pub fn plan_ui(ui: &mut Ui, scene: &mut Scene<'_>, plan: Plan) {
    if plan == Plan::MessageHub {
        if Button::new("Switch to plain Kafka").link().clicked(ui) {
            scene.run(SandboxCommand::SetPlan(Plan::Open, Task::default()));
        }
        badge(ui, Tone::Neutral, "Message Hub plan");
    } else {
        if Button::new("Change plan…").link().clicked(ui) {
            scene.open(SandboxDialog::new(scene.console));
        }
        badge(ui, Tone::Neutral, "Plain Kafka");
    }
}
