//! One message in full.

use egui::{ScrollArea, Ui};
use jiff::tz::TimeZone;

use super::format_time;
use super::payload::{PayloadView, preview_ui};
use crate::configs::units::{format_count, format_size};
use crate::console::browser::BrowserCommand;
use crate::console::{Header, Inspection};
use crate::payload::{Format, Preview, hex, preview};
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Button, Icon, band, copy_button, from_left, from_right, loading, row, rule, text};

const HEADER_ROW_HEIGHT: f32 = 24.0;

/// The formats chosen by hand. They hold from message to message, as long as they fit.
#[derive(Default)]
pub struct Inspector {
    key_format: Option<Format>,
    value_format: Option<Format>,
}

impl Inspector {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, inspection: &Inspection) {
        let record = &inspection.row.record;
        ui.spacing_mut().item_spacing.y = 0.0;
        band(ui, 0, |ui| {
            row(ui, 32.0, |ui| {
                from_right(ui, |ui| {
                    if Button::icon_only(Icon::X, "Close the inspector").small().clicked(ui) {
                        scene.run(BrowserCommand::Inspect(None));
                    }
                    from_left(ui, |ui| {
                        text::strong(
                            ui,
                            format!("Partition {}, offset {}", record.partition, format_count(record.offset)),
                        )
                    });
                });
            });
        });
        rule(ui);
        let Some([key, value]) = &inspection.decoded else { return loading(ui, "Decoding") };
        let height = ui.available_height();
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            band(ui, 12, |ui| {
                let time = format_time(record.timestamp, &TimeZone::system(), "%Y-%m-%d %H:%M:%S%.3f %Z");
                text::note(ui, format!("{time}  ·  {}", format_size(record.size_bytes() as u64)));
                let (id, tall) = (inspection.row.position(), (height - 190.0).max(200.0));
                let key = PayloadView {
                    title: "Key",
                    id,
                    bytes: record.key.as_deref(),
                    decoded: key,
                    max_height: 160.0,
                };
                key.show(ui, &mut self.key_format);
                let value = PayloadView {
                    title: "Value",
                    id,
                    bytes: record.value.as_deref(),
                    decoded: value,
                    max_height: tall,
                };
                value.show(ui, &mut self.value_format);
                headers_ui(ui, &record.headers);
            });
        });
    }
}

fn headers_ui(ui: &mut Ui, headers: &[Header]) {
    row(ui, 22.0, |ui| {
        text::caption(ui, "Headers");
        text::note(ui, if headers.is_empty() { "none".to_owned() } else { format_count(headers.len()) });
    });
    ui.spacing_mut().item_spacing.y = 0.0;
    let height = HEADER_ROW_HEIGHT * (headers.len() as f32).min(12.5);
    let list = ScrollArea::vertical().id_salt("headers").max_height(height).min_scrolled_height(height);
    list.show_rows(ui, HEADER_ROW_HEIGHT, headers.len(), |ui, visible| {
        for header in &headers[visible] {
            row(ui, HEADER_ROW_HEIGHT, |ui| header_ui(ui, header));
        }
    });
}

fn header_ui(ui: &mut Ui, header: &Header) {
    let (p, shown) = (palette(ui), preview(header.value.as_deref()));
    let name_width = ui.available_width() * 0.34;
    ui.scope(|ui| {
        ui.set_width(name_width);
        text::styled(ui, header.name.chars().take(200).collect::<String>(), fonts::mono(), p.json_key);
    });
    from_right(ui, |ui| {
        if let Some(bytes) = &header.value {
            let as_text = str::from_utf8(bytes).ok().filter(|_| !matches!(shown, Preview::Hex(_)));
            copy_button(ui, "Copy the header's value", || as_text.map_or_else(|| hex(bytes), str::to_owned));
        }
        from_left(ui, |ui| preview_ui(ui, &shown, p.text));
    });
}
