//! The coordinator's work for share groups: members, their sessions with each leader, and record locks.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use uuid::Uuid;

use super::{Coordinator, Record, StateStore};
use crate::common::configs::StartingPoint;
use crate::common::limits::SHARE_SESSIONS_MAX;
use crate::common::wire::ErrorCode;
use crate::server::broker::groups::consumer::HeartbeatReply;
use crate::server::broker::groups::share::{Acknowledgement, Deliveries, Lease, ShareHeartbeat};
use crate::server::broker::groups::{Group, GroupRecord, Membership, group_setting, not_found, not_of_type};
use crate::server::broker::topic::PartitionId;
use crate::server::broker::{Broker, Refusal, Space};
use crate::server::storage::Isolation;

const OPENING_EPOCH: i32 = 0;
const FINAL_EPOCH: i32 = -1;

/// By broker, group and member. A client may acknowledge on another connection than it fetches on.
pub(super) type ShareSessions = HashMap<(i32, String, Arc<str>), ShareSession>;

pub(super) struct ShareSession {
    next_epoch: i32,
    partitions: BTreeSet<PartitionId>,
    /// The one that opened it.
    connection: Uuid,
}

/// Closes the sessions that a connection has opened, when it is dropped.
pub struct ShareConnection {
    broker: Arc<Broker>,
    space: Arc<Space>,
    id: Uuid,
}

impl ShareConnection {
    pub fn new(broker: Arc<Broker>, space: Arc<Space>) -> Self {
        Self { broker, space, id: Uuid::new_v4() }
    }
}

impl Drop for ShareConnection {
    fn drop(&mut self) {
        self.broker.coordinator(&self.space).close_share_sessions(|_, session| session.connection == self.id);
    }
}

/// A member at one broker, with its group's configs.
pub struct ShareReader {
    node: i32,
    group: String,
    pub lock_ms: i32,
    pub isolation: Isolation,
    pub starting_point: StartingPoint,
    member: Arc<str>,
    attempts_max: i16,
    in_flight_max: i64,
}

impl ShareReader {
    pub fn lease(&self, now_ms: i64) -> Lease {
        let Self { attempts_max, in_flight_max, .. } = *self;
        Lease {
            member: self.member.clone(),
            until_ms: now_ms + i64::from(self.lock_ms),
            attempts_max,
            in_flight_max,
        }
    }

    fn key(&self) -> (i32, String, Arc<str>) {
        (self.node, self.group.clone(), self.member.clone())
    }
}

/// What a ShareFetch does to its session.
pub struct SessionChange<'a> {
    pub connection: &'a ShareConnection,
    pub added: Vec<PartitionId>,
    pub forgotten: Vec<PartitionId>,
}

