//! The signals that ask for a clean stop: SIGINT and SIGTERM, or on Windows Ctrl+C, Ctrl+Break, closing the
//! terminal and shutting down.

use std::io;

use tokio::runtime::{Builder, Runtime};

pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_io().build()
}

/// Calls `quit` on the first signal. A second one ends the process at once.
pub fn on_signal(quit: impl FnOnce() + Send + 'static) {
    let wait = async {
        watch()?.await;
        quit();
        watch()?.await;
        std::process::exit(1)
    };
    std::thread::spawn(move || {
        let outcome: io::Result<()> = runtime().and_then(|runtime| runtime.block_on(wait));
        outcome.unwrap_or_else(|error| tracing::warn!("signals will not stop the sandbox cleanly: {error}"));
    });
}

#[cfg(unix)]
pub fn watch() -> io::Result<impl Future<Output = ()>> {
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
pub fn watch() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
    let (mut interrupt, mut pause) = (ctrl_c()?, ctrl_break()?);
    // After these two, Windows gives the process a few seconds to end by itself.
    let (mut close, mut shutdown) = (ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = pause.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}

/// Lets the process outlive the terminal that started it.
pub fn ignore_hangup() -> io::Result<()> {
    #[cfg(unix)]
    runtime()?.block_on(async {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).map(drop)
    })?;
    Ok(())
}
