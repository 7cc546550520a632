//! The brokers' page: the cluster's health, its tabs, and the overview.

mod overview;
mod simulated;

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use egui::Ui;

use crate::client::brokers::{Disks, Health};
use crate::client::kafka::{Cluster, Listing};
use crate::common::control::BrokerStatus;
use crate::common::limits::LISTING_INTERVAL;
use crate::common::units::format_count;
use crate::window::console::{
    Action, Console, Location, Pace, Page, PerVisit, Remote, Scene, Section, SectionInfo, Watched,
};
use crate::window::page::{ListState, figure_ui, figures, header, toned_figure_ui};
use crate::window::widgets::{Button, Icon, Tone, alert, band, from_right, row, rule, select, tabs, text};
use overview::BrokerStats;

pub const BROKERS: &str = "brokers";
/// The ids of the tabs that are about one broker.
pub const BROKER_CONFIG: &str = "broker-config";
pub const LOGGERS: &str = "loggers";

#[derive(Default)]
pub struct BrokersSection {
    controller: Watched<Remote<i32>>,
    disks: Watched<Remote<Disks>>,
    health: RefCell<CachedHealth>,
    list_state: PerVisit<ListState>,
    /// Alive while one is under way.
    rolling_restart: RefCell<Weak<String>>,
}

impl BrokersSection {
    /// Draws the top of the page, for any of its tabs.
    pub fn header_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let Some(listing) = scene.console.listing() else { return };
        self.health.borrow_mut().update(listing, scene.console.simulated_brokers());
        let controller =
            self.controller.fetch(scene.console, (), Pace::Every(LISTING_INTERVAL), Cluster::controller);
        header_ui(ui, scene, &self.health.borrow(), &controller);
    }
}

impl Section for BrokersSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: BROKERS, title: "Brokers", icon: Icon::Cpu, location: Location::Cluster }
    }

    fn count(&self, console: &Console) -> Option<usize> {
        Some(console.listing()?.nodes.len())
    }

    fn attention(&self, console: &Console) -> Option<Tone> {
        (!simulated::troubled(console).is_empty()).then_some(Tone::Warning)
    }

    fn banner_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        simulated::banner_ui(ui, scene);
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        if console.page.section != BROKERS {
            return Vec::new();
        }
        console
            .simulated_brokers()
            .iter()
            .flat_map(simulated::actions_on)
            .chain(simulated::roll_action(console))
            .collect()
    }

    fn shows_broker_figures(&self) -> bool {
        true
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        self.header_ui(ui, scene);
        let stats = BrokerStats {
            disks: self.disks.fetch(console, (), Pace::Every(LISTING_INTERVAL * 3), Cluster::disks),
            controller: self.controller.last(console, console.cluster_key),
        };
        overview::ui(
            ui,
            scene,
            &self.health.borrow(),
            &stats,
            &mut self.list_state.get(console.visit().page),
        );
    }
}

/// The broker that the current page names, or else the first broker.
pub fn broker_in_view(console: &Console) -> Option<i32> {
    console.page.item.parse().ok().or(console.listing()?.nodes.first().map(|node| node.id))
}

/// The cluster's health, computed once for each listing.
#[derive(Default)]
pub struct CachedHealth {
    listing: Arc<Listing>,
    health: Health,
}

impl CachedHealth {
    pub fn update(&mut self, listing: &Arc<Listing>, simulated: &[BrokerStatus]) {
        if !Arc::ptr_eq(&self.listing, listing) {
            *self = Self { listing: listing.clone(), health: listing.health() };
        }
        // A listing leaves out a stopped broker that holds no replica.
        for broker in simulated {
            self.health.loads.entry(broker.id).or_default();
        }
    }

    /// False if the cluster may have partitions and the login sees none of them.
    fn has_partition_figures(&self, scene: &Scene<'_>) -> bool {
        !scene.console.capabilities().may_hide_topics || !self.listing.topics.is_empty()
    }
}

