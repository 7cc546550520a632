//! Each broker's share and disk, the partitions in trouble, and the busiest topics.

use egui::Ui;

use super::ListedHealth;
use crate::configs::units::{format_count, format_size};
use crate::console::{BrokersTab, Disk, Page, Panels, TopicTab};
use crate::ui::scene::Scene;
use crate::ui::screens::figures;
use crate::ui::screens::list::Finder;
use crate::ui::screens::partitions::{leader_ui, replicas_ui};
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Column, Table, TimePlot, Tone, alert, badge, band, fill_meter, rule, text};

const ROW_HEIGHT: f32 = 32.0;

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, listed: &ListedHealth, panels: &Panels, finder: &mut Finder) {
    let ListedHealth { listing, health } = listed;
    band(ui, 12, |ui| {
        rates_ui(ui, panels, (ui.available_height() * 0.22).clamp(70.0, 170.0));
        // The header already names a broker that is not answering.
        let answering = panels.disks.last.iter().flatten().filter(|(id, _)| !listing.silent.contains_key(id));
        let of_one = answering.filter_map(|(id, disk)| Some((id, disk.as_ref().err()?))).next();
        let problem = match (&panels.disks.failure, of_one) {
            (Some(failure), _) if panels.disks.last.is_some() => {
                Some(format!("Showing the disk use that was last seen. {failure}"))
            }
            (Some(failure), _) => Some(format!("Disk use is not known. {failure}")),
            (None, Some((id, failure))) => {
                Some(format!("The disk use of broker {id} is not known. {failure}"))
            }
            (None, None) => None,
        };
        if let Some(problem) = problem.filter(|_| !scene.console.is_stale()) {
            alert(ui, Tone::Warning, &problem);
        }
    });
    rule(ui);
    if health.ailing.is_empty() {
        return brokers_ui(ui, scene, listed, panels, finder);
    }
    let height = (ROW_HEIGHT * (health.loads.len() + 1) as f32 + 4.0).min(ui.available_height() * 0.55);
    ui.allocate_ui(egui::vec2(ui.available_width(), height), |ui| {
        brokers_ui(ui, scene, listed, panels, finder)
    });
    rule(ui);
    ailing_ui(ui, scene, listed);
}

pub fn rates_ui(ui: &mut Ui, panels: &Panels, height: f32) {
    let rates = panels.rates.last.as_ref();
    let lines = rates
        .iter()
        .flat_map(|rates| &rates.topics)
        .map(|(topic, series)| (topic.as_str(), series))
        .collect();
    let (title, unit, when_empty) = match (&panels.rates.failure, rates.and_then(|rates| rates.gap.as_ref()))
    {
        (Some(failure), _) if rates.is_some() => {
            ("Incoming messages a second, as last seen", "/s", failure.message.as_str())
        }
        (Some(failure), _) => ("Incoming messages a second", "/s", failure.message.as_str()),
        (None, Some(_)) => (
            "Incoming messages a second, in the partitions that answer",
            "/s or more",
            "None has arrived in these partitions since this page was opened",
        ),
        (None, None) => ("Incoming messages a second", "/s", "None has arrived since this page was opened"),
    };
    TimePlot { title, unit, height, when_empty, lines }.show(ui);
}

