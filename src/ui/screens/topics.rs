//! A cluster's topics.

use std::sync::Arc;

use egui::{Key, Ui};

use super::{header, quota, retention, topic};
use crate::configs::PlanLimits;
use crate::configs::units::{count_of, format_count, format_size};
use crate::console::forms::{partitions_used, tightenings};
use crate::console::{ClusterKey, Listing, Page, Topic, TopicTab};
use crate::ui::dialogs::{ApplyPlan, CreateTopic};
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{
    Button, Cells, Column, Icon, Input, Modal, Placeholder, Sort, Table, Tone, alert_with, arrow_step, band,
    from_left, from_right, menu, row, rule, text,
};

#[derive(Default)]
pub struct TopicList {
    cluster: Option<ClusterKey>,
    filter: String,
    sort: Sort,
    /// The row that the arrow keys are on.
    cursor: Option<usize>,
    order: Order,
    /// The new topic that has already been pointed at.
    revealed: Option<uuid::Uuid>,
}

/// The topics to show, as indexes. Worked out again only when one of its inputs changes.
#[derive(Default)]
struct Order {
    listing: Arc<Listing>,
    filter: String,
    sort: Sort,
    indexes: Vec<usize>,
}

impl TopicList {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, listing: &Arc<Listing>) {
        let console = scene.console;
        if self.cluster != Some(console.cluster_key) {
            *self = Self {
                cluster: Some(console.cluster_key),
                sort: self.sort,
                revealed: self.revealed,
                ..Self::default()
            };
        }
        let mut is_confirmed = false;
        header::ui(ui, scene, |ui, scene| {
            if Button::new("Create topic…").icon(Icon::Plus).primary().clicked(ui) {
                scene.open(CreateTopic::default());
            }
            if !listing.topics.is_empty() {
                let filter = Input::search(ui, "Filter topics", &mut self.filter).width(200.0).show(ui);
                is_confirmed = Input::was_submitted(ui, &filter);
                self.cursor = self.cursor.filter(|_| !filter.changed());
            }
        });
        if listing.topics.is_empty() {
            return empty_ui(ui, scene);
        }
        let created = console
            .created_topic
            .as_ref()
            .and_then(|name| listing.topic(name))
            .filter(|topic| self.revealed != Some(topic.id));
        self.order.update(listing, &self.filter, self.sort);
        let mut new_row = None;
        if let Some(created) = created {
            let row_in = |order: &Order| {
                order.indexes.iter().position(|index| listing.topics[*index].name == created.name)
            };
            if row_in(&self.order).is_none() {
                self.filter.clear();
                self.order.update(listing, &self.filter, self.sort);
            }
            (self.revealed, new_row) = (Some(created.id), row_in(&self.order));
        }
        band(ui, 12, |ui| summary_ui(ui, scene, listing, self.order.indexes.len()));
        rule(ui);
        if self.order.indexes.is_empty() {
            let explanation = format!(
                "None of the {} has \"{}\" in its name.",
                count_of(listing.topics.len(), "topic"),
                self.filter.trim()
            );
            if Placeholder::new(Icon::SearchX, "Nothing matches", &explanation)
                .show(ui, [Button::new("Clear the filter")])
                .is_some()
            {
                self.filter.clear();
            }
            return;
        }
        if let Some(row) = self.table_ui(ui, scene, listing, is_confirmed, new_row) {
            scene.go(Page::Topic(listing.topics[self.order.indexes[row]].name.clone(), TopicTab::Messages));
        }
    }

    /// Returns the row to open.
    fn table_ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        listing: &Listing,
        is_confirmed: bool,
        new_row: Option<usize>,
    ) -> Option<usize> {
        let (plan, count) = (scene.console.plan(), self.order.indexes.len());
        let limits = plan.as_ref().and_then(|plan| plan.limits());
        let is_roomy = ui.available_width() > 960.0;
        let columns = [
            Column::wide("Name"),
            Column::number("Partitions", 94.0),
            Column::number("Messages", if is_roomy { 116.0 } else { 100.0 }),
            Column::number("Size", if is_roomy { 96.0 } else { 78.0 }),
            Column::fixed(
                if is_roomy { "Fullest partition" } else { "Fullest" },
                if is_roomy { 226.0 } else { 116.0 },
            )
            .padded(),
            Column::fixed("Retention", 94.0),
            Column::fixed("Policy", if is_roomy { 146.0 } else { 84.0 }),
            Column::fixed("", 46.0),
        ];
        let stepped = arrow_step(ui, self.cursor, count).or(new_row);
        self.cursor = stepped.or(self.cursor).filter(|row| *row < count);
        let table =
            Table { sort: Some(&mut self.sort), reveal_row: stepped, ..Table::new("topics", &columns, 36.0) };
        let output = table.show(ui, count, |row, cells| {
            cells.select(self.cursor == Some(row));
            row_ui(
                cells,
                scene,
                &listing.topics[self.order.indexes[row]],
                limits,
                if is_roomy { 72.0 } else { 24.0 },
            );
        });
        let has_entered = !Modal::is_any_open(ui)
            && ui.memory(|memory| memory.focused().is_none())
            && ui.input(|input| input.key_pressed(Key::Enter));
        output
            .clicked_row
            .or(is_confirmed.then(|| self.cursor.unwrap_or(0)))
            .or(self.cursor.filter(|_| has_entered && scene.opened_dialog.is_none()))
    }
}

