//! `hubdeck topic`.

use serde_json::{Value, json};

use super::change::ChangeOptions;
use super::configs::assignment;
use super::output::{or_dash, print, print_json, print_table, printable, remark, warn};
use super::target::Target;
use super::{Failure, Paths, usage_error};
use crate::client::configs::{parse_value, readable_value};
use crate::client::kafka::{Cluster, Partition, Topic};
use crate::client::topics::{CreateTopic, DeleteTopic, EmptyTopic, GrowTopic, NewTopic};
use crate::common::configs::{ConfigMap, RETENTION_MS, check_topic_name_rules};
use crate::common::units::format_size;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the topics, with their sizes and retention
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a topic's partitions, with their leaders, replicas and offsets
    Describe {
        /// The topic's name
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Create a topic. Settings that you leave out are inherited from the cluster
    Create {
        /// The topic's name
        name: String,
        /// The number of partitions
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(i32).range(1..))]
        partitions: i32,
        /// The number of replicas of each partition
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(i16).range(1..))]
        replication_factor: Option<i16>,
        /// A topic config, such as retention.ms=7d. May be repeated
        #[arg(long = "set", value_name = "KEY=VALUE")]
        configs: Vec<String>,
        /// Succeed without a change if the topic exists
        #[arg(long)]
        if_not_exists: bool,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Add partitions to a topic
    Grow {
        /// The topic's name
        name: String,
        /// The new total number of partitions
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..))]
        partitions: i32,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Delete every message of a topic, and keep the topic
    Empty {
        /// The topic's name
        name: String,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Delete a topic and its messages
    Delete {
        /// The topic's name
        name: String,
        #[command(flatten)]
        options: ChangeOptions,
    },
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    match command {
        Command::List { json } => list(&target.open(paths)?, json),
        Command::Describe { name, json } => describe(&target.open(paths)?, &name, json),
        Command::Create { name, partitions, replication_factor, configs, if_not_exists, options } => {
            let configs = parse_configs(&configs)?;
            check_topic_name_rules(&name)?;
            let topic = NewTopic { name, partitions, replication_factor, configs };
            let mut change = CreateTopic::new(topic, if_not_exists);
            options.run(paths, &target.open(paths)?, &mut change).map(|()| change.risks.iter().for_each(warn))
        }
        Command::Grow { name, partitions, options } => {
            options.run(paths, &target.open(paths)?, &mut GrowTopic { name, total: partitions })
        }
        Command::Empty { name, options } => options.run(paths, &target.open(paths)?, &mut EmptyTopic(name)),
        Command::Delete { name, options } => options.run(paths, &target.open(paths)?, &mut DeleteTopic(name)),
    }
}

fn parse_configs(assignments: &[String]) -> Result<ConfigMap, Failure> {
    let mut configs = ConfigMap::new();
    for text in assignments {
        let (key, value) = assignment(text).unwrap_or_else(|problem| usage_error(&problem));
        let value = parse_value(key, value).map_err(|problem| format!("{key}: {problem}"))?;
        if configs.insert(key.to_owned(), value).is_some() {
            usage_error(&format!("{key} is given twice"));
        }
    }
    Ok(configs)
}

fn list(cluster: &Cluster, as_json: bool) -> Result<(), Failure> {
    let mut listing = cluster.list()?;
    cluster.add_figures(&mut listing, |_| true);
    listing.describe_gaps().into_iter().for_each(warn);
    if listing.topics.is_empty() && cluster.capabilities().may_hide_topics {
        remark("The cluster has no topics, or none that this login can see.");
    }
    if as_json {
        return print_json(&Vec::from_iter(listing.topics.iter().map(summary)));
    }
    let rows = listing.topics.iter().map(|topic| {
        [
            topic.name.clone(),
            topic.partitions.len().to_string(),
            topic.replication_factor().unwrap_or(0).to_string(),
            or_dash(topic.message_count().map(|count| count.to_string())),
            or_dash(topic.size_bytes().map(format_size)),
            or_dash(
                topic
                    .cleanup
                    .filter(|cleanup| cleanup.policy.delete)
                    .map(|cleanup| readable_value(RETENTION_MS, &cleanup.retention_ms.to_string())),
            ),
            or_dash(topic.cleanup.map(|cleanup| cleanup.policy.as_str().to_owned())),
        ]
    });
    print_table(["name", "partitions", "replicas", "messages", "size", "retention", "policy"], rows)
}

fn describe(cluster: &Cluster, name: &str, as_json: bool) -> Result<(), Failure> {
    let mut listing = cluster.locate(name)?;
    cluster.add_figures(&mut listing, |_| true);
    listing.describe_gaps().into_iter().for_each(warn);
    let (topic, stable) = (&listing.topics[0], cluster.stable_offsets(name).unwrap_or_default());
    let last_stable = |partition: &Partition| stable.get(&partition.number).map(|held| held.start);
    if as_json {
        let partition_json = |partition: &Partition| {
            json!({
                "partition": partition.number,
                "leader": (!partition.is_offline()).then_some(partition.leader),
                "replicas": partition.replicas,
                "in_sync": partition.in_sync,
                "start": partition.offsets.as_ref().map(|offsets| offsets.start),
                "end": partition.offsets.as_ref().map(|offsets| offsets.end),
                "last_stable": last_stable(partition),
                "size_bytes": partition.size_bytes,
            })
        };
        let mut object = summary(topic);
        object["partitions"] = topic.partitions.iter().map(partition_json).collect();
        return print_json(&object);
    }
    print(printable(&format!("{name} has {}.", topic.contents().join(", "))))?;
    let ids = |ids: &[i32]| Vec::from_iter(ids.iter().map(i32::to_string)).join(",");
    let row = |partition: &Partition| {
        [
            partition.number.to_string(),
            if partition.is_offline() { "offline".to_owned() } else { partition.leader.to_string() },
            ids(&partition.replicas),
            ids(&partition.in_sync),
            or_dash(partition.offsets.as_ref().map(|offsets| offsets.start.to_string())),
            or_dash(partition.offsets.as_ref().map(|offsets| offsets.end.to_string())),
            or_dash(partition.size_bytes.map(format_size)),
            or_dash(last_stable(partition).map(|offset| offset.to_string())),
        ]
    };
    print_table(
        ["partition", "leader", "replicas", "in sync", "start", "end", "size", "last stable"],
        topic.partitions.iter().map(row),
    )
}

fn summary(topic: &Topic) -> Value {
    json!({
        "name": topic.name,
        "internal": topic.is_internal,
        "partitions": topic.partitions.len(),
        "replication_factor": topic.replication_factor(),
        "messages": topic.message_count(),
        "size_bytes": topic.size_bytes(),
        "retention_ms": topic.cleanup.map(|cleanup| cleanup.retention_ms),
        "cleanup_policy": topic.cleanup.map(|cleanup| cleanup.policy.as_str()),
    })
}
