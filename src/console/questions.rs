//! What a dialog asks once, and waits for without holding up the window.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use secrecy::zeroize::Zeroizing;

use super::{ClusterKey, Console, Proposal, Review, review_all};
use crate::cluster::{Cluster, ClusterError, Depth, Listing, Reset, ResetPlan, Resource, Trouble};
use crate::configs::Entry;
use crate::connections::{Imported, import_file, import_text};
use crate::limits::GROUPS_PER_DESCRIBE_MAX;

/// Filled in once. A new question takes a new one, so that a slow answer cannot pass for its.
pub struct Answer<T>(Arc<OnceLock<Result<T, ClusterError>>>);

impl<T> Default for Answer<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Answer<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Answer<T> {
    /// `None` while it is awaited.
    pub fn get(&self) -> Option<&Result<T, ClusterError>> {
        self.0.get()
    }

    pub fn value(&self) -> Option<&T> {
        self.get()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&ClusterError> {
        self.get()?.as_ref().err()
    }

    fn is_awaited(&self) -> bool {
        Arc::strong_count(&self.0) > 2
    }
}

pub enum ImportSource {
    File(PathBuf),
    Text(Zeroizing<String>),
}

/// To the cluster in view, unless it names another.
pub enum Question {
    Review(Vec<Proposal>, Answer<Vec<Review>>),
    PlanReset(Reset, Answer<ResetPlan>),
    /// The groups that have offsets or members in a topic.
    ReadersOf(String, Answer<Vec<String>>),
    Topics(ClusterKey, Answer<Listing>),
    TopicConfigs(ClusterKey, String, Answer<Vec<Entry>>),
    Import(ImportSource, Answer<Imported>),
}

impl Console {
    pub(super) fn ask(&mut self, question: Question) {
        let (here, plan) = (self.cluster_key, self.plan());
        match question {
            Question::Review(proposals, answer) => self
                .answer_from(here, answer, move |cluster| Ok(review_all(cluster, &proposals, plan.as_ref()))),
            Question::PlanReset(reset, answer) => {
                self.answer_from(here, answer, move |cluster| cluster.plan_reset(&reset))
            }
            Question::ReadersOf(topic, answer) => self.answer_from(here, answer.clone(), move |cluster| {
                readers_of(cluster, &topic, || answer.is_awaited())
            }),
            Question::Topics(key, answer) => self.answer_from(key, answer, Cluster::list),
            Question::TopicConfigs(key, topic, answer) => self
                .answer_from(key, answer, move |cluster| cluster.describe_configs(&Resource::Topic(topic))),
            Question::Import(source, answer) => self.answer(answer, move || {
                let imported = match source {
                    ImportSource::File(path) => import_file(&path),
                    ImportSource::Text(text) => import_text(&text, None),
                };
                imported.map_err(|problem| ClusterError::new(Trouble::Refused, format!("{problem}.")))
            }),
        }
    }

    fn answer<T: Send + Sync + 'static>(
        &self,
        answer: Answer<T>,
        work: impl FnOnce() -> Result<T, ClusterError> + Send + 'static,
    ) {
        self.jobs.start_to_the_end(move |reporter| {
            let _ = answer.0.set(work());
            reporter.report(|_| {});
        });
    }

    fn answer_from<T: Send + Sync + 'static>(
        &self,
        key: ClusterKey,
        answer: Answer<T>,
        work: impl FnOnce(&Cluster) -> Result<T, ClusterError> + Send + 'static,
    ) {
        let open = self.opener(key);
        self.answer(answer, move || work(&*open()?));
    }
}

/// Looks at every group, for as long as `goes_on` says.
pub fn readers_of(
    cluster: &Cluster,
    topic: &str,
    goes_on: impl Fn() -> bool,
) -> Result<Vec<String>, ClusterError> {
    let list = cluster.list_groups()?;
    let shares = list.groups.chunks(GROUPS_PER_DESCRIBE_MAX).take_while(|_| goes_on());
    let groups = shares
        .flat_map(|share| cluster.describe_groups(share, Depth::Offsets))
        .filter_map(|(_, group)| group.ok());
    let mut readers: Vec<String> =
        groups.filter(|group| group.topics().contains(&topic)).map(|group| group.id).collect();
    readers.sort();
    Ok(readers)
}
