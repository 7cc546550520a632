//! What a change would do, in the dialog that asks for it.

use egui::{ScrollArea, Ui};

use crate::client::change::Preview;
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{Tone, alert, row, text};

pub fn preview_ui(ui: &mut Ui, preview: &Preview) {
    const LINE_HEIGHT: f32 = 20.0;
    text::body(ui, &preview.summary);
    if !preview.details.is_empty() {
        palette(ui).card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let (count, area) =
                (preview.details.len(), ScrollArea::vertical().max_height(10.5 * LINE_HEIGHT));
            area.auto_shrink([false, true]).show_rows(ui, LINE_HEIGHT, count, |ui, visible| {
                for line in &preview.details[visible] {
                    let colour = if line.trim_start().starts_with("! ") {
                        palette(ui).warning
                    } else {
                        palette(ui).strong
                    };
                    row(ui, LINE_HEIGHT, |ui| text::styled(ui, line, fonts::body(), colour));
                }
            });
        });
    }
    for warning in &preview.warnings {
        alert(ui, Tone::Warning, warning);
    }
}
