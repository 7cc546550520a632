//! The earliest hits of a trace, as many as the window lists at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::order::Moment;
use crate::client::dead_letters::DeadLetter;
use crate::client::kafka::Record;
use crate::client::messages::{Decoders, Row, Selection};
use crate::common::limits::{ROWS_BYTES_MAX, ROWS_MAX};

pub struct Step {
    pub moment: Moment,
    pub row: Arc<Row>,
    pub decoders: Arc<Decoders>,
    pub is_dead_letter: bool,
}

#[derive(Default)]
pub struct Steps {
    listed: BTreeMap<Moment, Arc<Step>>,
    memory_bytes: usize,
    /// Only later hits are listed.
    after: Option<Moment>,
    /// The earliest hit for which there was no room. No later one is listed, so the list has no hole.
    first_left_out: Option<Moment>,
}

impl Steps {
    pub fn after(after: Option<Moment>) -> Self {
        Self { after, ..Self::default() }
    }

    /// May wait for the registry.
    pub fn add(&mut self, selection: &Selection, record: Record) {
        let moment = Moment::of(&selection.cursor.topic, &record.borrowed());
        if self.after.as_ref().is_some_and(|after| moment <= *after)
            || self.first_left_out.as_ref().is_some_and(|left_out| moment >= *left_out)
        {
            return;
        }
        let is_dead_letter = DeadLetter::of(&record.borrowed()).is_some();
        let (row, decoders) = (Row::new(record, selection), selection.decoders.clone());
        self.memory_bytes += row.memory_bytes();
        self.listed.insert(moment.clone(), Arc::new(Step { moment, row, decoders, is_dead_letter }));
        while (self.listed.len() > ROWS_MAX || self.memory_bytes > ROWS_BYTES_MAX && self.listed.len() > 1)
            && let Some((moment, step)) = self.listed.pop_last()
        {
            self.memory_bytes = self.memory_bytes.saturating_sub(step.row.memory_bytes());
            self.first_left_out = Some(moment);
        }
    }

    pub fn listed(&self) -> Vec<Arc<Step>> {
        self.listed.values().cloned().collect()
    }

    pub fn has_later(&self) -> bool {
        self.first_left_out.is_some()
    }
}
