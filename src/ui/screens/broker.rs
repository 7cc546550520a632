//! The top of a broker's page; its configs follow.

use egui::Ui;

use super::header;
use super::topic::figure_ui;
use crate::configs::units::format_count;
use crate::console::{Listing, Page, Resource};
use crate::ui::scene::Scene;
use crate::ui::widgets::{band, rule, select};

pub fn header_ui(ui: &mut Ui, scene: &mut Scene<'_>, listing: &Listing) {
    let shown = scene.console.configs.as_ref().map(|view| &view.resource);
    let current = listing.nodes.iter().position(|node| shown == Some(&Resource::Broker(node.id)));
    header::ui(ui, scene, |ui, scene| {
        let label = |index: usize| format!("Broker {}", listing.nodes[index].id);
        if listing.nodes.len() > 1
            && let Some(index) = select(ui, "Broker", 140.0, current.unwrap_or(0), listing.nodes.len(), label)
        {
            scene.go(Page::Broker(Some(listing.nodes[index].id)));
        }
    });
    let node = current.map(|index| &listing.nodes[index]);
    let led_by = |id: i32| {
        listing
            .topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .filter(|partition| partition.leader == id)
            .count()
    };
    band(ui, 12, |ui| {
        ui.horizontal_top(|ui| {
            ui.spacing_mut().item_spacing.x = 36.0;
            figure_ui(ui, "Id", node.map(|node| node.id.to_string()));
            figure_ui(ui, "Partitions led", node.map(|node| format_count(led_by(node.id))));
            let sandbox = scene.console.running_sandbox().filter(|_| scene.console.cluster_key.is_sandbox());
            let advertised = sandbox.map(|running| running.status.addresses.bootstrap.clone());
            figure_ui(ui, "Address", advertised.or(node.map(|node| node.address.to_string())));
            figure_ui(ui, "Cluster id", listing.cluster_id.clone());
        });
    });
    rule(ui);
}
