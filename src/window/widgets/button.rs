use egui::{Color32, CursorIcon, Response, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};

use super::{Icon, paint_focus, paint_icon, text};
use crate::window::theme::{CONTROL_HEIGHT, ICON_SIZE, Palette, RADIUS, fonts, palette};

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    /// Use at most one primary button in a view.
    Primary,
    Danger,
    Outlined,
    Ghost,
    Link,
    Pressed,
}

pub struct Button<'a> {
    label: &'a str,
    icon: Option<Icon>,
    shows_label: bool,
    variant: Variant,
    height: f32,
    is_enabled: bool,
    disabled_reason: Option<&'a str>,
    foreground: Option<Color32>,
}

impl<'a> Button<'a> {
    pub fn new(label: &'a str) -> Self {
        Self {
            label,
            icon: None,
            shows_label: true,
            variant: Variant::Outlined,
            height: CONTROL_HEIGHT,
            is_enabled: true,
            disabled_reason: None,
            foreground: None,
        }
    }

    /// The label becomes its tooltip and its accessible name.
    pub fn icon_only(icon: Icon, label: &'a str) -> Self {
        Self { shows_label: false, ..Self::new(label).icon(icon).ghost() }
    }

    pub fn icon(self, icon: Icon) -> Self {
        Self { icon: Some(icon), ..self }
    }

    pub fn primary(self) -> Self {
        Self { variant: Variant::Primary, ..self }
    }

    pub fn danger(self) -> Self {
        Self { variant: Variant::Danger, ..self }
    }

    pub(super) fn is_danger(&self) -> bool {
        self.variant == Variant::Danger
    }

    pub fn ghost(self) -> Self {
        Self { variant: Variant::Ghost, ..self }
    }

    pub fn link(self) -> Self {
        Self { variant: Variant::Link, ..self.small() }
    }

    /// For a button that stays down.
    pub fn pressed(self, is_pressed: bool) -> Self {
        Self { variant: if is_pressed { Variant::Pressed } else { self.variant }, ..self }
    }

    /// Overrides the colour of the label and the icon.
    pub fn foreground(self, foreground: Color32) -> Self {
        Self { foreground: Some(foreground), ..self }
    }

    pub fn small(self) -> Self {
        Self { height: 22.0, ..self }
    }

    pub fn enabled(self, is_enabled: bool) -> Self {
        Self { is_enabled: self.is_enabled && is_enabled, ..self }
    }

    /// Disables the widget if there is a reason, and shows the reason in its tooltip.
    pub fn disabled_reason(self, disabled_reason: Option<&'a str>) -> Self {
        Self { disabled_reason, ..self.enabled(disabled_reason.is_none()) }
    }

    pub fn clicked(self, ui: &mut Ui) -> bool {
        self.show(ui).clicked()
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let response = ui.add_enabled(self.is_enabled, |ui: &mut Ui| self.draw(ui));
        match self.disabled_reason {
            Some(disabled_reason) => response.on_disabled_hover_text(disabled_reason),
            None if !self.shows_label => response.on_hover_text(self.label),
            None => response,
        }
    }

    fn draw(&self, ui: &mut Ui) -> Response {
        const GAP: f32 = 6.0;
        /// A label may hold a name of any length.
        const LABEL_WIDTH_MAX: f32 = 340.0;
        let is_small = self.height < CONTROL_HEIGHT;
        let font = match self.variant {
            Variant::Primary | Variant::Danger => fonts::semibold(13.0),
            _ if is_small => fonts::small(),
            _ => fonts::body(),
        };
        let galley = self.shows_label.then(|| text::line(ui, self.label, font, LABEL_WIDTH_MAX));
        let padding = if is_small { 7.0 } else { 11.0 };
        let icon_width = self.icon.map_or(0.0, |_| ICON_SIZE + GAP);
        let width = galley
            .as_ref()
            .map_or(self.height, |galley| (2.0 * padding + icon_width + galley.size().x).ceil());
        let (rect, response) = ui.allocate_exact_size(vec2(width, self.height), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), self.label));

        let (fill, outline, foreground) = self.colours(palette(ui), response.hovered());
        let foreground = self.foreground.unwrap_or(foreground);
        ui.painter().rect(rect, RADIUS, fill, Stroke::new(1.0, outline), StrokeKind::Inside);
        if let Some(icon) = self.icon {
            let x = if self.shows_label {
                rect.left() + padding + ICON_SIZE / 2.0 - 1.0
            } else {
                rect.center().x
            };
            paint_icon(ui, pos2(x, rect.center().y), icon, ICON_SIZE, foreground);
        }
        if let Some(galley) = galley {
            text::paint(ui, pos2(rect.left() + padding + icon_width, rect.center().y), galley, foreground);
        }
        paint_focus(ui, &response, rect);
        if self.variant == Variant::Link {
            response.on_hover_cursor(CursorIcon::PointingHand)
        } else {
            response
        }
    }

    /// Returns the fill, outline and foreground colours.
    fn colours(&self, p: &Palette, is_hovered: bool) -> (Color32, Color32, Color32) {
        let none = Color32::TRANSPARENT;
        let hover_tint = |fill: Color32| if is_hovered { fill.lerp_to_gamma(p.strong, 0.12) } else { fill };
        let hover_fill = if is_hovered { p.strong.gamma_multiply(0.07) } else { none };
        match self.variant {
            // Fading would leave their labels unreadable on the fill.
            Variant::Primary | Variant::Danger if !self.is_enabled => (p.track, none, p.strong),
            Variant::Primary => (hover_tint(p.accent), none, p.on_accent),
            Variant::Danger => (hover_tint(p.danger), none, p.on_danger),
            Variant::Outlined => (hover_fill, p.outline, p.strong),
            Variant::Ghost => (hover_fill, none, if is_hovered { p.strong } else { p.subdued }),
            Variant::Link => (hover_fill, none, p.accent),
            Variant::Pressed => (hover_tint(p.selected), p.accent.gamma_multiply(0.5), p.accent),
        }
    }
}

/// Copies what `content` gives, and shows a tick for a moment.
pub fn copy_button(ui: &mut Ui, label: &str, content: impl FnOnce() -> String) {
    const TICK_SECONDS: f64 = 1.2;
    let (id, now) = (ui.next_auto_id().with("copied"), ui.input(|input| input.time));
    let tick_left =
        ui.data(|data| data.get_temp::<f64>(id)).map_or(0.0, |copied_at| copied_at + TICK_SECONDS - now);
    if tick_left > 0.0 {
        ui.request_repaint_after_secs(tick_left as f32);
    }
    if Button::icon_only(if tick_left > 0.0 { Icon::Check } else { Icon::Copy }, label).small().clicked(ui) {
        ui.copy_text(content());
        ui.data_mut(|data| data.insert_temp(id, now));
        ui.request_repaint();
    }
}
