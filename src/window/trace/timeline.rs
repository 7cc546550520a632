//! The hits in order of time, each with the time since the one before it.

use egui::{Color32, Rect, Sense, Stroke, Ui, pos2, vec2};

use super::run::{self, Run};
use crate::client::messages::format_time;
use crate::client::trace::Step;
use crate::common::units::{MINUTE_MS, SECOND_MS, format_age, format_count};
use crate::window::console::Scene;
use crate::window::messages::preview_ui;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Column, Icon, Table, arrow_step, icon, text};

const ROW_HEIGHT: f32 = 30.0;

/// Finer than [`format_age`], since the steps of one request are often milliseconds apart.
pub fn format_wait(ms: i64) -> String {
    match ms {
        ..SECOND_MS => format!("{ms} ms"),
        _ if ms < 2 * MINUTE_MS => format!("{:.1} s", ms as f64 / SECOND_MS as f64),
        _ => format_age(ms),
    }
}

pub fn wait_between(earlier: &Step, later: &Step) -> Option<i64> {
    Some(later.moment.timestamp?.saturating_sub(earlier.moment.timestamp?))
}

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, run: &Run) {
    let (p, now, steps, width) = (palette(ui), scene.console.now(), &run.found.steps, ui.available_width());
    let time = |step: &Step, pattern: &str| format_time(step.moment.timestamp, now.time_zone(), pattern);
    let today = now.strftime("%F").to_string();
    let is_today = steps.first().into_iter().chain(steps.last()).all(|step| time(step, "%F") == today);
    // A narrow list has the inspector beside it, which shows the time.
    let (has_time, has_value, has_key) = (width >= 440.0, width >= 600.0, width >= 860.0);
    let (pattern, time_width) = match (has_value, is_today) {
        (false, _) => ("%H:%M:%S", 108.0),
        (true, true) => ("%H:%M:%S%.3f", 142.0),
        (true, false) => ("%F %H:%M:%S%.3f", 224.0),
    };
    let digits = format_count(steps.iter().map(|step| step.moment.offset).max().unwrap_or(0)).len();
    let offset_width = (20.0 + 8.0 * digits as f32).max(60.0);
    let columns = [
        Some(if has_time { Column::fixed("Time", time_width) } else { Column::fixed("", 34.0) }),
        Some(Column::number("Wait", if has_value { 108.0 } else { 78.0 })),
        Some(
            if has_value {
                Column::fixed("Topic", (width * 0.18).clamp(130.0, 260.0))
            } else {
                Column::wide("Topic")
            }
            .padded(),
        ),
        Some(Column::number("Part.", 52.0)),
        Some(Column::number("Offset", offset_width)),
        has_key.then(|| Column::fixed("Key", 130.0).padded()),
        has_value.then(|| Column::wide("Value").padded()),
    ];
    let columns = Vec::from_iter(columns.into_iter().flatten());
    let wait = |index: usize| wait_between(&steps[index.checked_sub(1)?], &steps[index]);
    let longest_wait = (0..steps.len()).filter_map(wait).max().unwrap_or(0).max(1);
    let with_hits = run.found.report.topics.iter().filter(|topic| topic.stats.hits > 0);
    let with_hits = Vec::from_iter(with_hits.map(|topic| topic.name.as_str()));
    let colour = |topic: &str| p.series[with_hits.binary_search(&topic).unwrap_or(0) % p.series.len()];

    let selected = run.selected.as_ref();
    let selected = selected
        .and_then(|selected| steps.binary_search_by(|step| step.moment.cmp(&selected.step.moment)).ok());
    let (stepped, name) = (arrow_step(ui, selected, steps.len()), run.id.to_string());
    let table = Table { reveal_row: stepped, ..Table::new(&name, &columns, ROW_HEIGHT) };
    let output = table.show(ui, steps.len(), |index, cells| {
        let Step { moment, row, is_dead_letter, .. } = &*steps[index];
        cells.select(selected == Some(index));
        cells.cell(|ui| {
            rail_ui(ui, colour(&moment.topic), index > 0, index + 1 < steps.len());
            has_time.then(|| text::mono(ui, time(&steps[index], pattern)))
        });
        cells.cell(|ui| wait(index).map(|ms| wait_ui(ui, ms, longest_wait)));
        cells.cell(|ui| {
            if *is_dead_letter {
                ui.spacing_mut().item_spacing.x = 4.0;
                icon(ui, Icon::MailX, p.error).on_hover_text("A dead letter");
            }
            text::name(ui, &moment.topic, fonts::body(), p.strong);
        });
        cells.cell(|ui| text::subdued(ui, moment.partition.to_string()));
        cells.cell(|ui| text::subdued(ui, format_count(moment.offset)));
        if has_key {
            cells.cell(|ui| preview_ui(ui, &row.key, p.strong, run.pattern.as_ref()));
        }
        if has_value {
            cells.cell(|ui| preview_ui(ui, &row.value, p.text, run.pattern.as_ref()));
        }
    });
    if let Some(step) = output.clicked_row.or(stepped).map(|index| steps[index].clone()) {
        run::change(scene, |run, console| run.select(console, step));
    }
}

/// A dot in the topic's colour, on a line that joins the rows.
fn rail_ui(ui: &mut Ui, colour: Color32, has_earlier: bool, has_later: bool) {
    let centre = ui.allocate_exact_size(vec2(10.0, ROW_HEIGHT), Sense::hover()).0.center();
    let reach = |is_joined: bool| if is_joined { ROW_HEIGHT / 2.0 } else { 0.0 };
    let line = centre.y - reach(has_earlier)..=centre.y + reach(has_later);
    ui.painter().vline(centre.x, line, Stroke::new(1.5, palette(ui).outline));
    ui.painter().circle_filled(centre, 4.5, colour);
}

/// The bar under the text shows which wait was the longest.
fn wait_ui(ui: &mut Ui, ms: i64, longest_ms: i64) {
    let cell = ui.max_rect();
    let label = text::body(ui, format!("+{}", format_wait(ms))).rect;
    let length = ((label.right() - cell.left()) * (ms as f64 / longest_ms as f64) as f32).max(2.0);
    let bar = Rect::from_min_size(pos2(label.right() - length, label.bottom() + 1.0), vec2(length, 2.0));
    ui.painter().rect_filled(bar, 1, palette(ui).accent);
}
