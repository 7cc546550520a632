//! Work on other threads, whose results come back as changes to the console.

#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use super::Console;
use super::notices::Level;

type Update = Box<dyn FnOnce(&mut Console) + Send>;

pub struct Jobs {
    reporter: Reporter,
    updates: mpsc::Receiver<(Arc<AtomicBool>, Update)>,
}

/// Cancels its job when dropped. Nothing that the job reports is applied after that, so a slow
/// answer can never land on another topic's or another cluster's screen.
#[must_use]
pub struct Job(Arc<AtomicBool>);

#[derive(Clone)]
pub struct Reporter {
    cancelled: Arc<AtomicBool>,
    updates: mpsc::Sender<(Arc<AtomicBool>, Update)>,
    wake: Arc<dyn Fn() + Send + Sync>,
}

impl Jobs {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (sender, updates) = mpsc::channel();
        Self {
            reporter: Reporter { cancelled: Arc::default(), updates: sender, wake: Arc::new(wake) },
            updates,
        }
    }

    pub fn start(&self, work: impl FnOnce(&Reporter) + Send + 'static) -> Job {
        let reporter = Reporter { cancelled: Arc::default(), ..self.reporter.clone() };
        let job = Job(reporter.cancelled.clone());
        spawn(reporter, work);
        job
    }

    /// Starts a job that cannot be cancelled. Its result is applied even if the user has gone to another
    /// page.
    pub fn start_detached(&self, work: impl FnOnce(&Reporter) + Send + 'static) {
        spawn(self.reporter.clone(), work);
    }

    pub fn next_update(&self) -> Option<Update> {
        self.updates
            .try_iter()
            .find(|(cancelled, _)| !cancelled.load(Ordering::Relaxed))
            .map(|(_, update)| update)
    }
}

fn spawn(reporter: Reporter, work: impl FnOnce(&Reporter) + Send + 'static) {
    let fail = |reporter: &Reporter| {
        let text = "A background task failed inside Hubdeck. Refresh to try again; the log has the details.";
        reporter.report(move |console| {
            console.has_panicked_job = true;
            console.notify(Level::Error, text);
        });
    };
    let moved = reporter.clone();
    let spawned = std::thread::Builder::new().name("hubdeck-job".into()).spawn(move || {
        if catch_unwind(AssertUnwindSafe(|| work(&moved))).is_err() {
            fail(&moved);
        }
    });
    if spawned.is_err() {
        fail(&reporter);
    }
}

impl Reporter {
    pub fn report(&self, update: impl FnOnce(&mut Console) + Send + 'static) {
        if !self.is_cancelled() && self.updates.send((self.cancelled.clone(), Box::new(update))).is_ok() {
            (self.wake)();
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
