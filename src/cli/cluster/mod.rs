//! The commands for topics, configs and connections.

mod target;

pub use target::{Target, open_named};

use super::{Failure, Places};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_: &Places, command: Command) -> Result<(), Failure> {
    match command {}
}
