//! Sending dead letters back to the topics that they came from.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::growth::Growth;
use super::letter::{DeadLetter, without_dead_letter_headers};
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorCause};
use crate::client::kafka::{
    Checkpoint, Cluster, IsCancelled, NewRecord, Origin, Progress, Record, RecordRef, Sender,
    TransactionState,
};
use crate::client::messages::{
    Row, ScanStats, Selection, describe_partial, find_resend_problem, merge_by_time, refusal, renewed,
    transfer_history_text,
};
use crate::common::units::{count_of, format_count};

/// The records to send again. They are read once to check them, and then once for each target topic.
#[derive(Clone)]
pub enum Letters {
    Rows(Vec<Arc<Row>>),
    /// The selection runs forwards. With a `cause`, only the dead letters whose cause contains that text count.
    Selected {
        selection: Box<Selection>,
        cause: Option<String>,
    },
}

impl Letters {
    /// In offset order within each partition. Fails if any record may be missing.
    fn visit(
        &self,
        mut take: impl FnMut(Record, Option<DeadLetter>) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        match self {
            Self::Rows(rows) => {
                let mut rows = rows.clone();
                rows.sort_by_key(|row| row.position());
                for row in merge_by_time(rows).iter().take_while(|_| !is_cancelled()) {
                    take(row.record.clone(), DeadLetter::of(&row.record.borrowed()))?;
                }
            }
            Self::Selected { selection, cause } => {
                let gather = |part: &mut Vec<(Record, Option<DeadLetter>)>, record: &RecordRef<'_>| {
                    let letter = DeadLetter::of(record);
                    if cause
                        .as_ref()
                        .is_none_or(|text| letter.as_ref().is_some_and(|letter| letter.has_cause(text)))
                    {
                        part.push((record.owned(), letter));
                    }
                };
                let take_part = |part: Vec<_>, _: &ScanStats| {
                    part.into_iter()
                        .take_while(|_| !is_cancelled())
                        .try_for_each(|(record, letter)| take(record, letter))
                };
                let (stats, gaps) = selection.scan(gather, take_part, is_cancelled)?.into_parts();
                stats
                    .shortfall(&gaps)
                    .filter(|_| !is_cancelled())
                    .map_or(Ok(()), |shortfall| Err(refusal(shortfall)))?;
            }
        }
        if is_cancelled() { Err(refusal("Sending was stopped.")) } else { Ok(()) }
    }
}

/// Where dead letters would go. Every one of them has been checked against its target's rules.
#[derive(Clone)]
pub struct ResendPlan {
    source: String,
    letters: Letters,
    /// Takes the place of every original topic.
    target: Option<String>,
    /// By target topic.
    counts: BTreeMap<String, u64>,
    /// By target topic.
    growths: BTreeMap<String, Growth>,
    /// The empty target topics that may have gained partitions.
    grown: Vec<String>,
    /// Records that are not dead letters, or whose headers name no topic.
    left_out: u64,
    uncommitted: u64,
}

fn target_of(chosen: Option<&String>, letter: Option<&DeadLetter>) -> Option<String> {
    chosen.or(letter?.original_topic.as_ref()).filter(|_| letter.is_some()).cloned()
}

