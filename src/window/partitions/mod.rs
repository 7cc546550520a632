//! A topic's partitions.

mod rates;

use std::collections::BTreeMap;
use std::ops::Range;

use egui::Ui;

pub use rates::rates_ui;

use crate::client::brokers::Rates;
use crate::client::health::Shortage;
use crate::client::kafka::{Figure, Listing, Partition, Topic};
use crate::common::limits::LISTING_INTERVAL;
use crate::common::units::{count_of, format_count};
use crate::window::console::{
    Location, Pace, PerVisit, Remote, Scene, Section, SectionInfo, TOPICS, Watched,
};
use crate::window::messages::open_messages;
use crate::window::page::{ListState, figures, tone_of};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::topics::{
    AddPartitionsDialog, PARTITIONS, bytes_ui, change_disabled_reason, size_cap, topic_page_ui,
};
use crate::window::widgets::{
    Button, Column, Icon, Sort, Table, Tone, badge, band, from_left, from_right, part_meter, row, rule, text,
};

#[derive(Default)]
pub struct PartitionsSection {
    rates: Watched<Remote<Rates>>,
    stable: Watched<Remote<BTreeMap<i32, Range<i64>>>>,
    list_state: PerVisit<ListState>,
}

impl Section for PartitionsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo {
            id: PARTITIONS,
            title: "Partitions",
            icon: Icon::Columns3,
            location: Location::ItemOf(TOPICS),
        }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        topic_page_ui(ui, scene, |ui, scene, topic| {
            let (name, pace) = (topic.name.clone(), Pace::Every(LISTING_INTERVAL));
            let stable = self.stable.fetch_uncached(scene.console, &topic.name, pace, move |cluster| {
                cluster.stable_offsets(&name)
            });
            let stable = stable.last.as_ref().filter(|_| stable.failure.is_none());
            table_ui(
                ui,
                scene,
                topic,
                stable.unwrap_or(&BTreeMap::new()),
                &mut self.list_state.get(scene.console.visit().page),
            )
        });
    }
}

fn table_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    topic: &Topic,
    stable: &BTreeMap<i32, Range<i64>>,
    list_state: &mut ListState,
) {
    let Some(listing) = scene.console.listing() else { return };
    let (has_replicas, plan) = (scene.console.capabilities().has_replicas, scene.console.plan());
    let (cap, limits) = (size_cap(topic, scene.console), plan.as_ref().and_then(|plan| plan.limits()));
    band(ui, 10, |ui| {
        rates_ui(ui, scene.console, Some(&topic.name), (ui.available_height() * 0.2).clamp(64.0, 130.0));
        row(ui, CONTROL_HEIGHT, |ui| {
            from_right(ui, |ui| {
                if Button::new("Add partitions…")
                    .icon(Icon::SquarePlus)
                    .disabled_reason(change_disabled_reason(scene.console, topic))
                    .clicked(ui)
                {
                    scene.open(AddPartitionsDialog::new(topic));
                }
                let about = if has_replicas {
                    "Each size is the size of the leader replica."
                } else {
                    "The sandbox stores one replica, whatever the replication factor."
                };
                from_left(ui, |ui| text::subdued(ui, about));
            });
        });
    });
    rule(ui);

    figures::fade_if_old(ui, topic.has_old_figures);
    let mut columns = vec![
        Column::fixed("Partition", 100.0),
        Column::number("First offset", 110.0).optional(),
        Column::number("Next offset", 110.0),
        Column::number("Messages", 110.0),
        Column::wide("Size").padded(),
    ];
    if has_replicas {
        columns.extend([
            Column::fixed("Leader", if listing.unresponsive.is_empty() { 84.0 } else { 150.0 }),
            Column::fixed("Replicas", if Shortage::worst_in(topic).is_some() { 190.0 } else { 130.0 }),
        ]);
    }
    columns.push(Column::number("Last stable", 110.0).optional());
    let largest = topic.fullest_partition_bytes().map_or(0, |size| size.value);
    let shown = sorted(&topic.partitions, list_state.sort, columns.len() - 1, stable);
    let (reveal_row, cursor) = (list_state.step(ui, shown.len()), list_state.cursor);
    let table = Table {
        reveal_row,
        sort: Some(&mut list_state.sort),
        wanted_width: 120.0,
        ..Table::new("partitions", &columns, 32.0)
    };
    let output = table.show(ui, shown.len(), |index, cells| {
        let partition = shown[index];
        cells.select(cursor == Some(index));
        cells.cell(|ui| text::body(ui, partition.number.to_string()));
        cells.cell(|ui| {
            text::figure(ui, partition.offsets.as_ref().map(|offsets| format_count(offsets.start)))
        });
        cells
            .cell(|ui| text::figure(ui, partition.offsets.as_ref().map(|offsets| format_count(offsets.end))));
        cells.cell(|ui| text::figure(ui, partition.message_count().map(format_count)));
        cells.cell(|ui| {
            let width = (ui.available_width() - if cap.is_some() { 140.0 } else { 80.0 }).clamp(16.0, 320.0);
            if let (Some(size), None) = (partition.size_bytes, cap) {
                part_meter(ui, width, size, largest);
            }
            bytes_ui(
                ui,
                width,
                partition.size_bytes.map(|value| Figure { value, is_partial: false }),
                cap,
                limits,
            )
        });
        if has_replicas {
            cells.cell(|ui| leader_ui(ui, listing, partition));
            cells.cell(|ui| replicas_ui(ui, topic, partition));
        }
        cells.cell(|ui| stable_ui(ui, partition, stable.get(&partition.number)));
    });
    if let Some(index) = output.clicked_row.or(list_state.entered(ui, scene)) {
        open_messages(scene, &topic.name, shown[index].number, None);
    }
}

