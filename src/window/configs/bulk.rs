//! One config change for many topics. It is reviewed topic by topic before anything is sent.

use std::collections::BTreeSet;

use egui::{Context, ScrollArea, Ui};

use super::save::SaveConfigsDialog;
use crate::client::configs::{ConfigDraft, Edit, Proposal, parse_value};
use crate::client::kafka::{Listing, Resource};
use crate::common::configs::{RETENTION_MS, TOPIC_KEYS};
use crate::common::units::count_of;
use crate::window::console::{Dialog, Flow, Scene};
use crate::window::theme::{CONTROL_HEIGHT, RADIUS, palette};
use crate::window::widgets::{
    Button, DialogResult, Field, Input, Modal, checkbox, from_right, row, segmented, select, text,
};

pub struct BulkConfig {
    filter: String,
    chosen: BTreeSet<String>,
    key: usize,
    is_reset: bool,
    value: String,
    /// The review dialog. It covers the form, so that the user can go back to the form after a refusal.
    review: Option<SaveConfigsDialog>,
}

impl BulkConfig {
    pub fn new(filter: &str) -> Self {
        let key = TOPIC_KEYS.iter().position(|key| key.name == RETENTION_MS).unwrap_or(0);
        Self {
            filter: filter.to_owned(),
            chosen: BTreeSet::new(),
            key,
            is_reset: false,
            value: String::new(),
            review: None,
        }
    }

    fn edit(&self) -> Result<Edit, String> {
        let key = &TOPIC_KEYS[self.key];
        match self.value.trim() {
            _ if self.is_reset => Ok(Edit::Reset),
            "" => Err("Enter the new value".to_owned()),
            text => parse_value(key.name, text).map(Edit::Pin),
        }
    }

    fn topics_ui(&mut self, ui: &mut Ui, listing: &Listing) {
        let words: Vec<String> = self.filter.split_whitespace().map(str::to_lowercase).collect();
        let names = listing.topics.iter().filter(|topic| !topic.is_internal).map(|topic| &topic.name);
        let shown: Vec<&String> =
            names.filter(|name| words.iter().all(|word| name.to_lowercase().contains(word))).collect();
        row(ui, CONTROL_HEIGHT, |ui| {
            let input =
                Input::new("Find topics", &mut self.filter).placeholder("Find topics").width(220.0).first(ui);
            input.show(ui);
            from_right(ui, |ui| {
                if Button::new("None").link().clicked(ui) {
                    self.chosen.clear();
                }
                if Button::new(&format!("Select all {}", shown.len())).link().clicked(ui) {
                    self.chosen.extend(shown.iter().copied().cloned());
                }
            });
        });
        palette(ui).card().corner_radius(RADIUS).inner_margin(8).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            ScrollArea::vertical().max_height(156.0).min_scrolled_height(156.0).auto_shrink(false).show_rows(
                ui,
                20.0,
                shown.len(),
                |ui, rows| {
                    for name in &shown[rows] {
                        let mut is_chosen = self.chosen.remove(*name);
                        checkbox(ui, &mut is_chosen, name);
                        self.chosen.extend(is_chosen.then(|| (*name).clone()));
                    }
                },
            );
        });
    }

    fn change_ui(&mut self, ui: &mut Ui) {
        ui.columns_const(|[left, right]| {
            let label = |index: usize| TOPIC_KEYS[index].name.to_owned();
            let picked = Field::default().show(left, "Config", |ui| {
                select(ui, "Config to change", ui.available_width(), self.key, TOPIC_KEYS.len(), label)
            });
            self.key = picked.unwrap_or(self.key);
            let options = [(false, "Set"), (true, "Reset to inherited")];
            self.is_reset = Field::default()
                .show(right, "Change", |ui| segmented(ui, CONTROL_HEIGHT, self.is_reset, &options))
                .unwrap_or(self.is_reset);
        });
        if !self.is_reset {
            Field::checked(self.edit())
                .validate_on_blur()
                .input(ui, Input::new("New value", &mut self.value).mono());
        }
        text::note(ui, TOPIC_KEYS[self.key].help);
    }
}

impl Dialog for BulkConfig {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if let Some(review) = &mut self.review {
            let is_closed = review.ui(ctx, scene) == Flow::Close;
            return if self.review.take_if(|_| is_closed).is_some_and(|review| review.was_sent()) {
                Flow::Close
            } else {
                Flow::Stay
            };
        }
        let listing = scene.console.listing().cloned().unwrap_or_default();
        let (title, label) = (
            format!("Change many topics in {}", scene.console.cluster_name()),
            format!("Review {}…", count_of(self.chosen.len(), "topic")),
        );
        let modal = Modal {
            width: 540.0,
            can_submit: !self.chosen.is_empty(),
            ..Modal::new(&title, Button::new(&label).primary())
        };
        let body = |ui: &mut Ui| {
            Field::default().show(ui, "Topics", |ui| self.topics_ui(ui, &listing));
            self.change_ui(ui);
        };
        let result = modal.show(ctx, body, None::<fn(&mut Ui)>);
        if let (DialogResult::Submit, Ok(edit)) = (result, self.edit()) {
            let mut draft = ConfigDraft::default();
            draft.put(TOPIC_KEYS[self.key].name, edit);
            let proposal =
                |name: &String| Proposal { resource: Resource::Topic(name.clone()), draft: draft.clone() };
            self.review =
                Some(SaveConfigsDialog::proposing("Change", self.chosen.iter().map(proposal).collect()));
        }
        result.into()
    }
}
