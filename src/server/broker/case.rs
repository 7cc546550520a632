//! Putting a case's topics, groups and faults into a space: all of them, or none.

use std::collections::BTreeMap;

use super::faults::Faults;
use super::groups::Claim;
use super::groups::offsets::{Committed, Committer};
use super::topic::Topic;
use super::{Broker, Refusal, Space};
use crate::common::configs::topic_key;
use crate::common::control::Fault;
use crate::common::control::case::{Blob, Case, CaseRecord, CaseTopic};
use crate::common::control::topics_file::SeedTopic;
use crate::common::limits::{FAULTS_MAX, KIB};
use crate::common::wire::batch::{Batch, BatchHeader, NO_TIMESTAMP};
use crate::common::wire::compression::Codec;
use crate::common::wire::records::put_record_with_headers;

const BATCH_BYTES: usize = 16 * KIB;

impl Broker {
    /// The topics stay only if `finish` succeeds too.
    pub fn open_case(
        &self,
        space: &Space,
        case: &Case,
        finish: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.check_case(space, case)?;
        let seed = |topic: &CaseTopic| {
            let mut configs = topic.configs.clone();
            // Other vendors' brokers have configs of their own.
            configs.retain(|name, value| topic_key(name).is_some_and(|key| key.normalize(value).is_ok()));
            SeedTopic {
                name: topic.name.clone(),
                partitions: Some(topic.partitions),
                configs,
                ..SeedTopic::default()
            }
        };
        let fill = || {
            for CaseTopic { name, records, .. } in &case.topics {
                self.admin(space).restart_ages(&*space.named_topic(name)?)?;
                let topic = space.named_topic(name)?;
                records
                    .chunk_by(|a, b| a.partition == b.partition)
                    .try_for_each(|records| self.put_records(&topic, records))?;
            }
            finish().and_then(|()| self.put_positions(space, case))
        };
        let seeds = Vec::from_iter(case.topics.iter().map(seed));
        self.seed_and(space, &seeds, fill).map_err(|(_, reason)| Refusal::invalid_request(reason))?;
        let in_space = |fault: &Fault| Fault { space: Some(space.name.clone()), ..fault.clone() };
        case.faults.iter().try_for_each(|fault| self.faults.add(in_space(fault), self.now_ms()).map(drop))
    }

    fn check_case(&self, space: &Space, case: &Case) -> Result<(), Refusal> {
        let refuse = |reason: String| Err(Refusal::invalid_request(reason));
        for topic @ CaseTopic { name, .. } in &case.topics {
            if space.topic(name).is_some() {
                return refuse(format!(
                    "The space {} has a topic {name} already. Delete it first.",
                    space.name
                ));
            }
            topic.check().map_err(Refusal::invalid_request)?;
        }
        for position in &case.positions {
            let group = &position.group;
            if !case.topics.iter().any(|topic| {
                topic.name == position.topic && (0..topic.partitions).contains(&position.partition)
            }) {
                return refuse(format!(
                    "The group {group} has a position in a partition that the case lacks. Save the case again."
                ));
            }
            let is_in_use = self.coordinator(space).inspect(|state| {
                state
                    .groups
                    .by_id
                    .get(group)
                    .is_some_and(|group| group.is_share() || !group.membership.is_empty())
            });
            if is_in_use {
                return refuse(format!("The group {group} has members. Stop its consumers first."));
            }
        }
        if case.topics.is_empty() {
            return refuse("It has no topic. Save the case again.".to_owned());
        }
        let active = self.faults.list(self.now_ms()).iter().filter(|fault| !fault.is_spent).count();
        if active + case.faults.len() > FAULTS_MAX {
            return refuse(format!(
                "With its faults, more than {FAULTS_MAX} would be active. Clear some first."
            ));
        }
        case.faults.iter().try_for_each(Faults::check)
    }

    /// Of one partition. A batch skips offsets, as one does after compaction.
    fn put_records(&self, topic: &Topic, records: &[CaseRecord]) -> Result<(), Refusal> {
        fn bytes(blob: &Option<Blob>) -> Option<&[u8]> {
            blob.as_ref().map(|blob| blob.0.as_slice())
        }
        let (index, now_ms) = (records[0].partition, self.now_ms());
        let (partition, mut rules) = (topic.partition(index)?, *topic.rules(index as usize));
        // In one open segment, nothing is compacted before the application has read it.
        (rules.segments.span_ms, rules.segments.size_bytes) = (i64::MAX, i32::MAX as u64);
        partition.log()?.begin_at(records[0].offset)?;
        let (mut next, mut rest) = (records[0].offset, records);
        while let Some(first) = rest.first() {
            let (mut header, mut body) = (BatchHeader::default(), Vec::new());
            (header.base_timestamp, header.leader_epoch) =
                (first.timestamp.unwrap_or(NO_TIMESTAMP), topic.placement(index)?.epoch);
            for record in rest {
                let Some(delta) =
                    i32::try_from(record.offset - next).ok().filter(|_| body.len() < BATCH_BYTES)
                else {
                    break;
                };
                let timestamp = record.timestamp.unwrap_or(NO_TIMESTAMP);
                let headers = record.headers.iter().map(|(name, value)| (name.0.as_slice(), bytes(value)));
                put_record_with_headers(
                    &mut body,
                    delta,
                    timestamp.saturating_sub(header.base_timestamp),
                    bytes(&record.key),
                    bytes(&record.value),
                    headers,
                );
                (header.last_offset_delta, header.max_timestamp) =
                    (delta, header.max_timestamp.max(timestamp));
                header.record_count += 1;
            }
            (next, rest) =
                (next + i64::from(header.last_offset_delta) + 1, &rest[header.record_count as usize..]);
            partition.append(&mut Batch::pack(header, Codec::None, &body)?, &rules, now_ms)?;
        }
        Ok(partition.sync(now_ms, false)?)
    }

    /// A position outside the case's records moves to their nearest end, so that no consumer resets its offset.
    fn put_positions(&self, space: &Space, case: &Case) -> Result<(), Refusal> {
        let mut by_group = BTreeMap::<&str, Vec<_>>::new();
        for position in &case.positions {
            let topic = space.named_topic(&position.topic)?;
            let log = topic.partition(position.partition)?.log()?;
            let offset = position.offset.clamp(log.start_offset(), log.end_offset());
            let partition = space.partition_id(&position.topic, position.partition)?;
            by_group
                .entry(&position.group)
                .or_default()
                .push((partition, Committed { offset, details: Default::default() }));
        }
        let outsider = (Claim { member_id: "", instance_id: None, epoch: -1 }, Committer::Modern);
        by_group.into_iter().try_for_each(|(group, offsets)| {
            let committed = self.coordinator(space).commit_offsets(group, outsider, offsets);
            committed.map_err(|code| {
                Refusal::new(code, format!("The offsets of the group {group} cannot be stored: {code}"))
            })
        })
    }
}
