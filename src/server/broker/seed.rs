//! Creating the topics of a topics file with their first records: all of them, or none.

use std::io;
use std::sync::Arc;

use super::admin::{NewTopic, Target, Unfinished};
use super::topic::Topic;
use super::validation::admit_batch;
use super::{Broker, Refusal, Space};
use crate::common::control::topics_file::{LineError, SeedRecord, SeedTopic};
use crate::common::wire::batch::{Batch, BatchHeader};
use crate::common::wire::compression::Codec;
use crate::common::wire::partitioner::partition_of_key;
use crate::common::wire::records::put_record_with_headers;

/// Lists the topics of a seeding while it is under way.
const MARKER_FILE: &str = "seeding";

struct Planned {
    line: usize,
    creation: Arc<Unfinished>,
    batches: Vec<(i32, Batch<'static>)>,
}

impl Broker {
    pub fn check_seeds(&self, space: &Space, topics: &[SeedTopic]) -> Result<(), LineError> {
        self.plan_all(space, topics).map(|planned| abandon(space, &planned))
    }

    fn plan_all(&self, space: &Space, topics: &[SeedTopic]) -> Result<Vec<Planned>, LineError> {
        let (mut planned, mut missing) =
            (Vec::new(), topics.iter().filter(|topic| space.topic(&topic.name).is_none()));
        missing
            .try_for_each(|topic| self.plan(space, topic, &mut planned))
            .inspect_err(|_| abandon(space, &planned))?;
        Ok(planned)
    }

    /// A topic that exists is left alone.
    pub fn seed(&self, space: &Space, topics: &[SeedTopic]) -> Result<(), LineError> {
        self.seed_and(space, topics, || Ok(()))
    }

    /// The topics stay only if `finish` succeeds too.
    pub(super) fn seed_and(
        &self,
        space: &Space,
        topics: &[SeedTopic],
        finish: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<(), LineError> {
        let (admin, planned) = (self.admin(space), self.plan_all(space, topics)?);
        let creations: Vec<Arc<Unfinished>> = planned.iter().map(|plan| plan.creation.clone()).collect();
        let Some(first_line) = planned.first().map(|plan| plan.line) else { return Ok(()) };
        let failed = |error: io::Error| (first_line, Refusal::from(error).message);
        let (marker, ids) =
            (space.dir.join(MARKER_FILE), Vec::from_iter(creations.iter().map(|plan| plan.topic.id)));
        self.files.write_json(&marker, &ids).map_err(failed)?;
        admin.finish(&creations);
        let filled = planned.into_iter().try_for_each(|plan| {
            let line = plan.line;
            self.fill(plan).map_err(|refusal| (line, refusal.message))
        });
        let filled = filled.and_then(|()| finish().map_err(|refusal| (first_line, refusal.message)));
        filled.inspect_err(|_| {
            let _ = self.undo_seeding(space);
        })?;
        self.files.disk.remove_file(&marker).and_then(|()| self.files.sync_parent(&marker)).map_err(failed)
    }

    /// Deletes the topics of a seeding that did not finish. They would be left alone as they are.
    pub(super) fn undo_seeding(&self, space: &Space) -> io::Result<()> {
        let (admin, marker) = (self.admin(space), space.dir.join(MARKER_FILE));
        let Some(ids) = self.files.read_json::<Vec<uuid::Uuid>>(&marker)? else { return Ok(()) };
        let deletions = ids.into_iter().filter_map(|id| admin.delete_topic(Target::Id(id)).ok());
        admin.finish(&deletions.map(|(deletion, _)| deletion).collect::<Vec<_>>());
        self.files.disk.remove_file(&marker)
    }

    fn plan(&self, space: &Space, seed: &SeedTopic, planned: &mut Vec<Planned>) -> Result<(), LineError> {
        let new = NewTopic {
            name: seed.name.clone(),
            partitions: seed.partitions,
            // A file from a real cluster must also open in a smaller sandbox.
            replication_factor: seed.replication_factor.map(|factor| factor.min(space.broker_count() as i16)),
            configs: seed.configs.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect(),
            ..Default::default()
        };
        let creation = self
            .admin(space)
            .create_topic(new)
            .map_err(|refusal| (seed.line_of(refusal.setting.as_ref()), refusal.message))?;
        let batches = seed.records.iter().enumerate().map(|(index_in_file, record)| {
            batch_of(record, index_in_file, &creation.topic, self.now_ms())
                .map_err(|refusal| (record.line, refusal.message))
        });
        let batches: Result<Vec<_>, LineError> = batches.collect();
        let line_error = batches.as_ref().err().cloned();
        planned.push(Planned { line: seed.line, creation, batches: batches.unwrap_or_default() });
        line_error.map_or(Ok(()), Err)
    }

    fn fill(&self, Planned { creation, batches, .. }: Planned) -> Result<(), Refusal> {
        creation.outcome()?;
        for (index, mut batch) in batches {
            creation.topic.partition(index)?.append(
                &mut batch,
                creation.topic.rules(index as usize),
                self.now_ms(),
            )?;
        }
        Ok(creation.topic.partitions.iter().try_for_each(|partition| partition.sync(self.now_ms(), false))?)
    }
}

fn batch_of(
    record: &SeedRecord,
    index_in_file: usize,
    topic: &Topic,
    now_ms: i64,
) -> Result<(i32, Batch<'static>), Refusal> {
    let count = topic.partitions.len();
    let by_key = record.key.as_deref().map(|key| partition_of_key(key, count));
    let index = record.partition.or(by_key).unwrap_or((index_in_file % count) as i32);
    topic.partition(index)?;
    let (mut bytes, timestamp) = (Vec::new(), record.timestamp.unwrap_or(now_ms));
    let headers = record.headers.iter().map(|(name, value)| (name.as_slice(), value.as_deref()));
    put_record_with_headers(&mut bytes, 0, 0, record.key.as_deref(), record.value.as_deref(), headers);
    let mut header = BatchHeader::default();
    (header.base_timestamp, header.max_timestamp, header.record_count) = (timestamp, timestamp, 1);
    (header.last_offset_delta, header.leader_epoch) = (0, topic.placement(index)?.epoch);
    let admitted =
        admit_batch(Batch::pack(header, Codec::None, &bytes)?, topic.rules(index as usize), now_ms);
    let batch = admitted.map_err(|rejection| {
        rejection.record_errors.into_iter().next().map_or(rejection.refusal, |(_, fault)| fault)
    })?;
    Ok((index, batch))
}

fn abandon(space: &Space, planned: &[Planned]) {
    planned
        .iter()
        .for_each(|plan| plan.creation.finish(space, Err(Refusal::invalid_request("It was only checked."))));
}
