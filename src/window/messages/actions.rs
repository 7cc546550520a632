//! What can be done with a topic's messages, as rows of menus and entries of the palette.

use egui::{Key, Modifiers, Ui};

use super::browsers::{Browser, BrowserCommand, Work};
use super::dialogs::{ChooseFormats, ChooseTimeZone, ExportMessages, Generate, ImportMessages, SendMessage};
use super::list::List;
use crate::client::kafka::Topic;
use crate::window::console::{Action, Console, Preference, Scene, Task};
use crate::window::page::action_rows_ui;
use crate::window::widgets::{Icon, ListRow, divider_ui};

pub fn topic_actions(console: &Console, topic: &Topic) -> Vec<Action> {
    let read_only = console.read_only_reason();
    vec![
        Action::on_topic("Send message…", Icon::Send, topic, |ctx, scene, topic| {
            scene.open(SendMessage::new(ctx, topic))
        })
        .primary()
        .key(Modifiers::COMMAND, Key::M)
        .disabled_reason(read_only),
        Action::on_topic("Export messages…", Icon::Download, topic, |_, scene, topic| {
            scene.open(ExportMessages::new(scene.console, &topic.name, Vec::new()))
        }),
        Action::on_topic("Import messages…", Icon::Upload, topic, |_, scene, topic| {
            scene.open(ImportMessages::new(topic))
        })
        .disabled_reason(read_only),
        Action::on_topic("Generate messages…", Icon::Sparkles, topic, |_, scene, topic| {
            scene.open(Generate::new(topic))
        })
        .disabled_reason(read_only),
        Action::on_topic("Count exactly", Icon::Hash, topic, |_, scene, topic| {
            scene.run(BrowserCommand::Start(Work::Count(topic.name.clone()), Task::default()))
        }),
    ]
}

/// The rows of the toolbar's menu.
pub(super) fn options_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic, list: &List) {
    let console = scene.console;
    ui.set_width(220.0);
    if ListRow::new("Formats…").icon(Icon::Braces).show(ui).clicked() {
        scene.open(ChooseFormats::new(console, &topic.name));
    }
    if ListRow::new("Time zone…")
        .icon(Icon::Globe)
        .detail(Some(console.now().strftime("%Z").to_string()))
        .show(ui)
        .clicked()
    {
        scene.open(ChooseTimeZone::new(console));
    }
    for column in &console.topic_preferences(&topic.name).columns {
        if ListRow::new(&format!("Unpin {}", column.title())).icon(Icon::PinOff).show(ui).clicked() {
            scene.run(BrowserCommand::SetPreference(Preference::Unpin(column.clone())));
        }
    }
    divider_ui(ui);
    // This export also offers the selected rows.
    if ListRow::new("Export messages…").icon(Icon::Download).show(ui).clicked() {
        scene.open(ExportMessages::new(console, &topic.name, list.selected_rows(browser)));
    }
    action_rows_ui(ui, scene, &topic_actions(console, topic)[2..]);
}

/// For the command palette.
pub fn display_actions(console: &Console) -> Vec<Action> {
    let formats = console.open_topic().map(|topic| {
        Action::on_topic("Formats of keys and values…", Icon::Braces, topic, |_, scene, topic| {
            scene.open(ChooseFormats::new(scene.console, &topic.name))
        })
    });
    let zone =
        Action::new("Time zone…", Icon::Globe, |scene| scene.open(ChooseTimeZone::new(scene.console)));
    formats.into_iter().chain([zone]).collect()
}
