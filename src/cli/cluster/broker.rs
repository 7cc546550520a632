//! `hubdeck broker`.

use serde_json::json;

use super::{Target, or_dash, warn_of_gaps};
use crate::cli::{Failure, Places, print_json, print_table, remark};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the brokers, whether each one answers, and the partitions that it leads and holds
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(places: &Places, Args { command, target }: Args) -> Result<(), Failure> {
    let Command::List { json } = command;
    let cluster = target.open(places)?;
    let mut listing = cluster.list()?;
    cluster.add_figures(&mut listing, |_| false);
    warn_of_gaps(&listing);
    if !target.is_sandbox() {
        remark(listing.coverage_note());
    }
    let has_loads = target.is_sandbox() || !listing.topics.is_empty();
    let brokers = listing.health().loads.into_iter().map(|(id, load)| {
        let node = listing.nodes.iter().find(|node| node.id == id);
        let state = match node {
            None => "down",
            Some(_) if listing.silent.contains_key(&id) => "not answering",
            Some(_) => "up",
        };
        let (address, rack) =
            (node.map(|node| node.address.to_string()), node.and_then(|node| node.rack.clone()));
        (id, state, address, rack, has_loads.then_some(load).unzip())
    });
    if json {
        let objects = brokers.map(|(id, state, address, rack, (leads, replicas))| {
            json!({"id": id, "state": state, "address": address, "rack": rack, "leads": leads, "replicas": replicas})
        });
        return print_json(&Vec::from_iter(objects));
    }
    let count = |count: Option<usize>| or_dash(count.map(|count| count.to_string()));
    let rows = brokers.map(|(id, state, address, rack, (leads, replicas))| {
        [id.to_string(), state.to_owned(), or_dash(address), or_dash(rack), count(leads), count(replicas)]
    });
    print_table(["id", "state", "address", "rack", "leads", "replicas"], rows)
}
