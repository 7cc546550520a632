//! Controls for choosing among a few options.

use egui::{Popup, Rect, Role, ScrollArea, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, pos2, vec2};

use super::menu::ListRow;
use super::{Icon, paint_focus, paint_icon, text};
use crate::window::theme::{CONTROL_HEIGHT, ICON_SIZE, RADIUS, fonts, palette};

/// Returns the option that was clicked, if it is not the current one.
pub fn segmented<T: Copy + PartialEq>(
    ui: &mut Ui,
    height: f32,
    current: T,
    options: &[(T, &str)],
) -> Option<T> {
    const INSET: f32 = 2.0;
    let p = palette(ui);
    let (font, padding) = if height < CONTROL_HEIGHT { (fonts::small(), 8.0) } else { (fonts::body(), 11.0) };
    let galleys: Vec<_> =
        options.iter().map(|(_, label)| text::line(ui, label, font.clone(), f32::INFINITY)).collect();
    let widths: Vec<f32> = galleys.iter().map(|galley| galley.size().x.ceil() + 2.0 * padding).collect();
    let (track, whole) =
        ui.allocate_exact_size(vec2(widths.iter().sum::<f32>() + 2.0 * INSET, height), Sense::hover());
    ui.painter().rect_filled(track, RADIUS, p.field);

    let (mut left, mut picked) = (track.left() + INSET, None);
    for (((value, label), galley), width) in options.iter().zip(galleys).zip(widths) {
        let rect = Rect::from_min_size(pos2(left, track.top() + INSET), vec2(width, height - 2.0 * INSET));
        let (response, is_current) =
            (ui.interact(rect, whole.id.with(label), Sense::click()), *value == current);
        response.widget_info(|| WidgetInfo::selected(Role::RadioButton, ui.is_enabled(), is_current, label));
        if is_current {
            ui.painter().rect(rect, RADIUS - 1, p.knob, Stroke::new(1.0, p.outline), StrokeKind::Inside);
        } else if response.clicked() {
            picked = Some(*value);
        }
        let foreground = if is_current || response.hovered() { p.strong } else { p.subdued };
        text::paint(ui, pos2(left + padding, rect.center().y), galley, foreground);
        paint_focus(ui, &response, rect);
        left += width;
    }
    picked
}

/// Within a row. Returns the tab that was clicked, if it is not the current one.
pub fn tabs<T: Copy + PartialEq>(ui: &mut Ui, current: T, options: &[(T, &str)]) -> Option<T> {
    let (p, mut picked) = (palette(ui), None);
    for (value, label) in options {
        let galley = text::line(ui, label, fonts::body(), f32::INFINITY);
        let (rect, response) =
            ui.allocate_exact_size(vec2(galley.size().x, ui.available_height()), Sense::click());
        let is_current = *value == current;
        response.widget_info(|| WidgetInfo::selected(Role::Tab, true, is_current, label));
        if is_current {
            ui.painter().rect_filled(rect.with_min_y(rect.bottom() - 2.0), 0, p.accent);
        } else if response.clicked() {
            picked = Some(*value);
        }
        text::paint(
            ui,
            rect.left_center(),
            galley,
            if is_current || response.hovered() { p.strong } else { p.subdued },
        );
        paint_focus(ui, &response, rect.expand2(vec2(6.0, -6.0)));
        ui.add_space(14.0);
    }
    picked
}

/// A drop-down of `count` options. Returns the index of the one that was clicked.
pub fn select(
    ui: &mut Ui,
    name: &str,
    width: f32,
    current: usize,
    count: usize,
    label_of: impl Fn(usize) -> String,
) -> Option<usize> {
    let p = palette(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(width, CONTROL_HEIGHT), Sense::click());
    let shown = label_of(current);
    response.widget_info(|| WidgetInfo {
        current_text_value: Some(shown.clone()),
        ..WidgetInfo::labeled(Role::ComboBox, ui.is_enabled(), name)
    });
    let outline = if response.hovered() { p.outline } else { p.track };
    ui.painter().rect(rect, RADIUS, p.field, Stroke::new(1.0, outline), StrokeKind::Inside);
    text::paint(
        ui,
        rect.left_center() + vec2(10.0, 0.0),
        text::line(ui, &shown, fonts::body(), width - 36.0),
        p.strong,
    );
    paint_icon(ui, rect.right_center() - vec2(14.0, 0.0), Icon::ChevronDown, ICON_SIZE, p.subdued);
    paint_focus(ui, &response, rect);

    let mut picked = None;
    Popup::menu(&response).accessible_name(format!("{name} options")).gap(4.0).show(|ui| {
        ui.set_width(width.max(120.0) - 14.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().max_height(10.5 * ListRow::HEIGHT).show_rows(
            ui,
            ListRow::HEIGHT,
            count,
            |ui, visible| {
                for index in visible {
                    if ListRow::new(&label_of(index)).selected(index == current).show(ui).clicked() {
                        picked = Some(index);
                    }
                }
            },
        );
    });
    picked
}

pub fn checkbox(ui: &mut Ui, is_checked: &mut bool, label: &str) {
    const BOX: f32 = 16.0;
    let p = palette(ui);
    let galley = text::line(ui, label, fonts::body(), ui.available_width() - BOX - 8.0);
    let (rect, response) = ui.allocate_exact_size(vec2(BOX + 8.0 + galley.size().x, 20.0), Sense::click());
    *is_checked ^= response.clicked();
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, ui.is_enabled(), *is_checked, label));
    let mark = Rect::from_center_size(rect.left_center() + vec2(BOX / 2.0, 0.0), Vec2::splat(BOX));
    if *is_checked {
        ui.painter().rect_filled(mark, 4, p.accent);
        paint_icon(ui, mark.center(), Icon::Check, 12.0, p.on_accent);
    } else {
        ui.painter().rect(
            mark,
            4,
            p.field,
            Stroke::new(1.0, if response.hovered() { p.subdued } else { p.outline }),
            StrokeKind::Inside,
        );
    }
    text::paint(ui, pos2(mark.right() + 8.0, rect.center().y), galley, p.text);
    paint_focus(ui, &response, mark);
}

/// One colour of several. Returns whether it was clicked.
pub fn swatch(ui: &mut Ui, name: &str, color: egui::Color32, is_chosen: bool) -> bool {
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(22.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::RadioButton, ui.is_enabled(), is_chosen, name));
    ui.painter().circle_filled(rect.center(), if response.hovered() { 7.5 } else { 6.5 }, color);
    if is_chosen {
        ui.painter().circle_stroke(rect.center(), 9.5, Stroke::new(1.5, palette(ui).strong));
    }
    paint_focus(ui, &response, rect);
    response.on_hover_text(name).clicked()
}
