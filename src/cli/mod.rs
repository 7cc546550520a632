//! The command line: one file or folder for each feature.

#[cfg(feature = "console")]
mod acls;
#[cfg(feature = "console")]
mod brokers;
mod case;
#[cfg(feature = "console")]
mod change;
#[cfg(feature = "console")]
mod cluster_file;
#[cfg(feature = "console")]
mod completion;
#[cfg(feature = "console")]
mod configs;
#[cfg(feature = "console")]
mod connect_options;
#[cfg(feature = "console")]
mod connection;
#[cfg(feature = "console")]
mod connectors;
#[cfg(feature = "console")]
mod copy;
#[cfg(feature = "console")]
mod dead_letters;
#[cfg(feature = "console")]
mod formats;
#[cfg(feature = "console")]
mod groups;
#[cfg(feature = "console")]
mod health;
#[cfg(feature = "console")]
mod history;
mod kafka_environment;
mod manual;
#[cfg(feature = "console")]
mod masking;
#[cfg(feature = "console")]
mod messages;
#[cfg(feature = "console")]
mod moves;
#[cfg(feature = "console")]
mod network;
mod output;
mod overview;
#[cfg(feature = "console")]
mod quotas;
mod sandbox;
#[cfg(feature = "console")]
mod schemas;
mod serve;
mod signals;
mod start;
#[cfg(feature = "console")]
mod stats;
mod status;
mod stop;
#[cfg(feature = "console")]
mod sweep;
#[cfg(feature = "console")]
mod target;
#[cfg(feature = "console")]
mod timeline;
#[cfg(feature = "console")]
mod topics;
#[cfg(feature = "console")]
mod trace;
#[cfg(feature = "console")]
mod transactions;
#[cfg(feature = "console")]
mod users;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

#[cfg(feature = "console")]
pub use messages::run_jq_with;
pub use serve::serve_until_stopped;
pub use signals::{ignore_hangup, on_signal};
pub use start::StartArgs;

use crate::common::control::{ControlClient, ControlError, RunDir, Status};
use crate::common::files::Home;
use crate::common::limits::{FIND_TIMEOUT, FIND_TIMEOUT_MIN};

/// Its `Display` is one line that names the cause and the fix.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A Kafka console with a Kafka-compatible broker inside it. With no command, opens the window.
#[derive(Parser)]
#[command(name = "hubdeck", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    start: StartArgs,
    /// The sandbox's data folder
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Answer yes to any question
    #[arg(long, global = true)]
    yes: bool,
}

// Deferred, since building the options of every command would take a good part of the launch.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run the sandbox without a window, until it is interrupted or stopped
    Serve(Box<serve::Args>),
    /// Show the running sandbox's addresses
    Status(status::Args),
    /// Stop the running sandbox cleanly
    Stop,
    #[command(flatten)]
    Sandbox(sandbox::Command),
    /// Save a bug's records, schemas and groups as one file, and open such a file in the sandbox
    #[command(subcommand)]
    Case(case::Command),
    /// Stop and start the sandbox's brokers
    #[cfg(not(feature = "console"))]
    Broker {
        #[command(subcommand)]
        command: sandbox::brokers::Command,
        /// A space of the sandbox
        #[arg(long, value_name = "NAME", global = true)]
        space: Option<String>,
    },
    #[cfg(feature = "console")]
    #[command(flatten)]
    Cluster(Box<ClusterCommand>),

    /// Print a shell's completion script
    #[command(hide = true)]
    Completions {
        /// The shell that the script is for
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command into a folder
    #[command(hide = true)]
    ManPages {
        /// The folder, which is created if it is missing
        dir: PathBuf,
    },
}

