//! The commands that tell a running sandbox what to do.

pub mod brokers;
mod fast_forward;
mod faults;
mod keys;
mod snapshots;
mod spaces;
mod traffic;

use super::output::print;
use super::{Failure, Paths};
use crate::common::control::{Control, ControlRequest};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Manage spaces. Each space has its own topics, groups, keys and plan
    #[command(subcommand)]
    Space(spaces::Command),
    /// Manage the API keys for SASL_SSL and the HTTP APIs
    #[command(subcommand)]
    Key(keys::Command),
    /// Control the Kafka REST API
    #[command(subcommand)]
    Rest(Rest),
    /// Save and restore the whole sandbox while it runs
    #[command(subcommand)]
    Snapshot(snapshots::Command),
    /// Run retention and compaction once, as if this much time had passed
    FastForward(fast_forward::Args),
    /// Make the sandbox misbehave on purpose
    #[command(subcommand)]
    Fault(faults::Command),
    /// Show requests as they arrive, until interrupted
    Traffic(traffic::Args),
}

#[derive(clap::Subcommand)]
pub enum Rest {
    /// Do the daily restart now. The API answers 503 for a few seconds, and its consumer instances are deleted
    Restart {
        /// Only this space [default: every space]
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
    },
}

pub fn run(paths: &Paths, command: Command) -> Result<(), Failure> {
    let (client, status) = paths.find_sandbox()?;
    let sandbox: &(dyn Control + 'static) = &client;
    match command {
        Command::Space(command) => spaces::run(sandbox, &status, command),
        Command::Key(command) => keys::run(sandbox, &status, command),
        Command::Rest(Rest::Restart { space }) => {
            sandbox.execute(ControlRequest::RestartRest { space })?;
            print("The REST API is restarting")
        }
        Command::Snapshot(command) => snapshots::run(sandbox, &status, command),
        Command::FastForward(args) => fast_forward::run(sandbox, args),
        Command::Fault(command) => faults::run(sandbox, &status, command),
        Command::Traffic(args) => traffic::run(sandbox, &args),
    }
}

type Sandbox<'a> = &'a (dyn Control + 'static);

#[derive(clap::Args)]
pub struct ListArgs {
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
