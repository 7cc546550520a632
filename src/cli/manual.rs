//! `hubdeck completions` and `hubdeck man-pages`, both made from the commands' own help.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::env::Shells;
use clap_complete::{CompleteEnv, Shell};

use super::output::print;
use super::{Cli, Failure};

/// Set by a shell's completion script when it calls the program.
const COMPLETION_VARIABLE: &str = "HUBDECK_COMPLETE";

pub fn completions(shell: Shell) -> Result<(), Failure> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let completer = shells.completer(&shell.to_string()).ok_or("that shell is not supported")?;
    completer.write_registration(COMPLETION_VARIABLE, "hubdeck", "hubdeck", "hubdeck", &mut script)?;
    print(String::from_utf8_lossy(&script).trim_end())
}

/// Prints the completions and exits, if that is why a shell has started the program.
pub fn complete_if_asked() {
    #[cfg(feature = "console")]
    let command = || super::completion::with_live_names(Cli::command());
    #[cfg(not(feature = "console"))]
    let command = Cli::command;
    CompleteEnv::with_factory(command).var(COMPLETION_VARIABLE).complete();
}

pub fn man_pages(dir: &Path) -> Result<(), Failure> {
    let written = std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(Cli::command(), dir));
    written
        .map_err(|error| format!("cannot write in {}: {error}; choose another folder", dir.display()).into())
}

#[test]
fn every_command_and_argument_has_help() {
    fn without_help(command: &clap::Command) -> Vec<String> {
        let arguments = command.get_arguments().filter(|one| one.get_help().is_none() && !one.is_hide_set());
        let own = arguments.map(|one| format!("{command} {}", one.get_id()));
        let about = command.get_about().is_none().then(|| command.to_string());
        own.chain(about).chain(command.get_subcommands().flat_map(without_help)).collect()
    }
    let mut command = Cli::command();
    command.build();
    assert_eq!(without_help(&command), [""; 0]);
}
