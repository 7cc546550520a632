//! A consumer instance of the REST API: a real member of its group, with a task of its own that
//! heartbeats and takes part in rebalances while requests come and go.

mod instances;
mod member;
mod reading;

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use tokio::sync::watch;
use tokio::time::timeout;

use super::error::ApiError;
use super::kafka::{Commit, Cursor, Kafka, Member, TopicInfos, TopicPartition};
use crate::common::limits::REST_REBALANCE_WAIT;
use crate::server::broker::Refusal;
pub use instances::{InstanceGuard, Instances};

pub struct Consumer {
    kafka: Kafka,
    group: String,
    options: Options,
    state: watch::Sender<State>,
}

pub struct Options {
    /// Where to start without a committed offset: `EARLIEST` or `LATEST`.
    pub reset_to: i64,
    pub auto_commits: bool,
}

#[derive(Clone, Default)]
pub enum Source {
    #[default]
    Nothing,
    Topics(BTreeSet<String>),
    Pattern(Regex),
    /// Chosen by the client, outside the group's sharing.
    Partitions(BTreeSet<TopicPartition>),
}

#[derive(Default)]
struct State {
    source: Source,
    /// Counts changes of source, so that the task can tell when its work is out of date.
    revision: u64,
    /// The source's topics, which for a pattern are those that match now.
    topics: Vec<String>,
    /// Those that existed when the source was set.
    first_topic_infos: Option<TopicInfos>,
    member: Member,
    /// Whether `positions` are this instance's to read. Not so during a rebalance.
    is_settled: bool,
    positions: BTreeMap<TopicPartition, Position>,
    /// Why the last attempt to settle failed.
    failure: Option<Refusal>,
    is_closed: bool,
    has_left: bool,
}

#[derive(Clone)]
struct Position {
    cursor: Cursor,
    last_read: Option<i64>,
    /// What this instance last committed or found committed.
    committed: Option<i64>,
}

fn gone() -> ApiError {
    ApiError::new(40403, "Consumer instance not found.")
}

fn illegal_state(message: &str) -> ApiError {
    ApiError::new(40903, format!("Illegal state: {message}"))
}

impl Consumer {
    pub fn source(&self) -> Source {
        self.state.borrow().source.clone()
    }

    pub fn topics(&self) -> Vec<String> {
        self.state.borrow().topics.clone()
    }

    pub fn partitions(&self) -> Vec<TopicPartition> {
        self.state.borrow().positions.keys().cloned().collect()
    }

    /// Waits a while for its partitions, so that what is produced after the answer is read even from `latest`.
    pub async fn set_source(&self, source: Source) -> Result<(), ApiError> {
        match (self.source(), &source) {
            (Source::Topics(_) | Source::Pattern(_), Source::Partitions(_))
            | (Source::Partitions(_), Source::Topics(_) | Source::Pattern(_)) => {
                return Err(illegal_state(
                    "an instance can have a subscription or an assignment, not both. Delete its subscription first.",
                ));
            }
            _ => {}
        }
        self.state.send_modify(|state| {
            (state.source, state.revision) = (source, state.revision + 1);
            (state.is_settled, state.failure, state.first_topic_infos) = (false, None, None);
        });
        self.wait_until_settled().await
    }

    /// A rebalance that takes longer is no failure.
    pub async fn wait_until_settled(&self) -> Result<(), ApiError> {
        let _ = timeout(REST_REBALANCE_WAIT, self.until(|state| state.is_settled || state.is_broken())).await;
        self.state.borrow().health()
    }

    /// Commits the given offsets as they are.
    pub async fn commit(&self, offsets: &BTreeMap<TopicPartition, Commit>) -> Result<(), Refusal> {
        let member = self.state.borrow().member.clone();
        self.kafka.commit(&self.group, &member, offsets).await
    }

    /// Commits where it stands. Returns the last offset read in each partition that it has read from.
    pub async fn commit_positions(&self, only_if_moved: bool) -> Result<Vec<(TopicPartition, i64)>, Refusal> {
        let mut positions = self.state.borrow().positions.clone();
        positions.retain(|_, position| !only_if_moved || position.committed != Some(position.cursor.offset));
        if !positions.is_empty() {
            // A commit names its topic, and must not land on a later topic of that name.
            let names = Vec::from_iter(positions.keys().map(|topic_partition| topic_partition.topic.clone()));
            let topic_infos = self.kafka.topic_infos(Some(&names)).await?;
            positions.retain(|topic_partition, position| {
                topic_infos
                    .get(&topic_partition.topic)
                    .is_some_and(|topic_info| topic_info.id == position.cursor.topic_id)
            });
        }
        let offsets = positions
            .iter()
            .map(|(topic_partition, position)| (topic_partition.clone(), position.cursor.offset.into()));
        self.commit(&offsets.collect()).await?;
        self.update_silently(|state| {
            for (topic_partition, position) in &mut state.positions {
                position.committed =
                    positions.get(topic_partition).map(|sent| sent.cursor.offset).or(position.committed);
            }
        });
        Ok(positions
            .into_iter()
            .filter_map(|(topic_partition, position)| Some((topic_partition, position.last_read?)))
            .collect())
    }

    pub async fn committed(&self) -> Result<BTreeMap<TopicPartition, Commit>, Refusal> {
        self.kafka.committed(&self.group).await
    }

    /// All or none.
    pub fn seek(&self, offsets: &BTreeMap<TopicPartition, i64>) -> Result<(), ApiError> {
        self.check_assigned(offsets.keys())?;
        self.update_silently(|state| {
            for (topic_partition, position) in &mut state.positions {
                position.cursor.offset =
                    offsets.get(topic_partition).copied().unwrap_or(position.cursor.offset);
            }
        });
        Ok(())
    }

    pub fn check_assigned<'a>(
        &self,
        mut topic_partitions: impl Iterator<Item = &'a TopicPartition>,
    ) -> Result<(), ApiError> {
        let state = self.state.borrow();
        match topic_partitions.find(|topic_partition| !state.positions.contains_key(topic_partition)) {
            Some(TopicPartition { topic, partition }) => Err(illegal_state(&format!(
                "partition {partition} of {topic} is not assigned to this instance."
            ))),
            None => Ok(()),
        }
    }

    /// Returns once it has left its group.
    pub async fn close(&self) {
        self.state.send_modify(|state| state.is_closed = true);
        self.until(|state| state.has_left).await;
    }

    async fn until(&self, holds: impl FnMut(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(holds).await;
    }

    /// Changes the state without waking its watchers.
    fn update_silently(&self, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            change(state);
            false
        });
    }
}

impl State {
    fn is_broken(&self) -> bool {
        self.is_closed || self.failure.is_some()
    }

    fn health(&self) -> Result<(), ApiError> {
        if self.is_closed {
            return Err(gone());
        }
        self.failure.clone().map_or(Ok(()), |failure| Err(failure.into()))
    }
}
