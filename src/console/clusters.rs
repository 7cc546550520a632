//! Keeping what is in view loaded and fresh, and nothing else.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::jobs::{Job, Reporter};
use super::{ClusterKey, Console, Page, Remote, Secrets, TopicTab};
use crate::cluster::{Cluster, ClusterError, Listing, Resource, Topic, Trouble};
use crate::configs::Entry;

use crate::limits::LISTING_INTERVAL;

#[derive(Default)]
pub struct ClusterState {
    pub listing: Remote<Arc<Listing>>,
    /// `None` until the keyring has answered.
    pub(super) client: Option<Arc<Cluster>>,
    watch: Option<Watch>,
    _unlocking: Option<Job>,
}

struct Watch {
    /// Carries whether to report even if nothing has changed.
    pokes: mpsc::Sender<bool>,
    focus: Focus,
    _job: Job,
}

/// Whose figures are in view. Those of ten thousand topics are too dear to fetch for nothing.
#[derive(Clone, PartialEq)]
enum Focus {
    AllTopics,
    Topic(String),
    NoTopic,
}

pub struct ConfigView {
    pub resource: Resource,
    pub entries: Remote<Vec<Entry>>,
    job: Option<Job>,
    is_outdated: bool,
}

impl Console {
    /// The cluster in view. `None` for a sandbox that is not running.
    pub fn cluster(&self) -> Option<&ClusterState> {
        self.clusters.get(&self.cluster_key)
    }

    pub fn listing(&self) -> Option<&Arc<Listing>> {
        self.cluster()?.listing.last.as_ref()
    }

    pub fn open_topic(&self) -> Option<&Topic> {
        let Page::Topic(name, _) = &self.page else { return None };
        self.listing()?.topic(name)
    }

    pub(super) fn client(&self) -> Option<Arc<Cluster>> {
        self.cluster()?.client.clone()
    }

