//! The top of the brokers' page: the cluster's health, and the tabs.

pub mod overview;

use std::collections::BTreeMap;
use std::sync::Arc;

use egui::Ui;

use super::header;
use super::topic::{figure_ui, toned_figure_ui};
use crate::configs::units::format_count;
use crate::console::{BrokersTab, Listing, Page, Remote};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Tone, band, from_right, row, rule, select, tabs};

/// Counted once for each listing.
#[derive(Default)]
pub struct Health {
    listing: Arc<Listing>,
    /// How many partitions each broker leads and holds. One that is down is still named by them.
    loads: BTreeMap<i32, (usize, usize)>,
    partitions: usize,
    offline: usize,
    under_replicated: usize,
    /// Indexes of a topic and its partition, those offline first.
    ailing: Vec<(usize, usize)>,
}

impl Health {
    pub fn update(&mut self, listing: &Arc<Listing>) {
        if Arc::ptr_eq(&self.listing, listing) {
            return;
        }
        *self = Self {
            listing: listing.clone(),
            loads: listing.nodes.iter().map(|node| (node.id, (0, 0))).collect(),
            ..Self::default()
        };
        for (topic_index, topic) in listing.topics.iter().enumerate() {
            for (index, partition) in topic.partitions.iter().enumerate() {
                for replica in &partition.replicas {
                    let (led, held) = self.loads.entry(*replica).or_default();
                    (*led, *held) = (*led + usize::from(*replica == partition.leader), *held + 1);
                }
                self.partitions += 1;
                self.offline += usize::from(partition.is_offline());
                self.under_replicated +=
                    usize::from(partition.is_under_replicated() && !partition.is_offline());
                self.ailing.extend(
                    (partition.is_offline() || partition.is_under_replicated())
                        .then_some((topic_index, index)),
                );
            }
        }
        self.ailing.sort_by_key(|(topic, index)| !listing.topics[*topic].partitions[*index].is_offline());
    }
}

pub fn header_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    health: &Health,
    controller: &Remote<i32>,
    tab: BrokersTab,
) {
    let listing = &health.listing;
    header::ui(ui, scene, |_, _| {});
    ui.add_space(12.0);
    band(ui, 0, |ui| {
        ui.horizontal_top(|ui| {
            ui.spacing_mut().item_spacing.x = 36.0;
            let (up, all) = (listing.nodes.len(), health.loads.len());
            toned_figure_ui(
                ui,
                "Brokers",
                if up < all { format!("{up} of {all}") } else { up.to_string() },
                (up < all).then_some(Tone::Error),
            );
            let shown = figure_ui(ui, "Controller", controller.last.map(|id| id.to_string()));
            controller.failure.iter().fold(shown, |shown, failure| shown.on_hover_text(&failure.message));
            figure_ui(ui, "Partitions", Some(format_count(health.partitions)));
            for (label, count, tone) in [
                ("Under-replicated", health.under_replicated, Tone::Warning),
                ("Offline", health.offline, Tone::Error),
            ] {
                toned_figure_ui(ui, label, format_count(count), (count > 0).then_some(tone));
            }
            figure_ui(ui, "Cluster id", listing.cluster_id.clone());
        });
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
