//! Each topic that is opened gets a tab, which keeps its rows, its search and its place.

use std::collections::BTreeMap;

use super::{Browser, Query};
use crate::cluster::{Span, Start};
use crate::console::{ClusterKey, Console, Page, TopicTab};
use crate::limits::TABS_MAX;

impl Console {
    pub(in crate::console) fn ensure_browser(&mut self) {
        self.ensure_schemas();
        self.drop_tabs_of_deleted_topics();
        let open = self.open_topic().map(|topic| (topic.name.clone(), (topic.id, topic.partitions.len())));
        let key = self.cluster_key;
        let is_open = |browser: &Browser| {
            browser.cluster_key == key && open.as_ref().is_some_and(|(name, _)| *name == browser.topic)
        };
        if !self.reading.browser.as_ref().is_some_and(is_open) {
            self.park_browser();
            let parked = self.reading.parked.iter().position(is_open);
            self.reading.browser = parked.map(|at| self.reading.parked.remove(at));
        }
        let Some((name, shape)) = open else { return };
        self.reading.browser.take_if(|browser| browser.shape.0 != shape.0);
        let wanted = self.reading.wanted.take_if(|(topic, _)| *topic == name).map(|(_, query)| query);
        let names_a_message = wanted.as_ref().is_some_and(|query| query.span.start != Start::Newest);
        let query = match &mut self.reading.browser {
            Some(browser) => {
                let has_grown = std::mem::replace(&mut browser.shape, shape) != shape;
                wanted.or(has_grown.then(|| browser.query.clone()))
            }
            None if matches!(self.page, Page::Topic(_, TopicTab::Messages)) => {
                self.add_tab(&name);
                self.reading.browser = Some(Browser::new(key, name, shape));
                Some(wanted.unwrap_or_default())
            }
            None => None,
        };
        if let Some(query) = query {
            self.browse(query);
            self.reading.browser.iter_mut().for_each(|browser| browser.inspects_first_row = names_a_message);
        }
        self.ensure_inspection();
        self.ensure_tail();
    }

    fn add_tab(&mut self, topic: &str) {
        let (tab, reading) = ((self.cluster_key, topic.to_owned()), &mut self.reading);
        if reading.tabs.contains(&tab) {
            return;
        }
        if reading.tabs.len() >= TABS_MAX {
            let has_rows = |tab: &(ClusterKey, String)| {
                reading.parked.iter().position(|browser| browser.is_of(tab.0, &tab.1))
            };
            let (key, stale) =
                reading.tabs.iter().min_by_key(|tab| has_rows(tab)).cloned().unwrap_or(tab.clone());
            self.drop_tab(key, &stale);
        }
        self.reading.tabs.push(tab);
    }

    fn drop_tab(&mut self, key: ClusterKey, topic: &str) {
        self.reading.tabs.retain(|tab| (tab.0, tab.1.as_str()) != (key, topic));
        self.reading.parked.retain(|browser| !browser.is_of(key, topic));
        self.reading.browser.take_if(|browser| browser.is_of(key, topic));
    }

    fn drop_tabs_of_deleted_topics(&mut self) {
        let is_gone = |(key, topic): &&(ClusterKey, String)| match self
            .clusters
            .get(key)
            .and_then(|state| state.listing.last.as_ref())
        {
            Some(listing) => listing.topic(topic).is_none(),
            None if key.is_sandbox() => self.running_sandbox().is_some() && self.space(*key).is_none(),
            None => self.connection(*key).is_none(),
        };
        for (key, topic) in self.reading.tabs.iter().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.drop_tab(key, &topic);
        }
    }

    pub(super) fn close_tab(&mut self, key: ClusterKey, topic: &str) {
        self.drop_tab(key, topic);
        if key == self.cluster_key && matches!(&self.page, Page::Topic(name, _) if name == topic) {
            match self.reading.parked.last().map(|browser| (browser.cluster_key, browser.topic.clone())) {
                Some((key, topic)) => self.go(key, Page::Topic(topic, TopicTab::Messages)),
                None => self.go(key, Page::Topics),
            }
        }
    }

    pub(super) fn open_at(&mut self, topic: String, partition: i32, offset: Option<i64>) {
        let span = Span {
            start: offset.map_or(Start::Newest, Start::Offset),
            partitions: vec![partition],
            ..Span::default()
        };
        self.reading.wanted = Some((topic.clone(), Query { span, ..Query::default() }));
        self.go(self.cluster_key, Page::Topic(topic, TopicTab::Messages));
    }

    /// A tab out of view goes on searching. Its tail waits, and misses nothing.
    pub(in crate::console) fn park_browser(&mut self) {
        if let Some(mut browser) = self.reading.browser.take() {
            browser.tail_job = None;
            self.reading.parked.push(browser);
        }
    }

    /// The way to reach the cluster has changed, or it is gone.
    pub(in crate::console) fn forget_browsers(&mut self, key: ClusterKey) {
        self.reading.browser.take_if(|browser| browser.cluster_key == key);
        self.reading.parked.retain(|browser| browser.cluster_key != key);
        self.reading.schemas.take_if(|view| view.cluster_key == key);
    }

    pub(in crate::console) fn drop_deleted_rows(&mut self) {
        let Some(topic) = self.open_topic() else { return };
        let firsts = topic
            .partitions
            .iter()
            .filter_map(|partition| Some((partition.number, partition.offsets.as_ref()?.start)));
        let firsts: BTreeMap<i32, i64> = firsts.collect();
        self.reading.browser.iter_mut().for_each(|browser| browser.drop_before(&firsts));
    }
}

impl Browser {
    fn is_of(&self, key: ClusterKey, topic: &str) -> bool {
        self.cluster_key == key && self.topic == topic
    }
}
