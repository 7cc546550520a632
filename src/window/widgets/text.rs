//! The text styles.

use std::sync::Arc;

use egui::text::LayoutJob;
use egui::{Color32, FontId, Galley, Label, Response, RichText, Role, Sense, Ui, WidgetInfo};

use super::shorten::Shortener;
use crate::window::theme::{fonts, palette};

/// Wraps in a column, and is cut short in a row, where its tooltip then has all of it.
pub fn styled(ui: &mut Ui, text: impl Into<String>, font: FontId, color: Color32) -> Response {
    let label = Label::new(RichText::new(text).font(font).color(color));
    ui.add(if ui.layout().is_horizontal() { label.truncate() } else { label.wrap() })
}

pub fn title(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, fonts::semibold(15.0), palette(ui).strong)
}

pub fn strong(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, fonts::semibold(13.0), palette(ui).strong)
}

pub fn body(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, fonts::body(), palette(ui).text)
}

pub fn subdued(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, fonts::body(), palette(ui).subdued)
}

pub fn note(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, fonts::small(), palette(ui).subdued)
}

pub fn caption(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, fonts::semibold(12.0), palette(ui).subdued)
}

pub fn mono(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, fonts::mono(), palette(ui).text)
}

/// A dash stands for a figure that is not known.
pub fn figure(ui: &mut Ui, text: Option<String>) -> Response {
    match text {
        Some(text) => body(ui, text),
        None => subdued(ui, "–"),
    }
}

/// For the name of a topic, a group, a header and the like. It is cut as [`line`] cuts, with all of it in
/// its tooltip.
pub fn name(ui: &mut Ui, text: &str, font: FontId, color: Color32) -> Response {
    let galley = line(ui, text, font, ui.available_width());
    let is_cut = galley.text() != text;
    let (rect, response) = ui.allocate_exact_size(galley.size(), Sense::hover());
    ui.painter().galley(rect.min, galley, color);
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    if is_cut { response.on_hover_text(text) } else { response }
}

/// One line for a widget to paint, in the colour given when it is painted. If it does not fit, it
/// keeps both of its ends, and the words in which it differs from the other cut names on screen.
pub fn line(ui: &Ui, text: &str, font: FontId, max_width: f32) -> Arc<Galley> {
    let lay_out = |shown: String| {
        ui.painter().layout_job(LayoutJob::simple_singleline(shown, font.clone(), Color32::PLACEHOLDER))
    };
    let (mut galley, room) = (lay_out(text.to_owned()), max_width.max(0.0));
    if galley.size().x <= room {
        return galley;
    }
    let shortener = Shortener::among_cut_names(ui, text);
    let mut kept = shortener.letter_count();
    while galley.size().x > room && kept > 0 {
        kept = ((kept as f32 * room / galley.size().x) as usize).min(kept - 1);
        galley = lay_out(shortener.keeping(kept));
    }
    galley
}

/// Starts at `left`, centred on its height.
pub fn paint(ui: &Ui, left: egui::Pos2, galley: Arc<Galley>, color: Color32) {
    ui.painter().galley(egui::pos2(left.x, left.y - galley.size().y / 2.0), galley, color);
}
