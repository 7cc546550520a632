//! A label on a bar, and the ways in which values and numbers are written beside it.

use egui::{Rect, Ui, vec2};

use crate::client::messages::FacetValue;
use crate::client::payload::{Number, Preview};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::text;

const HEIGHT: f32 = 22.0;

pub struct BarLabel {
    pub text: String,
    /// The text is data, and not our own words.
    pub is_data: bool,
}

impl BarLabel {
    pub fn of_value(value: &FacetValue) -> Self {
        match value.preview() {
            Preview::Null => Self::words("null or missing"),
            Preview::Empty => Self::words("empty"),
            Preview::Text(text) | Preview::Hex(text) => Self { text, is_data: true },
        }
    }

    pub fn words(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_data: false }
    }
}

/// Within a row: fills the room that is left. The longest bar has the count `most`.
pub fn bar_ui(ui: &mut Ui, label: &BarLabel, count: u64, most: u64) {
    let (p, room) = (palette(ui), ui.available_rect_before_wrap());
    if count > 0 {
        let width = (room.width() * (count as f64 / most.max(1) as f64) as f32).max(2.0);
        let bar = Rect::from_min_size(room.left_center() - vec2(0.0, HEIGHT / 2.0), vec2(width, HEIGHT));
        ui.painter().rect_filled(bar, 4, p.accent.gamma_multiply(0.24));
    }
    ui.add_space(8.0);
    let (font, color) = if label.is_data { (fonts::mono(), p.strong) } else { (fonts::body(), p.text) };
    text::name(ui, &label.text, font, color);
}

/// With its whole digits grouped, as counts are.
pub fn number_text(number: &Number) -> String {
    let mut text = number.to_string();
    let (first, mut at) = (usize::from(text.starts_with('-')), text.find('.').unwrap_or(text.len()));
    while at > first + 3 {
        at -= 3;
        text.insert(at, ',');
    }
    text
}
