//! Small signs of state: alerts, badges and dots.

use egui::{Align, Color32, Frame, Layout, Margin, Response, Role, Sense, Ui, Vec2, WidgetInfo, vec2};

use super::{Icon, icon, text};
use crate::window::theme::{RADIUS, fonts, palette};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Neutral,
    Accent,
    Success,
    Warning,
    Error,
}

impl Tone {
    pub fn color(self, ui: &Ui) -> Color32 {
        let p = palette(ui);
        match self {
            Self::Neutral => p.subdued,
            Self::Accent => p.accent,
            Self::Success => p.success,
            Self::Warning => p.warning,
            Self::Error => p.error,
        }
    }

    pub fn icon(self) -> Icon {
        match self {
            Self::Neutral | Self::Accent => Icon::Info,
            Self::Success => Icon::CircleCheck,
            Self::Warning => Icon::TriangleAlert,
            Self::Error => Icon::CircleAlert,
        }
    }
}

pub fn alert(ui: &mut Ui, tone: Tone, message: &str) {
    alert_with(ui, tone, message, |_| {});
}

/// `actions` adds small buttons, from the right.
pub fn alert_with(ui: &mut Ui, tone: Tone, message: &str, actions: impl FnOnce(&mut Ui)) {
    let color = tone.color(ui);
    let frame = Frame::new()
        .fill(palette(ui).tint(color))
        .corner_radius(RADIUS)
        .inner_margin(Margin::symmetric(10, 6));
    frame.show(ui, |ui| message_row(ui, tone, message, actions));
}

/// An icon, wrapping text, and `actions` from the right.
pub fn message_row(ui: &mut Ui, tone: Tone, message: &str, actions: impl FnOnce(&mut Ui)) {
    let color = tone.color(ui);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing = vec2(8.0, 0.0);
        ui.allocate_ui_with_layout(
            vec2(ui.available_width(), 22.0),
            Layout::right_to_left(Align::Min),
            |ui| {
                actions(ui);
                ui.with_layout(Layout::top_down(Align::Min), |ui| {
                    ui.add_space(3.0);
                    ui.horizontal_top(|ui| {
                        icon(ui, tone.icon(), color);
                        ui.vertical(|ui| ui.add(egui::Label::new(message).selectable(true)));
                    });
                    ui.add_space(1.0);
                });
            },
        );
    });
}

pub fn badge(ui: &mut Ui, tone: Tone, label: &str) -> Response {
    let galley = text::line(ui, label, fonts::small(), f32::INFINITY);
    let (rect, response) = ui.allocate_exact_size(vec2(galley.size().x.ceil() + 14.0, 20.0), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, label));
    let color = tone.color(ui);
    ui.painter().rect_filled(rect, 5, palette(ui).tint(color));
    text::paint(ui, rect.left_center() + vec2(7.0, 0.0), galley, color);
    response
}

pub fn dot(ui: &mut Ui, tone: Tone) -> Response {
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(8.0), Sense::hover());
    ui.painter().circle_filled(rect.center(), 3.5, tone.color(ui));
    response
}
