//! The right-click menus of the list's rows and headings.

use std::sync::Arc;

use egui::Ui;

use super::browsers::{Browser, BrowserCommand};
use super::columns::ColumnKind;
use super::dead_letters::open_resend;
use super::dialogs::ExportMessages;
use super::list::as_json_lines;
use super::sorting::Sorting;
use super::value_menu::{self, ChosenValue};
use crate::client::kafka::{Span, Start};
use crate::client::messages::{Query, Row, View};
use crate::common::limits::COPY_BYTES_MAX;
use crate::common::units::count_of;
use crate::window::console::Scene;
use crate::window::widgets::{Icon, ListRow, divider_ui};

pub const TOO_LARGE_TO_COPY: &str = "The selection is too large for the clipboard. Export it instead.";

pub enum Clicked {
    Heading(ColumnKind),
    Cell {
        row: Arc<Row>,
        value: Option<ChosenValue>,
        /// The selected rows if the clicked row is among them, and otherwise just that row.
        rows: Vec<Arc<Row>>,
    },
}

pub fn ui(
    ui: &mut Ui,
    scene: &mut Scene<'_>,
    browser: &Browser,
    clicked: &Clicked,
    sorting: &mut Option<Sorting>,
) {
    match clicked {
        Clicked::Heading(column) => {
            sort_ui(ui, column, sorting);
            if let Some(property) = column.property() {
                value_menu::rows_ui(ui, scene, browser, &ChosenValue::of_heading(property), None);
            }
        }
        Clicked::Cell { row, value, rows } => {
            if let Some(value) = value {
                value_menu::rows_ui(ui, scene, browser, value, Some(row));
                divider_ui(ui);
            }
            surroundings_ui(ui, scene, browser, row);
            divider_ui(ui);
            messages_ui(ui, scene, browser, rows);
        }
    }
}

fn sort_ui(ui: &mut Ui, column: &ColumnKind, sorting: &mut Option<Sorting>) {
    for (label, icon, is_descending) in [
        ("Sort ascending", Icon::ArrowUpNarrowWide, false),
        ("Sort descending", Icon::ArrowDownWideNarrow, true),
    ] {
        let offered = Some(Sorting { column: column.clone(), is_descending });
        if ListRow::new(label).icon(icon).selected(*sorting == offered).show(ui).clicked() {
            *sorting = offered;
        }
    }
    if sorting.is_some() && ListRow::new("Stop sorting").icon(Icon::X).show(ui).clicked() {
        *sorting = None;
    }
}

fn surroundings_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, row: &Row) {
    let (record, shows_uncommitted) = (&row.record, browser.query.span.shows_uncommitted);
    let whole = Span { shows_uncommitted, ..Span::default() };
    if let Some(key) = &record.key
        && ListRow::new("Show this key's history").icon(Icon::GitCommitVertical).show(ui).clicked()
    {
        let view = View::History(key.clone());
        scene.run(BrowserCommand::Browse(Query { span: whole.clone(), view, ..Query::default() }));
    }
    if ListRow::new("Read the partition from here").icon(Icon::ArrowDownToLine).show(ui).clicked() {
        let span = Span { start: Start::Offset(record.offset), partitions: vec![record.partition], ..whole };
        scene.run(BrowserCommand::Browse(Query { span, ..Query::default() }));
    }
}

fn messages_ui(ui: &mut Ui, scene: &mut Scene<'_>, browser: &Browser, rows: &[Arc<Row>]) {
    let these = if rows.len() == 1 { "the message".to_owned() } else { count_of(rows.len(), "message") };
    let is_too_much = rows.iter().map(|row| row.memory_bytes()).sum::<usize>() > COPY_BYTES_MAX;
    let label = format!("Copy {these} as JSON");
    let copy =
        ListRow::new(&label).icon(Icon::Copy).disabled_reason(is_too_much.then_some(TOO_LARGE_TO_COPY));
    if copy.show(ui).clicked() {
        ui.copy_text(as_json_lines(&browser.topic, rows));
    }
    if ListRow::new(&format!("Export {these}…")).icon(Icon::Download).show(ui).clicked() {
        scene.open(ExportMessages::new(scene.console, &browser.topic, rows.to_vec()).of_selection());
    }
    let label = format!("Send {these} again…");
    let send = ListRow::new(&label).icon(Icon::Forward).disabled_reason(scene.console.read_only_reason());
    if send.show(ui).clicked() {
        open_resend(scene, browser, rows.to_vec());
    }
}
