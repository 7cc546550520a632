//! Keeping the list of groups fresh, and the details of those in view.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::GroupsSection;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::groups::{Depth, Group, GroupList, ListedGroup, StuckWatch};
use crate::client::kafka::Cluster;
use crate::common::limits::{GROUPS_PER_DESCRIBE_MAX, LISTING_INTERVAL, SAMPLE_INTERVAL, SCROLL_SETTLE};
use crate::window::console::{ClusterKey, Console, Feed, Pace, Remote, Rows, Visit, is_retriable};

#[derive(Clone, Default)]
pub struct GroupDetails {
    /// Details of the groups that have been in view.
    pub groups: HashMap<String, Remote<Arc<Group>>>,
    /// While all groups are being scanned, how many are done.
    pub scanned: Option<usize>,
    stuck: StuckWatch,
    /// The visit during which the groups were fetched.
    visit: Visit,
}

impl GroupDetails {
    pub fn group(&self, id: &str) -> Option<&Group> {
        self.groups.get(id)?.last.as_deref()
    }

    /// Groups count as loading if they were measured on another visit, or if `is_out_of_view` says so.
    fn mark_old(&mut self, visit: Visit, is_out_of_view: impl Fn(&str) -> bool) {
        let is_new_visit = std::mem::replace(&mut self.visit, visit) != visit;
        for (id, group) in &mut self.groups {
            group.is_loading |= is_new_visit || is_out_of_view(id);
        }
    }

    fn take_group(&mut self, id: String, mut outcome: Result<Group, ClusterError>) {
        match &mut outcome {
            Ok(group) => self.stuck.observe(group, Instant::now()),
            Err(error) if error.kind == ErrorKind::Missing => self.stuck.forget(&id),
            Err(_) => {}
        }
        let known = self.groups.entry(id).or_default();
        known.last.take_if(|_| outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Missing));
        known.set_outcome(outcome.map(Arc::new));
    }
}

fn pace(console: &Console) -> Pace {
    // Poll a local cluster faster, because users watch their own program's group join and leave.
    Pace::Every(if console.capabilities().is_local { SAMPLE_INTERVAL } else { LISTING_INTERVAL })
}

pub fn watch_group_list(console: &Console) -> Arc<Remote<Arc<GroupList>>> {
    console
        .section::<GroupsSection>()
        .list
        .fetch(console, (), pace(console), |cluster| cluster.list_groups().map(Arc::new))
}

/// The groups of a cluster as they were last listed.
pub fn known_groups(console: &Console, key: ClusterKey) -> Option<Arc<GroupList>> {
    console.section::<GroupsSection>().list.last(console, key).last.clone()
}

pub fn known_details(console: &Console) -> Arc<GroupDetails> {
    console.section::<GroupsSection>().details.last(console, console.cluster_key)
}

/// Measures the rows of the group list that are in view.
pub fn watch_rows(console: &Console, list: &Arc<GroupList>, rows: &Rows) {
    console.section::<GroupsSection>().details.watch(
        console,
        (console.visit(), rows),
        pace(console),
        |details| {
            details.mark_old(console.visit(), |id| !rows.has(id, list.groups.len()));
            details.scanned = (*rows == Rows::All).then_some(0);
            let (mut known, rows) = (Some(list.clone()), rows.clone());
            move |cluster: &Cluster, feed: &Feed<'_, GroupDetails>| {
                std::thread::sleep(SCROLL_SETTLE);
                let shows_progress = known.is_some() && rows == Rows::All;
                if let Some(list) = known.take().or_else(|| cluster.list_groups().ok().map(Arc::new)) {
                    let shown = list.groups.iter().filter(|group| rows.has(&group.id, list.groups.len()));
                    scan(cluster, &Vec::from_iter(shown.cloned()), None, shows_progress, feed);
                }
                true
            }
        },
    );
}

/// Measures the groups that read a topic.
pub fn watch_consumers(console: &Console, topic: &str) -> Arc<GroupDetails> {
    console.section::<GroupsSection>().details.watch(console, console.visit(), pace(console), |details| {
        details.mark_old(console.visit(), |_| true);
        details.scanned = Some(0);
        let (topic, mut is_first) = (topic.to_owned(), true);
        move |cluster: &Cluster, feed: &Feed<'_, GroupDetails>| {
            let list = cluster.list_groups();
            list.map(|list| scan(cluster, &list.groups, Some(&topic), std::mem::take(&mut is_first), feed))
                .err()
                .is_none_or(|error| is_retriable(&error))
        }
    })
}

pub fn watch_group(console: &Console, id: &str) -> Arc<GroupDetails> {
    console.section::<GroupsSection>().details.watch(
        console,
        console.visit(),
        Pace::Every(SAMPLE_INTERVAL),
        |details| {
            details.mark_old(console.visit(), |_| true);
            let id = id.to_owned();
            move |cluster: &Cluster, feed: &Feed<'_, GroupDetails>| {
                let outcome = cluster.describe_group(&id, Depth::Times);
                let should_continue = outcome.as_ref().err().is_none_or(is_retriable);
                feed.update(|details| details.take_group(id.clone(), outcome));
                should_continue
            }
        },
    )
}

/// Describes the groups in batches. With a `topic`, only the groups that read it are described in full.
fn scan(
    client: &Cluster,
    groups: &[ListedGroup],
    topic: Option<&str>,
    shows_progress: bool,
    feed: &Feed<'_, GroupDetails>,
) {
    let mut done = 0;
    for batch in groups.chunks(GROUPS_PER_DESCRIBE_MAX).take_while(|_| !feed.is_stopped()) {
        let mut described =
            client.describe_groups(batch, if topic.is_some() { Depth::Offsets } else { Depth::Markers });
        let reads_topic = |listed: &&ListedGroup| {
            let is_reader = |group: &Group| topic.is_some_and(|topic| group.may_read(topic));
            described.iter().any(|(id, group)| *id == listed.id && group.as_ref().is_ok_and(is_reader))
        };
        let readers: Vec<ListedGroup> = batch.iter().filter(reads_topic).cloned().collect();
        // The other groups were not described in full, so keep their cached details unless those mention the
        // topic.
        let others: Vec<String> = described
            .extract_if(.., |(_, group)| topic.is_some() && group.is_ok())
            .map(|(id, _)| id)
            .collect();
        described.extend(client.describe_groups(&readers, Depth::Times));
        let topic = topic.unwrap_or_default().to_owned();
        done += batch.len();
        feed.update(|details| {
            for id in others {
                let known = details.groups.get(&id);
                if known.is_some_and(|known| known.last.as_ref().is_none_or(|group| group.may_read(&topic))) {
                    details.groups.remove(&id);
                }
            }
            for (id, outcome) in described {
                details.take_group(id, outcome);
            }
            details.scanned = shows_progress.then_some(done);
        });
    }
    feed.update(|details| details.scanned = None);
}
