//! The form for copying a topic.

use jiff::Zoned;

use super::copy::CopyRequest;
use crate::configs::check_topic_name_rules;
use crate::console::browser::{Formats, Partitioner, Query, Span};
use crate::console::forms::position::parse_time;
use crate::console::{ClusterKey, Console, Topic};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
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
    /// Offered only once a preview has asked for it.
    pub partitioner: Option<Partitioner>,
    pub extent: Extent,
    pub count: String,
    pub from: String,
    pub until: String,
    /// What the message list was searching for, if it was.
    pub search: Option<Query>,
    /// Relative times count from here, or each frame would mean another range.
    pub opened_at: Zoned,
    formats: Formats,
}

impl CopyForm {
    /// From a cluster it goes to the sandbox. From there it starts out as a twin beside the original,
    /// so that no cluster is read or written before the person has picked it.
    pub fn new(console: &Console, topic: &Topic) -> Self {
        let open = console.reading.browser.as_ref().filter(|browser| browser.topic == topic.name);
        let search = open.map(|browser| browser.query.clone()).filter(Query::needs_scan);
        let is_twin = console.cluster_key.is_sandbox();
        Self {
            topic: topic.name.clone(),
            source_partitions: topic.partitions.len(),
            target: if is_twin { console.cluster_key } else { ClusterKey::SANDBOX },
            name: if is_twin { format!("{}-copy", topic.name) } else { topic.name.clone() },
            partitions: String::new(),
            replication_factor: String::new(),
            partitioner: None,
            extent: if search.is_some() { Extent::Hits } else { Extent::Newest },
            count: "1000".to_owned(),
            from: String::new(),
            until: String::new(),
            search,
            opened_at: console.now(),
            formats: console.topic_preferences(&topic.name).formats.clone(),
        }
    }

    /// A name that was only there to tell the twin apart goes with the twin.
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
        let mut query = match self.extent {
            Extent::Newest | Extent::Everything => Query::default(),
            Extent::Hits => self.search.clone().unwrap_or_default(),
            Extent::Between => match (self.checked_time(&self.from)?, self.checked_time(&self.until)?) {
                (None, None) => return Err("Give a time".to_owned()),
                (from, until) => {
                    Query { span: Span { from, until, ..Default::default() }, ..Default::default() }
                }
            },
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
            count: (self.extent == Extent::Newest).then(|| self.checked_count()).transpose()?,
        })
    }
}

fn positive<T: std::str::FromStr + Default + PartialOrd>(text: &str) -> Result<T, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|number| *number > T::default())
        .ok_or_else(|| "Give a whole number from 1".to_owned())
}
