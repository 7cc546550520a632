//! A topic's partitions.

use egui::Ui;

use super::brokers::overview::rates_ui;
use super::list::Finder;
use super::{figures, quota, topic};
use crate::configs::units::format_count;
use crate::console::{Figure, Listing, Panels, Partition, Topic};
use crate::ui::dialogs::GrowTopic;
use crate::ui::scene::Scene;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{
    Button, Column, Icon, Table, Tone, badge, band, from_left, from_right, row, rule, text,
};

pub fn ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    panels: &Panels,
    listing: &Listing,
    topic: &Topic,
    finder: &mut Finder,
) {
    let (is_sandbox, plan) = (scene.console.cluster_key.is_sandbox(), scene.console.plan());
    let (cap, limits) = (quota::size_cap(topic, scene.console), plan.as_ref().and_then(|plan| plan.limits()));
    band(ui, 10, |ui| {
        rates_ui(ui, panels, (ui.available_height() * 0.2).clamp(64.0, 130.0));
        row(ui, CONTROL_HEIGHT, |ui| {
            from_right(ui, |ui| {
                if Button::new("Add partitions…")
                    .icon(Icon::SquarePlus)
                    .unless(topic::change_obstacle(scene.console, topic))
                    .clicked(ui)
                {
                    scene.open(GrowTopic::new(topic));
                }
                let about = match is_sandbox {
                    true => "The sandbox is one node: it stores one copy, whatever the replication factor.",
                    false => "Sizes are those of the leader's copy.",
                };
                from_left(ui, |ui| text::subdued(ui, about));
            });
        });
    });
    rule(ui);

    figures::fade_if_old(ui, topic.has_old_figures);
    let mut columns = vec![
        Column::fixed("Partition", 90.0),
        Column::number("First offset", 110.0),
        Column::number("Next offset", 110.0),
        Column::number("Messages", 110.0),
        Column::wide("Size").padded(),
    ];
    if !is_sandbox {
        columns.extend([
            Column::fixed("Leader", if listing.silent.is_empty() { 80.0 } else { 150.0 }),
            Column::fixed("Replicas", 170.0),
        ]);
    }
    let table = Table {
        reveal_row: finder.step(ui, topic.partitions.len()),
        ..Table::new("partitions", &columns, 32.0)
    };
    let output = table.show(ui, topic.partitions.len(), |index, cells| {
        let partition = &topic.partitions[index];
        cells.select(finder.cursor == Some(index));
        cells.cell(|ui| text::body(ui, partition.number.to_string()));
        cells.cell(|ui| {
            text::figure(ui, partition.offsets.as_ref().map(|offsets| format_count(offsets.start)))
        });
        cells
            .cell(|ui| text::figure(ui, partition.offsets.as_ref().map(|offsets| format_count(offsets.end))));
        cells.cell(|ui| text::figure(ui, partition.message_count().map(format_count)));
        cells.cell(|ui| {
            quota::bytes_ui(
                ui,
                (ui.available_width() - 140.0).clamp(16.0, 320.0),
                partition.size_bytes.map(|value| Figure { value, is_partial: false }),
                cap,
                limits,
            )
        });
        if !is_sandbox {
            cells.cell(|ui| leader_ui(ui, listing, partition));
            cells.cell(|ui| replicas_ui(ui, partition));
        }
    });
    if let Some(index) = output.clicked_row.or(finder.entered(ui, scene)) {
        scene.open_messages(&topic.name, topic.partitions[index].number, None);
    }
}

pub fn leader_ui(ui: &mut Ui, listing: &Listing, partition: &Partition) {
    if partition.is_offline() {
        badge(ui, Tone::Error, "offline");
        return;
    }
    text::body(ui, partition.leader.to_string());
    if let Some(reason) = listing.silent.get(&partition.leader) {
        badge(ui, Tone::Error, "Not answering").on_hover_text(&reason.message);
    }
}

pub fn replicas_ui(ui: &mut Ui, partition: &Partition) {
    text::body(ui, partition.replicas.iter().map(i32::to_string).collect::<Vec<String>>().join(", "));
    if partition.is_under_replicated() {
        badge(ui, Tone::Warning, &format!("{} in sync", partition.in_sync.len()));
    }
}
