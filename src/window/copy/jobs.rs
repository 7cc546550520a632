//! The jobs that preview and run a copy.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::client::change::{apply, log_warning};
use crate::client::copy::{CopyBatch, CopyFailure, CopyRequest, CopyRest, RunCopies};
use crate::client::kafka::Progress;
use crate::client::masking::Masking;
use crate::common::limits::REPORT_INTERVAL;
use crate::window::console::{ClusterKey, Console, Level, Reply, Reporter};

/// A handle to a running job. The job stops when the dialog drops its handle.
pub struct JobHandle<T> {
    pub answer: Reply<T>,
    progress: Arc<Mutex<Progress>>,
    is_stopped: Arc<AtomicBool>,
}

impl<T> Default for JobHandle<T> {
    fn default() -> Self {
        Self { answer: Reply::default(), progress: Arc::default(), is_stopped: Arc::default() }
    }
}

impl<T> Clone for JobHandle<T> {
    fn clone(&self) -> Self {
        Self {
            answer: self.answer.clone(),
            progress: self.progress.clone(),
            is_stopped: self.is_stopped.clone(),
        }
    }
}

impl<T> JobHandle<T> {
    pub fn progress(&self) -> Progress {
        *self.progress.lock()
    }

    /// Asks the job to stop early. The job still reports its result.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    fn is_dropped(&self) -> bool {
        Arc::strong_count(&self.progress) == 1
    }

    fn reporting_to<'a>(&'a self, reporter: &'a Reporter) -> impl FnMut(Progress) + 'a {
        let mut woken = Instant::now();
        move |progress| {
            *self.progress.lock() = progress;
            if woken.elapsed() >= REPORT_INTERVAL {
                woken = Instant::now();
                reporter.report(|_| {});
            }
        }
    }
}

pub fn preview_copy(
    console: &Console,
    target: ClusterKey,
    mut requests: Vec<CopyRequest>,
    rest: Option<CopyRest>,
    handle: JobHandle<Arc<CopyBatch>>,
) {
    /// Each keystroke requests a new preview, and only the last request should read a production topic.
    const PAUSE: Duration = Duration::from_millis(300);
    let (source, plan) = (console.opener(console.cluster_key), console.space(target).map(|space| space.plan));
    let (target, secrets) = (console.opener(target), console.secrets.clone());
    console.jobs.start_detached(move |reporter| {
        std::thread::sleep(PAUSE);
        let is_cancelled = || handle.is_dropped();
        if !is_cancelled() {
            let prepare = || {
                let target = target()?;
                target.check_writable()?;
                let rules = requests.first().map(|request| request.masking.rules.clone()).unwrap_or_default();
                let masking = Masking::unlock(rules, &*secrets)?;
                requests.iter_mut().for_each(|request| request.masking = masking.clone());
                CopyBatch::prepare(
                    [source()?, target],
                    plan,
                    &requests,
                    rest,
                    handle.reporting_to(reporter),
                    &is_cancelled,
                )
            };
            let outcome = prepare().map(Arc::new).map_err(|error| error.message);
            reporter.report(move |_| handle.answer.put(outcome));
        }
    });
}

pub fn copy_topics(
    console: &Console,
    plan: Arc<CopyBatch>,
    raises_retention: bool,
    handle: JobHandle<Option<CopyFailure>>,
) {
    let home = console.home.clone();
    console.jobs.start_detached(move |reporter| {
        let must_stop = || handle.is_dropped() || handle.is_stopped.load(Ordering::Relaxed);
        let outcome = {
            let mut on_progress = handle.reporting_to(reporter);
            let mut copy = RunCopies::new(&plan, raises_retention, &mut on_progress, &must_stop);
            apply(&home, plan.target(), &mut copy, log_warning)
                .map_err(|error| CopyFailure { reason: error.message, rest: copy.rest })
        };
        reporter.report(move |console| {
            match &outcome {
                Ok(summary) => console.notify(Level::Success, summary),
                Err(failure) if handle.is_dropped() => console.notify(Level::Warning, &failure.reason),
                Err(_) => {}
            }
            handle.answer.put(Ok(outcome.err()));
            console.refresh(console.cluster_key);
        });
    });
}
