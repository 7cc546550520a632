//! Sending from the window: one message, a file, selected rows or generated messages.

use std::path::PathBuf;
use std::sync::Arc;

use super::resend::resend;
use super::{Generator, Import, ImportOptions, ImportSummary, Row, Slot, refusal};
use crate::cluster::{
    Checkpoint, Cluster, ClusterError, IsCancelled, NewRecord, Placement, Progress, Sender, Start,
};
use crate::configs::units::{count_of, format_count};
use crate::console::{ClusterKey, Console, History, Task, TaskState};
use crate::home::Home;

#[derive(Clone)]
pub struct CheckedImport {
    import: Arc<Import>,
    pub summary: ImportSummary,
}

#[derive(Clone)]
pub enum Messages {
    Imported(CheckedImport),
    Generated(Generator),
    Selected(Vec<Arc<Row>>),
}

#[derive(Clone)]
pub struct Sending {
    pub topic: String,
    pub messages: Messages,
    /// `None` if it could not be looked up. The first key then tries again.
    pub placement: Option<Arc<Placement>>,
    /// Where an earlier try ended.
    checkpoint: Option<Checkpoint>,
}

/// Why work has failed, and what is left to send if it can go on.
pub(super) struct Failure {
    pub error: ClusterError,
    pub rest: Option<Box<Sending>>,
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Self {
        Self { error, rest: None }
    }
}

/// Says how much of a writing was done before it failed.
pub fn describe_partial(sent: u64, total: u64, may_be_more: bool) -> String {
    let doubt = if may_be_more { " A few more may have arrived without being confirmed." } else { "" };
    match sent {
        0 if may_be_more => "No messages were confirmed, but a few may have arrived.".to_owned(),
        0 => "No messages were sent.".to_owned(),
        _ => format!(
            "{} of {} were sent, in order and with no gap in any partition.{doubt}",
            format_count(sent),
            count_of(total, "message")
        ),
    }
}

impl Sending {
    pub fn new(topic: String, messages: Messages, placement: Option<Arc<Placement>>) -> Self {
        Self { topic, messages, placement, checkpoint: None }
    }

    /// `None` for generated messages, which cannot be gone through again.
    fn total(&self) -> Option<u64> {
        match &self.messages {
            Messages::Imported(checked) => Some(checked.summary.count),
            Messages::Selected(rows) => Some(rows.len() as u64),
            Messages::Generated(_) => None,
        }
    }

    fn check_keys(&self, sender: &mut Sender<'_>) -> Result<(), ClusterError> {
        let unplaced = match &self.messages {
            Messages::Imported(checked) => checked.import.find_unplaced_key(&checked.summary, sender)?,
            Messages::Selected(rows) if rows.iter().any(|row| row.record.key.is_some()) => {
                let placement = sender.placement()?;
                let is_placed = |row: &Arc<Row>| {
                    let is_tombstone = row.record.value.is_none();
                    row.record
                        .key
                        .as_ref()
                        .is_none_or(|key| placement.partition_of(key, is_tombstone).is_some())
                };
                (!rows.iter().all(is_placed)).then(|| placement.question())
            }
            Messages::Selected(_) | Messages::Generated(_) => None,
        };
        unplaced.map_or(Ok(()), |question| {
            Err(refusal(format!("{question} Choose a partitioner. No messages were sent.")))
        })
    }

