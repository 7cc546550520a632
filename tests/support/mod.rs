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

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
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

/// A port for another program to listen on, or one that must stay closed. It lies below the ports that the
/// system hands out, so that no other test takes it while it is free.
pub fn lasting_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next =
        || (20_000 + (std::process::id() * 50 + TRIED.fetch_add(1, Ordering::Relaxed)) % 10_000) as u16;
    // The second and the third broker listen 100 and 200 ports higher.
    let is_free =
        |port: &u16| [0, 100, 200].iter().all(|step| TcpListener::bind(("127.0.0.1", port + step)).is_ok());
    std::iter::repeat_with(next).find(is_free).unwrap()
}
