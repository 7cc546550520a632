//! Commands that failed halfway, kept so that `--resume` can send the rest.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cli::Failure;
use crate::common::files::{Document, Home};
use crate::common::limits::UNFINISHED_COMMANDS_MAX;

/// The content of `unfinished.json`, oldest first. It holds positions and hashes, and no records.
#[derive(Default, Serialize, Deserialize)]
struct Unfinished {
    commands: Vec<Command>,
}

#[derive(Serialize, Deserialize)]
struct Command {
    id: String,
    options_digest: u64,
    state: serde_json::Value,
}

/// One command's entry in that file.
pub struct Resumption {
    document: Document<Unfinished>,
    id: String,
    is_resumed: bool,
    options_digest: u64,
}

impl Resumption {
    /// `id` is what `--resume` was given. `options` are those that decide which records are sent, and how.
    pub fn new(home: &Home, id: Option<&str>, options: &impl Serialize) -> Result<Self, Failure> {
        Ok(Self {
            document: Document::at(home.settings_dir.join("unfinished.json")),
            id: id.map_or_else(|| format!("{:08x}", fastrand::u32(..)), str::to_owned),
            is_resumed: id.is_some(),
            options_digest: crc_fast::crc64_nvme(&serde_json::to_vec(options)?),
        })
    }

    /// Where the command ended last time, if it is being resumed.
    pub fn load<T: DeserializeOwned>(&self) -> Result<Option<T>, Failure> {
        if !self.is_resumed {
            return Ok(None);
        }
        let saved = self.document.read()?.commands.into_iter().find(|command| command.id == self.id);
        let state = saved
            .and_then(|command| Some((serde_json::from_value(command.state).ok()?, command.options_digest)));
        let unknown = || {
            format!(
                "there is nothing to resume under {}: it has been finished, or it belongs to another command",
                self.id
            )
        };
        let (state, options_digest) = state.ok_or_else(unknown)?;
        if options_digest != self.options_digest {
            return Err("the first part was sent with other options; --resume needs the same command".into());
        }
        Ok(Some(state))
    }

    /// Call it before sending. If the process is killed, the old state would send records twice.
    pub fn forget(&self) -> Result<(), Failure> {
        if self.is_resumed {
            self.document.update(|saved| saved.commands.retain(|command| command.id != self.id))?;
        }
        Ok(())
    }

    /// Returns a sentence that tells the user how to resume.
    pub fn save(&self, state: &impl Serialize) -> String {
        let save = || {
            let state = serde_json::to_value(state)?;
            let command = Command { id: self.id.clone(), options_digest: self.options_digest, state };
            self.document.update(|Unfinished { commands }| {
                commands.push(command);
                commands.drain(..commands.len().saturating_sub(UNFINISHED_COMMANDS_MAX));
            })?;
            Ok::<(), Failure>(())
        };
        match save() {
            Ok(()) => {
                format!(
                    "To send the remaining records without duplicates, run the same command with --resume {}",
                    self.id
                )
            }
            Err(error) => {
                format!("This command cannot be resumed, because its position could not be saved: {error}")
            }
        }
    }
}
