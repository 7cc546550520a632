//! The welcome page of a space without topics: how to connect to the sandbox, and what to do next.

use egui::{Align, FontId, Frame, Layout, Margin, Rect, ScrollArea, Ui, UiBuilder, pos2, vec2};

use super::dialog::SpaceDialog;
use super::menus::{plan_badge, switch_plan};
use crate::client::samples::AddSamples;
use crate::common::configs::Plan;
use crate::common::control::{Addresses, MESSAGE_HUB_SPACE, SpaceId, SpaceStatus};
use crate::window::connection::ConnectionDialog;
use crate::window::console::{ClusterKey, Console, Page, RunningSandbox, Scene, Task};
use crate::window::keys::ConnectApp;
use crate::window::theme::{CONTROL_HEIGHT, RADIUS, fonts, palette};
use crate::window::widgets::{Button, Icon, copy_button, from_left, from_right, icon, row, text};

const HEIGHT: f32 = 460.0;

pub fn welcome_ui(ui: &mut Ui, scene: &mut Scene<'_>, sandbox: &RunningSandbox) {
    let Some(space) = scene.console.space(scene.console.cluster_key) else { return };
    let (page, status) = (ui.available_rect_before_wrap(), &sandbox.status);
    let hub = status.named_space(MESSAGE_HUB_SPACE).ok().filter(|_| space.id == SpaceId::DEFAULT);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let width = (page.width() - 48.0).clamp(0.0, 740.0);
        let top = ui.cursor().top() + ((page.height() - HEIGHT) * 0.38).max(24.0);
        let column = Rect::from_min_size(pos2(page.center().x - width / 2.0, top), vec2(width, HEIGHT));
        ui.scope_builder(UiBuilder::new().max_rect(column).layout(Layout::top_down(Align::Center)), |ui| {
            ui.spacing_mut().item_spacing = vec2(12.0, 8.0);
            let title = match space.id {
                SpaceId::DEFAULT => "Your Kafka sandbox is running".to_owned(),
                _ => format!("The space {} is empty", space.name),
            };
            text::styled(ui, title, fonts::semibold(24.0), palette(ui).strong);
            match hub {
                Some(hub) => both_spaces_ui(ui, scene, [space, hub], &status.addresses),
                None => one_space_ui(ui, scene, space, &status.addresses),
            }
        });
    });
}

fn both_spaces_ui(ui: &mut Ui, scene: &mut Scene<'_>, spaces: [&SpaceStatus; 2], addresses: &Addresses) {
    text::subdued(ui, "Each space has its own topics, groups and schemas.");
    ui.add_space(14.0);
    ui.columns_const(|columns: &mut [Ui; 2]| {
        for (ui, space) in columns.iter_mut().zip(spaces) {
            palette(ui).card().show(ui, |ui| space_card_ui(ui, scene, space, addresses));
        }
    });
    ui.add_space(4.0);
    ui.columns_const(|[samples, cluster]| {
        samples_ui(samples, scene);
        cluster_ui(cluster, scene);
    });
}

fn one_space_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: &SpaceStatus, addresses: &Addresses) {
    text::subdued(ui, purpose_of(space));
    ui.add_space(10.0);
    if let Some(address) = address_of(space, addresses) {
        address_ui(ui, address);
    }
    ui.add_space(24.0);
    ui.columns_const(|[samples, connect, plan]| {
        samples_ui(samples, scene);
        let about = "Get a key and client settings for Java, Spring, librdkafka and more.";
        if space.id == SpaceId::DEFAULT {
            cluster_ui(connect, scene);
        } else if offer_ui(
            connect,
            Icon::Plug,
            "Connect an application",
            about,
            Button::new(key_label(space)),
        ) {
            scene.open(ConnectApp::with_new_key(space));
        }
        plan_ui(plan, scene, space);
    });
}

fn purpose_of(space: &SpaceStatus) -> &'static str {
    match (space.id, space.plan.plan()) {
        (SpaceId::DEFAULT, Plan::Open) => "Run any Kafka application here, with no login and no quota.",
        (SpaceId::DEFAULT, Plan::MessageHub) => {
            "Run an application here with no login, under the limits of IBM Message Hub."
        }
        (_, Plan::Open) => "Run any Kafka application here, with an API key over SASL_SSL.",
        (_, Plan::MessageHub) => {
            "Run an application as on IBM Message Hub, with SASL_SSL, an API key and a partition quota."
        }
    }
}

fn address_of<'a>(space: &SpaceStatus, addresses: &'a Addresses) -> Option<&'a str> {
    match space.id {
        SpaceId::DEFAULT => Some(&addresses.bootstrap),
        _ => addresses.sasl_bootstrap.as_deref(),
    }
}

fn key_label(space: &SpaceStatus) -> &'static str {
    if space.plan.limits().is_some() { "Get a Message Hub key" } else { "Get a key" }
}

