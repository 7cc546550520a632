//! The sandbox as a whole: its settings, and fast-forwarding it.

mod fast_forward;
mod form;
mod settings;
mod space_choice;

pub use fast_forward::FastForward;
pub use settings::SandboxDialog;
pub use space_choice::space_choice_ui;

use crate::window::console::{Action, Console};
use crate::window::widgets::Icon;

pub fn sandbox_actions(console: &Console) -> Vec<Action> {
    let settings = Action::new("Sandbox settings…", Icon::Settings2, |scene| {
        scene.open(SandboxDialog::new(scene.console))
    });
    let forward = Action::new("Fast-forward the sandbox…", Icon::FastForward, |scene| {
        scene.open(FastForward::new(None))
    });
    [settings].into_iter().chain(console.running_sandbox().map(|_| forward)).collect()
}
