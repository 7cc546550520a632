//! One run of the command against a scratch sandbox, with at most one mishap.

use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Args;
use super::points::{Mishap, Point, REQUESTS};
use super::records::{ends, written};
use super::verdict::Written;
use crate::cli::Failure;
use crate::client::connection::sandbox_access;
use crate::client::kafka::Cluster;
use crate::client::moves::shift_leaders;
use crate::client::programs::ProcessTree;
use crate::common::control::DEFAULT_SPACE;
use crate::common::limits::{KIB, SWEEP_RESTARTS_MAX};
use crate::common::units::format_age;
use crate::server::sandbox::trap::{Caught, Trap};
use crate::server::sandbox::{Sandbox, SandboxOptions};

const BROKERS: i32 = 3;
const POLL: Duration = Duration::from_millis(5);
const OUTPUT_BYTES: usize = 2 * KIB;

pub struct Outcome {
    pub written: Vec<Written>,
    /// Of [`REQUESTS`].
    pub counts: [u64; REQUESTS.len()],
    /// The run got as far as its point of failure.
    pub is_reached: bool,
    /// Why the command did not get to its end.
    pub failure: Option<String>,
    pub time: Duration,
}

pub struct Trial<'a> {
    pub args: &'a Args,
    pub timeout: Duration,
    pub is_stopped: &'a (dyn Fn() -> bool + Sync),
}

impl Trial<'_> {
    pub fn run(&self, point: Option<Point>) -> Result<Outcome, Failure> {
        let mut options = SandboxOptions::default().brokers(BROKERS).set("default.replication.factor", "3");
        (options.case, options.settings.topics_file) = (self.args.case.clone(), self.args.topics.clone());
        options.settings.configs.extend(self.args.configs.iter().cloned());
        let sandbox = Sandbox::start(options)?;
        // A case's own faults would make the clean run fail too.
        sandbox.clear_faults()?;
        let cluster = Arc::new(Cluster::new(sandbox_access(&sandbox.control().status()?, DEFAULT_SPACE)?));
        let (before, (trap, caught)) = (ends(&cluster)?, Trap::new(point.map(Point::moment)));
        let (trap, started) = (sandbox.set_trap(trap), Instant::now());
        let mut output = tempfile::tempfile()?;
        let (mut program, mut is_reached, mut restarts) = (self.start(&sandbox, &output)?, false, 0);
        let failure = loop {
            if (self.is_stopped)() {
                return Err("the sweep was stopped".into());
            }
            if let (Ok(caught), Some(point)) = (caught.recv_timeout(POLL), point) {
                is_reached = true;
                match point.mishap {
                    Mishap::KillBefore | Mishap::KillAfter => {
                        program = self.restart(program, Some(caught), &sandbox, &output)?
                    }
                    Mishap::LostReply => drop(caught),
                    Mishap::Rebalance => {
                        sandbox.time_out_clients(false);
                        let _ = caught.send(());
                    }
                    Mishap::LeaderMove => {
                        shift_leaders(&cluster, BROKERS)?;
                        let _ = caught.send(());
                    }
                }
            }
            match program.child.try_wait()? {
                Some(status) if status.success() => break None,
                // As its supervisor would in production.
                Some(_) if is_reached && restarts < SWEEP_RESTARTS_MAX => {
                    (program, restarts) = (self.restart(program, None, &sandbox, &output)?, restarts + 1);
                }
                Some(status) => break Some(format!("The command failed ({status}).")),
                None if started.elapsed() > self.timeout => {
                    let limit = format_age(self.timeout.as_millis() as i64);
                    break Some(format!(
                        "The command did not end within {limit}. It must end by itself when its work is done; --timeout allows more time."
                    ));
                }
                None => {}
            }
        };
        drop(program);
        let time = started.elapsed();
        // An open transaction would hide the committed records behind it.
        sandbox.time_out_clients(true);
        let failure = failure.map(|reason| format!("{reason}{}", last_words(&mut output)));
        Ok(Outcome {
            written: written(self.args, &cluster, &before)?,
            counts: REQUESTS.map(|request| trap.count_of(request)),
            is_reached,
            failure,
            time,
        })
    }

    fn start(&self, sandbox: &Sandbox, output: &std::fs::File) -> Result<ProcessTree, Failure> {
        let (name, arguments) = self.args.command.split_first().ok_or("give a command after --")?;
        let mut command = Command::new(name);
        command.args(arguments).stdin(Stdio::null());
        command
            .env("KAFKA_BOOTSTRAP_SERVERS", sandbox.bootstrap())
            .env("SCHEMA_REGISTRY_URL", sandbox.schema_registry_url().unwrap_or_default());
        if self.args.only.is_some() {
            command.stdout(std::io::stderr());
        } else {
            command.stdout(output.try_clone()?).stderr(output.try_clone()?);
        }
        Ok(ProcessTree::start(&mut command).map_err(|error| format!("cannot run {name}: {error}"))?)
    }

    fn restart(
        &self,
        program: ProcessTree,
        caught: Option<Caught>,
        sandbox: &Sandbox,
        output: &std::fs::File,
    ) -> Result<ProcessTree, Failure> {
        drop((program, caught));
        sandbox.time_out_clients(true);
        self.start(sandbox, output)
    }
}

fn last_words(output: &mut std::fs::File) -> String {
    let mut bytes = Vec::new();
    let _ = output
        .seek(SeekFrom::End(-(OUTPUT_BYTES as i64)))
        .or_else(|_| output.seek(SeekFrom::Start(0)))
        .and_then(|_| output.read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    let lines = Vec::from_iter(text.trim().lines().map(crate::cli::output::printable));
    if lines.is_empty() { String::new() } else { format!(" Its output ended with:\n{}", lines.join("\n")) }
}
