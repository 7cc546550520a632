//! Notices in the corner. Good news leaves by itself; bad news waits to be read.

use std::collections::HashMap;

use egui::{Align2, Area, Context, Id, Margin, Order, Ui, vec2};

use crate::console::{Command, Level, Notice};
use crate::ui::scene::Scene;
use crate::ui::theme::palette;
use crate::ui::widgets::{Button, Icon, Tone, message_row};

const SHOWN_SECONDS: f64 = 4.0;

#[derive(Default)]
pub struct Toasts {
    shown_since: HashMap<uuid::Uuid, f64>,
}

impl Toasts {
    pub fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) {
        let notices = &scene.console.notices;
        self.shown_since.retain(|id, _| notices.iter().any(|notice| notice.id == *id));
        if notices.is_empty() {
            return;
        }
        let area = Area::new(Id::unique("toasts")).accessible_name("Notices").order(Order::Foreground);
        area.anchor(Align2::CENTER_BOTTOM, vec2(0.0, -48.0)).show(ctx, |ui| {
            for notice in notices {
                if ui.push_id(notice.id, |ui| self.toast_ui(ui, notice)).inner {
                    scene.run(Command::DismissNotice(notice.id));
                }
            }
        });
    }

    /// Returns whether it is to go.
    fn toast_ui(&mut self, ui: &mut Ui, notice: &Notice) -> bool {
        let tone = match notice.level {
            Level::Info => Tone::Accent,
            Level::Success => Tone::Success,
            Level::Warning => Tone::Warning,
            Level::Error => Tone::Error,
        };
        let mut is_dismissed = false;
        let toast = palette(ui).floating().inner_margin(Margin::symmetric(12, 8)).show(ui, |ui| {
            ui.set_width(360.0);
            message_row(ui, tone, &notice.text, |ui| {
                is_dismissed = Button::icon_only(Icon::X, "Dismiss").small().clicked(ui)
            });
        });
        if matches!(notice.level, Level::Warning | Level::Error) {
            return is_dismissed;
        }
        let now = ui.input(|input| input.time);
        let since = self.shown_since.entry(notice.id).or_insert(now);
        if toast.response.contains_pointer() {
            *since = now;
        }
        let left = *since + SHOWN_SECONDS - now;
        ui.request_repaint_after_secs(left.max(0.0) as f32);
        is_dismissed || left <= 0.0
    }
}
