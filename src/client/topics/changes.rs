//! The changes that can be made to a topic.

use std::cmp::Ordering;

use super::requests::{CANNOT_EMPTY, NewTopic, check_all_online};
use crate::client::change::{Change, Preview, usual_history_text};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::groups::Readers;
use crate::client::kafka::{Cluster, Listing};
use crate::common::configs::ConfigMap;
use crate::common::units::count_of;

pub struct CreateTopic {
    topic: NewTopic,
    /// Succeeds without a change if a topic of this name exists.
    may_exist: bool,
    exists: bool,
    /// What the health check would say of the topic, once it has been created.
    pub risks: Vec<String>,
}

pub struct GrowTopic {
    pub name: String,
    pub total: i32,
}

pub struct EmptyTopic(pub String);

pub struct DeleteTopic(pub String);

pub const GROWTH_WARNING: &str = "Partitions cannot be removed again. Keys will map to other partitions, so a key's old and new messages may be read out of order.";

impl CreateTopic {
    pub fn new(topic: NewTopic, may_exist: bool) -> Self {
        Self { topic, may_exist, exists: false, risks: Vec::new() }
    }

    fn is_there_already(&self, cluster: &Cluster) -> bool {
        self.may_exist && cluster.locate(&self.topic.name).is_ok()
    }
}

fn describe_rewritten(configs: &ConfigMap) -> Option<String> {
    let values = Vec::from_iter(configs.iter().map(|(name, value)| format!("{name}={value}")));
    (!values.is_empty())
        .then(|| format!("The cluster stores {}, which differs from what you gave.", values.join(" and ")))
}

impl Change for CreateTopic {
    fn describe(&self) -> String {
        format!("create {}", self.topic.name)
    }

    fn question(&self) -> Option<String> {
        None
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let NewTopic { name, partitions, configs, .. } = &self.topic;
        if self.is_there_already(cluster) {
            return Ok(Preview::of_nothing(format!("{name} already exists")));
        }
        let (rewritten, risks) = cluster.create_and_compare(&self.topic, true)?;
        let warnings = describe_rewritten(&rewritten).into_iter().chain(risks).collect();
        let mut configs = configs.clone();
        configs.extend(rewritten);
        let partitions = if *partitions < 0 {
            "the default number of partitions".to_owned()
        } else {
            count_of(*partitions, "partition")
        };
        let factor =
            self.topic.replication_factor.map(|factor| format!(" and a replication factor of {factor}"));
        let summary = format!(
            "This creates {name} in {}, with {partitions}{}.",
            cluster.name(),
            factor.unwrap_or_default()
        );
        let details = configs.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Ok(Preview { details, warnings, ..Preview::new(summary) })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        // Asked afterwards too, since another program may have created the topic in between.
        self.exists = self.is_there_already(cluster);
        if !self.exists {
            match cluster.create_and_compare(&self.topic, false) {
                Ok((rewritten, risks)) => {
                    self.risks = risks;
                    let remark = describe_rewritten(&rewritten).map(|remark| format!(". {remark}"));
                    return Ok(format!("Created {}{}", self.topic.name, remark.unwrap_or_default()));
                }
                Err(error) if error.is_unsettled || !self.is_there_already(cluster) => return Err(error),
                Err(_) => self.exists = true,
            }
        }
        Ok(format!("{} already exists", self.topic.name))
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        usual_history_text(&self.describe(), outcome).filter(|_| !self.exists)
    }
}

impl Change for GrowTopic {
    fn describe(&self) -> String {
        format!("grow {} to {}", self.name, count_of(self.total, "partition"))
    }

    fn question(&self) -> Option<String> {
        Some(format!("Add partitions to {}?", self.name))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let Self { name, total } = self;
        let current = changeable_topic(cluster, name)?.topics[0].partitions.len();
        let place = format!("{name} in {}", cluster.name());
        match current.cmp(&(*total as usize)) {
            Ordering::Equal => {
                Ok(Preview::of_nothing(format!("{place} already has {}", count_of(current, "partition"))))
            }
            Ordering::Greater => Err(ClusterError::new(
                ErrorKind::Refused,
                format!(
                    "{name} has {current} partitions, and Kafka cannot remove any. Give a total above {current}."
                ),
            )),
            Ordering::Less => Ok(Preview {
                warnings: vec![GROWTH_WARNING.to_owned()],
                ..Preview::new(format!("This grows {place} from {current} to {total} partitions."))
            }),
        }
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        cluster.grow_topic(&self.name, self.total)?;
        Ok(format!("{} now has {}", self.name, count_of(self.total, "partition")))
    }
}

impl Change for EmptyTopic {
    fn describe(&self) -> String {
        format!("empty {}", self.0)
    }

    fn question(&self) -> Option<String> {
        Some(format!("Delete every message of {}?", self.0))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let listing = topic_with_figures(cluster, &self.0)?;
        if listing.topics[0].cleanup.is_some_and(|cleanup| !cleanup.policy.delete) {
            return Err(ClusterError::new(ErrorKind::Refused, CANNOT_EMPTY));
        }
        check_all_online(&listing)?;
        Ok(preview_loss(cluster, "empties", &listing))
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        cluster.empty_topic(&self.0).map(|()| format!("Emptied {}", self.0))
    }
}

impl Change for DeleteTopic {
    fn describe(&self) -> String {
        format!("delete {}", self.0)
    }

    fn question(&self) -> Option<String> {
        Some(format!("Delete {}?", self.0))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        Ok(preview_loss(cluster, "deletes", &topic_with_figures(cluster, &self.0)?))
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        cluster.delete_topic(&self.0).map(|()| format!("Deleted {}", self.0))
    }
}

fn changeable_topic(cluster: &Cluster, name: &str) -> Result<Listing, ClusterError> {
    let listing = cluster.locate(name)?;
    if listing.topics[0].is_internal {
        let message = format!("{name} is one of Kafka's internal topics, so Hubdeck does not change it.");
        return Err(ClusterError::new(ErrorKind::Refused, message));
    }
    Ok(listing)
}

fn topic_with_figures(cluster: &Cluster, name: &str) -> Result<Listing, ClusterError> {
    let mut listing = changeable_topic(cluster, name)?;
    cluster.add_figures(&mut listing, |_| true);
    Ok(listing)
}

/// What the topic holds, and which groups read it.
fn preview_loss(cluster: &Cluster, verb: &str, listing: &Listing) -> Preview {
    let (name, contents) = (&listing.topics[0].name, listing.topics[0].contents().join(", "));
    let (mut details, mut warnings, readers) =
        (Vec::new(), listing.describe_gaps(), Readers::of(cluster, name, || true));
    let lines = if readers.are_none() { &mut details } else { &mut warnings };
    lines.push(readers.to_string());
    Preview {
        details,
        warnings,
        ..Preview::new(format!("This {verb} {name} in {}: {contents}.", cluster.name()))
    }
}
