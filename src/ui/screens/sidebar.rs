//! The sandbox and the saved clusters.

use egui::{Rect, ScrollArea, Sense, Ui, Vec2, vec2};

use crate::configs::units::format_count;
use crate::console::{ClusterKey, Command, Connection, Page};
use crate::ui::dialogs::{ConnectionDialog, RemoveConnection};
use crate::ui::scene::Scene;
use crate::ui::theme::{HEADER_HEIGHT, palette};
use crate::ui::widgets::{Button, Icon, ListRow, from_left, from_right, menu, row, text};

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    ui.spacing_mut().item_spacing = vec2(8.0, 2.0);
    row(ui, HEADER_HEIGHT, |ui| {
        ui.add_space(8.0);
        logo_ui(ui);
        text::title(ui, "Hubdeck");
    });
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        super::sandbox::sidebar_ui(ui, scene);
        ui.add_space(14.0);

        let mut wants_to_add = section_ui(ui, "Clusters", Button::icon_only(Icon::Plus, "Add cluster"));
        for connection in &scene.console.connections {
            ui.push_id(connection.id, |ui| cluster_ui(ui, scene, connection));
        }
        if scene.console.connections.is_empty() {
            wants_to_add |= ListRow::new("Add your first…").icon(Icon::Plug).show(ui).clicked();
        }
        if wants_to_add {
            scene.open(ConnectionDialog::blank());
        }
    });
}

/// The same mark as `assets/icon.svg`.
fn logo_ui(ui: &mut Ui) {
    const SIZE: f32 = 20.0;
    let (rect, _) = ui.allocate_exact_size(Vec2::splat(SIZE), Sense::hover());
    ui.painter().rect_filled(rect, 5, palette(ui).accent);
    for (top, width) in [(5.0, 12.0), (9.0, 7.0), (13.0, 10.0)] {
        ui.painter().rect_filled(
            Rect::from_min_size(rect.min + vec2(4.0, top), vec2(width, 2.0)),
            1,
            palette(ui).on_accent,
        );
    }
}

/// Returns whether its button was clicked.
pub fn section_ui(ui: &mut Ui, title: &str, button: Button<'_>) -> bool {
    row(ui, 26.0, |ui| {
        ui.add_space(8.0);
        text::caption(ui, title);
        from_right(ui, |ui| button.small().clicked(ui))
    })
}

fn cluster_ui(ui: &mut Ui, scene: &mut Scene<'_>, connection: &Connection) {
    let (p, key) = (palette(ui), ClusterKey::Saved(connection.id));
    let tint = match scene.console.clusters.get(&key).map(|state| &state.listing) {
        Some(listing) if listing.failure.is_some() => p.error,
        Some(listing) if listing.last.is_some() => p.success,
        _ => p.subdued,
    };
    let actions = format!("Actions for {}", connection.name);
    row(ui, ListRow::HEIGHT, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        from_right(ui, |ui| {
            menu(ui, Button::icon_only(Icon::Ellipsis, &actions).small(), |ui| {
                if ListRow::new("Edit connection…").icon(Icon::Pencil).show(ui).clicked() {
                    scene.open(ConnectionDialog::editing(connection));
                }
                if ListRow::new("Remove…").icon(Icon::Trash2).destructive().show(ui).clicked() {
                    scene.open(RemoveConnection::new(connection));
                }
            });
            if from_left(ui, |ui| {
                ListRow::new(&connection.name).tinted_icon(Icon::Server, tint).show(ui).clicked()
            }) {
                scene.run(Command::Go(key, Page::Topics));
            }
        });
    });
    if scene.console.cluster_key == key {
        pages_ui(ui, scene, key);
    }
}

pub fn pages_ui(ui: &mut Ui, scene: &mut Scene<'_>, key: ClusterKey) {
    let console = scene.console;
    let listing = console.clusters.get(&key).and_then(|state| state.listing.last.as_ref());
    let is_sandbox = key.is_sandbox();
    let topics = ListRow::new("Topics")
        .icon(Icon::Layers)
        .detail(listing.map(|listing| format_count(listing.topics.len())));
    let broker_count = listing.filter(|_| !is_sandbox).map(|listing| format_count(listing.nodes.len()));
    let brokers =
        ListRow::new(if is_sandbox { "Broker" } else { "Brokers" }).icon(Icon::Cpu).detail(broker_count);
    let is_on_broker = matches!(console.page, Page::Broker(_));
    for (row, page, is_current) in [
        (topics, Page::Topics, matches!(console.page, Page::Topics | Page::Topic(..))),
        (brokers, Page::Broker(None), is_on_broker),
    ] {
        let row = row.selected(is_current && console.cluster_key == key);
        if row.indented().show(ui).clicked() {
            scene.run(Command::Go(key, page));
        }
    }
}
