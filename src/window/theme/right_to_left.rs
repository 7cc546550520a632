//! Puts Arabic and Hebrew in reading order. egui shapes each word from right to left, but then places the
//! words from left to right. This moves the painted glyphs, so it serves every widget and changes no text.

use std::ops::Range;
use std::sync::Arc;

use egui::epaint::Vertex;
use egui::epaint::text::Row;
use egui::{Context, FullOutput, Rangef, Rect, Shape};
use unicode_bidi::ParagraphBidiInfo;

pub struct ReadingOrder;

impl egui::Plugin for ReadingOrder {
    fn debug_name(&self) -> &'static str {
        "reading order"
    }

    fn output_hook(&mut self, _: &Context, output: &mut FullOutput) {
        output.shapes.iter_mut().for_each(|clipped| reorder_shape(&mut clipped.shape, clipped.clip_rect));
    }
}

fn reorder_shape(shape: &mut Shape, visible: Rect) {
    match shape {
        Shape::Vec(shapes) => shapes.iter_mut().for_each(|shape| reorder_shape(shape, visible)),
        Shape::Text(text) if !text.galley.text().is_ascii() => {
            for index in 0..text.galley.rows.len() {
                let placed = &text.galley.rows[index];
                if visible.intersects(placed.rect().translate(text.pos.to_vec2()))
                    && placed.glyphs.iter().any(|glyph| is_right_to_left(glyph.chr))
                {
                    let galley = Arc::make_mut(&mut text.galley);
                    reorder_row(Arc::make_mut(&mut galley.rows[index].row), galley.pixels_per_point);
                }
            }
        }
        _ => {}
    }
}

