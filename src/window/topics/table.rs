//! A cluster's topics.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::Ui;

use super::apply_plan::ApplyPlan;
use super::create::CreateTopicDialog;
use super::topic::{self, PARTITIONS};
use super::{quota, retention};
use crate::client::configs::plan_adjustments;
use crate::client::kafka::{Figure, Listing, Topic};
use crate::client::topics::partitions_used;
use crate::common::configs::PlanLimits;
use crate::common::units::{count_of, format_count, format_size};
use crate::window::connection::ConnectionDialog;
use crate::window::console::{Favourite, Page, Scene};
use crate::window::page::{ListState, cluster_menu_ui, figures, header, list, topic_health_ui};
use crate::window::spaces::{space_banners_ui, space_plan_ui, welcome_ui};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Cells, Column, Icon, Placeholder, Sort, Table, Tone, alert_with, badge, band, from_left,
    from_right, menu, row, rule, text,
};

#[derive(Default)]
pub struct TopicList {
    list_state: ListState,
    order: SortedTopics,
}

/// The topics to show, as indexes. Recomputed only when an input changes.
#[derive(Default)]
struct SortedTopics {
    listing: Arc<Listing>,
    sort: Sort,
    favourites: BTreeSet<Favourite>,
    /// Every topic in order, with its name in lower case, so that typing only has to filter.
    sorted: Vec<(String, usize)>,
    partitions: usize,
    longest_name: usize,
    size_bytes: Option<Figure>,
    has_old_figures: bool,
    filter: Option<String>,
    indexes: Vec<usize>,
}

/// Sorting by a later column needs the figures of every topic.
const PARTITIONS_COLUMN: usize = 1;

impl TopicList {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, listing: &Arc<Listing>, created: Option<&str>) {
        let console = scene.console;
        header::ui(ui, scene, |ui, scene| self.actions_ui(ui, scene, listing));
        space_banners_ui(ui, scene);
        if listing.topics.is_empty() {
            return empty_ui(ui, scene);
        }
        self.order.update(listing, &self.list_state, console.favourites());
        let mut new_row = None;
        if let Some(created) = created {
            let row_in = |order: &SortedTopics| {
                order.indexes.iter().position(|index| listing.topics[*index].name == created)
            };
            if row_in(&self.order).is_none() {
                self.list_state.filter.clear();
                self.order.update(listing, &self.list_state, console.favourites());
            }
            new_row = row_in(&self.order);
            self.list_state.cursor = new_row;
        }
        band(ui, 12, |ui| summary_ui(ui, scene, &self.order));
        rule(ui);
        if self.order.indexes.is_empty() {
            return self.list_state.no_match_ui(ui, listing.topics.len(), "topic");
        }
        if let Some(row) = self.table_ui(ui, scene, listing, new_row) {
            scene.go(Page::topic(listing.topics[self.order.indexes[row]].name.clone()));
        }
    }

    fn actions_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, listing: &Listing) {
        let disabled_reason = scene.console.read_only_reason();
        if Button::new("Create topic…")
            .icon(Icon::Plus)
            .primary()
            .disabled_reason(disabled_reason)
            .clicked(ui)
        {
            scene.open(CreateTopicDialog::default());
        }
        cluster_menu_ui(ui, scene);
        if !listing.topics.is_empty() {
            let console = scene.console;
            for action in console
                .sections()
                .flat_map(|section| section.topic_list_actions(console, &self.list_state.filter))
            {
                if Button::icon_only(action.icon, &action.label)
                    .disabled_reason(action.disabled_reason)
                    .clicked(ui)
                {
                    action.run(ui, scene);
                }
            }
            self.list_state.input_ui(ui, "Filter topics");
        }
    }

    /// Returns the row to open.
    fn table_ui(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene<'_>,
        listing: &Listing,
        new_row: Option<usize>,
    ) -> Option<usize> {
        let (plan, count) = (scene.console.plan(), self.order.indexes.len());
        let limits = plan.as_ref().and_then(|plan| plan.limits());
        let is_wide = ui.available_width() > 960.0;
        let has_replicas = scene.console.capabilities().has_replicas;
        let mut columns = vec![
            Column::wide("Name"),
            Column::number("Partitions", 94.0),
            Column::number("Messages", if is_wide { 116.0 } else { 100.0 }),
            Column::number(
                "Size",
                if is_wide { 96.0 } else { 78.0 } + if listing.gaps.is_empty() { 0.0 } else { 14.0 },
            ),
            Column::fixed(
                if is_wide { "Fullest partition" } else { "Fullest" },
                if is_wide { 226.0 } else { 116.0 },
            )
            .padded()
            .optional(),
            Column::fixed("Retention", 106.0).padded(),
            Column::fixed("Policy", if is_wide { 146.0 } else { 84.0 }).optional(),
        ];
        columns.extend(has_replicas.then(|| Column::number("Replicas", 78.0).optional()));
        columns.push(Column::fixed("", 46.0));
        let (reveal_row, cursor) = (self.list_state.step(ui, count).or(new_row), self.list_state.cursor);
        let wanted_width = (46.0 + 6.8 * self.order.longest_name as f32).min(420.0);
        let table = Table {
            wanted_width,
            sort: Some(&mut self.list_state.sort),
            reveal_row,
            ..Table::new("topics", &columns, 36.0)
        };
        let topic_at = |row: usize| &listing.topics[self.order.indexes[row]];
        let output = table.show(ui, count, |row, cells| {
            cells.select(cursor == Some(row));
            row_ui(cells, scene, topic_at(row), limits, if is_wide { 72.0 } else { 24.0 });
        });
        let needs_all = self.list_state.sort.column > PARTITIONS_COLUMN;
        scene.show_topic_rows(list::rows_to_load(
            listing.topics.len(),
            needs_all,
            output.visible_rows,
            count,
            |row| topic_at(row).name.clone(),
        ));
        output.clicked_row.or(self.list_state.entered(ui, scene))
    }
}

