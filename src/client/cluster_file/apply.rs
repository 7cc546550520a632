//! The steps that make a cluster match a file.

use std::collections::{BTreeMap, BTreeSet};

use super::{ClusterFile, is_same_value};
use crate::client::acls::{Acl, AclForm, AddAcls, RemoveAcls};
use crate::client::change::{Change, Preview};
use crate::client::configs::{ChangeConfigs, ConfigDraft, Edit, Proposal, review_all};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::Undo;
use crate::client::kafka::{Cluster, MIN_IN_SYNC, Resource, Retry};
use crate::client::moves::{Goal, StartMoves};
use crate::client::quotas::{Quotas, SetQuota};
use crate::client::steps::Steps;
use crate::client::topics::{CreateTopic, DeleteTopic, GrowTopic, NewTopic};
use crate::common::configs::{CLEANUP_POLICY, ConfigMap, PlanRules};
use crate::common::control::topics_file::SeedTopic;
use crate::common::files::Home;
use crate::common::limits::TOPIC_CHANGE_WAIT;
use crate::common::units::{count_of, some_of};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct ApplyOptions {
    /// Delete what the file does not have, of the parts that it does have.
    pub prunes: bool,
    pub throttle: Option<u64>,
    /// The space's plan, if the cluster is the sandbox.
    pub plan: Option<PlanRules>,
}

struct Planner<'a> {
    home: &'a Home,
    cluster: &'a Cluster,
    options: ApplyOptions,
    steps: Vec<Box<dyn Change + Send>>,
    warnings: Vec<String>,
    /// How many things of each kind are kept only because nothing is pruned.
    extras: BTreeMap<&'static str, usize>,
    deletes_topics: bool,
}

impl ClusterFile {
    /// `subject` names the file in the preview and in History.
    pub fn plan(
        &self,
        home: &Home,
        cluster: &Cluster,
        subject: &str,
        options: ApplyOptions,
    ) -> Result<Steps, ClusterError> {
        let now = Self::of(cluster, &self.parts())?;
        let mut planner = Planner {
            home,
            cluster,
            options,
            steps: Vec::new(),
            warnings: Vec::new(),
            extras: BTreeMap::new(),
            deletes_topics: false,
        };
        let lacks = |what: &str| {
            ClusterError::new(
                ErrorKind::NotOffered,
                format!(
                    "The file has {what}, and {} does not support them. Take them out of the file.",
                    cluster.name()
                ),
            )
        };
        if let Some((wanted, now)) = self.configs.as_ref().zip(now.configs.as_ref()) {
            let proposal = planner.proposal(Resource::ClusterDefault, wanted, now);
            planner.change_configs(Vec::from_iter(proposal));
        }
        if let Some((wanted, now)) = self.topics.as_ref().zip(now.topics.as_ref()) {
            planner.topics(wanted, now)?;
        }
        match (&self.quotas, &now.quotas) {
            (Some(wanted), Some(now)) => planner.quotas(wanted, now),
            (Some(wanted), None) if !wanted.is_empty() => return Err(lacks("quotas")),
            _ => {}
        }
        // Last, since they may take away a permission that the other steps need.
        match (&self.acls, &now.acls) {
            (Some(wanted), Some(now)) => planner.acls(wanted, now),
            (Some(wanted), None) if !wanted.is_empty() => return Err(lacks("ACLs")),
            _ => {}
        }
        let Planner { steps, mut warnings, extras, deletes_topics, .. } = planner;
        let extras = Vec::from_iter(
            extras.into_iter().filter(|(_, count)| *count > 0).map(|(noun, count)| count_of(count, noun)),
        );
        warnings.extend(
            (!extras.is_empty())
                .then(|| format!("Not in {subject}, and kept unless you prune: {}.", extras.join(", "))),
        );
        let mut steps = Steps::new(subject.to_owned(), steps, warnings);
        steps.needs_typed_name = deletes_topics;
        Ok(steps)
    }
}

