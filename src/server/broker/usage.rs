//! What each client has used since the start, and the mistakes that its requests show. Nothing here is stored.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::access::{Permission, ResourceKind};
use super::habits::{Habits, Recent};
use super::net::Session;
use super::{Broker, Space};
use crate::common::control::{CONSOLE_CLIENT_ID, Mistake, Transfer, Usage, Use};
use crate::common::limits::{TRAFFIC_TEXT_BYTES_MAX, USES_MAX};
use crate::common::units::count_of;

#[derive(Default)]
pub struct Ledger {
    /// Rises when everything is forgotten.
    round: AtomicU64,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    uses: BTreeSet<Use>,
    is_partial: bool,
    /// By space and client id.
    habits: BTreeMap<(String, String), Arc<Mutex<Habits>>>,
    /// The offsets that were last given without a break, by space, group, topic and partition.
    given: HashMap<(String, String, String, i32), Range<i64>>,
}

/// What a connection has told the ledger already, so that a usual request takes no shared lock.
#[derive(Default)]
pub struct Told {
    round: u64,
    uses: HashSet<u64>,
    habits: Option<Arc<Mutex<Habits>>>,
    recent: Recent,
}

impl Ledger {
    /// `None` for Hubdeck's own connections.
    fn told_by<'s>(&self, session: &'s Session, client_id: &str) -> Option<MutexGuard<'s, Told>> {
        if session.principal.is_console() || client_id == CONSOLE_CLIENT_ID {
            return None;
        }
        let (mut told, round) = (session.state.told.lock(), self.round.load(Ordering::Relaxed));
        if told.round != round {
            *told = Told { round, ..Told::default() };
        }
        Some(told)
    }

    pub fn note_use(
        &self,
        session: &Session,
        client_id: &str,
        permission: Permission,
        resource: (ResourceKind, &str),
    ) {
        let Some(mut told) = self.told_by(session, client_id) else { return };
        let (kind, name) = resource;
        let hash = told.uses.hasher().hash_one((permission as u8, kind as u8, name));
        if told.uses.len() > USES_MAX || !told.uses.insert(hash) {
            return;
        }
        let mut entries = self.entries.lock();
        if entries.uses.len() >= USES_MAX || name.len() > TRAFFIC_TEXT_BYTES_MAX {
            entries.is_partial = true;
            return;
        }
        entries.uses.insert(Use {
            space: session.space.name.clone(),
            client_id: name_of(client_id),
            principal: session.principal.to_string(),
            resource_kind: kind.name().to_owned(),
            resource_name: name.to_owned(),
            operation: format!("{permission:?}"),
        });
    }

    /// The HTTP APIs' requests are Hubdeck's own work, so they show no habit of a client.
    pub fn note_habit(
        &self,
        session: &Session,
        client_id: &str,
        note: impl FnOnce(&mut Habits, &mut Recent),
    ) {
        let Some(mut told) = self.told_by(session, client_id).filter(|_| session.node.is_some()) else {
            return;
        };
        let Told { habits, recent, .. } = &mut *told;
        let habits = habits.get_or_insert_with(|| {
            let all = &mut self.entries.lock().habits;
            let key = (session.space.name.clone(), name_of(client_id));
            if all.len() < USES_MAX { all.entry(key).or_default().clone() } else { Arc::default() }
        });
        note(&mut habits.lock(), recent);
    }

    pub fn forget(&self) {
        *self.entries.lock() = Entries::default();
        self.round.fetch_add(1, Ordering::Relaxed);
    }
}

fn name_of(client_id: &str) -> String {
    // Java numbers the producers of one program.
    let stem = client_id.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let mut text = if stem.ends_with("producer-") { format!("{stem}N") } else { client_id.to_owned() };
    super::traffic::shorten(&mut text);
    text
}

impl Broker {
    pub fn usage(&self) -> Usage {
        let entries = self.ledger.entries.lock();
        let of_clients = entries
            .habits
            .iter()
            .flat_map(|((space, client_id), habits)| habits.lock().mistakes(space, client_id));
        let mut usage = Usage {
            uses: Vec::from_iter(entries.uses.iter().cloned()),
            is_partial: entries.is_partial,
            mistakes: of_clients.collect(),
        };
        drop(entries);
        usage.mistakes.extend(self.spaces().iter().flat_map(|space| self.crowded_groups(space)));
        usage
    }

    fn crowded_groups(&self, space: &Space) -> Vec<Mistake> {
        let groups = self.coordinator(space).inspect(|state| {
            let groups = state.groups.by_id.iter().filter(|(_, group)| !group.is_share());
            Vec::from_iter(groups.filter_map(|(id, group)| {
                Some((id.clone(), group.membership.member_count(), group.membership.subscribed_topics()?))
            }))
        });
        let crowded = |(id, members, topics): (String, usize, BTreeSet<String>)| {
            let partitions: usize =
                topics.iter().filter_map(|name| Some(space.topic(name)?.partitions.len())).sum();
            (partitions > 0 && members > partitions).then(|| Mistake {
                space: space.name.clone(),
                kind: "idle-members".to_owned(),
                subject: format!("group {id}"),
                text: format!(
                    "It has {members} members and only {}, so some members get nothing to read.",
                    count_of(partitions, "partition")
                ),
                remedy: format!("Run at most {}, or add partitions.", count_of(partitions, "consumer")),
            })
        };
        groups.into_iter().filter_map(crowded).collect()
    }

    /// A fetch names no group. Its group is the only one that reads the topic and that its client id has joined.
    pub(super) fn mark_repeats(&self, space: &Space, client_id: &str, fetched: &mut [Transfer]) {
        let is_own_group = |one: &&Use| {
            one.resource_kind == "Group" && one.client_id == client_id && one.space == space.name
        };
        let groups = BTreeSet::from_iter(
            self.ledger.entries.lock().uses.iter().filter(is_own_group).map(|one| one.resource_name.clone()),
        );
        let groups =
            Vec::from_iter(groups.into_iter().map(|id| (self.coordinator(space).topics_read_by(&id), id)));
        let given = &mut self.ledger.entries.lock().given;
        for one in fetched {
            let mut readers = groups.iter().filter(|(topics, _)| topics.contains(&one.topic));
            let (Some((_, group)), None) = (readers.next(), readers.next()) else { continue };
            if given.len() >= USES_MAX {
                given.clear();
            }
            let (start, end) = (one.offset, one.offset + one.count.unwrap_or(0));
            let before = given
                .entry((space.name.clone(), group.clone(), one.topic.clone(), one.partition))
                .or_insert(start..start);
            let overlap = end.min(before.end) - start.max(before.start);
            one.repeated = overlap.max(0);
            *before = if overlap < 0 { start..end } else { start.min(before.start)..end.max(before.end) };
        }
    }
}
