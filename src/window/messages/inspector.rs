//! One message in full.

use std::sync::Arc;

use egui::{ScrollArea, Ui};

use super::browsers::{Browser, BrowserCommand, Inspection};
use super::dead_letters::DeadLetterCard;
use super::dialogs::{ChooseFormats, ExportMessages, SendMessage};
use super::document::FieldAction;
use super::headers::Headers;
use super::list::as_json_lines;
use super::payload::{PayloadView, changes_ui, transaction_state_ui};
use super::value_menu::{self, ChosenValue, PointerMenu};
use super::{follow, open_messages};
use crate::client::kafka::{Masked, Span, Topic, TransactionState};
use crate::client::messages::{Content, Property, Query, Row, View, format_time};
use crate::client::payload::Pattern;
use crate::common::units::format_count;
use crate::window::console::{Level, Preference, Scene};
use crate::window::masking::masked_reason;
use crate::window::widgets::{
    Button, Icon, Tone, badge, band, copy_button, from_left, from_right, loading, row, rule, text,
};

/// A view that the user chooses is kept for the next message, if that message can be shown that way.
#[derive(Default)]
pub struct Inspector {
    key: PayloadView,
    value: PayloadView,
    headers: Headers,
    dead_letter: DeadLetterCard,
    menu: PointerMenu<ChosenValue>,
}

pub struct Inspected<'a> {
    pub topic: &'a str,
    /// Changes each time a message is decoded.
    pub id: uuid::Uuid,
    pub row: &'a Arc<Row>,
    /// `None` while the message is being decoded.
    pub content: Option<&'a Content>,
    pub pattern: Option<&'a Pattern>,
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
        let Inspection { id, row, content, .. } = inspection;
        let inspected = Inspected {
            topic: &topic.name,
            id: *id,
            row,
            content: content.as_ref(),
            pattern: browser.pattern(),
        };
        title_row_ui(ui, |ui| title_ui(ui, scene, browser, &inspected));
        let pinned = &scene.console.topic_preferences(&topic.name).columns;
        let versions_ui = |ui: &mut Ui, content: &Content| match (&content.changes, &inspection.previous) {
            (Some(changes), Some(previous)) => changes_ui(ui, changes, &previous.record, &row.record),
            _ if browser.inspects_first_version() => {
                text::note(ui, "This is the key's first version in the topic");
            }
            _ => {}
        };
        if let Some(action) = self.content_ui(ui, scene, &inspected, Some(pinned), versions_ui) {
            self.act(ui, scene, browser, row, action);
        }
        self.menu.show(ui, "Actions for the chosen value", |ui, chosen| {
            value_menu::rows_ui(ui, scene, browser, chosen, Some(row))
        });
    }

    /// For a message that is shown outside its topic. Returns whether the user has closed the inspector.
    pub fn ui_without_list(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, inspected: &Inspected<'_>) -> bool {
        let Inspected { topic, row, .. } = *inspected;
        let (partition, offset) = row.position();
        let (is_closed, mut opens_topic) = title_row_ui(ui, |ui| {
            let is_closed = Button::icon_only(Icon::X, "Close the inspector").small().clicked(ui);
            copy_button(ui, "Copy the message as a JSON line", || {
                as_json_lines(topic, std::slice::from_ref(row))
            });
            let open = Button::icon_only(Icon::SquareArrowOutUpRight, "Open the message in its topic");
            let opens_topic = open.small().clicked(ui);
            position_ui(ui, row);
            (is_closed, opens_topic)
        });
        match self.content_ui(ui, scene, inspected, None, |_, _| {}) {
            Some(FieldAction::OpenMenu(chosen)) => self.menu.open(ui, chosen),
            Some(FieldAction::OpenMenuFor(property)) => {
                self.menu.open(ui, ChosenValue::in_row(property, row))
            }
            // Formats are stored for the topic in view.
            Some(FieldAction::ChooseFormat) => {
                scene.open(ChooseFormats::new(scene.console, topic));
                opens_topic = true;
            }
            Some(FieldAction::Pin(_) | FieldAction::Unpin(_) | FieldAction::Filter(..)) | None => {}
        }
        if opens_topic {
            open_messages(scene, topic, partition, Some(offset));
        }
        self.menu.show(ui, "Actions for the chosen value", |ui, chosen| {
            follow::row_ui(ui, scene, chosen, Some(row));
            value_menu::copy_rows_ui(ui, chosen);
        });
        is_closed
    }

    fn content_ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        inspected: &Inspected<'_>,
        pinned: Option<&[Property]>,
        versions_ui: impl FnOnce(&mut Ui, &Content),
    ) -> Option<FieldAction> {
        let Some(content) = inspected.content else {
            loading(ui, "Decoding");
            return None;
        };
        let Inspected { topic, id, pattern, .. } = *inspected;
        let (record, height, mut action) = (&inspected.row.record, ui.available_height(), None);
        ScrollArea::vertical().id_salt(topic).auto_shrink(false).show(ui, |ui| {
            band(ui, 12, |ui| {
                row(ui, 18.0, |ui| {
                    transaction_state_ui(ui, record.transaction_state);
                    if record.masked != Masked::No {
                        badge(ui, Tone::Accent, "Masked")
                            .on_hover_text("The connection's masking rules have changed this message");
                    }
                    let time = format_time(
                        record.timestamp,
                        scene.console.now().time_zone(),
                        "%Y-%m-%d %H:%M:%S%.3f %Z",
                    );
                    text::note(ui, format!("{time}  ·  {}", inspected.row.size_text()));
                });
                self.dead_letter.ui(ui, scene, inspected);
                versions_ui(ui, content);
                let parts = [
                    (&mut self.key, "Key", &record.key, &content.key, 160.0),
                    (&mut self.value, "Value", &record.value, &content.value, (height - 190.0).max(200.0)),
                ];
                for (view, title, bytes, part, max_height) in parts {
                    let shown = super::payload::PayloadDisplay {
                        title,
                        topic,
                        id,
                        bytes: bytes.as_deref(),
                        part,
                        pinned,
                        pattern,
                        max_height,
                    };
                    action = view.ui(ui, scene, &shown).or(action.take());
                }
                action = self.headers.ui(ui, &record.headers, pattern).or(action.take());
            });
        });
        action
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

/// `content` lays out its widgets from right to left.
fn title_row_ui<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    ui.spacing_mut().item_spacing.y = 0.0;
    let shown = band(ui, 0, |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        row(ui, 32.0, |ui| from_right(ui, content))
    });
    rule(ui);
    shown
}

