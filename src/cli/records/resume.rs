//! Commands that failed halfway, kept so that `--resume` can send the rest.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cli::Failure;
use crate::home::{Document, Home};
use crate::limits::UNFINISHED_COMMANDS_MAX;

/// The content of `unfinished.json`, oldest first. It holds positions and nothing of any record.
#[derive(Default, Serialize, Deserialize)]
struct Unfinished {
    commands: Vec<Command>,
}

#[derive(Serialize, Deserialize)]
struct Command {
    id: String,
    state: serde_json::Value,
}

/// One command's place in that file.
pub struct Resumption {
    document: Document<Unfinished>,
    id: String,
    is_resumed: bool,
}

impl Resumption {
    /// `id` is what `--resume` was given.
    pub fn new(home: &Home, id: Option<&str>) -> Self {
        Self {
            document: Document::at(home.settings_dir.join("unfinished.json")),
            id: id.map_or_else(|| format!("{:08x}", fastrand::u32(..)), str::to_owned),
            is_resumed: id.is_some(),
        }
    }

    /// Where the command ended last time, if it is being resumed.
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>, Failure> {
        if !self.is_resumed {
            return Ok(None);
        }
        let saved = self.document.read()?.commands.into_iter().find(|command| command.id == self.id);
        let state = saved.and_then(|command| serde_json::from_value(command.state).ok());
        let unknown = || {
            format!(
                "there is nothing to resume under {}: it has been finished, or it belongs to another command",
                self.id
            )
        };
        Ok(Some(state.ok_or_else(unknown)?))
    }

    /// Call it before sending. If the process is killed, the old state would send records twice.
    pub fn forget(&self) -> Result<(), Failure> {
        if self.is_resumed {
            self.document.update(|saved| saved.commands.retain(|command| command.id != self.id))?;
        }
        Ok(())
    }

    /// Returns the sentence that says how to go on.
    pub fn save(&self, state: &impl Serialize) -> String {
        let save = || {
            let command = Command { id: self.id.clone(), state: serde_json::to_value(state)? };
            self.document.update(|Unfinished { commands }| {
                commands.push(command);
                commands.drain(..commands.len().saturating_sub(UNFINISHED_COMMANDS_MAX));
            })?;
            Ok::<(), Failure>(())
        };
        match save() {
            Ok(()) => {
                format!("To send the rest and nothing twice, run the same command with --resume {}", self.id)
            }
            Err(error) => {
                format!("The rest cannot be resumed, since this position could not be saved: {error}")
            }
        }
    }
}
