//! Under the header of every page: the topics that are open, and the work that is going on.

use egui::{Key, Modifiers, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::browsers::{BrowserCommand, browsers};
use super::status::progress_bar;
use crate::common::units::count_of;
use crate::window::console::{ClusterKey, Console, Page, Scene};
use crate::window::theme::{PAGE_PADDING, fonts, palette};
use crate::window::widgets::{
    Button, Icon, Modal, Tone, alert_with, band, from_left, from_right, loading_dots, paint_icon, row, rule,
    text,
};

const HEIGHT: f32 = 30.0;
const CLOSE_WIDTH: f32 = 28.0;
const NARROW_WIDTH: f32 = 110.0;

pub fn tabs_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    let is_current = |(key, topic): &(ClusterKey, String)| {
        *key == console.cluster_key && console.topic_in_view() == Some(topic)
    };
    let tabs = &browsers(console).tabs;
    let current = tabs.iter().position(is_current);
    if console.topic_in_view().is_some() && tabs.len() > 1 {
        let (strip, _) = ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), Sense::hover());
        ui.painter().rect_filled(strip, 0, palette(ui).sidebar);
        let wanted = tabs.iter().map(|tab| width_for(ui, &title_of(console, tab)));
        let (mut left, width_max) = (strip.left(), fair_share(strip.width(), wanted.collect()).min(260.0));
        for (at, tab) in tabs.iter().enumerate() {
            left += tab_ui(
                ui,
                scene,
                tab,
                Rect::from_x_y_ranges(left..=left + width_max, strip.y_range()),
                current == Some(at),
            );
        }
        rule(ui);
    }
    if let Some(current) = current.filter(|_| !Modal::is_any_open(ui)) {
        shortcuts(ui, scene, current);
    }
    if !browsers(console).transfers.is_empty() || !browsers(console).interrupted.is_empty() {
        // At the foot of the page, so that nothing moves when work starts or ends.
        let panel = egui::Panel::bottom("transfers")
            .resizable(false)
            .frame(egui::Frame::new().fill(palette(ui).raised));
        panel.show(ui, |ui| transfers_ui(ui, scene));
    }
}

fn open(scene: &mut Scene<'_>, (key, topic): &(ClusterKey, String)) {
    scene.go_to(*key, Page::topic(topic.clone()));
}

fn shortcuts(ui: &Ui, scene: &mut Scene<'_>, current: usize) {
    let tabs = &browsers(scene.console).tabs;
    let pressed = |modifiers: Modifiers, key: Key| ui.input_mut(|input| input.consume_key(modifiers, key));
    if pressed(Modifiers::CTRL | Modifiers::SHIFT, Key::Tab) {
        open(scene, &tabs[(current + tabs.len() - 1) % tabs.len()]);
    } else if pressed(Modifiers::CTRL, Key::Tab) {
        open(scene, &tabs[(current + 1) % tabs.len()]);
    } else if !ui.text_edit_focused() && pressed(Modifiers::COMMAND, Key::W) {
        scene.run(BrowserCommand::CloseTab(tabs[current].0, tabs[current].1.clone()));
    }
}

fn title_of(console: &Console, (key, topic): &(ClusterKey, String)) -> String {
    let cluster = console.connection(*key).map(|saved| &saved.name);
    match cluster.or(console.space(*key).map(|space| &space.name)) {
        Some(cluster) if *key != console.cluster_key => format!("{topic} in {cluster}"),
        _ => topic.clone(),
    }
}

fn width_for(ui: &Ui, title: &str) -> f32 {
    (f32::from(PAGE_PADDING) + text::line(ui, title, fonts::small(), f32::INFINITY).size().x + CLOSE_WIDTH)
        .ceil()
}

/// The maximum width of a tab, after the room that narrow tabs do not need is shared among the others.
fn fair_share(mut room: f32, mut wanted: Vec<f32>) -> f32 {
    wanted.sort_by(|a, b| b.total_cmp(a));
    while let Some(width) = wanted.pop() {
        let share = room / (wanted.len() + 1) as f32;
        if width > share {
            return share;
        }
        room -= width;
    }
    f32::INFINITY
}

