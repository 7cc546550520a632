//! The pages of the cluster in view, and below them the sandbox and the saved clusters.
//!
//! The pages have a place of their own, and do not unfold under their cluster, so that no click moves a row.

use egui::{Rect, ScrollArea, Sense, Ui, Vec2, vec2};

use super::actions::PALETTE;
use super::command_palette::CommandPalette;
use crate::client::connection::Connection;
use crate::common::units::format_count;
use crate::window::connection::{ConnectionDialog, RemoveConnection};
use crate::window::console::{
    ClusterKey, Console, Favourite, Location, Page, Scene, Section, SectionInfo, key_names,
};
use crate::window::health::HealthSection;
use crate::window::masking::{MASK_ICON, SavedRules};
use crate::window::theme::{HEADER_HEIGHT, fonts, palette};
use crate::window::widgets::{Button, Icon, ListRow, from_left, from_right, menu, row, rule, text};

const ROW_GAP: f32 = 1.0;
const GROUP_GAP: f32 = 8.0;
/// In a lower window the rows are closer together, so that the clusters stay in view.
const ROOMY_WINDOW_HEIGHT: f32 = 720.0;

pub fn row_height(ui: &Ui) -> f32 {
    if ui.ctx().content_rect().height() < ROOMY_WINDOW_HEIGHT { 23.0 } else { ListRow::HEIGHT }
}

pub fn sidebar_row<'a>(ui: &Ui, label: &'a str) -> ListRow<'a> {
    ListRow::new(label).height(row_height(ui))
}

/// Parts two groups under one caption.
pub fn parting_ui(ui: &mut Ui) {
    egui::Frame::new().inner_margin(egui::Margin::symmetric(8, 3)).show(ui, rule);
}

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    ui.spacing_mut().item_spacing = vec2(8.0, ROW_GAP);
    row(ui, HEADER_HEIGHT, |ui| {
        ui.add_space(8.0);
        logo_ui(ui);
        text::title(ui, "Hubdeck");
    });
    if ListRow::new("Find anything")
        .icon(Icon::Search)
        .detail(Some(key_names(ui, &PALETTE)))
        .show(ui)
        .clicked()
    {
        scene.open(CommandPalette::default());
    }
    ui.add_space(6.0);
    // Reserve room, so that the scroll bar does not cover the buttons in the rows.
    ui.spacing_mut().scroll.floating_allocated_width = 8.0;
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        pages_ui(ui, scene);
        ui.add_space(GROUP_GAP);
        super::sidebar_sandbox::sidebar_ui(ui, scene);
        ui.add_space(GROUP_GAP);

        let mut wants_to_add = section_ui(ui, "Clusters", Button::icon_only(Icon::Plus, "Add cluster"));
        for connection in &scene.console.connections {
            ui.push_id(connection.id, |ui| cluster_ui(ui, scene, connection));
        }
        if scene.console.connections.is_empty() {
            wants_to_add |= sidebar_row(ui, "Add your first cluster…").icon(Icon::Plug).show(ui).clicked();
        }
        if wants_to_add {
            scene.open(ConnectionDialog::blank());
        }
        favourites_ui(ui, scene);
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
    let usual_icon = if connection.is_production { Icon::ShieldAlert } else { Icon::Server };
    let (icon, tint) = match scene.console.clusters.get(&key).map(|state| &state.listing) {
        Some(listing) if listing.failure.is_some() => (Icon::Unplug, p.error),
        Some(listing) if listing.last.is_some() => (usual_icon, p.text),
        _ => (usual_icon, p.subdued),
    };
    let tint = connection.colour.map_or(tint, |colour| p.mark(colour));
    let actions = format!("Actions for {}", connection.name);
    let detail = (!connection.masking.is_empty())
        .then_some("masked")
        .or(connection.is_read_only.then_some("read-only"));
    row(ui, row_height(ui), |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        from_right(ui, |ui| {
            menu(ui, Button::icon_only(Icon::Ellipsis, &actions).small(), |ui| {
                if ListRow::new("Edit connection…").icon(Icon::Pencil).show(ui).clicked() {
                    scene.open(ConnectionDialog::editing(connection));
                }
                if ListRow::new("Check connection…").icon(Icon::Activity).show(ui).clicked() {
                    scene.open(ConnectionDialog::checking(connection));
                }
                if ListRow::new("Masking rules…").icon(MASK_ICON).show(ui).clicked() {
                    scene.open(SavedRules::new(connection));
                }
                if ListRow::new("Remove…").icon(Icon::Trash2).destructive().show(ui).clicked() {
                    scene.open(RemoveConnection::new(connection));
                }
            });
            scene.console.section::<HealthSection>().state_ui(ui, scene.console, key, &connection.name);
            if from_left(ui, |ui| {
                sidebar_row(ui, &connection.name)
                    .tinted_icon(icon, tint)
                    .current(scene.console.cluster_key == key)
                    .detail(detail.map(str::to_owned))
                    .show(ui)
                    .clicked()
            }) {
                scene.go_to(key, Page::first_of(key));
            }
        });
    });
}

