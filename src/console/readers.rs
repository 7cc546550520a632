//! Who reads a topic, for the preview before it is emptied or deleted.

use crate::cluster::{Cluster, ClusterError, Depth, GroupType, Trouble};
use crate::configs::units::count_of;
use crate::limits::GROUPS_PER_DESCRIBE_MAX;

#[derive(Default)]
pub struct Readers {
    groups: Vec<String>,
    /// A sentence for each reason why there may be more.
    doubts: Vec<String>,
}

impl Readers {
    /// Looks at every group, for as long as `goes_on` says.
    pub fn of(cluster: &Cluster, topic: &str, goes_on: impl Fn() -> bool) -> Self {
        let mut readers = Self::default();
        let list = match cluster.list_groups() {
            Ok(list) => list,
            Err(error) => {
                return Self { doubts: vec![format!("The groups could not be listed. {error}")], ..readers };
            }
        };
        let (mut rebalancing, mut failed, mut reason) = (Vec::new(), Vec::new(), None::<ClusterError>);
        let shares = list.groups.chunks(GROUPS_PER_DESCRIBE_MAX).take_while(|_| goes_on());
        for (id, group) in shares.flat_map(|share| cluster.describe_groups(share, Depth::Offsets)) {
            match group {
                Ok(group) if group.reads(topic) => readers.groups.push(match group.group_type {
                    GroupType::Share | GroupType::Streams => {
                        format!("{id} ({} group)", group.group_type.name())
                    }
                    _ => id,
                }),
                Ok(group) => rebalancing.extend(group.hides_subscriptions().then_some(id)),
                Err(error) if error.trouble == Trouble::Missing => {}
                Err(error) => {
                    failed.push(id);
                    reason = Some(error);
                }
            }
        }
        for ids in [&mut readers.groups, &mut rebalancing, &mut failed] {
            ids.sort();
        }
        readers.doubts.extend(list.gap.as_ref().map(ToString::to_string));
        readers.doubts.extend(reason.map(|reason| format!("Could not check {}. {reason}", named(&failed))));
        if !rebalancing.is_empty() {
            readers
                .doubts
                .push(format!("Could not check {}. A rebalance is under way.", named(&rebalancing)));
        }
        readers.doubts.extend(list.visibility_note().map(str::to_owned));
        readers
    }

    pub fn are_none(&self) -> bool {
        self.groups.is_empty() && self.doubts.is_empty()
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
        let (known, doubts) = (named(&self.groups), self.doubts.join(" "));
        match (self.groups.is_empty(), doubts.is_empty()) {
            (true, true) => write!(formatter, "No group reads it."),
            (true, false) => write!(formatter, "It is not known whether a group reads it. {doubts}"),
            (false, true) => write!(formatter, "Read by {known}."),
            (false, false) => write!(formatter, "Read by {known}. There may be others. {doubts}"),
        }
    }
}