fn space_card_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: &SpaceStatus, addresses: &Addresses) {
    ui.spacing_mut().item_spacing = vec2(8.0, 8.0);
    row(ui, 20.0, |ui| {
        icon(ui, Icon::Box, palette(ui).accent);
        text::strong(ui, &space.name);
        from_right(ui, |ui| plan_badge(ui, space));
    });
    about_ui(ui, purpose_of(space));
    match address_of(space, addresses) {
        Some(address) => address_ui(ui, address),
        None => {
            row(ui, 46.0, |ui| text::subdued(ui, "SASL_SSL is off, because its port is in use."));
        }
    }
    ui.add_space(2.0);
    row(ui, CONTROL_HEIGHT, |ui| {
        if space.id != SpaceId::DEFAULT {
            if Button::new(key_label(space)).icon(Icon::KeyRound).clicked(ui) {
                scene.open(ConnectApp::with_new_key(space));
            }
            if Button::new("Open").link().clicked(ui) {
                scene.go_to(ClusterKey::Sandbox(space.id), Page::TOPICS);
            }
        } else if space.plan.limits().is_some() {
            if Button::new("Switch to plain Kafka").clicked(ui) {
                switch_plan(scene.console, space, Plan::Open);
            }
        } else if Button::new("Change plan…").icon(Icon::Gauge).clicked(ui) {
            scene.open(SpaceDialog::editing(space));
        }
    });
}

/// The spaces that get the sample data: the one in view and, with `default`, an empty `message-hub`.
fn sample_spaces(console: &Console) -> Vec<&SpaceStatus> {
    let Some((running, space)) = console.running_sandbox().zip(console.space(console.cluster_key)) else {
        return Vec::new();
    };
    let hub = running.status.named_space(MESSAGE_HUB_SPACE).ok();
    let hub = hub.filter(|hub| space.id == SpaceId::DEFAULT && hub.topics == 0);
    [Some(space), hub].into_iter().flatten().collect()
}

fn samples_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let about = match sample_spaces(scene.console).len() {
        2 => "Fill both spaces with seven topics of a made-up web shop, with messages and schemas to browse.",
        _ => "Seven topics of a made-up web shop, with messages and schemas to browse.",
    };
    if offer_ui(ui, Icon::Sparkles, "Look around", about, Button::new("Add sample data")) {
        for space in sample_spaces(scene.console) {
            let change = Box::new(AddSamples { space: space.name.clone() });
            scene.console.apply_change(ClusterKey::Sandbox(space.id), change, Task::default(), |_| {});
        }
    }
}

fn cluster_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let about = "Browse and configure your own Kafka. Passwords are stored in the keyring.";
    if offer_ui(ui, Icon::Server, "Connect to a cluster", about, Button::new("Add a cluster…")) {
        scene.open(ConnectionDialog::blank());
    }
}

fn plan_ui(ui: &mut Ui, scene: &mut Scene<'_>, space: &SpaceStatus) {
    let Some(limits) = space.plan.limits() else {
        let about = "This space is plain Kafka. It has no quota, and you can set every config.";
        if offer_ui(ui, Icon::Gauge, "Test under limits", about, Button::new("Switch to Message Hub")) {
            switch_plan(scene.console, space, Plan::MessageHub);
        }
        return;
    };
    let about = format!(
        "This space has Message Hub's limits: {} partitions, and a retention of {}.",
        limits.partitions_max,
        limits.retention_range()
    );
    if space.name == MESSAGE_HUB_SPACE {
        if offer_ui(ui, Icon::Gauge, "Review the limits", &about, Button::new("Change plan…")) {
            scene.open(SpaceDialog::editing(space));
        }
    } else if offer_ui(ui, Icon::Gauge, "Remove the limits", &about, Button::new("Switch to plain Kafka")) {
        switch_plan(scene.console, space, Plan::Open);
    }
}

fn address_ui(ui: &mut Ui, address: &str) {
    let (p, font, shown) = (palette(ui), FontId::monospace(16.0), Addresses::shortened(address));
    let width = ui.painter().layout_no_wrap(shown.clone(), font.clone(), p.strong).size().x + 68.0;
    ui.allocate_ui(vec2(width.min(ui.available_width()), 44.0), |ui| {
        let margin = Margin { left: 18, right: 10, top: 8, bottom: 8 };
        Frame::new().fill(p.field).corner_radius(RADIUS + 2).inner_margin(margin).show(ui, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                from_right(ui, |ui| {
                    copy_button(ui, "Copy address", || address.to_owned());
                    from_left(ui, |ui| text::styled(ui, shown, font, p.strong));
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
        about_ui(ui, about);
        row(ui, CONTROL_HEIGHT, |ui| button.clicked(ui))
    };
    palette(ui).card().show(ui, card).inner
}

/// With room for the longest text, so that the cards of a row are equally tall.
fn about_ui(ui: &mut Ui, about: &str) {
    ui.vertical(|ui| {
        ui.set_min_height(match ui.available_width() {
            ..190.0 => 72.0,
            ..290.0 => 56.0,
            _ => 38.0,
        });
        text::subdued(ui, about);
    });
}
