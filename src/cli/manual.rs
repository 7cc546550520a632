//! `hubdeck completions` and `hubdeck man-pages`, both made from the commands' own help.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use super::output::print;
use super::{Cli, Failure};

pub fn completions(shell: Shell) -> Result<(), Failure> {
    // Into memory first: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hubdeck", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}

pub fn man_pages(dir: &Path) -> Result<(), Failure> {
    let written = std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(Cli::command(), dir));
    written
        .map_err(|error| format!("cannot write in {}: {error}; choose another folder", dir.display()).into())
}
