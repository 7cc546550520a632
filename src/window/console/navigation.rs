//! Going to a page and back, and opening on the page that the window was closed on.

use std::cell::{RefCell, RefMut};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::page::Page;
use super::section::Location;
use super::{ClusterKey, Console};
use crate::common::control::SpaceId;
use crate::common::limits::PAGES_BACK_MAX;

/// The last open page. It is stored as strings, so the settings stay readable if this release does not know
/// the page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The id of a connection or of a space.
    cluster: Uuid,
    page: String,
    /// The name of the topic or group.
    name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedTab {
    /// The id of a connection or of a space.
    cluster: Uuid,
    topic: String,
}

/// Numbers that change whenever the window goes to another page, or to another cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Visit {
    pub page: u64,
    pub cluster: u64,
}

impl Visit {
    pub(super) fn next(self, is_other_cluster: bool) -> Self {
        Self { page: self.page + 1, cluster: self.cluster + u64::from(is_other_cluster) }
    }
}

/// A page's state, such as its filter, which starts afresh with each visit.
#[derive(Default)]
pub struct PerVisit<T>(RefCell<(Option<u64>, T)>);

impl<T: Default> PerVisit<T> {
    /// `visit` is one of the numbers of [`Console::visit`].
    pub fn get(&self, visit: u64) -> RefMut<'_, T> {
        let mut state = self.0.borrow_mut();
        if state.0 != Some(visit) {
            *state = (Some(visit), T::default());
        }
        RefMut::map(state, |(_, state)| state)
    }
}

impl Console {
    pub fn visit(&self) -> Visit {
        self.visit
    }

    /// The sidebar section that a page belongs to, and the topic or group that the page is about.
    fn place_of<'a>(&self, page: &'a Page) -> (&'static str, Option<&'a str>) {
        match self.section_with_id(page.section).map(|section| section.info().location) {
            Some(Location::ItemOf(parent)) => (parent, Some(&page.item)),
            Some(Location::TabOf(parent)) => (parent, None),
            _ => (page.section, None),
        }
    }

    pub fn sidebar_section_in_view(&self) -> &'static str {
        self.place_of(&self.page).0
    }

    pub fn item_in_view(&self) -> Option<&str> {
        self.place_of(&self.page).1
    }

    pub fn go(&mut self, key: ClusterKey, page: Page) {
        let is_other_cluster = key != self.cluster_key;
        if is_other_cluster {
            self.leave_cluster();
        }
        if is_other_cluster || page != self.page {
            self.visit = self.visit.next(is_other_cluster);
        }
        // Back does not step through tabs.
        if is_other_cluster || self.place_of(&page) != self.place_of(&self.page) {
            self.back_stack.push((self.cluster_key, self.page.clone()));
            self.back_stack.drain(..self.back_stack.len().saturating_sub(PAGES_BACK_MAX));
        }
        (self.cluster_key, self.page) = (key, page);
    }

    /// If the deleted topic or group is in view, goes to its list without adding a step for Back.
    pub fn leave_deleted(&mut self, list: &'static str, item: &str) {
        if self.place_of(&self.page) == (list, Some(item)) {
            (self.page, self.visit) = (Page::of(list), self.visit.next(false));
        }
    }

    pub fn go_back(&mut self) {
        let known = self.cluster_choices();
        self.back_stack.retain(|(key, _)| known.iter().any(|(known, _)| known == key));
        if let Some((key, page)) = self.back_stack.pop() {
            let length = self.back_stack.len();
            self.go(key, page);
            self.back_stack.truncate(length);
        }
    }

    /// `None` in an ephemeral sandbox, because its data will not exist next time.
    pub fn place_to_remember(&self) -> Option<Place> {
        let (word, name) = match self.place_of(&self.page) {
            (_, Some(item)) => (self.page.section, item.to_owned()),
            (section, None) => (section, String::new()),
        };
        let lasts = !self.cluster_key.is_sandbox() || !self.is_sandbox_ephemeral();
        lasts.then(|| Place { cluster: self.cluster_key.id(), page: word.to_owned(), name })
    }

    /// An id that matches no connection is assumed to be a space. An ephemeral sandbox has none of the
    /// stored spaces.
    fn cluster_with_id(&self, id: Uuid) -> Option<ClusterKey> {
        match self.connection(ClusterKey::Saved(id)) {
            Some(_) => Some(ClusterKey::Saved(id)),
            None => (!self.is_sandbox_ephemeral()).then_some(ClusterKey::Sandbox(SpaceId(id))),
        }
    }

    pub fn saved_tabs(&self) -> Vec<(ClusterKey, String)> {
        let open = |tab: &SavedTab| Some((self.cluster_with_id(tab.cluster)?, tab.topic.clone()));
        self.settings.layout.tabs.iter().filter_map(open).collect()
    }

    /// A window on an ephemeral sandbox stores no tabs of its spaces, and keeps those of the lasting sandbox.
    pub fn save_tabs(&mut self, open: &[(ClusterKey, String)]) {
        let known = &self.settings.layout.tabs;
        let kept = known.iter().filter(|tab| self.cluster_with_id(tab.cluster).is_none()).cloned();
        let lasting = open.iter().filter(|(key, _)| self.cluster_with_id(key.id()).is_some());
        let lasting = lasting.map(|(key, topic)| SavedTab { cluster: key.id(), topic: topic.clone() });
        let tabs = Vec::from_iter(kept.chain(lasting));
        if tabs != *known {
            self.change_settings(move |settings| settings.layout.tabs.clone_from(&tabs));
        }
    }

    /// If the sandbox turns out to have no such space, the window goes to the default space.
    pub fn return_to_last_place(&mut self) {
        let Some(Place { cluster, page, name }) = self.settings.layout.place.clone() else { return };
        let Some(key) = self.cluster_with_id(cluster) else { return };
        let section = self.section_with_id(&page).map(|section| section.info().id);
        self.update(|console| console.go(key, section.map_or(Page::TOPICS, |id| Page::about(id, name))));
        self.back_stack.clear();
    }
}
