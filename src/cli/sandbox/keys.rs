//! `hubdeck key`.

use std::path::PathBuf;

use serde_json::json;

use super::{DATE_AND_TIME, ListArgs, Sandbox, local_time};
use crate::cli::Failure;
use crate::cli::output::{ConfirmOptions, confirm, print, print_json, print_table, remark};
use crate::common::control::{
    ClientConfig, ControlRequest, DEFAULT_SPACE, KeyStatus, NewKey, Snippet, Status,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a key, and print its service credentials as JSON. They cannot be shown again
    Create {
        /// The space that the key opens
        #[arg(long, value_name = "NAME", default_value = DEFAULT_SPACE)]
        space: String,
        /// A note of what the key is for
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
        /// Also save client settings for Java, Streams, Spring Boot, librdkafka, kcat and Compose in this folder
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
        /// Print on one line
        #[arg(long)]
        json: bool,
        #[arg(from_global)]
        yes: bool,
    },
    /// List the keys, without their passwords
    List {
        /// Only this space [default: every space]
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
        #[command(flatten)]
        list_args: ListArgs,
    },
    /// Revoke a key, which ends its connections
    Revoke {
        /// The key's user name, its name, or the whole API key
        key: String,
        /// Only this space [default: every space]
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
        #[command(flatten)]
        confirmation: ConfirmOptions,
    },
}

type Keys<'a> = Vec<(&'a str, &'a KeyStatus)>;

pub fn run(sandbox: Sandbox<'_>, status: &Status, command: Command) -> Result<(), Failure> {
    match command {
        Command::Create { space, name, save, json, yes } => {
            let existing = save.as_deref().map(ClientConfig::existing_files).unwrap_or_default();
            if !existing.is_empty() && !yes {
                return Err(format!(
                    "that folder already has {}; add --yes to replace them",
                    existing.join(", ")
                )
                .into());
            }
            let found = status.named_space(&space)?;
            let key: NewKey = sandbox.query(ControlRequest::CreateKey { space, name })?;
            let (user, client_config) = (key.user.clone(), ClientConfig::new(&status.addresses, found, key));
            if let Some(Err(error)) = save.map(|dir| client_config.save(&dir)) {
                // The key has not been shown, so nobody could use it.
                let _ = sandbox.execute(ControlRequest::RevokeKey { user });
                return Err(error.into());
            }
            if let Some(problem) = client_config.disabled_reason(Snippet::Credentials) {
                remark(problem);
            }
            if json {
                print_json(&client_config.credentials())
            } else {
                print(client_config.text(Snippet::Credentials).trim_end())
            }
        }
        Command::List { space, list_args } => list(&keys(status, space.as_deref())?, list_args.json),
        Command::Revoke { key, space, confirmation } => {
            let mut found = keys(status, space.as_deref())?;
            found.retain(|(_, known)| key.starts_with(&known.user) || !key.is_empty() && known.name == key);
            let (space, key) = match found[..] {
                [only] => only,
                [] => {
                    return Err("there is no such key; see `hubdeck key list`".into());
                }
                _ => return Err(
                    "several keys have that name; give the key's user name, which `hubdeck key list` shows"
                        .into(),
                ),
            };
            print(format!(
                "The key {} of the space {} will stop working, and its connections will end.",
                key.user, space
            ))?;
            if confirm(confirmation, "Revoke it?")? {
                sandbox.execute(ControlRequest::RevokeKey { user: key.user.clone() })?;
                print(format!("Revoked the key {}", key.user))?;
            }
            Ok(())
        }
    }
}

fn keys<'a>(status: &'a Status, only: Option<&str>) -> Result<Keys<'a>, Failure> {
    only.map(|name| status.named_space(name)).transpose()?;
    let spaces = status.spaces.iter().filter(|space| only.is_none_or(|name| name == space.name));
    let dormant = status.dormant_keys.iter().filter(|_| only.is_none()).map(|key| ("(in a snapshot)", key));
    Ok(spaces
        .flat_map(|space| space.keys.iter().map(move |key| (space.name.as_str(), key)))
        .chain(dormant)
        .collect())
}

fn list(keys: &Keys<'_>, json: bool) -> Result<(), Failure> {
    if json {
        let entries = keys.iter().map(|(space, key)| {
            json!({ "user": key.user, "name": key.name, "space": space, "created_ms": key.created_ms })
        });
        return print_json(&entries.collect::<Vec<_>>());
    }
    let rows = keys.iter().map(|(space, key)| {
        [key.user.clone(), key.name.clone(), space.to_string(), local_time(key.created_ms, DATE_AND_TIME)]
    });
    print_table(["User", "Name", "Space", "Created"], rows)
}
