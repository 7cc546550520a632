//! A message's headers: all of them, in order.

use std::collections::HashMap;

use egui::text::LayoutJob;
use egui::{Label, RichText, ScrollArea, Ui};

use super::document::FieldAction;
use super::marks::marked;
use super::payload::preview_ui;
use super::value_menu::{ChosenValue, is_right_clicked};
use crate::client::dead_letters::short_header_name;
use crate::client::kafka::Header;
use crate::client::messages::{Literal, Property};
use crate::client::payload::{Data, Decoder, Format, Pattern, Preview, as_text, hex, preview};
use crate::common::limits::SMALL_PAYLOAD_BYTES;
use crate::common::units::{format_count, format_size};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Button, Icon, ListRow, copy_button, from_left, from_right, menu, row, text};

const ROW_HEIGHT: f32 = 24.0;

#[derive(Default)]
pub struct Headers {
    /// Keyed by header name, so that a choice also applies to the next message.
    formats: HashMap<Vec<u8>, Format>,
}

impl Headers {
    pub fn ui(&mut self, ui: &mut Ui, headers: &[Header], pattern: Option<&Pattern>) -> Option<FieldAction> {
        row(ui, 22.0, |ui| {
            text::caption(ui, "Headers");
            let size: usize = headers
                .iter()
                .map(|header| header.name.len() + header.value.as_ref().map_or(0, Vec::len))
                .sum();
            let amount = format!("{}  ·  {}", format_count(headers.len()), format_size(size as u64));
            text::note(ui, if headers.is_empty() { "none" } else { &amount });
        });
        ui.spacing_mut().item_spacing.y = 0.0;
        let height = ROW_HEIGHT * (headers.len() as f32).min(12.5);
        let list = ScrollArea::vertical().id_salt("headers").max_height(height).min_scrolled_height(height);
        let longest_name = headers.iter().map(|header| header.name.len()).fold(10, usize::max);
        let (name_width, mut chosen) = ((longest_name + 1) as f32 * fonts::MONO_LETTER_WIDTH, None);
        list.show_rows(ui, ROW_HEIGHT, headers.len(), |ui, visible| {
            for header in &headers[visible] {
                row(ui, ROW_HEIGHT, |ui| {
                    from_right(ui, |ui| {
                        ui.spacing_mut().item_spacing.x = 2.0;
                        chosen = menu_button_ui(ui, header).or(chosen.take());
                        from_left(ui, |ui| {
                            ui.spacing_mut().item_spacing.x = 8.0;
                            self.header_ui(ui, header, name_width, pattern)
                        });
                    })
                });
            }
        });
        chosen.map(FieldAction::OpenMenu)
    }

    fn header_ui(&mut self, ui: &mut Ui, header: &Header, name_width: f32, pattern: Option<&Pattern>) {
        let (p, name_width) = (palette(ui), name_width.min(ui.available_width() * 0.5));
        let name =
            preview(&as_text(&header.name).map_or(Data::Bytes(&header.name), |name| Data::Text(name.into())));
        let shown_name = if let Preview::Text(name) | Preview::Hex(name) = &name { name } else { "(empty)" };
        ui.scope(|ui| {
            ui.set_width(name_width);
            let color = if let Preview::Text(_) = name { p.json_key } else { p.json_scalar };
            let job = LayoutJob::simple_singleline(shown_name.to_owned(), fonts::mono(), color);
            if shown_name.chars().count() as f32 * fonts::MONO_LETTER_WIDTH <= name_width {
                ui.add(Label::new(marked(job, pattern, p)).truncate());
            } else if let Some(short) = short_header_name(shown_name) {
                let cut = text::line(ui, short, fonts::mono(), name_width - fonts::MONO_LETTER_WIDTH);
                let label =
                    Label::new(RichText::new(format!("…{}", cut.text())).font(fonts::mono()).color(color));
                ui.add(label.truncate().show_tooltip_when_elided(false)).on_hover_text(shown_name);
            } else {
                text::name(ui, shown_name, fonts::mono(), color);
            }
        });
        let format = self.formats.get(&header.name).cloned().unwrap_or_default();
        let decoder = Decoder::new(&format, None);
        let Some(bytes) = header.value.as_deref() else {
            return preview_ui(ui, &Preview::Null, p.text, None);
        };
        let start = bytes
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid())
            .floor_char_boundary(SMALL_PAYLOAD_BYTES);
        let head = &bytes
            [..bytes.len().min(if start + 4 > SMALL_PAYLOAD_BYTES { start } else { SMALL_PAYLOAD_BYTES })];
        let decoded = decoder.decode(Some(head));
        from_right(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            copy_button(ui, "Copy the header's value", || match decoder.decode(Some(bytes)).data {
                Data::Json(text) | Data::Text(text) => text.into_owned(),
                Data::Null | Data::Bytes(_) => hex(bytes),
            });
            menu(ui, Button::icon_only(Icon::Binary, &format!("Read {shown_name} as")).small(), |ui| {
                for (_, option) in Format::PLAIN {
                    let fits = || Decoder::new(&option, None).decode(Some(head)).problem.is_none();
                    let is_offered = option == Format::Auto || option != Format::Json && fits();
                    if is_offered
                        && ListRow::new(option.label()).selected(option == format).show(ui).clicked()
                    {
                        self.formats.insert(header.name.clone(), option);
                    }
                }
            });
            if !["", "Text", "JSON"].contains(&&*decoded.label) {
                text::note(ui, decoded.label.split(' ').next().unwrap_or_default().to_lowercase());
            }
            from_left(ui, |ui| preview_ui(ui, &preview(&decoded.data), p.text, pattern));
        });
    }
}

/// Returns the header if the user has asked for its menu. A column or a filter needs a name that is text.
fn menu_button_ui(ui: &mut Ui, header: &Header) -> Option<ChosenValue> {
    let name = as_text(&header.name)?;
    let wants_menu = is_right_clicked(ui, ui.max_rect());
    let label = format!("Actions for the header {name}");
    (Button::icon_only(Icon::Ellipsis, &label).small().clicked(ui) || wants_menu).then(|| ChosenValue {
        property: Property::Header(name.to_owned()),
        literal: Some(Literal::of_bytes(header.value.as_deref())),
    })
}
