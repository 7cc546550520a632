use std::process::ExitCode;

use hubdeck::cli::{self, Failure, Paths, StartArgs};

fn main() -> ExitCode {
    cli::run(open_window)
}

#[cfg(feature = "console")]
fn open_window(paths: Paths, start: StartArgs) -> Result<(), Failure> {
    use hubdeck::window;

    let home = paths.home.clone();
    let adjust = Box::new(move |remembered| start.over(remembered, &paths.home));
    let launch = window::Launch { home, adjust, secrets: std::sync::Arc::new(window::OsKeyring) };
    let Some(sandbox) = window::open_window(launch, cli::on_signal)? else { return Ok(()) };
    cli::ignore_hangup()?;
    tracing::info!("the sandbox keeps running on {}; `hubdeck stop` or Ctrl+C ends it", sandbox.bootstrap());
    cli::serve_until_stopped(|| Ok(sandbox))
}

#[cfg(not(feature = "console"))]
fn open_window(_: Paths, _: StartArgs) -> Result<(), Failure> {
    Err("this build has no window; run the sandbox with `hubdeck serve`".into())
}
