//! The strip above the list: messages over time, with a search's hits among them. Dragging chooses a range.

use std::ops::{Range, RangeInclusive};

use egui::{
    Align, CursorIcon, Key, Layout, Rect, Response, Role, Sense, Ui, UiBuilder, WidgetInfo, pos2, vec2,
};
use jiff::tz::TimeZone;

use super::browsers::{Browser, BrowserCommand};
use crate::client::kafka::{Gaps, Span, Start};
use crate::client::messages::{Query, format_time};
use crate::client::timeline::{NOTHING_ESTIMATED, Timeline, WHY_ESTIMATED, describe_untimed};
use crate::common::units::{DAY_MS, capitalized, count_of, format_count, format_duration};
use crate::window::console::Scene;
use crate::window::theme::{PAGE_PADDING, fonts, palette};
use crate::window::widgets::{Button, Icon, text};

const HEIGHT: f32 = 42.0;
const AXIS_HEIGHT: f32 = 16.0;
const LEGEND_WIDTH: f32 = 116.0;

#[derive(Default)]
pub struct TimelineStrip {
    /// The times of the bar on which a drag began. Live may move the bars during the drag.
    drag_start: Option<Range<i64>>,
}

struct Bar {
    times: Range<i64>,
    messages: u64,
    hits: Option<u64>,
}

/// The bars, and where they are drawn.
struct Chart<'a> {
    bars: Vec<Bar>,
    timeline: &'a Timeline,
    area: Rect,
    zone: TimeZone,
}

impl TimelineStrip {
    /// It has the same height in every state, so that the rows below never jump.
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        let (strip, _) = ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), Sense::hover());
        let strip = strip.shrink2(vec2(PAGE_PADDING.into(), 0.0));
        let child = |ui: &mut Ui, rect: Rect, layout: Layout| {
            let mut child = ui.new_child(UiBuilder::new().max_rect(rect).layout(layout));
            child.spacing_mut().item_spacing = vec2(4.0, 0.0);
            child
        };
        let (area, legend) = strip.split_left_right_at_x(strip.right() - LEGEND_WIDTH);
        let note = match &browser.timeline.shown {
            Some(Ok((timeline, gaps))) if !timeline.buckets.is_empty() => {
                let chart = Chart::new(browser, timeline, area, scene.console.now().time_zone().clone());
                self.chart_ui(ui, scene, browser, &chart);
                // Two small buttons are a little taller than the strip.
                let (upper, lower) =
                    legend.with_min_y(legend.bottom() - 44.0).split_top_bottom_at_fraction(0.5);
                let from_right = Layout::right_to_left(Align::Center);
                accuracy_ui(&mut child(ui, upper, from_right), scene, browser, timeline, gaps);
                return range_ui(&mut child(ui, lower, from_right), scene, browser, Some(timeline));
            }
            Some(Ok(_)) if browser.rows.is_empty() => "No messages in this range".to_owned(),
            Some(Ok(_)) if browser.rows[0].record.timestamp.is_none() => {
                "These messages have no timestamps".to_owned()
            }
            Some(Ok((timeline, gaps))) if timeline.is_estimate => {
                text::note(&mut child(ui, area, Layout::left_to_right(Align::Center)), NOTHING_ESTIMATED);
                let mut legend = child(ui, legend, Layout::right_to_left(Align::Center));
                range_ui(&mut legend, scene, browser, None);
                return accuracy_ui(&mut legend, scene, browser, timeline, gaps);
            }
            Some(Err(failure)) => format!("The timeline cannot be shown. {failure}"),
            None if browser.failure.is_some() || browser.is_stopped => String::new(),
            _ => "Loading the timeline".to_owned(),
        };
        text::note(&mut child(ui, area, Layout::left_to_right(Align::Center)), note);
        range_ui(&mut child(ui, legend, Layout::right_to_left(Align::Center)), scene, browser, None);
    }

    fn chart_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, chart: &Chart<'_>) {
        let response = ui.interact(chart.area, ui.scope_id().with("timeline"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, chart.summary()));
        if response.drag_started_by(egui::PointerButton::Primary) {
            let origin = ui.input(|input| input.pointer.press_origin());
            self.drag_start = origin.map(|origin| chart.bars[chart.index_at(origin.x)].times.clone());
        }
        if ui.input(|input| input.key_pressed(Key::Escape)) {
            self.drag_start = None;
        }
        let pointed = response.interact_pointer_pos().or(response.hover_pos()).map(|at| chart.index_at(at.x));
        let chosen = pointed.map(|pointed| {
            let first = self.drag_start.as_ref().map_or(pointed, |times| chart.index_of(times.start));
            first.min(pointed)..=first.max(pointed)
        });
        chart.paint(ui, chosen.as_ref(), browser.inspection.as_ref().and_then(|it| it.row.record.timestamp));
        let is_released = response.clicked() || response.drag_stopped() && self.drag_start.is_some();
        self.drag_start.take_if(|_| !response.dragged());
        let Some(chosen) = chosen else { return };
        let bars = &chart.bars[chosen];
        if is_released {
            let (from, until) = (Some(bars[0].times.start), Some(bars[bars.len() - 1].times.end));
            let span = Span { start: Start::Oldest, from, until, ..browser.query.span.clone() };
            scene.run(BrowserCommand::Browse(Query { span, ..browser.query.clone() }));
        }
        chart.tooltip_ui(&response.on_hover_cursor(CursorIcon::Crosshair), bars);
    }
}

