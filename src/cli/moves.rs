//! `hubdeck reassign` and `hubdeck elect`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::change::ChangeOptions;
use super::output::{or_dash, print_json, print_table, remark, warn};
use super::target::Target;
use super::{Failure, Paths};
use crate::client::history::Assignment;
use crate::client::kafka::Cluster;
use crate::client::moves::{
    CancelMoves, ElectLeaders, Goal, Moving, SetThrottle, StartMoves, parse_rate, read_plan,
    remove_spent_throttle, throttle_rate, usual_throttle,
};
use crate::common::limits::SAMPLE_INTERVAL;
use crate::common::units::{count_of, format_size};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Plan a move, show it, and start it
    Start(Start),
    /// Show the moves that are under way, and remove the throttle of those that have ended
    Status {
        /// Return only when every move has ended
        #[arg(long)]
        wait: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change the throttle of the moves that are under way
    Throttle {
        /// Bytes per second at each broker, such as 50MiB
        #[arg(value_name = "SIZE", value_parser = parse_rate)]
        rate: u64,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Cancel the moves that are under way
    Cancel {
        /// Only those of this topic
        #[arg(long, value_name = "NAME")]
        topic: Option<String>,
        #[command(flatten)]
        options: ChangeOptions,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("goal").required(true))]
struct Start {
    /// Move every replica off this broker. May be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', group = "goal")]
    drain: Vec<i32>,
    /// Spread every topic evenly over the brokers, such as after adding one
    #[arg(long, group = "goal")]
    balance: bool,
    /// Give the topic this many replicas
    #[arg(long, value_name = "COUNT", group = "goal", requires = "topic")]
    replication_factor: Option<usize>,
    /// Put one partition on these brokers, the preferred leader first
    #[arg(long, value_name = "IDS", value_delimiter = ',', group = "goal", requires_all = ["topic", "partition"])]
    replicas: Vec<i32>,
    /// A plan in the JSON of kafka-reassign-partitions
    #[arg(long, value_name = "FILE", group = "goal")]
    file: Option<PathBuf>,
    /// The topic for --replication-factor or --replicas, or the only one to drain or balance
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    topic: Option<String>,
    /// The partition for --replicas
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["drain", "balance", "file", "replication_factor"])]
    partition: Option<i32>,
    #[command(flatten)]
    throttle: Throttle,
    /// Return only when the move has ended, and remove its throttle
    #[arg(long)]
    wait: bool,
    /// Write the plan to this new file, in the JSON of kafka-reassign-partitions. Add --dry-run to do only that
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    options: ChangeOptions,
}

#[derive(clap::Args)]
pub struct Throttle {
    /// Copy at most this many bytes per second at each broker [default: 50MiB, and no limit in the sandbox]
    #[arg(long, value_name = "SIZE", value_parser = parse_rate)]
    throttle: Option<u64>,
    /// Copy as fast as the brokers can
    #[arg(long, conflicts_with = "throttle")]
    no_throttle: bool,
}

impl Throttle {
    pub fn rate(&self, cluster: &Cluster) -> Option<u64> {
        self.throttle.or(usual_throttle(cluster)).filter(|_| !self.no_throttle)
    }
}

#[derive(clap::Args)]
pub struct ElectArgs {
    /// Only in this topic
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
    #[command(flatten)]
    options: ChangeOptions,
    #[command(flatten)]
    target: Target,
}

pub fn elect(paths: &Paths, ElectArgs { topic, options, target }: &ElectArgs) -> Result<(), Failure> {
    let cluster = target.open(paths)?;
    options.run(paths, &cluster, &mut ElectLeaders::plan(&cluster, topic.as_deref())?)
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let cluster = target.open(paths)?;
    match command {
        Command::Start(args) => start(paths, &cluster, args),
        Command::Status { wait, json } => {
            follow(paths, &cluster, wait)?;
            if wait && !json { Ok(()) } else { show(&cluster.list_moves_with_progress()?, json) }
        }
        Command::Throttle { rate, options } => {
            options.run(paths, &cluster, &mut SetThrottle::plan(&paths.home, &cluster, rate)?)
        }
        Command::Cancel { topic, options } => {
            options.run(paths, &cluster, &mut CancelMoves::plan(&paths.home, &cluster, topic.as_deref())?)?;
            if options.is_dry_run() { Ok(()) } else { follow(paths, &cluster, false) }
        }
    }
}

fn start(paths: &Paths, cluster: &Cluster, args: Start) -> Result<(), Failure> {
    let goal = match (args.file, args.topic, args.replication_factor, args.partition) {
        (Some(file), ..) => Goal::Given(read_plan(&file)?),
        (_, Some(topic), Some(factor), _) => Goal::Factors([(topic, factor)].into()),
        (_, Some(topic), _, Some(partition)) => {
            Goal::Given(vec![Assignment { topic, partition, replicas: args.replicas }])
        }
        (_, topic, ..) => {
            let goal = if args.balance { Goal::Balance } else { Goal::Drain(args.drain) };
            topic.map_or(goal.clone(), |topic| Goal::OnlyIn(topic, goal.into()))
        }
    };
    let mut change = StartMoves::plan(&paths.home, cluster, &goal, args.throttle.rate(cluster))?;
    if let Some(path) = &args.export {
        File::create_new(path)
            .and_then(|mut file| file.write_all(change.to_json().as_bytes()))
            .map_err(|error| format!("cannot create {}: {error}. Give another name", path.display()))?;
        remark(format_args!("Wrote the plan to {}", path.display()));
    }
    args.options.run(paths, cluster, &mut change)?;
    if args.options.is_dry_run() { Ok(()) } else { follow(paths, cluster, args.wait) }
}

/// Removes a throttle that is no longer needed, and otherwise says that one is set.
pub fn follow(paths: &Paths, cluster: &Cluster, waits: bool) -> Result<(), Failure> {
    let mut shown = String::new();
    while let Some(moves) =
        waits.then(|| cluster.list_moves_with_progress()).transpose()?.filter(|moves| !moves.is_empty())
    {
        let left: u64 = moves.iter().map(Moving::bytes_left).sum();
        let progress = format!("{} and {} to go", count_of(moves.len(), "partition"), format_size(left));
        if shown != progress {
            remark(&progress);
            shown = progress;
        }
        std::thread::sleep(SAMPLE_INTERVAL);
    }
    match remove_spent_throttle(&paths.home, cluster) {
        Ok(Some(removed)) => remark(removed),
        Ok(None) => throttle_rate(&paths.home, cluster)?.into_iter().for_each(|rate| {
            remark(format_args!("The throttle is {}/s. To remove it when the move has ended, run `hubdeck reassign status --wait`, or open the cluster in the window.", format_size(rate)));
        }),
        Err(error) if waits => return Err(error.into()),
        Err(error) => warn(error),
    }
    if waits {
        remark("Every move has ended");
    }
    Ok(())
}

fn show(moves: &[Moving], json: bool) -> Result<(), Failure> {
    if json {
        let object = |one: &Moving| {
            let (Assignment { topic, partition, replicas }, (copied, size)) =
                (&one.target, one.progress_bytes.unzip());
            json!({"topic": topic, "partition": partition, "replicas": replicas, "adding": one.adding, "removing": one.removing, "copied_bytes": copied, "size_bytes": size})
        };
        return print_json(&Vec::from_iter(moves.iter().map(object)));
    }
    if moves.is_empty() {
        remark("No partition is being moved");
        return Ok(());
    }
    print_table(
        ["move", "copied"],
        moves.iter().map(|one| [one.describe(), or_dash(one.describe_progress())]),
    )
}
