//! What a sandbox without topics shows: its address, and the ways to go on.

use egui::{Align, FontId, Frame, Layout, Margin, Rect, ScrollArea, Ui, UiBuilder, pos2, vec2};

use crate::configs::Plan;
use crate::console::{Command, RunningSandbox, Task, Write};
use crate::control::{SpaceId, SpaceStatus};
use crate::ui::dialogs::ConnectionDialog;
use crate::ui::dialogs::sandbox::ConnectApp;
use crate::ui::scene::Scene;
use crate::ui::theme::{CONTROL_HEIGHT, RADIUS, fonts, palette};
use crate::ui::widgets::{Button, Icon, copy_button, from_left, from_right, icon, row, text};

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, sandbox: &RunningSandbox) {
    let Some(space) = scene.console.space(scene.console.cluster_key) else { return };
    let page = ui.available_rect_before_wrap();
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let width = (page.width() - 48.0).clamp(0.0, 740.0);
        let top = ui.cursor().top() + ((page.height() - 380.0) * 0.38).max(24.0);
        let column = Rect::from_min_size(pos2(page.center().x - width / 2.0, top), vec2(width, 380.0));
        ui.scope_builder(UiBuilder::new().max_rect(column).layout(Layout::top_down(Align::Center)), |ui| {
            ui.spacing_mut().item_spacing = vec2(12.0, 8.0);
let addresses = &sandbox.status.addresses;
let (title, about, address) = match space.id {
    SpaceId::DEFAULT => ("Your Kafka sandbox is running".to_owned(), "Point any Kafka client at this address. Topics are created on first use, and appear here.", Some(&addresses.bootstrap)),
    _ => (format!("The space {} is empty", space.name), "Applications reach it at this address, over SASL_SSL and with one of its keys.", addresses.sasl_bootstrap.as_ref()),
};
text::styled(ui, title, fonts::semibold(24.0), palette(ui).strong);
text::subdued(ui, about);
ui.add_space(10.0);
address.into_iter().for_each(|address| address_ui(ui, address));
            ui.add_space(24.0);
            ui.columns_const(|columns| offers_ui(columns, scene, space));
        });
    });
}

fn offers_ui([samples, cluster, plan]: &mut [Ui; 3], scene: &mut Scene<'_>, space: &SpaceStatus) {
    let add = Button::new("Add sample data");
    if offer_ui(
        samples,
        Icon::Sparkles,
        "Look around",
        "Four topics of a made-up web shop, with messages to browse.",
        add,
    ) {
        scene.run(Command::Write(Write::AddSamples, Task::default()));
    }
    let about = "Browse and configure your own Kafka. Passwords go to the keyring.";
    if space.id != SpaceId::DEFAULT {
        let about = "Get a key, with ready settings for Java, Spring, librdkafka and more.";
        if offer_ui(cluster, Icon::Plug, "Bring an application", about, Button::new("Connect an app…")) {
            scene.open(ConnectApp::new(space, None));
        }
    } else if offer_ui(cluster, Icon::Server, "Bring a cluster", about, Button::new("Add a cluster…")) {
        scene.open(ConnectionDialog::blank());
    }
    let (title, about, label, other) = match space.plan.limits() {
        Some(limits) => {
            let about = format!(
                "It has Message Hub's limits: {} partitions, retention of {}.",
                limits.partitions_max,
                limits.retention_range()
            );
            ("Lift the limits", about, "Switch to plain Kafka", Plan::Open)
        }
        None => {
            let about = "It behaves as plain Kafka, with no quota and every config open.".to_owned();
            ("Rehearse limits", about, "Switch to Message Hub", Plan::MessageHub)
        }
    };
    if offer_ui(plan, Icon::Gauge, title, &about, Button::new(label)) {
        scene.run(super::menus::switch_plan(space, other));
    }
}

fn address_ui(ui: &mut Ui, address: &str) {
    let (p, font) = (palette(ui), FontId::monospace(16.0));
    let width = ui.painter().layout_no_wrap(address.to_owned(), font.clone(), p.strong).size().x + 68.0;
    ui.allocate_ui(vec2(width.min(ui.available_width()), 44.0), |ui| {
        let margin = Margin { left: 18, right: 10, top: 8, bottom: 8 };
        Frame::new().fill(p.field).corner_radius(RADIUS + 2).inner_margin(margin).show(ui, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                from_right(ui, |ui| {
                    copy_button(ui, "Copy address", || address.to_owned());
                    from_left(ui, |ui| text::styled(ui, address, font, p.strong));
                });
            });
        });
    });
}

/// Returns whether its button was clicked.
fn offer_ui(ui: &mut Ui, symbol: Icon, title: &str, about: &str, button: Button<'_>) -> bool {
    let card = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing = vec2(8.0, 8.0);
        row(ui, 20.0, |ui| {
            icon(ui, symbol, palette(ui).accent);
            text::strong(ui, title);
        });
        ui.vertical(|ui| {
            ui.set_min_height(if ui.available_width() < 190.0 { 72.0 } else { 56.0 });
            text::subdued(ui, about);
        });
        row(ui, CONTROL_HEIGHT, |ui| button.clicked(ui))
    };
    palette(ui).card().show(ui, card).inner
}
