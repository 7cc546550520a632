//! Unsaved config edits, which outlast a look at another page.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use egui::{Frame, Panel, Ui};

use crate::console::forms::ConfigDraft;
use crate::console::{ClusterKey, Console, Page, Resource};
use crate::ui::scene::Scene;
use crate::ui::theme::palette;
use crate::ui::widgets::{Button, Tone, band, dot, from_left, from_right, row, text};

/// Shared with the dialog that saves it.
pub type SharedDraft = Rc<RefCell<ConfigDraft>>;

/// With the topic's id, so that edits do not pass to a new topic of the same name.
pub type Owner = (ClusterKey, Resource, Option<uuid::Uuid>);

#[derive(Default)]
pub struct Drafts(HashMap<Owner, SharedDraft>);

impl Drafts {
    pub fn of(&mut self, owner: Owner) -> SharedDraft {
        self.0.entry(owner).or_default().clone()
    }

    /// Those with edits, less those whose topic is known to be gone.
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

    /// A sentence for each, in any cluster.
    pub fn unsaved(&self, console: &Console) -> Vec<String> {
        let clusters = console.cluster_choices();
        let sentence = |((key, resource, _), _): (&Owner, _)| {
            let (_, cluster) = clusters.iter().find(|(known, _)| known == key)?;
            Some(format!("Config edits to {resource} in {cluster} are not saved."))
        };
        let mut sentences: Vec<String> = self.edited(console).filter_map(sentence).collect();
        sentences.sort();
        sentences
    }

    /// A reminder of edits that were left behind on another page of the cluster in view.
    pub fn left_behind_ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        let in_view = console.configs.as_ref().map(|view| &view.resource);
        let is_left =
            |((key, resource, _), _): &(&Owner, _)| *key == console.cluster_key && in_view != Some(resource);
        let Some(((_, resource, _), draft)) = self.edited(console).find(is_left) else { return };
        let line = |ui: &mut Ui| {
            dot(ui, Tone::Warning);
            from_right(ui, |ui| {
                if Button::new("Show them").small().clicked(ui) {
                    scene.go(Page::of_configs(resource));
                }
                if Button::new("Discard them").small().ghost().clicked(ui) {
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
