//! An instance's task. It alone joins, heartbeats and leaves, so that a request which is given up
//! halfway never leaves the group waiting.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::time::timeout;

use super::instances::Instance;
use super::{Consumer, Position, Source};
use crate::common::limits::REST_HEARTBEAT_INTERVAL;
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::gateway::kafka::{Cursor, EARLIEST, Joined, Member, TopicInfos, TopicPartition};

/// What the present assignment was made from. When a topic appears, grows or goes, it is made again.
#[derive(Default)]
struct Basis {
    /// Those of the other members, for whom a leader has to notice such changes too.
    other_topics: BTreeSet<String>,
    topic_infos: TopicInfos,
    /// Partitions that the group has given it, while their positions have not been looked up yet. Joining
    /// again to retry that would rebalance the whole group.
    unpositioned: Option<(u64, Vec<TopicPartition>)>,
}

pub(super) async fn run(instance: Arc<Instance>) {
    let consumer = &instance.consumer;
    let session = consumer.kafka.session();
    let staying = async {
        let mut basis = Basis::default();
        while !instance.has_expired() {
            let revision = consumer.state.borrow().revision;
            match consumer.maintain_membership(&mut basis).await {
                Err(refusal) if consumer.recovers_from(&refusal) => {
                    tokio::time::sleep(REST_HEARTBEAT_INTERVAL / 20).await
                }
                outcome => {
                    consumer.state.send_if_modified(|state| {
                        let failure = outcome.err().filter(|_| state.revision == revision);
                        std::mem::replace(&mut state.failure, failure.clone()) != failure
                    });
                    let _ =
                        timeout(REST_HEARTBEAT_INTERVAL, consumer.until(|state| state.revision != revision))
                            .await;
                }
            }
        }
    };
    tokio::select! {
        () = staying => {}
        () = consumer.until(|state| state.is_closed) => {}
        () = session.ended() => {}
    }
    consumer.state.send_modify(|state| state.is_closed = true);
    // A space that was deleted or restored has no groups to tell.
    if !session.space.is_closed() {
        consumer.auto_commit().await;
        consumer.leave().await;
    }
    consumer.state.send_modify(|state| state.has_left = true);
}

impl Consumer {
    async fn maintain_membership(&self, basis: &mut Basis) -> Result<(), Refusal> {
        let (source, revision, member, is_settled) = {
            let state = self.state.borrow();
            (state.source.clone(), state.revision, state.member.clone(), state.is_settled)
        };
        let unpositioned = basis.unpositioned.take().filter(|(as_of, _)| *as_of == revision);
        if is_settled || unpositioned.is_some() {
            self.auto_commit().await;
            if !member.id.is_empty() {
                self.kafka.heartbeat(&self.group, &member).await?;
            }
            if self.topic_infos(&source, &basis.other_topics).await? == basis.topic_infos {
                let Some((_, topic_partitions)) = unpositioned else { return Ok(()) };
                return self.settle(topic_partitions, basis, revision).await;
            }
            self.state.send_modify(|state| state.is_settled = false);
        }
        self.auto_commit().await;
        *basis =
            Basis { topic_infos: self.topic_infos(&source, &BTreeSet::new()).await?, ..Default::default() };
        let topics = match &source {
            Source::Nothing | Source::Partitions(_) => Vec::new(),
            Source::Topics(names) => names.iter().cloned().collect(),
            Source::Pattern(_) => basis.topic_infos.keys().cloned().collect(),
        };
        self.update_silently(|state| {
            state.topics.clone_from(&topics);
            if state.revision == revision && state.first_topic_infos.is_none() {
                state.first_topic_infos = Some(basis.topic_infos.clone());
            }
        });
        let topic_partitions = match source {
            Source::Topics(_) | Source::Pattern(_) => self.rebalance(&source, &topics, basis).await?,
            Source::Partitions(topic_partitions) => {
                self.leave().await;
                topic_partitions.into_iter().collect()
            }
            Source::Nothing => {
                self.leave().await;
                Vec::new()
            }
        };
        self.settle(topic_partitions, basis, revision).await
    }

    /// Whether joining the group again fixes this error.
    fn recovers_from(&self, refusal: &Refusal) -> bool {
        let is_evicted = matches!(refusal.code, ErrorCode::UnknownMemberId | ErrorCode::IllegalGeneration);
        if !is_evicted && refusal.code != ErrorCode::RebalanceInProgress {
            return false;
        }
        self.state.send_modify(|state| {
            state.is_settled = false;
            if is_evicted {
                // Others may have read its partitions since.
                state.positions.clear();
            }
            if refusal.code == ErrorCode::UnknownMemberId {
                state.member = Member::default();
            }
        });
        true
    }

    /// The existing topics that the source names or matches, and those of `others`.
    async fn topic_infos(&self, source: &Source, others: &BTreeSet<String>) -> Result<TopicInfos, Refusal> {
        let names: Vec<String> = match source {
            Source::Nothing => return Ok(TopicInfos::new()),
            Source::Topics(names) => names.union(others).cloned().collect(),
            Source::Partitions(topic_partitions) => {
                topic_partitions.iter().map(|topic_partition| topic_partition.topic.clone()).collect()
            }
            Source::Pattern(pattern) => {
                let mut topic_infos = self.kafka.topic_infos(None).await?;
                topic_infos.retain(|name, topic| {
                    pattern.is_match(name) && !topic.is_internal || others.contains(name)
                });
                return Ok(topic_infos);
            }
        };
        self.kafka.topic_infos(Some(&names)).await
    }

