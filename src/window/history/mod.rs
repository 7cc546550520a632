//! The changes made from this computer, newest first.

mod undo;

use std::cell::RefCell;
use std::sync::Arc;

use egui::Ui;

use crate::client::configs::describe_records;
use crate::client::history::{History, HistoryEntry};
use crate::client::kafka::Cluster;
use crate::client::messages::refusal;
use crate::client::undo::UNDOABLE;
use crate::window::configs::SaveConfigsDialog;
use crate::window::console::{Console, Location, Pace, Remote, Scene, Section, SectionInfo, Watched};
use crate::window::page::PlannedDialog;
use crate::window::page::{ListState, header};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Column, Icon, Placeholder, Table, Tone, alert, badge, band, checkbox, loading, row, text,
};
use undo::UndoForm;

const ROW_HEIGHT: f32 = 46.0;

const UNCONFIRMED: &str =
    "This change is still running, or it was interrupted. Some or all of it may have been made.";

#[derive(Default)]
pub struct HistorySection {
    history: Watched<Remote<Arc<History>>>,
    table: RefCell<HistoryTable>,
}

impl Section for HistorySection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "history", title: "History", icon: Icon::History, location: Location::Cluster }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let home = scene.console.home.clone();
        let read = move |_: &Cluster| History::read(&home).map(Arc::new).map_err(refusal);
        let history = self.history.fetch(scene.console, (), Pace::WithListing, read);
        self.table.borrow_mut().ui(ui, scene, &history);
    }
}

fn was_made_here(console: &Console, entry: &HistoryEntry) -> bool {
    let here = console.client().zip(console.listing());
    here.is_some_and(|(cluster, listing)| entry.was_made_on(&cluster, listing.cluster_id.as_deref()))
}

fn open_undo(scene: &mut Scene<'_>, entry: &HistoryEntry) {
    if !entry.undo.is_only_of_configs() || !entry.undo.lasting.is_empty() {
        scene.open(PlannedDialog::new(UndoForm(entry.clone())));
    } else {
        scene.open(SaveConfigsDialog::undoing(entry));
    }
}

/// `undone_by` is the entry that undid this one.
fn change_ui(
    ui: &mut Ui,
    console: &Console,
    history: &History,
    entry: &HistoryEntry,
    undone_by: Option<&HistoryEntry>,
) {
    let p = palette(ui);
    let (what, particulars) = entry.summary.split_once(": ").unwrap_or((&entry.summary, ""));
    let details = describe_records(&entry.undo.configs, 6) + particulars;
    let lines = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.add_space((ROW_HEIGHT - if details.is_empty() { 20.0 } else { 38.0 }) / 2.0);
        row(ui, 20.0, |ui| {
            if entry.is_unconfirmed {
                badge(ui, Tone::Warning, "Unconfirmed").on_hover_text(UNCONFIRMED);
            }
            if let Some(id) = entry.undoes {
                badge(ui, Tone::Accent, "Undo").on_hover_ui(|ui| {
                    let original = history.changes.iter().find(|original| original.id == id);
                    let time = original.map(|original| console.format_time(original.time_ms));
                    text::body(
                        ui,
                        time.map_or("This undid a change that is no longer listed".to_owned(), |time| {
                            format!("This undid the change of {time}")
                        }),
                    );
                });
            }
            if let Some(undo) = undone_by {
                badge(ui, Tone::Neutral, "Undone").on_hover_text(console.format_time(undo.time_ms));
            }
            text::name(ui, what, fonts::body(), if undone_by.is_some() { p.subdued } else { p.strong });
        });
        if !details.is_empty() {
            row(ui, 18.0, |ui| text::note(ui, &details));
        }
    };
    ui.vertical(lines);
}

#[derive(Default)]
struct HistoryTable {
    list_state: ListState,
    shows_all_clusters: bool,
}

impl HistoryTable {
    fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, remote: &Remote<Arc<History>>) {
        let console = scene.console;
        header::ui(ui, scene, |ui, _| {
            self.list_state.input_ui(ui, "Filter changes");
            checkbox(ui, &mut self.shows_all_clusters, "All clusters");
        });
        if let Some(failure) = &remote.failure {
            return band(ui, 12, |ui| alert(ui, Tone::Error, &failure.message));
        }
        let Some(history) = &remote.last else { return loading(ui, "Reading the history") };
        let mut shown: Vec<&HistoryEntry> = history
            .changes
            .iter()
            .rev()
            .filter(|change| self.shows_all_clusters || was_made_here(console, change))
            .collect();
        let (total, words) = (shown.len(), self.list_state.words());
        if total == 0 {
            let explanation = &format!(
                "Changes that you make to this cluster, in the window or on the command line, are listed here. {UNDOABLE}"
            );
            Placeholder::new(Icon::History, "No changes yet", explanation).show(ui, []);
            return;
        }
        shown.retain(|change| {
            words.iter().all(|word| {
                format!("{} {}", change.summary, describe_records(&change.undo.configs, usize::MAX))
                    .to_lowercase()
                    .contains(word)
            })
        });
        if shown.is_empty() {
            return self.list_state.no_match_ui(ui, total, "change");
        }

        let mut columns =
            vec![Column::fixed("When", 200.0), Column::wide("Change"), Column::fixed("", 104.0)];
        if self.shows_all_clusters {
            columns.insert(1, Column::fixed("Cluster", 130.0));
        }
        let undone = history.undone();
        Table { is_clickable: false, ..Table::new("history", &columns, ROW_HEIGHT) }.show(
            ui,
            shown.len(),
            |index, cells| {
                let change = shown[index];
                cells.cell(|ui| text::subdued(ui, console.format_time(change.time_ms)));
                if self.shows_all_clusters {
                    cells.cell(|ui| text::name(ui, &change.cluster, fonts::body(), palette(ui).text));
                }
                cells.cell(|ui| change_ui(ui, console, history, change, undone.get(&change.id).copied()));
                cells.cell(|ui| {
                    let elsewhere = (!was_made_here(console, change))
                        .then_some("To undo this change, open the cluster where it was made");
                    let (label, icon) = if change.undoes.is_some() {
                        ("Redo…", Icon::Redo2)
                    } else {
                        ("Undo…", Icon::Undo2)
                    };
                    if change.undo.is_possible()
                        && !undone.contains_key(&change.id)
                        && Button::new(label)
                            .icon(icon)
                            .small()
                            .disabled_reason(elsewhere.or(console.read_only_reason()))
                            .clicked(ui)
                    {
                        open_undo(scene, change);
                    }
                });
            },
        );
    }
}
