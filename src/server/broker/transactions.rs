//! The transactional ids of one space, as a state machine that has no clock, socket or file.
//!
//! Each step returns an id's next state, which takes effect by [`Transactions::apply`] once stored.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::topic::PartitionId;
use crate::common::wire::ErrorCode;
use crate::common::wire::marker::Outcome;

/// The epoch above this one is kept for the marker that fences it.
const EPOCH_MAX: i16 = i16::MAX - 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Producer {
    pub id: i64,
    pub epoch: i16,
}

impl Producer {
    fn next_epoch(self) -> Self {
        Self { epoch: self.epoch.saturating_add(1), ..self }
    }

    pub fn is_exhausted(self) -> bool {
        self.epoch > EPOCH_MAX
    }
}

/// How a producer ends its transaction.
#[derive(Clone, Copy)]
pub struct Ending {
    pub outcome: Outcome,
    /// Transaction version 2, in which every transaction has an epoch of its own.
    pub raises_epoch: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Left by adding a partition or a group.
    Empty,
    /// Left by the producer's decision, its time-out, or its successor.
    Ongoing,
    /// The outcome is final. Left once every partition has its marker.
    Decided(Outcome),
    /// Left like `Empty`.
    Complete(Outcome),
}

impl Stage {
    /// Kafka's names, with two for states that the sandbox never shows.
    pub const NAMES: [&str; 8] = [
        "Empty",
        "Ongoing",
        "PrepareAbort",
        "PrepareCommit",
        "CompleteAbort",
        "CompleteCommit",
        "Dead",
        "PrepareEpochFence",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[match self {
            Self::Empty => 0,
            Self::Ongoing => 1,
            Self::Decided(outcome) => 2 + outcome as usize,
            Self::Complete(outcome) => 4 + outcome as usize,
        }]
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transaction {
    pub producer: Producer,
    /// Who had the id before this epoch, unless a newer producer has taken it over. That producer may have missed
    /// the answer (KIP-360) or have timed out (KIP-890), and is then told the present epoch.
    previous: Option<Producer>,
    pub timeout_ms: i32,
    pub stage: Stage,
    pub partitions: BTreeSet<PartitionId>,
    pub groups: BTreeSet<String>,
    pub started_ms: Option<i64>,
    updated_ms: i64,
    /// The first offset of the last committed transaction on each of its partitions. Power loss can take its markers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_commit: Vec<(PartitionId, i64)>,
}

#[derive(Default)]
pub struct Transactions {
    pub by_id: BTreeMap<String, Transaction>,
}

/// What a producer that starts up needs.
pub enum Start {
    /// It has been given this already.
    Repeat(Producer),
    /// Its predecessor's transaction must first be aborted, from this state.
    AfterAbort(Box<Transaction>),
    Now,
}

impl Transactions {
    pub fn apply(&mut self, id: String, transaction: Option<Transaction>) {
        match transaction {
            Some(transaction) => self.by_id.insert(id, transaction),
            None => self.by_id.remove(&id),
        };
    }

    /// `known` is what a producer that is recovering from an error had.
    pub fn start(&self, id: &str, known: Option<Producer>, now_ms: i64) -> Result<Start, ErrorCode> {
        let Some(current) = self.by_id.get(id) else { return Ok(Start::Now) };
        if known.is_some_and(|known| known != current.producer) {
            let is_repeat = known == current.previous && !current.is_open();
            return if is_repeat {
                Ok(Start::Repeat(current.producer))
            } else {
                Err(ErrorCode::ProducerFenced)
            };
        }
        match current.stage {
            Stage::Ongoing => Ok(Start::AfterAbort(Box::new(current.fenced(now_ms)))),
            Stage::Decided(_) => Err(ErrorCode::ConcurrentTransactions),
            Stage::Empty | Stage::Complete(_) => Ok(Start::Now),
        }
    }

    /// The id's next epoch, or `None` if it needs a new producer id.
    pub fn successor(&self, id: &str) -> Option<Producer> {
        let Producer { id, epoch } = self.by_id.get(id)?.producer;
        (epoch < EPOCH_MAX).then(|| Producer { id, epoch: epoch + 1 })
    }

    /// The id's state, if `producer` is its current one and may act.
    pub fn held_by(&self, id: &str, producer: Producer) -> Result<&Transaction, ErrorCode> {
        match self.by_id.get(id).filter(|current| current.producer.id == producer.id) {
            _ if id.is_empty() => Err(ErrorCode::InvalidRequest),
            None => Err(ErrorCode::InvalidProducerIdMapping),
            Some(current) if current.producer != producer || producer.is_exhausted() => {
                Err(ErrorCode::ProducerFenced)
            }
            Some(current) if matches!(current.stage, Stage::Decided(_)) => {
                Err(ErrorCode::ConcurrentTransactions)
            }
            Some(current) => Ok(current),
        }
    }

    /// The state with the outcome decided. `None` for a retry of the decision that was already carried out.
    pub fn end(
        &self,
        id: &str,
        producer: Producer,
        ending: Ending,
        now_ms: i64,
    ) -> Result<Option<Transaction>, ErrorCode> {
        let Ending { outcome, raises_epoch } = ending;
        let ended = self.by_id.get(id).filter(|current| raises_epoch && current.has_followed(producer));
        match ended.map(|current| current.stage) {
            Some(Stage::Complete(done)) if done == outcome => return Ok(None),
            Some(Stage::Decided(done)) if done == outcome => return Err(ErrorCode::ConcurrentTransactions),
            Some(Stage::Complete(_) | Stage::Decided(_)) => return Err(ErrorCode::InvalidTxnState),
            _ => {}
        }
        let current = self.held_by(id, producer)?;
        let decided = Transaction { stage: Stage::Decided(outcome), updated_ms: now_ms, ..current.clone() };
        match current.stage {
            // A producer that does not know whether its first write arrived may abort all the same.
            stage if raises_epoch && (stage == Stage::Ongoing || outcome == Outcome::Abort) => {
                Ok(Some(Transaction { producer: producer.next_epoch(), previous: Some(producer), ..decided }))
            }
            Stage::Ongoing => Ok(Some(decided)),
            Stage::Complete(done) if done == outcome && !raises_epoch => Ok(None),
            _ => Err(ErrorCode::InvalidTxnState),
        }
    }

    /// Transactions that have run out of time, as aborted, and those whose markers are still owed.
    pub fn overdue(&self, now_ms: i64) -> Vec<(String, Transaction)> {
        let next = |current: &Transaction| match (current.stage, current.started_ms) {
            (Stage::Ongoing, Some(started_ms)) if now_ms - started_ms > current.timeout_ms.into() => {
                Some(current.fenced(now_ms))
            }
            (Stage::Decided(_), _) => Some(current.clone()),
            _ => None,
        };
        self.by_id.iter().filter_map(|(id, current)| next(current).map(|next| (id.clone(), next))).collect()
    }

    pub fn unused_since(&self, cutoff_ms: i64) -> impl Iterator<Item = &String> {
        let is_unused = move |current: &Transaction| !current.is_open() && current.updated_ms <= cutoff_ms;
        self.by_id.iter().filter(move |(_, current)| is_unused(current)).map(|(id, _)| id)
    }
}

impl Transaction {
    pub fn new(producer: Producer, previous: Option<Producer>, timeout_ms: i32, now_ms: i64) -> Self {
        let (partitions, groups) = Default::default();
        Self {
            producer,
            previous,
            timeout_ms,
            stage: Stage::Empty,
            partitions,
            groups,
            started_ms: None,
            updated_ms: now_ms,
            last_commit: Vec::new(),
        }
    }

    /// Whether this is the epoch that came after the producer's, with no newer producer in between.
    pub fn has_followed(&self, producer: Producer) -> bool {
        self.previous == Some(producer)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Ongoing | Stage::Decided(_))
    }

    pub fn including(&self, partitions: &[PartitionId], group: Option<&str>, now_ms: i64) -> Self {
        let mut next = Self { stage: Stage::Ongoing, previous: None, updated_ms: now_ms, ..self.clone() };
        if self.stage != Stage::Ongoing {
            next.started_ms = Some(now_ms);
        }
        next.partitions.extend(partitions);
        next.groups.extend(group.map(str::to_owned));
        next
    }

    /// Under a higher epoch, which shuts the producer out of every partition. Unless it was decided, it is aborted.
    pub fn fenced(&self, now_ms: i64) -> Self {
        let is_decided = matches!(self.stage, Stage::Decided(_));
        Self {
            producer: self.producer.next_epoch(),
            previous: (!is_decided).then_some(self.producer),
            stage: if is_decided { self.stage } else { Stage::Decided(Outcome::Abort) },
            updated_ms: now_ms,
            ..self.clone()
        }
    }

    /// Under a new producer id, once the old one has used up its epochs.
    pub fn renewed(&self, producer: Producer) -> Self {
        Self { producer, last_commit: Vec::new(), ..self.clone() }
    }

    pub fn completed(self, outcome: Outcome) -> Self {
        Self { stage: Stage::Complete(outcome), partitions: BTreeSet::new(), groups: BTreeSet::new(), ..self }
    }
}
