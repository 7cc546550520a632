//! The commands for reading and writing records.

mod browse;
mod produce;
mod range;
mod resume;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressStyle};

pub use range::RangeArgs;
pub use resume::Resumption;

use super::signals::on_signal;
use super::{Failure, Paths};
use crate::client::error::{ClusterError, ErrorCause};
use crate::client::kafka::{Cluster, Progress};
use crate::client::payload::serve_jq;
use crate::client::programs::set_own_program;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Print a topic's records as JSON Lines, by default the newest 100
    Browse(Box<browse::Args>),
    /// Send the records of a JSON Lines or CSV file
    Produce(Box<produce::Args>),
    /// The process in which jq expressions run
    #[command(hide = true)]
    JqWorker,
}

pub(super) fn run(paths: &Paths, command: Command) -> Result<(), Failure> {
    match command {
        Command::Browse(args) => browse::run(paths, &args),
        Command::Produce(args) => produce::run(paths, &args),
        Command::JqWorker => Ok(serve_jq()?),
    }
}

/// Names the `hubdeck` binary that runs jq expressions and Kerberos logins. Tests need this, since their own binary cannot run them.
pub fn run_jq_with(program: PathBuf) {
    set_own_program(program);
}

/// On standard error, and only if that is a terminal.
pub(super) fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(0).with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
}

pub(super) fn show_progress(bar: &ProgressBar, progress: Progress) {
    bar.set_length(progress.total);
    bar.set_position(progress.done);
}

/// From now on Ctrl+C asks for a stop, so that the command can say how far it got.
pub(super) fn stop_on_signal() -> impl Fn() -> bool + Sync {
    let is_stopped = Arc::new(AtomicBool::new(false));
    let stop = is_stopped.clone();
    on_signal(move || stop.store(true, Ordering::Relaxed));
    move || is_stopped.load(Ordering::Relaxed)
}

/// Adds advice if the topic itself is missing, and not just a partition. A command line may name any topic.
pub(super) fn explain_missing_topic(error: ClusterError, cluster: &Cluster, topic: &str) -> Failure {
    if error.cause == Some(ErrorCause::NoSuchTopic) {
        let cluster = cluster.name();
        format!("there is no topic {topic} on {cluster}; check the name, or create it there with `hubdeck topic create`").into()
    } else {
        error.into()
    }
}
