//! The placeholder for an empty list, which says what to do next.

use egui::{Align, Layout, Rect, Sense, Ui, UiBuilder, Vec2, vec2};

use super::alert::Tone;
use super::button::Button;
use super::{Icon, paint_icon, text};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};

pub struct Placeholder<'a> {
    pub icon: Icon,
    pub tone: Tone,
    pub title: &'a str,
    pub explanation: &'a str,
}

impl<'a> Placeholder<'a> {
    pub fn new(icon: Icon, title: &'a str, explanation: &'a str) -> Self {
        Self { icon, tone: Tone::Neutral, title, explanation }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// Returns the index of the action that was clicked.
    pub fn show<'b>(self, ui: &mut Ui, actions: impl IntoIterator<Item = Button<'b>>) -> Option<usize> {
        centered(ui, 220.0, |ui| {
            let color = self.tone.color(ui);
            let (rect, _) = ui.allocate_exact_size(Vec2::splat(48.0), Sense::hover());
            ui.painter().rect_filled(rect, 12, palette(ui).tint(color));
            paint_icon(ui, rect.center(), self.icon, 22.0, color);
            ui.add_space(4.0);
            text::styled(ui, self.title, fonts::semibold(17.0), palette(ui).strong);
            text::subdued(ui, self.explanation);
            ui.add_space(6.0);
            centered_row(ui, |ui| {
                let clicks: Vec<bool> = actions.into_iter().map(|button| button.clicked(ui)).collect();
                clicks.iter().position(|clicked| *clicked)
            })
        })
    }
}

/// A narrow column, a little above the middle of what is left of the page.
fn centered<R>(ui: &mut Ui, height: f32, content: impl FnOnce(&mut Ui) -> R) -> R {
    let page = ui.available_rect_before_wrap();
    let width = (page.width() - 32.0).clamp(0.0, 460.0);
    let top = page.top() + ((page.height() - height) * 0.4).max(16.0);
    let column = Rect::from_min_size(egui::pos2(page.center().x - width / 2.0, top), vec2(width, height));
    let spaced = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing = vec2(8.0, 8.0);
        content(ui)
    };
    ui.scope_builder(UiBuilder::new().max_rect(column).layout(Layout::top_down(Align::Center)), spaced).inner
}

/// egui learns a row's width only by laying it out, so this centres it by the last pass's.
fn centered_row<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let id = ui.next_auto_id().with("row width");
    let known: f32 = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let shown = ui.allocate_ui_with_layout(
        vec2(known, CONTROL_HEIGHT),
        Layout::left_to_right(Align::Center),
        content,
    );
    let width = shown.response.rect.width();
    if (width - known).abs() > 1.0 {
        ui.data_mut(|data| data.insert_temp(id, width));
        ui.request_discard("a centred row has a new width");
    }
    shown.inner
}

pub fn loading(ui: &mut Ui, what: &str) {
    centered(ui, 60.0, |ui| {
        loading_dots(ui);
        text::subdued(ui, what);
    });
}

pub fn loading_dots(ui: &mut Ui) {
    let (rect, response) = ui.allocate_exact_size(vec2(28.0, 16.0), Sense::hover());
    response.widget_info(|| egui::WidgetInfo::new(egui::Role::ProgressIndicator));
    let time = ui.input(|input| input.time);
    for step in [-1.0, 0.0, 1.0] {
        let glow = 0.6 + 0.4 * (time * 5.0 - step * 0.9).sin();
        ui.painter().circle_filled(
            rect.center() + vec2(step as f32 * 9.0, 0.0),
            2.5,
            palette(ui).subdued.gamma_multiply(glow as f32),
        );
    }
    ui.request_repaint_after_secs(0.06);
}

/// In a dialog: what it is waiting for.
pub fn waiting_ui(ui: &mut Ui, awaited: &str) {
    super::row(ui, 40.0, |ui| {
        loading_dots(ui);
        text::subdued(ui, awaited);
    });
}
