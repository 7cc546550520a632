//! Two topics' partitions, replicas and configs side by side, from one cluster or two.

use std::collections::BTreeSet;

use egui::{Context, Ui};

use super::save::SaveConfigsDialog;
use crate::client::configs::{ConfigDraft, Edit, Proposal, readable_value};
use crate::client::kafka::{Listing, Resource};
use crate::common::configs::{Entry, Source, ValueType};
use crate::common::units::count_of;
use crate::window::console::{Answer, ClusterKey, Console, Dialog, Flow, Scene};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Column, DialogResult, Field, Input, Modal, Table, Tone, alert, checkbox, loading_dots, row,
    select, text,
};

pub struct Compare {
    topic: String,
    ours: Option<Answer<Vec<Entry>>>,
    other_cluster: ClusterKey,
    other_topic: String,
    listing: Option<Answer<Listing>>,
    theirs: Option<(String, Answer<Vec<Entry>>)>,
    shows_all: bool,
    /// The configs whose values are to be copied from the other topic.
    selected: BTreeSet<String>,
}

/// These are compared like configs, but cannot be copied like them. Their capitals sort them first.
const COUNTS: [&str; 2] = ["Partitions", "Replication factor"];

type Pair<'a> = (&'a str, [Option<&'a Entry>; 2]);

fn pairs<'a>(ours: &'a [Entry], theirs: &'a [Entry]) -> Vec<Pair<'a>> {
    let names: BTreeSet<&str> = ours.iter().chain(theirs).map(|entry| entry.name.as_str()).collect();
    names
        .into_iter()
        .map(|name| (name, [ours, theirs].map(|side| side.iter().find(|entry| entry.name == name))))
        .collect()
}

fn configs_of(console: &Console, key: ClusterKey, topic: &str) -> Answer<Vec<Entry>> {
    let resource = Resource::Topic(topic.to_owned());
    console.ask(key, move |cluster, _| {
        let (listing, entries) =
            (cluster.locate(&resource.to_string())?, cluster.describe_configs(&resource)?);
        let counts =
            [listing.topics[0].partitions.len(), listing.topics[0].replication_factor().unwrap_or(0)];
        Ok(COUNTS
            .into_iter()
            .zip(counts)
            .map(|(name, count)| count_entry(name, count))
            .chain(entries)
            .collect())
    })
}

fn count_entry(name: &str, count: usize) -> Entry {
    Entry {
        name: name.to_owned(),
        value: Some(count.to_string()),
        source: Source::Default,
        read_only: true,
        sensitive: false,
        synonyms: Vec::new(),
        value_type: ValueType::Int,
        help: None,
    }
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
            selected: BTreeSet::new(),
        }
    }

    fn ask(&mut self, scene: &mut Scene<'_>) {
        let (here, there, name) = (scene.console.cluster_key, self.other_cluster, self.other_topic.trim());
        self.ours.get_or_insert_with(|| configs_of(scene.console, here, &self.topic));
        let listing =
            self.listing.get_or_insert_with(|| scene.console.ask(there, |cluster, _| cluster.list()));
        if self.theirs.take_if(|(asked, _)| asked != name).is_some() {
            self.selected.clear();
        }
        if self.theirs.is_none() && listing.value().is_some_and(|listing| listing.topic(name).is_some()) {
            self.theirs = Some((name.to_owned(), configs_of(scene.console, there, name)));
        }
    }

    fn choice_ui(&mut self, ui: &mut Ui, clusters: &[(ClusterKey, String)], here: ClusterKey) {
        ui.columns_const(|[left, right]| {
            let at = clusters.iter().position(|(key, _)| *key == self.other_cluster).unwrap_or(0);
            let label = |index: usize| clusters[index].1.clone();
            if let Some(index) = Field::default().show(left, "Other cluster", |ui| {
                select(ui, "Other cluster", ui.available_width(), at, clusters.len(), label)
            }) {
                (self.other_cluster, self.listing, self.theirs) = (clusters[index].0, None, None);
                self.selected.clear();
                if self.other_topic.is_empty() {
                    self.other_topic.clone_from(&self.topic);
                }
            }
            let wants_focus = self.other_topic.is_empty()
                && !egui::Popup::is_any_open(right)
                && right.memory(|memory| memory.focused().is_none());
            let input = Input::new("Other topic", &mut self.other_topic)
                .placeholder("Type part of the topic name")
                .focus_if(wants_focus);
            Field::default().input(right, input);
        });
        let Some(listing) = self.listing.as_ref().and_then(Answer::value).filter(|_| self.theirs.is_none())
        else {
            return;
        };
        let part = self.other_topic.trim().to_lowercase();
        let mut suggestions = listing
            .topics
            .iter()
            .filter(|topic| !topic.is_internal && topic.name.to_lowercase().contains(&part))
            .filter(|topic| self.other_cluster != here || topic.name != self.topic)
            .take(12)
            .peekable();
        if suggestions.peek().is_none() {
            text::subdued(ui, "No other topic in that cluster matches this name.");
        }
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = egui::vec2(6.0, 6.0);
            for topic in suggestions {
                if Button::new(&topic.name).small().clicked(ui) {
                    self.other_topic.clone_from(&topic.name);
                }
            }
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
                        [Some(_), Some(Entry { value: Some(_), .. })]
                            if can_write && differs(pair) && !COUNTS.contains(name) =>
                        {
                            let mut is_selected = self.selected.remove(*name);
                            checkbox(ui, &mut is_selected, name);
                            self.selected.extend(is_selected.then(|| name.to_string()));
                        }
                        _ => {
                            text::body(ui, *name);
                        }
                    });
                    for side in sides {
                        cells.cell(|ui| value_ui(ui, *side, differs(pair)));
                    }
                },
            );
        });
    }
}

