//! The scrolling part of a dialog. It knows whether all of it has been in view.

use egui::{ScrollArea, Ui, vec2};

use super::band;

const PADDING: i8 = 16;

/// A body that has been seen to its end may grow by a line of text and still count as seen. No control is
/// that small.
const GROWTH_IGNORED: f32 = 20.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Body {
    pub height: f32,
    /// How far down it has been in view.
    seen: f32,
    /// The next pass scrolls down by a page.
    pub wants_next_page: bool,
}

impl Body {
    pub fn has_unseen_part(&self) -> bool {
        self.seen < self.height - f32::from(PADDING)
    }

    pub fn show(&mut self, ui: &mut Ui, room: f32, content: impl FnOnce(&mut Ui)) {
        let area = ScrollArea::vertical().max_height(room).min_scrolled_height(room);
        let output = area.show(ui, |ui| {
            band(ui, PADDING, |ui| {
                ui.spacing_mut().item_spacing.y = 14.0;
                content(ui);
            });
            if std::mem::take(&mut self.wants_next_page) {
                ui.scroll_with_delta(vec2(0.0, -0.85 * room));
            }
        });
        self.height = output.content_size.y;
        // While egui measures a new dialog, nothing is in view.
        if ui.is_visible() {
            let bottom = output.state.clamped_offset().y + room;
            let is_at_end = bottom >= self.height - f32::from(PADDING);
            let limit = self.height + GROWTH_IGNORED - f32::from(PADDING);
            self.seen = if is_at_end { limit } else { self.seen.max(bottom).min(limit) };
        }
    }
}
