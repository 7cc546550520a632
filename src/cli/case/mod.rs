//! `hubdeck case`.

#[cfg(feature = "console")]
mod save;

use std::path::PathBuf;

use super::output::{print, print_json};
use super::{Failure, Paths};
use crate::common::control::{Control, ControlRequest, DEFAULT_SPACE};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write topics with their offsets, configs, schemas and groups into one file
    #[cfg(feature = "console")]
    Save(Box<save::Args>),
    /// Open a case in the running sandbox: in a space of its own, or in the default space of an ephemeral sandbox
    Open {
        /// A file that `case save` has written
        file: PathBuf,
        /// Print the space's name as JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(paths: &Paths, command: Command) -> Result<(), Failure> {
    match command {
        #[cfg(feature = "console")]
        Command::Save(args) => save::run(paths, &args),
        Command::Open { file, json } => {
            let request = ControlRequest::OpenCase { path: std::path::absolute(file)? };
            let space: String = <dyn Control>::query(&paths.find_sandbox()?.0, request)?;
            if json {
                print_json(&serde_json::json!({ "space": space }))
            } else {
                print(describe_opened(&space))
            }
        }
    }
}

pub fn describe_opened(space: &str) -> String {
    match space {
        DEFAULT_SPACE => "Opened the case in the space default, which the plain Kafka port serves".to_owned(),
        _ => format!(
            "The case is in the space {space}. For an application's settings, run `hubdeck key create --space {space} --save DIR`"
        ),
    }
}
