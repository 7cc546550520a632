//! Notices, which never cover anything. Short success messages appear briefly in the status bar. Other
//! notices get a strip above it, where warnings and errors stay until they are dismissed. A plan's refusal
//! goes by itself, since it is about another program, and the Traffic page can show it again.

use std::collections::HashMap;

use egui::{Frame, Panel, Ui};
use uuid::Uuid;

use crate::window::console::{Level, Notice, Scene};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Button, Icon, Tone, band, from_left, icon, message_row, text};

/// A notice is shown for this long, plus the time needed to read it.
const NOTICE_SECONDS: f64 = 4.0;
/// A refusal has buttons, so there must be time to decide.
const REFUSAL_SECONDS: f64 = 15.0;
const LETTERS_PER_SECOND: f64 = 20.0;

/// What a notice in the status bar needs beyond its text: an icon, padding and a gap.
const PILL_EXTRA_WIDTH: f32 = 48.0;

#[derive(Default)]
pub struct Notices {
    shown_since: HashMap<Uuid, f64>,
    /// The free width of the status bar in this frame.
    room: f32,
}

fn tone_of(notice: &Notice) -> Tone {
    match notice.level {
        Level::Info => Tone::Accent,
        Level::Success => Tone::Success,
        Level::Warning => Tone::Warning,
        Level::Error => Tone::Error,
    }
}

fn dismiss(scene: &mut Scene<'_>, notice: &Notice) {
    let id = notice.id;
    scene.update(move |console| console.notices.retain(|notice| notice.id != id));
}

fn is_transient(notice: &Notice) -> bool {
    matches!(notice.level, Level::Info | Level::Success)
}

fn pill_width(ui: &Ui, notice: &Notice) -> f32 {
    ui.painter().layout_no_wrap(notice.text.clone(), fonts::small(), palette(ui).strong).size().x
        + PILL_EXTRA_WIDTH
}

impl Notices {
    fn suits_status_bar(&self, ui: &Ui, notice: &Notice) -> bool {
        is_transient(notice) && !notice.text.contains('\n') && pill_width(ui, notice) <= self.room
    }

    /// Within the status bar, from the right. The newest come first, and push older ones out.
    pub fn pills_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let notices = &scene.console.notices;
        self.shown_since.retain(|id, _| notices.iter().any(|notice| notice.id == *id));
        self.room = ui.available_width();
        for notice in notices.iter().rev() {
            if self.suits_status_bar(ui, notice) {
                let is_hovered = pill_width(ui, notice) <= ui.available_width() && pill_ui(ui, notice);
                self.dismiss_when_due(ui, scene, notice, is_hovered);
            }
        }
    }

    /// Call after [`Self::pills_ui`]. Shows the notices that do not fit in the status bar.
    pub fn strips_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        for notice in &scene.console.notices {
            if self.suits_status_bar(ui, notice) {
                continue;
            }
            let (tone, id) = (tone_of(notice), egui::Id::unique(("notice", notice.id)));
            let frame = Frame::new().fill(palette(ui).tint(tone.color(ui)));
            let strip = Panel::bottom(id).resizable(false).frame(frame).show(ui, |ui| {
                band(ui, 6, |ui| {
                    message_row(ui, tone, &notice.text, |ui| {
                        if Button::icon_only(Icon::X, "Dismiss").small().clicked(ui) {
                            dismiss(scene, notice);
                        }
                        if let Some(space) = notice.refused_by {
                            crate::window::spaces::refusal_actions_ui(ui, scene, space);
                        }
                    });
                });
            });
            if is_transient(notice) || notice.refused_by.is_some() {
                // A refusal often comes while the user is in another window, running their program.
                let is_unseen = notice.refused_by.is_some() && !ui.input(|input| input.focused);
                self.dismiss_when_due(ui, scene, notice, strip.response.contains_pointer() || is_unseen);
            }
        }
    }

    /// The timer starts again when the notice is no longer held, as it is by the pointer.
    fn dismiss_when_due(&mut self, ui: &Ui, scene: &mut Scene<'_>, notice: &Notice, is_held: bool) {
        if is_held {
            self.shown_since.remove(&notice.id);
            return;
        }
        let now = ui.input(|input| input.time);
        let since = *self.shown_since.entry(notice.id).or_insert(now);
        let seconds = if notice.refused_by.is_some() { REFUSAL_SECONDS } else { NOTICE_SECONDS };
        match since + seconds + notice.text.len() as f64 / LETTERS_PER_SECOND - now {
            ..=0.0 => dismiss(scene, notice),
            left => ui.request_repaint_after_secs(left as f32),
        }
    }
}

/// Returns whether the pointer is over the notice.
fn pill_ui(ui: &mut Ui, notice: &Notice) -> bool {
    let (p, tone) = (palette(ui), tone_of(notice));
    let (color, size) = (tone.color(ui), egui::vec2(pill_width(ui, notice) - 8.0, 22.0));
    let (rect, response) = ui.allocate_exact_size(size, egui::Sense::hover());
    ui.painter().rect(rect, 11, p.tint(color), (1.0, color.gamma_multiply(0.5)), egui::StrokeKind::Inside);
    let mut inner = ui.new_child(egui::UiBuilder::new().max_rect(rect.with_min_x(rect.left() + 6.0)));
    from_left(&mut inner, |ui| {
        ui.spacing_mut().item_spacing.x = 6.0;
        icon(ui, tone.icon(), color);
        text::styled(ui, &notice.text, fonts::small(), p.strong);
    });
    response.contains_pointer()
}
