//! Runs a space's group and transaction state machines: gives them the time, stores their records
//! in one journal, writes markers, and delivers replies.
//!
//! One lock covers it all, so a transaction and the offsets inside it end in one journal entry.
//! It is taken before a partition's lock, never after, and is not held while a request waits.

mod groups;
mod offsets_topic;
mod recovery;
mod share;
#[cfg(test)]
mod tests;
mod transactions;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::groups::{GroupRecord, Groups, Reply, Ticket};
use super::transactions::{Transaction, Transactions};
use super::{Broker, Space};
use crate::common::limits::CLOCK_SLIP_MS;
use crate::common::units::MINUTE_MS;
use crate::common::wire::ErrorCode;
use crate::server::storage::{Files, Journal};
use offsets_topic::TopicNames;
use share::ShareSessions;
pub use share::{SessionChange, ShareConnection, ShareReader};

/// A journal entry is a JSON list of these.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Group(GroupRecord),
    Transaction {
        id: String,
        state: Option<Transaction>,
    },
    /// See [`State::boot`].
    Boot(Option<String>),
}

/// One entry for each record, so that damage to an entry costs as little as it can.
fn separate_entries(records: impl IntoIterator<Item = impl Serialize>) -> io::Result<Vec<Vec<u8>>> {
    records.into_iter().map(|record| Ok(serde_json::to_vec(&[record])?)).collect()
}

#[derive(Default)]
pub struct State {
    pub groups: Groups,
    pub transactions: Transactions,
    /// The machine's boot in which transactions were last used, unless the sandbox has stopped cleanly since.
    boot: Option<String>,
}

impl State {
    fn apply(&mut self, record: Record) {
        match record {
            Record::Group(record) => self.groups.apply(record),
            Record::Transaction { id, state } => self.transactions.apply(id, state),
            Record::Boot(boot) => self.boot = boot,
        }
    }

    fn snapshot(&self) -> impl Iterator<Item = Record> {
        let transactions = self.transactions.by_id.clone().into_iter();
        let transactions = transactions.map(|(id, state)| Record::Transaction { id, state: Some(state) });
        let boot = self.boot.clone().map(|boot| Record::Boot(Some(boot)));
        self.groups.snapshot().map(Record::Group).chain(transactions).chain(boot)
    }
}

pub struct StateStore {
    state: State,
    journal: Journal,
    waiting: HashMap<Ticket, oneshot::Sender<Reply>>,
    last_ticket: Ticket,
    share_sessions: ShareSessions,
    /// `None` until a client has asked for `__consumer_offsets`.
    mirrored_names: Option<TopicNames>,
    is_closed: bool,
    /// The transactions have been brought into line with the partitions.
    is_recovered: bool,
    /// When deadlines were last checked.
    swept_ms: i64,
}

impl StateStore {
    pub fn open(files: &Arc<Files>, path: PathBuf, now_ms: i64) -> io::Result<Self> {
        let mut state = State::default();
        let journal = Journal::open(files, path, |entry| {
            serde_json::from_slice::<Vec<Record>>(entry)?.into_iter().for_each(|record| state.apply(record));
            Ok(())
        })?;
        state.groups.by_id.values_mut().for_each(|group| group.membership.resume(now_ms));
        Ok(Self {
            state,
            journal,
            waiting: HashMap::new(),
            last_ticket: 0,
            share_sessions: ShareSessions::new(),
            mirrored_names: None,
            is_closed: false,
            is_recovered: false,
            swept_ms: now_ms,
        })
    }

    /// After the clock is set back, nobody would time out until it had caught up again.
    fn follow_clock(&mut self, now_ms: i64) {
        if std::mem::replace(&mut self.swept_ms, now_ms) - now_ms > CLOCK_SLIP_MS {
            self.state.groups.by_id.values_mut().for_each(|group| group.membership.restart_timers(now_ms));
            for transaction in self.state.transactions.by_id.values_mut() {
                transaction.started_ms = transaction.started_ms.min(Some(now_ms));
            }
        }
    }

    /// Refuses every later write.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// A journal with the committed offsets and the groups' configs. Members and transactions are
    /// left out: their clients will have moved on by the time that it is opened, and must start again.
    pub fn settled(&self) -> io::Result<Vec<u8>> {
        let lasting = self
            .state
            .groups
            .snapshot()
            .filter(|record| !matches!(record, GroupRecord::Offsets { producer_id: Some(_), .. }));
        Ok(Journal::file_of(separate_entries(
            lasting.map(|record| Record::Group(record.without_members(0))),
        )?))
    }

