//! `hubdeck serve`.

use std::sync::Arc;

use super::case::describe_opened;
use super::output::remark;
use super::start::StartArgs;
use super::{Failure, Paths, kafka_environment, signals, status};
use crate::common::control::{ControlRequest, SandboxSettings};
use crate::common::files::Document;
use crate::server::sandbox::{Sandbox, SandboxOptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub start: StartArgs,
    /// Print the addresses as one line of JSON, once clients can connect
    #[arg(long)]
    json: bool,
    /// Stop when the program that started this one ends, even if it is killed. On Windows: when standard input closes
    #[arg(long)]
    exit_with_parent: bool,
    /// Take listeners and broker configs from KAFKA_* variables, as the apache/kafka image does
    #[arg(long)]
    kafka_env: bool,
}

/// The part of the window's settings file that concerns the sandbox.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Remembered {
    #[serde(default)]
    sandbox: SandboxSettings,
}

pub fn run(paths: &Paths, args: Args) -> Result<(), Failure> {
    let parent_ended = args.exit_with_parent.then(watch_parent);
    // The window's settings apply here too: a different retention on the same data could delete it.
    let remembered = Document::<Remembered>::at(paths.home.settings_file()).read()?.sandbox;
    let mut options = args.start.over(SandboxOptions::default().with(remembered), &paths.home);
    if args.kafka_env {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        kafka_environment::apply(variables, &mut options.settings)?.into_iter().for_each(remark);
    }
    serve_until_stopped(|| {
        let sandbox = Sandbox::start(options)?;
        let control = sandbox.control();
        status::print_status(&control.status()?, args.json)?;
        if let Some(space) = sandbox.case_space().filter(|_| !args.start.ephemeral) {
            remark(describe_opened(space));
        }
        if args.kafka_env {
            remark(kafka_environment::READY_LINE);
        }
        if let Some(wait) = parent_ended {
            let control = Arc::downgrade(&control);
            std::thread::spawn(move || {
                wait();
                control.upgrade().map(|control| control.execute(ControlRequest::Stop))
            });
        }
        Ok(sandbox)
    })
}

/// The result returns once the parent has ended, and this process has been given another.
#[cfg(unix)]
fn watch_parent() -> impl FnOnce() + Send {
    let parent = std::os::unix::process::parent_id();
    move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(crate::common::limits::PARENT_CHECK_INTERVAL);
        }
    }
}

/// Windows gives an orphan no new parent, but does close the parent's end of a pipe.
#[cfg(windows)]
fn watch_parent() -> impl FnOnce() + Send {
    || drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()))
}

/// Keeps a sandbox running until a signal or `hubdeck stop`, then stops it cleanly.
/// Signals are caught before `start` is called, so that even an early one stops it cleanly.
pub fn serve_until_stopped(start: impl FnOnce() -> Result<Sandbox, Failure>) -> Result<(), Failure> {
    signals::runtime()?.block_on(async {
        let signalled = signals::watch()?;
        let sandbox = start()?;
        let mut stop_requests = sandbox.stop_requests();
        tokio::select! {
            () = signalled => {}
            _ = stop_requests.wait_for(|requested| *requested) => {}
        }
        Ok(())
    })
}
