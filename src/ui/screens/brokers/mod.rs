//! The top of the brokers' page: the cluster's health, and the tabs.

pub mod overview;

use std::sync::Arc;

use egui::Ui;

use super::topic::{figure_ui, toned_figure_ui};
use super::{figures, header};
use crate::configs::units::format_count;
use crate::console::{BrokersTab, Health, Listing, Page, Remote};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Tone, alert, band, from_right, row, rule, select, tabs, text};

/// Counted once for each listing.
#[derive(Default)]
pub struct ListedHealth {
    listing: Arc<Listing>,
    health: Health,
}

impl ListedHealth {
    pub fn update(&mut self, listing: &Arc<Listing>) {
        if !Arc::ptr_eq(&self.listing, listing) {
            *self = Self { listing: listing.clone(), health: listing.health() };
        }
    }

    /// False if the cluster may have partitions and the login sees none of them.
    fn has_partition_figures(&self, scene: &Scene<'_>) -> bool {
        scene.console.cluster_key.is_sandbox() || !self.listing.topics.is_empty()
    }
}

fn figures_ui(ui: &mut Ui, scene: &Scene<'_>, listed: &ListedHealth, controller: &Remote<i32>) {
    let ListedHealth { listing, health } = listed;
    ui.spacing_mut().item_spacing.x = 36.0;
    let (up, all) = (listing.nodes.len().saturating_sub(listing.silent.len()), health.loads.len());
    let brokers = if up < all { format!("{up} of {all}") } else { up.to_string() };
    toned_figure_ui(ui, "Brokers", brokers, (up < all).then_some(Tone::Error));
    ui.scope(|ui| {
        figures::fade_if_old(ui, controller.is_loading && controller.last.is_some());
        let mark = if controller.failure.is_some() { " (last seen)" } else { "" };
        let shown = figure_ui(ui, "Controller", controller.last.map(|id| format!("{id}{mark}")));
        controller.failure.iter().fold(shown, |shown, failure| shown.on_hover_text(&failure.message));
    });
    let is_known = listed.has_partition_figures(scene);
    figure_ui(ui, "Partitions", is_known.then(|| format_count(health.partitions)));
    for (label, count, tone) in [
        ("Under-replicated", health.under_replicated, Tone::Warning),
        ("Offline", health.offline, Tone::Error),
    ] {
        let (value, tone) = match (count, listing.silent.is_empty()) {
            _ if !is_known => ("not known".to_owned(), Some(Tone::Neutral)),
            (0, false) => ("not known".to_owned(), Some(Tone::Neutral)),
            (_, false) => (format!("≥ {}", format_count(count)), Some(tone)),
            (_, true) => (format_count(count), (count > 0).then_some(tone)),
        };
        let shown = toned_figure_ui(ui, label, value, tone);
        if !listing.silent.is_empty() {
            shown.on_hover_text("The cluster still counts a broker that is not answering as healthy.");
        }
    }
    figure_ui(ui, "Cluster id", listing.cluster_id.clone());
}

pub fn header_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    listed: &ListedHealth,
    controller: &Remote<i32>,
    tab: BrokersTab,
) {
    let ListedHealth { listing, health } = listed;
    header::ui(ui, scene, |_, _| {});
    ui.add_space(12.0);
    band(ui, 0, |ui| {
        ui.horizontal_top(|ui| figures_ui(ui, scene, listed, controller));
        if !listed.has_partition_figures(scene) {
            alert(ui, Tone::Neutral, &listing.coverage_note());
        } else if !scene.console.cluster_key.is_sandbox() {
            text::note(ui, listing.coverage_note());
        }
        let broker = match tab {
            BrokersTab::Configs(id) | BrokersTab::Loggers(id) => id,
            BrokersTab::Overview | BrokersTab::ClusterDefault => None,
        };
        let options = [
            (BrokersTab::Overview, "Overview"),
            (BrokersTab::Configs(broker), "Config"),
            (BrokersTab::ClusterDefault, "Cluster default"),
            (BrokersTab::Loggers(broker), "Loggers"),
        ];
        ui.add_space(-4.0);
        let picked = row(ui, 36.0, |ui| {
            let picked = tabs(ui, tab, &options);
            let with_broker = match tab {
                BrokersTab::Configs(_) if !listing.nodes.is_empty() => BrokersTab::Configs,
                BrokersTab::Loggers(_) if !listing.nodes.is_empty() => BrokersTab::Loggers,
                _ => return picked,
            };
            let ids: Vec<i32> = health.loads.keys().copied().collect();
            let current = ids.iter().position(|id| *id == broker.unwrap_or(listing.nodes[0].id)).unwrap_or(0);
            let chosen = from_right(ui, |ui| {
                select(ui, "Broker", 130.0, current, ids.len(), |index| format!("Broker {}", ids[index]))
            });
            picked.or(chosen.map(|index| with_broker(Some(ids[index]))))
        });
        picked.into_iter().for_each(|tab| scene.go(Page::Brokers(tab)));
    });
    rule(ui);
}