impl SortedTopics {
    fn update(&mut self, listing: &Arc<Listing>, list_state: &ListState, favourites: &BTreeSet<Favourite>) {
        if !Arc::ptr_eq(&self.listing, listing)
            || self.sort != list_state.sort
            || self.favourites != *favourites
        {
            *self = Self::sorted(listing, list_state.sort, favourites);
        }
        if self.filter.as_ref() != Some(&list_state.filter) {
            let words = list_state.words();
            let matching =
                self.sorted.iter().filter(|(name, _)| words.iter().all(|word| name.contains(word)));
            (self.indexes, self.filter) =
                (matching.map(|(_, index)| *index).collect(), Some(list_state.filter.clone()));
        }
    }

    fn sorted(listing: &Arc<Listing>, sort: Sort, favourites: &BTreeSet<Favourite>) -> Self {
        let is_starred = |topic: &Topic| {
            favourites.iter().any(|starred| matches!(starred, Favourite::Topic(name) if *name == topic.name))
        };
        let key = |topic: &Topic| {
            if sort == Sort::default() && is_starred(topic) { None } else { sort_key(topic, sort.column) }
        };
        let mut keyed: Vec<_> = listing
            .topics
            .iter()
            .enumerate()
            .map(|(index, topic)| (key(topic), topic.name.to_lowercase(), index))
            .collect();
        // The stable sort is fast on input that is nearly sorted.
        keyed.sort();
        if sort.is_descending {
            keyed.reverse();
        }
        Self {
            listing: listing.clone(),
            sort,
            favourites: favourites.clone(),
            sorted: keyed.into_iter().map(|(_, name, index)| (name, index)).collect(),
            longest_name: listing.topics.iter().map(|topic| topic.name.len()).max().unwrap_or(0),
            partitions: listing.topics.iter().map(|topic| topic.partitions.len()).sum(),
            size_bytes: total_size(listing),
            has_old_figures: listing.topics.iter().any(|topic| topic.has_old_figures),
            ..Self::default()
        }
    }
}

/// `None` for a long list, of which only the rows in view are measured.
fn total_size(listing: &Listing) -> Option<Figure> {
    let sizes = || listing.topics.iter().map(Topic::known_bytes);
    let value = sizes().flatten().map(|size| size.value).reduce(u64::saturating_add)?;
    let is_partial = sizes().any(|size| size.is_none_or(|size| size.is_partial));
    (!is_partial || !listing.gaps.is_empty()).then_some(Figure { value, is_partial })
}

/// Ties are broken by name.
fn sort_key(topic: &Topic, column: usize) -> Option<u64> {
    match column {
        1 => Some(topic.partitions.len() as u64),
        2 => topic.known_messages().map(|count| count.value),
        3 => topic.known_bytes().map(|size| size.value),
        4 => topic.fullest_partition_bytes().map(|size| size.value),
        5 => topic
            .cleanup
            .map(|cleanup| u64::try_from(retention::retention_in_force(&cleanup)).unwrap_or(u64::MAX)),
        6 => topic
            .cleanup
            .map(|cleanup| u64::from(!cleanup.policy.compact) * 2 + u64::from(cleanup.policy.delete)),
        7 => topic.replication_factor().map(|factor| factor as u64),
        _ => Some(topic.is_internal.into()),
    }
}