impl ResendPlan {
    pub fn new(
        cluster: &Cluster,
        source: &str,
        letters: Letters,
        target: Option<String>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let (mut counts, mut senders) = (BTreeMap::<String, u64>::new(), BTreeMap::new());
        let (mut left_out, mut uncommitted, mut growths) = (0, 0, BTreeMap::new());
        let check = |record: Record, letter: Option<DeadLetter>| {
            let Some(topic) = target_of(target.as_ref(), letter.as_ref()) else {
                left_out += 1;
                return Ok(());
            };
            let place = format!("The message at partition {}, offset {}", record.partition, record.offset);
            let sender = match senders.entry(topic.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(cluster.sender(&topic).map_err(|error| match error.cause {
                    Some(ErrorCause::NoSuchTopic) => refusal(format!(
                        "{place} would go to {topic}, but this cluster has no such topic. Create it, or choose another topic."
                    )),
                    _ => error,
                })?),
            };
            uncommitted += u64::from(record.transaction_state != TransactionState::Committed);
            let record = without_dead_letter_headers(record);
            if let Some(problem) = find_resend_problem(&record, &sender.rules) {
                return Err(refusal(format!("{place} cannot go to {topic}: it {problem}.")));
            }
            let growth =
                growths.entry(topic.clone()).or_insert_with(|| Growth::new(sender.rules.partition_count));
            if let Some((key, original)) =
                record.key.as_ref().zip(original_partition(letter.as_ref(), sender))
            {
                growth.observe(key, original);
            }
            if record.key.is_some() && partition_for(&record, letter.as_ref(), growth, sender)?.is_none() {
                let reason = sender.placement()?.question();
                return Err(refusal(format!(
                    "{place} has no partition in {topic}. {reason} Export the messages, and import them with a partitioner of your choice."
                )));
            }
            *counts.entry(topic).or_default() += 1;
            Ok(())
        };
        letters
            .visit(check, is_cancelled)
            .map_err(|error| ClusterError { message: format!("{error} No messages were sent."), ..error })?;
        let has_grown = |topic: &&String| {
            growths[*topic].is_possible()
                && senders[*topic].rules.partition_count > 1
                && senders[*topic].placement.as_ref().is_some_and(|placement| placement.is_assumed)
        };
        let grown = counts.keys().filter(has_grown).cloned().collect();
        Ok(Self { source: source.to_owned(), letters, target, counts, growths, grown, left_out, uncommitted })
    }

    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    fn describe_targets(&self) -> String {
        match Vec::from_iter(self.counts.keys())[..] {
            [topic] => topic.clone(),
            ref topics => count_of(topics.len(), "topic"),
        }
    }

    pub fn preview(&self) -> Preview {
        let (source, amount) = (&self.source, count_of(self.total(), "dead letter"));
        let mut preview = match self.total() {
            0 => Preview::of_nothing(format!(
                "Nothing to send: no selected message of {source} names an original topic."
            )),
            _ => Preview::new(format!(
                "This sends {amount} again, without the dead-letter headers and with a new timestamp. Every group that reads a target topic will receive them. They also stay in {source}."
            )),
        };
        preview.details.extend(
            self.counts.iter().map(|(topic, count)| format!("{} to {topic}", count_of(*count, "message"))),
        );
        let warnings = [
            (self.left_out > 0).then(|| {
                format!("This leaves out {} whose headers name no original topic.", count_of(self.left_out, "message"))
            }),
            self.counts.contains_key(source).then(|| format!("The messages come from {source}, so it will contain them twice.")),
            (self.uncommitted > 0).then(|| {
                let count = count_of(self.uncommitted, "message");
                format!("This includes {count} from aborted or open transactions, which consumers will now receive.")
            }),
        ];
        preview.warnings.extend(warnings.into_iter().flatten());
        preview.warnings.extend(self.grown.iter().map(|topic| match self.growths[topic].partitioner() {
            Some(_) => format!("{topic} has gained partitions since these messages were written, so their keys may go to other partitions than before."),
            None => format!("{topic} is empty, so Hubdeck cannot tell where these keys belong now. They go to their original partitions, which is wrong if the topic has gained partitions."),
        }));
        preview
    }
}

/// How far an earlier try has got. It holds positions, and no records.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ResumePoint {
    finished_topics: BTreeSet<String>,
    /// Of the first topic that is not finished.
    checkpoint: Option<Checkpoint>,
}

pub struct ResendDeadLetters<'a> {
    pub plan: &'a ResendPlan,
    /// After a failure, sending again with this point sends only the rest.
    pub point: ResumePoint,
    /// Runs just before the first record is sent.
    pub on_start: Option<&'a mut dyn FnMut() -> Result<(), ClusterError>>,
    on_progress: &'a mut dyn FnMut(Progress),
    is_cancelled: IsCancelled<'a>,
    /// By this try.
    sent: u64,
}

impl<'a> ResendDeadLetters<'a> {
    pub fn new(
        plan: &'a ResendPlan,
        point: ResumePoint,
        on_progress: &'a mut dyn FnMut(Progress),
        is_cancelled: IsCancelled<'a>,
    ) -> Self {
        Self { plan, point, on_start: None, on_progress, is_cancelled, sent: 0 }
    }

