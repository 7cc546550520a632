//! `hubdeck config`.

use serde_json::json;

use super::change::ChangeOptions;
use super::output::{print_json, print_table};
use super::target::Target;
use super::{Failure, Paths, usage_error};
use crate::client::configs::{ChangeConfigs, ConfigDraft, Edit, Proposal, readable_value, review_all};
use crate::client::kafka::{Cluster, Resource};
use crate::common::configs::{Entry, Source};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each config with its value and source. Overrides are listed first
    Show {
        /// The topic's name
        #[arg(value_name = "TOPIC", required_unless_present = "Owner", conflicts_with = "Owner")]
        topic: Option<String>,
        #[command(flatten)]
        owner: Owner,
        /// Show only overrides, and leave out inherited configs
        #[arg(long)]
        overrides: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change the given configs and leave the others unchanged. Values may have units: retention.ms=7d,
    /// retention.bytes=1GiB
    #[command(
        override_usage = "hubdeck config set [OPTIONS] <TOPIC|--broker ID|--cluster-default|--loggers ID> <KEY=VALUE>..."
    )]
    Set(ChangeArgs),
    /// Remove these overrides, so that the inherited values apply
    #[command(
        override_usage = "hubdeck config reset [OPTIONS] <TOPIC|--broker ID|--cluster-default|--loggers ID> <KEY>..."
    )]
    Reset(ChangeArgs),
}

// In place of a topic.
#[derive(clap::Args)]
#[group(multiple = false)]
struct Owner {
    /// A broker, in place of a topic
    #[arg(long, value_name = "ID")]
    broker: Option<i32>,
    /// The cluster-wide default for all brokers, in place of a topic
    #[arg(long)]
    cluster_default: bool,
    /// A broker's log levels, in place of a topic
    #[arg(long, value_name = "ID")]
    loggers: Option<i32>,
}

#[derive(clap::Args)]
struct ChangeArgs {
    /// The topic's name, followed by the configs. Leave out the topic with --broker, --cluster-default or --loggers
    #[arg(value_name = "ARGUMENT", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    owner: Owner,
    #[command(flatten)]
    options: ChangeOptions,
}

impl Owner {
    fn resource(&self) -> Option<Resource> {
        self.broker
            .map(Resource::Broker)
            .or(self.loggers.map(Resource::Loggers))
            .or(self.cluster_default.then_some(Resource::ClusterDefault))
    }
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let (is_reset, ChangeArgs { mut words, owner, options }) = match command {
        Command::Show { topic, owner, overrides, json } => {
            let resource = owner.resource().unwrap_or(Resource::Topic(topic.unwrap_or_default()));
            return show(&target.open(paths)?, &resource, overrides, json);
        }
        Command::Set(change) => (false, change),
        Command::Reset(change) => (true, change),
    };
    let resource = owner.resource().unwrap_or_else(|| Resource::Topic(words.remove(0)));
    if words.is_empty() || matches!(&resource, Resource::Topic(name) if name.contains('=')) {
        usage_error("name a topic or give --broker ID, and then at least one config");
    }
    let mut draft = ConfigDraft::default();
    for word in &words {
        match assignment(word) {
            Ok((name, _)) if draft.edit(name).is_some() => usage_error(&format!("{name} is given twice")),
            Ok((name, value)) if !is_reset => draft.put(name, Edit::Pin(value.to_owned())),
            Ok(_) => usage_error("reset takes only config names; to give a value, use `config set`"),
            Err(_) if is_reset => draft.put(word, Edit::Reset),
            Err(problem) => usage_error(&problem),
        }
    }
    let (cluster, plan) = target.open_with_plan(paths)?;
    let reviews = review_all(&cluster, &[Proposal { resource, draft }], plan.as_ref(), || true);
    options.run(paths, &cluster, &mut ChangeConfigs::reviewed(reviews))
}

fn source_name(source: Source) -> &'static str {
    match source {
        Source::Topic => "topic",
        Source::Broker => "broker",
        Source::ClusterDefault => "cluster-default",
        Source::Static => "static",
        Source::Default => "default",
        Source::Logger => "logger",
        Source::Unknown => "unknown",
    }
}

fn show(cluster: &Cluster, resource: &Resource, overrides_only: bool, as_json: bool) -> Result<(), Failure> {
    let mut entries = cluster.describe_configs(resource)?;
    entries.retain(|entry| !overrides_only || resource.overrides(entry));
    entries.sort_by_key(|entry| !resource.overrides(entry));
    if as_json {
        let configs = entries.iter().map(|entry| {
            let synonyms = entry.synonyms.iter().map(|synonym| json!({"name": synonym.name, "value": synonym.value, "source": source_name(synonym.source)}));
            json!({
                "name": entry.name,
                "value": entry.value,
                "source": source_name(entry.source),
                "override": resource.overrides(entry),
                "read_only": entry.read_only,
                "sensitive": entry.sensitive,
                "synonyms": Vec::from_iter(synonyms),
            })
        });
        return print_json(&Vec::from_iter(configs));
    }
    let row = |entry: &Entry| {
        let value = match entry.value.as_deref().map(|value| (value, readable_value(&entry.name, value))) {
            _ if entry.sensitive => "(hidden)".to_owned(),
            Some((value, in_units))
                if in_units.replace(',', "").trim_end_matches(" B") != value.replace(',', "") =>
            {
                format!("{value} ({in_units})")
            }
            value => value.map_or("-", |(value, _)| value).to_owned(),
        };
        [
            entry.name.clone(),
            format!("{}{}", source_name(entry.source), if entry.read_only { ", read-only" } else { "" }),
            value,
        ]
    };
    print_table(["name", "source", "value"], entries.iter().map(row))
}

/// The text is not repeated in the failure, since it may be a secret.
pub fn assignment(text: &str) -> Result<(&str, &str), String> {
    let sides =
        text.split_once('=').map(|(name, value)| (name.trim(), value)).filter(|(name, _)| !name.is_empty());
    sides.ok_or_else(|| "write each config as KEY=VALUE, such as retention.ms=7d".to_owned())
}
