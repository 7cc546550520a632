//! What all tabs of one topic share: its figures and its actions.

use egui::{Response, Ui, UiBuilder};

use super::retention;
use crate::client::kafka::Topic;
use crate::common::configs::CleanupPolicy;
use crate::common::units::{format_count, format_size};
use crate::window::console::{Action, Console, Emphasis, Favourite, Location, Page, Scene, Section, TOPICS};
use crate::window::page::{figures, header, list, topic_health_ui};
use crate::window::theme::fonts;
use crate::window::widgets::{Button, Icon, Placeholder, band, menu, row, rule, tabs, text};

/// The id of the tab that the quota meter leads to.
pub const PARTITIONS: &str = "partitions";

/// Draws the open topic's header, and `tab_ui` below it.
pub fn topic_page_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    tab_ui: impl FnOnce(&mut Ui, &mut Scene<'_>, &Topic),
) {
    let console = scene.console;
    let Some(topic) = console.open_topic() else { return missing_ui(ui, scene, &console.page.item) };
    header_ui(ui, scene, topic);
    tab_ui(ui, scene, topic);
}

fn all_actions(console: &Console, topic: &Topic) -> Vec<Action> {
    console.sections().flat_map(|section| section.topic_actions(console, topic)).collect()
}

fn header_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
    header::ui(ui, scene, |ui, scene| {
        for action in
            all_actions(scene.console, topic).iter().filter(|action| action.emphasis == Emphasis::Primary)
        {
            if Button::new(&action.label)
                .icon(action.icon)
                .primary()
                .disabled_reason(action.disabled_reason)
                .clicked(ui)
            {
                action.run(ui, scene);
            }
        }
        menu(ui, Button::icon_only(Icon::Ellipsis, "Topic actions"), |ui| actions_ui(ui, scene, topic));
        list::star_ui(ui, scene, Favourite::Topic(topic.name.clone()));
        topic_health_ui(ui, topic);
    });
    band(ui, 0, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let sections = scene.console.sections_at(Location::ItemOf(TOPICS)).map(Section::info);
        let options = Vec::from_iter(sections.map(|info| (info.id, info.title)));
        // The figures share the row of the tabs if they fit, so that the data gets the room.
        let tab_width = |title: &str| text::line(ui, title, fonts::body(), f32::INFINITY).size().x + 22.0;
        let tabs_width: f32 = options.iter().map(|(_, title)| tab_width(title)).sum();
        let figures_width = measured_figures_width(ui, scene.console, topic);
        let shares_row = tabs_width + figures_width <= ui.available_width();
        if !shares_row {
            ui.add_space(6.0);
            row(ui, 20.0, |ui| figures_ui(ui, scene.console, topic));
        }
        row(ui, 34.0, |ui| {
            // Added before the tabs, so that a screen reader meets them in the same order in both layouts.
            if shares_row {
                let place = ui.max_rect().with_min_x(ui.max_rect().right() - figures_width);
                figures_ui(&mut ui.new_child(UiBuilder::new().max_rect(place)), scene.console, topic);
            }
            if let Some(tab) = tabs(ui, scene.console.page.section, &options) {
                scene.go(Page::about(tab, &topic.name));
            }
        });
    });
    rule(ui);
}

/// Between a label and its value, and between figures.
const FIGURE_GAPS: [f32; 2] = [5.0, 18.0];

/// The labels and values of the figures that follow the message count and the size.
fn settings_figures(console: &Console, topic: &Topic) -> Vec<(&'static str, Option<String>)> {
    let plan = console.plan();
    let limits = plan.as_ref().and_then(|plan| plan.limits());
    let replicas = console
        .capabilities()
        .has_replicas
        .then(|| ("Replicas", topic.replication_factor().map(format_count)));
    let figures = [
        ("Partitions", Some(format_count(topic.partitions.len()))),
        ("Retention", topic.cleanup.as_ref().map(retention::retention_name)),
        ("Policy", topic.cleanup.map(|cleanup| retention::policy_name(&cleanup, limits).to_owned())),
    ];
    figures.into_iter().chain(replicas).collect()
}

