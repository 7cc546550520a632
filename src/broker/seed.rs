//! Creating the topics of a topics file with their first records: all of them, or none.

use std::io;
use std::sync::Arc;

use super::admin::{NewTopic, Target, Unfinished};
use super::topic::Topic;
use super::validation::admit_batch;
use super::{Broker, Refusal, Space};
use crate::control::topics_file::{Flaw, SeedRecord, SeedTopic};
use crate::wire::batch::{Batch, BatchHeader};
use crate::wire::compression::Codec;
use crate::wire::partitioner::partition_of_key;
use crate::wire::records::put_record_with_headers;

/// Lists the topics of a seeding while it is under way.
const MARKER_FILE: &str = "seeding";

struct Planned {
    line: usize,
    creation: Arc<Unfinished>,
    batches: Vec<(i32, Batch<'static>)>,
}

impl Broker {
    pub fn check_seeds(&self, space: &Space, topics: &[SeedTopic]) -> Result<(), Flaw> {
        self.plan_all(space, topics).map(|planned| abandon(space, &planned))
    }

    fn plan_all(&self, space: &Space, topics: &[SeedTopic]) -> Result<Vec<Planned>, Flaw> {
        let (mut planned, mut missing) =
            (Vec::new(), topics.iter().filter(|topic| space.topic(&topic.name).is_none()));
        missing
            .try_for_each(|topic| self.plan(space, topic, &mut planned))
            .inspect_err(|_| abandon(space, &planned))?;
        Ok(planned)
    }

    /// A topic that exists is left alone.
    pub fn seed(&self, space: &Space, topics: &[SeedTopic]) -> Result<(), Flaw> {
        let (admin, planned) = (self.admin(space), self.plan_all(space, topics)?);
        let creations: Vec<Arc<Unfinished>> = planned.iter().map(|one| one.creation.clone()).collect();
        let Some(first_line) = planned.first().map(|one| one.line) else { return Ok(()) };
        let failed = |error: io::Error| (first_line, Refusal::from(error).message);
        let (marker, ids) =
            (space.dir.join(MARKER_FILE), Vec::from_iter(creations.iter().map(|one| one.topic.id)));
        self.files.write_json(&marker, &ids).map_err(failed)?;
        admin.finish(&creations);
        let filled = planned.into_iter().try_for_each(|one| {
            let line = one.line;
            self.fill(one).map_err(|refusal| (line, refusal.message))
        });
        filled.inspect_err(|_| drop(self.undo_seeding(space)))?;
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

    fn plan(&self, space: &Space, seed: &SeedTopic, planned: &mut Vec<Planned>) -> Result<(), Flaw> {
        let new = NewTopic {
            name: seed.name.clone(),
            partitions: seed.partitions,
            configs: seed.configs.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect(),
            ..Default::default()
        };
        let creation = self.admin(space).create_topic(new).map_err(|refusal| (seed.line, refusal.message))?;
        let batches = seed.records.iter().enumerate().map(|(turn, record)| {
            batch_of(record, turn, &creation.topic, self.now_ms())
                .map_err(|refusal| (record.line, refusal.message))
        });
        let batches: Result<Vec<_>, Flaw> = batches.collect();
        let flaw = batches.as_ref().err().cloned();
        planned.push(Planned { line: seed.line, creation, batches: batches.unwrap_or_default() });
        flaw.map_or(Ok(()), Err)
    }

    fn fill(&self, Planned { creation, batches, .. }: Planned) -> Result<(), Refusal> {
        creation.outcome()?;
        for (index, mut batch) in batches {
            creation.topic.partition(index)?.append(&mut batch, &creation.topic.rules, self.now_ms())?;
        }
        Ok(creation.topic.partitions.iter().try_for_each(|partition| partition.sync(self.now_ms(), false))?)
    }
}

fn batch_of(
    record: &SeedRecord,
    turn: usize,
    topic: &Topic,
    now_ms: i64,
) -> Result<(i32, Batch<'static>), Refusal> {
    let count = topic.partitions.len();
    let by_key = record.key.as_deref().map(|key| partition_of_key(key, count));
    let index = record.partition.or(by_key).unwrap_or((turn % count) as i32);
    topic.partition(index)?;
    let (mut bytes, timestamp) = (Vec::new(), record.timestamp.unwrap_or(now_ms));
    let headers = record.headers.iter().map(|(name, value)| (name.as_slice(), value.as_deref()));
    put_record_with_headers(&mut bytes, 0, 0, record.key.as_deref(), record.value.as_deref(), headers);
    let mut header = BatchHeader::default();
    (header.base_timestamp, header.max_timestamp, header.record_count) = (timestamp, timestamp, 1);
    (header.last_offset_delta, header.leader_epoch) = (0, topic.record.leader_epoch);
    let admitted = admit_batch(Batch::pack(header, Codec::None, &bytes)?, &topic.rules, now_ms);
    let batch = admitted.map_err(|rejection| {
        rejection.culprits.into_iter().next().map_or(rejection.refusal, |(_, fault)| fault)
    })?;
    Ok((index, batch))
}

fn abandon(space: &Space, planned: &[Planned]) {
    planned
        .iter()
        .for_each(|one| one.creation.finish(space, Err(Refusal::invalid_request("It was only checked."))));
}
