//! Bars that show how much of a limit is used: amber from 80%, and red when full.

use egui::{Color32, Rect, Response, Role, Sense, Ui, WidgetInfo, vec2};

use crate::window::theme::{Palette, palette};

fn level_colour(p: &Palette, share: f64) -> Color32 {
    match share {
        1.0.. => p.danger,
        0.8.. => p.warning_fill,
        _ => p.accent,
    }
}

/// `full_from` is the value from which the meter shows as full. It can be below `limit`.
pub fn fill_meter(ui: &mut Ui, width: f32, used: u64, limit: u64, full_from: u64) -> Response {
    let share = used as f64 / limit.max(1) as f64;
    bar(ui, width, share, level_colour(palette(ui), if used >= full_from { 1.0 } else { share }))
}

/// A part of a whole, where more is not worse.
pub fn part_meter(ui: &mut Ui, width: f32, part: u64, whole: u64) -> Response {
    bar(ui, width, part as f64 / whole.max(1) as f64, palette(ui).accent)
}

fn bar(ui: &mut Ui, width: f32, share: f64, colour: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(width, 6.0), Sense::hover());
    ui.painter().rect_filled(rect, 3, palette(ui).track);
    if share > 0.0 {
        ui.painter().rect_filled(
            rect.with_max_x(rect.left() + (width * share as f32).clamp(3.0, width)),
            3,
            colour,
        );
    }
    response
}

pub struct Share<'a> {
    pub owner: &'a str,
    pub count: i64,
}

/// A quota, divided among those who use it. Without a limit, the shares fill the bar.
pub struct QuotaMeter<'a> {
    pub name: &'a str,
    pub shares: Vec<Share<'a>>,
    /// What a form is about to add. It stands out, and the rest is dimmed.
    pub planned: i64,
    pub limit: Option<i64>,
}

impl<'a> QuotaMeter<'a> {
    /// Returns the owner of the share that was clicked. `describe` also gets the count that fills the bar.
    pub fn show(self, ui: &mut Ui, describe: impl Fn(&Share<'_>, i64) -> String) -> Option<&'a str> {
        const GAP: f32 = 2.0;
        const SHARE_WIDTH_MIN: f32 = 3.0;
        let p = palette(ui);
        let (area, whole) = ui.allocate_exact_size(vec2(ui.available_width(), 16.0), Sense::CLICK);
        let bar = area.shrink2(vec2(0.0, 3.0));
        let total = self.shares.iter().map(|share| share.count).sum::<i64>() + self.planned;
        whole.widget_info(|| {
            let of_limit = self.limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
            WidgetInfo::labeled(Role::Meter, true, format!("{}: {total}{of_limit}", self.name))
        });
        let color = match self.limit {
            Some(limit) => level_colour(p, total as f64 / limit.max(1) as f64),
            // Muted, so that it is not taken for a quota that is used up.
            None => p.track.lerp_to_gamma(p.accent, 0.55),
        };
        let capacity = self.limit.unwrap_or(0).max(total).max(1);
        let unit = (bar.width() + GAP) / capacity as f32;
        let span = |from: i64, count: i64| {
            let (left, width) = (bar.left() + from as f32 * unit, count as f32 * unit);
            Rect::from_x_y_ranges(left..=left + width - GAP.min(width / 3.0), bar.y_range())
        };

        let (mut at, mut painted_to, mut is_bright, mut pointed) = (0, 0, true, None);
        let pointer = whole.hover_pos().map(|pointer| (pointer.x - bar.left()) / unit);
        let is_wide = |count: i64| count as f32 * unit >= SHARE_WIDTH_MIN;
        for (index, share) in self.shares.iter().enumerate() {
            let is_pointed =
                pointer.is_some_and(|place| (at as f32..(at + share.count) as f32).contains(&place));
            pointed = pointed.or(is_pointed.then_some(share));
            at += share.count;
            // Thin neighbours are painted as one, since a cluster can have more topics than the bar has pixels.
            if !is_wide(share.count) && self.shares.get(index + 1).is_some_and(|next| !is_wide(next.count)) {
                continue;
            }
            let is_raised = is_pointed && is_wide(share.count);
            let shade = if self.planned > 0 {
                0.45
            } else if is_raised || is_bright {
                1.0
            } else {
                0.68
            };
            ui.painter().rect_filled(
                span(painted_to, at - painted_to).expand2(vec2(0.0, if is_raised { 2.0 } else { 0.0 })),
                2,
                p.track.lerp_to_gamma(color, shade),
            );
            (painted_to, is_bright) = (at, !is_bright);
        }
        if self.planned > 0 {
            ui.painter().rect_filled(span(at, self.planned), 2, color);
        }
        if total < capacity {
            ui.painter().rect_filled(span(total, capacity - total), 2, p.track);
        }
        let share = pointed?;
        whole.on_hover_text_at_pointer(describe(share, capacity)).clicked().then_some(share.owner)
    }
}
