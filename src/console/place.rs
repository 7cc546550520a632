//! The page that the window was closed on, and opens on again.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::sandbox::SandboxPage;
use super::{BrokersTab, ClusterKey, Console, Page, SpaceId, TopicTab};

/// In plain words, so that a page which this release does not know leaves the settings readable.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Place {
    /// The id of a connection or of a space.
    cluster: Uuid,
    page: String,
    /// Of the topic or group.
    name: String,
}

/// Every page that is remembered, with the word that it is stored as.
fn pages(name: &str) -> [(&'static str, Page); 15] {
    let topic = |tab: TopicTab| Page::Topic(name.to_owned(), tab);
    [
        ("topics", Page::Topics),
        ("messages", topic(TopicTab::Messages)),
        ("partitions", topic(TopicTab::Partitions)),
        ("config", topic(TopicTab::Config)),
        ("consumers", topic(TopicTab::Consumers)),
        ("groups", Page::Groups),
        ("group", Page::Group(name.to_owned())),
        ("brokers", Page::Brokers(BrokersTab::Overview)),
        ("schemas", Page::Schemas),
        ("acls", Page::Acls),
        ("history", Page::History),
        ("keys", Page::Sandbox(SandboxPage::Keys)),
        ("traffic", Page::Sandbox(SandboxPage::Traffic)),
        ("faults", Page::Sandbox(SandboxPage::Faults)),
        ("snapshots", Page::Sandbox(SandboxPage::Snapshots)),
    ]
}

impl Console {
    /// `None` in an ephemeral sandbox, of which nothing will be left.
    pub(super) fn place_to_remember(&self) -> Option<Place> {
        let (page, name) = match &self.page {
            Page::Topic(name, _) | Page::Group(name) => (self.page.clone(), name.clone()),
            other => (other.section(), String::new()),
        };
        let (word, _) = pages(&name).into_iter().find(|(_, known)| *known == page)?;
        let lasts = !self.cluster_key.is_sandbox() || !self.is_sandbox_ephemeral();
        lasts.then(|| Place { cluster: self.cluster_key.id(), page: word.to_owned(), name })
    }

    /// An id that is no connection's is taken for a space's. If the sandbox has no such space, it
    /// leads back to the default one as soon as it runs.
    pub(super) fn return_to_last_place(&mut self) {
        let Some(Place { cluster, page, name }) = self.settings.layout.place.clone() else { return };
        let key = match self.connection(ClusterKey::Saved(cluster)) {
            Some(_) => ClusterKey::Saved(cluster),
            None if self.is_sandbox_ephemeral() => return,
            None => ClusterKey::Sandbox(SpaceId(cluster)),
        };
        let page = pages(&name).into_iter().find(|(word, _)| *word == page);
        self.go(key, page.map_or(Page::Topics, |(_, page)| page));
        self.trail.clear();
        self.load_what_is_in_view();
    }
}
