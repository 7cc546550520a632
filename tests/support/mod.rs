//! Helpers shared by the `product` and `interop` test programs and the benchmarks.

#[cfg(feature = "console")]
pub mod browser;
#[cfg(feature = "console")]
pub mod external_client;
pub mod http;
pub mod hub;
pub mod jq_table;
pub mod process;
#[cfg(feature = "console")]
pub mod proxied_window;
pub mod proxy;
#[cfg(feature = "console")]
pub mod sandbox;
#[cfg(feature = "console")]
pub mod scripted;
pub mod traced;
#[cfg(feature = "console")]
pub mod window;
pub mod wire;

use std::time::{Duration, Instant};

/// How long a test waits for anything: 60 s, or the seconds in `HUBDECK_TEST_TIMEOUT`. The default is
/// generous, because it only ever ends a test that has already failed.
pub fn timeout() -> Duration {
    let seconds = std::env::var("HUBDECK_TEST_TIMEOUT").ok();
    Duration::from_secs(
        seconds.map_or(60, |text| text.parse().expect("HUBDECK_TEST_TIMEOUT must be whole seconds")),
    )
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(started.elapsed() < timeout(), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
