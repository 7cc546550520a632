//! One message in full.

use egui::{ScrollArea, Ui};

use super::browsers::{Browser, BrowserCommand, Inspection};
use super::dialogs::{ChooseFormats, ExportMessages, SendMessage};
use super::document::FieldAction;
use super::headers::Headers;
use super::list::as_json_lines;
use super::payload::{PayloadView, changes_ui, transaction_state_ui};
use super::value_menu::{self, ChosenValue, PointerMenu};
use crate::client::kafka::{Span, Topic, TransactionState};
use crate::client::messages::{MessageForm, Query, Row, View, format_time};
use crate::common::units::{format_count, format_size};
use crate::window::console::{Level, Preference, Scene};
use crate::window::widgets::{
    Button, Icon, band, copy_button, from_left, from_right, loading, row, rule, text,
};

/// A view that the user chooses is kept for the next message, if that message can be shown that way.
#[derive(Default)]
pub struct Inspector {
    key: PayloadView,
    value: PayloadView,
    headers: Headers,
    menu: PointerMenu<ChosenValue>,
}

impl Inspector {
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        browser: &Browser,
        inspection: &Inspection,
        topic: &Topic,
    ) {
        let record = &inspection.row.record;
        ui.spacing_mut().item_spacing.y = 0.0;
        band(ui, 0, |ui| {
            row(ui, 32.0, |ui| from_right(ui, |ui| title_ui(ui, scene, browser, inspection, topic)))
        });
        rule(ui);
        let Some(content) = &inspection.content else { return loading(ui, "Decoding") };
        let (height, pinned) = (ui.available_height(), &scene.console.topic_preferences(&topic.name).columns);
        let mut action = None;
        ScrollArea::vertical().id_salt(browser.id).auto_shrink(false).show(ui, |ui| {
            band(ui, 12, |ui| {
                row(ui, 18.0, |ui| {
                    transaction_state_ui(ui, record.transaction_state);
                    let time = format_time(
                        record.timestamp,
                        scene.console.now().time_zone(),
                        "%Y-%m-%d %H:%M:%S%.3f %Z",
                    );
                    text::note(ui, format!("{time}  ·  {}", format_size(record.size_bytes() as u64)));
                });
                match (&content.changes, &inspection.previous) {
                    (Some(changes), Some(previous)) => changes_ui(ui, changes, &previous.record, record),
                    _ if browser.inspects_first_version() => {
                        text::note(ui, "This is the key's first version in the topic");
                    }
                    _ => {}
                }
                let parts = [
                    (&mut self.key, "Key", &record.key, &content.key, 160.0),
                    (&mut self.value, "Value", &record.value, &content.value, (height - 190.0).max(200.0)),
                ];
                for (view, title, bytes, part, max_height) in parts {
                    let shown = super::payload::PayloadDisplay {
                        title,
                        topic: &topic.name,
                        id: inspection.id,
                        bytes: bytes.as_deref(),
                        part,
                        pinned,
                        pattern: browser.pattern(),
                        max_height,
                    };
                    action = view.ui(ui, scene, &shown).or(action.take());
                }
                action = self.headers.ui(ui, &record.headers, browser.pattern()).or(action.take());
            });
        });
        if let Some(action) = action {
            self.act(ui, scene, browser, &inspection.row, action);
        }
        self.menu.show(ui, "Actions for the chosen value", |ui, chosen| {
            value_menu::rows_ui(ui, scene, browser, chosen, Some(&inspection.row))
        });
    }

    fn act(&mut self, ui: &Ui, scene: &mut Scene<'_>, browser: &Browser, row: &Row, action: FieldAction) {
        match action {
            FieldAction::Pin(column) => scene.run(BrowserCommand::SetPreference(Preference::Pin(column))),
            FieldAction::Unpin(column) => scene.run(BrowserCommand::SetPreference(Preference::Unpin(column))),
            FieldAction::ChooseFormat => scene.open(ChooseFormats::new(scene.console, &browser.topic)),
            FieldAction::OpenMenu(chosen) => self.menu.open(ui, chosen),
            FieldAction::OpenMenuFor(property) => self.menu.open(ui, ChosenValue::in_row(property, row)),
            FieldAction::Filter(property, literal) => match browser.query.filtered(&property, &literal) {
                Some(query) => scene.run(BrowserCommand::Browse(query)),
                None => scene.update(|console| console.notify(Level::Error, value_menu::TOO_LONG_TO_FILTER)),
            },
        }
    }
}

/// Lays out its widgets from right to left.
fn title_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, inspection: &Inspection, topic: &Topic) {
    let (row, record) = (&inspection.row, &inspection.row.record);
    ui.spacing_mut().item_spacing.x = 2.0;
    if Button::icon_only(Icon::X, "Close the inspector").small().clicked(ui) {
        scene.run(BrowserCommand::Inspect(None));
    }
    copy_button(ui, "Copy the message as a JSON line", || {
        as_json_lines(&topic.name, std::slice::from_ref(row))
    });
    if Button::icon_only(Icon::Download, "Save to a file…").small().clicked(ui) {
        scene.open(ExportMessages::new(scene.console, &topic.name, vec![row.clone()]).of_selection());
    }
    if let Some(content) = &inspection.content
        && !matches!(record.transaction_state, TransactionState::Unreadable(_))
        && Button::icon_only(Icon::Forward, "Send again…")
            .small()
            .disabled_reason(scene.console.read_only_reason())
            .clicked(ui)
    {
        scene.open(SendMessage::again(topic, MessageForm::from_stored(record, content)));
    }
    if let Some(key) = &record.key
        && Button::icon_only(Icon::GitCommitVertical, "Show this key's history").small().clicked(ui)
    {
        let span = Span { shows_uncommitted: browser.query.span.shows_uncommitted, ..Span::default() };
        scene.run(BrowserCommand::Browse(Query {
            span,
            view: View::History(key.clone()),
            ..Query::default()
        }));
    }
    from_left(ui, |ui| {
        text::strong(ui, format!("Partition {}, offset {}", record.partition, format_count(record.offset)))
    });
}
