//! `hubdeck serve`.

use super::start::StartArgs;
use super::{Failure, Paths, signals, status};
use crate::common::control::SandboxSettings;
use crate::common::files::Document;
use crate::server::sandbox::{Sandbox, SandboxOptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub start: StartArgs,
    /// Print the addresses as one line of JSON, once clients can connect
    #[arg(long)]
    json: bool,
}

/// The part of the window's settings file that concerns the sandbox.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Remembered {
    #[serde(default)]
    sandbox: SandboxSettings,
}

pub fn run(paths: &Paths, args: Args) -> Result<(), Failure> {
    // The window's settings apply here too: a different retention on the same data could delete it.
    let remembered = Document::<Remembered>::at(paths.home.settings_file()).read()?.sandbox;
    let options = args.start.over(SandboxOptions::default().with(remembered), &paths.home);
    serve_until_stopped(|| {
        let sandbox = Sandbox::start(options)?;
        status::print_status(&sandbox.control().status()?, args.json)?;
        Ok(sandbox)
    })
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
