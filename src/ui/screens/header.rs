//! The top of every page: where this is, what can be done here, and what is wrong with the cluster.

use egui::{CursorIcon, Role, Sense, Ui, WidgetInfo};

use crate::console::{Command, Page};
use crate::ui::scene::Scene;
use crate::ui::theme::{HEADER_HEIGHT, fonts, palette};
use crate::ui::widgets::{
    Button, Icon, Tone, alert, alert_with, band, from_left, from_right, icon, loading_dots, row, rule, text,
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
    super::messages::tabs_ui(ui, scene);
    super::sandbox::banners_ui(ui, scene);
    warnings_ui(ui, scene);
}

fn refresh_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    match scene.console.cluster().map(|state| &state.listing).filter(|listing| listing.last.is_some()) {
        Some(listing) if listing.is_loading => loading_dots(ui),
        Some(_) if Button::icon_only(Icon::RefreshCw, "Refresh").clicked(ui) => scene.run(Command::Refresh),
        _ => {}
    }
}

fn breadcrumb_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let (p, console) = (palette(ui), scene.console);
    let font = egui::FontId::proportional(15.0);
    ui.spacing_mut().item_spacing.x = 4.0;
    let cluster = ui.scope(|ui| {
        ui.set_max_width(ui.available_width() / 3.0);
        text::name(ui, console.cluster_name(), font.clone(), p.subdued)
    });
    if let Some(id) = console.listing().and_then(|listing| listing.cluster_id.as_ref()) {
        cluster.inner.on_hover_text(format!("Cluster id {id}"));
    }
    icon(ui, Icon::ChevronRight, p.subdued);
    let here = match &console.page {
        Page::Topics => "Topics",
        Page::Schemas => "Schemas",
        Page::Sandbox(page) => page.title(),
        Page::Broker(_) if console.cluster_key.is_sandbox() => "Broker",
        Page::Broker(_) => "Brokers",
        Page::Topic(name, _) => {
            let back = text::styled(ui, "Topics", font, p.subdued).interact(Sense::click());
            back.widget_info(|| WidgetInfo::labeled(Role::Link, true, "Back to topics"));
            if back.on_hover_cursor(CursorIcon::PointingHand).clicked() {
                scene.go(Page::Topics);
            }
            icon(ui, Icon::ChevronRight, p.subdued);
            name
        }
    };
    text::name(ui, here, fonts::semibold(15.0), p.strong);
}

fn warnings_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    let mut warn = |content: &mut dyn FnMut(&mut Ui)| {
        ui.add_space(10.0);
        band(ui, 0, content);
    };
    if let Some(reason) = console.keyring_trouble().filter(|_| console.page == Page::Topics) {
        let message =
            format!("{reason}, so this cluster's password is kept in memory only, until Hubdeck exits.");
        warn(&mut |ui| alert(ui, Tone::Warning, &message));
    }
    let Some((state, listing)) = console.cluster().zip(console.listing()) else { return };
    if let Some(failure) = &state.listing.failure {
        let message = format!("Showing what was last seen. {failure}");
        return warn(&mut |ui| {
            alert_with(ui, Tone::Error, &message, |ui| {
                if Button::new("Try again").small().clicked(ui) {
                    scene.run(Command::Refresh);
                }
            });
        });
    }
    for (what, reason) in listing.gaps.iter().take(3) {
        warn(&mut |ui| alert(ui, Tone::Warning, &format!("{what} are missing. {reason}")));
    }
}
