//! The controls that every screen is built from. They know nothing of Kafka.

mod alert;
mod button;
mod choice;
mod editor;
mod input;
mod menu;
mod meter;
mod modal;
mod modal_body;
mod path;
mod placeholder;
mod plot;
mod shorten;
mod table;
pub mod text;

use egui::{Align, Align2, Color32, Layout, Pos2, Rect, Response, Sense, Stroke, StrokeKind, Ui, Vec2, vec2};
pub use lucide_icons::Icon;

pub use alert::{Tone, alert, alert_with, badge, dot, message_row};
pub use button::{Button, copy_button};
pub use choice::{checkbox, segmented, select, swatch, tabs};
pub use editor::{Editor, Highlighter};
pub use input::{Field, Input};
pub use menu::{ListRow, divider_ui, menu};
pub use meter::{QuotaMeter, Share, fill_meter, part_meter};
pub use modal::{DialogResult, Modal};
pub use path::{PathField, PickerKind};
pub use placeholder::{Placeholder, loading, loading_dots, waiting_ui};
pub use plot::TimePlot;
pub use shorten::distinguish_from;
pub use table::{Cells, Column, Sort, Table, arrow_step};

use crate::window::theme::{ICON_SIZE, RADIUS, fonts, palette};

pub fn paint_icon(ui: &Ui, center: Pos2, icon: Icon, size: f32, color: Color32) {
    ui.painter().text(center, Align2::CENTER_CENTER, icon.unicode(), fonts::icons(size), color);
}

pub fn icon(ui: &mut Ui, icon: Icon, color: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(ICON_SIZE + 2.0), Sense::hover());
    paint_icon(ui, rect.center(), icon, ICON_SIZE, color);
    response
}

fn paint_focus(ui: &Ui, response: &Response, rect: Rect) {
    if response.has_focus() {
        ui.painter().rect_stroke(rect, RADIUS, Stroke::new(1.5, palette(ui).accent), StrokeKind::Outside);
    }
}

/// A full-width line of a fixed height, its content centred on it.
pub fn row<R>(ui: &mut Ui, height: f32, content: impl FnOnce(&mut Ui) -> R) -> R {
    let size = vec2(ui.available_width(), height);
    let fill = |ui: &mut Ui| {
        ui.set_min_size(size);
        content(ui)
    };
    ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), fill).inner
}

/// Within a row: adds from its right end inwards.
pub fn from_right<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::right_to_left(Align::Center), content).inner
}

/// Within [`from_right`]: fills the room that is left, from the left.
pub fn from_left<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::left_to_right(Align::Center), content).inner
}

/// A hairline across the whole width.
pub fn rule(ui: &mut Ui) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 1.0), Sense::hover());
    ui.painter().rect_filled(rect, 0, palette(ui).line);
}

/// A padded strip of a page, with the usual spacing inside.
pub fn band<R>(ui: &mut Ui, vertical: i8, content: impl FnOnce(&mut Ui) -> R) -> R {
    let spaced = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing = vec2(8.0, 8.0);
        ui.set_width(ui.available_width());
        content(ui)
    };
    crate::window::theme::strip(vertical).show(ui, spaced).inner
}
