//! The row that sidebars, menus and drop-downs are all made of.

use egui::{Color32, Popup, RectAlign, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::button::Button;
use super::{Icon, paint_focus, paint_icon, rule, text};
use crate::window::theme::{ICON_SIZE, RADIUS, fonts, palette};

#[derive(Default)]
pub struct ListRow<'a> {
    label: &'a str,
    icon: Option<(Icon, Option<Color32>)>,
    detail: Option<String>,
    is_current: bool,
    is_selected: bool,
    is_destructive: bool,
    height: Option<f32>,
    disabled_reason: Option<&'a str>,
}

impl<'a> ListRow<'a> {
    pub const HEIGHT: f32 = 28.0;

    pub fn new(label: &'a str) -> Self {
        Self { label, ..Self::default() }
    }

    pub fn icon(self, icon: Icon) -> Self {
        Self { icon: Some((icon, None)), ..self }
    }

    pub fn tinted_icon(self, icon: Icon, color: Color32) -> Self {
        Self { icon: Some((icon, Some(color))), ..self }
    }

    /// Text at the right end of the row.
    pub fn detail(self, detail: Option<String>) -> Self {
        Self { detail, ..self }
    }

    /// Marks the row that the selected row belongs to, such as the cluster of the page in view.
    pub fn current(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }

    pub fn selected(self, is_selected: bool) -> Self {
        Self { is_selected, ..self }
    }

    pub fn height(self, height: f32) -> Self {
        Self { height: Some(height), ..self }
    }

    pub fn destructive(self) -> Self {
        Self { is_destructive: true, ..self }
    }

    /// Disables the widget if there is a reason, and shows the reason in its tooltip.
    pub fn disabled_reason(self, disabled_reason: Option<&'a str>) -> Self {
        Self { disabled_reason, ..self }
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let response = ui.add_enabled(self.disabled_reason.is_none(), |ui: &mut Ui| self.draw(ui));
        match self.disabled_reason {
            Some(reason) => response.on_disabled_hover_text(reason),
            None => response,
        }
    }

    fn draw(&self, ui: &mut Ui) -> Response {
        let p = palette(ui);
        let (rect, response) = ui.allocate_exact_size(
            vec2(ui.available_width(), self.height.unwrap_or(Self::HEIGHT)),
            Sense::click(),
        );
        response.widget_info(|| {
            WidgetInfo::selected(Role::Button, ui.is_enabled(), self.is_selected, self.label)
        });
        if self.is_selected || response.hovered() {
            ui.painter().rect_filled(
                rect,
                RADIUS,
                if self.is_selected { p.selected } else { p.strong.gamma_multiply(0.06) },
            );
        }
        let (foreground, icon_color) = if self.is_destructive {
            (p.error, p.error)
        } else if self.is_selected || self.is_current {
            (p.strong, p.accent)
        } else {
            (p.text, p.subdued)
        };
        let (mut left, mut right, y) = (rect.left() + 8.0, rect.right() - 8.0, rect.center().y);
        if let Some((icon, tint)) = self.icon {
            paint_icon(ui, pos2(left + ICON_SIZE / 2.0, y), icon, ICON_SIZE, tint.unwrap_or(icon_color));
            left += ICON_SIZE + 8.0;
        }
        if let Some(detail) = &self.detail {
            let galley = text::line(ui, detail, fonts::small(), rect.width() / 2.0);
            right -= galley.size().x;
            text::paint(ui, pos2(right, y), galley, p.subdued);
            right -= 6.0;
        }
        if self.is_current {
            let mark = egui::Rect::from_min_size(pos2(rect.left(), y - 8.0), vec2(3.0, 16.0));
            ui.painter().rect_filled(mark, 2, p.accent);
        }
        let font = if self.is_current { fonts::semibold(13.0) } else { fonts::body() };
        let galley = text::line(ui, self.label, font, right - left);
        let is_cut = galley.text() != self.label;
        text::paint(ui, pos2(left, y), galley, foreground);
        paint_focus(ui, &response, rect.shrink(1.0));
        if is_cut { response.on_hover_text(self.label) } else { response }
    }
}

/// A button that opens a menu of [`ListRow`]s.
pub fn menu(ui: &mut Ui, button: Button<'_>, items: impl FnOnce(&mut Ui)) {
    let response = button.show(ui);
    Popup::menu(&response).accessible_name("Actions").align(RectAlign::BOTTOM_END).gap(4.0).show(|ui| {
        ui.set_width(208.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        items(ui);
    });
}

pub fn divider_ui(ui: &mut Ui) {
    ui.add_space(4.0);
    rule(ui);
    ui.add_space(4.0);
}
