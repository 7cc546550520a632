//! `hubdeck key`.

use std::path::PathBuf;

use serde_json::json;

use super::{DATE_AND_TIME, Listing, Sandbox, local_time};
use crate::cli::{Consent, Failure, confirm, print, print_json, print_table, remark};
use crate::control::{DEFAULT_SPACE, KeyStatus, Kit, NewKey, Order, Snippet, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a key, and print its service credentials as JSON. They cannot be shown again
    Create {
        #[arg(long, value_name = "NAME", default_value = DEFAULT_SPACE)]
        space: String,
        /// A note of what the key is for
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
        /// Also save ready settings for Java, Streams, Spring Boot, librdkafka, kcat and Compose here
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
        /// [default: every space]
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Revoke a key, which ends its connections
    Revoke {
        /// Its user, its name, or the whole key
        key: String,
        /// [default: every space]
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
}

type Keys<'a> = Vec<(&'a str, &'a KeyStatus)>;

pub fn run(sandbox: Sandbox<'_>, status: &Status, command: Command) -> Result<(), Failure> {
    match command {
        Command::Create { space, name, save, json, yes } => {
            let existing = save.as_deref().map(Kit::existing_files).unwrap_or_default();
            if !existing.is_empty() && !yes {
                return Err(format!(
                    "that folder already has {}; add --yes to replace them",
                    existing.join(", ")
                )
                .into());
            }
            let found = status.named_space(&space)?;
            let key: NewKey = sandbox.ask(Order::CreateKey { space, name })?;
            let (user, kit) = (key.user.clone(), Kit::new(&status.addresses, found, key));
            // Nobody has seen the key, so it would only be litter.
            save.map(|dir| kit.save(&dir))
                .transpose()
                .inspect_err(|_| drop(sandbox.tell(Order::RevokeKey { user })))?;
            kit.obstacle(Snippet::Credentials).into_iter().for_each(remark);
            if json {
                print_json(&kit.credentials())
            } else {
                print(kit.text(Snippet::Credentials).trim_end())
            }
        }
        Command::List { space, listing } => list(&keys(status, space.as_deref())?, listing.json),
        Command::Revoke { key, space, consent } => {
            let mut found = keys(status, space.as_deref())?;
            found.retain(|(_, one)| key.starts_with(&one.user) || !key.is_empty() && one.name == key);
            let (space, key) = match found[..] {
                [one] => one,
                [] => {
                    return Err("there is no such key; `hubdeck key list` shows those that there are".into());
                }
                _ => return Err("several keys have that name; give the user, from `hubdeck key list`".into()),
            };
            print(format!(
                "The key {} of the space {} will stop working, and its connections will end.",
                key.user, space
            ))?;
            if confirm(consent, "Revoke it?")? {
                sandbox.tell(Order::RevokeKey { user: key.user.clone() })?;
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