fn value_ui(ui: &mut Ui, entry: Option<&Entry>, is_highlighted: bool) {
    let Some(entry) = entry else {
        text::note(ui, "no such config");
        return;
    };
    let shown =
        entry.value.as_ref().map_or_else(|| "not set".to_owned(), |value| readable_value(&entry.name, value));
    text::styled(
        ui,
        shown,
        fonts::mono(),
        if is_highlighted { palette(ui).strong } else { palette(ui).subdued },
    );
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
        let titles =
            [(self.topic.as_str(), console.cluster_key), (self.other_topic.trim(), self.other_cluster)]
                .map(|(topic, key)| format!("{topic} in {}", console.name_of(key)));
        let title = format!("Compare {}", self.topic);
        let submit =
            Button::new("Apply the ticked values…").primary().disabled_reason(console.read_only_reason());
        let modal =
            Modal { width: 760.0, can_submit: !self.selected.is_empty(), ..Modal::new(&title, submit) };
        let body = |ui: &mut Ui| {
            self.choice_ui(ui, &clusters, console.cluster_key);
            let failures = [ours.failure(), listing.failure(), theirs.as_ref().and_then(Answer::failure)];
            match (
                failures.into_iter().flatten().next(),
                ours.value().zip(theirs.as_ref().and_then(Answer::value)),
            ) {
                (Some(failure), _) => alert(ui, Tone::Error, &failure.message),
                (None, Some((ours, theirs))) => {
                    self.table_ui(ui, pairs(ours, theirs), &titles, console.read_only_reason().is_none())
                }
                (None, None) if theirs.is_some() || listing.get().is_none() => loading_dots(ui),
                (None, None) => {}
            }
        };
        let result = modal.show(ctx, body, None::<fn(&mut Ui)>);
        let Some(theirs) = theirs.as_ref().and_then(Answer::value).filter(|_| result == DialogResult::Submit)
        else {
            return result.into();
        };
        let mut draft = ConfigDraft::default();
        for entry in theirs.iter().filter(|entry| self.selected.contains(&entry.name)) {
            draft.put(&entry.name, Edit::Pin(entry.value.clone().unwrap_or_default()));
        }
        scene.open(SaveConfigsDialog::proposing(
            "Change",
            vec![Proposal { resource: Resource::Topic(self.topic.clone()), draft }],
        ));
        Flow::Close
    }
}
