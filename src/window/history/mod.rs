//! The changes made from this computer, newest first.

mod undo;

use std::cell::RefCell;
use std::sync::Arc;

use egui::Ui;

use crate::client::configs::{Proposal, describe_records};
use crate::client::history::{History, HistoryEntry, Undo};
use crate::client::kafka::Cluster;
use crate::client::messages::refusal;
use crate::window::configs::SaveConfigsDialog;
use crate::window::console::{Console, Location, Pace, Remote, Scene, Section, SectionInfo, Watched};
use crate::window::page::{ListState, header};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Column, Icon, Placeholder, Table, Tone, alert, badge, band, checkbox, loading, text,
};
use undo::UndoDialog;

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

fn open_undo(scene: &mut Scene<'_>, undo: &Undo) {
    if undo.configs.is_empty() {
        scene.open(UndoDialog::new(scene.console, undo));
    } else {
        scene.open(SaveConfigsDialog::proposing("Undo a change to", Proposal::undoing(&undo.configs)));
    }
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
            let explanation = "Changes that you make to this cluster, in the window or on the command line, are listed here. You can undo config changes, offset resets, ACL changes and a schema registry's level and mode.";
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

        let mut columns = vec![Column::fixed("When", 200.0), Column::wide("Change"), Column::fixed("", 96.0)];
        if self.shows_all_clusters {
            columns.insert(1, Column::fixed("Cluster", 130.0));
        }
        Table { is_clickable: false, ..Table::new("history", &columns, 36.0) }.show(
            ui,
            shown.len(),
            |row, cells| {
                let change = shown[row];

                cells.cell(|ui| text::subdued(ui, console.format_time(change.time_ms)));
                if self.shows_all_clusters {
                    cells.cell(|ui| text::body(ui, &change.cluster));
                }
                let (what, particulars) = change.summary.split_once(": ").unwrap_or((&change.summary, ""));
                cells.cell(|ui| {
                    if change.is_unconfirmed {
                        badge(ui, Tone::Warning, "Unconfirmed").on_hover_text(UNCONFIRMED);
                    }
                    let details = describe_records(&change.undo.configs, 6) + particulars;
                    ui.scope(|ui| {
                        ui.set_max_width(ui.available_width() / if details.is_empty() { 1.0 } else { 2.0 });
                        text::name(ui, what, fonts::body(), palette(ui).strong);
                    });
                    text::subdued(ui, details);
                });
                cells.cell(|ui| {
                    let elsewhere = (!was_made_here(console, change))
                        .then_some("To undo this change, open the cluster where it was made");
                    if change.undo.is_possible()
                        && Button::new("Undo…")
                            .icon(Icon::Undo2)
                            .small()
                            .disabled_reason(elsewhere.or(console.read_only_reason()))
                            .clicked(ui)
                    {
                        open_undo(scene, &change.undo);
                    }
                });
            },
        );
    }
}
