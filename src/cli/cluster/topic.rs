//! `hubdeck topic`.

use serde_json::json;

use super::{Target, assignment, or_dash, warn_of_gaps, write};
use crate::cli::{
    Consent, Failure, Places, confirm, print, print_json, print_table, printable, remark, usage_error,
};
use crate::configs::units::format_size;
use crate::configs::{RETENTION_MS, check_topic_name_rules};
use crate::console::forms::values::{parse, readable};
use crate::console::{Cluster, NewTopic, Readers, Topic, Write};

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
    /// Create a topic. What is not given is inherited from the cluster
    Create {
        name: String,
        /// How many partitions it gets
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(i32).range(1..))]
        partitions: i32,
        /// How many copies of each partition are kept
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(i16).range(1..))]
        replication_factor: Option<i16>,
        /// A config of its own, such as retention.ms=7d. May be repeated
        #[arg(long = "set", value_name = "KEY=VALUE")]
        configs: Vec<String>,
    },
    /// Delete a topic and its messages
    Delete {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

pub fn run(places: &Places, Args { command, target }: Args) -> Result<(), Failure> {
    match command {
        Command::List { json } => list(&target.open(places)?, target.is_sandbox(), json),
        Command::Create { name, partitions, replication_factor, configs } => {
            let config = |text: &String| {
                let (key, value) = assignment(text).unwrap_or_else(|problem| usage_error(&problem));
                parse(key, value)
                    .map(|value| (key.to_owned(), value))
                    .map_err(|problem| format!("{key}: {problem}"))
            };
            let configs = configs.iter().map(config).collect::<Result<_, _>>()?;
            check_topic_name_rules(&name)?;
            write(
                places,
                &target.open(places)?,
                &Write::CreateTopic(NewTopic { name, partitions, replication_factor, configs }),
            )
        }
        Command::Delete { name, consent } => delete(places, &target.open(places)?, name, consent),
    }
}

fn list(cluster: &Cluster, is_sandbox: bool, as_json: bool) -> Result<(), Failure> {
    let mut listing = cluster.list()?;
    cluster.add_figures(&mut listing, |_| true);
    warn_of_gaps(&listing);
    if listing.topics.is_empty() && !is_sandbox {
        remark("The cluster has no topics, or none that this login can see.");
    }
    let copies = |topic: &Topic| topic.partitions.first().map_or(0, |partition| partition.replicas.len());
    if as_json {
        let topics = listing.topics.iter().map(|topic| {
            json!({
                "name": topic.name,
                "internal": topic.is_internal,
                "partitions": topic.partitions.len(),
                "replication_factor": copies(topic),
                "messages": topic.message_count(),
                "size_bytes": topic.size_bytes(),
                "retention_ms": topic.cleanup.map(|cleanup| cleanup.retention_ms),
                "cleanup_policy": topic.cleanup.map(|cleanup| cleanup.policy.as_str()),
            })
        });
        return print_json(&Vec::from_iter(topics));
    }
    let rows = listing.topics.iter().map(|topic| {
        [
            topic.name.clone(),
            topic.partitions.len().to_string(),
            copies(topic).to_string(),
            or_dash(topic.message_count().map(|count| count.to_string())),
            or_dash(topic.size_bytes().map(format_size)),
            or_dash(
                topic
                    .cleanup
                    .filter(|cleanup| cleanup.policy.delete)
                    .map(|cleanup| readable(RETENTION_MS, &cleanup.retention_ms.to_string())),
            ),
            or_dash(topic.cleanup.map(|cleanup| cleanup.policy.as_str().to_owned())),
        ]
    });
    print_table(["name", "partitions", "replicas", "messages", "size", "retention", "policy"], rows)
}

fn delete(places: &Places, cluster: &Cluster, name: String, consent: Consent) -> Result<(), Failure> {
    cluster.check_writable()?;
    let mut listing = cluster.locate(&name)?;
    cluster.add_figures(&mut listing, |_| true);
    let topic = &listing.topics[0];
    if topic.is_internal {
        return Err(format!("the cluster needs {name} as it is, so it cannot be deleted here").into());
    }
    warn_of_gaps(&listing);
    print(format_args!(
        "This deletes {name} in {}: {}.",
        cluster.access().connection.name,
        topic.contents().join(", ")
    ))?;
    print(printable(&Readers::of(cluster, &name, || true).to_string()))?;
    if confirm(consent, &format!("Delete {name}?"))? {
        write(places, cluster, &Write::DeleteTopic(name))
    } else {
        Ok(())
    }
}
