//! The overview: each broker's load and disk, the unhealthy partitions, and the busiest topics.

use std::sync::Arc;

use egui::Ui;

use super::{BROKER_CONFIG, CachedHealth, simulated};
use crate::client::brokers::{Disk, Disks};
use crate::common::control::BrokerState;
use crate::common::units::{format_count, format_size};
use crate::window::console::{Page, Remote, Scene};
use crate::window::page::{ListState, figures};
use crate::window::partitions::{leader_ui, rates_ui, replicas_ui};
use crate::window::theme::{fonts, palette};
use crate::window::topics::PARTITIONS;
use crate::window::widgets::{Column, Table, Tone, alert, badge, band, fill_meter, rule, text};

const ROW_HEIGHT: f32 = 32.0;

pub struct BrokerStats {
    pub disks: Arc<Remote<Disks>>,
    pub controller: Arc<Remote<i32>>,
}

pub fn ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    listed: &CachedHealth,
    stats: &BrokerStats,
    list_state: &mut ListState,
) {
    let CachedHealth { listing, health } = listed;
    band(ui, 12, |ui| {
        rates_ui(ui, scene.console, None, (ui.available_height() * 0.22).clamp(70.0, 170.0));
        // The header already names a broker that is not answering.
        let answering =
            stats.disks.last.iter().flatten().filter(|(id, _)| !listing.unresponsive.contains_key(id));
        let broker_failure = answering.filter_map(|(id, disk)| Some((id, disk.as_ref().err()?))).next();
        let problem = match (&stats.disks.failure, broker_failure) {
            (Some(failure), _) if stats.disks.last.is_some() => {
                Some(format!("Showing the last known disk usage. {failure}"))
            }
            (Some(failure), _) => Some(format!("Cannot read the disk usage. {failure}")),
            (None, Some((id, failure))) => {
                Some(format!("Cannot read the disk usage of broker {id}. {failure}"))
            }
            (None, None) => None,
        };
        if let Some(problem) = problem.filter(|_| !scene.console.is_stale()) {
            alert(ui, Tone::Warning, &problem);
        }
    });
    rule(ui);
    if health.unhealthy.is_empty() {
        return brokers_ui(ui, scene, listed, stats, list_state);
    }
    let height = (ROW_HEIGHT * (health.loads.len() + 1) as f32 + 4.0).min(ui.available_height() * 0.55);
    ui.allocate_ui(egui::vec2(ui.available_width(), height), |ui| {
        brokers_ui(ui, scene, listed, stats, list_state)
    });
    rule(ui);
    unhealthy_partitions_ui(ui, scene, listed);
}

fn brokers_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    listed: &CachedHealth,
    stats: &BrokerStats,
    list_state: &mut ListState,
) {
    let (CachedHealth { listing, health }, has_loads) = (listed, listed.has_partition_figures(scene));
    let are_disks_old = stats.disks.is_loading || stats.disks.failure.is_some();
    let console = scene.console;
    let mut columns = vec![
        Column::fixed("Broker", 156.0),
        Column::wide("Address"),
        Column::number("Leaders", 68.0),
        Column::number("Replicas", 72.0),
        Column::number("Logs", 80.0),
        Column::fixed("Disk", (ui.available_width() * 0.2).min(280.0)).padded(),
    ];
    columns.extend(console.cluster_key.is_sandbox().then(|| Column::fixed("", 46.0)));
    let (loads, controller) = (Vec::from_iter(&health.loads), stats.controller.last);
    let table =
        Table { reveal_row: list_state.step(ui, loads.len()), ..Table::new("brokers", &columns, ROW_HEIGHT) };
    let output = table.show(ui, loads.len(), |row, cells| {
        let (id, (led, held)) = loads[row];
        let node = listing.nodes.iter().find(|node| node.id == *id);
        let disk = stats.disks.last.as_ref().and_then(|disks| disks.get(id)?.as_ref().ok());
        let disk = disk.filter(|_| node.is_some() && !listing.unresponsive.contains_key(id));
        let simulated = console.simulated_brokers().iter().find(|broker| broker.id == *id);
        cells.select(list_state.cursor == Some(row));
        cells.cell(|ui| {
            text::strong(ui, id.to_string());
            if let Some(broker) = simulated.filter(|broker| broker.state != BrokerState::Up) {
                simulated::state_ui(ui, broker.state);
            } else if node.is_none() {
                badge(ui, Tone::Error, "Down");
            } else if let Some(reason) = listing.unresponsive.get(id) {
                badge(ui, Tone::Error, "Not answering").on_hover_text(&reason.message);
            } else if controller == Some(*id) {
                badge(ui, Tone::Accent, "Controller");
            }
        });
        cells.cell(|ui| {
            // The console has ports of its own on the sandbox.
            let public = simulated
                .zip(console.space(console.cluster_key))
                .map(|(broker, space)| broker.address_in(space.id).to_owned());
            text::figure(ui, public.or(node.map(|node| node.address.to_string())));
            let rack = simulated.map(|broker| &broker.rack).or(node.map(|node| &node.rack));
            rack.and_then(Option::as_ref).map(|rack| text::note(ui, format!("rack {rack}")))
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
        if let Some(broker) = simulated {
            cells.cell(|ui| simulated::menu_ui(ui, scene, broker));
        }
    });
    if let Some(row) = output.clicked_row.or(list_state.entered(ui, scene)) {
        scene.go(Page::about(BROKER_CONFIG, loads[row].0.to_string()));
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
            .on_hover_text(format!("The size of the volume is {}", format_size(total)));
            text::body(ui, format!("{} free", format_size(free)))
        }
        Some(_) => text::note(ui, "not reported"),
        None => text::figure(ui, None),
    };
}

fn unhealthy_partitions_ui(ui: &mut Ui, scene: &mut Scene<'_>, listed: &CachedHealth) {
    let CachedHealth { listing, health } = listed;
    let columns = [
        Column::wide("Offline or under-replicated"),
        Column::fixed("Partition", 90.0),
        Column::fixed("Leader", 150.0),
        Column::fixed("Replicas", 220.0),
    ];
    let topic_at = |row: usize| &listing.topics[health.unhealthy[row].0];
    let output = Table::new("unhealthy partitions", &columns, ROW_HEIGHT).show(
        ui,
        health.unhealthy.len(),
        |row, cells| {
            let partition = &topic_at(row).partitions[health.unhealthy[row].1];
            cells.cell(|ui| text::name(ui, &topic_at(row).name, fonts::body(), palette(ui).strong));
            cells.cell(|ui| text::body(ui, partition.number.to_string()));
            cells.cell(|ui| leader_ui(ui, listing, partition));
            cells.cell(|ui| replicas_ui(ui, topic_at(row), partition));
        },
    );
    if let Some(row) = output.clicked_row {
        scene.go(Page::about(PARTITIONS, &topic_at(row).name));
    }
}
