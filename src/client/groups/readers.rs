//! Who reads a topic, for the preview before it is emptied or deleted.

use super::GroupType;
use super::lag::Depth;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::common::limits::GROUPS_PER_DESCRIBE_MAX;
use crate::common::units::count_of;

#[derive(Default)]
pub struct Readers {
    groups: Vec<String>,
    /// A sentence for each reason why the list may be incomplete.
    caveats: Vec<String>,
}

impl Readers {
    /// Checks every group, until `should_continue` returns false.
    pub fn of(cluster: &Cluster, topic: &str, should_continue: impl Fn() -> bool) -> Self {
        let mut readers = Self::default();
        let list = match cluster.list_groups() {
            Ok(list) => list,
            Err(error) => {
                return Self { caveats: vec![format!("The groups could not be listed. {error}")], ..readers };
            }
        };
        let (mut rebalancing, mut failed, mut reason) = (Vec::new(), Vec::new(), None::<ClusterError>);
        let chunks = list.groups.chunks(GROUPS_PER_DESCRIBE_MAX).take_while(|_| should_continue());
        for (id, group) in chunks.flat_map(|chunk| cluster.describe_groups(chunk, Depth::Offsets)) {
            match group {
                Ok(group) if group.reads(topic) => readers.groups.push(match group.group_type {
                    GroupType::Share | GroupType::Streams => {
                        format!("{id} ({} group)", group.group_type.name())
                    }
                    _ => id,
                }),
                Ok(group) => rebalancing.extend(group.hides_subscriptions().then_some(id)),
                Err(error) if error.kind == ErrorKind::Missing => {}
                Err(error) => {
                    failed.push(id);
                    reason = Some(error);
                }
            }
        }
        for ids in [&mut readers.groups, &mut rebalancing, &mut failed] {
            ids.sort();
        }
        readers.caveats.extend(list.gap.as_ref().map(ToString::to_string));
        readers.caveats.extend(reason.map(|reason| format!("Could not check {}. {reason}", named(&failed))));
        if !rebalancing.is_empty() {
            readers
                .caveats
                .push(format!("Could not check {}. A rebalance is under way.", named(&rebalancing)));
        }
        readers.caveats.extend(list.visibility_note().map(str::to_owned));
        readers
    }

    pub fn are_none(&self) -> bool {
        self.groups.is_empty() && self.caveats.is_empty()
    }
}

/// Such as "2 groups: billing, shipping".
fn named(groups: &[String]) -> String {
    const NAMED_MAX: usize = 5;
    let more = if groups.len() > NAMED_MAX { " and more" } else { "" };
    format!("{}: {}{more}", count_of(groups.len(), "group"), groups[..groups.len().min(NAMED_MAX)].join(", "))
}

impl std::fmt::Display for Readers {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (known, caveats) = (named(&self.groups), self.caveats.join(" "));
        match (self.groups.is_empty(), caveats.is_empty()) {
            (true, true) => write!(formatter, "No group reads it."),
            (true, false) => write!(formatter, "It is not known whether a group reads it. {caveats}"),
            (false, true) => write!(formatter, "Read by {known}."),
            (false, false) => write!(formatter, "Read by {known}. There may be others. {caveats}"),
        }
    }
}
