//! `hubdeck connector`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::change::ChangeOptions;
use super::connect_options::ConnectOptions;
use super::output::{or_dash, print, print_json, print_table, printable};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::change::Change;
use crate::client::connectors::{
    ConnectClient, Connector, ConnectorDetail, ConnectorOffset, ConnectorOrder, NAME, Order,
    ResetConnectorOffsets, SaveConnector, is_secret, read_config,
};
use crate::client::stack_trace::{StackTrace, short_class_name};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    connect: ConnectOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the connectors, with their state and tasks
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a connector's tasks, traces, topics and config. Secrets are masked
    Show {
        /// The connector's name
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the worker's plug-ins, or the configs of one
    Plugins {
        /// The plug-in's class
        class: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Create a connector from a file, from --set, or from both
    Create {
        /// The connector's name [default: the name in the file]
        name: Option<String>,
        #[command(flatten)]
        config: Config,
    },
    /// Change a connector's config. A file replaces all of it, but a masked value keeps its secret
    Update {
        /// The connector's name
        name: String,
        #[command(flatten)]
        config: Config,
        /// Remove this key. May be repeated
        #[arg(long, value_name = "KEY", group = "values")]
        unset: Vec<String>,
    },
    /// Pause a connector and its tasks
    Pause(Named),
    /// Resume a connector that is paused or stopped
    Resume(Named),
    /// Stop a connector and shut down its tasks, so that its offsets can be reset
    Stop(Named),
    /// Restart a connector and its tasks, as far as they have failed
    Restart {
        #[command(flatten)]
        named: Named,
        /// Also those that have not failed
        #[arg(long)]
        all: bool,
    },
    /// Delete a connector. Its topics and offsets are kept
    Delete(Named),
    /// Show a connector's offsets, or reset them
    Offsets {
        #[command(flatten)]
        named: Named,
        /// Delete the offsets, so that the connector starts over. It must be stopped
        #[arg(long)]
        reset: bool,
    },
}

#[derive(clap::Args)]
struct Named {
    /// The connector's name
    name: String,
    #[command(flatten)]
    options: ChangeOptions,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("values").required(true).multiple(true))]
struct Config {
    /// The config as JSON, alone or as {"name": …, "config": {…}}
    #[arg(long, value_name = "FILE", group = "values")]
    file: Option<PathBuf>,
    /// One value. A secret belongs in the file. May be repeated
    #[arg(long, value_name = "KEY=VALUE", group = "values")]
    set: Vec<String>,
    #[command(flatten)]
    options: ChangeOptions,
}

impl Config {
    fn assignments(&self) -> Result<BTreeMap<String, String>, Failure> {
        let assignment = |text: &String| {
            match text.split_once('=') {
            Some((key, value)) if is_secret(key, value) => Err(printable(&format!("{key} looks like a secret, which other users could read in the list of processes; put it in a file, and use --file")).into()),
            Some((key, value)) if !key.trim().is_empty() => Ok((key.trim().to_owned(), value.to_owned())),
            _ => super::usage_error("write --set as KEY=VALUE"),
        }
        };
        self.set.iter().map(assignment).collect()
    }

    fn whole(&self) -> Result<BTreeMap<String, String>, Failure> {
        let from_file = self.file.as_deref().map(read_config).transpose()?;
        Ok(from_file.into_iter().flatten().chain(self.assignments()?).collect())
    }
}

pub fn run(paths: &Paths, Args { command, target, connect: choice }: Args) -> Result<(), Failure> {
    let cluster = choice.added_to(target.open(paths)?)?;
    let connect = cluster.connect_client(None)?;
    let apply = |options: ChangeOptions, change: &mut dyn Change| options.run(paths, &cluster, change);
    let (Named { name, options }, order) = match command {
        Command::List { json } => return list(&connect.connectors()?, json),
        Command::Show { name, json: true } => return print_json(&connect.connector(&name)?),
        Command::Show { name, json: false } => return show(&connect.connector(&name)?),
        Command::Plugins { class, json } => return plugins(&connect, class, json),
        Command::Create { name, config } => {
            let mut whole = config.whole()?;
            whole.extend(name.map(|name| (NAME.to_owned(), name)));
            return apply(config.options, &mut SaveConnector::creating(connect, whole)?);
        }
        Command::Update { name, config, unset } => {
            return apply(config.options, &mut update(connect, &name, &config, unset)?);
        }
        Command::Offsets { named, reset: true } => {
            return apply(named.options, &mut ResetConnectorOffsets::plan(connect, named.name, None)?);
        }
        Command::Offsets { named, .. } if named.options.json => {
            return print_json(&connect.offsets(&named.name)?);
        }
        Command::Offsets { named, .. } => {
            return print_table(
                ["partition", "offset"],
                connect.offsets(&named.name)?.iter().map(ConnectorOffset::texts),
            );
        }
        Command::Pause(named) => (named, Order::Pause),
        Command::Resume(named) => (named, Order::Resume),
        Command::Stop(named) => (named, Order::Stop),
        Command::Restart { named, all } => {
            (named, if all { Order::RestartAll } else { Order::RestartFailed })
        }
        Command::Delete(named) => (named, Order::Delete),
    };
    apply(options, &mut ConnectorOrder::plan(connect, name, order)?)
}

