//! Keeping a cluster's listing fresh: names first, then the figures of the rows in view.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::ClusterKey;
use super::jobs::{Job, Jobs, Reporter};
use super::watch::rest_after;
use crate::cluster::{Cluster, ClusterError, Listing, Trouble};
use crate::limits::{LISTING_INTERVAL, SCROLL_SETTLE, SMALL_LIST_ROWS};

/// Whose details are wanted. Those of ten thousand rows are too dear to fetch for nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Rows {
    /// The screen has not said yet.
    #[default]
    AllIfFew,
    All,
    Named(BTreeSet<String>),
}

impl Rows {
    pub(super) fn has(&self, name: &str, total: usize) -> bool {
        match self {
            Self::AllIfFew => total <= SMALL_LIST_ROWS,
            Self::All => true,
            Self::Named(names) => names.contains(name),
        }
    }
}

enum Poke {
    /// Carries whether to report even if nothing has changed.
    Refresh(bool),
    Show(Rows),
}

/// Ends when dropped.
pub(super) struct ListingWatch {
    pokes: mpsc::Sender<Poke>,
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
        let (pokes, inbox) = mpsc::channel();
        let mut worker = Worker { client, key, rows: rows.clone(), shown, reported: None };
        Self { pokes, rows, _job: jobs.start(move |reporter| worker.run(&inbox, reporter)) }
    }

    pub fn refresh(&self, must_report: bool) {
        let _ = self.pokes.send(Poke::Refresh(must_report));
    }

    pub fn show(&mut self, rows: Rows) {
        if self.rows != rows {
            let _ = self.pokes.send(Poke::Show(rows.clone()));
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
    fn run(&mut self, pokes: &mpsc::Receiver<Poke>, reporter: &Reporter) {
        let (key, mut lists_again) = (self.key, true);
        loop {
            let started = Instant::now();
            let outcome = self.look(lists_again, reporter);
            // The sandbox says when it has changed. A rejected login is not tried again unasked,
            // since that can lock the account.
            let is_locked_out = outcome.as_ref().is_err_and(|error| error.trouble == Trouble::Login);
            let waits_for_poke = is_locked_out
                || outcome.as_ref().is_ok_and(|listing| {
                    key.is_sandbox() && listing.gaps.is_empty() && listing.silent.is_empty()
                });
            // Scrolling through a long list needs only the figures.
            let names_stand = outcome.as_ref().is_ok_and(|listing| listing.topics.len() > SMALL_LIST_ROWS);
            if self.reported.as_ref() != Some(&outcome) {
                self.reported = Some(outcome.clone());
                reporter.report(move |console| console.listing_arrived(key, outcome, true));
            }
            let rest = if waits_for_poke { Duration::MAX } else { rest_after(started, LISTING_INTERVAL) };
            lists_again = loop {
                match self.wait(pokes, rest, names_stand) {
                    None => return,
                    Some(false) if is_locked_out => {}
                    Some(is_due) => break is_due || !names_stand,
                }
            };
        }
    }

    /// Returns whether a refresh is due, rather than just other rows. `None` is the end.
    fn wait(&mut self, pokes: &mpsc::Receiver<Poke>, rest: Duration, lets_settle: bool) -> Option<bool> {
        let first = match pokes.recv_timeout(rest) {
            Ok(poke) => poke,
            Err(error) => return (error == RecvTimeoutError::Timeout).then_some(true),
        };
        if lets_settle {
            std::thread::sleep(SCROLL_SETTLE);
        }
        let mut is_due = false;
        for poke in [first].into_iter().chain(pokes.try_iter()) {
            match poke {
                Poke::Show(rows) => self.rows = rows,
                Poke::Refresh(must_report) => {
                    self.reported.take_if(|_| must_report);
                    is_due = true;
                }
            }
        }
        Some(is_due)
    }

    fn look(&mut self, lists_again: bool, reporter: &Reporter) -> Result<Arc<Listing>, ClusterError> {
        let mut listing = match self.shown.as_deref().filter(|_| !lists_again) {
            Some(shown) => shown.clone(),
            None => self.client.list()?,
        };
        self.shown.iter().for_each(|shown| listing.keep_figures_of(shown));
        // Names come at once; on a large cluster, or with a broker down, the figures take a while.
        if self.shown.as_deref() != Some(&listing) {
            let (key, names) = (self.key, Arc::new(listing.clone()));
            self.reported = None;
            reporter.report(move |console| console.listing_arrived(key, Ok(names), false));
        }
        let total = listing.topics.len();
        self.client.add_figures(&mut listing, |name| self.rows.has(name, total));
        if let Some(rejection) = listing.silent.values().find(|reason| reason.trouble == Trouble::Login) {
            return Err(rejection.clone());
        }
        let reasons = listing.gaps.iter().map(|(_, reason)| reason);
        self.client.check_not_lost(reasons.chain(listing.silent.values()))?;
        Ok(self.shown.insert(Arc::new(listing)).clone())
    }
}