impl Planner<'_> {
    /// Returns the extras if they are to be deleted, and otherwise counts them.
    fn pruned<T>(&mut self, noun: &'static str, extras: impl Iterator<Item = T>) -> Vec<T> {
        if self.options.prunes {
            return extras.collect();
        }
        *self.extras.entry(noun).or_default() += extras.count();
        Vec::new()
    }

    fn proposal(&mut self, resource: Resource, wanted: &ConfigMap, now: &ConfigMap) -> Option<Proposal> {
        let plan = self.options.plan;
        // Kafka 4 sets the cluster's min.insync.replicas by itself, and refuses to remove it.
        let can_reset = |name: &str| match &resource {
            Resource::Topic(topic) => plan.is_none_or(|plan| plan.allows_setting(topic, name)),
            _ => name != MIN_IN_SYNC,
        };
        let mut draft = ConfigDraft::default();
        for (name, value) in
            wanted.iter().filter(|(name, value)| !now.get(*name).is_some_and(|now| is_same_value(now, value)))
        {
            draft.put(name, Edit::Pin(value.clone()));
        }
        for name in self.pruned(
            "config override",
            now.keys().filter(|name| !wanted.contains_key(*name) && can_reset(name)),
        ) {
            draft.put(name, Edit::Reset);
        }
        let has_edits = draft.names().next().is_some();
        has_edits.then_some(Proposal { resource, draft })
    }

    fn change_configs(&mut self, proposals: Vec<Proposal>) {
        if !proposals.is_empty() {
            let reviews = review_all(self.cluster, &proposals, self.options.plan.as_ref(), || true);
            self.steps.push(Box::new(ChangeConfigs::reviewed(reviews)));
        }
    }

    fn topics(&mut self, wanted: &[SeedTopic], now: &[SeedTopic]) -> Result<(), ClusterError> {
        let mut now = BTreeMap::from_iter(now.iter().map(|topic| (topic.name.as_str(), topic)));
        // A file from a real cluster must also fit a laptop.
        let has_one_broker = self.cluster.list()?.health().loads.len() == 1;
        let moving =
            Vec::from_iter(self.cluster.list_moves().into_iter().flatten().map(|one| one.target.topic));
        let (mut proposals, mut factors, mut grown) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for SeedTopic { name, partitions, replication_factor, configs, .. } in wanted {
            let replication_factor =
                replication_factor.map(|factor| if has_one_broker { factor.min(1) } else { factor });
            let Some(present) = now.remove(name.as_str()) else {
                let new = NewTopic {
                    name: name.clone(),
                    partitions: partitions.unwrap_or(-1),
                    replication_factor,
                    configs: configs.clone(),
                };
                self.steps.push(Box::new(CreateTopic::new(new, false)));
                continue;
            };
            match partitions.zip(present.partitions).filter(|(total, now)| total != now) {
                Some((total, now)) if total < now => {
                    return Err(ClusterError::refused(format!(
                        "{name} has {now} partitions, and Kafka cannot reduce them to {total}. Change the number in the file."
                    )));
                }
                Some((total, _)) => {
                    grown.insert(name.clone(), total as usize);
                    self.steps.push(Box::new(GrowTopic { name: name.clone(), total }));
                }
                None => {}
            }
            let factor = replication_factor.filter(|factor| Some(*factor) != present.replication_factor);
            factors.extend(factor.map(|factor| (name.clone(), factor.max(0) as usize)));
            let mut proposal = self.proposal(Resource::Topic(name.clone()), configs, &present.configs);
            let minimum = configs.get(MIN_IN_SYNC).and_then(|value| value.trim().parse::<i16>().ok());
            let gains_replicas = factor > present.replication_factor || moving.contains(name);
            if let Some(Proposal { draft, .. }) = &mut proposal
                && gains_replicas
                && draft.edit(MIN_IN_SYNC).is_some()
                && (minimum > present.replication_factor || moving.contains(name))
            {
                draft.undo(MIN_IN_SYNC);
                self.warnings.push(format!("{MIN_IN_SYNC} of {name} stays as it is for now, since writes would fail until the new replicas are in sync. Apply the file again when the move has ended."));
            }
            proposals.extend(proposal.filter(|proposal| proposal.draft.names().next().is_some()));
        }
        self.change_configs(proposals);
        if !factors.is_empty() {
            grown.retain(|name, _| factors.contains_key(name));
            let (home, goal, throttle) = (self.home.clone(), Goal::Factors(factors), self.options.throttle);
            self.steps.push(Box::new(SetFactors {
                moves: StartMoves::plan(&home, self.cluster, &goal, throttle)?,
                home,
                goal,
                throttle,
                grown,
            }));
        }
        let of_connect = topics_of_connect(&now);
        if self.options.prunes && !of_connect.is_empty() {
            self.warnings.push(format!(
                "Kept, since Kafka Connect may store its data there: {}.",
                some_of(&of_connect)
            ));
        }
        // The schema registry and others keep their data in topics that start with an underscore.
        let extras = now.keys().copied().filter(|name| !name.starts_with('_') && !of_connect.contains(name));
        for name in self.pruned("topic", extras) {
            self.deletes_topics = true;
            self.steps.push(Box::new(DeleteTopic(name.to_owned())));
        }
        let remarks = [
            (
                has_one_broker && wanted.iter().any(|topic| topic.replication_factor > Some(1)),
                "The cluster has one broker, so every topic has one replica.",
            ),
            (
                wanted.iter().any(|topic| !topic.records.is_empty()),
                "The file's records are not sent. Only a sandbox that starts from the file gets them.",
            ),
            (self.deletes_topics, "A deleted topic's messages are gone for good."),
        ];
        self.warnings
            .extend(remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.to_owned()));
        Ok(())
    }

    fn quotas(&mut self, wanted: &Quotas, now: &Quotas) {
        let none = BTreeMap::new();
        for entity in BTreeSet::from_iter(wanted.keys().chain(now.keys())) {
            let [wanted, now] = [wanted, now].map(|quotas| quotas.get(entity).unwrap_or(&none));
            let set = wanted
                .iter()
                .filter(|(key, value)| now.get(*key) != Some(value))
                .map(|(key, value)| (key.clone(), Some(*value)));
            let removed = self.pruned("quota", now.keys().filter(|key| !wanted.contains_key(*key)));
            let values = BTreeMap::from_iter(set.chain(removed.into_iter().map(|key| (key.clone(), None))));
            if !values.is_empty() {
                self.warnings.extend(
                    entity
                        .clone()
                        .checked()
                        .err()
                        .map(|problem| format!("The quota of {entity} may never apply. {problem}.")),
                );
                self.steps.push(Box::new(SetQuota::new(entity.clone(), values)));
            }
        }
    }

    fn acls(&mut self, wanted: &BTreeSet<Acl>, now: &BTreeSet<Acl>) {
        let (added, removed) = (
            Vec::from_iter(wanted.difference(now).cloned()),
            self.pruned("ACL", now.difference(wanted).cloned()),
        );
        for acl in &added {
            let Acl { principal, resource_kind, resource_name, is_prefix, host, .. } = acl.clone();
            let form =
                AclForm { principal, resource_kind, resource_name, is_prefix, host, ..AclForm::default() };
            self.warnings.extend(
                form.request().err().map(|problem| format!("This ACL may never match: {acl}. {problem}.")),
            );
        }
        if !added.is_empty() {
            self.steps.push(Box::new(AddAcls::new(added.clone())));
        }
        if !removed.is_empty() {
            self.steps.push(Box::new(RemoveAcls::new(removed).after_adding(added)));
        }
    }
}

