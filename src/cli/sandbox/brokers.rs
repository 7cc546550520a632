//! `hubdeck broker stop`, and the other commands for the sandbox's simulated brokers.

use std::sync::mpsc;
use std::time::Duration;

use super::Sandbox;
use crate::cli::output::print;
use crate::cli::{Failure, Paths, on_signal};
use crate::common::control::{BrokerState, ControlRequest, DEFAULT_SPACE, ROLL_PAUSE};
use crate::common::units::parse_duration;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stop a broker of the sandbox. Its ports close, and other brokers take over its partitions and groups
    Stop {
        /// The broker's id, as `hubdeck broker list` shows it
        id: i32,
    },
    /// Bring back a broker of the sandbox that is stopped, hangs or has fallen behind
    Start {
        /// The broker's id, as `hubdeck broker list` shows it
        id: i32,
    },
    /// Make a broker of the sandbox keep its connections and answer nothing. Others take over after 9 s
    Hang {
        /// The broker's id, as `hubdeck broker list` shows it
        id: i32,
    },
    /// Make a broker of the sandbox fall behind, so that it is out of sync wherever it is not the leader
    Lag {
        /// The broker's id, as `hubdeck broker list` shows it
        id: i32,
    },
    /// Stop and start each broker of the sandbox in turn
    Roll {
        /// How long to wait after each stop and after each start [default: 3s]
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        pause: Option<i64>,
    },
}

/// `space` decides only which brokers a rolling restart goes through.
pub fn run(paths: &Paths, command: Command, space: Option<&str>) -> Result<(), Failure> {
    let (client, status) = paths.find_sandbox()?;
    let (sandbox, space): (Sandbox<'_>, &str) = (&client, space.unwrap_or(DEFAULT_SPACE));
    let (id, state) = match command {
        Command::Stop { id } => (id, BrokerState::Stopped),
        Command::Start { id } => (id, BrokerState::Up),
        Command::Hang { id } => (id, BrokerState::Hung),
        Command::Lag { id } => (id, BrokerState::Lagging),
        Command::Roll { pause } => {
            return roll(sandbox, space, pause.map_or(ROLL_PAUSE, |ms| Duration::from_millis(ms as u64)));
        }
    };
    sandbox.execute(ControlRequest::SetBrokerState { id, state })?;
    let is_spare = id > status.settings.brokers;
    print(
        state.report(id)
            + if is_spare { ". Only spaces on the message-hub plan have this broker" } else { "" },
    )
}

/// Ctrl+C ends it with every broker up.
fn roll(sandbox: Sandbox<'_>, space: &str, pause: Duration) -> Result<(), Failure> {
    let ((interrupt, interrupted), mut is_interrupted) = (mpsc::channel(), false);
    let _open = interrupt.clone();
    on_signal(move || interrupt.send(()).unwrap_or_default());
    sandbox.roll_brokers(space, |id, state| {
        is_interrupted =
            print(state.report(id)).is_err() || is_interrupted || interrupted.recv_timeout(pause).is_ok();
        !is_interrupted
    })?;
    if is_interrupted {
        Err("the rolling restart was interrupted; every broker is up".into())
    } else {
        Ok(())
    }
}
