//! Broker loggers as configs. Their levels are not stored.

use super::{AdminManager, Change, Operation};
use crate::common::configs::{Entry, Source, ValueType};
use crate::common::logging::{self, LEVELS, ROOT};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;

pub(super) fn describe() -> Vec<Entry> {
    let entry = |(name, level): (&str, String)| Entry {
        name: name.to_owned(),
        value: Some(level),
        source: Source::Logger,
        read_only: false,
        sensitive: false,
        synonyms: Vec::new(),
        value_type: ValueType::Unknown,
        help: None,
    };
    logging::levels().into_iter().map(entry).collect()
}

impl AdminManager<'_> {
    pub(super) fn alter_loggers(&self, changes: &[Change]) -> Result<(), Refusal> {
        changes.iter().try_for_each(check)?;
        for change in changes.iter().filter(|_| !self.validate_only) {
            let level = change.value.as_deref().filter(|_| change.operation == Operation::Set);
            logging::set_level(&change.name, level);
        }
        Ok(())
    }
}

fn check(Change { name, operation, value }: &Change) -> Result<(), Refusal> {
    let invalid = |message: String| Err(Refusal::new(ErrorCode::InvalidConfig, message));
    let level = value.as_deref().unwrap_or_default();
    match operation {
        Operation::Append | Operation::Subtract => Err(Refusal::invalid_request(format!(
            "{operation:?} is not allowed for a logger; set its level."
        ))),
        _ if !logging::is_logger(name) => invalid(format!("Logger {name} does not exist!")),
        Operation::Delete if name == ROOT => {
            Err(Refusal::invalid_request("Removing the log level of the root logger is not allowed."))
        }
        Operation::Set if LEVELS.iter().all(|(known, _)| *known != level) => {
            let known: Vec<&str> = LEVELS.iter().map(|(known, _)| *known).collect();
            invalid(format!(
                "Cannot set the log level of {name} to {level}. The levels are {}.",
                known.join(", ")
            ))
        }
        Operation::Set | Operation::Delete => Ok(()),
    }
}
