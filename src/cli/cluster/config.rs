//! `hubdeck config`.

use serde_json::json;

use super::{Target, assignment, write};
use crate::cli::{Consent, Failure, Places, confirm, print, print_json, print_table, printable, usage_error};
use crate::configs::{Entry, Source};
use crate::console::forms::values::readable;
use crate::console::forms::{ConfigDraft, Edit};
use crate::console::{Cluster, Proposal, Resource, Write, review_all};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each config, its value and where that comes from, overrides first
    Show {
        #[arg(value_name = "TOPIC", required_unless_present = "Owner", conflicts_with = "Owner")]
        topic: Option<String>,
        #[command(flatten)]
        owner: Owner,
        /// Leave out what is inherited
        #[arg(long)]
        overrides: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change these configs and no others. Units work: retention.ms=7d, retention.bytes=1GiB
    #[command(
        override_usage = "hubdeck config set [OPTIONS] <TOPIC|--broker ID|--cluster-default|--loggers ID> <KEY=VALUE>..."
    )]
    Set(Change),
    /// Remove these overrides, so that the inherited values hold
    #[command(
        override_usage = "hubdeck config reset [OPTIONS] <TOPIC|--broker ID|--cluster-default|--loggers ID> <KEY>..."
    )]
    Reset(Change),
}

/// In place of a topic.
#[derive(clap::Args)]
#[group(multiple = false)]
struct Owner {
    /// A broker, in place of a topic
    #[arg(long, value_name = "ID")]
    broker: Option<i32>,
    /// The default of all brokers, in place of a topic
    #[arg(long)]
    cluster_default: bool,
    /// A broker's log levels, in place of a topic
    #[arg(long, value_name = "ID")]
    loggers: Option<i32>,
}

#[derive(clap::Args)]
struct Change {
    /// The topic, unless an option names another owner; then the configs
    #[arg(value_name = "ARGUMENT", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    owner: Owner,
    #[command(flatten)]
    consent: Consent,
}

impl Owner {
    fn resource(&self) -> Option<Resource> {
        self.broker
            .map(Resource::Broker)
            .or(self.loggers.map(Resource::Loggers))
            .or(self.cluster_default.then_some(Resource::ClusterDefault))
    }
}

pub fn run(places: &Places, Args { command, target }: Args) -> Result<(), Failure> {
    let (is_reset, Change { mut words, owner, consent }) = match command {
        Command::Show { topic, owner, overrides, json } => {
            let resource = owner.resource().unwrap_or(Resource::Topic(topic.unwrap_or_default()));
            return show(&target.open(places)?, &resource, overrides, json);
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
            Ok(_) => usage_error("reset takes names alone; to give a value, use `config set`"),
            Err(_) if is_reset => draft.put(word, Edit::Reset),
            Err(problem) => usage_error(&problem),
        }
    }
    change(places, &target, Proposal { resource, draft }, consent)
}

fn change(places: &Places, target: &Target, proposal: Proposal, consent: Consent) -> Result<(), Failure> {
    let (cluster, plan) = target.open_with_plan(places)?;
    cluster.check_writable()?;
    let reviews = review_all(&cluster, &[proposal], plan.as_ref(), || true);
    let review = &reviews[0];
    if let Some(refusal) = &review.refusal {
        return Err(printable(refusal).into());
    }
    let place = format!("{} in {}", review.resource, cluster.access().connection.name);
    if review.lines.is_empty() {
        return print(format_args!("Nothing to change: {place} has these values already."));
    }
    print(format_args!("Changes to {place}:"))?;
    for line in &review.lines {
        let inherited = if line.is_reset() { " (inherited)" } else { "" };
        print(printable(&format!("  {}: {} -> {}{inherited}", line.name(), line.before, line.after)))?;
    }
    review.side_effect.iter().chain(&review.warnings).try_for_each(|remark| print(printable(remark)))?;
    if confirm(consent, "Save?")? { write(places, &cluster, &Write::SaveConfigs(reviews)) } else { Ok(()) }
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
        let value = match entry.value.as_deref().map(|value| (value, readable(&entry.name, value))) {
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
