//! What trying a schema on a topic has found.

use serde::Serialize;

use crate::client::kafka::Record;
use crate::client::schemas::VersionName;
use crate::common::limits::SCHEMA_TRIAL_REASONS_MAX;
use crate::common::units::{count_of, format_count};

#[derive(Debug, Default, Serialize)]
pub struct Trial {
    pub topic: String,
    /// How many of the newest messages were read, and how many of those could not be judged.
    pub tried: u64,
    pub untried: u64,
    /// The most frequent reason first.
    pub problems: Vec<Problem>,
    /// Why some messages were not read or not judged.
    pub warnings: Vec<String>,
    pub held: Vec<HeldSchema>,
    /// Whether `held` counts every message of the topic.
    #[serde(rename = "held_is_complete")]
    pub is_held_complete: bool,
}

/// The messages that cannot be read for one reason, newest first.
#[derive(Debug, Serialize)]
pub struct Problem {
    pub reason: String,
    pub records: Vec<Position>,
}

#[derive(Debug, Serialize)]
pub struct Position {
    partition: i32,
    offset: i64,
}

/// Without an id or a GUID, it stands for the messages that name no schema.
#[derive(Debug, Serialize)]
pub struct HeldSchema {
    #[serde(flatten)]
    pub name: Option<VersionName>,
    pub id: Option<u32>,
    pub guid: Option<String>,
    pub messages: u64,
}

impl Trial {
    pub(super) fn new(topic: &str) -> Self {
        Self { topic: topic.to_owned(), ..Self::default() }
    }

    pub(super) fn add_unreadable(&mut self, mut reason: String, record: &Record) {
        // A reason that quotes a value can differ for every message.
        if self.problems.len() >= SCHEMA_TRIAL_REASONS_MAX
            && self.problems.iter().all(|known| known.reason != reason)
        {
            reason = "Other reasons.".to_owned();
        }
        let position = Position { partition: record.partition, offset: record.offset };
        match self.problems.iter_mut().find(|known| known.reason == reason) {
            Some(problem) => problem.records.push(position),
            None => self.problems.push(Problem { reason, records: vec![position] }),
        }
    }

    pub fn unreadable_count(&self) -> usize {
        self.problems.iter().map(|problem| problem.records.len()).sum()
    }

    pub fn summary(&self) -> String {
        let last = match self.tried {
            1 => format!("the last message of {}", self.topic),
            count => format!("the last {} of {}", count_of(count, "message"), self.topic),
        };
        match (self.tried, self.unreadable_count(), self.untried) {
            (0, ..) => format!("No messages were found in {} to try the schema on.", self.topic),
            (_, 0, 0) => format!("The schema can read {last}."),
            (1, 1, _) => format!("The schema cannot read {last}."),
            (1, ..) => format!("The schema could not be tried on {last}."),
            (_, 0, untried) => {
                format!("The schema can read {} of {last}.", format_count(self.tried - untried))
            }
            (_, unreadable, _) => format!("The schema cannot read {} of {last}.", format_count(unreadable)),
        }
    }

    pub fn held_title(&self) -> &'static str {
        if self.is_held_complete {
            "Schemas that the topic holds"
        } else {
            "Schemas in the topic's oldest and newest messages"
        }
    }
}

impl Problem {
    /// Such as "3 messages: partition 0 offset 7, and 2 more".
    pub fn describe_records(&self, named_max: usize) -> String {
        let named = self.records.iter().take(named_max);
        let mut named =
            Vec::from_iter(named.map(|at| format!("partition {} offset {}", at.partition, at.offset)));
        let more = self.records.len() - named.len();
        named.extend((more > 0).then(|| format!("and {} more", format_count(more))));
        format!("{}: {}", count_of(self.records.len(), "message"), named.join(", "))
    }
}

impl HeldSchema {
    pub fn label(&self) -> String {
        match (&self.name, self.id.map(|id| id.to_string()).or(self.guid.clone())) {
            (Some(name), Some(id)) => format!("{name} (id {id})"),
            (None, Some(id)) => format!("Schema {id}"),
            (_, None) => "No schema".to_owned(),
        }
    }
}
