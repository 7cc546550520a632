//! The map of who writes and reads what, and the advice on clients' mistakes.

use std::collections::BTreeSet;

use egui::epaint::CubicBezierShape;
use egui::{Color32, Rect, ScrollArea, Sense, Stroke, StrokeKind, Ui, UiBuilder, pos2, vec2};

use crate::common::control::{DEFAULT_SPACE, Mistake, Usage};
use crate::common::units::{capitalized, count_of};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Icon, Placeholder, Tone, alert, band, dot, row, rule, text};

const NODE_HEIGHT: f32 = 30.0;
const NODE_STEP: f32 = 42.0;
/// More lines than these cannot be told apart.
const LINKS_MAX: usize = 500;

pub fn map_ui(ui: &mut Ui, usage: &Usage) {
    let links = usage.links();
    if links.is_empty() {
        let about = "When an application writes or reads a topic, it appears here under its client id.";
        Placeholder::new(Icon::Activity, "No client has used a topic", about).show(ui, []);
        return;
    }
    if links.len() > LINKS_MAX {
        let note = format!(
            "The map shows the first {LINKS_MAX} of {}. `hubdeck traffic --map` lists them all.",
            count_of(links.len(), "link")
        );
        band(ui, 8, |ui| alert(ui, Tone::Neutral, &note));
    }
    // Each link joins a node of one column to a node of the next.
    let links = Vec::from_iter(links.iter().take(LINKS_MAX).map(|link| {
        let topic = (1, label(link.topic, link.space));
        let client = (if link.reads { 2 } else { 0 }, label(link.client_id, link.space));
        if link.reads { [topic, client] } else { [client, topic] }
    }));
    let mut columns: [Vec<&String>; 3] = Default::default();
    let mut placed = BTreeSet::new();
    // In the order of their topics, so that few lines cross.
    for node in links.iter().flatten().filter(|node| placed.insert(*node)) {
        columns[node.0].push(&node.1);
    }
    ScrollArea::vertical()
        .auto_shrink(false)
        .show(ui, |ui| band(ui, 14, |ui| graph_ui(ui, &columns, &links)));
}

fn label(name: &str, space: &str) -> String {
    let name = if name.is_empty() { "No client id" } else { name };
    if space == DEFAULT_SPACE { name.to_owned() } else { format!("{name} ({space})") }
}

fn graph_ui(ui: &mut Ui, columns: &[Vec<&String>; 3], links: &[[(usize, String); 2]]) {
    let (p, rows) = (palette(ui), columns.iter().map(Vec::len).max().unwrap_or(0));
    let size = vec2(ui.available_width().min(1100.0), (rows + 1) as f32 * NODE_STEP);
    let (area, _) = ui.allocate_exact_size(size, Sense::hover());
    let slot = |column: usize, row: usize| {
        let corner = area.min + vec2(column as f32 * 0.38 * size.x, row as f32 * NODE_STEP);
        Rect::from_min_size(corner, vec2(0.24 * size.x, NODE_HEIGHT))
    };
    let rect_of = |(column, name): &(usize, String)| {
        slot(*column, 1 + columns[*column].iter().position(|other| *other == name).unwrap_or(0))
    };
    for ends in links {
        let [from, to] = ends.each_ref().map(rect_of);
        let is_pointed_at = ui.rect_contains_pointer(from) || ui.rect_contains_pointer(to);
        let stroke = Stroke::new(1.5, if is_pointed_at { p.accent } else { p.subdued });
        let (start, end) = (from.right_center(), to.left_center());
        let middle = (start.x + end.x) / 2.0;
        let points = [start, pos2(middle, start.y), pos2(middle, end.y), end];
        ui.painter().add(CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, stroke));
        ui.painter().line(vec![end - vec2(6.0, 4.0), end, end - vec2(6.0, -4.0)], stroke);
    }
    let inside = |ui: &mut Ui, rect: Rect| {
        ui.new_child(UiBuilder::new().max_rect(rect).layout(egui::Layout::left_to_right(egui::Align::Center)))
    };
    for (column, (title, names)) in ["Writers", "Topics", "Readers"].into_iter().zip(columns).enumerate() {
        text::strong(&mut inside(ui, slot(column, 0)), title);
        for (row, name) in (1..).zip(names) {
            let rect = slot(column, row);
            let fill = if column == 1 { p.selected } else { p.raised };
            ui.painter().rect(rect, 6.0, fill, Stroke::new(1.0, p.outline), StrokeKind::Inside);
            text::name(&mut inside(ui, rect.shrink2(vec2(10.0, 0.0))), name, fonts::body(), p.strong);
        }
    }
}

pub fn advice_ui(ui: &mut Ui, usage: &Usage) {
    if usage.mistakes.is_empty() {
        let about = "Hubdeck watches for common mistakes, such as acks=0, a new producer for every record, or a consumer that keeps leaving its group.";
        Placeholder::new(Icon::Activity, "No common mistake was seen", about).show(ui, []);
        return;
    }
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        for Mistake { space, subject, text: problem, remedy, .. } in &usage.mistakes {
            band(ui, 10, |ui| {
                row(ui, 22.0, |ui| {
                    dot(ui, Tone::Warning);
                    text::strong(ui, label(&capitalized(subject), space));
                });
                text::body(ui, problem);
                text::subdued(ui, remedy);
            });
            rule(ui);
        }
    });
}
