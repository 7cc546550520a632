//! Carrying out changes to a cluster, for the window and the command line alike.

use std::sync::{Arc, Weak};

use super::forms::{ConfigDraft, Edit};
use super::review::{review_all, save_all};
use super::{ConfigRecord, Console, History, Level, Page, Proposal, Review, Task, TaskState, Write, samples};
use crate::cluster::{Cluster, ClusterError, ConfigChange, ResetPlan, Resource, Trouble};
use crate::configs::units::count_of;
use crate::home::Home;
use crate::limits::PROPAGATION;

/// A change that a job is sending. It has ended when the job drops the sentence that describes it.
pub(super) type RunningChange = Weak<String>;

impl Console {
    /// A sentence for each change that closing the window would cut short.
    pub fn unfinished_changes(&self) -> Vec<String> {
        self.running_changes.iter().filter_map(|change| Some(change.upgrade()?.to_string())).collect()
    }

    /// Closing the window asks first for as long as the result is held.
    pub(super) fn track_change(&mut self, intent: &str) -> Arc<String> {
        let (headline, _) = intent.split_once(": ").unwrap_or((intent, ""));
        let sentence =
            Arc::new(format!("Hubdeck is still working to {headline} in {}.", self.cluster_name()));
        self.running_changes.retain(|change| change.strong_count() > 0);
        self.running_changes.push(Arc::downgrade(&sentence));
        sentence
    }

    pub(super) fn write(&mut self, write: Write, task: Task) {
        if let Write::AddSamples = write {
            return self.add_samples();
        }
        let Some(client) = self.client() else {
            return self.conclude(task, Err(format!("{} is not connected.", self.cluster_name())));
        };
        task.set(TaskState::Working);
        let (key, home) = (self.cluster_key, self.home.clone());
        let running = self.track_change(&intent(&write));
        self.jobs.start_to_the_end(move |reporter| {
            let warn =
                |warning: String| reporter.report(move |console| console.notify(Level::Warning, warning));
            let outcome = perform(&home, &client, &write, warn).map_err(|error| error.message);
            drop(running);
            reporter.report(move |console| {
                if outcome.is_ok() && console.cluster_key == key {
                    console.show_effect_of(&write);
                }
                console.conclude(task, outcome);
                console.refresh_after_write(key);
            });
            if !key.is_sandbox() {
                std::thread::sleep(PROPAGATION);
                reporter.report(move |console| console.refresh_after_write(key));
            }
        });
    }

    fn show_effect_of(&mut self, write: &Write) {
        match (write, &self.page) {
            (Write::CreateTopic(topic), _) => self.created_topic = Some(topic.name.clone()),
            (Write::DeleteTopic(deleted), Page::Topic(name, _)) if name == deleted => {
                self.page = Page::Topics
            }
            (Write::DeleteGroup(deleted), Page::Group(id)) if id == deleted => self.page = Page::Groups,
            _ => {}
        }
    }
}

/// Notes the change in the history, carries it out, and notes the outcome. Returns a sentence that
/// says what was done. `warn` hears if the history could not be written.
pub fn perform(
    home: &Home,
    cluster: &Cluster,
    write: &Write,
    warn: impl FnOnce(String),
) -> Result<String, ClusterError> {
    cluster.check_writable()?;
    let reviews = reviews_of(cluster, write)?;
    let planned = reviews.iter().filter(|review| review.is_ready()).flat_map(Review::planned_records);
    let entry = History::begin(home, cluster, &intent(write), planned.collect())?;
    let mut records = Vec::new();
    let outcome = carry_out(cluster, write, &reviews, &mut records);
    let summary = match (&outcome, write) {
        (Ok(summary), Write::ResetOffsets(plan)) => format!("{summary}: {}", moves_of(plan)),
        (Ok(summary), _) => summary.clone(),
        (Err(error), _) if error.is_unsettled => format!("Tried to {}. {error}", intent(write)),
        (Err(_), _) if !records.is_empty() => summarize(&records),
        (Err(_), _) => {
            entry.withdraw();
            return outcome;
        }
    };
    let is_unconfirmed = outcome.as_ref().is_err_and(|error| error.is_unsettled);
    entry.finish(summary, records, is_unconfirmed).unwrap_or_else(warn);
    outcome
}

/// The config changes in `write`, with their old values.
fn reviews_of(cluster: &Cluster, write: &Write) -> Result<Vec<Review>, ClusterError> {
    match write {
        Write::SaveConfigs(reviews) => Ok(reviews.clone()),
        Write::AlterConfigs(requests) => {
            let reviews =
                review_all(cluster, &Vec::from_iter(requests.iter().map(proposal_of)), None, || true);
            let refusal = reviews
                .iter()
                .find_map(|review| Some(format!("{}: {}", review.resource, review.refusal.as_ref()?)));
            refusal.map_or(Ok(reviews), |refusal| Err(ClusterError::new(Trouble::Refused, refusal)))
        }
        _ => Ok(Vec::new()),
    }
}