/// Equal rows stay in the order of their numbers, and rows whose figure is not known come last.
fn sorted<'a>(
    partitions: &'a [Partition],
    sort: Sort,
    last_column: usize,
    stable: &BTreeMap<i32, Range<i64>>,
) -> Vec<&'a Partition> {
    let mut shown = Vec::from_iter(partitions);
    let figures = |partition: &Partition| -> Option<Vec<i64>> {
        Some(match sort.column {
            column if column == last_column => vec![stable.get(&partition.number)?.start],
            1 => vec![partition.offsets.as_ref()?.start],
            2 => vec![partition.offsets.as_ref()?.end],
            3 => vec![partition.message_count()? as i64],
            4 => vec![partition.size_bytes? as i64],
            5 => vec![partition.leader.into()],
            6 => partition.replicas.iter().copied().map(i64::from).collect(),
            _ => vec![partition.number.into()],
        })
    };
    if sort.is_descending {
        shown.sort_by_cached_key(|partition| std::cmp::Reverse(figures(partition)));
    } else {
        shown.sort_by_cached_key(|partition| figures(partition).ok_or(()));
    }
    shown
}

pub fn leader_ui(ui: &mut Ui, listing: &Listing, partition: &Partition) {
    if partition.is_offline() {
        badge(ui, Tone::Error, "offline");
        return;
    }
    text::body(ui, partition.leader.to_string());
    if let Some(reason) = listing.unresponsive.get(&partition.leader) {
        badge(ui, Tone::Error, "Not answering").on_hover_text(&reason.message);
    }
}

pub fn replicas_ui(ui: &mut Ui, topic: &Topic, partition: &Partition) {
    let listed = |ids: &mut dyn Iterator<Item = i32>| Vec::from_iter(ids.map(|id| id.to_string())).join(", ");
    text::body(ui, listed(&mut partition.replicas.iter().copied()));
    if let Some(shortage) = Shortage::of(topic, partition).filter(|_| partition.is_under_replicated()) {
        let label = format!("broker {} out", listed(&mut partition.out_of_sync()));
        badge(ui, tone_of(shortage.severity()), &label)
            .on_hover_text(format!("This partition has {}.", shortage.meaning()));
    } else if !partition.adding.is_empty() {
        badge(ui, Tone::Accent, "Moving").on_hover_text(format!(
            "It is being copied to broker {}",
            listed(&mut partition.adding.iter().copied())
        ));
    }
}

/// `held` runs from the last stable offset to the end.
fn stable_ui(ui: &mut Ui, partition: &Partition, held: Option<&Range<i64>>) {
    match held {
        Some(held) if !held.is_empty() => {
            let count = count_of(held.end.saturating_sub(held.start), "offset");
            badge(ui, Tone::Accent, &format_count(held.start)).on_hover_text(format!(
                "An open transaction holds back {count} from consumers that read only committed records"
            ))
        }
        // The two are measured at different times, and must not seem to differ.
        _ => text::figure(ui, held.and(partition.offsets.as_ref()).map(|offsets| format_count(offsets.end))),
    };
}
