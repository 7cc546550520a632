//! The commands that tell a running sandbox what to do.

mod fast_forward;
mod fault;
mod key;
mod snapshot;
mod space;
mod traffic;

use super::{Failure, Places, print};
use crate::control::{Control, Order};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Spaces: each has its own topics, groups, keys and plan
    #[command(subcommand)]
    Space(space::Command),
    /// API keys, for SASL_SSL and the HTTP APIs
    #[command(subcommand)]
    Key(key::Command),
    /// The Kafka REST API
    #[command(subcommand)]
    Rest(Rest),
    /// Save and restore the whole sandbox while it runs
    #[command(subcommand)]
    Snapshot(snapshot::Command),
    /// Run retention and compaction once, as if this much time had passed
    FastForward(fast_forward::Args),
    /// Make the sandbox misbehave on purpose
    #[command(subcommand)]
    Fault(fault::Command),
    /// Show requests as they arrive, until interrupted
    Traffic(traffic::Args),
}

#[derive(clap::Subcommand)]
pub enum Rest {
    /// Do the daily restart now: a few seconds of 503, and consumer instances are gone
    Restart {
        /// [default: every space]
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
    },
}

pub fn run(places: &Places, command: Command) -> Result<(), Failure> {
    let (client, status) = places.find_sandbox()?;
    let sandbox: &(dyn Control + 'static) = &client;
    match command {
        Command::Space(command) => space::run(sandbox, &status, command),
        Command::Key(command) => key::run(sandbox, &status, command),
        Command::Rest(Rest::Restart { space }) => {
            sandbox.tell(Order::RestartRest { space })?;
            print("The REST API is restarting")
        }
        Command::Snapshot(command) => snapshot::run(sandbox, &status, command),
        Command::FastForward(args) => fast_forward::run(sandbox, args),
        Command::Fault(command) => fault::run(sandbox, &status, command),
        Command::Traffic(args) => traffic::run(sandbox, &args),
    }
}

type Sandbox<'a> = &'a (dyn Control + 'static);

#[derive(clap::Args)]
pub struct Listing {
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
}

/// In this machine's time zone.
fn local_time(ms: i64, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(ms).unwrap_or_default();
    time.to_zoned(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

const DATE_AND_TIME: &str = "%Y-%m-%d %H:%M:%S %Z";