fn carry_out(
    cluster: &Cluster,
    write: &Write,
    reviews: &[Review],
    records: &mut Vec<ConfigRecord>,
) -> Result<String, ClusterError> {
    match write {
        Write::CreateTopic(topic) => cluster.create_topic(topic).map(|()| format!("Created {}", topic.name)),
        Write::GrowTopic { name, total } => cluster
            .grow_topic(name, *total)
            .map(|()| format!("{name} now has {}", count_of(*total, "partition"))),
        Write::EmptyTopic(name) => cluster.empty_topic(name).map(|()| format!("Emptied {name}")),
        Write::DeleteTopic(name) => cluster.delete_topic(name).map(|()| format!("Deleted {name}")),
        Write::SaveConfigs(_) | Write::AlterConfigs(_) => save_configs(cluster, reviews, records),
        Write::ResetOffsets(plan) => (cluster.carry_out_reset(plan)).map(|count| {
            format!("Reset and read back {} of {}", count_of(count, "offset"), plan.reset.group)
        }),
        Write::DeleteGroup(id) => cluster.delete_group(id).map(|()| format!("Deleted the group {id}")),
        Write::DeleteOffsets { group, topic } => cluster
            .delete_offsets(group, topic)
            .map(|()| format!("Deleted the offsets of {group} in {topic}")),
        Write::AddAcls(acls) => {
            let added: Vec<String> = acls.iter().map(ToString::to_string).collect();
            cluster
                .add_acls(acls)
                .map(|()| format!("Added {}: {}", count_of(acls.len(), "ACL"), added.join("; ")))
        }
        Write::RemoveAcl(acl) => cluster.remove_acl(acl).map(|()| format!("Removed the ACL: {acl}")),
        Write::AddSamples => samples::add_to(cluster),
    }
}

fn proposal_of((resource, changes): &(Resource, Vec<ConfigChange>)) -> Proposal {
    let mut draft = ConfigDraft::default();
    changes
        .iter()
        .for_each(|change| draft.put(&change.name, change.value.clone().map_or(Edit::Reset, Edit::Pin)));
    Proposal { resource: resource.clone(), draft }
}

/// With the old offsets, so that a wrong reset can be put back.
fn moves_of(plan: &ResetPlan) -> String {
    let moves = plan.moves.iter().filter_map(|step| {
        let from = step.from.map_or_else(|| "none".to_owned(), |from| from.to_string());
        Some(format!("{} {} from {from} to {}", step.topic, step.partition, step.to?))
    });
    Vec::from_iter(moves).join("; ")
}

fn intent(write: &Write) -> String {
    let change_configs = |resources: Vec<&Resource>| match resources[..] {
        [only] => format!("change the configs of {only}"),
        _ => format!("change the configs of {}", count_of(resources.len(), "topic")),
    };
    match write {
        Write::CreateTopic(topic) => format!("create {}", topic.name),
        Write::GrowTopic { name, total } => format!("give {name} {}", count_of(*total, "partition")),
        Write::EmptyTopic(name) => format!("empty {name}"),
        Write::DeleteTopic(name) => format!("delete {name}"),
        Write::SaveConfigs(reviews) => change_configs(
            reviews.iter().filter(|review| review.is_ready()).map(|review| &review.resource).collect(),
        ),
        Write::AlterConfigs(requests) => {
            change_configs(requests.iter().map(|(resource, _)| resource).collect())
        }
        Write::ResetOffsets(plan) => format!("reset {}: {}", plan.reset.group, moves_of(plan)),
        Write::DeleteGroup(id) => format!("delete the group {id}"),
        Write::DeleteOffsets { group, topic } => format!("delete the offsets of {group} in {topic}"),
        Write::AddAcls(acls) => {
            format!("add ACLs: {}", Vec::from_iter(acls.iter().map(ToString::to_string)).join("; "))
        }
        Write::RemoveAcl(acl) => format!("remove the ACL: {acl}"),
        Write::AddSamples => "add sample data".to_owned(),
    }
}

fn save_configs(
    cluster: &Cluster,
    reviews: &[Review],
    records: &mut Vec<ConfigRecord>,
) -> Result<String, ClusterError> {
    let failures;
    (*records, failures) = save_all(cluster, reviews);
    let Some((review, error)) = failures.first() else { return Ok(summarize(records)) };
    let mut failure = error.clone();
    let unsettled = Vec::from_iter(failures.iter().filter(|(_, error)| error.is_unsettled));
    if reviews.len() > 1 {
        let saved = match (records.is_empty(), unsettled.is_empty()) {
            (true, true) => "Nothing was saved".to_owned(),
            (true, false) => "No change was confirmed".to_owned(),
            (false, _) => summarize(records),
        };
        let failed = count_of(failures.len(), "topic");
        let message = format!("{saved}; {failed} failed, such as {}: {error}", review.resource);
        failure = ClusterError::new(Trouble::Refused, message);
    }
    // These may have been saved too, so their old values are kept.
    records.extend(unsettled.iter().flat_map(|(review, _)| review.planned_records()));
    failure.is_unsettled = !unsettled.is_empty();
    Err(failure)
}

fn summarize(records: &[ConfigRecord]) -> String {
    let changes = count_of(records.len(), "change");
    match records.chunk_by(|a, b| a.resource == b.resource).count() {
        1 => format!("Saved {changes} to {}", records[0].resource),
        count => format!("Saved {changes} to {}", count_of(count, "topic")),
    }
}