fn empty_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    if let Some(sandbox) = console.running_sandbox().filter(|_| console.space(console.cluster_key).is_some())
    {
        return welcome_ui(ui, scene, sandbox);
    }
    let empty = Placeholder::new(
        Icon::Layers,
        "No topics yet",
        "This cluster has no topics, or none that this login can see.",
    );
    if empty
        .show(ui, [Button::new("Create the first topic…").disabled_reason(console.read_only_reason())])
        .is_some()
    {
        scene.open(CreateTopicDialog::default());
    }
}

fn summary_ui(ui: &mut Ui, scene: &mut Scene<'_>, order: &SortedTopics) {
    let (listing, plan, quota) = (&*order.listing, scene.console.plan(), scene.console.quota());
    let limits = plan.as_ref().and_then(|plan| plan.limits());
    ui.spacing_mut().item_spacing.y = 4.0;
    row(ui, 22.0, |ui| {
        from_right(ui, |ui| {
            match (plan, quota) {
                (Some(plan), _) => space_plan_ui(ui, scene, plan.plan()),
                (None, Some(PlanLimits::MESSAGE_HUB)) => {
                    badge(ui, Tone::Neutral, "Message Hub plan");
                }
                (None, Some(_)) => {
                    badge(ui, Tone::Neutral, "Custom quota");
                }
                (None, None) => {
                    if let Some(connection) = scene.console.connection(scene.console.cluster_key)
                        && Button::new("Set a quota…").link().clicked(ui)
                    {
                        scene.open(ConnectionDialog::setting_quota(connection));
                    }
                }
            }
            from_left(ui, |ui| {
                list::count_ui(ui, order.indexes.len(), listing.topics.len(), "topic");
                match quota {
                    Some(quota) => list::total_ui(
                        ui,
                        format!("{} of {}", partitions_used(listing), quota.partitions_max),
                        "partitions",
                    ),
                    None => list::count_ui(ui, order.partitions, order.partitions, "partition"),
                }
                if let Some(size) = order.size_bytes {
                    figures::fade_if_old(ui, order.has_old_figures);
                    list::total_ui(ui, figures::text(size, format_size), "stored");
                }
            });
        });
    });
    if let Some(name) = quota::partitions_ui(ui, listing, quota.as_ref(), 0) {
        scene.go(Page::about(PARTITIONS, name));
    }
    if let Some(count @ 1..) = limits.map(|limits| plan_adjustments(listing, limits).count()) {
        ui.add_space(4.0);
        let message = format!(
            "The plan's retention and size limits do not apply yet to {} created under an earlier plan.",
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
        ui.add_space(-4.0);
        ui.spacing_mut().item_spacing.x = 4.0;
        list::star_ui(ui, scene, Favourite::Topic(topic.name.clone()));
        from_right(ui, |ui| {
            topic_health_ui(ui, topic);
            from_left(ui, |ui| {
                text::name(
                    ui,
                    &topic.name,
                    fonts::body(),
                    if topic.is_internal { p.subdued } else { p.strong },
                )
            })
        })
    });
    cells.cell(|ui| text::body(ui, format_count(topic.partitions.len())));
    let mut figure_cell = |content: &dyn Fn(&mut Ui)| {
        cells.cell(|ui| {
            figures::fade_if_old(ui, topic.has_old_figures);
            content(ui);
        })
    };
    figure_cell(&|ui| topic::message_count_ui(ui, topic, text::figure));
    figure_cell(&|ui| topic::size_ui(ui, topic, text::figure));
    let cap = quota::size_cap(topic, scene.console);
    figure_cell(&|ui| quota::bytes_ui(ui, meter_width, topic.fullest_partition_bytes(), cap, limits));
    figure_cell(&|ui| {
        text::figure(ui, topic.cleanup.as_ref().map(retention::retention_name));
    });
    let policy = topic.cleanup.map(|cleanup| retention::policy_name(&cleanup, limits));
    figure_cell(&|ui| {
        text::figure(ui, policy.map(str::to_owned));
    });
    if scene.console.capabilities().has_replicas {
        cells.cell(|ui| text::figure(ui, topic.replication_factor().map(format_count)));
    }
    cells.cell(|ui| {
        // The id is based on the name, so that an open menu stays with its topic when rows move.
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