fn brokers_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    listed: &ListedHealth,
    panels: &Panels,
    finder: &mut Finder,
) {
    let (ListedHealth { listing, health }, has_loads) = (listed, listed.has_partition_figures(scene));
    let are_disks_old = panels.disks.is_loading || panels.disks.failure.is_some();
    let columns = [
        Column::fixed("Broker", 170.0),
        Column::wide("Address"),
        Column::number("Leads", 76.0),
        Column::number("Replicas", 84.0),
        Column::number("Logs", 90.0),
        Column::fixed("Disk", (ui.available_width() * 0.26).min(280.0)).padded(),
    ];
    let (loads, controller) = (Vec::from_iter(&health.loads), panels.controller.last);
    let table =
        Table { reveal_row: finder.step(ui, loads.len()), ..Table::new("brokers", &columns, ROW_HEIGHT) };
    let output = table.show(ui, loads.len(), |row, cells| {
        let (id, (led, held)) = loads[row];
        let node = listing.nodes.iter().find(|node| node.id == *id);
        let disk = panels.disks.last.as_ref().and_then(|disks| disks.get(id)?.as_ref().ok());
        let disk = disk.filter(|_| node.is_some() && !listing.silent.contains_key(id));
        cells.select(finder.cursor == Some(row));
        cells.cell(|ui| {
            text::strong(ui, id.to_string());
            if node.is_none() {
                badge(ui, Tone::Error, "Down");
            } else if let Some(reason) = listing.silent.get(id) {
                badge(ui, Tone::Error, "Not answering").on_hover_text(&reason.message);
            } else if controller == Some(*id) {
                badge(ui, Tone::Accent, "Controller");
            }
        });
        cells.cell(|ui| {
            text::figure(ui, node.map(|node| scene.console.advertised_address(node)));
            node.and_then(|node| node.rack.as_ref()).map(|rack| text::note(ui, format!("rack {rack}")))
        });
        cells.cell(|ui| text::figure(ui, has_loads.then(|| format_count(*led))));
        cells.cell(|ui| text::figure(ui, has_loads.then(|| format_count(*held))));
        cells.cell(|ui| {
            figures::fade_if_old(ui, are_disks_old && disk.is_some());
            text::figure(ui, disk.map(|disk| format_size(disk.log_bytes)))
        });
        cells.cell(|ui| {
            figures::fade_if_old(ui, are_disks_old && disk.is_some());
            disk_ui(ui, disk)
        });
    });
    if let Some(row) = output.clicked_row.or(finder.entered(ui, scene)) {
        scene.go(Page::Brokers(BrokersTab::Configs(Some(*loads[row].0))));
    }
}

fn disk_ui(ui: &mut Ui, disk: Option<&Disk>) {
    match disk {
        Some(Disk { offline_dirs: count @ 1.., .. }) => badge(ui, Tone::Error, &format!("{count} offline")),
        Some(&Disk { total_bytes: Some(total), free_bytes: Some(free), .. }) => {
            fill_meter(
                ui,
                (ui.available_width() - 110.0).max(16.0),
                total.saturating_sub(free),
                total,
                total / 20 * 19,
            )
            .on_hover_text(format!("The volume holds {}", format_size(total)));
            text::body(ui, format!("{} free", format_size(free)))
        }
        Some(_) => text::note(ui, "not reported"),
        None => text::figure(ui, None),
    };
}

fn ailing_ui(ui: &mut Ui, scene: &mut Scene<'_>, listed: &ListedHealth) {
    let ListedHealth { listing, health } = listed;
    let columns = [
        Column::wide("Partitions in trouble"),
        Column::fixed("Partition", 90.0),
        Column::fixed("Leader", 150.0),
        Column::fixed("Replicas", 220.0),
    ];
    let topic_at = |row: usize| &listing.topics[health.ailing[row].0];
    let output =
        Table::new("ailing partitions", &columns, ROW_HEIGHT).show(ui, health.ailing.len(), |row, cells| {
            let partition = &topic_at(row).partitions[health.ailing[row].1];
            cells.cell(|ui| text::name(ui, &topic_at(row).name, fonts::body(), palette(ui).strong));
            cells.cell(|ui| text::body(ui, partition.number.to_string()));
            cells.cell(|ui| leader_ui(ui, listing, partition));
            cells.cell(|ui| replicas_ui(ui, partition));
        });
    if let Some(row) = output.clicked_row {
        scene.go(Page::Topic(topic_at(row).name.clone(), TopicTab::Partitions));
    }
}
