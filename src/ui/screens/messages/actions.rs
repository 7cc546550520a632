//! What can be done with a topic's messages, as rows of menus and entries of the palette.

use egui::Ui;

use super::list::List;
use crate::console::browser::{BrowserCommand, Preference, Work};
use crate::console::{Browser, Console, Task, Topic};
use crate::ui::actions::Action;
use crate::ui::dialogs::messages::{ChooseFormats, ChooseTimeZone, ExportMessages, Generate, ImportMessages};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Icon, ListRow, rule};

type Open = fn(&mut Scene<'_>, &Topic);

/// Label, icon, whether it writes to the cluster, and what it does.
const ON_A_TOPIC: [(&str, Icon, bool, Open); 4] = [
    ("Export messages…", Icon::Download, false, |scene, topic| {
        scene.open(ExportMessages::new(scene.console, &topic.name, Vec::new()))
    }),
    ("Import messages…", Icon::Upload, true, |scene, topic| scene.open(ImportMessages::new(topic))),
    ("Generate messages…", Icon::Sparkles, true, |scene, topic| scene.open(Generate::new(topic))),
    ("Count exactly", Icon::Hash, false, |scene, topic| {
        scene.run(BrowserCommand::Start(Work::Count(topic.name.clone()), Task::default()))
    }),
];

/// Rows of a topic's menu.
pub fn topic_actions_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
    rows_ui(ui, scene, topic, &ON_A_TOPIC);
}

fn rows_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic, rows: &[(&str, Icon, bool, Open)]) {
    for (label, icon, writes, open) in rows {
        if ListRow::new(label)
            .icon(*icon)
            .unless(scene.console.write_obstacle().filter(|_| *writes))
            .show(ui)
            .clicked()
        {
            open(scene, topic);
        }
    }
}

pub(super) fn divider_ui(ui: &mut Ui) {
    ui.add_space(4.0);
    rule(ui);
    ui.add_space(4.0);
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
    for path in &console.topic_preferences(&topic.name).columns {
        if ListRow::new(&format!("Unpin {}", path.title())).icon(Icon::PinOff).show(ui).clicked() {
            scene.run(BrowserCommand::Prefer(Preference::Unpin(path.clone())));
        }
    }
    divider_ui(ui);
    let (label, icon, ..) = ON_A_TOPIC[0];
    if ListRow::new(label).icon(icon).show(ui).clicked() {
        scene.open(ExportMessages::new(console, &topic.name, list.selected_rows(browser)));
    }
    rows_ui(ui, scene, topic, &ON_A_TOPIC[1..]);
}

/// For the command palette.
pub fn actions(console: &Console) -> Vec<Action> {
    let zone =
        Action::on_scene("Time zone…", Icon::Globe, |scene| scene.open(ChooseTimeZone::new(scene.console)));
    let formats: Open = |scene, topic| scene.open(ChooseFormats::new(scene.console, &topic.name));
    let on_topic = |(label, icon, writes, open): (&str, Icon, bool, Open)| {
        let run = move |scene: &mut Scene<'_>| {
            scene.console.open_topic().into_iter().for_each(|topic| open(scene, topic))
        };
        Action::on_scene(label, icon, run).unless(console.write_obstacle().filter(|_| writes))
    };
    let all = ON_A_TOPIC.into_iter().chain([("Formats of keys and values…", Icon::Braces, false, formats)]);
    all.filter(|_| console.open_topic().is_some()).map(on_topic).chain([zone]).collect()
}
