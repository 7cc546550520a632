//! The commands for reading and writing records.

use super::{Failure, Places};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_: &Places, command: Command) -> Result<(), Failure> {
    match command {}
}
