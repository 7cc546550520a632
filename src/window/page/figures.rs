//! Marking figures that are partial or old, the same way on every page.

use std::time::Duration;

use egui::{Context, Id, Response, Ui};

use crate::client::kafka::Figure;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::Tone;

pub const PARTIAL: &str = "Some partitions could not be measured, so the true figure may be higher.";

/// New figures usually come sooner than this, and fading the old ones meanwhile would only flicker.
const GRACE_SECONDS: f64 = 0.4;

pub fn text(figure: Figure, format: impl FnOnce(u64) -> String) -> String {
    format!("{}{}", if figure.is_partial { "≥ " } else { "" }, format(figure.value))
}

fn opened_at() -> Id {
    Id::unique("when the page was opened")
}

pub fn note_page_opened(ctx: &Context) {
    let now = ctx.input(|input| input.time);
    ctx.data_mut(|data| data.insert_temp(opened_at(), now));
}

/// Fades the rest of `ui` if its figures are out of date.
pub fn fade_if_old(ui: &mut Ui, is_old: bool) {
    if !is_old {
        return;
    }
    let opened: f64 = ui.data(|data| data.get_temp(opened_at())).unwrap_or_default();
    let grace_left = opened + GRACE_SECONDS - ui.input(|input| input.time);
    if grace_left > 0.0 {
        ui.ctx().request_repaint_after(Duration::from_secs_f64(grace_left));
    } else {
        ui.set_opacity(ui.opacity().min(0.45));
    }
}

/// A large value under its small label.
pub fn figure_ui(ui: &mut Ui, label: &str, value: Option<String>) -> Response {
    toned_figure_ui(ui, label, value.unwrap_or_else(|| "–".to_owned()), None)
}

/// Like [`figure_ui`], for a name that is shortened to fit the rest of the row.
pub fn name_figure_ui(ui: &mut Ui, label: &str, name: &str) {
    ui.vertical(|ui| {
        let p = palette(ui);
        ui.spacing_mut().item_spacing.y = 2.0;
        for (text, font, color) in
            [(label, fonts::small(), p.subdued), (name, fonts::semibold(16.0), p.strong)]
        {
            ui.add(egui::Label::new(egui::RichText::new(text).font(font).color(color)).truncate());
        }
    });
}

pub fn toned_figure_ui(ui: &mut Ui, label: &str, value: String, tone: Option<Tone>) -> Response {
    let column = |ui: &mut Ui| {
        let p = palette(ui);
        ui.spacing_mut().item_spacing.y = 2.0;
        for (text, font, color) in [
            (label, fonts::small(), p.subdued),
            (&value, fonts::semibold(16.0), tone.map_or(p.strong, |tone| tone.color(ui))),
        ] {
            ui.add(egui::Label::new(egui::RichText::new(text).font(font).color(color)).extend());
        }
    };
    ui.vertical(column).response
}