/// A worker has three compacted topics, whose names are free but nearly always say what they hold.
fn topics_of_connect<'a>(topics: &BTreeMap<&'a str, &SeedTopic>) -> BTreeSet<&'a str> {
    let is_compacted =
        |name: &&str| topics[name].configs.get(CLEANUP_POLICY).is_some_and(|policy| policy == "compact");
    let kinds = ["config", "offset", "status"]
        .map(|word| Vec::from_iter(topics.keys().copied().filter(|name| name.contains(word))));
    let has_all = kinds.iter().all(|names| names.iter().any(is_compacted));
    kinds
        .into_iter()
        .flatten()
        .filter(|name| name.contains("connect") || has_all && is_compacted(name))
        .collect()
}

/// Moves that are planned again if an earlier step has given one of their topics more partitions.
struct SetFactors {
    moves: StartMoves,
    home: Home,
    goal: Goal,
    throttle: Option<u64>,
    grown: BTreeMap<String, usize>,
}

impl Change for SetFactors {
    fn describe(&self) -> String {
        self.moves.describe()
    }

    fn question(&self) -> Option<String> {
        self.moves.question()
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        self.moves.preview(cluster)
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.moves.prepare(cluster)
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let mut retry = Retry::for_up_to(TOPIC_CHANGE_WAIT);
        // A broker learns of new partitions a moment after they are created.
        while !self.grown.is_empty() {
            self.moves = StartMoves::plan(&self.home, cluster, &self.goal, self.throttle)?;
            if self.grown.iter().all(|(name, total)| self.moves.partitions_of(name) >= *total)
                || !retry.wait()
            {
                break;
            }
        }
        self.moves.send(cluster)
    }

    fn undo(&self) -> Undo {
        self.moves.undo()
    }
}
