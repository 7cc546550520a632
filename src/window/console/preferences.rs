//! What the browser remembers between runs.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use serde::{Deserialize, Serialize};

use super::{ClusterKey, Console};
use crate::client::messages::{Formats, Property, Search, format_time};
use crate::client::payload::Format;
use crate::common::limits::RECENT_SEARCHES_MAX;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BrowserSettings {
    /// An IANA name. Blank is the system's.
    pub time_zone: String,
    /// Newest first. Searches can contain customer data, so they are not saved when the window closes.
    #[serde(skip_serializing)]
    pub recent: Vec<Search>,
    pub saved: Vec<SavedSearch>,
    /// By cluster and topic.
    topics: BTreeMap<String, TopicPreferences>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedSearch {
    pub name: String,
    pub search: Search,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TopicPreferences {
    pub formats: Formats,
    pub columns: Vec<Property>,
}

#[derive(Clone)]
pub enum Preference {
    TimeZone(String),
    RecordSearch(Search),
    ClearRecentSearches,
    SaveSearch(SavedSearch),
    ForgetSearch(String),
    /// This and the following preferences apply to the open topic.
    Formats(Formats),
    Pin(Property),
    Unpin(Property),
}

impl BrowserSettings {
    fn apply(&mut self, preference: Preference, topic: &str) {
        let of_topic = self.topics.entry(topic.to_owned()).or_default();
        match preference {
            Preference::TimeZone(name) => self.time_zone = name,
            Preference::RecordSearch(search) => {
                self.recent.retain(|known| *known != search);
                self.recent.insert(0, search);
                self.recent.truncate(RECENT_SEARCHES_MAX);
            }
            Preference::ClearRecentSearches => self.recent.clear(),
            Preference::SaveSearch(saved) => {
                self.saved.retain(|known| known.name != saved.name);
                self.saved.push(saved);
                self.saved.sort_by_key(|known| known.name.to_lowercase());
            }
            Preference::ForgetSearch(name) => self.saved.retain(|known| known.name != name),
            Preference::Formats(formats) => of_topic.formats = formats,
            Preference::Pin(column) if !of_topic.columns.contains(&column) => of_topic.columns.push(column),
            Preference::Pin(_) => {}
            Preference::Unpin(column) => of_topic.columns.retain(|known| *known != column),
        }
        self.topics.retain(|_, known| *known != TopicPreferences::default());
    }
}

impl Console {
    fn preferences_key(&self, cluster_key: ClusterKey, topic: &str) -> String {
        match cluster_key {
            ClusterKey::Saved(id) => format!("{id}/{topic}"),
            key => format!("sandbox/{}/{topic}", self.space(key).map_or("", |space| &space.name)),
        }
    }

    pub fn topic_preferences(&self, topic: &str) -> &TopicPreferences {
        static NONE: TopicPreferences = TopicPreferences {
            formats: Formats { key: Format::Auto, value: Format::Auto },
            columns: Vec::new(),
        };
        self.settings.browser.topics.get(&self.preferences_key(self.cluster_key, topic)).unwrap_or(&NONE)
    }

    /// For a cluster that need not be in view.
    pub fn formats_on(&self, cluster_key: ClusterKey, topic: &str) -> Formats {
        let preferences = self.settings.browser.topics.get(&self.preferences_key(cluster_key, topic));
        preferences.map(|preferences| preferences.formats.clone()).unwrap_or_default()
    }

    pub fn set_preference(&mut self, preference: Preference) {
        let topic = self.preferences_key(self.cluster_key, self.topic_in_view().unwrap_or_default());
        self.change_settings(move |settings| settings.browser.apply(preference.clone(), &topic));
    }

    /// The current time, in the time zone that the user has chosen.
    pub fn now(&self) -> Zoned {
        let chosen = Some(&self.settings.browser.time_zone).filter(|name| !name.is_empty());
        Timestamp::now()
            .to_zoned(chosen.and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system))
    }

    /// `pattern` is for strftime.
    pub fn format_time_as(&self, timestamp_ms: i64, pattern: &str) -> String {
        format_time(Some(timestamp_ms), self.now().time_zone(), pattern)
    }

    /// Formats a time to the second, with its time zone.
    pub fn format_time(&self, timestamp_ms: i64) -> String {
        self.format_time_as(timestamp_ms, "%Y-%m-%d %H:%M:%S %Z")
    }
}