#[cfg(feature = "console")]
#[derive(Subcommand)]
#[command(defer = true)]
enum ClusterCommand {
    /// Check whether anything is wrong with a cluster. Exits with 1 if a finding is critical
    Health(health::Args),
    /// List, describe, create, grow, empty and delete topics
    Topic(topics::Args),
    /// List, describe and delete groups, reset their offsets, and wait for them to catch up
    Group(groups::Args),
    /// List the brokers, and stop and start those of the sandbox
    Broker(brokers::Args),
    /// Move partitions between brokers: drain one, balance them, or change a replication factor
    Reassign(moves::Args),
    /// Give partitions back to their preferred leaders
    Elect(moves::ElectArgs),
    /// List open transactions, and abort one
    Transaction(transactions::Args),
    /// List, add and remove ACLs, and see who may do what
    Acl(acls::Args),
    /// List SCRAM users, set their passwords and delete them
    User(users::Args),
    /// List, set and remove client quotas
    Quota(quotas::Args),
    /// List, create, update, pause, restart and delete Kafka Connect's connectors
    Connector(connectors::Args),
    /// Print the cluster's topics, configs, ACLs and quotas as a TOML file
    Export(cluster_file::ExportArgs),
    /// Make the cluster match a file that `export` has written, or a topics file
    Apply(cluster_file::ApplyArgs),
    /// Compare the topics, configs, ACLs and quotas of two clusters. Exits with 1 if they differ
    Diff(cluster_file::DiffArgs),
    /// List, show, compare, check, register and delete schemas, and set their level and mode
    Schema(schemas::Args),
    /// Show and change the configs of topics and brokers
    Config(configs::Args),
    /// List the changes made from this computer, and undo one
    #[command(subcommand)]
    History(history::Command),
    /// Import, check and remove saved connections
    #[command(subcommand)]
    Connection(connection::Command),
    #[command(flatten)]
    Messages(messages::Command),
    /// Profile a topic, or count and sum its records by a field, a header or time
    Stats(Box<stats::Args>),
    /// Follow a text, such as an order's id, through topics, and print the records in order of time
    Trace(Box<trace::Args>),
    /// List dead letters, count their causes, and send them back to their topics
    DeadLetters(Box<dead_letters::Args>),
    /// Print how many records a topic has over time, and how many of them a search finds
    Timeline(Box<timeline::Args>),
    /// List, save and remove a connection's masking rules, and suggest fields to mask
    #[command(subcommand)]
    Mask(masking::Command),
    /// Copy topics with their configs, records and schemas, by default into the sandbox
    Copy(Box<copy::Args>),
    /// Run a program once for each point of failure, and report the records that it loses, repeats or reorders
    Sweep(Box<sweep::Args>),
    /// The process in which Kerberos logins run
    #[cfg(feature = "kerberos")]
    #[command(hide = true)]
    KerberosWorker,
}

#[cfg(feature = "console")]
impl ClusterCommand {
    fn run(self, paths: &Paths) -> Result<(), Failure> {
        match self {
            Self::Topic(args) => topics::run(paths, args),
            Self::Group(args) => groups::run(paths, args),
            Self::Broker(args) => brokers::run(paths, args),
            Self::Health(args) => health::run(paths, &args),
            Self::Reassign(args) => moves::run(paths, args),
            Self::Elect(args) => moves::elect(paths, &args),
            Self::Transaction(args) => transactions::run(paths, args),
            Self::User(args) => users::run(paths, args),
            Self::Quota(args) => quotas::run(paths, args),
            Self::Acl(args) => acls::run(paths, args),
            Self::Connector(args) => connectors::run(paths, args),
            Self::Export(args) => cluster_file::export(paths, &args),
            Self::Apply(args) => cluster_file::apply(paths, &args),
            Self::Diff(args) => cluster_file::diff(paths, &args),
            Self::Schema(args) => schemas::run(paths, args),
            Self::Config(args) => configs::run(paths, args),
            Self::History(command) => history::run(paths, command),
            Self::Connection(command) => connection::run(paths, command),
            Self::Messages(command) => messages::run(paths, command),
            Self::Stats(args) => stats::run(paths, &args),
            Self::Trace(args) => trace::run(paths, &args),
            Self::DeadLetters(args) => dead_letters::run(paths, &args),
            Self::Timeline(args) => timeline::run(paths, &args),
            Self::Mask(command) => masking::run(paths, command),
            Self::Copy(args) => copy::run(paths, &args),
            Self::Sweep(args) => sweep::run(&args),
            #[cfg(feature = "kerberos")]
            Self::KerberosWorker => Ok(crate::client::kafka::serve_kerberos()?),
        }
    }
}

