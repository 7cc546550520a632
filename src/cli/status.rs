//! `hubdeck status`.

use std::time::{Duration, Instant};

use super::{Failure, Places, print};
use crate::configs::units::parse_duration;
use crate::control::Status;

#[derive(clap::Args)]
pub struct Args {
    /// Print the addresses as one line of JSON
    #[arg(long)]
    json: bool,
    /// Wait this long for the sandbox to start, such as 10s
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    wait: Option<i64>,
}

pub fn run(places: &Places, args: Args) -> Result<(), Failure> {
    let (started, patience) = (Instant::now(), Duration::from_millis(args.wait.unwrap_or(0) as u64));
    loop {
        match places.find_sandbox() {
            Ok((_, status)) => return print_status(&status, args.json),
            Err(failure) if started.elapsed() >= patience => return Err(failure),
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

pub fn print_status(status: &Status, json: bool) -> Result<(), Failure> {
    if json {
        return print(serde_json::to_string(&status.addresses)?);
    }
    let spaces: Vec<String> =
        status.spaces.iter().map(|space| format!("{} ({} plan)", space.name, space.plan.plan())).collect();
    let rows = [
        ("Kafka", status.addresses.bootstrap.clone()),
        ("Spaces", spaces.join(", ")),
        ("Data", status.addresses.data_dir.display().to_string()),
        ("Clients", status.clients.len().to_string()),
        ("Process", status.process_id.to_string()),
    ];
    print(rows.map(|(label, value)| format!("{label:<9}{value}")).join("\n"))
}
