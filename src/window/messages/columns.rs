//! The columns of the message list, as many as there is room for.

use egui::Ui;
use jiff::{Timestamp, Zoned};

use super::browsers::Browser;
use super::payload::{preview_ui, transaction_state_ui};
use crate::client::kafka::TransactionState;
use crate::client::messages::{CellKind, Property, Row, format_time};
use crate::client::payload::{Pattern, Preview};
use crate::common::limits::{KIB, MARKED_HITS_MAX};
use crate::common::units::format_count;
use crate::window::console::Console;
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Cells, Column, Tone, badge, text};

const FULL_TIME_WIDTH: f32 = 204.0;
const SHORT_TIME_WIDTH: f32 = 118.0;
const SIZE_WIDTH: f32 = 80.0;
/// The least that the key, the value or a pinned column is given.
const NARROWEST: f32 = 62.0;
/// What the value gets before the time is written in full, or the size is shown.
const ROOMY_VALUE_WIDTH: f32 = 320.0;

#[derive(Clone, PartialEq)]
pub enum ColumnKind {
    Time,
    Partition,
    Offset,
    Key,
    Pinned(Property),
    Value,
    Size,
}

impl ColumnKind {
    pub fn property(&self) -> Option<Property> {
        match self {
            Self::Partition => Some(Property::Partition),
            Self::Key => Some(Property::key()),
            Self::Value => Some(Property::value()),
            Self::Pinned(property) => Some(property.clone()),
            Self::Time | Self::Offset | Self::Size => None,
        }
    }
}

struct Placed {
    kind: ColumnKind,
    title: String,
    width: f32,
    is_numeric: bool,
}

impl Placed {
    fn new(kind: ColumnKind, title: impl Into<String>, width: f32, is_numeric: bool) -> Self {
        Self { kind, title: title.into(), width, is_numeric }
    }

    /// As wide as its title and the sampled rows need. It is aligned right if they hold only numbers.
    fn pinned(browser: &Browser, property: &Property) -> Self {
        let cells: Vec<_> = sample(browser).filter_map(|row| row.cell(property)).collect();
        let mut filled = cells.iter().filter(|cell| cell.preview != Preview::Null).peekable();
        let is_numeric = filled.peek().is_some() && filled.all(|cell| cell.kind == CellKind::Number);
        let title = property.title();
        let letters = cells.iter().map(|cell| letter_count(&cell.preview)).fold(title.len() + 2, usize::max);
        Self::new(ColumnKind::Pinned(property.clone()), title, width_of(letters).min(220.0), is_numeric)
    }
}

/// Rows from both ends of the list, to size the columns by.
fn sample(browser: &Browser) -> impl Iterator<Item = &Row> {
    browser.rows.iter().take(100).chain(browser.rows.iter().rev().take(100)).map(|row| &**row)
}

fn letter_count(preview: &Preview) -> usize {
    if let Preview::Text(text) | Preview::Hex(text) = preview { text.len() } else { 0 }
}

fn width_of(letters: usize) -> f32 {
    26.0 + fonts::MONO_LETTER_WIDTH * letters.max(6) as f32
}

pub struct Layout<'a> {
    now: Zoned,
    placed: Vec<Placed>,
    pattern: Option<&'a Pattern>,
}

