//! Reading through an instance. Positions move only when nothing is left to wait for, so a client
//! that gives up on a read loses no records.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout_at};

use super::{Consumer, Source, illegal_state};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::{Budget, Cursor, Record, TopicPartition};

/// A partition, where it was read from, and what was there.
type Fetched = (TopicPartition, Cursor, Bytes);

impl Consumer {
    /// Returns as soon as there are records, and nothing once `wait` is over.
    pub async fn read(
        &self,
        budget: Budget,
        wait: Duration,
    ) -> Result<Vec<(TopicPartition, Vec<Record>)>, ApiError> {
        if matches!(self.source(), Source::Nothing) {
            return Err(illegal_state(
                "the instance has no subscription and no assignment. Subscribe to topics or assign partitions first.",
            ));
        }
        let (deadline, mut changes) = (Instant::now() + wait, self.state.subscribe());
        loop {
            let mut from = {
                let state = changes.borrow_and_update();
                state.health()?;
                let positions = state.positions.iter().filter(|_| state.is_settled);
                Vec::from_iter(
                    positions.map(|(topic_partition, position)| (topic_partition.clone(), position.cursor)),
                )
            };
            // So that a full partition cannot starve the ones behind it.
            fastrand::shuffle(&mut from);
            let fetched = tokio::select! {
                biased;
                _ = changes.changed() => Some(Vec::new()),
                fetched = self.fetch(from, &budget, deadline) => fetched?,
            };
            match fetched {
                Some(fetched) => {
                    let records = self.hand_out(fetched, budget)?;
                    if !records.is_empty() {
                        return Ok(records);
                    }
                }
                None => {
                    let _ = timeout_at(deadline, changes.changed()).await;
                }
            }
            if Instant::now() >= deadline {
                return Ok(Vec::new());
            }
        }
    }

    /// `None` when only a new assignment can bring anything.
    async fn fetch(
        &self,
        from: Vec<(TopicPartition, Cursor)>,
        budget: &Budget,
        deadline: Instant,
    ) -> Result<Option<Vec<Fetched>>, Refusal> {
        let cursors = Vec::from_iter(from.iter().map(|(_, cursor)| *cursor));
        if cursors.is_empty() {
            return Ok(None);
        }
        let results =
            self.kafka.fetch(&cursors, budget, deadline.saturating_duration_since(Instant::now())).await?;
        let (mut fetched, mut out_of_range, mut has_offline) = (Vec::new(), Vec::new(), false);
        for ((topic_partition, cursor), result) in from.into_iter().zip(results) {
            match result.map_err(|refusal| (refusal.code, refusal)) {
                Ok(batches) => fetched.push((topic_partition, cursor, batches)),
                Err((ErrorCode::OffsetOutOfRange, _)) => out_of_range.push(topic_partition),
                Err((ErrorCode::UnknownTopicId, _)) => return Ok(None),
                Err((ErrorCode::NotLeaderOrFollower, _)) => has_offline = true,
                Err((_, refusal)) => return Err(refusal),
            }
        }
        if has_offline && out_of_range.is_empty() {
            // The error has cut the wait short.
            let online = fetched.into_iter().map(|(topic_partition, cursor, _)| (topic_partition, cursor));
            return Box::pin(self.fetch(online.collect(), budget, deadline)).await;
        }
        if !out_of_range.is_empty() {
            // This fails only for a partition that has just been taken away.
            let _ = self.seek(&self.kafka.offsets_at(&out_of_range, self.options.reset_to).await?);
        }
        Ok(Some(fetched))
    }

    fn hand_out(
        &self,
        fetched: Vec<Fetched>,
        mut budget: Budget,
    ) -> Result<Vec<(TopicPartition, Vec<Record>)>, Refusal> {
        let mut taken = Vec::new();
        for (topic_partition, from, batches) in fetched {
            let mut to = from;
            let records = to.take(&batches, &mut budget)?;
            taken.push((topic_partition, from, to, records));
        }
        let mut handed = Vec::new();
        self.update_silently(|state| {
            for (topic_partition, from, to, records) in
                taken.into_iter().filter(|_| state.is_settled && !state.is_closed)
            {
                if let Some(position) =
                    state.positions.get_mut(&topic_partition).filter(|position| position.cursor == from)
                {
                    position.cursor = to;
                    position.last_read = records.last().map(|record| record.offset).or(position.last_read);
                    handed.extend((!records.is_empty()).then_some((topic_partition, records)));
                }
            }
        });
        Ok(handed)
    }
}
