//! A topic's partitions.

use egui::Ui;

use super::quota;
use crate::configs::units::format_count;
use crate::console::browser::BrowserCommand;
use crate::console::{Page, Partition, Query, Start, Topic, TopicTab};
use crate::ui::dialogs::GrowTopic;
use crate::ui::scene::Scene;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{
    Button, Column, Icon, Table, Tone, badge, band, from_left, from_right, row, rule, text,
};

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
    let (is_sandbox, plan) = (scene.console.cluster_key.is_sandbox(), scene.console.plan());
    let (cap, limits) = (quota::size_cap(topic), plan.as_ref().and_then(|plan| plan.limits()));
    band(ui, 10, |ui| {
        row(ui, CONTROL_HEIGHT, |ui| {
            from_right(ui, |ui| {
                if Button::new("Add partitions…")
                    .icon(Icon::SquarePlus)
                    .enabled(!topic.is_internal)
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

    let mut columns = vec![
        Column::fixed("Partition", 90.0),
        Column::number("First offset", 110.0),
        Column::number("Next offset", 110.0),
        Column::number("Messages", 110.0),
        Column::wide("Size").padded(),
    ];
    if !is_sandbox {
        columns.extend([Column::fixed("Leader", 80.0), Column::fixed("Replicas", 170.0)]);
    }
    let output = Table::new("partitions", &columns, 32.0).show(ui, topic.partitions.len(), |index, cells| {
        let partition = &topic.partitions[index];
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
                partition.size_bytes,
                cap,
                limits,
            )
        });
        if !is_sandbox {
            cells.cell(|ui| {
                if partition.leader < 0 {
                    badge(ui, Tone::Error, "none")
                } else {
                    text::body(ui, partition.leader.to_string())
                }
            });
            cells.cell(|ui| replicas_ui(ui, partition));
        }
    });
    if let Some(index) = output.clicked_row {
        scene.go(Page::Topic(topic.name.clone(), TopicTab::Messages));
        scene.run(BrowserCommand::Browse(Query {
            start: Start::Newest,
            partition: Some(topic.partitions[index].number),
        }));
    }
}

fn replicas_ui(ui: &mut Ui, partition: &Partition) {
    text::body(ui, partition.replicas.iter().map(i32::to_string).collect::<Vec<String>>().join(", "));
    if partition.in_sync.len() < partition.replicas.len() {
        badge(ui, Tone::Warning, &format!("{} in sync", partition.in_sync.len()));
    }
}
