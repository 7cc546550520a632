//! The table of messages. It keeps its scroll position while rows are added and removed.

use std::collections::HashSet;
use std::sync::Arc;

use egui::{Area, Id, Key, Modifiers, Ui, vec2};

use super::browsers::{Browser, BrowserCommand, End};
use super::columns::{ColumnKind, Layout};
use super::dead_letters::open_resend;
use super::dialogs::ExportMessages;
use super::row_menu::{self, Clicked, TOO_LARGE_TO_COPY};
use super::sorting::{SortedRows, Sorting};
use super::status::footer_ui;
use super::value_menu::{ChosenValue, PointerMenu};
use crate::client::kafka::Start;
use crate::client::messages::{LineWriter, Row};
use crate::common::limits::COPY_BYTES_MAX;
use crate::common::units::{count_of, format_count};
use crate::window::console::Scene;
use crate::window::theme::palette;
use crate::window::widgets::{
    Button, Icon, Modal, Sort, Table, arrow_step, band, from_left, from_right, loading_dots, row, rule, text,
};

const ROW_HEIGHT: f32 = 26.0;

#[derive(Default)]
pub struct List {
    /// The browser's `generation` and `top_shift` when it was last drawn, and the scroll offset.
    drawn: (uuid::Uuid, i64, f32),
    /// Rows that have come in above those in view.
    unseen: i64,
    /// Rows picked with Ctrl or Shift. Empty while only the inspected one is selected.
    picked: HashSet<(i32, i64)>,
    /// `None` is the order in which the rows were read.
    sorting: Option<Sorting>,
    shown: SortedRows,
    menu: PointerMenu<Clicked>,
}

