//! `hubdeck status`.

use std::time::Duration;

use super::output::print;
use super::{Failure, Paths};
use crate::common::control::{BrokerState, Status};
use crate::common::units::parse_duration;

#[derive(clap::Args)]
pub struct Args {
    /// Print the addresses as one line of JSON
    #[arg(long)]
    json: bool,
    /// Wait this long for the sandbox to start, such as 10s
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    wait: Option<i64>,
}

pub fn run(paths: &Paths, args: Args) -> Result<(), Failure> {
    let (_, status) = paths.wait_for_sandbox(args.wait.map(|ms| Duration::from_millis(ms as u64)))?;
    print_status(&status, args.json)
}

pub fn print_status(status: &Status, json: bool) -> Result<(), Failure> {
    if json {
        return print(serde_json::to_string(&status.addresses)?);
    }
    let spaces: Vec<String> =
        status.spaces.iter().map(|space| format!("{} ({} plan)", space.name, space.plan.plan())).collect();
    let troubled = status.brokers.iter().filter(|broker| broker.state != BrokerState::Up);
    let troubled = Vec::from_iter(troubled.map(|broker| format!("{} is {}", broker.id, broker.state.name())));
    let addresses = status.addresses.clone();
    let rows = [
        ("Kafka", Some(addresses.bootstrap)),
        ("SASL_SSL", addresses.sasl_bootstrap),
        ("Containers", addresses.containers_bootstrap),
        ("HTTP", addresses.http_url),
        ("HTTPS", addresses.https_url),
        ("Schemas", addresses.schema_registry_url),
        ("CA", Some(addresses.ca_file.display().to_string())),
        ("Spaces", Some(spaces.join(", "))),
        ("Data", Some(addresses.data_dir.display().to_string())),
        ("Clients", Some(status.clients.len().to_string())),
        ("Brokers", (!troubled.is_empty()).then(|| troubled.join(", "))),
        (
            "Faults",
            Some(status.active_faults().len())
                .filter(|count| *count > 0)
                .map(|count| format!("{count} active")),
        ),
        ("Process", Some(status.process_id.to_string())),
    ];
    let refusals = status.spaces.iter().flat_map(|space| &space.refusals).map(ToString::to_string);
    let notices = status.notices.iter().cloned().chain(refusals).map(|notice| ("Notice", Some(notice)));
    let lines =
        rows.into_iter().chain(notices).filter_map(|(label, value)| Some(format!("{label:<12}{}", value?)));
    print(lines.collect::<Vec<String>>().join("\n"))
}
