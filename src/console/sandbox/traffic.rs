//! The traffic page's data, which is read only while that page is in view.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Instant;

use super::SandboxPage;
use crate::console::jobs::{Job, Reporter};
use crate::console::{Console, Page};
use crate::control::{Connection, Exchange, Order, TrafficPage};
use crate::limits::{TRAFFIC_EXCHANGES_MAX, TRAFFIC_INTERVAL};

/// One program: its connections, taken together.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClientRow {
    pub id: String,
    pub library: Option<String>,
    pub space: String,
    pub key: Option<String>,
    pub connections: usize,
    /// Requests, bytes in and bytes out, each second.
    pub rates: [u64; 3],
}

#[derive(Default)]
pub struct TrafficView {
    pub clients: Vec<ClientRow>,
    /// Newest first.
    pub exchanges: VecDeque<Exchange>,
    /// Came faster than they could be read.
    pub skipped: u64,
    /// `Some` while the list is paused: what has come since, newest first.
    pub held: Option<VecDeque<Exchange>>,
    last: u64,
    job: Option<Job>,
}

impl TrafficView {
    pub(super) fn pause(&mut self, is_paused: bool) {
        let held = std::mem::replace(&mut self.held, is_paused.then(VecDeque::new));
        self.take_in(held.into_iter().flatten().rev());
    }

    pub(super) fn clear(&mut self) {
        self.exchanges.clear();
        self.held.iter_mut().for_each(VecDeque::clear);
        self.skipped = 0;
    }

    fn take_in(&mut self, oldest_first: impl Iterator<Item = Exchange>) {
        let list = self.held.as_mut().unwrap_or(&mut self.exchanges);
        oldest_first.for_each(|exchange| list.push_front(exchange));
        list.truncate(TRAFFIC_EXCHANGES_MAX);
    }
}

impl Console {
    pub(super) fn ensure_traffic(&mut self) {
        let control = self.control().ok().filter(|_| self.page == Page::Sandbox(SandboxPage::Traffic));
        let (view, Some(control)) = (&mut self.tools.traffic, control) else {
            return self.tools.traffic.job = None;
        };
        let after = view.last;
        view.job.get_or_insert_with(|| self.jobs.start(move |reporter| watch(&*control, after, reporter)));
    }
}

fn watch(control: &super::Sandboxed, mut after: u64, reporter: &Reporter) {
    let (mut measured, mut clients) = (None::<(Instant, Vec<Connection>)>, None);
    while !reporter.is_cancelled()
        && let Ok(TrafficPage { connections, exchanges, skipped, last }) =
            control.ask(Order::Traffic { after })
    {
        after = last;
        // Over less than a second, a rate would only flicker.
        if measured.as_ref().is_none_or(|(at, _)| at.elapsed().as_secs() >= 1) {
            let rows = gather(&connections, measured.as_ref());
            measured = Some((Instant::now(), connections));
            if clients.replace(rows.clone()).as_ref() != Some(&rows) {
                reporter.report(move |console| console.tools.traffic.clients = rows);
            }
        }
        if !exchanges.is_empty() {
            reporter.report(move |console| {
                let view = &mut console.tools.traffic;
                (view.last, view.skipped) = (last, view.skipped + skipped);
                view.take_in(exchanges.into_iter());
            });
        }
        std::thread::sleep(TRAFFIC_INTERVAL);
    }
}

fn gather(connections: &[Connection], earlier: Option<&(Instant, Vec<Connection>)>) -> Vec<ClientRow> {
    let counts = |connection: &Connection| [connection.requests, connection.bytes_in, connection.bytes_out];
    let before: HashMap<u64, [u64; 3]> =
        earlier.iter().flat_map(|(_, connections)| connections).map(|one| (one.id, counts(one))).collect();
    let seconds = earlier.map_or(f64::INFINITY, |(at, _)| at.elapsed().as_secs_f64());
    let mut rows = BTreeMap::new();
    for connection in connections {
        let Connection { client_id, library, space, key, .. } = connection.clone();
        let row = rows.entry((client_id.clone(), space.clone(), key.clone(), library.clone()));
        let row = row.or_insert(ClientRow { id: client_id, library, space, key, ..Default::default() });
        row.connections += 1;
        let before = before.get(&connection.id).copied().unwrap_or_default();
        for ((rate, now), before) in row.rates.iter_mut().zip(counts(connection)).zip(before) {
            *rate += (now.saturating_sub(before) as f64 / seconds).round() as u64;
        }
    }
    rows.into_values().collect()
}