    /// Returns a sentence that says what was done.
    pub(super) fn run(
        &self,
        home: &Home,
        cluster: &Cluster,
        on_progress: &mut dyn FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<String, Failure> {
        let unchanged =
            |error| Failure { error, rest: self.checkpoint.is_some().then(|| self.clone().into()) };
        let mut sender = cluster.sender(&self.topic).map_err(unchanged)?;
        sender.placement.clone_from(&self.placement);
        self.checkpoint.clone().map_or(Ok(()), |checkpoint| sender.resume(checkpoint)).map_err(unchanged)?;
        self.check_keys(&mut sender).map_err(unchanged)?;
        let entry = History::begin_sending(home, cluster, &self.topic).map_err(unchanged)?;
        let outcome = match &self.messages {
            Messages::Imported(checked) => checked.import.send(&mut sender, on_progress, is_cancelled),
            Messages::Generated(generator) => generator.run(&mut sender, on_progress, is_cancelled),
            Messages::Selected(rows) => resend(rows, &mut sender, on_progress, is_cancelled),
        };
        let summary = entry.finish_sending(&self.topic, sender.sent, outcome.as_ref().err());
        let checkpoint = sender.checkpoint();
        let Some(total) = self.total() else {
            return outcome
                .map(|()| summary.clone())
                .map_err(|error| refusal(format!("{error} {summary} before that.")).into());
        };
        let error = match outcome {
            Ok(()) if checkpoint.sent >= total && self.checkpoint.is_some() => {
                return Ok(format!("Sent the rest of {} to {}", count_of(total, "message"), self.topic));
            }
            Ok(()) if checkpoint.sent >= total => return Ok(summary),
            Ok(()) => refusal("You stopped the sending."),
            Err(error) => error,
        };
        let has_begun = checkpoint.sent > 0 || error.is_unsettled;
        let message = format!("{error} {}", describe_partial(checkpoint.sent, total, error.is_unsettled));
        let rest = has_begun.then(|| Self { checkpoint: Some(checkpoint), ..self.clone() }.into());
        Err(Failure { error: ClusterError { message, ..error }, rest })
    }
}

impl Console {
    pub(super) fn send(&mut self, topic: String, record: NewRecord, task: Task) {
        let (client, key, home) = (self.client_or_failure(), self.cluster_key, self.home.clone());
        task.set(TaskState::Working);
        let running = self.track_change(&format!("send a message to {topic}"));
        self.jobs.start_to_the_end(move |reporter| {
            let sent = client.and_then(|client| {
                let entry = History::begin_sending(&home, &client, &topic).map_err(|error| error.message)?;
                let sent = client.send(&topic, &[record]);
                entry.finish_sending(&topic, sent.is_ok().into(), sent.as_ref().err());
                let doubt = " The message may have arrived, so look for it before you send it again.";
                sent.map_err(|error| error.message + if error.is_unsettled { doubt } else { "" })
            });
            drop(running);
            let place = sent.map(|sent| match sent {
                Some(sent) => {
                    format!("Sent to partition {} at offset {}", sent.partition, format_count(sent.offset))
                }
                None => format!("Sent the message to {topic}"),
            });
            reporter.report(move |console| {
                console.conclude(task, place);
                console.show_sent(key, &topic);
            });
        });
    }

    pub(super) fn show_sent(&mut self, key: ClusterKey, topic: &str) {
        self.refresh(key);
        let is_stale = self.reading.browser.as_ref().is_some_and(|browser| {
            (browser.cluster_key, browser.topic.as_str(), browser.query.span.start)
                == (key, topic, Start::Newest)
                && !browser.is_tailing()
                && !browser.query.needs_scan()
        });
        if is_stale {
            self.reread();
        }
    }

    pub(super) fn find_placement(&mut self, topic: String, answer: Slot<Result<Arc<Placement>, String>>) {
        let client = self.client_or_failure();
        self.jobs.start_to_the_end(move |reporter| {
            let find = |client: Arc<Cluster>| {
                client.placement(&topic, &|| answer.is_unwanted()).map_err(|error| error.message)
            };
            answer.give(client.and_then(find).map(Arc::new), reporter);
        });
    }

    pub(super) fn check_import(
        &mut self,
        topic: String,
        path: PathBuf,
        options: ImportOptions,
        answer: Slot<Result<CheckedImport, String>>,
    ) {
        let client = self.client_or_failure();
        self.jobs.start_to_the_end(move |reporter| {
            let check = |client: Arc<Cluster>| {
                let (rules, import) = (client.sender(&topic)?.rules, Import::open(&path, options)?);
                let summary = import.check(&rules, &|| answer.is_unwanted())?;
                Ok(CheckedImport { import: Arc::new(import), summary })
            };
            answer.give(
                client.and_then(|client| check(client).map_err(|error: ClusterError| error.message)),
                reporter,
            );
        });
    }
}
