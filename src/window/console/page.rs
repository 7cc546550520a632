//! Where in a cluster the window is.

use super::ClusterKey;

/// The ids of the sections that the console itself leads to.
pub const TOPICS: &str = "topics";
pub const HEALTH: &str = "health";
pub const MESSAGES: &str = "messages";
pub const STATS: &str = "stats";
pub const TRACE: &str = "trace";
pub const GROUP: &str = "group";
pub const SCHEMAS: &str = "schemas";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    /// The id of the section that draws it.
    pub section: &'static str,
    /// The topic, group or broker that it is about, if any.
    pub item: String,
}

impl Page {
    pub const TOPICS: Self = Self::of(TOPICS);

    /// Where a cluster opens. The sandbox opens on its topics, since it is seldom unwell.
    pub fn first_of(key: ClusterKey) -> Self {
        Self::of(if key.is_sandbox() { TOPICS } else { HEALTH })
    }

    pub const fn of(section: &'static str) -> Self {
        Self { section, item: String::new() }
    }

    pub fn about(section: &'static str, item: impl Into<String>) -> Self {
        Self { section, item: item.into() }
    }

    pub fn topic(name: impl Into<String>) -> Self {
        Self::about(MESSAGES, name)
    }

    /// A version of a subject, or without `version` its latest version.
    pub fn schema(subject: &str, version: Option<i32>) -> Self {
        Self::about(
            SCHEMAS,
            format!("{subject}/{}", version.map(|version| version.to_string()).unwrap_or_default()),
        )
    }

    /// The reverse of [`Self::schema`].
    pub fn schema_version(&self) -> Option<(&str, Option<i32>)> {
        self.item.rsplit_once('/').map(|(subject, version)| (subject, version.parse().ok()))
    }

    pub fn group(id: impl Into<String>) -> Self {
        Self::about(GROUP, id)
    }
}