    /// Equal for two spaces whose groups have the same offsets and configs, whenever those were committed.
    pub fn fingerprint(&self) -> io::Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&self.state.groups.configs)?;
        for (id, group) in
            self.state.groups.by_id.iter().filter(|(_, group)| !group.offsets.stable.is_empty())
        {
            let offsets =
                group.offsets.stable.iter().map(|(id, kept)| (id, kept.offset, &kept.details.metadata));
            serde_json::to_writer(&mut bytes, &(id, Vec::from_iter(offsets)))?;
        }
        for (id, group) in self.state.groups.by_id.iter().filter(|(_, group)| !group.deliveries.is_empty()) {
            serde_json::to_writer(&mut bytes, &(id, Vec::from_iter(&group.deliveries)))?;
        }
        Ok(bytes)
    }

    /// The content of a [settled](Self::settled) journal, with its groups last active now.
    pub fn resumed(files: &Files, path: &Path, now_ms: i64) -> io::Result<Vec<u8>> {
        let resume = |record: Record| match record {
            Record::Group(record) => Record::Group(record.without_members(now_ms)),
            other => other,
        };
        Ok(Journal::file_of(separate_entries(read_records(files, path)?.into_iter().map(resume))?))
    }

    /// Format 1 kept the whole state in one entry.
    pub fn migrate(files: &Files, path: &Path) -> io::Result<()> {
        files.replace(path, &Journal::file_of(separate_entries(read_records(files, path)?)?))
    }

    /// Waits for the disk with the lock held, for steps that must reach it in order.
    fn sync_now(&mut self) -> Result<(), ErrorCode> {
        if let Some(job) = self.journal.begin_sync() {
            job.run().map_err(unavailable)?;
            self.journal.finish_sync(&job);
        }
        Ok(())
    }

    /// Clients retry on the error, which is the one Kafka gives when it cannot store.
    fn write(&mut self, records: &[Record]) -> Result<(), ErrorCode> {
        if self.is_closed {
            return Err(ErrorCode::CoordinatorNotAvailable);
        }
        let written = serde_json::to_vec(records)
            .map_err(io::Error::from)
            .and_then(|entry| self.journal.append(&entry));
        written.map_err(unavailable)
    }
}

fn read_records(files: &Files, path: &Path) -> io::Result<Vec<Record>> {
    let mut records = Vec::new();
    for entry in Journal::read(files, path)? {
        records.extend(serde_json::from_slice::<Vec<Record>>(&entry)?);
    }
    Ok(records)
}

fn unavailable(error: io::Error) -> ErrorCode {
    crate::common::logging::log_rarely!(
        error,
        "a group or transaction could not be stored; check the data folder's free space: {error}"
    );
    ErrorCode::CoordinatorNotAvailable
}

pub struct Coordinator<'a> {
    broker: &'a Broker,
    space: &'a Space,
    now_ms: i64,
}

impl Broker {
    pub(super) fn coordinator<'a>(&'a self, space: &'a Space) -> Coordinator<'a> {
        Coordinator { broker: self, space, now_ms: self.clock.now_ms() }
    }
}

impl Coordinator<'_> {
    pub fn inspect<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.space.store.lock().state)
    }

    /// Stores and applies all of the records, or none.
    fn commit(
        &self,
        store: &mut StateStore,
        records: impl IntoIterator<Item = Record>,
    ) -> Result<(), ErrorCode> {
        let records: Vec<Record> = records.into_iter().collect();
        if !records.is_empty() {
            store.write(&records)?;
            for record in records {
                let mirrored = store.mirrored_names.as_ref().and_then(|_| store.state.mirrored_by(&record));
                store.state.apply(record);
                mirrored.inspect(|changed| self.mirror(store, changed));
            }
            self.broker.activity.note_change();
        }
        Ok(())
    }

    /// Blocks until the disk has everything stored so far. A journal that has grown too large is rewritten first.
    pub fn sync(&self) -> io::Result<()> {
        {
            let store = &mut *self.space.store.lock();
            // The first test of size spares most calls the walk through all groups.
            if !store.is_closed
                && store.journal.is_overgrown(0)
                && store.journal.is_overgrown(store.state.groups.offsets_bytes())
            {
                store.journal.rewrite(separate_entries(store.state.snapshot())?)?;
            }
        }
        self.sync_journal()
    }

    /// Waits for the disk without the lock, which the caller must not hold either.
    fn sync_journal(&self) -> io::Result<()> {
        let job = Some(self.space.store.lock()).filter(|store| !store.is_closed);
        let job = job.and_then(|store| store.journal.begin_sync());
        if let Some(job) = job {
            job.run()?;
            self.space.store.lock().journal.finish_sync(&job);
        }
        Ok(())
    }

    /// Drops old offsets, abandoned groups and unused transactional ids.
    pub fn forget_expired(&self) {
        let layers = self.space.layers();
        let retention_ms = layers.get::<i64>("offsets.retention.minutes") * MINUTE_MS;
        let cutoff_ms = self.now_ms - layers.get::<i64>("transactional.id.expiration.ms");
        let topic_name = |id| self.space.topic_with_id(id).ok().map(|topic| topic.record.name.clone());

        let store = &mut *self.space.store.lock();
        let groups =
            store.state.groups.expired(retention_ms, topic_name, self.now_ms).into_iter().map(Record::Group);
        let unused = store.state.transactions.unused_since(cutoff_ms);
        let records: Vec<Record> =
            groups.chain(unused.map(|id| Record::Transaction { id: id.clone(), state: None })).collect();
        // A failure is logged, and the next sweep tries again.
        let _ = self.commit(store, records);
    }
}