/// The blocks from Hebrew to Arabic Extended, and their presentation forms.
fn is_right_to_left(letter: char) -> bool {
    matches!(letter, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// A glyph that takes room, with the marks on it.
struct Cell {
    letter: char,
    glyphs: Range<usize>,
    /// Where egui put it.
    span: Rangef,
    /// It is the rightmost of the letters that egui shaped together.
    ends_run: bool,
    /// How far it must move.
    shift: f32,
    is_mirrored: bool,
}

fn reorder_row(row: &mut Row, pixels_per_point: f32) {
    let mut cells = cells_in_written_order(row, pixels_per_point);
    // Each quoted string is ordered by itself, so that a key of JSON never changes places with its value.
    // Hebrew also writes a quote inside abbreviations.
    let is_letter = |at: usize| cells.get(at).is_some_and(|cell| is_right_to_left(cell.letter));
    let is_quote =
        |at: &usize| cells[*at].letter == '"' && !(is_letter(at.wrapping_sub(1)) && is_letter(at + 1));
    let ends = Vec::from_iter((0..cells.len()).filter(is_quote).chain([cells.len()]));
    let mut start = 0;
    for end in ends {
        place(&mut cells[start..end]);
        start = end + 1;
    }

    let (vertices, of_glyphs) = (&mut row.visuals.mesh.vertices, row.visuals.glyph_vertex_range.clone());
    for cell in &cells {
        let end = row.glyphs.get(cell.glyphs.end).map_or(of_glyphs.end, |next| next.first_vertex as usize);
        for vertex in
            vertices.get_mut(row.glyphs[cell.glyphs.start].first_vertex as usize..end).unwrap_or_default()
        {
            let x =
                if cell.is_mirrored { cell.span.min + cell.span.max - vertex.pos.x } else { vertex.pos.x };
            vertex.pos.x = x + cell.shift;
        }
    }
    for behind in [0..of_glyphs.start, of_glyphs.end..vertices.len()] {
        vertices[behind].chunks_exact_mut(4).for_each(|corners| move_highlight(corners, &cells));
    }
}

fn cells_in_written_order(row: &Row, pixels_per_point: f32) -> Vec<Cell> {
    let (mut cells, mut start) = (Vec::<Cell>::new(), 0);
    for (at, glyph) in row.glyphs.iter().enumerate() {
        if glyph.advance_width > 0.0 {
            // Widths are taken from the positions, which are whole pixels, so joined letters stay joined.
            if let Some(before) = cells.last_mut() {
                before.span.max = glyph.pos.x;
            }
            let width = (glyph.advance_width * pixels_per_point).round() / pixels_per_point;
            let (letter, span) = (glyph.chr, Rangef::new(glyph.pos.x, glyph.pos.x + width));
            cells.push(Cell {
                letter,
                glyphs: start..at + 1,
                span,
                ends_run: false,
                shift: 0.0,
                is_mirrored: false,
            });
            start = at + 1;
        } else if let Some(last) = cells.last_mut() {
            // egui puts empty glyphs after each reversed run of several letters.
            last.ends_run |= glyph.uv_rect.is_nothing();
            // A mark follows its letter, except in a reversed run.
            if !is_right_to_left(glyph.chr) {
                (last.glyphs.end, start) = (at + 1, at + 1);
            }
        }
    }
    // A highlight, such as a search match, also starts a run in the middle of a word.
    let highlights = &row.visuals.mesh.vertices[..row.visuals.glyph_vertex_range.start];
    let highlight_of = |cell: &Cell| {
        highlights
            .chunks_exact(4)
            .position(|corners| (corners[0].pos.x..corners[1].pos.x).contains(&cell.span.center()))
    };
    let is_one_run = |one: &Cell, next: &Cell| {
        is_right_to_left(one.letter)
            && is_right_to_left(next.letter)
            && !one.ends_run
            && highlight_of(one) == highlight_of(next)
    };
    cells.chunk_by_mut(is_one_run).for_each(<[Cell]>::reverse);
    cells
}

/// Applies Unicode's algorithm. The spaces at both ends stay, since they indent.
fn place(cells: &mut [Cell]) {
    let is_text = |cell: &Cell| !cell.letter.is_whitespace();
    let Some((first, last)) = cells.iter().position(is_text).zip(cells.iter().rposition(is_text)) else {
        return;
    };
    let cells = &mut cells[first..=last];
    let text = String::from_iter(cells.iter().map(|cell| cell.letter));
    let levels = ParagraphBidiInfo::new(&text, None).reordered_levels_per_char(0..text.len());
    let mut x = cells.iter().map(|cell| cell.span.min).fold(f32::INFINITY, f32::min);
    for at in ParagraphBidiInfo::reorder_visual(&levels) {
        let cell = &mut cells[at];
        cell.shift = x - cell.span.min;
        cell.is_mirrored = levels[at].is_rtl() && "()[]{}<>«»".contains(cell.letter);
        x += cell.span.span();
    }
}

/// A search match or a selection follows the letters that it covers.
fn move_highlight(corners: &mut [Vertex], cells: &[Cell]) {
    let [top_left, top_right, bottom_left, bottom_right] = corners else { return };
    if top_left.pos.x != bottom_left.pos.x || top_right.pos.x != bottom_right.pos.x {
        return;
    }
    let covered = cells.iter().filter(|cell| (top_left.pos.x..top_right.pos.x).contains(&cell.span.center()));
    let moved = covered.map(|cell| (cell.span.min + cell.shift, cell.span.max + cell.shift));
    if let Some((left, right)) = moved.reduce(|all, one| (all.0.min(one.0), all.1.max(one.1))) {
        (top_left.pos.x, bottom_left.pos.x, top_right.pos.x, bottom_right.pos.x) = (left, left, right, right);
    }
}

#[cfg(test)]
mod tests {
    use egui::epaint::text::Glyph;
    use egui::text::{LayoutJob, TextFormat};
    use egui::{Color32, RawInput};

    use super::*;

    /// The bundled fonts lack these scripts, so the test makes a section wherever a system font would take over.
    /// A `|` also ends a section, and the one at `highlighted` has a background.
    fn painted(text: &str, highlighted: Option<usize>) -> Arc<Row> {
        let (letters, mut job) = (Vec::from_iter(text.chars()), LayoutJob::default());
        let words = letters.chunk_by(|one, next| is_right_to_left(*one) == is_right_to_left(*next));
        for (index, word) in words.filter(|word| *word != ['|']).enumerate() {
            let background = if highlighted == Some(index) { Color32::YELLOW } else { Color32::TRANSPARENT };
            let color = if index % 2 == 0 { Color32::WHITE } else { Color32::GRAY };
            job.append(&String::from_iter(word), 0.0, TextFormat { background, color, ..Default::default() });
        }
        let ctx = Context::default();
        ctx.set_fonts(crate::window::theme::fonts::definitions());
        ctx.add_plugin(ReadingOrder);
        let mut output = ctx.run_ui(RawInput::default(), |ui| drop(ui.label(job.clone())));
        output.textures_delta.clear();
        let row = |shape: &Shape| match shape {
            Shape::Text(text) => Some(text.galley.rows[0].row.clone()),
            _ => None,
        };
        output.shapes.iter().find_map(|clipped| row(&clipped.shape)).unwrap()
    }

    /// The visible letters from left to right, each with its middle.
    fn letters_of(row: &Row) -> Vec<(f32, char)> {
        let corners = |glyph: &Glyph| &row.visuals.mesh.vertices[glyph.first_vertex as usize..];
        let middle = |glyph: &Glyph| corners(glyph)[0].pos.x.midpoint(corners(glyph)[1].pos.x);
        let visible = row.glyphs.iter().filter(|glyph| !glyph.uv_rect.is_nothing());
        let mut letters = Vec::from_iter(visible.map(|glyph| (middle(glyph), glyph.chr)));
        letters.sort_by(|one, other| one.0.total_cmp(&other.0));
        letters
    }

    #[test]
    fn words_run_from_right_to_left_and_numbers_and_json_keep_their_order() {
        // Letters stand for Hebrew here, so that an editor shows this table in the order in which it is stored.
        let hebrew = |text: &str| {
            let letter = |c: char| char::from_u32(0x5d0 + (c as u32).wrapping_sub('A' as u32) % 26).unwrap();
            String::from_iter(text.chars().map(|c| if c.is_ascii_uppercase() { letter(c) } else { c }))
        };
        for (written, from_the_left) in [
            ("AB CD EF", "FEDCBA"),
            ("to AB CD now", "toDCBAnow"),
            ("AB 120 CD.", ".DC120BA"),
            ("A|BC DE", "EDCBA"),
            ("FG AB|CD", "DCBAGF"),
            ("AB\"C DE", "EDC\"BA"),
            (r#"{"AB": "CD EF", "n": 12}"#, r#"{"BA":"FEDC","n":12}"#),
        ] {
            let row = painted(&hebrew(written), written.contains('|').then_some(0));
            let seen = String::from_iter(letters_of(&row).into_iter().map(|(_, letter)| letter));
            assert_eq!(seen, hebrew(from_the_left), "{written}");
        }
    }

    #[test]
    fn a_highlight_moves_with_its_word() {
        let row = painted("\u{5d0}\u{5d1} \u{5d2}\u{5d3}", Some(0));
        let highlight = row.visuals.mesh.vertices[0].pos.x..row.visuals.mesh.vertices[1].pos.x;
        let covered = letters_of(&row).into_iter().filter(|(middle, _)| highlight.contains(middle));
        assert_eq!(String::from_iter(covered.map(|(_, letter)| letter)), "\u{5d1}\u{5d0}");
    }
}
