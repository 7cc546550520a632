//! A text editor with line numbers and colours. It scrolls by itself, so that it never pushes the rest of a
//! form out of view.

use egui::text::LayoutJob;
use egui::{Align2, Frame, Margin, Response, ScrollArea, Stroke, TextBuffer, TextEdit, TextFormat, Ui, pos2};

use super::Input;
use crate::window::theme::{Palette, RADIUS, fonts, palette};

/// Splits text into pieces that together are the whole text, each with its colour.
pub type Highlighter = for<'t> fn(&'t str, &Palette) -> Vec<(&'t str, egui::Color32)>;

pub struct Editor<'a> {
    /// Its accessible name, which must be unique within its dialog.
    pub name: &'a str,
    pub text: &'a mut String,
    pub placeholder: &'a str,
    /// It grows with its text between these heights.
    pub rows: std::ops::RangeInclusive<usize>,
    pub highlighter: Option<Highlighter>,
    pub is_invalid: bool,
}

impl Editor<'_> {
    pub fn show(self, ui: &mut Ui) -> Response {
        let (p, id, font) = (palette(ui), Input::id_of(ui, self.name), fonts::mono());
        let outline = if self.is_invalid {
            p.error
        } else if ui.memory(|memory| memory.has_focus(id)) {
            p.accent
        } else {
            p.track
        };
        let (digit_width, row_height) =
            ui.fonts_mut(|fonts| (fonts.glyph_width(&font, '0'), fonts.row_height(&font)));
        let digits = self.text.split('\n').count().to_string().len().max(2);
        let gutter = digit_width * digits as f32 + 20.0;
        let mut layouter = |ui: &Ui, text: &dyn TextBuffer, width: f32| {
            let (text, mut job) = (text.as_str(), LayoutJob::default());
            let highlighter = self.highlighter.filter(|_| !text.is_empty());
            for (piece, color) in highlighter.map_or(vec![(text, p.strong)], |highlight| highlight(text, p)) {
                job.append(piece, 0.0, TextFormat::simple(font.clone(), color));
            }
            job.wrap.max_width = width;
            ui.painter().layout_job(job)
        };
        let edit_ui = |ui: &mut Ui| {
            let output = TextEdit::multiline(self.text)
                .id(id)
                .frame(Frame::new().inner_margin(Margin { left: gutter as i8, right: 9, top: 0, bottom: 0 }))
                .hint_text(egui::RichText::new(self.placeholder).font(fonts::body()).italics())
                .font(font.clone())
                .desired_rows(*self.rows.start())
                .desired_width(ui.available_width())
                .layouter(&mut layouter)
                .show(ui);
            // A wrapped line has several rows, and one number.
            let lines = output.galley.rows.split_inclusive(|row| row.ends_with_newline);
            for (at, line) in lines.enumerate() {
                let place = pos2(output.galley_pos.x - 12.0, output.galley_pos.y + line[0].pos.y);
                if ui.clip_rect().expand(row_height).y_range().contains(place.y) {
                    ui.painter().text(place, Align2::RIGHT_TOP, at + 1, font.clone(), p.subdued);
                }
            }
            output.response.response.accessible_name(self.name)
        };
        let frame = Frame::new()
            .fill(p.field)
            .stroke(Stroke::new(1.0, outline))
            .corner_radius(RADIUS)
            .inner_margin(Margin::symmetric(0, 7));
        // egui adds the line spacing to an editor's least height, which must fit without scrolling.
        let least = (row_height + ui.spacing().extra_text_line_spacing).ceil() * *self.rows.start() as f32;
        let height = least.max(row_height.ceil() * *self.rows.end() as f32);
        let area = ScrollArea::vertical().id_salt(self.name).max_height(height).min_scrolled_height(height);
        frame.show(ui, |ui| area.show(ui, edit_ui).inner).inner
    }
}