impl<'a> Layout<'a> {
    /// The partition, offset, key and value are always shown. The remaining room goes first to the pinned
    /// columns, then to the time, and then to making columns wider.
    pub fn new(console: &'a Console, browser: &'a Browser, width: f32) -> Self {
        let now = console.now();
        let digits =
            sample(browser).map(|row| row.record.offset).max().map_or(1, |last| format_count(last).len());
        let offset_width = 18.0 + fonts::MONO_LETTER_WIDTH * digits.max(6) as f32;
        let mut partition = Placed::new(ColumnKind::Partition, "Part.", 56.0, true);
        let mut free = width - partition.width - offset_width - 2.0 * NARROWEST;
        let mut take = |wanted: f32, kept: f32| {
            let fits = free >= wanted + kept;
            free -= if fits { wanted } else { 0.0 };
            fits
        };
        let key_letters = sample(browser).map(|row| letter_count(&row.key)).max().unwrap_or(0);
        let mut flexible =
            vec![Placed::new(ColumnKind::Key, "Key", width_of(key_letters).min(width / 4.0), false)];
        let pinned = console.topic_preferences(&browser.topic).columns.iter();
        flexible.extend(
            pinned.take_while(|_| take(NARROWEST, 0.0)).map(|column| Placed::pinned(browser, column)),
        );
        // Keys often differ only at their ends, so a short key is shown whole before the time is.
        let key_extra =
            Some((flexible[0].width.min(100.0) - NARROWEST).max(0.0)).filter(|extra| take(*extra, 0.0));
        flexible[0].width -= key_extra.unwrap_or(0.0);
        let mut time_width = take(SHORT_TIME_WIDTH, 0.0).then_some(SHORT_TIME_WIDTH);

        let wanted: f32 = flexible.iter().map(|column| (column.width - NARROWEST).max(0.0)).sum();
        let share =
            [1.0, 0.75, 0.5, 0.25].into_iter().find(|share| take(wanted * share, wanted * share / 4.0));
        for column in &mut flexible {
            column.width = NARROWEST + (column.width - NARROWEST).max(0.0) * share.unwrap_or(0.0);
        }
        flexible[0].width += key_extra.unwrap_or(0.0);
        if take(FULL_TIME_WIDTH - SHORT_TIME_WIDTH + 32.0, ROOMY_VALUE_WIDTH - NARROWEST) {
            time_width = Some(FULL_TIME_WIDTH);
            partition = Placed::new(ColumnKind::Partition, "Partition", 88.0, true);
        }
        let size = take(SIZE_WIDTH, ROOMY_VALUE_WIDTH)
            .then(|| Placed::new(ColumnKind::Size, "Size", SIZE_WIDTH, true));

        let time =
            time_width.map(|width| Placed::new(ColumnKind::Time, time_title(browser, &now), width, false));
        let position = [partition, Placed::new(ColumnKind::Offset, "Offset", offset_width, true)];
        let value = Placed::new(ColumnKind::Value, "Value", 0.0, false);
        let placed = time.into_iter().chain(position).chain(flexible).chain([value]).chain(size).collect();
        Self { now, placed, pattern: browser.pattern() }
    }

    /// Widens a column whose heading would have no room for the arrow that marks the sorting.
    pub fn make_room_for_arrow(&mut self, kind: &ColumnKind) {
        if let Some(at) = self.index_of(kind).filter(|at| self.placed[*at].width < 80.0) {
            self.placed[at].width += 16.0;
        }
    }

    pub fn kind_at(&self, index: usize) -> Option<&ColumnKind> {
        self.placed.get(index).map(|column| &column.kind)
    }

    pub fn index_of(&self, kind: &ColumnKind) -> Option<usize> {
        self.placed.iter().position(|column| column.kind == *kind)
    }

