//! Loading and refreshing the cluster that is in view. Other clusters are not polled.

use std::sync::Arc;

use super::jobs::Job;
use super::listing_watch::{ListingWatch, Rows};
use super::page::{Page, TOPICS};
use super::remote::Remote;
use super::{ClusterKey, Console};
use crate::client::connection::Secrets;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Listing, Topic};

#[derive(Default)]
pub struct ClusterState {
    pub listing: Remote<Arc<Listing>>,

    /// `None` until the keyring has answered.
    client: Option<Arc<Cluster>>,
    pub(super) topic_rows: Rows,
    watch: Option<ListingWatch>,
    _unlocking: Option<Job>,
}

impl Console {
    /// The cluster in view. `None` for a sandbox that is not running.
    pub fn cluster(&self) -> Option<&ClusterState> {
        self.clusters.get(&self.cluster_key)
    }

    pub fn listing(&self) -> Option<&Arc<Listing>> {
        self.cluster()?.listing.last.as_ref()
    }

    pub fn is_stale(&self) -> bool {
        self.cluster().is_some_and(|state| state.listing.failure.is_some())
    }

    pub fn open_topic(&self) -> Option<&Topic> {
        self.listing()?.topic(self.topic_in_view()?)
    }

    /// The topic that the current page is about, even if the topic has been deleted.
    pub fn topic_in_view(&self) -> Option<&str> {
        self.item_in_view().filter(|_| self.sidebar_section_in_view() == TOPICS)
    }

    /// The last listing of a cluster that has been opened.
    pub fn listing_of(&self, key: ClusterKey) -> Option<&Arc<Listing>> {
        self.clusters.get(&key)?.listing.last.as_ref()
    }

    /// A cluster gets a new client whenever its cached data has to be discarded.
    pub fn client_of(&self, key: ClusterKey) -> Option<&Arc<Cluster>> {
        self.clusters.get(&key)?.client.as_ref()
    }

    pub fn client(&self) -> Option<Arc<Cluster>> {
        self.client_of(self.cluster_key).cloned()
    }

    /// Returns a function that gets the cluster's client. That function blocks if it has to read the keyring.
    pub fn opener(
        &self,
        key: ClusterKey,
    ) -> impl FnOnce() -> Result<Arc<Cluster>, ClusterError> + Send + 'static {
        let open = self.clusters.get(&key).and_then(|state| state.client.clone());
        let unlock = self.connection(key).map(|connection| self.unlocker(connection.clone(), Secrets::new()));
        let space = self
            .space_access(key)
            .ok_or_else(|| ClusterError::new(ErrorKind::Unreachable, "The sandbox is not running."));
        move || open.map_or_else(|| Ok(Arc::new(Cluster::new(unlock.map_or(space, |unlock| unlock())?))), Ok)
    }

    /// Discards the cluster's client and cached data. Call this when its connection settings change.
    pub fn forget_cluster(&mut self, key: ClusterKey) {
        self.clusters.remove(&key);
    }

    pub(super) fn leave_cluster(&mut self) {
        self.notices.retain(|notice| !notice.is_about_open_cluster);
        if let Some(left) = self.clusters.get_mut(&self.cluster_key) {
            left.watch = None;
            if let Some(listing) = &mut left.listing.last {
                Arc::make_mut(listing).mark_figures_old();
            }
        }
    }

    /// Refreshes the topics of the spaces that are not in view, so that the command palette can find them.
    pub fn list_other_spaces(&mut self) {
        let choices = self.cluster_choices().into_iter().map(|(key, _)| key);
        let is_known = |key: &ClusterKey| *key == ClusterKey::SANDBOX || self.clusters.contains_key(key);
        let elsewhere = choices.filter(|key| key.is_sandbox() && *key != self.cluster_key);
        for key in Vec::from_iter(elsewhere.filter(is_known)) {
            let Some(client) = self.state_of(key).and_then(|state| state.client.clone()) else { continue };
            self.jobs.start_detached(move |reporter| {
                let Ok(mut listing) = client.list() else { return };
                reporter.report(move |console| {
                    let unwatched = console.clusters.get_mut(&key).filter(|state| state.watch.is_none());
                    let Some(state) = unwatched else { return };
                    if let Some(known) = &state.listing.last {
                        listing.keep_figures_of(known);
                    }
                    state.listing.last = Some(Arc::new(listing));
                });
            });
        }
    }

    /// Opens the cluster if it is not open yet.
    fn state_of(&mut self, key: ClusterKey) -> Option<&mut ClusterState> {
        if !self.clusters.contains_key(&key) {
            self.clusters.insert(key, self.open_cluster(key)?);
        }
        self.clusters.get_mut(&key)
    }

    /// Refreshes in the background. The screen changes only if the data has changed.
    pub fn refresh(&mut self, key: ClusterKey) {
        if let Some(watch) = self.clusters.get(&key).and_then(|state| state.watch.as_ref()) {
            watch.refresh(false);
        }
        if key == self.cluster_key {
            self.watches.get_mut().listing_changed();
        }
    }

    pub fn refresh_after_change(&mut self, key: ClusterKey) {
        self.refresh(key);
        self.watches.get_mut().wake();
    }

    pub fn refresh_on_request(&mut self) {
        let Some(state) = self.clusters.get_mut(&self.cluster_key) else { return };
        let starts_afresh = std::mem::take(&mut self.has_panicked_job);
        let Some(watch) = state.watch.as_ref().filter(|_| !starts_afresh) else {
            return self.forget_cluster(self.cluster_key);
        };
        state.listing.is_loading = true;
        if let Some(client) = &state.client {
            client.clear_cache();
            client.allow_another_login();
        }
        watch.refresh(true);
        self.watches.get_mut().wake();
        for section in self.sections.clone().iter() {
            section.refresh(self);
        }
    }

    pub(super) fn ensure_cluster(&mut self) {
        let key = self.cluster_key;
        self.state_of(key);
        let open_topic = self.topic_in_view().map(str::to_owned);
        let Some(state) = self.clusters.get_mut(&key) else { return };
        let rows = if self.page == Page::TOPICS {
            state.topic_rows.clone()
        } else {
            Rows::Named(open_topic.into_iter().collect())
        };
        match (&mut state.watch, state.client.clone()) {
            (Some(watch), _) => watch.show(rows),
            (None, Some(client)) => {
                state.watch =
                    Some(ListingWatch::start(&self.jobs, client, key, rows, state.listing.last.clone()))
            }
            (None, None) => {}
        }
    }

    /// Sets the rows of the topic list for which sizes and counts are loaded.
    pub(super) fn show_topic_rows(&mut self, rows: Rows) {
        if let Some(state) = self.clusters.get_mut(&self.cluster_key) {
            state.topic_rows = rows;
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
                (Some(state), Err(error)) => state.listing.set_outcome(Err(error)),
                (None, _) => {}
            });
        });
        Some(ClusterState { _unlocking: Some(job), ..Default::default() })
    }

    pub fn listing_arrived(
        &mut self,
        key: ClusterKey,
        outcome: Result<Arc<Listing>, ClusterError>,
        is_complete: bool,
    ) {
        if let Some(state) = self.clusters.get_mut(&key) {
            if state.listing.failure.is_some() && outcome.is_ok() {
                self.watches.get_mut().wake();
            }

            state.listing.set_outcome(outcome);
            state.listing.is_loading = !is_complete;
        }
        self.watches.get_mut().listing_changed();
    }
}
