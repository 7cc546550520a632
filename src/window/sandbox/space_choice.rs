//! Choosing one space or all of them, in a form.

use egui::Ui;

use crate::window::console::Console;
use crate::window::widgets::{Field, select};

/// `None` means every space. Nothing is shown if there is only one space.
pub fn space_choice_ui(ui: &mut Ui, console: &Console, chosen: &mut Option<String>) {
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
