//! The message browser: a toolbar, the list, and the inspector beside it.

mod inspector;
mod payload;
mod toolbar;

use egui::{Area, Frame, Id, Key, Panel, Ui, vec2};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use super::trouble;
use crate::configs::units::format_count;
use crate::console::browser::BrowserCommand;
use crate::console::{Browser, Query, Row, Start, Topic};
use crate::ui::dialogs::SendMessage;
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{
    Button, Cells, Column, Icon, Modal, Placeholder, Table, Tone, alert, alert_with, arrow_step, band,
    loading, loading_dots, rule, text,
};

const ROW_HEIGHT: f32 = 26.0;

#[derive(Default)]
pub struct MessageList {
    toolbar: toolbar::Toolbar,
    inspector: inspector::Inspector,
    /// The browser's `reading` and `top_shift` when it was last drawn, and how far it was scrolled.
    drawn: (uuid::Uuid, i64, f32),
    /// Rows that have come in above those in view.
    unseen: i64,
}

impl MessageList {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, topic: &Topic) {
        let Some(browser) = &scene.console.reading.browser else { return };
        band(ui, 10, |ui| self.toolbar.ui(ui, scene, browser, topic));
        rule(ui);
        if let Some(inspection) = &browser.inspection {
            let widest = (ui.available_width() - 300.0).max(280.0);
            let usual = (ui.available_width() * 0.38).clamp(300.0, 420.0);
            let panel = Panel::right("inspector").default_size(usual).size_range(280.0..=widest);
            panel
                .frame(Frame::new().fill(palette(ui).panel))
                .show(ui, |ui| self.inspector.ui(ui, scene, inspection));
            if !Modal::is_any_open(ui)
                && !egui::Popup::is_any_open(ui)
                && ui.input(|input| input.key_pressed(Key::Escape))
            {
                scene.run(BrowserCommand::Inspect(None));
            }
        }
        match &browser.failure {
            _ if !browser.rows.is_empty() => {
                caveats_ui(ui, scene, browser);
                self.table_ui(ui, scene, browser);
            }
            Some(failure) => trouble::failure_ui(ui, scene, failure),
            None if browser.is_loading() => loading(ui, "Reading messages"),
            None => {
                caveats_ui(ui, scene, browser);
                empty_ui(ui, scene, browser, topic);
            }
        }
    }

    fn table_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        let (area, now) = (ui.available_rect_before_wrap(), Zoned::now());
        let is_roomy = area.width() > 760.0;
        let time_title = format!("Time ({})", now.strftime("%Z"));
        let digits = browser
            .rows
            .iter()
            .map(|row| row.record.offset)
            .max()
            .map_or(1, |offset| format_count(offset).len());
        let key_width = if browser.rows.iter().take(200).all(|row| row.record.key.is_none()) {
            60.0
        } else {
            (area.width() * 0.16).clamp(76.0, 260.0)
        };
        let columns = [
            Column::fixed(&time_title, if is_roomy { 204.0 } else { 118.0 }),
            Column::number(if is_roomy { "Partition" } else { "Part." }, if is_roomy { 74.0 } else { 46.0 }),
            Column::number("Offset", 18.0 + 7.6 * digits.max(5) as f32),
            Column::fixed("Key", key_width).padded(),
            Column::wide("Value"),
        ];
        let inspected = browser.inspection.as_ref().map(|inspection| inspection.row.position());
        let selected =
            inspected.and_then(|position| browser.rows.iter().position(|row| row.position() == position));
        let stepped = arrow_step(ui, selected, browser.rows.len());
        let mut scroll_offset = self.place_to_hold(browser, selected.is_some());
        if self.unseen > 0 && !browser.is_top_cut && unseen_ui(ui, area, self.unseen) {
            scroll_offset = Some(0.0);
        }

        let table =
            Table { reveal_row: stepped, scroll_offset, ..Table::new("messages", &columns, ROW_HEIGHT) };
        let has_footer = browser.has_more();
        let output = table.show(ui, browser.rows.len() + usize::from(has_footer), |index, cells| {
            match browser.rows.get(index) {
                Some(row) => {
                    cells.select(selected == Some(index));
                    row_ui(cells, row, &now, is_roomy);
                }
                // Scrolling to the end is what loads the next page.
                None => cells.cell(|ui| {
                    if browser.failure.is_none() {
                        loading_dots(ui);
                        scene
                            .commands
                            .extend((!browser.is_loading()).then_some(BrowserCommand::LoadMore.into()));
                    }
                }),
            }
        });
        let is_held = selected.is_some() || output.scroll_offset > 0.0;
        if is_held != browser.is_held {
            scene.run(BrowserCommand::HoldRows(is_held));
        }
        self.drawn = (browser.reading, browser.top_shift, output.scroll_offset);
        self.unseen = self.unseen.min((output.scroll_offset / ROW_HEIGHT).round() as i64);
        if let Some(row) = output.clicked_row.or(stepped).and_then(|index| browser.rows.get(index)) {
            scene.run(BrowserCommand::Inspect(Some(row.clone())));
        }
    }

    /// The scroll offset that keeps what is being read in place while rows come and go above it.
    fn place_to_hold(&mut self, browser: &Browser, has_selection: bool) -> Option<f32> {
        let (reading, top_shift, offset) = self.drawn;
        let added = browser.top_shift - top_shift;
        if reading != browser.reading {
            return Some(0.0);
        }
        (added != 0 && (offset > 0.0 || has_selection)).then(|| {
            self.unseen += added.max(0);
            (offset + added as f32 * ROW_HEIGHT).max(0.0)
        })
    }
}

