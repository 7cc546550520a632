//! The change that reverses an entry of History.

use crate::client::acls::{Acl, AddAcls, RemoveAcls};
use crate::client::change::{Change, Preview};
use crate::client::configs::{ChangeConfigs, Proposal, review_all};
use crate::client::connectors;
use crate::client::error::ClusterError;
use crate::client::groups::ResetOffsets;
use crate::client::history::{HistoryEntry, Undo};
use crate::client::kafka::Cluster;
use crate::client::moves::{Goal, StartMoves, usual_throttle};
use crate::client::quotas::{Entity, SetQuota};
use crate::client::schemas::ChangeSetting;
use crate::client::steps::Steps;
use crate::common::acls::AclRecord;
use crate::common::configs::PlanRules;
use crate::common::files::Home;

pub const UNDOABLE: &str = "You can undo changes to configs, offsets, ACLs, quotas and connectors, partition moves, and a schema registry's level and mode, but nothing that needs a secret back.";

/// Reads the cluster, and changes nothing. `plan` is the space's plan, if the cluster is the sandbox.
pub fn reversal(
    home: &Home,
    cluster: &Cluster,
    entry: &HistoryEntry,
    plan: Option<&PlanRules>,
) -> Result<Undoing, ClusterError> {
    let acls = |records: &[AclRecord]| Vec::from_iter(records.iter().map(Acl::from));
    let Undo {
        configs,
        offsets,
        added_acls,
        removed_acls,
        schema_setting,
        replicas,
        quotas,
        connector,
        lasting,
        ..
    } = &entry.undo;
    let mut steps: Vec<Box<dyn Change + Send>> = Vec::new();
    // First, since the other steps may need these permissions.
    if !removed_acls.is_empty() {
        steps.push(Box::new(AddAcls::new(acls(removed_acls))));
    }
    if let Some(record) = schema_setting {
        steps.push(Box::new(ChangeSetting::undoing(record)));
    }
    if let Some(record) = offsets {
        steps.push(Box::new(ResetOffsets(cluster.plan_restore(record)?)));
    }
    if let Some(record) = connector {
        steps.push(connectors::undoing(cluster, record)?);
    }
    for record in quotas {
        steps.push(Box::new(SetQuota::new(Entity(record.entity.clone()), record.before.clone())));
    }
    if configs.iter().any(|record| !record.is_secret) {
        let mut reviews = review_all(cluster, &Proposal::undoing(configs), plan, || true);
        reviews.iter_mut().for_each(|review| review.check_same_topic(configs));
        steps.push(Box::new(ChangeConfigs::reviewed(reviews)));
    }
    if !replicas.is_empty() {
        steps.push(Box::new(StartMoves::plan(
            home,
            cluster,
            &Goal::Given(replicas.clone()),
            usual_throttle(cluster),
        )?));
    }
    if !added_acls.is_empty() {
        steps.push(Box::new(RemoveAcls::new(acls(added_acls))));
    }
    let change: Box<dyn Change + Send> = match steps.len() {
        0 => return Err(ClusterError::refused(format!("This change cannot be undone. {UNDOABLE}"))),
        1 if lasting.is_empty() => steps.remove(0),
        _ => Box::new(Steps::new(
            "the earlier settings".to_owned(),
            steps,
            Vec::from_iter(describe_lasting(lasting)),
        )),
    };
    Ok(Undoing { entry: entry.id, change })
}

fn describe_lasting(steps: &[String]) -> Option<String> {
    const NAMED_MAX: usize = 10;
    let more = if steps.len() > NAMED_MAX { ", and more" } else { "" };
    (!steps.is_empty()).then(|| {
        format!("These steps are not undone: {}{more}.", steps[..steps.len().min(NAMED_MAX)].join(", "))
    })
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
