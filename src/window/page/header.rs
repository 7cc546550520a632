//! The top of every page: where this is, what can be done here, and what is wrong with the cluster.

use egui::{CursorIcon, Role, Sense, Ui, WidgetInfo};

use crate::client::error::{ClusterError, ErrorKind};
use crate::common::units::count_of;
use crate::window::connection::lock_ui;
use crate::window::console::{Console, HEALTH, Location, Page, Scene, Section, TOPICS};
use crate::window::theme::{HEADER_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Icon, Tone, alert, alert_with, badge, band, distinguish_from, from_left, from_right, icon,
    loading_dots, row, rule, text,
};

/// `actions` adds from the right.
pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, actions: impl FnOnce(&mut Ui, &mut Scene<'_>)) {
    band(ui, 0, |ui| {
        row(ui, HEADER_HEIGHT - 1.0, |ui| {
            from_right(ui, |ui| {
                actions(ui, scene);
                refresh_ui(ui, scene);
                from_left(ui, |ui| breadcrumb_ui(ui, scene));
            });
        });
    });
    rule(ui);
    for section in scene.console.sections() {
        section.banner_ui(ui, scene);
    }
    warnings_ui(ui, scene);
}

pub fn banner_ui(ui: &mut Ui, tone: Tone, message: &str, actions: impl FnOnce(&mut Ui)) {
    ui.add_space(10.0);
    band(ui, 0, |ui| alert_with(ui, tone, message, actions));
}

fn refresh_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    match scene.console.cluster().map(|state| &state.listing).filter(|listing| listing.last.is_some()) {
        Some(listing) if listing.is_loading => loading_dots(ui),
        Some(_) if Button::icon_only(Icon::RefreshCw, "Refresh").clicked(ui) => {
            scene.update(Console::refresh_on_request)
        }
        _ => {}
    }
}

fn breadcrumb_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let (p, console) = (palette(ui), scene.console);
    let font = egui::FontId::proportional(15.0);
    ui.spacing_mut().item_spacing.x = 4.0;
    let colour = console
        .connection(console.cluster_key)
        .and_then(|connection| connection.colour)
        .map(|colour| p.mark(colour));
    if let Some(colour) = colour {
        let page = ui.clip_rect();
        ui.painter().rect_filled(page.with_max_y(page.top() + 3.0), 0, colour);
    }
    let mask_rules = console.connection(console.cluster_key).map_or(0, |connection| connection.masking.len());
    let list = console.sidebar_section_in_view();
    let section = console.section_with_id(list).map_or("", |section| section.info().title);
    let cluster = ui.scope(|ui| {
        let (width, has_name) = (ui.available_width(), console.item_in_view().is_some());
        let marks = if console.unlockable().is_some() {
            40.0
        } else if console.is_read_only() {
            90.0
        } else {
            0.0
        } + if mask_rules > 0 { 64.0 } else { 0.0 };
        let rest = marks + 28.0 + text::line(ui, section, fonts::semibold(15.0), width).size().x;
        ui.set_max_width(if has_name { width / 3.0 } else { (width - rest).max(width / 3.0) });
        let font = if colour.is_some() { fonts::semibold(15.0) } else { font.clone() };
        // These pages are about all spaces.
        let spans_spaces =
            console.sections_at(Location::Sandbox).any(|section| section.info().id == console.page.section);
        text::name(
            ui,
            if spans_spaces { "Sandbox" } else { console.cluster_name() },
            font,
            colour.unwrap_or(p.subdued),
        )
    });
    if console.unlockable().is_some() {
        ui.add_space(2.0);
        lock_ui(ui, scene);
    } else if console.is_read_only() {
        ui.add_space(2.0);
        badge(ui, Tone::Neutral, "Read-only").on_hover_text("Nothing can be changed through this connection");
    }
    if mask_rules > 0 {
        ui.add_space(2.0);
        let rules = count_of(mask_rules, "masking rule");
        badge(ui, Tone::Accent, "Masked").on_hover_text(format!(
            "This connection has {rules}, so messages are not shown as they are stored"
        ));
    }
    if let Some(id) = console.listing().and_then(|listing| listing.cluster_id.as_ref()) {
        cluster.inner.on_hover_text(format!("Cluster id {id}"));
    }
    icon(ui, Icon::ChevronRight, p.subdued);
    let here = match console.item_in_view() {
        Some(name) => {
            let back = text::styled(ui, section, font, p.subdued).interact(Sense::click());
            back.widget_info(|| {
                WidgetInfo::labeled(Role::Link, true, format!("Back to {}", section.to_lowercase()))
            });
            if back.on_hover_cursor(CursorIcon::PointingHand).clicked() {
                scene.go(Page::of(list));
            }
            icon(ui, Icon::ChevronRight, p.subdued);
            name
        }
        None => section,
    };
    if let Some((topic, listing)) = console.topic_in_view().zip(console.listing()) {
        // The listing is sorted, so the most similar names stand next to the topic.
        let at = listing.topics.partition_point(|other| other.name.as_str() < topic);
        for similar in listing.topics.iter().skip(at.saturating_sub(1)).take(3) {
            distinguish_from(ui, &similar.name);
        }
    }
    text::name(ui, here, fonts::semibold(15.0), p.strong);
}

fn warnings_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    let mut warn = |content: &mut dyn FnMut(&mut Ui)| {
        ui.add_space(10.0);
        band(ui, 0, content);
    };
    if let Some(message) =
        console.keyring_warning().filter(|_| [TOPICS, HEALTH].contains(&console.page.section))
    {
        warn(&mut |ui| alert(ui, Tone::Warning, &message));
    }
    let Some((state, listing)) = console.cluster().zip(console.listing()) else { return };
    if let Some(failure) = &state.listing.failure {
        let message = format!(
            "Showing what was last seen before {}. {failure}",
            console.format_time(state.listing.failed_at_ms)
        );
        return warn(&mut |ui| {
            alert_with(ui, Tone::Error, &message, |ui| {
                if Button::new("Try again").small().clicked(ui) {
                    scene.update(Console::refresh_on_request);
                }
            });
        });
    }
    let list = console.sidebar_section_in_view();
    let has_figures = console.section_with_id(list).is_some_and(Section::shows_broker_figures);
    if let Some((silence, reason)) =
        listing.describe_unresponsive().zip(listing.unresponsive.values().next()).filter(|_| has_figures)
    {
        let message = format!("{silence}, so some figures are missing or partial. {reason}");
        warn(&mut |ui| alert(ui, Tone::Error, &message));
    }
    // When a permission is missing the figures are dashes, and only the topic list explains why.
    let is_shown =
        |reason: &ClusterError| console.page == Page::TOPICS || reason.kind != ErrorKind::NotPermitted;
    let gaps = listing.other_gaps().filter(|(_, reason)| list == TOPICS && is_shown(reason));
    for (what, reason) in gaps.take(3) {
        warn(&mut |ui| alert(ui, Tone::Warning, &format!("{what} are missing. {reason}")));
    }
}
