//! Two whole clusters side by side.

use std::sync::Arc;

use egui::{Context, Ui};

use super::Parts;
use super::apply::ApplyForm;
use crate::client::cluster_file::{ClusterFile, Difference};
use crate::common::units::count_of;
use crate::window::console::{Answer, ClusterKey, Console, Dialog, Flow, Scene};
use crate::window::page::PlannedDialog;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Column, DialogResult, Input, Modal, Table, Tone, alert, from_right, row, select, text, waiting_ui,
};

pub struct CompareClusters {
    others: Vec<(ClusterKey, String)>,
    /// No cluster is asked before it has been chosen.
    chosen: Option<usize>,
    parts: Parts,
    filter: String,
    /// With the choices that it is for.
    compared: Option<((usize, Parts), Answer<Comparison>)>,
}

struct Comparison {
    theirs: Arc<ClusterFile>,
    rows: Vec<[String; 3]>,
}

impl CompareClusters {
    pub fn new(console: &Console) -> Self {
        let others =
            console.cluster_choices().into_iter().filter(|(key, _)| *key != console.cluster_key).collect();
        Self { others, chosen: None, parts: Parts::default(), filter: String::new(), compared: None }
    }

    fn answer(&mut self, console: &Console) -> Option<Answer<Comparison>> {
        let (choices, parts) = ((self.chosen?, self.parts), self.parts.chosen());
        self.compared.take_if(|(asked, _)| *asked != choices);
        let ask = || {
            let open_other = console.opener(self.others[choices.0].0);
            console.ask(console.cluster_key, move |cluster, _| {
                let (ours, theirs) =
                    (ClusterFile::of(cluster, &parts)?, Arc::new(ClusterFile::of(&*open_other()?, &parts)?));
                Ok(Comparison {
                    rows: ours.differences(&theirs).iter().map(Difference::texts).collect(),
                    theirs,
                })
            })
        };
        Some(self.compared.get_or_insert_with(|| (choices, ask())).1.clone())
    }

    fn choice_ui(&mut self, ui: &mut Ui) {
        row(ui, CONTROL_HEIGHT, |ui| {
            let label = |index: usize| {
                index.checked_sub(1).map_or("Choose a cluster".to_owned(), |at| self.others[at].1.clone())
            };
            if let Some(index) = select(
                ui,
                "Other cluster",
                240.0,
                self.chosen.map_or(0, |at| at + 1),
                self.others.len() + 1,
                label,
            ) {
                self.chosen = index.checked_sub(1);
            }
            ui.add_space(8.0);
            self.parts.ui(ui);
        });
    }

    fn table_ui(&mut self, ui: &mut Ui, rows: &[[String; 3]], names: [&str; 2]) {
        if rows.is_empty() {
            return alert(
                ui,
                Tone::Success,
                "The clusters do not differ. What is set in the brokers' own files was not compared.",
            );
        }
        row(ui, CONTROL_HEIGHT, |ui| {
            text::strong(ui, count_of(rows.len(), "difference"));
            from_right(ui, |ui| {
                Input::search(ui, "Filter differences", &mut self.filter).width(200.0).show(ui)
            });
        });
        let part = self.filter.trim().to_lowercase();
        let shown = Vec::from_iter(rows.iter().filter(|[what, ..]| what.to_lowercase().contains(&part)));
        let columns = [Column::wide("What"), Column::fixed(names[0], 160.0), Column::fixed(names[1], 160.0)];
        ui.allocate_ui(egui::vec2(ui.available_width(), 34.0 + 28.0 * rows.len().min(10) as f32), |ui| {
            Table { is_clickable: false, ..Table::new("differences", &columns, 28.0) }.show(
                ui,
                shown.len(),
                |row, cells| {
                    let [what, ours, theirs] = shown[row];
                    cells.cell(|ui| text::name(ui, what, fonts::body(), palette(ui).strong));
                    for value in [ours, theirs] {
                        cells.cell(|ui| {
                            if ["missing", "not set"].contains(&value.as_str()) {
                                text::note(ui, value)
                            } else {
                                text::mono(ui, value)
                            }
                        });
                    }
                },
            );
        });
    }
}

impl Dialog for CompareClusters {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, answer) = (scene.console, self.answer(scene.console));
        let (here, there) =
            (console.cluster_name(), self.chosen.map_or("", |at| console.name_of(self.others[at].0)));
        let comparison =
            answer.as_ref().and_then(Answer::value).filter(|comparison| !comparison.rows.is_empty());
        let (title, label) = (format!("Compare {here}"), format!("Make {here} match…"));
        let submit = Button::new(&label).disabled_reason(console.read_only_reason());
        let modal = Modal {
            width: 860.0,
            dismiss: "Close",
            can_submit: comparison.is_some(),
            ..Modal::new(&title, submit)
        };
        let body = |ui: &mut Ui| {
            self.choice_ui(ui);
            match answer.as_ref().map(Answer::get) {
                None => drop(text::subdued(
                    ui,
                    "This compares topics with their partitions, replication factors and overrides, and the cluster configs, ACLs and quotas.",
                )),
                Some(None) => waiting_ui(ui, "Reading both clusters"),
                Some(Some(Err(failure))) => alert(ui, Tone::Error, &failure.message),
                Some(Some(Ok(comparison))) => self.table_ui(ui, &comparison.rows, [here, there]),
            }
        };
        let result = modal.show(ctx, body, None::<fn(&mut Ui)>);
        let Some(comparison) = comparison.filter(|_| result == DialogResult::Submit) else {
            return result.into();
        };
        scene.open(PlannedDialog::new(ApplyForm::new(
            console,
            Some((there.to_owned(), comparison.theirs.clone())),
        )));
        Flow::Close
    }
}
