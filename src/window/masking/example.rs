//! One message before and after masking, side by side.

use egui::{ScrollArea, Ui};

use crate::client::messages::MaskExample;
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{row, text};

const LINE_HEIGHT: f32 = 18.0;
const LINES_IN_VIEW: f32 = 6.5;

pub fn example_ui(ui: &mut Ui, example: &MaskExample) {
    let (p, MaskExample { place, before, after }) = (palette(ui), example);
    let is_changed = before != after;
    let sides = if is_changed { vec![("Before", before), ("After", after)] } else { vec![("Masked", after)] };
    p.card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.columns(sides.len(), |columns| {
            for (ui, (title, _)) in columns.iter_mut().zip(&sides) {
                row(ui, LINE_HEIGHT + 2.0, |ui| {
                    text::caption(ui, *title);
                    if *title != "After" {
                        text::note(ui, place);
                    }
                });
            }
        });
        // A long message opens at its first change.
        let first_change = before.iter().zip(after).position(|(before, after)| before != after);
        let (id, pass) =
            (ui.scope_id().with(("example", place, first_change)), ui.ctx().cumulative_pass_nr());
        let mut area = ScrollArea::vertical()
            .id_salt(id)
            .max_height(LINES_IN_VIEW * LINE_HEIGHT)
            .min_scrolled_height(LINES_IN_VIEW * LINE_HEIGHT);
        if ui.data_mut(|data| *data.get_temp_mut_or(id, pass)) == pass {
            area =
                area.vertical_scroll_offset(first_change.unwrap_or(0).saturating_sub(2) as f32 * LINE_HEIGHT);
        }
        area.auto_shrink([false, true]).show_rows(
            ui,
            LINE_HEIGHT,
            before.len().max(after.len()),
            |ui, visible| {
                ui.columns(sides.len(), |columns| {
                    for (ui, (title, lines)) in columns.iter_mut().zip(&sides) {
                        for at in visible.clone() {
                            let color = match (before.get(at) != after.get(at), *title) {
                                (true, "After") => p.accent,
                                (true, _) => p.strong,
                                (false, _) => p.subdued,
                            };
                            let line = lines.get(at).map_or("", String::as_str);
                            row(ui, LINE_HEIGHT, |ui| text::styled(ui, line, fonts::mono(), color));
                        }
                    }
                });
            },
        );
    });
}