impl Coordinator<'_> {
    pub fn share_heartbeat(&self, id: &str, heartbeat: ShareHeartbeat) -> Result<HeartbeatReply, Refusal> {
        self.step(&mut self.space.store.lock(), id, |groups, effects| {
            groups.share_heartbeat(id, heartbeat, self.topics(), self.now_ms, effects)
        })
    }

    pub fn share_reader(&self, node: i32, group: &str, member: &str) -> ShareReader {
        let (configs, layers) = (self.group_configs(group), self.space.layers());
        let text = |name: &str| group_setting::<String>(name, &configs, &layers);
        let reads_committed = text("share.isolation.level") == "read_committed";
        ShareReader {
            node,
            group: group.to_owned(),
            lock_ms: group_setting("share.record.lock.duration.ms", &configs, &layers),
            isolation: if reads_committed { Isolation::Committed } else { Isolation::Uncommitted },
            starting_point: StartingPoint::parse(&text("share.auto.offset.reset"))
                .unwrap_or(StartingPoint::Latest),
            member: member.into(),
            attempts_max: self.attempts_max(),
            in_flight_max: layers.get("group.share.partition.max.record.locks"),
        }
    }

    fn attempts_max(&self) -> i16 {
        self.space.layers().get("group.share.delivery.count.limit")
    }

    /// Opens the member's session or takes it to its next epoch, and returns the partitions to read. Only a fetch has
    /// a `change`, and only a fetch can open a session.
    pub fn step_share_session(
        &self,
        reader: &ShareReader,
        epoch: i32,
        change: Option<SessionChange<'_>>,
    ) -> Result<Vec<PartitionId>, ErrorCode> {
        let sessions = &mut self.space.store.lock().share_sessions;
        if epoch == OPENING_EPOCH {
            let connection = change.as_ref().ok_or(ErrorCode::InvalidShareSessionEpoch)?.connection.id;
            if sessions.remove(&reader.key()).is_none() && sessions.len() >= SHARE_SESSIONS_MAX {
                return Err(ErrorCode::ShareSessionLimitReached);
            }
            sessions.insert(
                reader.key(),
                ShareSession { next_epoch: epoch, partitions: BTreeSet::new(), connection },
            );
        }
        let session = sessions.get_mut(&reader.key()).ok_or(ErrorCode::ShareSessionNotFound)?;
        if epoch == FINAL_EPOCH {
            return Ok(Vec::new());
        }
        if epoch != session.next_epoch {
            return Err(ErrorCode::InvalidShareSessionEpoch);
        }
        session.next_epoch = epoch.checked_add(1).unwrap_or(1);
        let Some(change) = change else { return Ok(Vec::new()) };
        session.partitions.extend(change.added);
        for partition in &change.forgotten {
            session.partitions.remove(partition);
        }
        // Another partition comes first each time, so that a full reply does not starve the same ones.
        let mut partitions = Vec::from_iter(session.partitions.iter().copied());
        let turn = epoch as usize % partitions.len().max(1);
        partitions.rotate_left(turn);
        // The answer reports an unknown partition once. Kept, such partitions could fill the memory.
        session.partitions.retain(|id| self.with_partition(id, |_, _| ()).is_some());
        Ok(partitions)
    }

    /// Call after the acknowledgements of a request.
    pub fn end_share_session_if_final(&self, reader: &ShareReader, epoch: i32) {
        if epoch == FINAL_EPOCH {
            self.close_share_sessions(|key, _| *key == reader.key());
        }
    }

    /// What their members hold goes to the other members at once.
    fn close_share_sessions(&self, is_closed: impl Fn(&(i32, String, Arc<str>), &ShareSession) -> bool) {
        let store = &mut *self.space.store.lock();
        for ((node, group, member), _) in
            Vec::from_iter(store.share_sessions.extract_if(|key, session| is_closed(key, session)))
        {
            self.release_locks(store, &group, |partition| {
                let leader = self
                    .with_partition(partition, |topic, _| topic.placements[partition.index as usize].leader);
                (leader == Some(Some(node))).then_some(&*member)
            });
        }
    }

    pub(super) fn release_expired_locks(&self, store: &mut StateStore) {
        let groups = store
            .state
            .groups
            .by_id
            .iter()
            .filter(|(_, group)| group.deliveries.values().any(Deliveries::has_locks));
        for group in Vec::from_iter(groups.map(|(id, _)| id.clone())) {
            self.release_locks(store, &group, |_| None);
        }
    }

    /// Those that have run out, and on each partition those of the member that `holder` names.
    fn release_locks<'m>(
        &self,
        store: &mut StateStore,
        id: &str,
        holder: impl Fn(&PartitionId) -> Option<&'m str>,
    ) {
        let (attempts_max, mut records) = (self.attempts_max(), Vec::new());
        for (partition, deliveries) in
            store.state.groups.by_id.get_mut(id).into_iter().flat_map(|group| &mut group.deliveries)
        {
            if deliveries.release(holder(partition), self.now_ms, attempts_max) {
                records.push(Record::Group(deliveries.record(id, *partition)));
            }
        }
        if !records.is_empty() {
            // A failure is logged, and costs the records' count of deliveries after the next start.
            let _ = store.write(&records);
            self.space.share_changes.notify_waiters();
        }
    }

    /// Works on the group's state for a partition. `first_offset` gives the start of a partition that the group has
    /// not read yet. `None` without that, or if there is no such share group, as after a restore.
    pub fn with_deliveries<T>(
        &self,
        reader: &ShareReader,
        partition: PartitionId,
        first_offset: Option<i64>,
        work: impl FnOnce(&mut Deliveries) -> T,
    ) -> Result<Option<T>, Refusal> {
        let store = &mut *self.space.store.lock();
        let group = store.state.groups.by_id.get(&reader.group).filter(|group| group.is_share());
        let is_new = group.is_some_and(|group| !group.deliveries.contains_key(&partition));
        let first = first_offset
            .filter(|_| is_new)
            .map(|offset| Deliveries::starting_at(offset).record(&reader.group, partition));
        self.commit(store, first.map(Record::Group)).map_err(not_stored)?;
        Ok(store.deliveries(&reader.group, &partition).map(work))
    }

    /// All of them or none.
    pub fn acknowledge(
        &self,
        reader: &ShareReader,
        (partition, leader_epoch): (PartitionId, i32),
        acknowledgements: &[Acknowledgement],
    ) -> Result<(), Refusal> {
        let store = &mut *self.space.store.lock();
        let unread = || Refusal::new(ErrorCode::InvalidRecordState, "The group has not read this partition.");
        let deliveries = store.deliveries(&reader.group, &partition).ok_or_else(unread)?;
        deliveries.follow_log(0, leader_epoch);
        let next = deliveries.acknowledged(acknowledgements, &reader.lease(self.now_ms))?;
        self.commit(store, [Record::Group(next.record(&reader.group, partition))]).map_err(not_stored)?;
        self.space.share_changes.notify_waiters();
        Ok(())
    }

    /// Sets where a share group without members goes on. With `None`, it forgets the partition.
    pub fn set_share_offsets(
        &self,
        id: &str,
        offsets: &[(PartitionId, Option<i64>)],
        may_create: bool,
    ) -> Result<(), Refusal> {
        let store = &mut *self.space.store.lock();
        let creation =
            self.step(store, id, |groups, _| match groups.by_id.get(id).map(|group| &group.membership) {
                Some(Membership::Share(group)) if group.members.is_empty() => Ok(None),
                Some(Membership::Share(_)) => {
                    Err(Refusal::new(ErrorCode::NonEmptyGroup, "The group has members. Stop them first."))
                }
                Some(_) => Err(not_of_type(id, "share")),
                None if may_create => Ok(Some(GroupRecord::Membership {
                    group: id.to_owned(),
                    membership: Group::empty_share().membership,
                })),
                None => Err(not_found(id)),
            })?;
        let changes = offsets.iter().map(|&(partition, offset)| GroupRecord::Deliveries {
            group: id.to_owned(),
            partition,
            deliveries: offset.map(Deliveries::starting_at),
        });
        self.commit(store, creation.into_iter().chain(changes).map(Record::Group)).map_err(not_stored)
    }
}

impl StateStore {
    fn deliveries(&mut self, group: &str, partition: &PartitionId) -> Option<&mut Deliveries> {
        self.state.groups.by_id.get_mut(group)?.deliveries.get_mut(partition)
    }
}

fn not_stored(code: ErrorCode) -> Refusal {
    Refusal::new(code, "The share group's progress could not be stored. Check the data folder's free space.")
}
