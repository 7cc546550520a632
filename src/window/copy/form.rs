//! The form for copying topics.

use std::collections::BTreeSet;

use jiff::Zoned;

use crate::client::connection::{fits_topic_patterns, topic_patterns};
use crate::client::copy::CopyRequest;
use crate::client::kafka::{Span, Start, Topic};
use crate::client::masking::Masking;
use crate::client::messages::{Query, parse_time};
use crate::common::configs::check_topic_name_rules;
use crate::common::wire::partitioner::Partitioner;
use crate::window::console::{ClusterKey, Console};
use crate::window::masking::MaskChoice;
use crate::window::messages::open_query;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessageRange {
    Newest,
    Between,
    Everything,
    /// What the topic's tab shows.
    Shown,
}

pub struct CopyForm {
    pub topic: String,
    /// Names or patterns of further topics to copy.
    pub others: String,
    pub source_partitions: usize,
    pub target: ClusterKey,
    pub name: String,
    /// With several topics, it is added to each name.
    pub suffix: String,
    pub partitions: String,
    pub replication_factor: String,
    /// Shown only if the preview found that a partitioner must be chosen.
    pub partitioner: Option<Partitioner>,
    pub range: MessageRange,
    pub count: String,
    pub from: String,
    pub until: String,
    /// The range and the search of the topic's tab, unless it shows all of the topic.
    pub shown: Option<Query>,
    /// Relative times are resolved against this time, so that the range does not move with each frame.
    pub opened_at: Zoned,
    pub masking: MaskChoice,
}

impl CopyForm {
    /// The default target is the sandbox. In the sandbox, it is a new topic in the same space. No remote
    /// cluster is read or written as a target until the user chooses it.
    pub fn new(console: &Console, topic: &Topic) -> Self {
        let shown =
            open_query(console, &topic.name).filter(|query| query.needs_scan() || !query.is_of_whole_topic());
        let is_same_cluster = console.capabilities().is_local;
        Self {
            topic: topic.name.clone(),
            others: String::new(),
            suffix: if is_same_cluster { "-copy" } else { "" }.to_owned(),
            source_partitions: topic.partitions.len(),
            target: if is_same_cluster { console.cluster_key } else { ClusterKey::SANDBOX },
            name: if is_same_cluster { format!("{}-copy", topic.name) } else { topic.name.clone() },
            partitions: String::new(),
            replication_factor: String::new(),
            partitioner: None,
            range: if shown.is_some() { MessageRange::Shown } else { MessageRange::Newest },
            count: "1000".to_owned(),
            from: String::new(),
            until: String::new(),
            shown,
            opened_at: console.now(),
            masking: MaskChoice::new(console),
        }
    }

    /// Removes the `-copy` suffix when the target changes, because the name no longer collides.
    pub fn set_target(&mut self, target: ClusterKey) {
        if std::mem::replace(&mut self.target, target) == target {
            return;
        }
        if self.name == format!("{}-copy", self.topic) {
            self.name = self.topic.clone();
        }
        if self.suffix == "-copy" {
            self.suffix.clear();
        }
    }

    /// The dialog's own topic comes first.
    pub fn checked_topics(&self, console: &Console) -> Result<Vec<String>, String> {
        let listed = console.listing().into_iter().flat_map(|listing| &listing.topics);
        let matching = |pattern: &str| {
            // A pattern does not take in Kafka's own topics.
            let fits = |topic: &&Topic| {
                topic.name == pattern || !topic.is_internal && fits_topic_patterns(pattern, &topic.name)
            };
            Vec::from_iter(listed.clone().filter(fits).map(|topic| topic.name.clone()))
        };
        let mut topics = BTreeSet::new();
        for pattern in topic_patterns(&self.others).filter(|pattern| !pattern.starts_with('!')) {
            let found = Some(matching(pattern)).filter(|found| !found.is_empty());
            topics.extend(found.ok_or_else(|| format!("No topic matches {pattern}"))?);
        }
        topics.retain(|topic| *topic != self.topic && fits_topic_patterns(&self.others, topic));
        Ok([self.topic.clone()].into_iter().chain(topics).collect())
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

    /// The requests have no key for pseudonyms yet.
    pub fn requests(&self, console: &Console) -> Result<Vec<CopyRequest>, String> {
        let (topics, first) = (self.checked_topics(console)?, self.request()?);
        let complete = |topic: &String| {
            let name = if topics.len() == 1 {
                self.checked_name()?
            } else {
                format!("{topic}{}", self.suffix.trim())
            };
            let formats = console.topic_preferences(topic).formats.clone();
            let mut request = CopyRequest { topic: topic.clone(), name, formats, ..first.clone() };
            // Partitions and offsets mean nothing in another topic.
            if *topic != self.topic {
                let span = &mut request.query.span;
                span.partitions.clear();
                span.start = if matches!(span.start, Start::Offset(_)) { Start::Oldest } else { span.start };
            }
            Ok(request)
        };
        topics.iter().map(complete).collect()
    }

    fn request(&self) -> Result<CopyRequest, String> {
        let mut query = match self.range {
            MessageRange::Newest | MessageRange::Everything => Query::default(),
            MessageRange::Shown => self.shown.clone().unwrap_or_default(),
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
            name: String::new(),
            partitions: self.checked_partitions()?,
            replication_factor: self.checked_replication_factor()?,
            partitioner: self.partitioner,
            masking: Masking { rules: self.masking.checked_rules()?, key: None },
            query,
            formats: Default::default(),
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