fn position_ui(ui: &mut Ui, row: &Row) {
    let (partition, offset) = row.position();
    from_left(ui, |ui| text::strong(ui, format!("Partition {partition}, offset {}", format_count(offset))));
}

pub(super) fn send_again_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    inspected: &Inspected<'_>,
    button: Button<'_>,
) {
    let (console, record) = (scene.console, &inspected.row.record);
    if let Some(content) = inspected.content
        && let Some(topic) = console.listing().and_then(|listing| listing.topic(inspected.topic))
        && !matches!(record.transaction_state, TransactionState::Unreadable(_))
        && button.small().disabled_reason(console.read_only_reason().or(masked_reason([record]))).clicked(ui)
    {
        scene.open(SendMessage::of_stored(console, topic, record, content));
    }
}

fn title_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, inspected: &Inspected<'_>) {
    let (topic, row, record) = (inspected.topic, inspected.row, &inspected.row.record);
    if Button::icon_only(Icon::X, "Close the inspector").small().clicked(ui) {
        scene.run(BrowserCommand::Inspect(None));
    }
    copy_button(ui, "Copy the message as a JSON line", || as_json_lines(topic, std::slice::from_ref(row)));
    if Button::icon_only(Icon::Download, "Save to a file…").small().clicked(ui) {
        scene.open(ExportMessages::new(scene.console, topic, vec![row.clone()]).of_selection());
    }
    send_again_ui(ui, scene, inspected, Button::icon_only(Icon::Forward, "Send again…"));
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
    position_ui(ui, row);
}
