//! `hubdeck quota`.

use std::collections::BTreeMap;

use serde_json::json;

use super::change::ChangeOptions;
use super::output::{print_json, print_table};
use super::target::Target;
use super::{Failure, Paths, usage_error};
use crate::client::quotas::{Entity, QUOTA_KEYS, Quotas, SetQuota, format_quota, parse_quota};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the quotas
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Set quotas, and leave the others as they are
    Set {
        #[command(flatten)]
        who: Who,
        /// Such as producer_byte_rate=10MiB, consumer_byte_rate=20MiB or request_percentage=50
        #[arg(value_name = "KEY=VALUE", required = true, value_parser = parse_value)]
        values: Vec<(String, f64)>,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Remove quotas
    Remove {
        #[command(flatten)]
        who: Who,
        /// The quotas to remove [default: all]
        #[arg(value_name = "KEY", value_parser = QUOTA_KEYS.map(|(key, _)| key))]
        keys: Vec<String>,
        #[command(flatten)]
        options: ChangeOptions,
    },
}

#[derive(clap::Args)]
struct Who {
    /// A user, or '<default>' for every user without a quota of its own
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// A client id, or '<default>'
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// An IP address, or '<default>', for connection_creation_rate
    #[arg(long, value_name = "ADDRESS")]
    ip: Option<String>,
}

impl Who {
    fn entity(&self) -> Entity {
        Entity::parse([&self.user, &self.client_id, &self.ip].map(|name| name.as_deref().unwrap_or_default()))
            .unwrap_or_else(|problem| usage_error(&problem))
    }
}

fn parse_value(text: &str) -> Result<(String, f64), String> {
    let known = text.split_once('=').filter(|(key, _)| QUOTA_KEYS.iter().any(|(known, _)| known == key));
    let (key, value) = known.ok_or_else(|| {
        format!("write KEY=VALUE, with one of {}", QUOTA_KEYS.map(|(key, _)| key).join(", "))
    })?;
    Ok((key.to_owned(), parse_quota(key, value)?))
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let (mut change, options) = match command {
        Command::List { json } => return list(&target.open(paths)?.list_quotas()?, json),
        Command::Set { values, .. } if BTreeMap::from_iter(values.clone()).len() < values.len() => {
            usage_error("give each quota once")
        }
        Command::Set { who, values, options } => (
            SetQuota::new(
                who.entity().checked().unwrap_or_else(|problem| usage_error(&problem)),
                values.into_iter().map(|(key, value)| (key, Some(value))).collect(),
            ),
            options,
        ),
        Command::Remove { who, keys, options } if keys.is_empty() => {
            (SetQuota::removing_all(who.entity()), options)
        }
        Command::Remove { who, keys, options } => {
            (SetQuota::new(who.entity(), keys.into_iter().map(|key| (key, None)).collect()), options)
        }
    };
    options.run(paths, &target.open(paths)?, &mut change)
}

fn list(quotas: &Quotas, json: bool) -> Result<(), Failure> {
    let rows = quotas.iter().flat_map(|(entity, values)| {
        values.iter().map(move |(key, value)| {
            (entity.names().map(|name| Some(name).filter(|name| !name.is_empty())), key, *value)
        })
    });
    if json {
        return print_json(&Vec::from_iter(rows.map(|([user, client_id, ip], key, value)| json!({"user": user, "client_id": client_id, "ip": ip, "key": key, "value": value}))));
    }
    let rows = rows.map(|(names, key, value)| {
        let [user, client_id, ip] = names.map(|name| name.unwrap_or("-").to_owned());
        [user, client_id, ip, key.clone(), format_quota(key, value)]
    });
    print_table(["user", "client id", "ip", "key", "value"], rows)
}
