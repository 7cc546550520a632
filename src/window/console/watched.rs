//! Remote data that a section owns. It is kept fresh while a page asks for it in each frame.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::jobs::Reporter;
use super::remote::Remote;
use super::watch::{Watch, is_retriable};
use super::{ClusterKey, Console};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;

/// When a watch fetches its data again.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// At this interval, and also after a change or a refresh.
    Every(Duration),
    /// Only at this interval, so that samples are evenly spaced.
    Steady(Duration),
    /// When the topic listing has changed, and after a change or a refresh.
    WithListing,
}

/// Keeps its last value for each open cluster, so that a page which is opened again is not blank.
#[derive(Default)]
pub struct Watched<T> {
    values: RefCell<Vec<CachedValue<T>>>,
    /// What [`Self::fetch_uncached`] was last asked about.
    subject: Cell<u64>,
}

struct CachedValue<T> {
    cluster: Weak<Cluster>,
    value: Shared<T>,
}

/// The window draws from a snapshot, so it holds the lock only to copy a pointer.
type Shared<T> = Arc<Mutex<Arc<T>>>;

/// Where a watch puts what it has fetched.
pub struct Feed<'a, T> {
    value: &'a Shared<T>,
    reporter: &'a Reporter,
}

/// The watches that are running, at most one for each [`Watched`].
#[derive(Default)]
pub(super) struct Watches(Vec<RunningWatch>);

struct RunningWatch {
    value: Arc<dyn Any>,
    subject: u64,
    pace: Pace,
    is_wanted: bool,
    watch: Watch,
}

fn hash_of(subject: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(subject)
}

impl<T: Clone> Feed<'_, T> {
    /// Does nothing once the watch has stopped, so a slow response never overwrites a newer response.
    pub fn update(&self, change: impl FnOnce(&mut T)) {
        self.update_quietly(change);
        self.reporter.report(|_| {});
    }

    /// As [`Self::update`], but the window is not drawn again.
    pub fn update_quietly(&self, change: impl FnOnce(&mut T)) {
        let mut value = self.value.lock();
        if !self.is_stopped() {
            change(Arc::make_mut(&mut value));
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.reporter.is_cancelled()
    }
}

impl<T: Default + Clone + Send + Sync + 'static> Watched<T> {
    fn shared(&self, cluster: &Arc<Cluster>) -> Shared<T> {
        let mut values = self.values.borrow_mut();
        values.retain(|cached| cached.cluster.strong_count() > 0);
        match values.iter().find(|cached| cached.cluster.as_ptr() == Arc::as_ptr(cluster)) {
            Some(cached) => cached.value.clone(),
            None => values
                .push_mut(CachedValue { cluster: Arc::downgrade(cluster), value: Arc::default() })
                .value
                .clone(),
        }
    }

    /// The cached value for a cluster. This sends no request.
    pub fn last(&self, console: &Console, key: ClusterKey) -> Arc<T> {
        console.client_of(key).map(|cluster| self.shared(cluster).lock().clone()).unwrap_or_default()
    }

    /// The value for the cluster in view, as long as a watch keeps it fresh. This sends no request.
    pub fn if_watched(&self, console: &Console) -> Option<Arc<T>> {
        let value = self.shared(&console.client()?);
        let is_ours =
            |running: &RunningWatch| std::ptr::addr_eq(Arc::as_ptr(&running.value), Arc::as_ptr(&value));
        let is_watched = console.watches.borrow().0.iter().any(is_ours);
        is_watched.then(|| value.lock().clone())
    }

    /// Call it in each frame that shows the data. When `subject` is new, `start` marks the old data and
    /// returns the round to repeat. A round that returns false is repeated only on a refresh.
    pub fn watch<Round>(
        &self,
        console: &Console,
        subject: impl Hash,
        pace: Pace,
        start: impl FnOnce(&mut T) -> Round,
    ) -> Arc<T>
    where
        Round: FnMut(&Cluster, &Feed<'_, T>) -> bool + Send + 'static,
    {
        let Some((state, cluster)) = console.cluster().zip(console.client()) else { return Arc::default() };
        let (value, subject) = (self.shared(&cluster), hash_of(subject));
        // Send no other requests while the login is being rejected.
        let may_ask = state.listing.last.is_some() && state.listing.failure.as_ref().is_none_or(is_retriable);
        let watches = &mut console.watches.borrow_mut().0;
        let is_ours =
            |running: &RunningWatch| std::ptr::addr_eq(Arc::as_ptr(&running.value), Arc::as_ptr(&value));
        watches.retain(|running| !is_ours(running) || running.subject == subject && may_ask);
        if let Some(running) = watches.iter_mut().find(|running| is_ours(running)) {
            running.is_wanted = true;
        } else if may_ask {
            let (mut round, fed) = (start(Arc::make_mut(&mut value.lock())), value.clone());
            let interval = match pace {
                Pace::Every(interval) | Pace::Steady(interval) => Some(interval),
                Pace::WithListing => None,
            };
            let watch = Watch::start(&console.jobs, interval.unwrap_or_default(), move |reporter| {
                round(&cluster, &Feed { value: &fed, reporter }) && interval.is_some()
            });
            watches.push(RunningWatch { value: value.clone(), subject, pace, is_wanted: true, watch });
        }
        value.lock().clone()
    }
}

impl<T: Clone + PartialEq + Send + Sync + 'static> Watched<Remote<T>> {
    /// Watches data that a single call fetches. The old value is marked as loading until a new value arrives.
    pub fn fetch(
        &self,
        console: &Console,
        subject: impl Hash,
        pace: Pace,
        mut fetch: impl FnMut(&Cluster) -> Result<T, ClusterError> + Send + 'static,
    ) -> Arc<Remote<T>> {
        self.watch(console, subject, pace, |remote| {
            remote.is_loading = true;
            let mut delivered = None;
            move |cluster: &Cluster, feed: &Feed<'_, Remote<T>>| {
                let outcome = fetch(cluster);
                let should_continue = outcome.as_ref().err().is_none_or(is_retriable);
                // An idle window draws nothing.
                if delivered.as_ref() != Some(&outcome) {
                    delivered = Some(outcome.clone());
                    feed.update(|remote| remote.set_outcome(outcome));
                }
                should_continue
            }
        })
    }

    /// Like [`Self::fetch`], but never shows data from another subject or an earlier visit.
    pub fn fetch_uncached(
        &self,
        console: &Console,
        subject: impl Hash,
        pace: Pace,
        fetch: impl FnMut(&Cluster) -> Result<T, ClusterError> + Send + 'static,
    ) -> Arc<Remote<T>> {
        let subject = hash_of((subject, console.visit()));
        if self.subject.replace(subject) != subject {
            self.values.borrow_mut().clear();
        }
        self.fetch(console, subject, pace, fetch)
    }
}

impl Watches {
    pub fn wake(&self) {
        self.0
            .iter()
            .filter(|running| !matches!(running.pace, Pace::Steady(_)))
            .for_each(|running| running.watch.wake());
    }

    pub fn listing_changed(&self) {
        self.0
            .iter()
            .filter(|running| running.pace == Pace::WithListing)
            .for_each(|running| running.watch.wake());
    }
}

impl Console {
    /// Stops the watches that nothing in this frame has asked for.
    pub fn end_frame(&mut self) {
        self.watches.get_mut().0.retain_mut(|running| std::mem::take(&mut running.is_wanted));
    }
}
