//! A schema's text in colour, and the lines that differ between two texts.

use std::hash::Hash;
use std::sync::LazyLock;

use egui::text::LayoutJob;
use egui::{Color32, Frame, Label, ScrollArea, TextFormat, Ui};
use regex::Regex;

use crate::client::payload::{DiffLine, Document, LineChange};
use crate::client::schemas::SchemaType;
use crate::window::theme::{Palette, RADIUS, fonts, palette};
use crate::window::widgets::{Highlighter, row};

const LINE_HEIGHT: f32 = 18.0;

/// The groups of each pattern are comments, keywords, strings and numbers. Both take text that is still being typed.
static PROTOBUF: LazyLock<Regex> = LazyLock::new(|| {
    let keywords = "syntax|edition|package|import|option|message|enum|oneof|map|repeated|optional|required|reserved|extend|service|rpc|returns";
    let pattern = format!(
        r#"(//.*|/\*(?s:.*?)(?:\*/|$)|^\s*\*.*)|\b({keywords})\b|("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|\b(\d+|true|false)\b"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});
static JSON: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"([\[\]{},:])|("(?:[^"\\\n]|\\.)*")\s*:|("(?:[^"\\\n]|\\.)*")|(-?\d[\d.eE+-]*|true|false|null)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

fn pieces<'t>(pattern: &Regex, text: &'t str, p: &Palette) -> Vec<(&'t str, Color32)> {
    let (mut pieces, mut end) = (Vec::new(), 0);
    for groups in pattern.captures_iter(text) {
        for (group, color) in groups.iter().skip(1).zip([p.subdued, p.json_key, p.json_string, p.json_scalar])
        {
            if let Some(group) = group {
                pieces.extend([(&text[end..group.start()], p.text), (group.as_str(), color)]);
                end = group.end();
            }
        }
    }
    pieces.push((&text[end..], p.text));
    pieces.retain(|(piece, _)| !piece.is_empty());
    pieces
}

pub fn highlighter(schema_type: SchemaType) -> Highlighter {
    match schema_type {
        SchemaType::Protobuf => |text, p| pieces(&PROTOBUF, text, p),
        SchemaType::Avro | SchemaType::Json => |text, p| pieces(&JSON, text, p),
    }
}

fn line_ui(ui: &mut Ui, pieces: &[(&str, Color32)], is_selectable: bool) {
    let mut job = LayoutJob::default();
    for (piece, color) in pieces {
        job.append(piece, 0.0, TextFormat::simple(fonts::mono(), *color));
    }
    ui.add(Label::new(job).extend().selectable(is_selectable));
}

/// Fills the rest of the page, and lays out only the lines in view.
fn lines_ui(
    ui: &mut Ui,
    id: impl Hash + std::fmt::Debug,
    count: usize,
    mut draw_line: impl FnMut(&mut Ui, usize),
) {
    Frame::new().fill(palette(ui).field).corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
        ui.spacing_mut().item_spacing = egui::vec2(10.0, 0.0);
        ScrollArea::both().id_salt(id).auto_shrink(false).show_rows(ui, LINE_HEIGHT, count, |ui, visible| {
            for number in visible {
                row(ui, LINE_HEIGHT, |ui| draw_line(ui, number));
            }
        });
    });
}

pub fn text_ui(ui: &mut Ui, id: u32, schema_type: SchemaType, document: &Document) {
    let (p, digits) = (palette(ui), document.line_count().to_string().len());
    lines_ui(ui, id, document.line_count(), |ui, number| {
        line_ui(ui, &[(&format!("{:>digits$}", number + 1), p.subdued)], false);
        line_ui(ui, &highlighter(schema_type)(document.line(number), p), true);
    });
}

pub fn diff_ui(ui: &mut Ui, versions: [i32; 2], lines: &[DiffLine]) {
    let p = palette(ui);
    lines_ui(ui, versions, lines.len().max(1), |ui, number| {
        let (line, color) = match lines.get(number) {
            None => ("The texts are the same".to_owned(), p.subdued),
            Some((LineChange::Gap, _)) => ("…".to_owned(), p.subdued),
            Some((LineChange::Kept, line)) => (format!("  {line}"), p.subdued),
            Some((LineChange::Removed, line)) => (format!("- {line}"), p.error),
            Some((LineChange::Added, line)) => (format!("+ {line}"), p.success),
        };
        line_ui(ui, &[(&line, color)], true);
    });
}
