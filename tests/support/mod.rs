//! Shared by the `product` and `interop` test programs.

#[cfg(feature = "console")]
pub mod app;
pub mod process;

use std::time::{Duration, Instant};

/// Generous, since it only ever ends a test that has already failed.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