/// Where a command looks for its files.
pub struct Paths {
    pub home: Home,
    /// With `--data-dir`, only the sandbox in that folder is used.
    data_dir_is_given: bool,
}

impl Paths {
    fn locate(data_dir: Option<PathBuf>) -> Result<Self, Failure> {
        let mut home = Home::locate()?;
        let data_dir_is_given = data_dir.is_some();
        home.data_dir = data_dir.unwrap_or(home.data_dir);
        Ok(Self { home, data_dir_is_given })
    }

    fn find_sandbox(&self) -> Result<(ControlClient, Status), Failure> {
        self.wait_for_sandbox(None)
    }

    /// Without `wait`, only a sandbox that is running already is waited for.
    fn wait_for_sandbox(&self, wait: Option<Duration>) -> Result<(ControlClient, Status), Failure> {
        let started = Instant::now();
        let time_left = || wait.unwrap_or(FIND_TIMEOUT).saturating_sub(started.elapsed());
        loop {
            match self.look_for_sandbox(time_left().max(FIND_TIMEOUT_MIN)) {
                Ok(Some(found)) => return Ok(found),
                Ok(None) if wait.is_none() || time_left().is_zero() => {
                    let dir = self.home.data_dir.display();
                    let message = format!(
                        "no sandbox is running on {dir}; start one with `hubdeck serve` or `hubdeck`"
                    );
                    return Err(message.into());
                }
                Err(error) if time_left().is_zero() => return Err(error.into()),
                Ok(None) | Err(_) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// A sandbox that does not answer is an error. Skipping it could make the command change a different sandbox.
    fn look_for_sandbox(&self, timeout: Duration) -> Result<Option<(ControlClient, Status)>, ControlError> {
        let ephemeral = (!self.data_dir_is_given).then(|| self.home.ephemeral_run_dir());
        let mut dirs = std::iter::once(self.home.data_dir.clone()).chain(ephemeral);
        dirs.find_map(|dir| ControlClient::find(&RunDir(dir), timeout).transpose()).transpose()
    }
}

/// Runs the command line; `open_window` is what happens when it names no command.
pub fn run(open_window: impl FnOnce(Paths, StartArgs) -> Result<(), Failure>) -> ExitCode {
    manual::complete_if_asked();
    let mut matches = overview::with_groups(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit());
    if cli.command.is_some() && cli.start != StartArgs::default() {
        usage_error("start-up options go after `serve`; without a command, they open the window");
    }
    let start = match &cli.command {
        Some(Command::Serve(args)) => &args.start,
        _ => &cli.start,
    };
    if start.ephemeral && cli.data_dir.is_some() {
        usage_error("--ephemeral keeps no data, so it cannot be used with --data-dir");
    }
    crate::common::logging::start();
    let outcome = Paths::locate(cli.data_dir).and_then(|paths| match cli.command {
        None => open_window(paths, cli.start),
        Some(Command::Serve(args)) => serve::run(&paths, *args),
        Some(Command::Status(args)) => status::run(&paths, args),
        Some(Command::Case(command)) => case::run(&paths, command),
        Some(Command::Stop) => stop::run(&paths),
        Some(Command::Sandbox(command)) => sandbox::run(&paths, command),
        #[cfg(not(feature = "console"))]
        Some(Command::Broker { command, space }) => sandbox::brokers::run(&paths, command, space.as_deref()),
        #[cfg(feature = "console")]
        Some(Command::Cluster(command)) => command.run(&paths),
        Some(Command::Completions { shell }) => manual::completions(shell),
        Some(Command::ManPages { dir }) => manual::man_pages(&dir),
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            let _ = writeln!(io::stderr(), "hubdeck: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn usage_error(message: &str) -> ! {
    Cli::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit()
}
