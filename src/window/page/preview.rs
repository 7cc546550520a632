//! What a change would do, in the dialog that asks for it.

use egui::{ScrollArea, Ui};

use crate::client::change::Preview;
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{Tone, alert, row, text};

pub fn preview_ui(ui: &mut Ui, preview: &Preview) {
    const LINE_HEIGHT: f32 = 20.0;
    /// Lines that wrap must all be laid out in each frame.
    const WRAPPED_LINES_MAX: usize = 200;
    text::body(ui, &preview.summary);
    if !preview.details.is_empty() {
        palette(ui).card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let (count, area) =
                (preview.details.len(), ScrollArea::vertical().max_height(10.5 * LINE_HEIGHT));
            let (area, p) = (area.auto_shrink([false, true]), palette(ui));
            let line_ui = |ui: &mut Ui, line: &String| {
                text::styled(
                    ui,
                    line,
                    fonts::body(),
                    if line.trim_start().starts_with("! ") { p.warning } else { p.strong },
                );
            };
            if count <= WRAPPED_LINES_MAX {
                ui.spacing_mut().item_spacing.y = 4.0;
                area.show(ui, |ui| preview.details.iter().for_each(|line| line_ui(ui, line)));
            } else {
                area.show_rows(ui, LINE_HEIGHT, count, |ui, visible| {
                    preview.details[visible]
                        .iter()
                        .for_each(|line| row(ui, LINE_HEIGHT, |ui| line_ui(ui, line)));
                });
            }
        });
    }
    for warning in &preview.warnings {
        alert(ui, Tone::Warning, warning);
    }
}
