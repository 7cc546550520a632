use std::process::ExitCode;

use hubdeck::cli::{self, Failure, Places, StartArgs};

fn main() -> ExitCode {
    cli::run(open_window)
}

#[cfg(feature = "console")]
fn open_window(places: Places, start: StartArgs) -> Result<(), Failure> {
    use hubdeck::ui;

    let home = places.home.clone();
    let adjust = Box::new(move |remembered| start.over(remembered, &places.home));
    let launch = ui::Launch { home, adjust, secrets: std::sync::Arc::new(ui::OsKeyring) };
    let Some(sandbox) = ui::open_window(launch, cli::on_signal)? else { return Ok(()) };
    cli::ignore_hangup()?;
    tracing::info!("the sandbox keeps running on {}; `hubdeck stop` or Ctrl+C ends it", sandbox.bootstrap());
    cli::serve_until_stopped(|| Ok(sandbox))
}

#[cfg(not(feature = "console"))]
fn open_window(_: Places, _: StartArgs) -> Result<(), Failure> {
    Err("this build has no window; run the sandbox with `hubdeck serve`".into())
}