    /// Including what earlier tries have sent.
    pub fn sent_in_all(&self) -> u64 {
        let finished = self.point.finished_topics.iter().filter_map(|topic| self.plan.counts.get(topic));
        finished.sum::<u64>() + self.point.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.sent)
    }

    fn send_to(&mut self, cluster: &Cluster, topic: &str) -> Result<(), ClusterError> {
        let mut sender = cluster.sender(topic)?;
        self.point.checkpoint.clone().map_or(Ok(()), |checkpoint| sender.resume(checkpoint))?;
        let (plan, before, total) = (self.plan, self.sent_in_all(), self.plan.total());
        let push = |record: Record, letter: Option<DeadLetter>| {
            if target_of(plan.target.as_ref(), letter.as_ref()).as_deref() != Some(topic) {
                return Ok(());
            }
            let origin = Origin { stream: record.partition, position: record.offset };
            let partition = partition_for(&record, letter.as_ref(), &plan.growths[topic], &mut sender)?;
            sender.push_from(
                origin,
                NewRecord { partition, ..renewed(&without_dead_letter_headers(record)) },
            )?;
            (self.on_progress)(Progress { done: before + sender.sent, total, bytes: 0 });
            Ok(())
        };
        let outcome = plan.letters.visit(push, self.is_cancelled).and_then(|()| sender.flush());
        self.sent += sender.sent;
        self.point.checkpoint = outcome.is_err().then(|| sender.checkpoint());
        self.point.finished_topics.extend(outcome.is_ok().then(|| topic.to_owned()));
        outcome
    }

    fn describe_sent(&self) -> String {
        let ResendPlan { source, .. } = self.plan;
        format!(
            "Sent {} from {source} to {}",
            count_of(self.sent, "dead letter"),
            self.plan.describe_targets()
        )
    }
}

fn original_partition(letter: Option<&DeadLetter>, sender: &Sender<'_>) -> Option<i32> {
    let letter = letter.filter(|letter| letter.original_topic.as_deref() == Some(sender.topic()))?;
    letter.original_partition.filter(|number| (*number as usize) < sender.rules.partition_count)
}

/// A key goes where the topic's newer records with that key go, which differs from the original partition if
/// the topic has grown. The original partition decides for a record without a key, or if the partitioner is
/// unknown.
fn partition_for(
    record: &Record,
    letter: Option<&DeadLetter>,
    growth: &Growth,
    sender: &mut Sender<'_>,
) -> Result<Option<i32>, ClusterError> {
    let original = original_partition(letter, sender);
    let Some(key) = &record.key else { return Ok(original) };
    let placement = sender.placement()?;
    Ok(match original {
        Some(original) if placement.is_assumed => Some(growth.partition_of(key, original)),
        _ => placement.partition_of(key, record.value.is_none()).or(original),
    })
}

impl Change for ResendDeadLetters<'_> {
    fn describe(&self) -> String {
        format!("send dead letters from {} to {}", self.plan.source, self.plan.describe_targets())
    }

    fn question(&self) -> Option<String> {
        Some("Send these dead letters again?".to_owned())
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let mut preview = self.plan.preview();
        if let sent @ 1.. = self.sent_in_all() {
            preview.warnings.push(format!(
                "An earlier try has sent {} of them, so only the rest are sent.",
                format_count(sent)
            ));
        }
        Ok(preview)
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        self.on_start.as_mut().map_or(Ok(()), |on_start| on_start())?;
        let plan = self.plan;
        for topic in plan.counts.keys() {
            if !self.point.finished_topics.contains(topic)
                && let Err(error) = self.send_to(cluster, topic)
            {
                let partial = describe_partial(self.sent_in_all(), plan.total(), error.is_unsettled);
                return Err(ClusterError {
                    message: format!("Cannot finish sending to {topic}. {error} {partial}"),
                    ..error
                });
            }
        }
        Ok(self.describe_sent())
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        let failure = outcome.as_ref().err();
        (self.sent > 0 || failure.is_some_and(|failure| failure.is_unsettled))
            .then(|| transfer_history_text(&self.describe_sent(), failure))
    }
}
