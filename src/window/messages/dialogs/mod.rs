//! Forms that read and write messages.

mod export;
mod formats;
mod generate;
mod import;
mod partitioner;
mod resend;
mod save_search;
mod send;
mod time_zone;

use egui::Ui;

pub use export::ExportMessages;
pub use formats::ChooseFormats;
pub use generate::Generate;
pub use import::ImportMessages;
pub use partitioner::partitioner_ui;
pub use resend::Resend;
pub use save_search::SaveSearch;
pub use send::SendMessage;
pub use time_zone::ChooseTimeZone;

use super::browsers::BrowserCommand;
use crate::client::messages::{PayloadField, TopicEncoders};
use crate::window::console::{Console, Scene, Slot};
use crate::window::widgets::{Button, Field, Input, select};

/// Asks, once for each topic, how its keys and values are to be written.
#[derive(Default)]
struct EncoderLookup {
    topic: String,
    pending: Option<Slot<TopicEncoders>>,
    problem: Option<String>,
}

impl EncoderLookup {
    /// Returns the answer in the frame in which it comes.
    fn poll(&mut self, scene: &mut Scene<'_>, topic: &str) -> Option<TopicEncoders> {
        if self.topic != topic {
            let answer = Slot::default();
            *self = Self { topic: topic.to_owned(), pending: Some(answer.clone()), problem: None };
            scene.run(BrowserCommand::FindEncoders(topic.to_owned(), answer));
        }
        let found = self.pending.as_ref()?.take()?;
        (self.pending, self.problem) = (None, found.problem.clone());
        Some(found)
    }

    fn warning(&self) -> Option<String> {
        self.problem.as_ref().map(|problem| format!("Cannot look up the topic's schema. {problem}"))
    }
}

fn encoder_ui(ui: &mut Ui, name: &str, width: f32, field: &mut PayloadField) {
    let encoders = field.encoders();
    let current = encoders.iter().position(|known| known.label() == field.encoder.label()).unwrap_or(0);
    if let Some(index) = select(ui, name, width, current, encoders.len(), |index| encoders[index].label()) {
        field.encoder = encoders[index].clone();
    }
}

/// Returns an absolute path, because the path may be saved in the settings.
fn typed_path(text: &str) -> std::path::PathBuf {
    crate::client::connection::typed_path(text, None)
        .and_then(|path| std::path::absolute(path).ok())
        .unwrap_or_default()
}

/// The field for the target topic, with suggestions that match what has been typed.
fn target_ui(ui: &mut Ui, console: &Console, target: &mut String) {
    let is_known = console.listing().is_some_and(|listing| listing.topic(target.trim()).is_some());
    let names =
        console.listing().into_iter().flat_map(|listing| &listing.topics).map(|topic| topic.name.as_str());
    let typed = target.trim().to_lowercase();
    let similar: Vec<&str> =
        names.filter(|name| !is_known && name.to_lowercase().contains(&typed)).take(5).collect();
    let checked = if is_known { Ok(()) } else { Err("This cluster has no topic with that name".to_owned()) };
    let field = Field::checked(checked);
    let field = if similar.is_empty() { field } else { field.validate_on_blur() };
    field.input(ui, Input::new("Topic", target).mono().first(ui));
    if !similar.is_empty() {
        ui.add_space(-8.0);
        ui.horizontal_wrapped(|ui| {
            for name in similar.into_iter().filter(|name| Button::new(name).link().clicked(ui)) {
                name.clone_into(target);
            }
        });
    }
}
