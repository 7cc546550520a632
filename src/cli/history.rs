//! `hubdeck history`.

use serde_json::json;

use super::change::ChangeOptions;
use super::connect_options::ConnectOptions;
use super::moves::follow;
use super::output::{print_json, print_table, printable, remark};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::configs::describe_records;
use crate::client::history::{History, HistoryEntry, short_id};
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
    /// Undo a change. `history list` shows which changes can be undone
    Undo {
        /// The id of a change, from `history list` [default: the last change to this cluster]
        id: Option<String>,
        #[command(flatten)]
        options: ChangeOptions,
        #[command(flatten)]
        target: Box<Target>,
        #[command(flatten)]
        connect: Box<ConnectOptions>,
    },
}

pub fn run(paths: &Paths, command: Command) -> Result<(), Failure> {
    let history = History::read(&paths.home)?;
    match command {
        Command::List { json } => list(&history, json),
        Command::Undo { id, options, target, connect } => {
            let (cluster, plan) = target.open_with_plan(paths)?;
            let cluster = connect.added_to(cluster)?;
            let entry = find(&history.changes, id.as_deref(), &cluster)?;
            remark(printable(&format!("To undo: {}", entry.summary)));
            options.run(paths, &cluster, &mut reversal(&paths.home, &cluster, entry, plan.as_ref())?)?;
            if entry.undo.replicas.is_empty() || options.is_dry_run() {
                Ok(())
            } else {
                follow(paths, &cluster, false)
            }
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
            .rfind(|entry| is_here(entry) && !entry.undo.is_automatic)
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

fn list(history: &History, as_json: bool) -> Result<(), Failure> {
    let (entries, undone) = (history.changes.iter().rev(), history.undone());
    let undone_by = |entry: &HistoryEntry| undone.get(&entry.id).map(|undo| undo.short_id());
    let can_undo = |entry: &HistoryEntry| entry.undo.is_possible() && !undone.contains_key(&entry.id);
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
                "can_undo": can_undo(entry),
                "undoes": entry.undoes.map(short_id),
                "undone_by": undone_by(entry),
            })
        };
        return print_json(&Vec::from_iter(entries.map(object)));
    }
    let zone = jiff::tz::TimeZone::system();
    let row = |entry: &HistoryEntry| {
        let configs = describe_records(&entry.undo.configs, 6);
        let configs = if configs.is_empty() { configs } else { format!(": {configs}") };
        let marks = [
            entry.is_unconfirmed.then(|| "unconfirmed".to_owned()),
            entry.undoes.map(|id| format!("undoes {}", short_id(id))),
            undone_by(entry).map(|id| format!("undone by {id}")),
        ];
        let marks = String::from_iter(marks.into_iter().flatten().map(|mark| format!("({mark}) ")));
        [
            entry.short_id(),
            format_time(Some(entry.time_ms), &zone, "%Y-%m-%d %H:%M:%S %Z"),
            entry.cluster.clone(),
            if can_undo(entry) { "yes" } else { "no" }.to_owned(),
            format!("{marks}{}{configs}", entry.summary),
        ]
    };
    print_table(["id", "when", "cluster", "can undo", "change"], entries.map(row))
}
