//! Dead letters in the inspector: the cause, the stack trace, and the way back to the original topic.

mod resend;

use egui::{Frame, Ui};

pub use resend::open_resend;

use super::inspector::{Inspected, send_again_ui};
use super::{open_breakdown, open_messages};
use crate::client::dead_letters::DeadLetter;
use crate::client::kafka::Masked;
use crate::client::messages::{Formats, Property};
use crate::client::stack_trace::{StackTrace, short_class_name};
use crate::window::console::{Answer, Console, Scene};
use crate::window::page::StackTraceDialog;
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{Button, Icon, icon, loading_dots, row, text};

/// Keeps what it has read from the headers for as long as the same message is inspected.
#[derive(Default)]
pub struct DeadLetterCard {
    id: uuid::Uuid,
    letter: Option<(DeadLetter, StackTrace)>,
    /// Whether the original is still there, once the user has asked for it.
    original: Option<Answer<()>>,
}

/// The whole message is in the stack trace's dialog.
fn shortened(message: &str) -> String {
    const LETTERS_MAX: usize = 240;
    let line = message.replace('\n', " ");
    line.char_indices().nth(LETTERS_MAX).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]))
}

impl DeadLetterCard {
    /// Draws nothing for an ordinary message.
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, inspected: &Inspected<'_>) {
        if self.id != inspected.id {
            let letter = DeadLetter::of(&inspected.row.record.borrowed());
            let letter = letter
                .map(|letter| (letter.parse_stack_trace(), letter))
                .map(|(trace, letter)| (letter, trace));
            *self = Self { id: inspected.id, letter, original: None };
        }
        let Some((letter, stack_trace)) = &self.letter else { return };
        let p = palette(ui);
        Frame::new().fill(p.tint(p.error)).corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().item_spacing = egui::vec2(6.0, 4.0);
            cause_ui(ui, letter, stack_trace, inspected.row.record.masked != Masked::No);
            original_ui(ui, scene, letter, &mut self.original);
            ui.horizontal_wrapped(|ui| {
                if letter.origin().is_some() && Button::new("Open the original").small().clicked(ui) {
                    self.original = Some(find_original(scene.console, letter.clone()));
                }
                buttons_ui(ui, scene, inspected, letter, stack_trace);
            });
        });
    }
}

fn cause_ui(ui: &mut Ui, letter: &DeadLetter, stack_trace: &StackTrace, is_masked: bool) {
    let p = palette(ui);
    row(ui, 18.0, |ui| {
        icon(ui, Icon::MailX, p.error);
        let title = text::name(ui, letter.short_cause(), fonts::semibold(13.0), p.strong);
        if let Some(class) = &letter.cause {
            title.on_hover_text(class);
        }
    });
    if let Some(message) = letter.own_message(stack_trace) {
        let is_hidden = is_masked && message.chars().all(|letter| letter == '*');
        text::body(
            ui,
            if is_hidden { "Masking hides the error's text.".to_owned() } else { shortened(message) },
        );
    }
    if let Some(root) = stack_trace.root_cause().filter(|root| Some(&root.class) != letter.cause.as_ref()) {
        let colon = if root.message.is_empty() { "" } else { ": " };
        text::body(
            ui,
            shortened(&format!("Caused by {}{colon}{}", short_class_name(&root.class), root.message)),
        );
    }
    let consumer = letter.describe_consumer().map(|consumer| format!(" from {consumer}")).unwrap_or_default();
    text::styled(ui, format!("A {} dead letter{consumer}", letter.framework), fonts::small(), p.text);
}

fn original_ui(ui: &mut Ui, scene: &mut Scene<'_>, letter: &DeadLetter, lookup: &mut Option<Answer<()>>) {
    let Some(place) = letter.describe_origin() else { return };
    text::styled(ui, format!("The original is in {place}"), fonts::small(), palette(ui).text);
    let Some((topic, partition, offset)) = letter.origin() else { return };
    match lookup.as_ref().map(Answer::get) {
        None => {}
        Some(None) => loading_dots(ui),
        Some(Some(Err(failure))) => _ = text::styled(ui, &failure.message, fonts::small(), palette(ui).error),
        Some(Some(Ok(()))) => {
            *lookup = None;
            open_messages(scene, topic, partition, Some(offset));
        }
    }
}

fn find_original(console: &Console, letter: DeadLetter) -> Answer<()> {
    let open = console.opener(console.cluster_key);
    console.answer(move |is_awaited| {
        letter.find_original(&open()?, &Formats::default(), &|| !is_awaited()).map(drop)
    })
}

fn buttons_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    inspected: &Inspected<'_>,
    letter: &DeadLetter,
    stack_trace: &StackTrace,
) {
    if !stack_trace.exceptions.is_empty() && Button::new("Stack trace…").small().clicked(ui) {
        scene.open(StackTraceDialog::new(letter.stack_trace.as_deref().unwrap_or_default()));
    }
    if letter.original_topic.is_some() {
        send_again_ui(ui, scene, inspected, Button::new("Send back…"));
    }
    if let Some(header) = &letter.cause_header
        && Button::new("Break down by cause").small().clicked(ui)
    {
        open_breakdown(scene, inspected.topic, (&Property::Header(header.clone())).into());
    }
}
