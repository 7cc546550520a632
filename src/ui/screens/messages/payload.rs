//! Drawing keys and values: on one line, and in full as JSON, text or hex.

use egui::text::LayoutJob;
use egui::{Color32, Frame, Label, RichText, ScrollArea, TextFormat, Ui};

use crate::configs::units::format_size;
use crate::limits::SMALL_PAYLOAD_BYTES;
use crate::payload::{Decoded, Format, Preview, Token, hex, hex_line, tokens};
use crate::ui::theme::{Palette, RADIUS, fonts, palette};
use crate::ui::widgets::{copy_button, from_right, row, segmented, text};

const LINE_HEIGHT: f32 = 17.0;

/// Null and empty are set in another face, so that no payload can look like them.
pub fn preview_ui(ui: &mut Ui, preview: &Preview, color: Color32) {
    let p = palette(ui);
    let absent = |word: &str| RichText::new(word).font(fonts::small()).italics().color(p.subdued);
    let shown = match preview {
        Preview::Null => absent("null"),
        Preview::Empty => absent("empty"),
        Preview::Text(text) => RichText::new(text).font(fonts::mono()).color(color),
        Preview::Hex(text) => RichText::new(text).font(fonts::mono()).color(p.json_scalar),
    };
    ui.add(Label::new(shown).truncate().show_tooltip_when_elided(false));
}

pub struct PayloadView<'a> {
    pub title: &'a str,
    /// The message, so that each has its own scroll position.
    pub id: (i32, i64),
    pub bytes: Option<&'a [u8]>,
    pub decoded: &'a Decoded,
    /// For a payload too large to lay out whole.
    pub max_height: f32,
}

impl PayloadView<'_> {
    pub fn show(self, ui: &mut Ui, chosen: &mut Option<Format>) {
        let format = chosen.filter(|format| self.decoded.fits(*format)).unwrap_or(self.decoded.best_format());
        let bytes = self.bytes.filter(|bytes| !bytes.is_empty());
        row(ui, 22.0, |ui| {
            text::caption(ui, self.title);
            let Some(bytes) = bytes else { return };
            text::note(ui, format_size(bytes.len() as u64));
            from_right(ui, |ui| {
                let label = format!("Copy the {}", self.title.to_lowercase());
                copy_button(ui, &label, || {
                    self.decoded.lines(format).map_or_else(|| hex(bytes), |lines| lines.text.clone())
                });
                let formats = [(Format::Json, "JSON"), (Format::Text, "Text"), (Format::Hex, "Hex")];
                let fitting: Vec<_> =
                    formats.into_iter().filter(|(format, _)| self.decoded.fits(*format)).collect();
                *chosen = segmented(ui, 22.0, format, &fitting).or(*chosen);
            });
        });
        ui.add_space(-3.0);
        Frame::new().fill(palette(ui).field).corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
            ui.set_width(ui.available_width());
            match bytes {
                Some(bytes) => self.content_ui(ui, bytes, format),
                None => preview_ui(
                    ui,
                    if self.bytes.is_some() { &Preview::Empty } else { &Preview::Null },
                    Color32::PLACEHOLDER,
                ),
            }
        });
        ui.add_space(4.0);
    }

    fn content_ui(&self, ui: &mut Ui, bytes: &[u8], format: Format) {
        let p = palette(ui);
        match self.decoded.lines(format) {
            Some(lines) if lines.text.len() <= SMALL_PAYLOAD_BYTES => {
                let mut job = coloured(&lines.text, format, p);
                job.wrap.break_anywhere = format == Format::Json;
                ui.add(Label::new(job).wrap().selectable(true));
            }
            Some(lines) => self.lines_ui(ui, lines.ranges.len(), |line| {
                coloured(&lines.text[lines.ranges[line].clone()], format, p)
            }),
            None => {
                let per_line = match ui.available_width() {
                    560.0.. => 16,
                    316.0.. => 8,
                    _ => 4,
                };
                self.lines_ui(ui, bytes.len().div_ceil(per_line), |line| {
                    let mut job = LayoutJob::default();
                    for (part, color) in
                        hex_line(bytes, line, per_line).into_iter().zip([p.subdued, p.strong, p.json_string])
                    {
                        job.append(&part, if job.is_empty() { 0.0 } else { 12.0 }, style(color));
                    }
                    job
                });
            }
        }
    }

    fn lines_ui(&self, ui: &mut Ui, count: usize, line: impl Fn(usize) -> LayoutJob) {
        ui.spacing_mut().item_spacing.y = 0.0;
        let height = self.max_height.min(count as f32 * LINE_HEIGHT);
        let area = ScrollArea::both()
            .id_salt((self.title, self.id))
            .max_height(height)
            .min_scrolled_height(height)
            .auto_shrink(false);
        area.show_rows(ui, LINE_HEIGHT, count, |ui, visible| {
            for index in visible {
                row(ui, LINE_HEIGHT, |ui| ui.add(Label::new(line(index)).extend().selectable(true)));
            }
        });
    }
}

fn style(color: Color32) -> TextFormat {
    TextFormat { line_height: Some(LINE_HEIGHT), ..TextFormat::simple(fonts::mono(), color) }
}

fn coloured(text: &str, format: Format, p: &Palette) -> LayoutJob {
    if format != Format::Json {
        return LayoutJob::single_section(text.to_owned(), style(p.strong));
    }
    let mut job = LayoutJob::default();
    for (token, piece) in tokens(text) {
        let color = match token {
            Token::Key => p.json_key,
            Token::String => p.json_string,
            Token::Scalar => p.json_scalar,
            Token::Punctuation | Token::Space => p.subdued,
        };
        job.append(piece, 0.0, style(color));
    }
    job
}
