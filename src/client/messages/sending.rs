//! Sending many messages: a file, selected rows or generated messages.

use std::path::Path;
use std::sync::Arc;

use super::change::{SendMessages, describe_sent};
use super::files::{Import, ImportOptions, ImportSummary};
use super::generate::Generator;
use super::resend::resend;
use super::row::Row;
use super::select::refusal;
use crate::client::change::{apply, log_warning};
use crate::client::error::ClusterError;
use crate::client::kafka::{Checkpoint, Cluster, IsCancelled, Placement, Progress, Sender};
use crate::common::files::Home;
use crate::common::units::{count_of, format_count};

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

/// Why sending failed, and what is left to send if it can be resumed.
pub struct Failure {
    pub error: ClusterError,
    pub rest: Option<Box<Sending>>,
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Self {
        Self { error, rest: None }
    }
}

/// Says how many messages were sent before a failure.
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

impl CheckedImport {
    /// Reads the whole file, and checks each message against the topic's rules.
    pub fn open(
        cluster: &Cluster,
        topic: &str,
        path: &Path,
        options: ImportOptions,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let (rules, import) = (cluster.sender(topic)?.rules, Import::open(path, options)?);
        let mut summary = import.check(&rules, is_cancelled)?;
        summary.remarks.extend(summary.masking_warning(topic));
        Ok(Self { import: Arc::new(import), summary })
    }
}

impl Sending {
    pub fn new(topic: String, messages: Messages, placement: Option<Arc<Placement>>) -> Self {
        Self { topic, messages, placement, checkpoint: None }
    }

    /// `None` for generated messages, which cannot be generated again for a resume.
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
    pub fn run(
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
        let push = |sender: &mut Sender<'_>| {
            let pushed = match &self.messages {
                Messages::Imported(checked) => checked.import.send(sender, &mut *on_progress, is_cancelled),
                Messages::Generated(generator) => generator.run(sender, &mut *on_progress, is_cancelled),
                Messages::Selected(rows) => resend(rows, sender, on_progress, is_cancelled),
            };
            pushed.map(|()| describe_sent(sender))
        };
        let outcome = apply(home, cluster, &mut SendMessages::new(&mut sender, push), log_warning).map(drop);
        let summary = describe_sent(&sender);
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
            Ok(()) => refusal("Sending was stopped."),
            Err(error) => error,
        };
        let has_begun = checkpoint.sent > 0 || error.is_unsettled;
        let message = format!("{error} {}", describe_partial(checkpoint.sent, total, error.is_unsettled));
        let rest = has_begun.then(|| Self { checkpoint: Some(checkpoint), ..self.clone() }.into());
        Err(Failure { error: ClusterError { message, ..error }, rest })
    }
}
