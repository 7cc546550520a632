//! Carrying out changes to a cluster, for the window and the command line alike.

use super::forms::{ConfigDraft, Edit};
use super::review::{review_all, save_all};
use super::{ConfigRecord, Console, History, Level, Page, Proposal, Review, Task, TaskState, Write, samples};
use crate::cluster::{Cluster, ClusterError, ConfigChange, ResetPlan, Resource, Trouble};
use crate::configs::units::count_of;
use crate::home::Home;
use crate::limits::PROPAGATION;

impl Console {
    pub(super) fn write(&mut self, write: Write, task: Task) {
        let Some(client) = self.client() else {
            return self.conclude(task, Err(format!("{} is not connected.", self.cluster_name())));
        };
        task.set(TaskState::Working);
        let (key, home) = (self.cluster_key, self.home.clone());
        self.jobs.start_to_the_end(move |reporter| {
            let warn =
                |warning: String| reporter.report(move |console| console.notify(Level::Warning, warning));
            let outcome = perform(&home, &client, &write, warn).map_err(|error| error.message);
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

/// Carries it out and notes it in the history, or else tells `warn`. Returns a sentence that says
/// what was done.
pub fn perform(
    home: &Home,
    cluster: &Cluster,
    write: &Write,
    warn: impl FnOnce(String),
) -> Result<String, ClusterError> {
    cluster.check_writable()?;
    let mut records = Vec::new();
    let outcome = carry_out(cluster, write, &mut records);
    let summary = match (&outcome, write) {
        (Ok(summary), Write::ResetOffsets(plan)) => format!("{summary}: {}", moves_of(plan)),
        (Ok(summary), _) => summary.clone(),
        (Err(_), _) if !records.is_empty() => summarize(&records),
        (Err(error), _) if error.is_unsettled => format!("Tried to {}. {error}", intent(write)),
        (Err(_), _) => return outcome,
    };
    History::record(home, cluster, &summary, records).unwrap_or_else(warn);
    outcome
}

fn carry_out(
    cluster: &Cluster,
    write: &Write,
    records: &mut Vec<ConfigRecord>,
) -> Result<String, ClusterError> {
    match write {
        Write::CreateTopic(topic) => cluster.create_topic(topic).map(|()| format!("Created {}", topic.name)),
        Write::GrowTopic { name, total } => cluster
            .grow_topic(name, *total)
            .map(|()| format!("{name} now has {}", count_of(*total, "partition"))),
        Write::EmptyTopic(name) => cluster.empty_topic(name).map(|()| format!("Emptied {name}")),
        Write::DeleteTopic(name) => cluster.delete_topic(name).map(|()| format!("Deleted {name}")),
        Write::SaveConfigs(reviews) => save_configs(cluster, reviews, records),
        Write::AlterConfigs(requests) => {
            let reviews =
                review_all(cluster, &Vec::from_iter(requests.iter().map(proposal_of)), None, || true);
            let refusal = reviews
                .iter()
                .find_map(|review| Some(format!("{}: {}", review.resource, review.refusal.as_ref()?)));
            refusal.map_or_else(
                || save_configs(cluster, &reviews, records),
                |refusal| Err(ClusterError::new(Trouble::Refused, refusal)),
            )
        }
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
    let listed = |items: &mut dyn Iterator<Item = String>| Vec::from_iter(items).join("; ");
    match write {
        Write::CreateTopic(topic) => format!("create {}", topic.name),
        Write::GrowTopic { name, total } => format!("give {name} {}", count_of(*total, "partition")),
        Write::EmptyTopic(name) => format!("empty {name}"),
        Write::DeleteTopic(name) => format!("delete {name}"),
        Write::SaveConfigs(reviews) => format!(
            "change configs: {}",
            listed(&mut reviews.iter().map(|review| review.resource.to_string()))
        ),
        Write::AlterConfigs(requests) => format!(
            "change configs: {}",
            listed(&mut requests.iter().map(|(resource, _)| resource.to_string()))
        ),
        Write::ResetOffsets(plan) => format!("reset {}: {}", plan.reset.group, moves_of(plan)),
        Write::DeleteGroup(id) => format!("delete the group {id}"),
        Write::DeleteOffsets { group, topic } => format!("delete the offsets of {group} in {topic}"),
        Write::AddAcls(acls) => format!("add ACLs: {}", listed(&mut acls.iter().map(ToString::to_string))),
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
    match failures.first() {
        None => Ok(summarize(records)),
        Some((_, error)) if reviews.len() == 1 => Err(error.clone()),
        Some((resource, error)) => {
            let saved = if records.is_empty() { "Nothing was saved".to_owned() } else { summarize(records) };
            let failed = count_of(failures.len(), "topic");
            Err(ClusterError::new(
                Trouble::Refused,
                format!("{saved}; {failed} failed, such as {resource}: {error}"),
            ))
        }
    }
}

fn summarize(records: &[ConfigRecord]) -> String {
    let changes = count_of(records.len(), "change");
    match records.chunk_by(|a, b| a.resource == b.resource).count() {
        1 => format!("Saved {changes} to {}", records[0].resource),
        count => format!("Saved {changes} to {}", count_of(count, "topic")),
    }
}
