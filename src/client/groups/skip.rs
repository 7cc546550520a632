//! Moving a group past the next message of one partition.
//!
//! Adding one to the committed offset is not enough. That offset may hold a transaction marker, or compaction
//! may have removed it, so the partition is read to find the message.

use super::changes::ResetOffsets;
use super::lag::Depth;
use super::reset::{Reset, ResetTo};
use super::{Group, Position};
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::Undo;
use crate::client::kafka::{Cluster, Paging, Span, Start, TransactionState};
use crate::common::limits::SKIP_ABORTED_MAX;
use crate::common::units::{count_of, format_age};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skip {
    pub group: String,
    /// The topic and the partition can be left out if only one partition lags.
    pub topic: Option<String>,
    pub partition: Option<i32>,
    /// The group's committed offset or the message's offset. Nothing is skipped if the group is elsewhere.
    pub offset: Option<i64>,
}

#[derive(Clone)]
pub struct SkipMessage {
    reset: ResetOffsets,
    pub topic: String,
    pub partition: i32,
    committed: i64,
    pub skipped: Skipped,
}

#[derive(Debug, Clone, Copy)]
pub struct Skipped {
    pub first_offset: i64,
    last_offset: i64,
    timestamp: Option<i64>,
    /// Records of aborted transactions that follow each other are skipped together.
    pub aborted_count: usize,
}

fn refusal(message: String) -> ClusterError {
    ClusterError::new(ErrorKind::Refused, message)
}

fn place(position: &Position) -> String {
    format!("partition {} of {}", position.partition, position.topic)
}

fn choose<'a>(group: &'a Group, skip: &Skip) -> Result<&'a Position, ClusterError> {
    const NAMED_MAX: usize = 8;
    let named = Vec::from_iter(group.positions.iter().filter(|at| {
        at.committed.is_some()
            && skip.topic.as_ref().is_none_or(|topic| *topic == at.topic)
            && skip.partition.is_none_or(|number| number == at.partition)
    }));
    // A partition whose lag is not known may be the one that is meant.
    let lagging = Vec::from_iter(named.iter().copied().filter(|at| at.lag() != Some(0)));
    let id = &group.id;
    match lagging[..] {
        [only] => Ok(only),
        [] if named.is_empty() => Err(refusal(format!(
            "The group {id} has no committed offset there, so its next message is not known. Check the topic and the partition, or reset its offsets."
        ))),
        [] => Err(refusal(format!("The group {id} has caught up, so there is no message to skip."))),
        _ => {
            let mut places = Vec::from_iter(lagging.iter().take(NAMED_MAX).map(|at| place(at)));
            places.extend((lagging.len() > NAMED_MAX).then(|| format!("{} more", lagging.len() - NAMED_MAX)));
            let places = places.join(", ");
            Err(refusal(format!("The group {id} lags in {places}. Name one topic and partition.")))
        }
    }
}

impl Cluster {
    /// Changes nothing. A group with members gets a plan too, which cannot be applied until they leave.
    pub fn plan_skip(&self, skip: &Skip) -> Result<SkipMessage, ClusterError> {
        let group = self.describe_group(&skip.group, Depth::Markers)?;
        let position = choose(&group, skip)?;
        let (id, place) = (&group.id, place(position));
        position.log.as_ref().map_err(Clone::clone)?;
        if let Some(loss) = position.loss().explanations().next() {
            return Err(refusal(format!(
                "The group's offset is outside {place}, so there is no message to skip. Reset its offsets instead. {loss}"
            )));
        }
        let Some(committed) = position.first_unread() else {
            return Err(refusal(format!(
                "The share group {id} is done with some later messages in {place}, and a skip would deliver those again."
            )));
        };
        let skipped = self.find_skipped(position, committed)?;
        if let Some(offset) = skip.offset.filter(|offset| ![committed, skipped.first_offset].contains(offset))
        {
            return Err(refusal(format!(
                "The group {id} is not at offset {offset} in {place}. Its next message is at offset {}.",
                skipped.first_offset
            )));
        }
        let (topic, partition) = (position.topic.clone(), position.partition);
        let to = ResetTo::Offset(skipped.last_offset + 1);
        let plan = self.plan_reset(&Reset {
            group: id.clone(),
            topic: Some(topic.clone()),
            partition: Some(partition),
            to,
        })?;
        if !matches!(&plan.moves[..], [step] if (step.from, step.to) == (Some(committed), Some(skipped.last_offset + 1)))
        {
            return Err(refusal(format!("The offsets in {place} changed while they were read. Try again.")));
        }
        Ok(SkipMessage { reset: ResetOffsets(plan), topic, partition, committed, skipped })
    }

