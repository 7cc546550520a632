//! `hubdeck serve`.

use super::{Failure, Places, StartArgs, status};
use crate::sandbox::{DEFAULT_PORT, Sandbox, SandboxOptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub start: StartArgs,
    /// Print the addresses as one line of JSON, once clients can connect
    #[arg(long)]
    json: bool,
}

pub fn run(places: &Places, args: Args) -> Result<(), Failure> {
    let options = args.start.over(SandboxOptions::default().port(DEFAULT_PORT), &places.home);
    serve_until_stopped(|| {
        let sandbox = Sandbox::start(options)?;
        status::print_status(&sandbox.control().status()?, args.json)?;
        Ok(sandbox)
    })
}

/// Keeps a sandbox running until a signal or `hubdeck stop`, then stops it cleanly.
/// Signals are caught before `start` is called, so that even an early one stops it cleanly.
pub fn serve_until_stopped(start: impl FnOnce() -> Result<Sandbox, Failure>) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    runtime.block_on(async {
        let signalled = watch_signals()?;
        let sandbox = start()?;
        let mut stop_requests = sandbox.stop_requests();
        tokio::select! {
            () = signalled => {}
            _ = stop_requests.wait_for(|requested| *requested) => {}
        }
        Ok(())
    })
}

#[cfg(unix)]
fn watch_signals() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn watch_signals() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
