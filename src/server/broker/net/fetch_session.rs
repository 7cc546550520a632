//! Fetch sessions (KIP-227): a consumer names its partitions once, and from then on both sides send
//! only what has changed.
//!
//! A session belongs to its connection and ends with it. Clients start a new one when theirs is gone.

use std::collections::HashMap;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::common::limits::FETCH_SESSIONS_BYTES_MAX;
use crate::common::wire::fetch_reply::{FetchedPartition, FetchedTopic, TOPIC_IDS_FROM};
use crate::common::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::common::wire::{ErrorCode, KafkaString, KafkaUuid, text};

/// In bytes, for all sessions of the process.
static ROOM: Semaphore = Semaphore::const_new(FETCH_SESSIONS_BYTES_MAX);

const OPENING_EPOCH: i32 = 0;

pub struct FetchSession {
    pub id: i32,
    next_epoch: i32,
    uses_topic_ids: bool,
    /// In the order in which they are read.
    entries: Vec<Entry>,
    room: Option<SemaphorePermit<'static>>,
}

/// A request has either the name or the id.
type TopicKey = (KafkaString, KafkaUuid);

struct Entry {
    topic: TopicKey,
    asked: Asked,
    /// The high watermark, last stable offset and start offset that the client knows.
    told: Option<[i64; 3]>,
}

#[derive(Clone, Copy)]
struct Asked {
    index: i32,
    leader_epoch: i32,
    offset: i64,
    max_bytes: i32,
}

impl FetchSession {
    /// Takes the request's session out of `slot`, and fills the request in with all of the session's partitions.
    /// `None` if the client wants no session, or there is no room for one.
    pub fn resume(
        slot: &mut Option<Self>,
        request: &mut FetchRequestData,
        version: i16,
    ) -> Result<Option<Self>, ErrorCode> {
        let uses_topic_ids = version >= TOPIC_IDS_FROM;
        let is_opening = request.session_epoch == OPENING_EPOCH;
        let mut session = match slot.take_if(|session| is_opening || session.id == request.session_id) {
            _ if request.session_epoch < OPENING_EPOCH => return Ok(None),
            _ if is_opening => {
                let id = fastrand::i32(1..);
                Self { id, next_epoch: OPENING_EPOCH, uses_topic_ids, entries: Vec::new(), room: None }
            }
            None => return Err(ErrorCode::FetchSessionIdNotFound),
            Some(session) if session.next_epoch != request.session_epoch => {
                *slot = Some(session);
                return Err(ErrorCode::InvalidFetchSessionEpoch);
            }
            Some(session) if session.uses_topic_ids != uses_topic_ids => {
                return Err(ErrorCode::FetchSessionTopicIdError);
            }
            Some(session) => session,
        };
        session.next_epoch = session.next_epoch.checked_add(1).unwrap_or(1);
        session.update(request);
        if !session.reserve_room() {
            return if is_opening { Ok(None) } else { Err(ErrorCode::FetchSessionIdNotFound) };
        }
        request.topics = session.whole_request();
        Ok((!session.entries.is_empty()).then_some(session))
    }

    /// A topic may appear more than once.
    pub fn topics(&self) -> impl Iterator<Item = &TopicKey> {
        self.runs().map(|run| &run[0].topic)
    }

    fn runs(&self) -> impl Iterator<Item = &[Entry]> {
        self.entries.chunk_by(|a, b| a.topic == b.topic)
    }

    fn update(&mut self, request: &FetchRequestData) {
        let asked = |partition: &FetchPartition| Asked {
            index: partition.partition,
            leader_epoch: partition.current_leader_epoch,
            offset: partition.fetch_offset,
            max_bytes: partition.partition_max_bytes,
        };
        // By index first, so that most of the entries are passed over without a look at their topic.
        let mut changes: HashMap<i32, HashMap<TopicKey, Option<Asked>>> = HashMap::new();
        for topic in &request.topics {
            for partition in &topic.partitions {
                let key = (topic.topic.clone(), topic.topic_id);
                changes.entry(partition.partition).or_default().insert(key, Some(asked(partition)));
            }
        }
        for topic in &request.forgotten_topics_data {
            for index in &topic.partitions {
                changes.entry(*index).or_default().insert((topic.topic.clone(), topic.topic_id), None);
            }
        }
        if changes.is_empty() {
            return;
        }
        let mut take_change = |topic: &TopicKey, index: i32| changes.get_mut(&index)?.remove(topic);
        self.entries.retain_mut(|entry| match take_change(&entry.topic, entry.asked.index) {
            Some(change) => change.map(|asked| entry.asked = asked).is_some(),
            None => true,
        });
        for topic in &request.topics {
            // A copy, since a slice would keep its connection's whole buffer alive.
            let key = (text(topic.topic.as_str()), topic.topic_id);
            let new = topic.partitions.iter().filter_map(|partition| take_change(&key, partition.partition)?);
            self.entries.extend(new.map(|asked| Entry { topic: key.clone(), asked, told: None }));
        }
    }

    fn reserve_room(&mut self) -> bool {
        let bytes: usize = self.entries.iter().map(|entry| size_of::<Entry>() + entry.topic.0.len()).sum();
        if self.room.as_ref().is_none_or(|room| room.num_permits() != bytes) {
            self.entries.shrink_to_fit();
            self.room = None;
            self.room = bytes.try_into().ok().and_then(|bytes| ROOM.try_acquire_many(bytes).ok());
        }
        self.room.is_some()
    }

    fn whole_request(&self) -> Vec<FetchTopic> {
        let partition = |&Entry { asked, .. }: &Entry| FetchPartition {
            partition: asked.index,
            current_leader_epoch: asked.leader_epoch,
            fetch_offset: asked.offset,
            partition_max_bytes: asked.max_bytes,
            ..Default::default()
        };
        let topic = |run: &[Entry]| {
            let ((topic, topic_id), partitions) = (run[0].topic.clone(), run.iter().map(partition).collect());
            FetchTopic { topic, topic_id, partitions, ..Default::default() }
        };
        self.runs().map(topic).collect()
    }

    /// Drops from the answer to the whole request what the client knows already. Partitions that had
    /// records go to the back, so that a full reply does not starve the same ones each time.
    pub fn retain_changed<R>(&mut self, topics: &mut Vec<FetchedTopic<R>>) {
        let (mut entries, mut had_records) = (self.entries.iter_mut(), Vec::new());
        let mut has_changed = |partition: &FetchedPartition<R>| {
            had_records.push(partition.records.is_some());
            let offsets =
                [partition.high_watermark, partition.last_stable_offset, partition.log_start_offset];
            let told = entries.next().and_then(|entry| entry.told.replace(offsets));
            told != Some(offsets)
                || partition.records.is_some()
                || partition.error != ErrorCode::None
                || partition.preferred_replica >= 0
        };
        topics.iter_mut().for_each(|topic| topic.partitions.retain(&mut has_changed));
        topics.retain(|topic| !topic.partitions.is_empty());

        let mut had_records = had_records.into_iter();
        let served = Vec::from_iter(self.entries.extract_if(.., |_| had_records.next() == Some(true)));
        self.entries.extend(served);
    }
}