/// Returns how much of `room` it took.
fn tab_ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    tab: &(ClusterKey, String),
    room: Rect,
    is_current: bool,
) -> f32 {
    let (p, console, (key, topic)) = (palette(ui), scene.console, tab);
    let (title, padding) = (title_of(console, tab), f32::from(PAGE_PADDING));
    // If both names do not fit, show only the topic.
    let shown = if width_for(ui, &title) <= room.width() + 0.5 { &title } else { topic };
    // In a narrow tab the name gets the cross's room, until the pointer is over the tab.
    let is_narrow = room.width() < NARROW_WIDTH && width_for(ui, shown) > room.width() + 0.5;
    let has_cross = !is_narrow || ui.rect_contains_pointer(room);
    let reserved = if has_cross { CLOSE_WIDTH } else { 4.0 };
    let galley = text::line(ui, shown, fonts::small(), room.width() + 0.5 - padding - reserved);
    let right = room.left() + (padding + galley.size().x + CLOSE_WIDTH).ceil();
    let rect = if is_narrow { room } else { room.with_max_x(right) };

    let id = egui::Id::unique(("topic tab", key, topic));
    let whole = ui.interact(rect, id, Sense::click());
    whole.widget_info(|| WidgetInfo::selected(Role::Tab, true, is_current, format!("Tab {title}")));
    let cross =
        Rect::from_center_size(pos2(rect.right() - CLOSE_WIDTH / 2.0, rect.center().y), vec2(18.0, 18.0));
    let close = ui.interact(cross, id.with("close"), Sense::click());
    close.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Close {title}")));

    if is_current || whole.hovered() || whole.has_focus() {
        ui.painter().rect_filled(rect, 0, if is_current { p.panel } else { p.hover });
    }
    if is_current {
        ui.painter().rect_filled(rect.with_max_y(rect.top() + 2.0), 0, p.accent);
    }
    if *key != console.cluster_key {
        let colour = console.connection(*key).and_then(|saved| saved.colour);
        let centre = pos2(rect.left() + padding / 2.0, rect.center().y);
        ui.painter().circle_filled(centre, 3.0, colour.map_or(p.subdued, |colour| p.mark(colour)));
    }
    ui.painter().vline(rect.right() - 0.5, rect.y_range(), p.hairline());
    let is_cut = galley.text() != title;
    text::paint(
        ui,
        pos2(rect.left() + padding, rect.center().y),
        galley,
        if is_current { p.strong } else { p.subdued },
    );
    if has_cross || close.has_focus() {
        let colour = if close.hovered() || close.has_focus() { p.strong } else { p.subdued };
        paint_icon(ui, cross.center(), Icon::X, 12.0, colour);
    }
    if close.clicked() || whole.middle_clicked() {
        scene.run(BrowserCommand::CloseTab(*key, topic.clone()));
    } else if whole.clicked() {
        open(scene, tab);
    }
    if is_cut {
        whole.on_hover_text(title);
    }
    rect.width()
}

fn transfers_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    for interrupted in &browsers(scene.console).interrupted {
        let actions = |ui: &mut Ui| {
            if Button::icon_only(Icon::X, "Leave the rest unsent").small().clicked(ui) {
                scene.run(BrowserCommand::AbandonTransfer(interrupted.id));
            }
            if Button::new("Send the rest").small().clicked(ui) {
                scene.run(BrowserCommand::ResumeTransfer(interrupted.id));
            }
        };
        band(ui, 8, |ui| alert_with(ui, Tone::Error, &interrupted.reason, actions));
    }
    for transfer in &browsers(scene.console).transfers {
        band(ui, 0, |ui| {
            row(ui, HEIGHT + 2.0, |ui| {
                from_right(ui, |ui| {
                    if Button::new("Stop").icon(Icon::CircleStop).small().clicked(ui) {
                        scene.run(BrowserCommand::CancelTransfer(transfer.id));
                    }
                    let progress = transfer.progress;
                    if progress.total > 0 {
                        progress_bar(ui, progress.share());
                    } else {
                        loading_dots(ui);
                        text::note(
                            ui,
                            if progress.done > 0 {
                                count_of(progress.done, "message")
                            } else {
                                String::new()
                            },
                        );
                    }
                    from_left(ui, |ui| text::body(ui, &transfer.title));
                });
            });
        });
        rule(ui);
    }
}

#[test]
fn short_tabs_leave_their_room_to_long_ones() {
    assert_eq!(fair_share(500.0, vec![400.0, 50.0, 300.0, 50.0]), 200.0);
    assert_eq!(fair_share(500.0, vec![400.0, 50.0]), f32::INFINITY);
}