impl List {
    pub fn selected_rows(&self, browser: &Browser) -> Vec<Arc<Row>> {
        if self.picked.is_empty() {
            browser.inspection.iter().map(|inspection| inspection.row.clone()).collect()
        } else {
            browser.rows.iter().filter(|row| self.picked.contains(&row.position())).cloned().collect()
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        if self.drawn.0 != browser.generation {
            self.picked.clear();
        }
        self.handle_selection_keys(ui, browser);
        if self.sorting.is_some() {
            self.sorted_ui(ui, scene, browser);
        }
        if !self.picked.is_empty() {
            self.picked_ui(ui, scene, browser);
        } else if browser.scan.is_none() && browser.has_more(End::Top) && !browser.is_paused_for_room {
            above_ui(ui, scene, browser);
        }
        let area = ui.available_rect_before_wrap();
        let mut layout = Layout::new(scene.console, browser, area.width());
        if let Some(sorting) = &self.sorting {
            layout.make_room_for_arrow(&sorting.column);
        }
        let columns = layout.columns();
        let is_reordered = self.shown.update(browser, self.sorting.as_ref());

        let inspected = browser.inspection.as_ref().and_then(|inspection| {
            self.shown.rows.iter().position(|row| row.position() == inspection.row.position())
        });
        let stepped = arrow_step(ui, inspected, browser.rows.len());
        let mut scroll_offset = self.anchored_scroll_offset(browser, inspected.is_some());
        if is_reordered || self.unseen > 0 && browser.is_tailing() && unseen_ui(ui, area, self.unseen) {
            scroll_offset = Some(0.0);
        }
        // An offset past the last frame's end would count as overscroll, and spring back.
        ui.spacing_mut().scroll.kinetic.rubber_band = false;
        let name = browser.id.to_string();
        let drawn_sort = self.table_sort(&layout);
        let mut sort = drawn_sort;
        let table = Table {
            reveal_row: stepped,
            scroll_offset,
            sort: Some(&mut sort),
            ..Table::new(&name, &columns, ROW_HEIGHT)
        };
        // A new page would land all over a sorted list, so there the user has to ask for it.
        let has_footer = browser.scan.is_none() && self.sorting.is_none() && browser.has_more(End::Bottom);
        let output = table.show(ui, browser.rows.len() + usize::from(has_footer), |index, cells| {
            match self.shown.rows.get(index) {
                Some(row) => {
                    cells.select(if self.picked.is_empty() {
                        inspected == Some(index)
                    } else {
                        self.picked.contains(&row.position())
                    });
                    layout.row_ui(cells, row, browser.is_held_back(row));
                }
                // Scrolling to the end is what loads the next page.
                None => cells.cell(|ui| {
                    if browser.failure.is_none() && !browser.is_stopped {
                        loading_dots(ui);
                        if !browser.is_loading() {
                            scene.run(BrowserCommand::LoadMore(End::Bottom));
                        }
                    }
                }),
            }
        });
        let is_held = inspected.is_some() || output.scroll_offset > 0.0 || !self.picked.is_empty();
        if is_held != browser.is_held {
            scene.run(BrowserCommand::HoldRows(is_held));
        }
        self.drawn = (browser.generation, browser.top_shift, output.scroll_offset);
        self.unseen = self.unseen.min((output.scroll_offset / ROW_HEIGHT).round() as i64);
        if let Some(index) = output.clicked_row.or(stepped).filter(|index| *index < browser.rows.len()) {
            self.pick(ui.input(|input| input.modifiers), scene, index, inspected);
        }
        if sort != drawn_sort {
            let column = layout.kind_at(sort.column).cloned();
            self.sorting = column.map(|column| Sorting { column, is_descending: sort.is_descending });
        }
        if let Some((index, column)) = output.right_clicked
            && let Some(clicked) =
                layout.kind_at(column).and_then(|column| self.clicked(browser, index, column))
        {
            self.menu.open(ui, clicked);
        }
        self.menu.show(ui, "Actions for the list", |ui, clicked| {
            row_menu::ui(ui, scene, browser, clicked, &mut self.sorting)
        });
    }

    /// While the rows are unsorted, it names no column.
    fn table_sort(&self, layout: &Layout<'_>) -> Sort {
        let sorting = self.sorting.as_ref();
        Sort {
            column: sorting.and_then(|sorting| layout.index_of(&sorting.column)).unwrap_or(usize::MAX),
            is_descending: sorting.is_some_and(|sorting| sorting.is_descending),
        }
    }

    fn clicked(&self, browser: &Browser, index: Option<usize>, column: &ColumnKind) -> Option<Clicked> {
        let Some(index) = index else { return Some(Clicked::Heading(column.clone())) };
        let row = self.shown.rows.get(index)?.clone();
        let rows = if self.picked.contains(&row.position()) {
            self.selected_rows(browser)
        } else {
            vec![row.clone()]
        };
        let value = column.property().map(|property| ChosenValue::in_row(property, &row));
        Some(Clicked::Cell { row, value, rows })
    }

    fn handle_selection_keys(&mut self, ui: &Ui, browser: &Browser) {
        if Modal::is_any_open(ui) || egui::Popup::is_any_open(ui) || ui.text_edit_focused() {
            return;
        }
        if ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::A)) {
            self.picked = browser.rows.iter().map(|row| row.position()).collect();
        } else if ui.input(|input| input.key_pressed(Key::Escape)) {
            self.picked.clear();
        }
    }

    fn pick(&mut self, held: Modifiers, scene: &mut Scene<'_>, index: usize, inspected: Option<usize>) {
        let position = |index: usize| self.shown.rows[index].position();
        match inspected {
            Some(anchor) if held.shift => {
                self.picked = (anchor.min(index)..=anchor.max(index)).map(position).collect()
            }
            _ if held.command => {
                let first = inspected.filter(|_| self.picked.is_empty());
                self.picked.extend(first.map(position));
                if !self.picked.remove(&position(index)) {
                    self.picked.insert(position(index));
                }
            }
            _ => {
                self.picked.clear();
                scene.run(BrowserCommand::Inspect(Some(self.shown.rows[index].clone())));
            }
        }
    }

    /// Says that the order covers only what is loaded, because the top row looks like the topic's greatest.
    fn sorted_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        let is_partial = browser.has_more(End::Top) || browser.has_more(End::Bottom);
        let line = |ui: &mut Ui| {
            if Button::new("Stop sorting").small().clicked(ui) {
                self.sorting = None;
            }
            if browser.scan.is_none()
                && browser.has_more(End::Bottom)
                && Button::new("Load more").small().enabled(!browser.is_loading()).clicked(ui)
            {
                scene.run(BrowserCommand::LoadMore(End::Bottom));
            }
            let rows = count_of(browser.rows.len(), if is_partial { "loaded message" } else { "message" });
            from_left(ui, |ui| {
                text::note(ui, format!("Sorted {}{rows}", if is_partial { "only the " } else { "" }))
            });
        };
        footer_ui(ui, "sorted", line);
    }

    fn picked_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
        let line = |ui: &mut Ui| {
            text::body(ui, format!("{} selected", format_count(self.picked.len())));
            from_right(ui, |ui| {
                if Button::icon_only(Icon::X, "Clear the selection").small().clicked(ui) {
                    self.picked.clear();
                }
                if Button::new("Send selected again…")
                    .icon(Icon::Forward)
                    .small()
                    .disabled_reason(scene.console.read_only_reason())
                    .clicked(ui)
                {
                    open_resend(scene, browser, self.selected_rows(browser));
                }
                if Button::new("Export…").icon(Icon::Download).small().clicked(ui) {
                    scene.open(
                        ExportMessages::new(scene.console, &browser.topic, self.selected_rows(browser))
                            .of_selection(),
                    );
                }
                let picked = browser.rows.iter().filter(|row| self.picked.contains(&row.position()));
                let is_too_much = picked.map(|row| row.memory_bytes()).sum::<usize>() > COPY_BYTES_MAX;
                let disabled_reason = is_too_much.then_some(TOO_LARGE_TO_COPY);
                if Button::new("Copy").icon(Icon::Copy).small().disabled_reason(disabled_reason).clicked(ui) {
                    ui.copy_text(as_json_lines(&browser.topic, &self.selected_rows(browser)));
                }
            });
        };
        // At the bottom, so that the rows stay under the pointer.
        egui::Panel::bottom("picked")
            .resizable(false)
            .frame(egui::Frame::new().fill(palette(ui).raised))
            .show(ui, |ui| band(ui, 0, |ui| row(ui, 34.0, line)));
    }

    /// The scroll offset that keeps what is being read in place while rows come and go above it.
    fn anchored_scroll_offset(&mut self, browser: &Browser, has_selection: bool) -> Option<f32> {
        let (generation, top_shift, offset) = self.drawn;
        let added = browser.top_shift - top_shift;
        if generation != browser.generation {
            return Some(0.0);
        }
        if self.sorting.is_some() {
            return None;
        }
        // When the user loads a page, its nearest rows are scrolled into view.
        let peek = if browser.is_tailing() || browser.scan.is_some() || added < 0 { 0 } else { added.min(5) };
        (added != 0 && (offset > 0.0 || has_selection || peek > 0)).then(|| {
            self.unseen += added.max(0);
            (offset + (added - peek) as f32 * ROW_HEIGHT).max(0.0)
        })
    }
}

pub fn as_json_lines(topic: &str, rows: &[Arc<Row>]) -> String {
    let mut lines = Vec::new();
    for row in rows {
        LineWriter::new(topic, None).push(&mut lines, &row.record.borrowed());
    }
    String::from_utf8_lossy(&lines).into_owned()
}

fn above_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser) {
    let label = if browser.query.span.start == Start::Newest {
        "Load newer messages"
    } else {
        "Load earlier messages"
    };
    let button = Button::new(label).icon(Icon::ArrowUp).link().enabled(!browser.is_loading());
    if band(ui, 0, |ui| row(ui, 30.0, |ui| button.clicked(ui))) {
        scene.run(BrowserCommand::LoadMore(End::Top));
    }
    rule(ui);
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
