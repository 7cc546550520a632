//! Marking where a search matches.

use egui::TextFormat;
use egui::text::LayoutJob;

use crate::limits::MARKED_HITS_MAX;
use crate::payload::Pattern;
use crate::ui::theme::Palette;

/// The same text and colours, but for the hits.
pub fn marked(job: LayoutJob, pattern: Option<&Pattern>, p: &Palette) -> LayoutJob {
    let hits: Vec<_> =
        pattern.into_iter().flat_map(|pattern| pattern.places(&job.text)).take(MARKED_HITS_MAX).collect();
    if hits.is_empty() {
        return job;
    }
    let mut marked = LayoutJob { wrap: job.wrap, ..LayoutJob::default() };
    for section in &job.sections {
        let (mut at, end) = (section.byte_range.start.0, section.byte_range.end.0);
        let lit = TextFormat { color: p.on_hit, background: p.hit, ..section.format.clone() };
        let edges = hits.iter().flat_map(|hit| [(hit.start, &section.format), (hit.end, &lit)]);
        for (edge, format) in edges.chain([(end, &section.format)]) {
            let until = edge.min(end);
            if until > at {
                marked.append(&job.text[at..until], 0.0, format.clone());
                at = until;
            }
        }
    }
    marked
}

/// A line cut at the front if need be, so that its first hit lies within `room` letters.
pub fn reaching_first_hit(line: &str, pattern: Option<&Pattern>, room: usize) -> String {
    match pattern.and_then(|pattern| pattern.places(line).next()) {
        Some(hit) if line[..hit.end].chars().count() >= room && hit.start > room / 3 => {
            format!("…{}", &line[line.floor_char_boundary(hit.start - room / 3)..])
        }
        _ => line.to_owned(),
    }
}