fn measured_figures_width(ui: &Ui, console: &Console, topic: &Topic) -> f32 {
    let width = |text: &str, font| text::line(ui, text, font, f32::INFINITY).size().x.ceil();
    let size = topic.known_bytes().map(|size| figures::text(size, format_size));
    let all = [("Messages", message_count_text(topic)), ("Size", size)]
        .into_iter()
        .chain(settings_figures(console, topic));
    let widths = all.map(|(label, value)| {
        width(label, fonts::small()) + width(value.as_deref().unwrap_or("–"), fonts::semibold(13.0))
    });
    widths.map(|width| width + FIGURE_GAPS[0] + FIGURE_GAPS[1]).sum::<f32>() - FIGURE_GAPS[1]
}

fn figures_ui(ui: &mut Ui, console: &Console, topic: &Topic) {
    let figure_ui = |ui: &mut Ui, label: &str, value: Option<String>| {
        ui.spacing_mut().item_spacing.x = FIGURE_GAPS[0];
        let label = text::note(ui, label);
        ui.spacing_mut().item_spacing.x = FIGURE_GAPS[1];
        label | text::strong(ui, value.as_deref().unwrap_or("–"))
    };
    figures::fade_if_old(ui, topic.has_old_figures);
    message_count_ui(ui, topic, |ui, count| figure_ui(ui, "Messages", count));
    size_ui(ui, topic, |ui, size| figure_ui(ui, "Size", size));
    for (label, value) in settings_figures(console, topic) {
        figure_ui(ui, label, value);
    }
}

/// Marks the count as a bound where compaction can have made it too high, or a missing partition too low.
fn message_count_text(topic: &Topic) -> Option<String> {
    let is_compacted = topic.cleanup.is_some_and(|cleanup| cleanup.policy.compact);
    let count = topic.known_messages()?;
    match (is_compacted && count.value > 0, count.is_partial) {
        (true, true) => None,
        (true, false) => Some(format!("≤ {}", format_count(count.value))),
        (false, _) => Some(figures::text(count, format_count)),
    }
}

pub fn message_count_ui(ui: &mut Ui, topic: &Topic, show: impl FnOnce(&mut Ui, Option<String>) -> Response) {
    let (count, shown) = (topic.known_messages(), message_count_text(topic));
    show(ui, shown).on_hover_text(if count.is_some_and(|count| count.is_partial) {
        figures::PARTIAL
    } else {
        "This count is based on offsets. Compaction and transactions leave gaps, so there may be fewer messages."
    });
}

pub fn size_ui(ui: &mut Ui, topic: &Topic, show: impl FnOnce(&mut Ui, Option<String>) -> Response) {
    let size = topic.known_bytes();
    let response = show(ui, size.map(|size| figures::text(size, format_size)));
    if size.is_some_and(|size| size.is_partial) {
        response.on_hover_text(figures::PARTIAL);
    }
}

pub fn change_disabled_reason(console: &Console, topic: &Topic) -> Option<&'static str> {
    console
        .read_only_reason()
        .or(topic.is_internal.then_some("This is an internal topic that the cluster manages"))
}

pub fn emptying_disabled_reason(console: &Console, topic: &Topic) -> Option<&'static str> {
    let is_compact_alone = topic.cleanup.is_some_and(|cleanup| cleanup.policy == CleanupPolicy::COMPACT);
    let compacted = "Kafka cannot empty a topic whose cleanup policy is only compact. Delete the topic and create it again";
    change_disabled_reason(console, topic).or(is_compact_alone.then_some(compacted))
}

pub fn actions_ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
    list::action_rows_ui(ui, scene, &all_actions(scene.console, topic));
}

fn missing_ui(ui: &mut Ui, scene: &mut Scene<'_>, name: &str) {
    header::ui(ui, scene, |_, _| {});
    let explanation = format!("{name} is no longer on this cluster. If it is created again, it opens here.");
    if Placeholder::new(Icon::SearchX, "Topic not found", &explanation)
        .show(ui, [Button::new("Show all topics")])
        .is_some()
    {
        scene.go(Page::TOPICS);
    }
}