/// The pages of the cluster in view. They take the same height on every cluster.
fn pages_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    caption_ui(ui, &format!("In {}", console.cluster_name()));
    let of_space = console.sections_at(Location::Space).filter(|_| console.cluster_key.is_sandbox());
    let shown = (console.sections_at(Location::Cluster).chain(of_space)).filter(|section| {
        section.is_offered(console) || console.sidebar_section_in_view() == section.info().id
    });
    let (about_data, others): (Vec<_>, Vec<_>) = shown.partition(|section| section.is_about_data());
    // The sandbox has its keys where other clusters have Connect.
    let unused_rows =
        console.sections_at(Location::Cluster).count().saturating_sub(about_data.len() + others.len());
    let mut group_ui = |ui: &mut Ui, sections: Vec<&dyn Section>| {
        for section in sections {
            if section_row(ui, console, section).show(ui).clicked() {
                scene.go(Page::of(section.info().id));
            }
        }
    };
    group_ui(ui, about_data);
    parting_ui(ui);
    group_ui(ui, others);
    ui.add_space(unused_rows as f32 * (row_height(ui) + ROW_GAP));
}

pub fn caption_ui(ui: &mut Ui, caption: &str) {
    row(ui, 26.0, |ui| {
        ui.add_space(8.0);
        text::name(ui, caption, fonts::semibold(12.0), palette(ui).subdued);
    });
}

pub fn section_row(ui: &Ui, console: &Console, section: &dyn Section) -> ListRow<'static> {
    let SectionInfo { id, title, icon, .. } = section.info();
    let row = sidebar_row(ui, title)
        .detail(section.count(console).map(format_count))
        .selected(console.sidebar_section_in_view() == id);
    match section.attention(console) {
        Some(tone) => row.tinted_icon(icon, tone.color(ui)),
        None => row.icon(icon),
    }
}

fn favourites_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    if console.favourites().is_empty() {
        return;
    }
    ui.add_space(GROUP_GAP);
    caption_ui(ui, &format!("Favourites in {}", console.cluster_name()));
    for favourite in console.favourites() {
        let icon = if matches!(favourite, Favourite::Topic(_)) { Icon::Layers } else { Icon::Users };
        let label = format!("Open {}", favourite.name());
        let response = sidebar_row(ui, favourite.name()).icon(icon).show(ui).accessible_name(label);
        response.context_menu(|ui| {
            ui.set_width(190.0);
            if ListRow::new("Remove from favourites").icon(Icon::StarOff).show(ui).clicked() {
                scene.toggle_favourite(favourite.clone());
            }
        });
        if response.clicked() {
            scene.go(favourite.page());
        }
    }
}