/// Says whether the bars are an estimate, and offers to count them.
fn accuracy_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, timeline: &Timeline, gaps: &Gaps) {
    if let Some(progress) = browser.timeline.progress {
        if Button::icon_only(Icon::CircleStop, "Stop counting").small().clicked(ui) {
            scene.run(BrowserCommand::CountTimeline(false));
        }
        text::note(ui, format!("Counting {:.0}%", (progress.share() * 100.0).floor()));
        return;
    }
    let label = if timeline.is_estimate { "Count the timeline exactly" } else { "Count the timeline again" };
    if Button::icon_only(Icon::Hash, label).small().clicked(ui) {
        scene.run(BrowserCommand::CountTimeline(true));
    }
    let untimed_hits = browser.hit_times().map_or(0, |hits| hits.untimed);
    let untimed = describe_untimed(untimed_hits, "hit").or(describe_untimed(timeline.untimed, "message"));
    match gaps.describe().into_iter().chain(untimed).reduce(|gaps, untimed| format!("{gaps} {untimed}")) {
        Some(gaps) => text::styled(ui, "Incomplete", fonts::small(), palette(ui).warning).on_hover_text(gaps),
        None if timeline.is_estimate => text::note(ui, "Estimate").on_hover_text(WHY_ESTIMATED),
        None => text::note(ui, "Exact counts"),
    };
}

fn range_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, timeline: Option<&Timeline>) {
    let span = &browser.query.span;
    let has_range = span.from.or(span.until).is_some() || matches!(span.start, Start::Time(_));
    if has_range && Button::icon_only(Icon::ZoomOut, "Show all times").small().clicked(ui) {
        let span = Span { start: Start::Newest, from: None, until: None, ..span.clone() };
        scene.run(BrowserCommand::Browse(Query { span, ..browser.query.clone() }));
    }
    if let Some(timeline) = timeline {
        text::note(ui, format!("{} per bar", format_duration(timeline.step_ms)));
    }
}

impl<'a> Chart<'a> {
    fn new(browser: &Browser, timeline: &'a Timeline, area: Rect, zone: TimeZone) -> Self {
        let bars = timeline.buckets.iter().map(|bucket| {
            let hits = browser.hit_times().map(|hits| hits.within(&bucket.times));
            Bar { times: bucket.times.clone(), messages: bucket.messages.max(hits.unwrap_or(0)), hits }
        });
        Self { bars: bars.collect(), timeline, area, zone }
    }

    fn bar_width(&self) -> f32 {
        self.area.width() / self.bars.len() as f32
    }

    fn left_of(&self, index: usize) -> f32 {
        (self.area.left() + index as f32 * self.bar_width()).round()
    }

    fn index_at(&self, x: f32) -> usize {
        (((x - self.area.left()) / self.bar_width()) as usize).min(self.bars.len() - 1)
    }

    fn index_of(&self, time: i64) -> usize {
        self.bars.partition_point(|bar| bar.times.end <= time).min(self.bars.len() - 1)
    }

    /// `12 hits in about 1,000 messages`.
    fn describe(&self, bars: &[Bar]) -> String {
        let count = bars.iter().map(|bar| bar.messages).fold(0, u64::saturating_add);
        let messages = format!(
            "{}{}",
            if self.timeline.is_estimate { "about " } else { "" },
            count_of(count, "message")
        );
        match bars.iter().map(|bar| bar.hits).sum::<Option<u64>>() {
            Some(1) => format!("1 hit among {messages}"),
            Some(hits) => format!("{} hits among {messages}", format_count(hits)),
            None => messages,
        }
    }

