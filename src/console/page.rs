//! Where in a cluster the window is.

use super::sandbox::SandboxPage;
use crate::cluster::Resource;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Page {
    Topics,
    Topic(String, TopicTab),
    Groups,
    Group(String),
    Brokers(BrokersTab),
    Schemas,
    Acls,
    History,
    Sandbox(SandboxPage),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TopicTab {
    Messages,
    Partitions,
    Config,
    Consumers,
}

/// Without an id, the first broker's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BrokersTab {
    Overview,
    Configs(Option<i32>),
    ClusterDefault,
    Loggers(Option<i32>),
}

impl Page {
    pub fn of_configs(resource: &Resource) -> Self {
        match resource {
            Resource::Topic(name) => Self::Topic(name.clone(), TopicTab::Config),
            Resource::Broker(id) => Self::Brokers(BrokersTab::Configs(Some(*id))),
            Resource::ClusterDefault => Self::Brokers(BrokersTab::ClusterDefault),
            Resource::Loggers(id) => Self::Brokers(BrokersTab::Loggers(Some(*id))),
        }
    }

    /// The page of the sidebar that it lies under.
    pub fn section(&self) -> Self {
        match self {
            Self::Topic(..) => Self::Topics,
            Self::Group(_) => Self::Groups,
            Self::Brokers(_) => Self::Brokers(BrokersTab::Overview),
            other => other.clone(),
        }
    }

    /// Whether they differ by a tab at most.
    pub(super) fn is_same_place(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Topic(name, _), Self::Topic(other, _)) => name == other,
            (Self::Brokers(_), Self::Brokers(_)) => true,
            _ => self == other,
        }
    }
}
