//! The change that reverses an entry of History.

use crate::client::acls::{Acl, AddAcls, RemoveAcls};
use crate::client::change::{Change, Preview};
use crate::client::configs::{ChangeConfigs, Proposal, review_all};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::groups::ResetOffsets;
use crate::client::history::{HistoryEntry, Undo};
use crate::client::kafka::Cluster;
use crate::client::moves::{Goal, StartMoves};
use crate::client::quotas::{Entity, SetQuota};
use crate::client::schemas::ChangeSetting;
use crate::common::acls::AclRecord;
use crate::common::configs::PlanRules;
use crate::common::files::Home;

/// Reads the cluster, and changes nothing. `plan` is the space's plan, if the cluster is the sandbox.
pub fn reversal(
    home: &Home,
    cluster: &Cluster,
    entry: &HistoryEntry,
    plan: Option<&PlanRules>,
) -> Result<Undoing, ClusterError> {
    let acls = |records: &[AclRecord]| Vec::from_iter(records.iter().map(Acl::from));
    let undo = &entry.undo;
    let change: Box<dyn Change + Send> = match undo {
        Undo { schema_setting: Some(record), .. } => Box::new(ChangeSetting::undoing(record)),
        Undo { offsets: Some(record), .. } => Box::new(ResetOffsets(cluster.plan_restore(record)?)),
        Undo { quota: Some(record), .. } => {
            Box::new(SetQuota::new(Entity(record.entity.clone()), record.before.clone()))
        }
        Undo { replicas, .. } if !replicas.is_empty() => {
            Box::new(StartMoves::plan(home, cluster, &Goal::Given(replicas.clone()), None)?)
        }
        Undo { added_acls, .. } if !added_acls.is_empty() => Box::new(RemoveAcls::new(acls(added_acls))),
        Undo { removed_acls, .. } if !removed_acls.is_empty() => Box::new(AddAcls::new(acls(removed_acls))),
        Undo { configs, .. } if undo.is_possible() => {
            let mut reviews = review_all(cluster, &Proposal::undoing(configs), plan, || true);
            reviews.iter_mut().for_each(|review| review.check_same_topic(configs));
            Box::new(ChangeConfigs::reviewed(reviews))
        }
        _ => {
            let message = "This change cannot be undone. Only config changes, offset resets, skipped messages, ACL and quota changes, partition moves and a schema registry's level and mode can be undone.";
            return Err(ClusterError::new(ErrorKind::Refused, message));
        }
    };
    Ok(Undoing { entry: entry.id, change })
}

/// A change that History lists as the undo of an entry.
pub struct Undoing {
    pub entry: uuid::Uuid,
    pub change: Box<dyn Change + Send>,
}

impl Change for Undoing {
    fn describe(&self) -> String {
        self.change.describe()
    }

    fn question(&self) -> Option<String> {
        self.change.question()
    }

    fn is_always_previewed(&self) -> bool {
        self.change.is_always_previewed()
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        self.change.preview(cluster)
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.change.prepare(cluster)
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        self.change.send(cluster)
    }

    fn undo(&self) -> Undo {
        self.change.undo()
    }

    fn undoes(&self) -> Option<uuid::Uuid> {
        Some(self.entry)
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        self.change.history_text(outcome)
    }
}
