//! `hubdeck broker`.

use std::collections::BTreeMap;

use serde_json::json;

use super::output::{or_dash, print_json, print_table, remark, warn};
use super::target::Target;
use super::{Failure, Paths, sandbox, usage_error};
use crate::common::control::BrokerStatus;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the brokers, with their state and how many partitions each broker leads and holds
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    Simulated(sandbox::brokers::Command),
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    match (command, target.sandbox_space()) {
        (Command::List { json }, _) => list(paths, &target, json),
        (Command::Simulated(command), Some(space)) => sandbox::brokers::run(paths, command, Some(space)),
        (Command::Simulated(_), None) => usage_error(
            "only the sandbox's brokers can be stopped and started; leave out -b, -c and --config",
        ),
    }
}

/// The sandbox's brokers, with the addresses that applications use. The console has ports of its own.
fn simulated(paths: &Paths, target: &Target) -> Result<BTreeMap<i32, (BrokerStatus, String)>, Failure> {
    let Some(space) = target.sandbox_space() else { return Ok(BTreeMap::new()) };
    let (_, status) = paths.find_sandbox()?;
    let space = status.named_space(space)?;
    Ok(status
        .brokers_of(space)
        .iter()
        .map(|broker| (broker.id, (broker.clone(), broker.address_in(space.id).to_owned())))
        .collect())
}

fn list(paths: &Paths, target: &Target, json: bool) -> Result<(), Failure> {
    let cluster = target.open(paths)?;
    let mut listing = cluster.list()?;
    cluster.add_figures(&mut listing, |_| false);
    listing.describe_gaps().into_iter().for_each(warn);
    let may_hide_topics = cluster.capabilities().may_hide_topics;
    if may_hide_topics {
        remark(listing.coverage_note());
    }
    let has_loads = !may_hide_topics || !listing.topics.is_empty();
    let (mut loads, simulated) = (listing.health().loads, simulated(paths, target)?);
    for id in simulated.keys() {
        loads.entry(*id).or_default();
    }
    let brokers = loads.into_iter().map(|(id, load)| {
        let node = listing.nodes.iter().find(|node| node.id == id);
        let state = match node {
            None => "down",
            Some(_) if listing.unresponsive.contains_key(&id) => "not answering",
            Some(_) => "up",
        };
        let (address, rack) =
            (node.map(|node| node.address.to_string()), node.and_then(|node| node.rack.clone()));
        let (state, address, rack) = match simulated.get(&id) {
            Some((broker, address)) => (broker.state.name(), Some(address.clone()), broker.rack.clone()),
            None => (state, address, rack),
        };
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
