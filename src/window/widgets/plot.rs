//! Figures over the last minutes.

use std::collections::VecDeque;

use egui::{Role, Sense, Ui, Vec2, WidgetInfo};
use egui_plot::{AxisHints, GridInput, GridMark, HoverPosition, Line, Plot, Points};

use super::{from_left, from_right, row, text};
use crate::window::theme::{fonts, palette};

/// Points that are further apart are not joined, since nothing was measured between them.
const GAP_SECONDS: f64 = 60.0;

pub struct TimePlot<'a> {
    pub title: &'a str,
    /// The unit that is shown after each value.
    pub unit: &'a str,
    pub height: f32,
    /// Shown instead of the legend while there are no lines.
    pub when_empty: &'a str,
    /// Each line has a name and a list of [seconds, value] points.
    pub lines: Vec<(&'a str, &'a VecDeque<[f64; 2]>)>,
}

/// Rounded to fit an axis.
fn short(value: f64) -> String {
    let (scaled, suffix) = [(1e9, " G"), (1e6, " M"), (1e3, " k")]
        .into_iter()
        .find(|(size, _)| value >= *size)
        .map_or((value, ""), |(size, suffix)| (value / size, suffix));
    format!("{}{suffix}", (scaled * 10.0).round() / 10.0)
}

fn ago(seconds: f64) -> String {
    match -seconds.round() as i64 {
        ..=0 => "now".to_owned(),
        seconds @ 1..60 => format!("{seconds} s ago"),
        seconds @ 3600.. if seconds % 3600 < 60 => format!("{} h ago", seconds / 3600),
        seconds @ 3600.. => format!("{} h {} min ago", seconds / 3600, seconds % 3600 / 60),
        seconds if seconds % 60 == 0 => format!("{} min ago", seconds / 60),
        seconds => format!("{} min {} s ago", seconds / 60, seconds % 60),
    }
}

/// The seconds between two labels of the time axis.
fn time_step(span: f64, width: f32) -> f64 {
    const LABEL_WIDTH: f32 = 100.0;
    const HOUR: f64 = 3600.0;
    let least = span / f64::from(width / LABEL_WIDTH).clamp(2.0, 6.0);
    let steps = [15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0];
    steps.into_iter().find(|step| *step >= least).unwrap_or((least / HOUR).ceil() * HOUR)
}

/// Marks at multiples of `step`, within `range`.
fn marks(step: f64, range: [f64; 2]) -> impl Fn(GridInput) -> Vec<GridMark> {
    let multiples = (range[0] / step).ceil() as i64..=(range[1] / step).floor() as i64;
    move |_| {
        multiples
            .clone()
            .map(|multiple| GridMark { value: multiple as f64 * step, step_size: step })
            .collect()
    }
}

impl TimePlot<'_> {
    pub fn show(self, ui: &mut Ui) {
        let p = palette(ui);
        row(ui, 18.0, |ui| {
            text::caption(ui, self.title);
            ui.add_space(8.0);
            from_right(ui, |ui| from_left(ui, |ui| self.legend_ui(ui)));
        });
        let points = || self.lines.iter().flat_map(|(_, points)| points.iter());
        let now = points().map(|[time, _]| *time).fold(0.0, f64::max);
        let span = points().map(|[time, _]| now - time).fold(60.0, f64::max);
        let highest = points().map(|[_, value]| *value).fold(2.0, f64::max);
        let magnitude = 10f64.powf((highest / 2.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|digit| digit * magnitude)
            .into_iter()
            .find(|step| step * 2.0 >= highest)
            .unwrap_or(10.0 * magnitude);
        let time_step = time_step(span, ui.available_width());
        let axis = |hints: AxisHints<'static>| {
            vec![hints.tick_label_color(p.subdued).tick_label_font(fonts::small()).label_spacing(8.0..=9.0)]
        };
        let plot = Plot::new(self.title)
            .height(self.height)
            .sense(Sense::hover())
            .allow_drag(false)
            .allow_zoom(false)
            .allow_scroll(false)
            .allow_boxed_zoom(false)
            .allow_axis_zoom_drag(false)
            .show_background(false)
            .show_crosshair(false)
            .show_grid([false, true])
            .grid_color(p.outline)
            .grid_spacing(4.0..=24.0)
            .x_grid_spacer(marks(time_step, [-span, 0.0]))
            .y_grid_spacer(marks(step, [0.0, step * 2.0]))
            .custom_x_axes(axis(AxisHints::new_x().formatter(|mark, _| ago(mark.value))))
            .custom_y_axes(axis(
                AxisHints::new_y().formatter(|mark, _| short(mark.value)).min_thickness(36.0),
            ))
            .label_formatter(|hover| match hover {
                HoverPosition::NearDataPoint { plot_name, position, .. } => {
                    Some(format!("{plot_name}: {} {}, {}", short(position.y), self.unit, ago(position.x)))
                }
                HoverPosition::Elsewhere { .. } => None,
            });
        let shown = plot.show(ui, |plot| {
            plot.set_plot_bounds_x(-span * 1.05..=span * 0.03);
            plot.set_plot_bounds_y(-step * 0.2..=step * 2.2);
            for ((name, points), color) in self.lines.iter().zip(p.series) {
                let points: Vec<[f64; 2]> = points.iter().map(|[time, value]| [time - now, *value]).collect();
                for run in points.chunk_by(|a, b| b[0] - a[0] <= GAP_SECONDS) {
                    plot.points(
                        Points::new(*name, Vec::from_iter(run.last().copied())).color(color).radius(3.0),
                    );
                    plot.line(
                        Line::new(*name, run.to_vec()).color(color).width(1.5).fill(0.0).fill_alpha(0.06),
                    );
                }
            }
        });
        shown
            .response
            .widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Plot: {}", self.title)));
    }

    fn legend_ui(&self, ui: &mut Ui) {
        if self.lines.is_empty() {
            text::note(ui, self.when_empty);
        }
        ui.spacing_mut().item_spacing.x = 5.0;
        let share = ui.available_width() / self.lines.len().max(1) as f32;
        for ((name, points), color) in self.lines.iter().zip(palette(ui).series) {
            let (dot, _) = ui.allocate_exact_size(Vec2::splat(8.0), Sense::hover());
            ui.painter().circle_filled(dot.center(), 3.5, color);
            let label =
                format!("{name}: {} {}", short(points.back().map_or(0.0, |[_, value]| *value)), self.unit);
            ui.scope(|ui| {
                ui.set_max_width((share - 30.0).max(10.0));
                text::name(ui, &label, fonts::small(), palette(ui).text);
            });
            ui.add_space(8.0);
        }
    }
}

#[test]
fn every_time_has_its_unit() {
    let labels = [0.0, -45.0, -90.0, -900.0, -3600.0, -5400.0].map(ago);
    assert_eq!(labels, ["now", "45 s ago", "1 min 30 s ago", "15 min ago", "1 h ago", "1 h 30 min ago"]);
    assert_eq!([60.0, 900.0, 30_000.0].map(|span| time_step(span, 650.0)), [15.0, 300.0, 7200.0]);
}
