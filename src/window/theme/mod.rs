//! The look: colours, fonts and measures, and egui's own style set to match.

pub mod fonts;
mod palette;
mod right_to_left;

use egui::style::{ScrollStyle, WidgetVisuals};
use egui::{Color32, Context, Frame, Margin, Shadow, Stroke, Style, TextStyle, Theme, vec2};

pub use palette::Palette;

/// Between the edge of a page and its content.
pub const PAGE_PADDING: i8 = 16;
pub const HEADER_HEIGHT: f32 = 52.0;
pub const CONTROL_HEIGHT: f32 = 28.0;
pub const RADIUS: u8 = 6;
pub const CARD_RADIUS: u8 = 10;
pub const ICON_SIZE: f32 = 14.0;

pub fn palette(ctx: &Context) -> &'static Palette {
    palette_of(ctx.theme())
}

fn palette_of(theme: Theme) -> &'static Palette {
    match theme {
        Theme::Dark => &palette::DARK,
        Theme::Light => &palette::LIGHT,
    }
}

pub fn install(ctx: &Context) {
    ctx.set_fonts(fonts::definitions());
    ctx.add_plugin(right_to_left::ReadingOrder);
    for theme in [Theme::Dark, Theme::Light] {
        ctx.style_mut_of(theme, |style| {
            set_measures(style);
            set_colours(style, palette_of(theme));
        });
    }
}

impl Palette {
    pub fn hairline(&self) -> Stroke {
        Stroke::new(1.0, self.line)
    }

    pub fn card(&self) -> Frame {
        Frame::new().fill(self.raised).stroke(self.hairline()).corner_radius(CARD_RADIUS).inner_margin(14)
    }

    /// For what floats above the page.
    pub fn floating(&self) -> Frame {
        self.card().stroke(Stroke::new(1.0, self.outline)).shadow(Shadow {
            offset: [0, 10],
            blur: 36,
            spread: 0,
            color: self.shadow,
        })
    }
}

/// A strip across a page, `vertical` points above and below its content.
pub fn strip(vertical: i8) -> Frame {
    Frame::new().inner_margin(Margin::symmetric(PAGE_PADDING, vertical))
}

fn set_measures(style: &mut Style) {
    style.text_styles = [
        (TextStyle::Small, fonts::small()),
        (TextStyle::Body, fonts::body()),
        (TextStyle::Button, fonts::body()),
        (TextStyle::Heading, fonts::semibold(16.0)),
        (TextStyle::Monospace, fonts::mono()),
    ]
    .into();
    style.spacing.item_spacing = vec2(8.0, 8.0);
    style.spacing.button_padding = vec2(10.0, 4.0);
    style.spacing.interact_size = vec2(24.0, 18.0);
    style.spacing.menu_margin = Margin::same(6);
    style.spacing.tooltip_width = 380.0;
    style.spacing.extra_text_line_spacing = 2.0;
    style.spacing.scroll = ScrollStyle {
        bar_width: 8.0,
        floating_width: 4.0,
        dormant_handle_opacity: 0.25,
        ..ScrollStyle::floating()
    };
    style.spacing.scroll.fade.strength = 0.0;
    // Labels are selectable only where they opt in. Otherwise a click on a label would not reach its row.
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.3;
}

fn set_colours(style: &mut Style, p: &Palette) {
    let visuals = &mut style.visuals;
    let widget = |fill: Color32, stroke: Color32, text: Color32| WidgetVisuals {
        bg_fill: fill,
        weak_bg_fill: fill,
        bg_stroke: Stroke::new(1.0, stroke),
        corner_radius: RADIUS.into(),
        fg_stroke: Stroke::new(1.0, text),
        expansion: 0.0,
    };
    visuals.widgets.noninteractive = widget(p.panel, p.line, p.text);
    visuals.widgets.inactive = widget(p.field, p.line, p.text);
    visuals.widgets.hovered = widget(p.hover, p.outline, p.subdued);
    visuals.widgets.active = widget(p.hover, p.accent, p.accent);
    visuals.widgets.open = visuals.widgets.hovered;
    visuals.weak_text_color = Some(p.subdued);
    visuals.selection.bg_fill = p.panel.lerp_to_gamma(p.accent, 0.35);
    visuals.selection.stroke = Stroke::new(1.0, p.strong);
    visuals.text_cursor.stroke = Stroke::new(1.5, p.accent);
    // A blinking cursor would keep an idle window drawing.
    visuals.text_cursor.blink = false;
    (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (p.panel, p.raised, p.field);
    visuals.window_stroke = Stroke::new(1.0, p.outline);
    visuals.popup_shadow = Shadow { offset: [0, 4], blur: 16, spread: 0, color: p.shadow };
    visuals.menu_corner_radius = 8.into();

    let table = &mut visuals.table;
    (table.striped, table.header_fill) = (false, Color32::TRANSPARENT);
    (table.hovered_row_fill, table.selected_row_fill) = (Some(p.hover), Some(p.selected));
    (table.outer_stroke, table.column_stroke, table.row_stroke) = (Stroke::NONE, Stroke::NONE, Stroke::NONE);
    (table.header_stroke, table.corner_radius) = (p.hairline(), 0.into());
    table.cell_margin = Margin::symmetric(PAGE_PADDING / 2, 0);
}