fn update(
    connect: ConnectClient,
    name: &str,
    config: &Config,
    unset: Vec<String>,
) -> Result<SaveConnector, Failure> {
    let mut values = config.whole()?;
    values.retain(|key, _| !unset.contains(key));
    if config.file.is_some() {
        return Ok(SaveConnector::replacing(connect, name, values)?);
    }
    let edits = values
        .into_iter()
        .map(|(key, value)| (key, Some(value)))
        .chain(unset.into_iter().map(|key| (key, None)));
    Ok(SaveConnector::updating(connect, name, &edits.collect())?)
}

fn list(connectors: &[Connector], json: bool) -> Result<(), Failure> {
    if json {
        return print_json(&connectors);
    }
    let row = |one: &Connector| {
        let failed =
            Some(one.tasks.iter().filter(|task| task.has_failed()).count()).filter(|count| *count > 0);
        let tasks =
            one.describe_tasks() + &failed.map(|count| format!(", {count} failed")).unwrap_or_default();
        [
            one.name.clone(),
            one.kind.clone(),
            short_class_name(&one.class).to_owned(),
            one.instance.state.to_lowercase(),
            tasks,
        ]
    };
    print_table(["name", "type", "plug-in", "state", "tasks"], connectors.iter().map(row))
}

fn show(
    ConnectorDetail { connector, config, topics, group, dead_letter_topic }: &ConnectorDetail,
) -> Result<(), Failure> {
    let mut lines = Vec::new();
    for instance in [&connector.instance].into_iter().chain(&connector.tasks) {
        let label =
            instance.id.map_or(format!("The {} connector {}", connector.kind, connector.name), |id| {
                format!("Task {id}")
            });
        let (verb, worker) = (
            if instance.has_failed() { "has" } else { "is" },
            instance.worker_id.as_ref().map(|worker| format!(" on {worker}")),
        );
        lines.push(format!("{label} {verb} {}{}", instance.state.to_lowercase(), worker.unwrap_or_default()));
        let trace =
            instance.trace.as_deref().map(|trace| StackTrace::parse(trace).to_string()).unwrap_or_default();
        lines.extend(trace.lines().map(|line| format!("    {line}")));
    }
    let links = [
        ("Topics", Some(topics.join(", ")).filter(|topics| !topics.is_empty())),
        ("Group", group.clone()),
        ("Dead letters", dead_letter_topic.clone()),
    ];
    lines.extend(links.into_iter().filter_map(|(label, names)| Some(format!("{label}: {}", names?))));
    lines.iter().try_for_each(|line| print(printable(line)))?;
    print("")?;
    print_table(["config", "value"], config.iter().map(|(key, value)| [key.clone(), value.clone()]))
}

fn plugins(connect: &ConnectClient, class: Option<String>, json: bool) -> Result<(), Failure> {
    let Some(class) = class else {
        let plugins = connect.plugins()?;
        return if json {
            print_json(&plugins)
        } else {
            print_table(
                ["class", "type", "version"],
                plugins.into_iter().map(|one| [one.class, one.kind, or_dash(one.version)]),
            )
        };
    };
    let fields = connect.fields_of(&class)?.fields;
    if json {
        return print_json(&fields);
    }
    let rows = fields.into_iter().map(|one| {
        [
            one.name,
            one.value_type.to_lowercase(),
            if one.required { "required".to_owned() } else { or_dash(one.default_value) },
        ]
    });
    print_table(["config", "type", "default"], rows)
}
