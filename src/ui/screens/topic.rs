//! What all tabs of one topic share: its figures and its actions.

use egui::{Context, Response, Ui};

use super::{figures, header, list, retention};
use crate::configs::CleanupPolicy;
use crate::configs::units::{format_count, format_size};
use crate::console::{Console, Favourite, Page, Topic, TopicTab};
use crate::ui::dialogs::{Compare, DestroyTopic, GrowTopic, SendMessage};
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Button, Icon, ListRow, Placeholder, Tone, band, menu, row, rule, tabs};

pub const TABS: [(TopicTab, &str); 4] = [
    (TopicTab::Messages, "Messages"),
    (TopicTab::Partitions, "Partitions"),
    (TopicTab::Config, "Config"),
    (TopicTab::Consumers, "Consumers"),
];

pub fn open_send_form(ctx: &Context, scene: &mut Scene<'_>, topic: &Topic) {
    scene.open(SendMessage::new(ctx, topic));
}

pub fn header_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic, tab: TopicTab) {
    header::ui(ui, scene, |ui, scene| {
        if Button::new("Send message…")
            .icon(Icon::Send)
            .primary()
            .unless(scene.console.write_obstacle())
            .clicked(ui)
        {
            open_send_form(ui, scene, topic);
        }
        menu(ui, Button::icon_only(Icon::Ellipsis, "Topic actions"), |ui| actions_ui(ui, scene, topic));
        list::star_ui(ui, scene, Favourite::Topic(topic.name.clone()));
    });
    let plan = scene.console.plan();
    let limits = plan.as_ref().and_then(|plan| plan.limits());
    ui.add_space(12.0);
    band(ui, 0, |ui| {
        ui.horizontal_top(|ui| {
            ui.spacing_mut().item_spacing.x = 36.0;
            figures::fade_if_old(ui, topic.has_old_figures);
            message_count_ui(ui, topic, |ui, count| figure_ui(ui, "Messages", count));
            size_ui(ui, topic, |ui, size| figure_ui(ui, "Size", size));
            figure_ui(ui, "Partitions", Some(format_count(topic.partitions.len())));
            figure_ui(ui, "Retention", topic.cleanup.as_ref().map(retention::retention_name));
            figure_ui(
                ui,
                "Policy",
                topic.cleanup.map(|cleanup| retention::policy_name(&cleanup, limits).to_owned()),
            );
        });
        ui.add_space(-4.0);
        if let Some(tab) = row(ui, 36.0, |ui| tabs(ui, tab, &TABS)) {
            scene.go(Page::Topic(topic.name.clone(), tab));
        }
    });
    rule(ui);
}

/// A large value under its small label.
pub fn figure_ui(ui: &mut Ui, label: &str, value: Option<String>) -> Response {
    toned_figure_ui(ui, label, value.unwrap_or_else(|| "–".to_owned()), None)
}

pub fn toned_figure_ui(ui: &mut Ui, label: &str, value: String, tone: Option<Tone>) -> Response {
    let column = |ui: &mut Ui| {
        let p = palette(ui);
        ui.spacing_mut().item_spacing.y = 2.0;
        for (text, font, color) in [
            (label, fonts::small(), p.subdued),
            (&value, fonts::semibold(16.0), tone.map_or(p.strong, |tone| tone.color(ui))),
        ] {
            ui.add(egui::Label::new(egui::RichText::new(text).font(font).color(color)).extend());
        }
    };
    ui.vertical(column).response
}

/// Marks the count as a bound where compaction can have made it too high, or a missing partition too low.
pub fn message_count_ui(ui: &mut Ui, topic: &Topic, show: impl FnOnce(&mut Ui, Option<String>) -> Response) {
    let is_compacted = topic.cleanup.is_some_and(|cleanup| cleanup.policy.compact);
    let count = topic.known_messages();
    let shown = count.and_then(|count| match (is_compacted && count.value > 0, count.is_partial) {
        (true, true) => None,
        (true, false) => Some(format!("≤ {}", format_count(count.value))),
        (false, _) => Some(figures::text(count, format_count)),
    });
    show(ui, shown).on_hover_text(if count.is_some_and(|count| count.is_partial) {
        figures::PARTIAL
    } else {
        "Counted from offsets. Compaction and transactions leave gaps, so there may be fewer."
    });
}

pub fn size_ui(ui: &mut Ui, topic: &Topic, show: impl FnOnce(&mut Ui, Option<String>) -> Response) {
    let size = topic.known_bytes();
    let response = show(ui, size.map(|size| figures::text(size, format_size)));
    if size.is_some_and(|size| size.is_partial) {
        response.on_hover_text(figures::PARTIAL);
    }
}

pub fn change_obstacle(console: &Console, topic: &Topic) -> Option<&'static str> {
    console.write_obstacle().or(topic.is_internal.then_some("The cluster needs this topic as it is"))
}

pub fn emptying_obstacle(console: &Console, topic: &Topic) -> Option<&'static str> {
    let is_compact_alone = topic.cleanup.is_some_and(|cleanup| cleanup.policy == CleanupPolicy::COMPACT);
    let compacted = "Kafka cannot empty a topic whose policy is compact alone. Delete it and create it again";
    change_obstacle(console, topic).or(is_compact_alone.then_some(compacted))
}

pub fn actions_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
    let obstacle = change_obstacle(scene.console, topic);
    if ListRow::new("Edit config").icon(Icon::Settings2).show(ui).clicked() {
        scene.go(Page::Topic(topic.name.clone(), TopicTab::Config));
    }
    if ListRow::new("Compare configs…").icon(Icon::GitCompare).show(ui).clicked() {
        scene.open(Compare::new(scene.console.cluster_key, &topic.name));
    }
    if ListRow::new("Add partitions…").icon(Icon::SquarePlus).unless(obstacle).show(ui).clicked() {
        scene.open(GrowTopic::new(topic));
    }
    if ListRow::new("Copy name").icon(Icon::Copy).show(ui).clicked() {
        ui.copy_text(topic.name.clone());
    }
    super::messages::topic_actions_ui(ui, scene, topic);
    super::sandbox::topic_actions_ui(ui, scene, topic);
    ui.add_space(4.0);
    rule(ui);
    ui.add_space(4.0);
    if ListRow::new("Empty topic…")
        .icon(Icon::Eraser)
        .destructive()
        .unless(emptying_obstacle(scene.console, topic))
        .show(ui)
        .clicked()
    {
        scene.open(DestroyTopic::emptying(topic));
    }
    if ListRow::new("Delete topic…").icon(Icon::Trash2).destructive().unless(obstacle).show(ui).clicked() {
        scene.open(DestroyTopic::deleting(topic));
    }
}

pub fn missing_ui(ui: &mut Ui, scene: &mut Scene<'_>, name: &str) {
    header::ui(ui, scene, |_, _| {});
    let explanation = format!("{name} is no longer on this cluster. If it is created again, it opens here.");
    if Placeholder::new(Icon::SearchX, "This topic is gone", &explanation)
        .show(ui, [Button::new("Show all topics")])
        .is_some()
    {
        scene.go(Page::Topics);
    }
}
