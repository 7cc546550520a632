//! Finding the topics that use a subject. A subject that is named after a record type names no topic, so
//! only the messages can tell.

use std::collections::{BTreeSet, HashMap};

use super::read_records;
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Gaps, IsCancelled, Span};
use crate::client::payload::{Framed, SchemaId, Side};
use crate::common::limits::{REGISTRY_REQUESTS_AT_ONCE, SCHEMA_SEARCH_RECORDS};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::units::count_of;

pub struct TopicSearch {
    pub topics: Vec<String>,
    searched: usize,
    /// How many topics could not be read, wholly or in part.
    failed: usize,
}

impl TopicSearch {
    pub fn describe(&self) -> String {
        let searched = format!(
            "Searched the last {SCHEMA_SEARCH_RECORDS} messages of {}",
            count_of(self.searched, "topic")
        );
        if self.failed == 0 { searched } else { format!("{searched}; {} could not be read", self.failed) }
    }
}

/// The schemas that the topic's newest messages name, and whether all of those messages were read.
fn newest_ids(cluster: &Cluster, topic: &str, is_cancelled: IsCancelled<'_>) -> (BTreeSet<SchemaId>, bool) {
    let (mut ids, mut count, mut gaps) = (BTreeSet::new(), 0, Gaps::default());
    let read = cluster.cursor(topic, &Span::default(), is_cancelled).and_then(|cursor| {
        read_records(cluster, &cursor.unmasked(), SCHEMA_SEARCH_RECORDS, &mut gaps, is_cancelled, |record| {
            for side in [Side::Key, Side::Value] {
                // Many 8-byte integers begin like a schema id.
                let may_be_number = side.of(&record.borrowed()).is_some_and(|bytes| bytes.len() == 8);
                let framed = Framed::in_record(side, &record.borrowed());
                ids.extend(
                    framed.filter(|framed| framed.is_in_headers() || !may_be_number).map(|framed| framed.id),
                );
            }
            count += 1;
            Ok(count < SCHEMA_SEARCH_RECORDS)
        })
    });
    (ids, read.is_ok() && gaps.is_empty())
}

pub fn find_topics(
    cluster: &Cluster,
    subject: &str,
    is_cancelled: IsCancelled<'_>,
) -> Result<TopicSearch, ClusterError> {
    let (registry, listing) = (cluster.require_registry()?, cluster.list()?);
    let names =
        Vec::from_iter(listing.topics.iter().filter(|topic| !topic.is_internal).map(|topic| &topic.name));
    let read = |name: &&String| {
        if is_cancelled() { Default::default() } else { newest_ids(cluster, name, is_cancelled) }
    };
    let found = map_on_threads(&names, Threads::UpTo(REGISTRY_REQUESTS_AT_ONCE), read);
    let failed = found.iter().filter(|(_, is_whole)| !is_whole).count();
    let (mut search, mut is_of_subject) =
        (TopicSearch { topics: Vec::new(), searched: names.len(), failed }, HashMap::new());
    for (name, (ids, _)) in names.into_iter().zip(found) {
        for id in ids {
            let is_used = match is_of_subject.get(&id) {
                Some(is_used) => *is_used,
                None => registry.subjects_with(id, subject)?.iter().any(|known| known == subject),
            };
            is_of_subject.insert(id, is_used);
            if is_used {
                search.topics.push(name.clone());
                break;
            }
        }
    }
    Ok(search)
}