    pub fn columns(&self) -> Vec<Column<'_>> {
        let mut follows_number = false;
        let mut columns = Vec::new();
        for Placed { kind, title, width, is_numeric } in &self.placed {
            let column = match kind {
                ColumnKind::Value => Column::wide(title),
                _ if *is_numeric => Column::number(title, *width),
                _ => Column::fixed(title, *width),
            };
            columns.push(if follows_number && !is_numeric { column.padded() } else { column });
            follows_number = *is_numeric;
        }
        columns
    }

    pub fn row_ui(&self, cells: &mut Cells<'_, '_, '_>, row: &Row, is_held_back: bool) {
        for column in &self.placed {
            cells.cell(|ui| match &column.kind {
                ColumnKind::Time => self.time_ui(ui, row.record.timestamp, column.width),
                ColumnKind::Partition => drop(subdued_ui(ui, row.record.partition.to_string())),
                ColumnKind::Offset => drop(subdued_ui(ui, format_count(row.record.offset))),
                ColumnKind::Key => preview_ui(ui, &row.key, palette(ui).strong, self.pattern),
                ColumnKind::Pinned(property) => self.pinned_ui(ui, row, property),
                ColumnKind::Value => self.value_ui(ui, row, is_held_back),
                ColumnKind::Size => drop(text::note(ui, row.size_text())),
            });
        }
    }

    fn time_ui(&self, ui: &mut Ui, timestamp: Option<i64>, width: f32) {
        let zone = self.now.time_zone();
        let moment = timestamp.and_then(|ms| Timestamp::from_millisecond(ms).ok());
        let pattern = match moment.map(|moment| zone.to_datetime(moment).date()) {
            _ if width >= FULL_TIME_WIDTH => "%Y-%m-%d %H:%M:%S%.3f",
            Some(day) if day == self.now.date() => "%H:%M:%S%.3f",
            Some(day) if day.year() == self.now.year() => "%b %d %H:%M",
            _ => "%Y-%m-%d",
        };
        subdued_ui(ui, format_time(timestamp, zone, pattern)).on_hover_ui(|ui| {
            text::mono(ui, format_time(timestamp, zone, "%Y-%m-%d %H:%M:%S%.3f %Z"));
        });
    }

    fn pinned_ui(&self, ui: &mut Ui, row: &Row, property: &Property) {
        let Some(cell) = row.cell(property) else { return };
        let color = match cell.kind {
            CellKind::Text => palette(ui).json_string,
            CellKind::Number | CellKind::Boolean => palette(ui).json_scalar,
            CellKind::Other | CellKind::NotRead => palette(ui).text,
        };
        preview_ui(ui, &cell.preview, color, self.pattern);
    }

    fn value_ui(&self, ui: &mut Ui, row: &Row, is_held_back: bool) {
        transaction_state_ui(ui, row.record.transaction_state);
        if is_held_back && row.record.transaction_state == TransactionState::Committed {
            badge(ui, Tone::Neutral, "held back").on_hover_text(
                "Consumers with read_committed cannot read this message until an earlier transaction ends",
            );
        }
        if self.pattern.is_some_and(|pattern| has_hit_in_header(row, pattern)) {
            badge(ui, Tone::Accent, "header").on_hover_text("The search matches a header of this message");
        }
        preview_ui(ui, &row.value, palette(ui).text, self.pattern);
    }
}

fn subdued_ui(ui: &mut Ui, text: String) -> egui::Response {
    text::styled(ui, text, fonts::mono(), palette(ui).subdued)
}

/// Uses the time zone abbreviation at the time of the rows, which can differ from today's because of
/// daylight saving.
fn time_title(browser: &Browser, now: &Zoned) -> String {
    let ends = browser.rows.front().into_iter().chain(browser.rows.back());
    let moments = ends.filter_map(|row| Timestamp::from_millisecond(row.record.timestamp?).ok());
    let mut names: Vec<String> =
        moments.map(|moment| moment.to_zoned(now.time_zone().clone()).strftime("%Z").to_string()).collect();
    names.extend(names.is_empty().then(|| now.strftime("%Z").to_string()));
    names.dedup();
    format!("Time ({})", names.join("/"))
}

/// Runs in every frame, so it skips headers that are too large or too many to highlight.
fn has_hit_in_header(row: &Row, pattern: &Pattern) -> bool {
    let headers = row.record.headers.iter().take(MARKED_HITS_MAX);
    let mut parts = headers.flat_map(|header| [Some(&header.name), header.value.as_ref()]).flatten();
    parts.any(|part| part.len() <= 4 * KIB && pattern.is_in(part))
}