impl Order {
    fn update(&mut self, listing: &Arc<Listing>, filter: &str, sort: Sort) {
        if Arc::ptr_eq(&self.listing, listing) && self.filter == filter && self.sort == sort {
            return;
        }
        let words: Vec<String> = filter.split_whitespace().map(str::to_lowercase).collect();
        let topics = listing
            .topics
            .iter()
            .enumerate()
            .map(|(index, topic)| (sort_key(topic, sort.column), topic.name.to_lowercase(), index));
        let mut keyed: Vec<_> =
            topics.filter(|(_, name, _)| words.iter().all(|word| name.contains(word))).collect();
        keyed.sort_unstable();
        if sort.is_descending {
            keyed.reverse();
        }
        let indexes = keyed.into_iter().map(|(.., index)| index).collect();
        *self = Self { listing: listing.clone(), filter: filter.to_owned(), sort, indexes };
    }
}

/// Ties go by name.
fn sort_key(topic: &Topic, column: usize) -> Option<u64> {
    match column {
        1 => Some(topic.partitions.len() as u64),
        2 => topic.message_count(),
        3 => topic.size_bytes(),
        4 => topic.fullest_partition_bytes(),
        5 => topic
            .cleanup
            .map(|cleanup| u64::try_from(retention::retention_in_force(&cleanup)).unwrap_or(u64::MAX)),
        6 => topic
            .cleanup
            .map(|cleanup| u64::from(!cleanup.policy.compact) * 2 + u64::from(cleanup.policy.delete)),
        _ => Some(topic.is_internal.into()),
    }
}

fn empty_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    if let Some(sandbox) = console.running_sandbox().filter(|_| console.cluster_key.is_sandbox()) {
        return super::sandbox::welcome::ui(ui, scene, sandbox);
    }
    let empty = Placeholder::new(
        Icon::Layers,
        "No topics yet",
        "This cluster has no topics, or none that this login may see.",
    );
    if empty.show(ui, [Button::new("Create the first topic…")]).is_some() {
        scene.open(CreateTopic::default());
    }
}

fn summary_ui(ui: &mut Ui, scene: &mut Scene<'_>, listing: &Listing, shown: usize) {
    let (plan, used) = (scene.console.plan(), partitions_used(listing));
    let limits = plan.as_ref().and_then(|plan| plan.limits());
    ui.spacing_mut().item_spacing.y = 4.0;
    row(ui, 22.0, |ui| {
        from_right(ui, |ui| {
            if let Some(plan) = plan {
                super::sandbox::plan_ui(ui, scene, plan.plan());
            }
            from_left(ui, |ui| {
                let mut figure = |value: String, label: &str| {
                    ui.spacing_mut().item_spacing.x = 5.0;
                    text::strong(ui, value);
                    text::subdued(ui, label);
                    ui.add_space(14.0);
                };
                let total = listing.topics.len();
                let topics = if shown < total {
                    format!("{} of {}", format_count(shown), format_count(total))
                } else {
                    format_count(total)
                };
                figure(topics, if total == 1 { "topic" } else { "topics" });
                match limits {
                    Some(limits) => figure(format!("{used} of {}", limits.partitions_max), "partitions"),
                    None => {
                        let all: usize = listing.topics.iter().map(|topic| topic.partitions.len()).sum();
                        figure(format_count(all), if all == 1 { "partition" } else { "partitions" });
                    }
                }
                if let Some(bytes) = listing
                    .topics
                    .iter()
                    .try_fold(0u64, |sum, topic| Some(sum.saturating_add(topic.size_bytes()?)))
                {
                    figure(format_size(bytes), "stored");
                }
            });
        });
    });
    if let Some(name) = limits.and_then(|limits| quota::partitions_ui(ui, listing, limits, 0)) {
        scene.go(Page::Topic(name.to_owned(), TopicTab::Partitions));
    }
    if let Some(count @ 1..) = limits.map(|limits| tightenings(listing, limits).count()) {
        ui.add_space(4.0);
        let message = format!(
            "The plan's retention and size do not yet hold for {} from before it.",
            count_of(count, "topic")
        );
        alert_with(ui, Tone::Neutral, &message, |ui| {
            if Button::new("Apply the plan…").small().clicked(ui) {
                scene.open(ApplyPlan::default());
            }
        });
    }
}

fn row_ui(
    cells: &mut Cells<'_, '_, '_>,
    scene: &mut Scene<'_>,
    topic: &Topic,
    limits: Option<&PlanLimits>,
    meter_width: f32,
) {
    cells.cell(|ui| {
        let p = palette(ui);
        text::name(ui, &topic.name, fonts::body(), if topic.is_internal { p.subdued } else { p.strong })
    });
    cells.cell(|ui| text::body(ui, format_count(topic.partitions.len())));
    cells.cell(|ui| topic::message_count_ui(ui, topic, text::figure));
    cells.cell(|ui| text::figure(ui, topic.size_bytes().map(format_size)));
    cells.cell(|ui| {
        quota::bytes_ui(ui, meter_width, topic.fullest_partition_bytes(), quota::size_cap(topic), limits)
    });
    cells.cell(|ui| text::figure(ui, topic.cleanup.as_ref().map(retention::retention_name)));
    cells.cell(|ui| {
        text::figure(ui, topic.cleanup.map(|cleanup| retention::policy_name(&cleanup, limits).to_owned()))
    });
    cells.cell(|ui| {
        // By name, so that an open menu stays with its topic when rows move.
        ui.scope_builder(
            egui::UiBuilder::new().scope_id(egui::Id::unique(("topic menu", &topic.name))),
            |ui| {
                let label = format!("Actions for {}", topic.name);
                menu(ui, Button::icon_only(Icon::Ellipsis, &label).small(), |ui| {
                    topic::actions_ui(ui, scene, topic)
                });
            },
        );
    });
}