    /// Gives any cluster's client when it is called, which blocks if the keyring has to be asked.
    pub(super) fn opener(
        &self,
        key: ClusterKey,
    ) -> impl FnOnce() -> Result<Arc<Cluster>, ClusterError> + Send + 'static {
        let open = self.clusters.get(&key).and_then(|state| state.client.clone());
        let unlock = self.connection(key).map(|connection| self.unlocker(connection.clone(), Secrets::new()));
        let space = self
            .space_access(key)
            .ok_or_else(|| ClusterError::new(Trouble::Unreachable, "The sandbox is not running."));
        move || open.map_or_else(|| Ok(Arc::new(Cluster::new(unlock.map_or(space, |unlock| unlock())?))), Ok)
    }

    pub(super) fn go(&mut self, key: ClusterKey, page: Page) {
        if key != self.cluster_key {
            self.leave_browsers(self.cluster_key);
            self.configs = None;
            if let Some(left) = self.clusters.get_mut(&self.cluster_key) {
                left.watch = None;
            }
        }
        (self.cluster_key, self.page) = (key, page);
    }

    /// For when the way to reach it has changed.
    pub(super) fn forget_cluster(&mut self, key: ClusterKey) {
        self.clusters.remove(&key);
        self.forget_browsers(key);
        if key == self.cluster_key {
            self.configs = None;
        }
    }

    pub(super) fn load_what_is_in_view(&mut self) {
        self.ensure_cluster();
        self.ensure_browser();
        self.ensure_configs();
        self.ensure_tools();
    }

    /// In the background, with no sign of it unless something has changed.
    pub(super) fn refresh(&mut self, key: ClusterKey) {
        if let Some(watch) = self.clusters.get(&key).and_then(|state| state.watch.as_ref()) {
            let _ = watch.pokes.send(false);
        }
        if let Some(view) = self.configs.as_mut().filter(|_| key == self.cluster_key) {
            view.is_outdated = true;
        }
    }

    pub(super) fn refresh_on_request(&mut self) {
        let Some(state) = self.clusters.get_mut(&self.cluster_key) else { return };
        let Some(watch) = &state.watch else { return self.forget_cluster(self.cluster_key) };
        state.listing.is_loading = true;
        let _ = watch.pokes.send(true);
        if let Some(view) = &mut self.configs {
            (view.is_outdated, view.entries.is_loading) = (true, true);
        }
        self.reread();
    }

    fn ensure_cluster(&mut self) {
        let key = self.cluster_key;
        if !self.clusters.contains_key(&key)
            && let Some(state) = self.open_cluster(key)
        {
            self.clusters.insert(key, state);
        }
        let Some(state) = self.clusters.get_mut(&key) else { return };
        let focus = match &self.page {
            Page::Topics => Focus::AllTopics,
            Page::Topic(name, _) => Focus::Topic(name.clone()),
            _ => Focus::NoTopic,
        };
        state.watch.take_if(|watch| watch.focus != focus);
        if let (Some(client), None) = (state.client.clone(), &state.watch) {
            let (pokes, inbox) = mpsc::channel();
            let (shown, wanted) = (state.listing.last.clone(), focus.clone());
            let job = self
                .jobs
                .start(move |reporter| watch_listing(&client, key, &wanted, shown, &inbox, reporter));
            state.watch = Some(Watch { pokes, focus, _job: job });
        }
    }

    fn open_cluster(&self, key: ClusterKey) -> Option<ClusterState> {
        let Some(connection) = self.connection(key) else {
            let access = self.space_access(key)?;
            return Some(ClusterState { client: Some(Arc::new(Cluster::new(access))), ..Default::default() });
        };
        let unlock = self.unlocker(connection.clone(), Secrets::new());
        let job = self.jobs.start(move |reporter| {
            let access = unlock();
            reporter.report(move |console| match (console.clusters.get_mut(&key), access) {
                (Some(state), Ok(access)) => state.client = Some(Arc::new(Cluster::new(access))),
                (Some(state), Err(error)) => state.listing.settle(Err(error)),
                (None, _) => {}
            });
        });
        Some(ClusterState { _unlocking: Some(job), ..Default::default() })
    }

    fn listing_arrived(
        &mut self,
        key: ClusterKey,
        outcome: Result<Arc<Listing>, ClusterError>,
        is_complete: bool,
    ) {
        if let Some(state) = self.clusters.get_mut(&key) {
            state.listing.settle(outcome);
            state.listing.is_loading = !is_complete;
        }
        if let Some(view) = &mut self.configs {
            view.is_outdated = true;
        }
        self.drop_deleted_rows();
    }

    fn resource_in_view(&self) -> Option<Resource> {
        match &self.page {
            Page::Topic(_, TopicTab::Config) => Some(Resource::Topic(self.open_topic()?.name.clone())),
            Page::Broker(id) => {
                Some(Resource::Broker(id.or(self.listing()?.nodes.first().map(|node| node.id))?))
            }
            _ => None,
        }
    }

    fn ensure_configs(&mut self) {
        let Some((resource, client)) = self.resource_in_view().zip(self.client()) else {
            self.configs = None;
            return;
        };
        self.configs.take_if(|view| view.resource != resource);
        let new_view = || ConfigView {
            resource: resource.clone(),
            entries: Remote::default(),
            job: None,
            is_outdated: true,
        };
        let view = self.configs.get_or_insert_with(new_view);
        if view.job.is_none() && std::mem::take(&mut view.is_outdated) {
            view.job = Some(self.jobs.start(move |reporter| {
                let outcome = client.describe_configs(&resource);
                reporter.report(move |console| {
                    if let Some(view) = &mut console.configs {
                        view.entries.settle(outcome);
                        view.job = None;
                    }
                });
            }));
        }
    }
}

fn watch_listing(
    client: &Cluster,
    key: ClusterKey,
    focus: &Focus,
    mut shown: Option<Arc<Listing>>,
    pokes: &mpsc::Receiver<bool>,
    reporter: &Reporter,
) {
    let mut reported = None;
    loop {
        let outcome = client.list().map(|mut listing| {
            shown.iter().for_each(|shown| listing.keep_figures_of(shown));
            // Names come at once; on a large cluster, or with a broker down, the figures take a while.
            if shown.as_deref() != Some(&listing) {
                let names = Arc::new(listing.clone());
                reported = None;
                reporter.report(move |console| console.listing_arrived(key, Ok(names), false));
            }
            client.add_figures(&mut listing, |name| match focus {
                Focus::AllTopics => true,
                Focus::Topic(open) => open == name,
                Focus::NoTopic => false,
            });
            shown.insert(Arc::new(listing)).clone()
        });
        // The sandbox says when it has changed. A rejected login is not tried again unasked,
        // since that can lock the account.
        let waits_for_poke = match &outcome {
            Ok(listing) => key.is_sandbox() && listing.gaps.is_empty(),
            Err(error) => error.trouble == super::Trouble::Login,
        };
        if reported.as_ref() != Some(&outcome) {
            reported = Some(outcome.clone());
            reporter.report(move |console| console.listing_arrived(key, outcome, true));
        }
        match pokes.recv_timeout(if waits_for_poke { Duration::MAX } else { LISTING_INTERVAL }) {
            Ok(must_report) if pokes.try_iter().fold(must_report, |any, next| any | next) => reported = None,
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
