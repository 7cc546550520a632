//! The changes made from this computer, newest first.

use egui::Ui;

use super::header;
use super::list::Finder;
use crate::configs::units::count_of;
use crate::console::forms::values::readable;
use crate::console::{Change, ConfigRecord};
use crate::ui::dialogs::SaveConfigs;
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Button, Column, Icon, Placeholder, Table, Tone, badge, checkbox, loading, text};

const UNCONFIRMED: &str =
    "This change is still under way, or it was cut short. Some or all of it may have been made.";

#[derive(Default)]
pub struct HistoryTable {
    finder: Finder,
    shows_all_clusters: bool,
}

impl HistoryTable {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        header::ui(ui, scene, |ui, _| {
            self.finder.input_ui(ui, "Filter changes");
            checkbox(ui, &mut self.shows_all_clusters, "All clusters");
        });
        let Some(history) = &console.history else { return loading(ui, "Reading the history") };
        let mut shown: Vec<&Change> = history
            .changes
            .iter()
            .rev()
            .filter(|change| self.shows_all_clusters || console.was_made_here(change))
            .collect();
        let (total, words) = (shown.len(), self.finder.words());
        if total == 0 {
            let explanation = "What you change here, in the window or with the command line, is listed on this page. Config changes can be undone from it.";
            Placeholder::new(Icon::History, "No changes yet", explanation).show(ui, []);
            return;
        }
        shown.retain(|change| {
            words.iter().all(|word| {
                format!("{} {}", change.summary, details(change, usize::MAX)).to_lowercase().contains(word)
            })
        });
        if shown.is_empty() {
            return self.finder.no_match_ui(ui, total, "change");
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
                    let details = details(change, 6) + particulars;
                    ui.scope(|ui| {
                        ui.set_max_width(ui.available_width() / if details.is_empty() { 1.0 } else { 2.0 });
                        text::name(ui, what, fonts::body(), palette(ui).strong);
                    });
                    text::subdued(ui, details);
                });
                cells.cell(|ui| {
                    let elsewhere =
                        (!console.was_made_here(change)).then_some("Open that cluster to undo it");
                    if change.configs.iter().any(|record| !record.is_secret)
                        && Button::new("Undo…")
                            .icon(Icon::Undo2)
                            .small()
                            .unless(elsewhere.or(console.write_obstacle()))
                            .clicked(ui)
                    {
                        scene.open(SaveConfigs::proposing("Undo a change to", change.undoing()));
                    }
                });
            },
        );
    }
}

fn details(change: &Change, records_max: usize) -> String {
    let is_of_many = change.configs.iter().any(|record| record.resource != change.configs[0].resource);
    let describe = |record: &ConfigRecord| {
        let [before, after] = [&record.before, &record.after].map(|value| {
            value.as_ref().map_or_else(|| "inherited".to_owned(), |value| readable(&record.name, value))
        });
        let owner = if is_of_many { format!("{} ", record.resource) } else { String::new() };
        if record.is_secret {
            format!("{owner}{}: a secret", record.name)
        } else {
            format!("{owner}{}: {before} to {after}", record.name)
        }
    };
    let mut parts: Vec<String> = change.configs.iter().take(records_max).map(describe).collect();
    parts.extend(
        (change.configs.len() > records_max).then(|| count_of(change.configs.len() - records_max, "other")),
    );
    parts.join("; ")
}
