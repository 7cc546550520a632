//! Two topics' configs side by side, from one cluster or two.

use std::collections::BTreeSet;

use egui::{Context, Ui};

use super::{Dialog, Flow, SaveConfigs};
use crate::configs::Entry;
use crate::configs::units::count_of;
use crate::console::forms::values::readable;
use crate::console::forms::{ConfigDraft, Edit};
use crate::console::{Answer, ClusterKey, Listing, Proposal, Question, Resource};
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{
    Button, Column, Field, Input, Modal, Table, Tone, Verdict, alert, checkbox, loading_dots, row, select,
    text,
};

pub struct Compare {
    topic: String,
    ours: Option<Answer<Vec<Entry>>>,
    other_cluster: ClusterKey,
    other_topic: String,
    listing: Option<Answer<Listing>>,
    theirs: Option<(String, Answer<Vec<Entry>>)>,
    shows_all: bool,
    /// The keys whose other value is to be taken over.
    taken: BTreeSet<String>,
}

type Pair<'a> = (&'a str, [Option<&'a Entry>; 2]);

fn pairs<'a>(ours: &'a [Entry], theirs: &'a [Entry]) -> Vec<Pair<'a>> {
    let names: BTreeSet<&str> = ours.iter().chain(theirs).map(|entry| entry.name.as_str()).collect();
    names
        .into_iter()
        .map(|name| (name, [ours, theirs].map(|side| side.iter().find(|entry| entry.name == name))))
        .collect()
}

fn differs((_, [ours, theirs]): &Pair<'_>) -> bool {
    ours.map(|entry| &entry.value) != theirs.map(|entry| &entry.value)
}

impl Compare {
    pub fn new(cluster: ClusterKey, topic: &str) -> Self {
        Self {
            topic: topic.to_owned(),
            ours: None,
            other_cluster: cluster,
            other_topic: String::new(),
            listing: None,
            theirs: None,
            shows_all: false,
            taken: BTreeSet::new(),
        }
    }

    fn ask(&mut self, scene: &mut Scene<'_>) {
        let (here, there, name) = (scene.console.cluster_key, self.other_cluster, self.other_topic.trim());
        self.ours.get_or_insert_with(|| {
            scene.ask(|answer| Question::TopicConfigs(here, self.topic.clone(), answer))
        });
        let listing = self.listing.get_or_insert_with(|| scene.ask(|answer| Question::Topics(there, answer)));
        if self.theirs.take_if(|(asked, _)| asked != name).is_some() {
            self.taken.clear();
        }
        if self.theirs.is_none() && listing.value().is_some_and(|listing| listing.topic(name).is_some()) {
            self.theirs = Some((
                name.to_owned(),
                scene.ask(|answer| Question::TopicConfigs(there, name.to_owned(), answer)),
            ));
        }
    }

    fn choice_ui(&mut self, ui: &mut Ui, clusters: &[(ClusterKey, String)]) {
        ui.columns_const(|[left, right]| {
            let at = clusters.iter().position(|(key, _)| *key == self.other_cluster).unwrap_or(0);
            let label = |index: usize| clusters[index].1.clone();
            if let Some(index) = Field::default().show(left, "Other cluster", |ui| {
                select(ui, "Other cluster", ui.available_width(), at, clusters.len(), label)
            }) {
                (self.other_cluster, self.listing, self.theirs) = (clusters[index].0, None, None);
                self.taken.clear();
                if self.other_topic.is_empty() {
                    self.other_topic.clone_from(&self.topic);
                }
            }
            let is_awaited = self.other_topic.is_empty()
                && !egui::Popup::is_any_open(right)
                && right.memory(|memory| memory.focused().is_none());
            let input = Input::new("Other topic", &mut self.other_topic)
                .placeholder("Type part of its name")
                .focus_if(is_awaited);
            Field::default().input(right, input);
        });
        let Some(listing) = self.listing.as_ref().and_then(Answer::value).filter(|_| self.theirs.is_none())
        else {
            return;
        };
        let part = self.other_topic.trim().to_lowercase();
        let mut offered = listing
            .topics
            .iter()
            .filter(|topic| !topic.is_internal && topic.name.to_lowercase().contains(&part))
            .take(12)
            .peekable();
        if offered.peek().is_none() {
            text::subdued(ui, "That cluster has no such topic.");
        }
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = egui::vec2(6.0, 6.0);
            offered
                .filter(|topic| Button::new(&topic.name).small().clicked(ui))
                .last()
                .into_iter()
                .for_each(|topic| self.other_topic.clone_from(&topic.name));
        });
    }

    fn table_ui(&mut self, ui: &mut Ui, mut pairs: Vec<Pair<'_>>, titles: &[String; 2], can_write: bool) {
        let count = pairs.iter().filter(|pair| differs(pair)).count();
        row(ui, 20.0, |ui| {
            text::strong(
                ui,
                if count == 0 { "Every value is the same".to_owned() } else { count_of(count, "difference") },
            );
            ui.add_space(12.0);
            checkbox(ui, &mut self.shows_all, "Show equal values too");
        });
        pairs.retain(|pair| self.shows_all || differs(pair));
        if pairs.is_empty() {
            return;
        }
        let columns =
            [Column::wide("Config"), Column::fixed(&titles[0], 200.0), Column::fixed(&titles[1], 200.0)];
        ui.allocate_ui(egui::vec2(ui.available_width(), 34.0 + 28.0 * pairs.len().min(10) as f32), |ui| {
            Table { is_clickable: false, ..Table::new("comparison", &columns, 28.0) }.show(
                ui,
                pairs.len(),
                |row, cells| {
                    let pair @ (name, sides) = &pairs[row];
                    cells.cell(|ui| match sides {
                        [Some(_), Some(Entry { value: Some(_), .. })] if can_write && differs(pair) => {
                            let mut is_taken = self.taken.remove(*name);
                            checkbox(ui, &mut is_taken, name);
                            self.taken.extend(is_taken.then(|| name.to_string()));
                        }
                        _ => drop(text::body(ui, *name)),
                    });
                    for side in sides {
                        cells.cell(|ui| value_ui(ui, *side, differs(pair)));
                    }
                },
            );
        });
    }
}

