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
    match ui::open_window(launch, cli::on_signal)? {
        Some(sandbox) => cli::serve_until_stopped(|| {
            tracing::info!(
                "the sandbox keeps running on {}; `hubdeck stop` or Ctrl+C ends it",
                sandbox.bootstrap()
            );
            Ok(sandbox)
        }),
        None => Ok(()),
    }
}

#[cfg(not(feature = "console"))]
fn open_window(_: Places, _: StartArgs) -> Result<(), Failure> {
    Err("this build has no window; run the sandbox with `hubdeck serve`".into())
}