    async fn rebalance(
        &self,
        source: &Source,
        topics: &[String],
        basis: &mut Basis,
    ) -> Result<Vec<TopicPartition>, Refusal> {
        let (member, subscriptions) = loop {
            let id = self.state.borrow().member.id.clone();
            match self.kafka.join(&self.group, &id, topics).await? {
                Joined::Named(id) => self.update_silently(|state| state.member.id = id),
                Joined::Admitted(member, subscriptions) => break (member, subscriptions),
            }
        };
        self.update_silently(|state| state.member = member.clone());
        basis.other_topics = subscriptions.values().flatten().cloned().collect();
        basis.topic_infos = self.topic_infos(source, &basis.other_topics).await?;
        // A topic that has matched since the join is not in the subscription yet, so it must look new.
        basis.topic_infos.retain(|name, _| topics.contains(name) || basis.other_topics.contains(name));
        self.kafka.sync(&self.group, &member, &assign_ranges(&subscriptions, &basis.topic_infos)).await
    }

    /// Keeps the positions in the partitions that the instance had, and looks up positions for the others.
    async fn settle(
        &self,
        mut topic_partitions: Vec<TopicPartition>,
        basis: &mut Basis,
        revision: u64,
    ) -> Result<(), Refusal> {
        let id_in = |topic_infos: &TopicInfos, topic_partition: &TopicPartition| {
            topic_infos
                .get(&topic_partition.topic)
                .filter(|topic_info| topic_partition.partition < topic_info.partitions)
                .map(|topic_info| topic_info.id)
        };
        let topic_infos = &basis.topic_infos;
        topic_partitions.retain(|topic_partition| id_in(topic_infos, topic_partition).is_some());
        basis.unpositioned = Some((revision, topic_partitions.clone()));
        // A partition that appeared after the subscription is read from its start.
        let first = self.state.borrow().first_topic_infos.clone().unwrap_or_default();
        let (old, new): (Vec<_>, Vec<_>) = topic_partitions.iter().cloned().partition(|topic_partition| {
            id_in(&first, topic_partition) == id_in(topic_infos, topic_partition)
        });
        let (committed, mut fallback) =
            (self.committed().await?, self.kafka.offsets_at(&old, self.options.reset_to).await?);
        fallback.extend(self.kafka.offsets_at(&new, EARLIEST).await?);
        basis.unpositioned = None;
        self.state.send_modify(|state| {
            let mut held = std::mem::take(&mut state.positions);
            for topic_partition in topic_partitions {
                let (topic_id, committed) = (
                    topic_infos[&topic_partition.topic].id,
                    committed.get(&topic_partition).map(|commit| commit.offset),
                );
                let offset = committed.or(fallback.get(&topic_partition).copied()).unwrap_or(0);
                let fresh = Position {
                    cursor: Cursor { topic_id, partition: topic_partition.partition, offset },
                    last_read: None,
                    committed,
                };
                let kept =
                    held.remove(&topic_partition).filter(|position| position.cursor.topic_id == topic_id);
                state.positions.insert(topic_partition, kept.unwrap_or(fresh));
            }
            (state.is_settled, state.failure) = (state.revision == revision, None);
        });
        Ok(())
    }

    /// A failure only means that the records may be read again.
    async fn auto_commit(&self) {
        if self.options.auto_commits
            && let Err(refusal) = self.commit_positions(true).await
        {
            tracing::debug!("a REST consumer of {} could not commit: {}", self.group, refusal.message);
        }
    }

    /// If this fails, the group drops the member once its session is over.
    async fn leave(&self) {
        let member = self.state.borrow().member.clone();
        if !member.id.is_empty() {
            let _ = self.kafka.leave(&self.group, &member).await;
            self.update_silently(|state| state.member = Member::default());
        }
    }
}

/// Kafka's `range` assignor: each topic in runs of partitions, the longer runs to the first members.
fn assign_ranges<'a>(
    subscriptions: &'a BTreeMap<String, Vec<String>>,
    topic_infos: &TopicInfos,
) -> BTreeMap<&'a str, Vec<TopicPartition>> {
    let mut plan = BTreeMap::from_iter(subscriptions.keys().map(|id| (id.as_str(), Vec::new())));
    for (topic, topic_info) in topic_infos {
        let readers = Vec::from_iter(subscriptions.iter().filter(|(_, topics)| topics.contains(topic)));
        let mut partitions = 0..topic_info.partitions;
        for (served, (id, _)) in readers.iter().enumerate() {
            let share = partitions.len().div_ceil(readers.len() - served);
            let run = partitions.by_ref().take(share).map(|partition| TopicPartition::new(topic, partition));
            plan.entry(id.as_str()).or_default().extend(run);
        }
    }
    plan
}
