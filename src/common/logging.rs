//! The log, and the loggers whose levels describeConfigs shows and incrementalAlterConfigs sets.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::time::Instant;

use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, reload};

use crate::common::limits::REPEATED_LOG_INTERVAL;

pub const ROOT: &str = "root";
pub const ADMIN_MANAGER: &str = "kafka.server.AdminManager";
pub const REQUESTS: &str = "kafka.request.logger";

/// Each under Kafka's name for it, with the `tracing` targets that it covers.
const LOGGERS: &[(&str, &[&str])] = &[
    ("kafka.coordinator", &["hubdeck::server::broker::coordinator"]),
    ("kafka.log", &["hubdeck::server::storage", "hubdeck::server::broker::maintenance"]),
    ("kafka.network", &["hubdeck::server::broker::net"]),
    (REQUESTS, &[REQUESTS]),
    (ADMIN_MANAGER, &[ADMIN_MANAGER]),
    (ROOT, &["hubdeck", "kafka"]),
];

/// As log4j names them.
pub const LEVELS: &[(&str, LevelFilter)] = &[
    ("OFF", LevelFilter::OFF),
    ("ERROR", LevelFilter::ERROR),
    ("FATAL", LevelFilter::ERROR),
    ("WARN", LevelFilter::WARN),
    ("INFO", LevelFilter::INFO),
    ("DEBUG", LevelFilter::DEBUG),
    ("TRACE", LevelFilter::TRACE),
    ("ALL", LevelFilter::TRACE),
];

/// Logger names with level names. Like the log itself, they belong to the process.
static OVERRIDES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
/// Unset in a program that uses the library, since that has a log of its own.
static FILTER: OnceLock<reload::Handle<Targets, Registry>> = OnceLock::new();

pub fn start() {
    let (filter, handle) = reload::Layer::new(filter(&OVERRIDES.lock()));
    // Below this, libraries log keystrokes and HTTP headers, and so passwords and tokens.
    let ours = ["hubdeck", "kafka"].map(|target| (target, LevelFilter::TRACE));
    let ceiling = Targets::new().with_default(LevelFilter::INFO).with_targets(ours);
    let output =
        tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry().with(filter).with(ceiling).with(output.log_internal_errors(false)).init();
    FILTER.get_or_init(|| handle);
}

fn filter(overrides: &BTreeMap<String, String>) -> Targets {
    let asked = std::env::var("RUST_LOG").ok().filter(|text| !text.is_empty());
    let asked = asked.and_then(|text| text.replace("=ALL", "=trace").replace("=all", "=trace").parse().ok());
    let mut targets: Targets = asked.unwrap_or_else(|| {
        Targets::new().with_targets(["hubdeck", "kafka"].map(|target| (target, LevelFilter::INFO)))
    });
    for (name, covered) in LOGGERS {
        if let Some((_, level)) =
            LEVELS.iter().find(|(level, _)| overrides.get(*name).is_some_and(|set| set == level))
        {
            targets = targets.with_targets(covered.iter().map(|target| (*target, *level)));
        }
    }
    targets
}

pub fn is_logger(name: &str) -> bool {
    LOGGERS.iter().any(|(logger, _)| *logger == name)
}

/// Each logger with the name of its level.
pub fn levels() -> Vec<(&'static str, String)> {
    let overrides = OVERRIDES.lock();
    let targets = filter(&overrides);
    let in_force = |target: &str| {
        let mut enabled = LEVELS.iter().filter(|(name, level)| {
            !["FATAL", "ALL"].contains(name)
                && level.into_level().is_none_or(|level| targets.would_enable(target, &level))
        });
        enabled.next_back().map_or("OFF", |(name, _)| name).to_owned()
    };
    let level =
        |name: &str, covered: &[&str]| overrides.get(name).cloned().unwrap_or_else(|| in_force(covered[0]));
    LOGGERS.iter().map(|(name, covered)| (*name, level(name, covered))).collect()
}

/// `None` lets the logger follow the root again.
pub fn set_level(logger: &str, level: Option<&str>) {
    let mut overrides = OVERRIDES.lock();
    match level {
        Some(level) => overrides.insert(logger.to_owned(), level.to_owned()),
        None => overrides.remove(logger),
    };
    if let Some(handle) = FILTER.get() {
        // It fails only once the log is gone.
        let _ = handle.reload(filter(&overrides));
    }
}

/// For a line that a lasting fault would repeat without end. Each use logs once in [`REPEATED_LOG_INTERVAL`].
macro_rules! log_rarely {
    ($level:ident, $($text:tt)*) => {{
        static REPEATS: crate::common::logging::Repeats = crate::common::logging::Repeats::new();
        match REPEATS.admit(std::time::Instant::now()) {
            Some(0) => tracing::$level!($($text)*),
            Some(count) => tracing::$level!("{} ({count} similar lines were left out)", format_args!($($text)*)),
            None => {}
        }
    }};
}

pub(crate) use log_rarely;

/// When a line was last logged, and how often it has been left out since.
pub struct Repeats(Mutex<Option<(Instant, u64)>>);

impl Repeats {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// If it is time to log the line, returns how often it was left out.
    pub fn admit(&self, now: Instant) -> Option<u64> {
        let mut last = self.0.lock();
        if let Some((logged, left_out)) = &mut *last
            && now.duration_since(*logged) < REPEATED_LOG_INTERVAL
        {
            *left_out += 1;
            return None;
        }
        Some(last.replace((now, 0)).map_or(0, |(_, left_out)| left_out))
    }
}

#[test]
fn a_repeated_line_is_logged_once_in_each_interval_with_a_count() {
    let (repeats, first) = (Repeats::new(), Instant::now());
    let later = first + REPEATED_LOG_INTERVAL;
    let admitted = [first, first, first, later, later].map(|now| repeats.admit(now));
    assert_eq!(admitted, [Some(0), None, None, Some(2), None]);
}