    fn summary(&self) -> String {
        format!("Timeline of {}", self.describe(&self.bars))
    }

    fn tooltip_ui(&self, response: &Response, bars: &[Bar]) {
        let time = |ms: i64| format_time(Some(ms), &self.zone, "%Y-%m-%d %H:%M:%S%.f");
        let (from, until) = (time(bars[0].times.start), time(bars[bars.len() - 1].times.end));
        let day = from.split_inclusive(' ').next().unwrap_or_default();
        let anchor = pos2(self.left_of(self.index_of(bars[0].times.start)), self.area.bottom());
        // Not a hover tooltip, because those wait, and hide during a drag.
        egui::Tooltip::always_open(response.ctx.clone(), response.layer_id, response.id, anchor).show(|ui| {
            ui.set_width(290.0);
            ui.spacing_mut().item_spacing.y = 2.0;
            text::strong(ui, capitalized(&self.describe(bars)));
            text::body(ui, format!("{from} to {}", until.strip_prefix(day).unwrap_or(&until)));
            text::note(ui, "Click or drag to list this time range");
        });
    }

    /// `marked` is the time of the inspected message.
    fn paint(&self, ui: &Ui, chosen: Option<&RangeInclusive<usize>>, marked: Option<i64>) {
        let (p, painter) = (palette(ui), ui.painter());
        let (top, floor) = (self.area.top() + 1.0, self.area.bottom() - AXIS_HEIGHT);
        if let Some(chosen) = chosen {
            let across = self.left_of(*chosen.start())..=self.left_of(chosen.end() + 1);
            painter.rect_filled(
                Rect::from_x_y_ranges(across, top - 1.0..=floor),
                2,
                p.accent.gamma_multiply(0.2),
            );
        }
        let most = self.bars.iter().map(|bar| bar.messages).fold(1, u64::max) as f32;
        // A few hits among millions would be invisible at the scale of the messages.
        let most_hits = self.bars.iter().filter_map(|bar| bar.hits).fold(1, u64::max) as f32;
        let hit_scale = most.min(most_hits * 1.5);
        for (index, bar) in self.bars.iter().enumerate() {
            let across = self.left_of(index)..=self.left_of(index + 1) - 1.0;
            let layers = [
                (bar.messages, most, p.subdued.gamma_multiply(0.45)),
                (bar.hits.unwrap_or(0), hit_scale, p.accent),
            ];
            for (count, scale, color) in layers.into_iter().filter(|(count, ..)| *count > 0) {
                let height = ((floor - top) * count as f32 / scale).max(2.0).round();
                painter.rect_filled(Rect::from_x_y_ranges(across.clone(), floor - height..=floor), 1, color);
            }
        }
        painter.hline(self.area.x_range(), floor + 0.5, p.hairline());
        if let Some(time) = marked
            && let index = self.index_of(time)
            && let times = &self.bars[index].times
            && times.contains(&time)
        {
            let share = time.abs_diff(times.start) as f32 / times.end.abs_diff(times.start) as f32;
            painter.vline(self.left_of(index) + share * self.bar_width(), top..=floor, (1.5, p.strong));
        }
        self.paint_axis(ui, floor);
    }

    /// The first label has the date, and so has each label on a new day.
    fn paint_axis(&self, ui: &Ui, floor: f32) {
        let clock = match self.timeline.step_ms {
            ..1000 => "%H:%M:%S%.3f",
            1000..60_000 => "%H:%M:%S",
            60_000..DAY_MS => "%H:%M",
            _ => "",
        };
        let stride = (150.0 / self.bar_width()).ceil().max(1.0) as usize;
        let (mut last_day, mut free_from) = (String::new(), self.area.left());
        for (index, bar) in self.bars.iter().enumerate().step_by(stride) {
            let [day, time] =
                ["%Y-%m-%d", clock].map(|pattern| format_time(Some(bar.times.start), &self.zone, pattern));
            let label = if day == last_day { time } else { format!("{day} {time}") };
            let (galley, left) =
                (text::line(ui, label.trim(), fonts::small(), f32::INFINITY), self.left_of(index));
            let right = left + 4.0 + galley.size().x;
            if left >= free_from && right <= self.area.right() {
                ui.painter().vline(left + 0.5, floor..=floor + 6.0, (1.0, palette(ui).outline));
                text::paint(ui, pos2(left + 4.0, floor + AXIS_HEIGHT / 2.0), galley, palette(ui).subdued);
                (last_day, free_from) = (day, right + 8.0);
            }
        }
    }
}
