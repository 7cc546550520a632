//! Keeping what is in view loaded and fresh, and nothing else.

use std::sync::Arc;

use super::jobs::Job;
use super::listing_watch::ListingWatch;
use super::{BrokersTab, ClusterKey, Console, Level, Page, Panels, Remote, Rows, Secrets, TopicTab};
use crate::cluster::{Cluster, ClusterError, Listing, Resource, Topic, Trouble};
use crate::configs::Entry;
use crate::limits::PAGES_BACK_MAX;

#[derive(Default)]
pub struct ClusterState {
    pub listing: Remote<Arc<Listing>>,
    /// When the listing began to fail, in milliseconds since 1970.
    pub lost_at_ms: i64,
    pub panels: Panels,
    /// `None` until the keyring has answered.
    pub(super) client: Option<Arc<Cluster>>,
    topic_rows: Rows,
    watch: Option<ListingWatch>,
    _unlocking: Option<Job>,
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

    pub fn is_stale(&self) -> bool {
        self.cluster().is_some_and(|state| state.listing.failure.is_some())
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
            self.park_browser();
            let about_it = format!("{}: ", self.cluster_name());
            self.notices
                .retain(|notice| notice.level != Level::Warning || !notice.text.starts_with(&about_it));
            self.configs = None;
            if let Some(left) = self.clusters.get_mut(&self.cluster_key) {
                left.watch = None;
                left.listing.last.iter_mut().for_each(|listing| Arc::make_mut(listing).mark_figures_old());
                left.panels.stop_watching();
            }
        }
        if page == Page::History {
            self.load_history();
        }
        let left = (std::mem::replace(&mut self.cluster_key, key), std::mem::replace(&mut self.page, page));
        if left.0 != key || !left.1.is_same_place(&self.page) {
            self.trail.push(left);
            self.trail.drain(..self.trail.len().saturating_sub(PAGES_BACK_MAX));
        }
    }

    pub(super) fn go_back(&mut self) {
        let known = self.cluster_choices();
        self.trail.retain(|(key, _)| known.iter().any(|(known, _)| known == key));
        if let Some((key, page)) = self.trail.pop() {
            let length = self.trail.len();
            self.go(key, page);
            self.trail.truncate(length);
        }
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
        self.ensure_panels();
        self.ensure_tools();
    }

    /// The palette also finds the sandbox's topics from elsewhere, where nothing keeps them fresh.
    pub(super) fn set_searching(&mut self, is_searching: bool) {
        self.is_searching = is_searching;
        let choices = self.cluster_choices().into_iter().map(|(key, _)| key);
        let is_known = |key: &ClusterKey| *key == ClusterKey::SANDBOX || self.clusters.contains_key(key);
        let elsewhere = choices.filter(|key| is_searching && key.is_sandbox() && *key != self.cluster_key);
        for key in Vec::from_iter(elsewhere.filter(is_known)) {
            let Some(client) = self.state_of(key).and_then(|state| state.client.clone()) else { continue };
            self.jobs.start_to_the_end(move |reporter| {
                let Ok(mut listing) = client.list() else { return };
                reporter.report(move |console| {
                    let unwatched = console.clusters.get_mut(&key).filter(|state| state.watch.is_none());
                    let Some(state) = unwatched else { return };
                    state.listing.last.iter().for_each(|known| listing.keep_figures_of(known));
                    state.listing.last = Some(Arc::new(listing));
                });
            });
        }
    }

    /// Opens the cluster if need be.
    fn state_of(&mut self, key: ClusterKey) -> Option<&mut ClusterState> {
        if !self.clusters.contains_key(&key) {
            self.clusters.insert(key, self.open_cluster(key)?);
        }
        self.clusters.get_mut(&key)
    }

    /// In the background, with no sign of it unless something has changed.
    pub(super) fn refresh(&mut self, key: ClusterKey) {
        if let Some(watch) = self.clusters.get(&key).and_then(|state| state.watch.as_ref()) {
            watch.refresh(false);
        }
        if let Some(view) = self.configs.as_mut().filter(|_| key == self.cluster_key) {
            view.is_outdated = true;
        }
    }

    pub(super) fn refresh_after_write(&mut self, key: ClusterKey) {
        self.refresh(key);
        self.clusters.get(&key).into_iter().for_each(|state| state.panels.poke());
        if self.page == Page::History {
            self.load_history();
        }
    }

    pub(super) fn refresh_on_request(&mut self) {
        if self.page == Page::History {
            self.load_history();
        }
        let Some(state) = self.clusters.get_mut(&self.cluster_key) else { return };
        let starts_afresh = std::mem::take(&mut self.has_lost_job);
        let Some(watch) = state.watch.as_ref().filter(|_| !starts_afresh) else {
            return self.forget_cluster(self.cluster_key);
        };
        state.listing.is_loading = true;
        if let Some(client) = &state.client {
            client.forget_answers();
            client.allow_another_login();
        }
        watch.refresh(true);
        state.panels.poke();
        if let Some(view) = &mut self.configs {
            (view.is_outdated, view.entries.is_loading) = (true, true);
        }
        self.reread();
    }

    fn ensure_cluster(&mut self) {
        let key = self.cluster_key;
        self.state_of(key);
        let Some(state) = self.clusters.get_mut(&key) else { return };
        let rows = match &self.page {
            Page::Topics => state.topic_rows.clone(),
            Page::Topic(name, _) => Rows::Named([name.clone()].into()),
            _ => Rows::Named(Default::default()),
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

    /// The rows that the list in view wants the details of.
    pub fn rows_in_view(&self) -> Option<&Rows> {
        self.cluster()
            .map(|state| if self.page == Page::Groups { &state.panels.group_rows } else { &state.topic_rows })
    }

    pub(super) fn show_rows(&mut self, rows: Rows) {
        match (self.clusters.get_mut(&self.cluster_key), &self.page) {
            (Some(state), Page::Groups) => state.panels.group_rows = rows,
            (Some(state), Page::Topics) => state.topic_rows = rows,
            _ => {}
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

    pub(super) fn listing_arrived(
        &mut self,
        key: ClusterKey,
        outcome: Result<Arc<Listing>, ClusterError>,
        is_complete: bool,
    ) {
        if let Some(state) = self.clusters.get_mut(&key) {
            if state.listing.failure.is_some() && outcome.is_ok() {
                state.panels.poke();
            }
            if state.listing.failure.is_none() {
                state.lost_at_ms = jiff::Timestamp::now().as_millisecond();
            }
            state.listing.settle(outcome);
            state.listing.is_loading = !is_complete;
        }
        if let Some(view) = &mut self.configs {
            view.is_outdated = true;
        }
        self.drop_deleted_rows();
    }

    fn resource_in_view(&self) -> Option<Resource> {
        let or_first = |id: Option<i32>| id.or(self.listing()?.nodes.first().map(|node| node.id));
        match &self.page {
            Page::Topic(_, TopicTab::Config) => Some(Resource::Topic(self.open_topic()?.name.clone())),
            Page::Brokers(BrokersTab::Configs(id)) => or_first(*id).map(Resource::Broker),
            Page::Brokers(BrokersTab::Loggers(id)) => or_first(*id).map(Resource::Loggers),
            Page::Brokers(BrokersTab::ClusterDefault) => self.listing().map(|_| Resource::ClusterDefault),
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
