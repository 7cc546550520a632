//! Forms that read and write messages.

mod export;
mod formats;
mod generate;
mod import;
mod save_search;
mod send;
mod time_zone;

use egui::Ui;

pub use export::ExportMessages;
pub use formats::ChooseFormats;
pub use generate::Generate;
pub use import::ImportMessages;
pub use save_search::SaveSearch;
pub use send::SendMessage;
pub use time_zone::ChooseTimeZone;

use crate::console::browser::{Answer, BrowserCommand, TopicEncoders};
use crate::console::forms::message::Field;
use crate::ui::scene::Scene;
use crate::ui::widgets::select;

/// Asks, once for each topic, how its keys and values are to be written.
#[derive(Default)]
struct EncoderLookup {
    topic: String,
    pending: Option<Answer<TopicEncoders>>,
    problem: Option<String>,
}

impl EncoderLookup {
    /// Returns the answer in the frame in which it comes.
    fn poll(&mut self, scene: &mut Scene<'_>, topic: &str) -> Option<TopicEncoders> {
        if self.topic != topic {
            let answer = Answer::default();
            *self = Self { topic: topic.to_owned(), pending: Some(answer.clone()), problem: None };
            scene.run(BrowserCommand::FindEncoders(topic.to_owned(), answer));
        }
        let found = self.pending.as_ref()?.take()?;
        (self.pending, self.problem) = (None, found.problem.clone());
        Some(found)
    }

    fn warning(&self) -> Option<String> {
        self.problem.as_ref().map(|problem| format!("The topic's schema could not be looked up. {problem}"))
    }
}

fn encoder_ui(ui: &mut Ui, name: &str, width: f32, field: &mut Field) {
    let encoders = field.encoders();
    let current = encoders.iter().position(|known| known.label() == field.encoder.label()).unwrap_or(0);
    if let Some(index) = select(ui, name, width, current, encoders.len(), |index| encoders[index].label()) {
        field.encoder = encoders[index].clone();
    }
}

/// Absolute, since it may be stored.
fn typed_path(text: &str) -> std::path::PathBuf {
    crate::console::typed_path(text, None).and_then(|path| std::path::absolute(path).ok()).unwrap_or_default()
}