fn figures_ui(ui: &mut Ui, scene: &Scene<'_>, listed: &CachedHealth, controller: &Remote<i32>) {
    let CachedHealth { listing, health } = listed;
    ui.spacing_mut().item_spacing.x = 36.0;
    let (up, all) = (listing.nodes.len().saturating_sub(listing.unresponsive.len()), health.loads.len());
    let brokers = if up < all { format!("{up} of {all}") } else { up.to_string() };
    toned_figure_ui(ui, "Brokers", brokers, (up < all).then_some(Tone::Error));
    ui.scope(|ui| {
        figures::fade_if_old(ui, controller.is_loading && controller.last.is_some());
        let mark = if controller.failure.is_some() { " (last seen)" } else { "" };
        let shown = figure_ui(ui, "Controller", controller.last.map(|id| format!("{id}{mark}")));
        if let Some(failure) = &controller.failure {
            shown.on_hover_text(&failure.message);
        }
    });
    let is_known = listed.has_partition_figures(scene);
    figure_ui(ui, "Partitions", is_known.then(|| format_count(health.partitions)));
    for (label, count, tone) in [
        ("Under-replicated", health.under_replicated, Tone::Warning),
        ("Offline", health.offline, Tone::Error),
    ] {
        let (value, tone) = match (count, listing.unresponsive.is_empty()) {
            _ if !is_known => ("not known".to_owned(), Some(Tone::Neutral)),
            (0, false) => ("not known".to_owned(), Some(Tone::Neutral)),
            (_, false) => (format!("≥ {}", format_count(count)), Some(tone)),
            (_, true) => (format_count(count), (count > 0).then_some(tone)),
        };
        let shown = toned_figure_ui(ui, label, value, tone);
        if !listing.unresponsive.is_empty() {
            shown.on_hover_text("This figure may be too low, because the cluster still counts a broker that is not answering as healthy.");
        }
    }
    let id = listing.cluster_id.as_deref().unwrap_or("–");
    figures::name_figure_ui(ui, "Cluster id", id);
}

fn header_ui(ui: &mut Ui, scene: &mut Scene<'_>, listed: &CachedHealth, controller: &Remote<i32>) {
    let CachedHealth { listing, health } = listed;
    header::ui(ui, scene, |ui, scene| {
        if let Some(roll) = simulated::roll_action(scene.console)
            && Button::new(&roll.label).icon(roll.icon).disabled_reason(roll.disabled_reason).clicked(ui)
        {
            roll.run(ui, scene);
        }
    });
    ui.add_space(12.0);
    band(ui, 0, |ui| {
        ui.horizontal_top(|ui| figures_ui(ui, scene, listed, controller));
        if !listed.has_partition_figures(scene) {
            alert(ui, Tone::Neutral, &listing.coverage_note());
        } else if scene.console.capabilities().may_hide_topics {
            text::note(ui, listing.coverage_note());
        }
        ui.add_space(-4.0);
        if let Some(page) = row(ui, 36.0, |ui| tabs_ui(ui, scene.console, health)) {
            scene.go(page);
        }
    });
    rule(ui);
}

/// Returns the tab or the broker that was picked.
fn tabs_ui(ui: &mut Ui, console: &Console, health: &Health) -> Option<Page> {
    let is_broker_tab = |tab: &str| [BROKER_CONFIG, LOGGERS].contains(&tab);
    let other_tabs =
        console.sections_at(Location::TabOf(BROKERS)).map(Section::info).map(|info| (info.id, info.title));
    let Page { section: tab, item } = &console.page;
    let picked = tabs(ui, *tab, &Vec::from_iter([(BROKERS, "Overview")].into_iter().chain(other_tabs)));
    let picked = picked.map(|tab| if is_broker_tab(tab) { Page::about(tab, item) } else { Page::of(tab) });
    let Some(broker) = broker_in_view(console).filter(|_| is_broker_tab(tab)) else { return picked };
    let ids = Vec::from_iter(health.loads.keys().copied());
    let current = ids.iter().position(|id| *id == broker).unwrap_or(0);
    let chosen = from_right(ui, |ui| {
        select(ui, "Broker", 130.0, current, ids.len(), |index| format!("Broker {}", ids[index]))
    });
    picked.or(chosen.map(|index| Page::about(tab, ids[index].to_string())))
}
