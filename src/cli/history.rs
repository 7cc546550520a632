//! `hubdeck history`.

use serde_json::json;

use super::change::ChangeOptions;
use super::output::{print_json, print_table, printable, remark};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::configs::describe_records;
use crate::client::history::{History, HistoryEntry};
use crate::client::kafka::Cluster;
use crate::client::messages::format_time;
use crate::client::undo::reversal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the changes to every cluster, newest first
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Undo a change to configs, an offset reset, a change to ACLs, or a schema registry's level or mode
    Undo {
        /// The id of a change, from `history list` [default: the last change to this cluster]
        id: Option<String>,
        #[command(flatten)]
        options: ChangeOptions,
        #[command(flatten)]
        target: Target,
    },
}

pub fn run(paths: &Paths, command: Command) -> Result<(), Failure> {
    let mut entries = History::read(&paths.home)?.changes;
    entries.reverse();
    match command {
        Command::List { json } => list(&entries, json),
        Command::Undo { id, options, target } => {
            let (cluster, plan) = target.open_with_plan(paths)?;
            let entry = find(&entries, id.as_deref(), &cluster)?;
            remark(printable(&format!("To undo: {}", entry.summary)));
            options.run(paths, &cluster, &mut *reversal(&cluster, &entry.undo, plan.as_ref())?)
        }
    }
}

fn find<'a>(
    entries: &'a [HistoryEntry],
    id: Option<&str>,
    cluster: &Cluster,
) -> Result<&'a HistoryEntry, Failure> {
    let cluster_id = cluster.list_brokers()?.cluster_id;
    let is_here = |entry: &&HistoryEntry| entry.was_made_on(cluster, cluster_id.as_deref());
    let Some(id) = id else {
        return entries
            .iter()
            .find(is_here)
            .ok_or_else(|| format!("History has no change to {}", cluster.name()).into());
    };
    let entry = entries.iter().find(|entry| entry.short_id() == id);
    let entry =
        entry.ok_or_else(|| printable(&format!("History has no change {id}; see `hubdeck history list`")))?;
    if !is_here(&entry) {
        let message = format!(
            "that change was made to {}, not to {}; name its cluster with -c, -b or --space",
            entry.cluster,
            cluster.name()
        );
        return Err(printable(&message).into());
    }
    Ok(entry)
}

fn list(entries: &[HistoryEntry], as_json: bool) -> Result<(), Failure> {
    if as_json {
        let object = |entry: &HistoryEntry| {
            json!({
                "id": entry.short_id(),
                "time_ms": entry.time_ms,
                "cluster": entry.cluster,
                "cluster_id": entry.cluster_id,
                "summary": entry.summary,
                "configs": entry.undo.configs,
                "unconfirmed": entry.is_unconfirmed,
                "can_undo": entry.undo.is_possible(),
            })
        };
        return print_json(&Vec::from_iter(entries.iter().map(object)));
    }
    let zone = jiff::tz::TimeZone::system();
    let row = |entry: &HistoryEntry| {
        let configs = describe_records(&entry.undo.configs, 6);
        let configs = if configs.is_empty() { configs } else { format!(": {configs}") };
        [
            entry.short_id(),
            format_time(Some(entry.time_ms), &zone, "%Y-%m-%d %H:%M:%S %Z"),
            entry.cluster.clone(),
            if entry.undo.is_possible() { "yes" } else { "no" }.to_owned(),
            format!("{}{}{configs}", if entry.is_unconfirmed { "(unconfirmed) " } else { "" }, entry.summary),
        ]
    };
    print_table(["id", "when", "cluster", "can undo", "change"], entries.iter().map(row))
}
