//! Adding and removing ACLs.

use super::access::Consequences;
use crate::client::change::{Change, Preview, usual_history_text};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::Undo;
use crate::client::kafka::Cluster;
use crate::common::acls::{Acl, AclRecord};
use crate::common::units::count_of;

const DENY_WARNING: &str = "A Deny wins over every Allow, and takes effect at once.";
const REMOVAL_WARNING: &str = "This takes effect at once, also for clients that are connected.";

/// ACLs that exist already are left out, so that undoing the change does not remove them.
pub struct AddAcls(Vec<Acl>);

pub struct RemoveAcls {
    acls: Vec<Acl>,
    /// How many were removed before a failure.
    removed: Option<usize>,
    /// An earlier step adds these, so the preview counts on them.
    added: Vec<Acl>,
}

impl AddAcls {
    pub fn new(acls: Vec<Acl>) -> Self {
        Self(acls)
    }
}

impl RemoveAcls {
    pub fn new(acls: Vec<Acl>) -> Self {
        Self { acls, removed: None, added: Vec::new() }
    }

    pub fn after_adding(self, added: Vec<Acl>) -> Self {
        Self { added, ..self }
    }
}

/// Splits `acls` into the ACLs that the cluster has and the ACLs that it lacks.
fn split_by_presence(cluster: &Cluster, acls: &[Acl]) -> Result<(Vec<Acl>, Vec<Acl>), ClusterError> {
    let existing = cluster.list_acls()?;
    Ok(acls.iter().cloned().partition(|acl| existing.binary_search(acl).is_ok()))
}

fn lines(acls: &[Acl]) -> Vec<String> {
    acls.iter().map(ToString::to_string).collect()
}

/// Such as "2 ACLs: allow …; allow …".
fn count_and_list(acls: &[Acl]) -> String {
    format!("{}: {}", count_of(acls.len(), "ACL"), lines(acls).join("; "))
}

impl Change for AddAcls {
    fn describe(&self) -> String {
        format!("add {}", count_and_list(&self.0))
    }

    fn question(&self) -> Option<String> {
        Some("Add these ACLs?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let before = cluster.list_acls()?;
        let new = Vec::from_iter(self.0.iter().filter(|acl| before.binary_search(acl).is_err()).cloned());
        if new.is_empty() {
            return Ok(Preview::of_nothing(format!("{} has these ACLs already", cluster.name())));
        }
        let Consequences { mut warnings, may_lock_out } =
            Consequences::of(cluster, &before, &[&before[..], &new].concat(), &new);
        warnings.extend(new.iter().any(|acl| !acl.is_allowed).then(|| DENY_WARNING.to_owned()));
        Ok(Preview {
            details: lines(&new),
            warnings,
            needs_typed_name: may_lock_out,
            ..Preview::new(format!("This adds {} to {}:", count_of(new.len(), "ACL"), cluster.name()))
        })
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        (_, self.0) = split_by_presence(cluster, &self.0)?;
        Ok(())
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        if self.0.is_empty() {
            return Ok(format!("{} has these ACLs already", cluster.name()));
        }
        cluster.add_acls(&self.0).map(|()| format!("Added {}", count_and_list(&self.0)))
    }

    fn undo(&self) -> Undo {
        Undo { added_acls: self.0.iter().map(AclRecord::from).collect(), ..Undo::default() }
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        usual_history_text(&self.describe(), outcome).filter(|_| !self.0.is_empty())
    }
}

impl RemoveAcls {
    fn existing(&self, cluster: &Cluster) -> Result<Vec<Acl>, ClusterError> {
        let (existing, _) = split_by_presence(cluster, &self.acls)?;
        if existing.is_empty() {
            let message = format!("{} has no such ACL: {}.", cluster.name(), lines(&self.acls).join("; "));
            return Err(ClusterError::new(ErrorKind::Missing, message));
        }
        Ok(existing)
    }
}

impl Change for RemoveAcls {
    fn describe(&self) -> String {
        format!("remove {}", count_and_list(&self.acls))
    }

    fn question(&self) -> Option<String> {
        Some("Remove these ACLs?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let existing = self.existing(cluster)?;
        let before = [cluster.list_acls()?, self.added.clone()].concat();
        let after = Vec::from_iter(before.iter().filter(|acl| !existing.contains(acl)).cloned());
        let Consequences { mut warnings, may_lock_out } =
            Consequences::of(cluster, &before, &after, &existing);
        warnings.push(REMOVAL_WARNING.to_owned());
        Ok(Preview {
            details: lines(&existing),
            warnings,
            needs_typed_name: may_lock_out,
            ..Preview::new(format!(
                "This removes {} from {}:",
                count_of(existing.len(), "ACL"),
                cluster.name()
            ))
        })
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.acls = self.existing(cluster)?;
        Ok(())
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        for (done, acl) in self.acls.iter().enumerate() {
            if let Err(mut error) = cluster.remove_acl(acl) {
                // An ACL whose removal was not confirmed counts as removed, since adding it again does no harm.
                self.removed = Some(done + usize::from(error.is_unsettled));
                if done > 0 {
                    error.message = format!("Only {done} of {} ACLs were removed. {error}", self.acls.len());
                }
                return Err(error);
            }
        }
        Ok(format!("Removed {}", count_and_list(&self.acls)))
    }

    fn undo(&self) -> Undo {
        let removed = &self.acls[..self.removed.unwrap_or(self.acls.len())];
        Undo { removed_acls: removed.iter().map(AclRecord::from).collect(), ..Undo::default() }
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        let removed_part = self.removed.filter(|count| *count > 0);
        usual_history_text(&self.describe(), outcome)
            .or_else(|| removed_part.map(|count| format!("Removed {}", count_and_list(&self.acls[..count]))))
    }
}
