//! Forms for the sandbox's own tools.

mod confirm;
mod connect_app;
mod copy_topic;
mod export_topics;
mod fast_forward;
mod fault;
mod settings;
mod snapshot;
mod space;

pub use confirm::Confirm;
pub use connect_app::ConnectApp;
pub use copy_topic::CopyTopic;
pub use export_topics::ExportTopics;
pub use fast_forward::FastForward;
pub use fault::AddFault;
pub use settings::SandboxDialog;
pub use snapshot::SaveSnapshot;
pub use space::SpaceDialog;

use egui::Ui;

use crate::console::Console;
use crate::ui::widgets::{Field, select};

/// `None` is every space. With only one there is nothing to choose.
fn space_choice_ui(ui: &mut Ui, console: &Console, chosen: &mut Option<String>) {
    let Some(spaces) =
        console.running_sandbox().map(|running| &running.status.spaces).filter(|all| all.len() > 1)
    else {
        return;
    };
    let options: Vec<Option<&String>> =
        [None].into_iter().chain(spaces.iter().map(|space| Some(&space.name))).collect();
    let current = options.iter().position(|option| *option == chosen.as_ref()).unwrap_or(0);
    let label = |index: usize| options[index].map_or("Every space", String::as_str).to_owned();
    let picked = Field::default()
        .show(ui, "Space", |ui| select(ui, "Space", ui.available_width(), current, options.len(), label));
    if let Some(index) = picked {
        *chosen = options[index].cloned();
    }
}
