//! The form for copying a topic.

use jiff::Zoned;

use crate::client::copy::CopyRequest;
use crate::client::kafka::{Span, Topic};
use crate::client::messages::{Formats, Query, parse_time};
use crate::common::configs::check_topic_name_rules;
use crate::common::wire::partitioner::Partitioner;
use crate::window::console::{ClusterKey, Console};
use crate::window::messages::open_query;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessageRange {
    Newest,
    Between,
    Everything,
    Hits,
}

pub struct CopyForm {
    pub topic: String,
    pub source_partitions: usize,
    pub target: ClusterKey,
    pub name: String,
    pub partitions: String,
    pub replication_factor: String,
    /// Shown only if the preview found that a partitioner must be chosen.
    pub partitioner: Option<Partitioner>,
    pub range: MessageRange,
    pub count: String,
    pub from: String,
    pub until: String,
    /// The active search of the message list, if there is one.
    pub search: Option<Query>,
    /// Relative times are resolved against this time, so that the range does not move with each frame.
    pub opened_at: Zoned,
    formats: Formats,
}

impl CopyForm {
    /// The default target is the sandbox. In the sandbox, it is a new topic in the same space. No remote
    /// cluster is read or written as a target until the user chooses it.
    pub fn new(console: &Console, topic: &Topic) -> Self {
        let search = open_query(console, &topic.name).filter(Query::needs_scan);
        let is_same_cluster = console.capabilities().is_local;
        Self {
            topic: topic.name.clone(),
            source_partitions: topic.partitions.len(),
            target: if is_same_cluster { console.cluster_key } else { ClusterKey::SANDBOX },
            name: if is_same_cluster { format!("{}-copy", topic.name) } else { topic.name.clone() },
            partitions: String::new(),
            replication_factor: String::new(),
            partitioner: None,
            range: if search.is_some() { MessageRange::Hits } else { MessageRange::Newest },
            count: "1000".to_owned(),
            from: String::new(),
            until: String::new(),
            search,
            opened_at: console.now(),
            formats: console.topic_preferences(&topic.name).formats.clone(),
        }
    }

    /// Removes the `-copy` suffix when the target changes, because the name no longer collides.
    pub fn set_target(&mut self, target: ClusterKey) {
        if std::mem::replace(&mut self.target, target) != target
            && self.name == format!("{}-copy", self.topic)
        {
            self.name = self.topic.clone();
        }
    }

    pub fn checked_name(&self) -> Result<String, String> {
        check_topic_name_rules(self.name.trim()).map(|()| self.name.trim().to_owned())
    }

    pub fn checked_partitions(&self) -> Result<Option<i32>, String> {
        (!self.partitions.trim().is_empty()).then(|| positive(&self.partitions)).transpose()
    }

    pub fn checked_replication_factor(&self) -> Result<Option<i16>, String> {
        (!self.replication_factor.trim().is_empty()).then(|| positive(&self.replication_factor)).transpose()
    }

    pub fn checked_count(&self) -> Result<u64, String> {
        positive(&self.count.replace(',', ""))
    }

    pub fn checked_time(&self, text: &str) -> Result<Option<i64>, String> {
        (!text.trim().is_empty()).then(|| parse_time(text, &self.opened_at)).transpose()
    }

    pub fn request(&self) -> Result<CopyRequest, String> {
        let mut query = match self.range {
            MessageRange::Newest | MessageRange::Everything => Query::default(),
            MessageRange::Hits => self.search.clone().unwrap_or_default(),
            MessageRange::Between => {
                match (self.checked_time(&self.from)?, self.checked_time(&self.until)?) {
                    (None, None) => return Err("Enter a start time or an end time".to_owned()),
                    (from, until) => {
                        Query { span: Span { from, until, ..Default::default() }, ..Default::default() }
                    }
                }
            }
        };
        query.span.shows_uncommitted = false;
        Ok(CopyRequest {
            topic: self.topic.clone(),
            name: self.checked_name()?,
            partitions: self.checked_partitions()?,
            replication_factor: self.checked_replication_factor()?,
            partitioner: self.partitioner,
            rest: None,
            query,
            formats: self.formats.clone(),
            count: (self.range == MessageRange::Newest).then(|| self.checked_count()).transpose()?,
        })
    }
}

fn positive<T: std::str::FromStr + Default + PartialOrd>(text: &str) -> Result<T, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|number| *number > T::default())
        .ok_or_else(|| "Enter a whole number, 1 or greater".to_owned())
}