/// Returns whether it was clicked.
fn unseen_ui(ui: &Ui, list: egui::Rect, count: i64) -> bool {
    let label = format!("{} newer", format_count(count));
    let area =
        Area::new(Id::unique("unseen")).accessible_name("Newer messages").pivot(egui::Align2::RIGHT_TOP);
    area.fixed_pos(list.right_top() + vec2(-10.0, 5.0))
        .show(ui, |ui| Button::new(&label).icon(Icon::ArrowUp).small().pressed(true).clicked(ui))
        .inner
}

fn row_ui(cells: &mut Cells<'_, '_, '_>, row: &Row, now: &Zoned, is_roomy: bool) {
    let quiet = |ui: &mut Ui, text: String| text::styled(ui, text, fonts::mono(), palette(ui).subdued);
    let zone = now.time_zone();
    let day = row
        .record
        .timestamp
        .and_then(|ms| Timestamp::from_millisecond(ms).ok())
        .map(|moment| zone.to_datetime(moment).date());
    let pattern = match day {
        _ if is_roomy => "%Y-%m-%d %H:%M:%S%.3f",
        Some(day) if day == now.date() => "%H:%M:%S%.3f",
        Some(day) if day.year() == now.year() => "%b %d %H:%M",
        _ => "%Y-%m-%d",
    };
    cells.cell(|ui| quiet(ui, format_time(row.record.timestamp, zone, pattern)));
    cells.cell(|ui| quiet(ui, row.record.partition.to_string()));
    cells.cell(|ui| quiet(ui, format_count(row.record.offset)));
    cells.cell(|ui| payload::preview_ui(ui, &row.key, palette(ui).strong));
    cells.cell(|ui| payload::preview_ui(ui, &row.value, palette(ui).text));
}

fn format_time(timestamp: Option<i64>, zone: &TimeZone, pattern: &str) -> String {
    match timestamp.map(|ms| (ms, Timestamp::from_millisecond(ms))) {
        Some((_, Ok(moment))) => moment.to_zoned(zone.clone()).strftime(pattern).to_string(),
        Some((ms, Err(_))) => format!("{ms} ms"),
        None => "no time".to_owned(),
    }
}

/// Says so whenever the list is not all that was asked for.
fn caveats_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
    let reload = BrowserCommand::Browse(browser.query);
    let (tone, message, action, command) = match (&browser.failure, browser.missing_partitions()) {
        (Some(failure), _) => (Tone::Error, failure.message.clone(), "Try again", reload),
        (None, []) if browser.is_top_cut && browser.query.start == Start::Newest => {
            let message =
                "The list is full, so Live has paused to keep your place. There are newer messages.";
            (Tone::Neutral, message.to_owned(), "Go to the newest", BrowserCommand::SetLive(true))
        }
        (None, []) if browser.is_top_cut => (
            Tone::Neutral,
            "The first rows have left the list to make room.".to_owned(),
            "Back to the start",
            reload,
        ),
        (None, []) => return,
        (None, missing) => {
            let numbers: Vec<String> = missing.iter().map(i32::to_string).collect();
            let message =
                format!("Messages are missing from partitions that did not answer: {}.", numbers.join(", "));
            return band(ui, 8, |ui| alert(ui, Tone::Warning, &message));
        }
    };
    band(ui, 8, |ui| {
        alert_with(ui, tone, &message, |ui| {
            if Button::new(action).small().clicked(ui) {
                scene.run(command);
            }
        });
    });
}

fn empty_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, topic: &Topic) {
    let everything = Query { start: Start::Newest, partition: None };
    if browser.query != everything && topic.message_count() != Some(0) {
        let explanation = match browser.query.start {
            Start::Offset(_) => "No message has this offset or a later one.",
            Start::Time(_) => "No message is from this time or later.",
            Start::Newest | Start::Oldest => "This partition has no messages.",
        };
        if Placeholder::new(Icon::SearchX, "Nothing here", explanation)
            .show(ui, [Button::new("Show the newest")])
            .is_some()
        {
            scene.run(BrowserCommand::Browse(everything));
        }
        return;
    }
    let explanation = match browser.is_tailing() {
        true => "Messages appear here as soon as a program sends them.",
        false => "Turn on Live to see messages as they arrive.",
    };
    if Placeholder::new(Icon::Inbox, "No messages", explanation)
        .show(ui, [Button::new("Send the first one…")])
        .is_some()
    {
        scene.open(SendMessage::new(ui, topic));
    }
}

/// Under the header of every page: the topics that are open.
pub fn tabs_ui(_: &mut Ui, _: &mut Scene<'_>) {}

/// Rows of a topic's menu.
pub fn topic_actions_ui(_: &mut Ui, _: &mut Scene<'_>, _: &Topic) {}

/// For the command palette.
pub fn actions(_: &crate::console::Console) -> Vec<super::sandbox::Action> {
    Vec::new()
}
