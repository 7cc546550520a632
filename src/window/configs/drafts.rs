//! Unsaved config edits. They are kept when the user goes to another page.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use egui::{Frame, Panel, Ui};

use super::{page_of, resource_in_view};
use crate::client::configs::ConfigDraft;
use crate::client::kafka::Resource;
use crate::window::console::{ClusterKey, Console, Scene};
use crate::window::theme::palette;
use crate::window::widgets::{Button, Tone, band, dot, from_left, from_right, row, text};

/// A draft that the editor shares with the dialog that saves it.
pub type SharedDraft = Rc<RefCell<ConfigDraft>>;

/// Includes the topic's id, so that edits are not applied to a new topic with the same name.
pub type Owner = (ClusterKey, Resource, Option<uuid::Uuid>);

#[derive(Default)]
pub struct Drafts(HashMap<Owner, SharedDraft>);

impl Drafts {
    pub fn of(&mut self, owner: Owner) -> SharedDraft {
        self.0.entry(owner).or_default().clone()
    }

    /// The drafts that have edits, except those whose topic has been deleted.
    fn edited<'a>(&'a self, console: &'a Console) -> impl Iterator<Item = (&'a Owner, &'a SharedDraft)> {
        self.0.iter().filter(|((key, resource, id), draft)| {
            let listing = console.clusters.get(key).and_then(|state| state.listing.last.as_ref());
            let exists = match (resource, listing) {
                (Resource::Topic(name), Some(listing)) => listing.topic(name).map(|topic| topic.id) == *id,
                _ => true,
            };
            exists && draft.borrow().names().next().is_some()
        })
    }

    /// One sentence for each unsaved draft, in all clusters.
    pub fn unsaved(&self, console: &Console) -> Vec<String> {
        let clusters = console.cluster_choices();
        let sentence = |((key, resource, _), _): (&Owner, _)| {
            let cluster = console.name_of(clusters.iter().find(|(known, _)| known == key)?.0);
            Some(format!("Config edits to {resource} in {cluster} are not saved."))
        };
        let mut sentences: Vec<String> = self.edited(console).filter_map(sentence).collect();
        sentences.sort();
        sentences
    }

    /// A reminder of edits that were left behind on another page of the cluster in view.
    pub fn left_behind_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        let in_view = resource_in_view(console);
        let is_left = |((key, resource, _), _): &(&Owner, _)| {
            *key == console.cluster_key && in_view.as_ref() != Some(resource)
        };
        let Some(((_, resource, _), draft)) = self.edited(console).find(is_left) else { return };
        let line = |ui: &mut Ui| {
            dot(ui, Tone::Warning);
            from_right(ui, |ui| {
                if Button::new("Show edits").small().clicked(ui) {
                    scene.go(page_of(resource));
                }
                if Button::new("Discard edits").small().ghost().clicked(ui) {
                    draft.borrow_mut().clear();
                    ui.request_repaint();
                }
                from_left(ui, |ui| text::body(ui, format!("Config edits to {resource} are not saved")));
            });
        };
        let bar = Panel::bottom("left behind").resizable(false).frame(Frame::new().fill(palette(ui).raised));
        bar.show(ui, |ui| band(ui, 6, |ui| row(ui, 22.0, line)));
    }
}
