//! Completing the names of topics and groups, from the cluster that the command line names.

use std::sync::mpsc;

use clap::{Arg, Command, CommandFactory, FromArgMatches};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::target::Target;
use super::{Cli, Failure, Paths};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::limits::COMPLETION_TIMEOUT;

type Lister = fn(&Cluster) -> Result<Vec<String>, ClusterError>;

const TOPICS: Lister = |cluster| Ok(cluster.list()?.topics.into_iter().map(|topic| topic.name).collect());
const GROUPS: Lister =
    |cluster| Ok(cluster.list_groups()?.groups.into_iter().map(|group| group.id).collect());

pub fn with_live_names(mut root: Command) -> Command {
    root.build();
    root.mut_subcommands(|command| {
        let family = command.get_name().to_owned();
        add_candidates(command, &family)
    })
}

fn add_candidates(command: Command, family: &str) -> Command {
    let is_new = command.get_name() == "create";
    let complete = |arg: Arg| {
        let list = match (arg.get_long().unwrap_or(arg.get_id().as_str()), family) {
            // It names its cluster in a way of its own.
            (_, "copy") => return arg,
            ("topic" | "output-topic", _) => TOPICS,
            ("topics", _) if arg.is_positional() => TOPICS,
            ("name", "topic") if !is_new => TOPICS,
            ("group", _) | ("name", "group") => GROUPS,
            _ => return arg,
        };
        arg.add(ArgValueCandidates::new(move || candidates(list)))
    };
    command.mut_args(complete).mut_subcommands(|inner| add_candidates(inner, family))
}

/// A cluster that fails or is slow gives none.
fn candidates(list: Lister) -> Vec<CompletionCandidate> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        sender.send(open_typed_cluster().ok().and_then(|cluster| list(&cluster).ok()))
    });
    let names = receiver.recv_timeout(COMPLETION_TIMEOUT).ok().flatten().unwrap_or_default();
    // A shell inserts a completion as it is, and any client can name a group.
    let is_plain =
        |name: &String| name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter));
    names.into_iter().filter(is_plain).map(CompletionCandidate::new).collect()
}

fn open_typed_cluster() -> Result<Cluster, Failure> {
    let words = std::env::args_os().skip_while(|word| word != "--").skip(1);
    let matches = Cli::command().ignore_errors(true).try_get_matches_from(words)?;
    let innermost = std::iter::successors(Some(&matches), |matches| Some(matches.subcommand()?.1))
        .last()
        .unwrap_or(&matches);
    let target = innermost
        .try_contains_id("unlock")
        .map_or(Ok(Target::default()), |_| Target::from_arg_matches(innermost))?;
    target.open(&Paths::locate(matches.get_one("data_dir").cloned())?)
}
