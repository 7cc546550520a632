//! The commands for topics, groups, brokers, ACLs, configs and connections.

mod acl;
mod broker;
mod config;
mod connection;
mod group;
mod target;
mod topic;

pub use target::{Target, open_named};

use super::{Failure, Places, printable, remark};
use crate::console::{Cluster, Listing, Write, perform};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List, create and delete topics
    Topic(topic::Args),
    /// List and describe groups of every type
    Group(group::Args),
    /// List the brokers
    Broker(broker::Args),
    /// List the ACLs
    Acl(acl::Args),
    /// Show and change the configs of topics and brokers
    Config(config::Args),
    /// Import, check and remove saved connections
    #[command(subcommand)]
    Connection(connection::Command),
}

pub fn run(places: &Places, command: Command) -> Result<(), Failure> {
    match command {
        Command::Topic(args) => topic::run(places, args),
        Command::Group(args) => group::run(places, args),
        Command::Broker(args) => broker::run(places, args),
        Command::Acl(args) => acl::run(places, args),
        Command::Config(args) => config::run(places, args),
        Command::Connection(command) => connection::run(places, command),
    }
}

/// As the window would, history included.
fn write(places: &Places, cluster: &Cluster, write: &Write) -> Result<(), Failure> {
    super::print(printable(&perform(&places.home, cluster, write, warn)?))
}

fn warn(warning: impl std::fmt::Display) {
    remark(format_args!("hubdeck: warning: {}", printable(&warning.to_string())));
}

fn warn_of_gaps(listing: &Listing) {
    if let Some((silence, reason)) = listing.silence().zip(listing.silent.values().next()) {
        warn(format_args!("{silence}, so some figures are missing or partial. {reason}"));
    }
    listing.other_gaps().for_each(|(what, reason)| warn(format_args!("{what} are missing. {reason}")));
}

/// The text is not repeated in the failure, since it may be a secret.
fn assignment(text: &str) -> Result<(&str, &str), String> {
    let sides =
        text.split_once('=').map(|(name, value)| (name.trim(), value)).filter(|(name, _)| !name.is_empty());
    sides.ok_or_else(|| "write each config as KEY=VALUE, such as retention.ms=7d".to_owned())
}

fn or_dash(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "-".to_owned())
}
