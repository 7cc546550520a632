//! Marking where a search matches.

use egui::TextFormat;
use egui::text::LayoutJob;

use crate::client::payload::Pattern;
use crate::common::limits::MARKED_HITS_MAX;
use crate::window::theme::Palette;

/// Returns the same text with the hits highlighted.
pub fn marked(job: LayoutJob, pattern: Option<&Pattern>, p: &Palette) -> LayoutJob {
    let hits: Vec<_> = pattern
        .into_iter()
        .flat_map(|pattern| pattern.match_ranges(&job.text))
        .take(MARKED_HITS_MAX)
        .collect();
    if hits.is_empty() {
        return job;
    }
    let mut marked = LayoutJob { wrap: job.wrap, ..LayoutJob::default() };
    for section in &job.sections {
        let (mut at, end) = (section.byte_range.start.0, section.byte_range.end.0);
        let highlighted = TextFormat { color: p.on_hit, background: p.hit, ..section.format.clone() };
        let edges = hits.iter().flat_map(|hit| [(hit.start, &section.format), (hit.end, &highlighted)]);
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
pub fn trim_to_first_hit(line: &str, pattern: Option<&Pattern>, room: usize) -> String {
    match pattern.and_then(|pattern| pattern.match_ranges(line).next()) {
        Some(hit) if line[..hit.end].chars().count() >= room && hit.start > room / 3 => {
            format!("…{}", &line[line.floor_char_boundary(hit.start - room / 3)..])
        }
        _ => line.to_owned(),
    }
}
