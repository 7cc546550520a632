//! Detecting a topic's partitioner, and asking the user when the records do not show which one it is.

use std::sync::Arc;

use egui::Ui;

use crate::client::kafka::Placement;
use crate::common::wire::partitioner::Partitioner;
use crate::window::console::{Scene, Slot};
use crate::window::messages::browsers::BrowserCommand;
use crate::window::widgets::{Field, Tone, alert, select};

#[derive(Default)]
pub struct PlacementLookup {
    topic: String,
    pending: Option<Slot<Result<Arc<Placement>, String>>>,
    /// `None` also if the topic could not be read. Sending then says why.
    pub found: Option<Arc<Placement>>,
    chosen: Option<Partitioner>,
}

impl PlacementLookup {
    /// Asks once for each topic.
    pub fn poll(&mut self, scene: &mut Scene<'_>, topic: &str) {
        if self.topic != topic {
            let answer = Slot::default();
            *self = Self { topic: topic.to_owned(), pending: Some(answer.clone()), ..Self::default() };
            scene.run(BrowserCommand::FindPlacement(topic.to_owned(), answer));
        }
        if let Some(found) = self.pending.as_ref().and_then(Slot::take) {
            (self.pending, self.found) = (None, found.ok());
        }
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    /// The placement, using the partitioner that the user chose, if any.
    pub fn placement(&self) -> Option<Arc<Placement>> {
        let found = self.found.as_ref()?;
        Some(self.chosen.map_or_else(|| found.clone(), |chosen| Arc::new(found.with(chosen))))
    }

    /// Shows nothing unless there is a choice to make.
    pub fn ui(&mut self, ui: &mut Ui) {
        let Some(found) = self.found.as_ref().filter(|found| found.is_in_doubt()) else { return };
        alert(ui, Tone::Warning, &found.question());
        partitioner_ui(ui, &mut self.chosen);
    }
}

pub fn partitioner_ui(ui: &mut Ui, chosen: &mut Option<Partitioner>) {
    let choices = Vec::from_iter([None].into_iter().chain(Partitioner::ALL.map(Some)));
    let label = |index: usize| choices[index].map_or("Not chosen", Partitioner::description).to_owned();
    let current = choices.iter().position(|choice| choice == chosen).unwrap_or(0);
    let field = Field::default()
        .hint("Keys that Hubdeck finds in the topic always go to the partition they are already in.");
    let picked = field.show(ui, "Partitioner for other keys", |ui| {
        select(ui, "Partitioner", ui.available_width(), current, choices.len(), label)
    });
    *chosen = choices[picked.unwrap_or(current)];
}
