//! The columns of the message list, as many as there is room for.

use std::sync::Arc;

use egui::Ui;
use jiff::{Timestamp, Zoned};

use super::browsers::Browser;
use super::payload::{preview_ui, transaction_state_ui};
use crate::client::kafka::TransactionState;
use crate::client::messages::{Row, format_time};
use crate::client::payload::{FieldPath, Pattern, Preview};
use crate::common::limits::{KIB, MARKED_HITS_MAX};
use crate::common::units::{format_count, format_size};
use crate::window::console::Console;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Cells, Column, Tone, badge, text};

pub struct Layout<'a> {
    now: Zoned,
    is_wide: bool,
    shows_size: bool,
    shows_position: bool,
    pinned: &'a [FieldPath],
    pattern: Option<&'a Pattern>,
}

impl<'a> Layout<'a> {
    pub fn new(console: &'a Console, browser: &'a Browser, width: f32) -> Self {
        let pinned = &console.topic_preferences(&browser.topic).columns[..];
        let room = width - 110.0 * pinned.len() as f32;
        Self {
            now: console.now(),
            is_wide: room > 760.0,
            shows_size: room > 900.0,
            shows_position: room > 440.0,
            pinned,
            pattern: browser.pattern(),
        }
    }

    /// The titles of the time column and the pinned columns.
    pub fn titles(&self, browser: &Browser) -> Vec<String> {
        [self.time_title(browser)].into_iter().chain(self.pinned.iter().map(FieldPath::title)).collect()
    }

    /// Uses the time zone abbreviation at the time of the rows, which can differ from today's because of
    /// daylight saving.
    fn time_title(&self, browser: &Browser) -> String {
        let ends = browser.rows.front().into_iter().chain(browser.rows.back());
        let moments = ends.filter_map(|row| Timestamp::from_millisecond(row.record.timestamp?).ok());
        let mut names: Vec<String> = moments
            .map(|moment| moment.to_zoned(self.now.time_zone().clone()).strftime("%Z").to_string())
            .collect();
        names.extend(names.is_empty().then(|| self.now.strftime("%Z").to_string()));
        names.dedup();
        format!("Time ({})", names.join("/"))
    }

    pub fn columns<'t>(&self, browser: &Browser, titles: &'t [String], width: f32) -> Vec<Column<'t>> {
        let sample = || browser.rows.iter().take(200).chain(browser.rows.iter().rev().take(200));
        let digits =
            sample().map(|row| row.record.offset).max().map_or(1, |offset| format_count(offset).len());
        let key_length = |row: &Arc<Row>| {
            if let Preview::Text(key) | Preview::Hex(key) = &row.key { key.len() } else { 0 }
        };
        let key_width = (28.0
            + fonts::MONO_LETTER_WIDTH * sample().map(key_length).max().unwrap_or(0).max(6) as f32)
            .min((width * 0.25).max(80.0));
        let mut columns = vec![Column::fixed(&titles[0], if self.is_wide { 204.0 } else { 118.0 })];
        if self.shows_position {
            columns.push(if self.is_wide {
                Column::number("Partition", 74.0)
            } else {
                Column::number("Part.", 46.0)
            });
            columns.push(Column::number("Offset", 18.0 + fonts::MONO_LETTER_WIDTH * digits.max(5) as f32));
        }
        columns.push(Column::fixed("Key", key_width).padded());
        let pinned_width = ((width - 420.0) / (self.pinned.len() + 1) as f32).clamp(70.0, 180.0);
        columns.extend(titles[1..].iter().map(|title| Column::fixed(title, pinned_width)));
        columns.push(Column::wide("Value"));
        columns.extend(self.shows_size.then(|| Column::number("Size", 80.0)));
        columns
    }

    pub fn row_ui(&self, cells: &mut Cells<'_, '_, '_>, row: &Row, is_held_back: bool) {
        let subdued_ui =
            |ui: &mut Ui, text: String| text::styled(ui, text, fonts::mono(), palette(ui).subdued);
        let (record, zone) = (&row.record, self.now.time_zone());
        let moment = record.timestamp.and_then(|ms| Timestamp::from_millisecond(ms).ok());
        let pattern = match moment.map(|moment| zone.to_datetime(moment).date()) {
            _ if self.is_wide => "%Y-%m-%d %H:%M:%S%.3f",
            Some(day) if day == self.now.date() => "%H:%M:%S%.3f",
            Some(day) if day.year() == self.now.year() => "%b %d %H:%M",
            _ => "%Y-%m-%d",
        };
        cells.cell(|ui| {
            subdued_ui(ui, format_time(record.timestamp, zone, pattern)).on_hover_ui(|ui| {
                text::mono(ui, format_time(record.timestamp, zone, "%Y-%m-%d %H:%M:%S%.3f %Z"));
            })
        });
        if self.shows_position {
            cells.cell(|ui| subdued_ui(ui, record.partition.to_string()));
            cells.cell(|ui| subdued_ui(ui, format_count(record.offset)));
        }
        cells.cell(|ui| preview_ui(ui, &row.key, palette(ui).strong, self.pattern));
        for path in self.pinned {
            cells.cell(|ui| {
                if let Some(field) = &row.field(path) {
                    preview_ui(ui, field, palette(ui).json_string, self.pattern);
                }
            });
        }
        cells.cell(|ui| {
            transaction_state_ui(ui, record.transaction_state);
            if is_held_back && record.transaction_state == TransactionState::Committed {
                badge(ui, Tone::Neutral, "held back").on_hover_text(
                    "Consumers with read_committed cannot read this message until an earlier transaction ends",
                );
            }
            if self.pattern.is_some_and(|pattern| has_hit_in_header(row, pattern)) {
                badge(ui, Tone::Accent, "header").on_hover_text("The search matches a header of this message");
            }
            preview_ui(ui, &row.value, palette(ui).text, self.pattern);
        });
        if self.shows_size {
            cells.cell(|ui| text::note(ui, format_size(record.size_bytes() as u64)));
        }
    }
}

/// Runs in every frame, so it skips headers that are too large or too many to highlight.
fn has_hit_in_header(row: &Row, pattern: &Pattern) -> bool {
    let headers = row.record.headers.iter().take(MARKED_HITS_MAX);
    let mut parts = headers.flat_map(|header| [Some(&header.name), header.value.as_ref()]).flatten();
    parts.any(|part| part.len() <= 4 * KIB && pattern.is_in(part))
}
