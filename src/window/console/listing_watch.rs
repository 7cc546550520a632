//! Keeping a cluster's listing fresh: names first, then the figures of the rows in view.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::ClusterKey;
use super::jobs::{Job, Jobs, Reporter};
use super::watch::delay_after;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Listing};
use crate::common::limits::{LISTING_INTERVAL, SCROLL_SETTLE, SMALL_LIST_ROWS};

/// The rows to load details for. Loading them for ten thousand rows is too expensive to do needlessly.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Rows {
    /// The page has not yet said which rows are visible.
    #[default]
    AllIfFew,
    All,
    Named(BTreeSet<String>),
}

impl Rows {
    pub fn has(&self, name: &str, total: usize) -> bool {
        match self {
            Self::AllIfFew => total <= SMALL_LIST_ROWS,
            Self::All => true,
            Self::Named(names) => names.contains(name),
        }
    }
}

enum Wakeup {
    /// The flag says whether to report even if nothing has changed.
    Refresh(bool),
    Show(Rows),
}

/// The watch stops when it is dropped.
pub struct ListingWatch {
    wakeups: mpsc::Sender<Wakeup>,
    rows: Rows,
    _job: Job,
}

impl ListingWatch {
    pub fn start(
        jobs: &Jobs,
        client: Arc<Cluster>,
        key: ClusterKey,
        rows: Rows,
        shown: Option<Arc<Listing>>,
    ) -> Self {
        let (wakeups, inbox) = mpsc::channel();
        let mut worker = Worker { client, key, rows: rows.clone(), shown, reported: None };
        Self { wakeups, rows, _job: jobs.start(move |reporter| worker.run(&inbox, reporter)) }
    }

    pub fn refresh(&self, must_report: bool) {
        let _ = self.wakeups.send(Wakeup::Refresh(must_report));
    }

    pub fn show(&mut self, rows: Rows) {
        if self.rows != rows {
            let _ = self.wakeups.send(Wakeup::Show(rows.clone()));
            self.rows = rows;
        }
    }
}

struct Worker {
    client: Arc<Cluster>,
    key: ClusterKey,
    rows: Rows,
    shown: Option<Arc<Listing>>,
    reported: Option<Result<Arc<Listing>, ClusterError>>,
}

impl Worker {
    fn run(&mut self, wakeups: &mpsc::Receiver<Wakeup>, reporter: &Reporter) {
        let (key, mut should_list) = (self.key, true);
        loop {
            let started = Instant::now();
            let outcome = self.fetch(should_list, reporter);
            // The sandbox announces its changes, so it is not polled. A rejected login is not retried
            // automatically, because that can lock the account.
            let is_locked_out = outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Login);
            let waits_for_wakeup = is_locked_out
                || outcome.as_ref().is_ok_and(|listing| {
                    key.capabilities().announces_changes
                        && listing.gaps.is_empty()
                        && listing.unresponsive.is_empty()
                });
            // Scrolling through a long list needs only the figures.
            let can_reuse_names =
                outcome.as_ref().is_ok_and(|listing| listing.topics.len() > SMALL_LIST_ROWS);
            if self.reported.as_ref() != Some(&outcome) {
                self.reported = Some(outcome.clone());
                reporter.report(move |console| console.listing_arrived(key, outcome, true));
            }
            let delay = if waits_for_wakeup { Duration::MAX } else { delay_after(started, LISTING_INTERVAL) };
            should_list = loop {
                match self.wait(wakeups, delay, can_reuse_names) {
                    None => return,
                    Some(false) if is_locked_out => {}
                    Some(is_due) => break is_due || !can_reuse_names,
                }
            };
        }
    }

    /// Returns true if a refresh is due, false if only the visible rows changed, and `None` if the watch has
    /// stopped.
    fn wait(&mut self, wakeups: &mpsc::Receiver<Wakeup>, delay: Duration, debounces: bool) -> Option<bool> {
        let first = match wakeups.recv_timeout(delay) {
            Ok(wake) => wake,
            Err(error) => return (error == RecvTimeoutError::Timeout).then_some(true),
        };
        if debounces {
            std::thread::sleep(SCROLL_SETTLE);
        }
        let mut is_due = false;
        for wake in [first].into_iter().chain(wakeups.try_iter()) {
            match wake {
                Wakeup::Show(rows) => self.rows = rows,
                Wakeup::Refresh(must_report) => {
                    self.reported.take_if(|_| must_report);
                    is_due = true;
                }
            }
        }
        Some(is_due)
    }

    fn fetch(&mut self, should_list: bool, reporter: &Reporter) -> Result<Arc<Listing>, ClusterError> {
        let mut listing = match self.shown.as_deref().filter(|_| !should_list) {
            Some(shown) => shown.clone(),
            None => self.client.list()?,
        };
        if let Some(shown) = &self.shown {
            listing.keep_figures_of(shown);
        }
        // Report the names at once. The figures take a while on a large cluster, or when a broker is down.
        if self.shown.as_deref() != Some(&listing) {
            let (key, names) = (self.key, Arc::new(listing.clone()));
            self.reported = None;
            reporter.report(move |console| console.listing_arrived(key, Ok(names), false));
        }
        let total = listing.topics.len();
        self.client.add_figures(&mut listing, |name| self.rows.has(name, total));
        if let Some(rejection) = listing.unresponsive.values().find(|reason| reason.kind == ErrorKind::Login)
        {
            return Err(rejection.clone());
        }
        let reasons = listing.gaps.iter().map(|(_, reason)| reason);
        self.client.check_not_lost(reasons.chain(listing.unresponsive.values()))?;
        Ok(self.shown.insert(Arc::new(listing)).clone())
    }
}
