//! The command line: one file per command.

#[cfg(feature = "console")]
mod cluster;
#[cfg(feature = "console")]
mod copy;
mod manual;
mod output;
#[cfg(feature = "console")]
pub mod records;
mod sandbox;
mod serve;
mod signals;
mod start;
mod status;
mod stop;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, Subcommand};

pub use serve::serve_until_stopped;
pub use signals::{ignore_hangup, on_signal};
pub use start::StartArgs;

use crate::control::{ControlClient, ControlError, RunDir, Status};
use crate::home::Home;
use crate::limits::{FIND_TIMEOUT, FIND_TIMEOUT_MIN};
use output::{Consent, confirm, print, print_json, print_table, printable, remark};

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
    /// Keep the sandbox's data in this folder
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Answer yes to any question
    #[arg(long, global = true)]
    yes: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the sandbox without a window, until it is interrupted or stopped
    Serve(Box<serve::Args>),
    /// Show the running sandbox's addresses
    Status(status::Args),
    /// Stop the running sandbox cleanly
    Stop,
    #[command(flatten)]
    Sandbox(sandbox::Command),
    #[cfg(feature = "console")]
    #[command(flatten)]
    Cluster(cluster::Command),
    #[cfg(feature = "console")]
    #[command(flatten)]
    Records(records::Command),
    /// Print a shell's completion script
    #[command(hide = true)]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    #[command(hide = true)]
    ManPages { dir: PathBuf },
    /// Copy a topic with its configs, records and schemas, by default into the sandbox
    #[cfg(feature = "console")]
    Copy(Box<copy::Args>),
}

/// Where a command looks for its files.
pub struct Places {
    pub home: Home,
    /// With `--data-dir`, no other sandbox will do.
    data_dir_is_given: bool,
}

impl Places {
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

    /// A sandbox that does not answer is not passed over, or the command would change another one.
    fn look_for_sandbox(&self, timeout: Duration) -> Result<Option<(ControlClient, Status)>, ControlError> {
        let ephemeral = (!self.data_dir_is_given).then(|| self.home.ephemeral_run_dir());
        let mut dirs = std::iter::once(self.home.data_dir.clone()).chain(ephemeral);
        dirs.find_map(|dir| ControlClient::find(&RunDir(dir), timeout).transpose()).transpose()
    }
}

/// Runs the command line; `open_window` is what happens when it names no command.
pub fn run(open_window: impl FnOnce(Places, StartArgs) -> Result<(), Failure>) -> ExitCode {
    let cli = Cli::parse();
    if cli.command.is_some() && cli.start != StartArgs::default() {
        usage_error("options for starting go after `serve`, or stand alone to open the window");
    }
    let start = match &cli.command {
        Some(Command::Serve(args)) => &args.start,
        _ => &cli.start,
    };
    if start.ephemeral && cli.data_dir.is_some() {
        usage_error("--ephemeral keeps no data, so it cannot be used with --data-dir");
    }
    crate::logging::start();
    let outcome = Places::locate(cli.data_dir).and_then(|places| match cli.command {
        None => open_window(places, cli.start),
        Some(Command::Serve(args)) => serve::run(&places, *args),
        Some(Command::Status(args)) => status::run(&places, args),
        Some(Command::Stop) => stop::run(&places),
        Some(Command::Sandbox(command)) => sandbox::run(&places, command),
        #[cfg(feature = "console")]
        Some(Command::Cluster(command)) => cluster::run(&places, command),
        #[cfg(feature = "console")]
        Some(Command::Records(command)) => records::run(&places, command),
        Some(Command::Completions { shell }) => manual::completions(shell),
        Some(Command::ManPages { dir }) => manual::man_pages(&dir),
        #[cfg(feature = "console")]
        Some(Command::Copy(args)) => copy::run(&places, &args),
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
    <Cli as clap::CommandFactory>::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit()
}
