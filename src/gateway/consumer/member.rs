//! An instance's task. It alone joins, heartbeats and leaves, so that a request which is given up
//! halfway never leaves the group waiting.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::time::timeout;

use super::instances::Instance;
use super::{Consumer, Position, Source};
use crate::broker::Refusal;
use crate::gateway::kafka::{Cursor, EARLIEST, Joined, Member, Shapes, TopicPartition};
use crate::limits::REST_HEARTBEAT_INTERVAL;
use crate::wire::ErrorCode;

/// What the present assignment was made from. When a topic appears, grows or goes, it is made again.
#[derive(Default)]
struct Basis {
    /// Those of the other members, for whom a leader has to notice such changes too.
    other_topics: BTreeSet<String>,
    shapes: Shapes,
    /// Partitions that the group has given it, while it has yet to find its place in them. Joining
    /// again to retry that would rebalance the whole group.
    unplaced: Option<(u64, Vec<TopicPartition>)>,
}

pub(super) async fn run(instance: Arc<Instance>) {
    let consumer = &instance.consumer;
    let session = consumer.kafka.session();
    let staying = async {
        let mut basis = Basis::default();
        while !instance.has_expired() {
            let revision = consumer.state.borrow().revision;
            match consumer.keep_up(&mut basis).await {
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
        consumer.commit_by_itself().await;
        consumer.leave().await;
    }
    consumer.state.send_modify(|state| state.has_left = true);
}

impl Consumer {
    async fn keep_up(&self, basis: &mut Basis) -> Result<(), Refusal> {
        let (source, revision, member, is_settled) = {
            let state = self.state.borrow();
            (state.source.clone(), state.revision, state.member.clone(), state.is_settled)
        };
        let unplaced = basis.unplaced.take().filter(|(as_of, _)| *as_of == revision);
        if is_settled || unplaced.is_some() {
            self.commit_by_itself().await;
            if !member.id.is_empty() {
                self.kafka.heartbeat(&self.group, &member).await?;
            }
            if self.shapes(&source, &basis.other_topics).await? == basis.shapes {
                let Some((_, places)) = unplaced else { return Ok(()) };
                return self.settle(places, basis, revision).await;
            }
            self.state.send_modify(|state| state.is_settled = false);
        }
        self.commit_by_itself().await;
        *basis = Basis { shapes: self.shapes(&source, &BTreeSet::new()).await?, ..Default::default() };
        let topics = match &source {
            Source::Nothing | Source::Partitions(_) => Vec::new(),
            Source::Topics(names) => names.iter().cloned().collect(),
            Source::Pattern(_) => basis.shapes.keys().cloned().collect(),
        };
        self.quietly(|state| {
            state.topics.clone_from(&topics);
            if state.revision == revision && state.first_shapes.is_none() {
                state.first_shapes = Some(basis.shapes.clone());
            }
        });
        let places = match source {
            Source::Topics(_) | Source::Pattern(_) => self.rebalance(&source, &topics, basis).await?,
            Source::Partitions(places) => {
                self.leave().await;
                places.into_iter().collect()
            }
            Source::Nothing => {
                self.leave().await;
                Vec::new()
            }
        };
        self.settle(places, basis, revision).await
    }

    /// Whether joining again is the cure.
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
    async fn shapes(&self, source: &Source, others: &BTreeSet<String>) -> Result<Shapes, Refusal> {
        let names: Vec<String> = match source {
            Source::Nothing => return Ok(Shapes::new()),
            Source::Topics(names) => names.union(others).cloned().collect(),
            Source::Partitions(places) => places.iter().map(|place| place.topic.clone()).collect(),
            Source::Pattern(pattern) => {
                let mut shapes = self.kafka.shapes(None).await?;
                shapes.retain(|name, _| pattern.is_match(name) || others.contains(name));
                return Ok(shapes);
            }
        };
        self.kafka.shapes(Some(&names)).await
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
                Joined::Named(id) => self.quietly(|state| state.member.id = id),
                Joined::Admitted(member, subscriptions) => break (member, subscriptions),
            }
        };
        self.quietly(|state| state.member = member.clone());
        basis.other_topics = subscriptions.values().flatten().cloned().collect();
        basis.shapes = self.shapes(source, &basis.other_topics).await?;
        // A topic that has matched since the join is not in the subscription yet, so it must look new.
        basis.shapes.retain(|name, _| topics.contains(name) || basis.other_topics.contains(name));
        self.kafka.sync(&self.group, &member, &assign_ranges(&subscriptions, &basis.shapes)).await
    }

    /// Keeps its place in the partitions that it had, and finds one in the others.
    async fn settle(
        &self,
        mut places: Vec<TopicPartition>,
        basis: &mut Basis,
        revision: u64,
    ) -> Result<(), Refusal> {
        let id_in = |shapes: &Shapes, place: &TopicPartition| {
            shapes.get(&place.topic).filter(|shape| place.partition < shape.partitions).map(|shape| shape.id)
        };
        let shapes = &basis.shapes;
        places.retain(|place| id_in(shapes, place).is_some());
        basis.unplaced = Some((revision, places.clone()));
        // All that a partition holds is news to an instance that was waiting for it.
        let first = self.state.borrow().first_shapes.clone().unwrap_or_default();
        let (old, new): (Vec<_>, Vec<_>) =
            places.iter().cloned().partition(|place| id_in(&first, place) == id_in(shapes, place));
        let (committed, mut fallback) =
            (self.committed().await?, self.kafka.offsets_at(&old, self.options.reset_to).await?);
        fallback.extend(self.kafka.offsets_at(&new, EARLIEST).await?);
        basis.unplaced = None;
        self.state.send_modify(|state| {
            let mut held = std::mem::take(&mut state.positions);
            for place in places {
                let (topic_id, committed) =
                    (shapes[&place.topic].id, committed.get(&place).map(|commit| commit.offset));
                let offset = committed.or(fallback.get(&place).copied()).unwrap_or(0);
                let fresh = Position {
                    cursor: Cursor { topic_id, partition: place.partition, offset },
                    last_read: None,
                    committed,
                };
                let kept = held.remove(&place).filter(|position| position.cursor.topic_id == topic_id);
                state.positions.insert(place, kept.unwrap_or(fresh));
            }
            (state.is_settled, state.failure) = (state.revision == revision, None);
        });
        Ok(())
    }

    /// A failure only means that the records may be read again.
    async fn commit_by_itself(&self) {
        if self.options.commits_by_itself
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
            self.quietly(|state| state.member = Member::default());
        }
    }
}

/// Kafka's `range` assignor: each topic in runs of partitions, the longer runs to the first members.
fn assign_ranges<'a>(
    subscriptions: &'a BTreeMap<String, Vec<String>>,
    shapes: &Shapes,
) -> BTreeMap<&'a str, Vec<TopicPartition>> {
    let mut plan = BTreeMap::from_iter(subscriptions.keys().map(|id| (id.as_str(), Vec::new())));
    for (topic, shape) in shapes {
        let readers = Vec::from_iter(subscriptions.iter().filter(|(_, topics)| topics.contains(topic)));
        let mut partitions = 0..shape.partitions;
        for (served, (id, _)) in readers.iter().enumerate() {
            let share = partitions.len().div_ceil(readers.len() - served);
            let run = partitions.by_ref().take(share).map(|partition| TopicPartition::new(topic, partition));
            plan.entry(id.as_str()).or_default().extend(run);
        }
    }
    plan
}
