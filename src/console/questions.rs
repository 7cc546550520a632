//! What a dialog asks once, and waits for without holding up the window.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use secrecy::SecretString;
use secrecy::zeroize::Zeroizing;

use super::{ClusterKey, Console, Proposal, Readers, Review, review_all};
use crate::cluster::{Cluster, ClusterError, Listing, Reset, ResetPlan, Resource, Trouble};
use crate::configs::Entry;
use crate::connections::{Connection, Profiles, Secrets, import_file, import_text};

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
    ReadersOf(String, Answer<Readers>),
    Topics(ClusterKey, Answer<Listing>),
    TopicConfigs(ClusterKey, String, Answer<Vec<Entry>>),
    Import(ImportSource, Answer<Profiles>),
    /// A saved connection's token command, from the keyring.
    TokenCommand(Box<Connection>, Answer<SecretString>),
}

impl Console {
    pub(super) fn ask(&mut self, question: Question) {
        let (here, plan) = (self.cluster_key, self.plan());
        match question {
            Question::Review(proposals, answer) => self.answer_from(here, answer.clone(), move |cluster| {
                Ok(review_all(cluster, &proposals, plan.as_ref(), || answer.is_awaited()))
            }),
            Question::PlanReset(reset, answer) => {
                self.answer_from(here, answer, move |cluster| cluster.plan_reset(&reset))
            }
            Question::ReadersOf(topic, answer) => self.answer_from(here, answer.clone(), move |cluster| {
                Ok(Readers::of(cluster, &topic, || answer.is_awaited()))
            }),
            Question::Topics(key, answer) => self.answer_from(key, answer, Cluster::list),
            Question::TopicConfigs(key, topic, answer) => self
                .answer_from(key, answer, move |cluster| cluster.describe_configs(&Resource::Topic(topic))),
            Question::TokenCommand(connection, answer) => {
                let unlock = self.unlocker(*connection, Secrets::new());
                self.answer(answer, move || Ok(unlock()?.token_command().into()))
            }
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
