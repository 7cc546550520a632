//! Each topic that is opened gets a tab, which keeps its rows, its search and its place.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::Browsers;
use super::list::Browser;
use super::transfers::Transfer;
use crate::client::kafka::{Span, Start};
use crate::client::messages::Query;
use crate::common::limits::TABS_MAX;
use crate::window::console::{ClusterKey, Console, Level, MESSAGES, Page};

impl Browsers {
    /// Opens the tabs of the last run at first, and from then on stores each change to the tabs.
    pub fn sync_tabs(&mut self, console: &mut Console) {
        if self.saved_tabs.is_none() {
            self.tabs = console.saved_tabs();
            self.tabs.truncate(TABS_MAX);
            self.saved_tabs = Some(self.tabs.clone());
        }
        self.ensure_browser(console);
        if self.saved_tabs.as_ref() != Some(&self.tabs) {
            console.save_tabs(self.saved_tabs.insert(self.tabs.clone()));
        }
    }

    fn ensure_browser(&mut self, console: &mut Console) {
        self.drop_forgotten_clusters(console);
        self.transfers.retain(Transfer::is_running);
        self.drop_tabs_of_deleted_topics(console);
        let open = console.open_topic().map(|topic| (topic.name.clone(), (topic.id, topic.partitions.len())));
        let key = console.cluster_key;
        let is_open = |browser: &Browser| {
            browser.cluster_key == key && open.as_ref().is_some_and(|(name, _)| *name == browser.topic)
        };
        if !self.browser.as_ref().is_some_and(is_open) {
            self.park_browser();
            let parked = self.parked.iter().position(is_open);
            self.browser = parked.map(|at| self.parked.remove(at));
        }
        let Some((name, shape)) = open else { return };
        self.browser.take_if(|browser| browser.shape.0 != shape.0);
        let wanted = self.wanted.take_if(|(topic, _)| *topic == name).map(|(_, query)| query);
        let names_a_message = wanted
            .as_ref()
            .is_some_and(|query| matches!(query.span.start, Start::Offset(_)) && !query.needs_scan());
        let query = match &mut self.browser {
            Some(browser) => {
                let has_grown = std::mem::replace(&mut browser.shape, shape) != shape;
                wanted.or(has_grown.then(|| browser.query.clone()))
            }
            None if console.page.section == MESSAGES => {
                self.add_tab(console, &name);
                self.browser = Some(Browser::new(
                    key,
                    console.client().as_ref().map_or_else(Weak::new, Arc::downgrade),
                    name,
                    shape,
                ));
                Some(wanted.unwrap_or_default())
            }
            None => None,
        };
        if let Some(query) = query {
            self.browse(console, query);
            if let Some(browser) = &mut self.browser {
                browser.inspects_first_row = names_a_message;
            }
        }
        self.drop_deleted_rows(console);
        self.ensure_inspection(console);
        self.ensure_tail(console);
        self.ensure_timeline(console);
    }

    fn add_tab(&mut self, console: &mut Console, topic: &str) {
        let tab = (console.cluster_key, topic.to_owned());
        if self.tabs.contains(&tab) {
            return;
        }
        if self.tabs.len() >= TABS_MAX {
            let has_rows = |tab: &(ClusterKey, String)| {
                self.parked.iter().position(|browser| browser.is_of(tab.0, &tab.1))
            };
            let (key, stale) =
                self.tabs.iter().min_by_key(|tab| has_rows(tab)).cloned().unwrap_or(tab.clone());
            self.drop_tab(key, &stale);
            console.notify(
                Level::Info,
                format!("Closed the tab {stale}, because at most {TABS_MAX} can be open"),
            );
        }
        self.tabs.push(tab);
    }

    fn drop_tab(&mut self, key: ClusterKey, topic: &str) {
        self.tabs.retain(|tab| (tab.0, tab.1.as_str()) != (key, topic));
        self.parked.retain(|browser| !browser.is_of(key, topic));
        self.browser.take_if(|browser| browser.is_of(key, topic));
    }

    fn drop_tabs_of_deleted_topics(&mut self, console: &mut Console) {
        let is_gone = |(key, topic): &&(ClusterKey, String)| match console.listing_of(*key) {
            Some(listing) => listing.topic(topic).is_none(),
            None if key.is_sandbox() => console.running_sandbox().is_some() && console.space(*key).is_none(),
            None => console.connection(*key).is_none(),
        };
        for (key, topic) in self.tabs.iter().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.drop_tab(key, &topic);
            let gone = match console.listing_of(key) {
                Some(_) => "topic",
                None => "cluster",
            };
            console.notify(Level::Info, format!("Closed the tab {topic}, because its {gone} is gone"));
        }
    }

    pub(super) fn close_tab(&mut self, console: &mut Console, key: ClusterKey, topic: &str) {
        self.drop_tab(key, topic);
        if key == console.cluster_key && console.topic_in_view() == Some(topic) {
            let last_used = self.parked.last().map(|browser| (browser.cluster_key, browser.topic.clone()));
            match last_used.or_else(|| self.tabs.last().cloned()) {
                Some((key, topic)) => console.go(key, Page::topic(topic)),
                None => console.go(key, Page::TOPICS),
            }
        }
    }

    pub(super) fn open_at(
        &mut self,
        console: &mut Console,
        topic: String,
        partition: i32,
        offset: Option<i64>,
    ) {
        let span = Span {
            start: offset.map_or(Start::Newest, Start::Offset),
            partitions: vec![partition],
            ..Span::default()
        };
        self.open_with(console, topic, Query { span, ..Query::default() });
    }

    pub(super) fn open_with(&mut self, console: &mut Console, topic: String, query: Query) {
        self.wanted = Some((topic.clone(), query));
        console.go(console.cluster_key, Page::topic(topic));
    }

    /// A background tab keeps searching. Its live tail is paused, and later resumes where it stopped.
    fn park_browser(&mut self) {
        if let Some(mut browser) = self.browser.take() {
            browser.tail_job = None;
            self.parked.push(browser);
        }
    }

    /// Drops the browsers of clusters whose connection was changed or removed.
    fn drop_forgotten_clusters(&mut self, console: &mut Console) {
        let is_current = |browser: &Browser| {
            console
                .client_of(browser.cluster_key)
                .is_some_and(|client| Arc::as_ptr(client) == browser.client.as_ptr())
        };
        self.browser.take_if(|browser| !is_current(browser));
        self.parked.retain(is_current);
    }

    fn drop_deleted_rows(&mut self, console: &mut Console) {
        let Some((topic, listing)) = console.open_topic().zip(console.listing()) else { return };
        if std::mem::replace(&mut self.listing, Arc::downgrade(listing)).as_ptr() == Arc::as_ptr(listing) {
            return;
        }
        let firsts = topic
            .partitions
            .iter()
            .filter_map(|partition| Some((partition.number, partition.offsets.as_ref()?.start)));
        let firsts: BTreeMap<i32, i64> = firsts.collect();
        if let Some(browser) = &mut self.browser {
            browser.drop_before(&firsts);
        }
    }
}

impl Browser {
    fn is_of(&self, key: ClusterKey, topic: &str) -> bool {
        self.cluster_key == key && self.topic == topic
    }
}