    /// Whether consumers see aborted records is not known, so those are never skipped together with a
    /// committed record.
    fn find_skipped(&self, position: &Position, from: i64) -> Result<Skipped, ClusterError> {
        let span = Span {
            start: Start::Offset(from),
            partitions: vec![position.partition],
            shows_uncommitted: true,
            ..Span::default()
        };
        let cursor = self.cursor(&position.topic, &span, &|| false)?;
        let paging = Paging { expected: 1, filter: None, on_progress: &mut |_| {}, is_cancelled: &|| false };
        let (mut found, mut is_undecided) = (None::<Skipped>, false);
        let reading = self.page(&cursor, paging, |record| {
            let is_aborted = record.transaction_state == TransactionState::Aborted;
            if found.is_some() && !is_aborted {
                return Ok(false);
            }
            is_undecided = record.transaction_state == TransactionState::Undecided;
            if let TransactionState::Unreadable(reason) = record.transaction_state {
                return Err(refusal(format!(
                    "The message at offset {} cannot be read, because {reason}. Reset the group's offset to a later message.",
                    record.offset
                )));
            }
            let (first_offset, timestamp) = (record.offset, record.timestamp);
            let skipped = found.get_or_insert(Skipped { first_offset, last_offset: 0, timestamp, aborted_count: 0 });
            skipped.last_offset = record.offset;
            skipped.aborted_count += usize::from(is_aborted);
            Ok(is_aborted && skipped.aborted_count < SKIP_ABORTED_MAX)
        })?;
        if let Some(gaps) = reading.into_parts().1.describe() {
            return Err(refusal(format!("The group's next message could not be found. {gaps}")));
        }
        let place = place(position);
        match found {
            Some(skipped) if is_undecided => Err(refusal(format!(
                "The message at offset {} in {place} waits for a transaction that is still open. Consumers with read_committed go on when that transaction ends, so a skip would only lose the message.",
                skipped.first_offset
            ))),
            Some(skipped) => Ok(skipped),
            None => Err(refusal(format!(
                "Only transaction markers follow the group's offset in {place}, so there is no message to skip."
            ))),
        }
    }
}

impl SkipMessage {
    /// Set while the group has members. Kafka lets only those commit, and they keep their place in memory.
    pub fn active_error(&self) -> Option<&ClusterError> {
        self.reset.0.active_error.as_ref()
    }

    fn what(&self) -> String {
        let Skipped { first_offset, aborted_count, .. } = self.skipped;
        let place = format!("offset {first_offset} in partition {} of {}", self.partition, self.topic);
        match aborted_count {
            0 => format!("the message at {place}"),
            count => format!("{} from {place}", count_of(count, "aborted message")),
        }
    }

    /// What the skip would do, even if the group still has members.
    pub fn outline(&self, cluster_name: &str) -> Preview {
        let Skipped { first_offset, last_offset, timestamp, aborted_count } = self.skipped;
        let summary =
            format!("The group {} in {cluster_name} will skip {}.", self.reset.0.group, self.what());
        let mut details = vec![format!("Its offset moves from {} to {}", self.committed, last_offset + 1)];
        if first_offset > self.committed {
            details.push(format!(
                "The offsets before {first_offset} hold transaction markers, or were compacted"
            ));
        }
        let age = |ms: i64| format_age(jiff::Timestamp::now().as_millisecond().saturating_sub(ms));
        details.extend(timestamp.map(|ms| format!("The message is {} old, and stays in the topic", age(ms))));
        let warning = if aborted_count > 0 {
            "Consumers with read_committed never see aborted messages. If yours use it, they fail on a later message, so skip again after this."
        } else {
            "A consumer that commits in batches may be failing on a later message than this one. Compare the offset with the consumer's log."
        };
        Preview { details, warnings: vec![warning.to_owned()], ..Preview::new(summary) }
    }
}

impl Change for SkipMessage {
    fn describe(&self) -> String {
        format!("skip a message for the group {}: {}", self.reset.0.group, self.what())
    }

    fn question(&self) -> Option<String> {
        Some("Skip this message?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        self.active_error().cloned().map_or_else(|| Ok(self.outline(cluster.name())), Err)
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        self.reset.send(cluster)?;
        Ok(format!("Moved the group {} past {}", self.reset.0.group, self.what()))
    }

    fn undo(&self) -> Undo {
        self.reset.undo()
    }
}