fn value_ui(ui: &mut Ui, entry: Option<&Entry>, stands_out: bool) {
    let Some(entry) = entry else { return drop(text::note(ui, "no such config")) };
    let shown =
        entry.value.as_ref().map_or_else(|| "not set".to_owned(), |value| readable(&entry.name, value));
    text::styled(ui, shown, fonts::mono(), if stands_out { palette(ui).strong } else { palette(ui).subdued });
    if Resource::Topic(String::new()).overrides(entry) {
        text::note(ui, "override");
    }
}

impl Dialog for Compare {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        self.ask(scene);
        let (console, clusters) = (scene.console, scene.console.cluster_choices());
        let (ours, listing) =
            (self.ours.clone().unwrap_or_default(), self.listing.clone().unwrap_or_default());
        let theirs = self.theirs.as_ref().map(|(_, answer)| answer.clone());
        let other_name =
            clusters.iter().find(|(key, _)| *key == self.other_cluster).map_or("", |(_, name)| name);
        let titles = [
            format!("{} ({})", self.topic, console.cluster_name()),
            format!("{} ({other_name})", self.other_topic.trim()),
        ];
        let title = format!("Compare {}", self.topic);
        let label = format!("Give {} the ticked values…", self.topic);
        let submit = Button::new(&label).primary().unless(console.write_obstacle());
        let modal = Modal { width: 760.0, can_submit: !self.taken.is_empty(), ..Modal::new(&title, submit) };
        let body = |ui: &mut Ui| {
            self.choice_ui(ui, &clusters);
            let failures = [ours.failure(), listing.failure(), theirs.as_ref().and_then(Answer::failure)];
            match (
                failures.into_iter().flatten().next(),
                ours.value().zip(theirs.as_ref().and_then(Answer::value)),
            ) {
                (Some(failure), _) => alert(ui, Tone::Error, &failure.message),
                (None, Some((ours, theirs))) => {
                    self.table_ui(ui, pairs(ours, theirs), &titles, console.write_obstacle().is_none())
                }
                (None, None) if theirs.is_some() || listing.get().is_none() => loading_dots(ui),
                (None, None) => {}
            }
        };
        let verdict = modal.show(ctx, body, None::<fn(&mut Ui)>);
        let Some(theirs) = theirs.as_ref().and_then(Answer::value).filter(|_| verdict == Verdict::Submit)
        else {
            return verdict.into();
        };
        let mut draft = ConfigDraft::default();
        for entry in theirs.iter().filter(|entry| self.taken.contains(&entry.name)) {
            draft.put(&entry.name, Edit::Pin(entry.value.clone().unwrap_or_default()));
        }
        scene.open(SaveConfigs::proposing(
            "Change",
            vec![Proposal { resource: Resource::Topic(self.topic.clone()), draft }],
        ));
        Flow::Close
    }
}
