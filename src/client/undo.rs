//! The change that reverses an entry of History.

use crate::client::acls::{Acl, AddAcls, RemoveAcls};
use crate::client::change::Change;
use crate::client::configs::{ChangeConfigs, Proposal, review_all};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::groups::ResetOffsets;
use crate::client::history::{AclRecord, Undo};
use crate::client::kafka::Cluster;
use crate::client::schemas::ChangeSetting;
use crate::common::configs::PlanRules;

/// Reads the cluster, and changes nothing. `plan` is the space's plan, if the cluster is the sandbox.
pub fn reversal(
    cluster: &Cluster,
    undo: &Undo,
    plan: Option<&PlanRules>,
) -> Result<Box<dyn Change + Send>, ClusterError> {
    let acls = |records: &[AclRecord]| Vec::from_iter(records.iter().map(Acl::from));
    Ok(match undo {
        Undo { schema_setting: Some(record), .. } => Box::new(ChangeSetting::undoing(record)),
        Undo { offsets: Some(record), .. } => Box::new(ResetOffsets(cluster.plan_restore(record)?)),
        Undo { added_acls, .. } if !added_acls.is_empty() => Box::new(RemoveAcls::new(acls(added_acls))),
        Undo { removed_acls, .. } if !removed_acls.is_empty() => Box::new(AddAcls::new(acls(removed_acls))),
        Undo { configs, .. } if undo.is_possible() => {
            let mut reviews = review_all(cluster, &Proposal::undoing(configs), plan, || true);
            reviews.iter_mut().for_each(|review| review.check_same_topic(configs));
            Box::new(ChangeConfigs::reviewed(reviews))
        }
        _ => {
            let message = "This change cannot be undone. Only config changes, offset resets, ACL changes and a schema registry's level and mode can be undone.";
            return Err(ClusterError::new(ErrorKind::Refused, message));
        }
    })
}
