//! Forms that read and write messages.

mod export;
mod format_picker;
mod formats;
mod generate;
mod import;
mod partitioner;
mod resend;
mod save_search;
mod send;
mod time_zone;

use egui::{Color32, Ui};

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
use super::document::token_color;
use crate::client::messages::TopicEncoders;
use crate::client::payload::tokens;
use crate::window::console::{Console, Scene, Slot};
use crate::window::theme::Palette;
use crate::window::widgets::{Button, Field, Input};

/// Asks, once for each topic, how its keys and values are to be written.
#[derive(Default)]
struct EncoderLookup {
    topic: String,
    pending: Option<Slot<TopicEncoders>>,
    problem: Option<String>,
    subjects: Vec<String>,
}

impl EncoderLookup {
    /// Returns the answer in the frame in which it comes.
    fn poll(&mut self, scene: &mut Scene<'_>, topic: &str) -> Option<TopicEncoders> {
        if self.topic != topic {
            let answer = Slot::default();
            *self = Self { topic: topic.to_owned(), pending: Some(answer.clone()), ..Self::default() };
            scene.run(BrowserCommand::FindEncoders(topic.to_owned(), answer));
        }
        let mut found = self.pending.as_ref()?.take()?;
        self.subjects = std::mem::take(&mut found.subjects);
        (self.pending, self.problem) = (None, found.problem.clone());
        Some(found)
    }

    fn warning(&self) -> Option<String> {
        self.problem.as_ref().map(|problem| format!("Cannot look up the topic's schema. {problem}"))
    }
}

/// Colours JSON. Any other text stays as it is.
fn highlight<'t>(text: &'t str, p: &Palette) -> Vec<(&'t str, Color32)> {
    if !text.trim_start().starts_with(['{', '[', '"']) {
        return vec![(text, p.strong)];
    }
    tokens(text).map(|(token, piece)| (piece, token_color(token, p))).collect()
}

/// How many lines an editor may show, so that the rest of its form still fits the window.
fn editor_rows(ui: &Ui) -> usize {
    const REST_OF_FORM: f32 = 560.0;
    const ROW_HEIGHT: f32 = 19.0;
    (((ui.content_rect().height() - REST_OF_FORM) / ROW_HEIGHT) as usize).clamp(8, 24)
}

/// For a key, which is edited on one line.
fn on_one_line(json: &str) -> String {
    json.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// Returns an absolute path, because the path may be saved in the settings.
fn typed_path(text: &str) -> std::path::PathBuf {
    crate::client::connection::typed_path(text, None)
        .and_then(|path| std::path::absolute(path).ok())
        .unwrap_or_default()
}

/// The field for the target topic, with suggestions that match what has been typed.
pub(super) fn target_ui(ui: &mut Ui, console: &Console, target: &mut String) {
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
