//! The traffic page's data, which is read only while that page is in view.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Instant;

use super::traffic_mut;
use crate::common::control::{Connection, ControlRequest, Exchange, TrafficPage, Usage};
use crate::common::limits::{TRAFFIC_EXCHANGES_MAX, TRAFFIC_INTERVAL};
use crate::window::console::{Console, Job, Reporter};

/// One program, with all its connections added together.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClientRow {
    pub id: String,
    pub library: Option<String>,
    pub space: String,
    pub key: Option<String>,
    pub connections: usize,
    /// Requests, bytes in and bytes out, per second.
    pub rates: [u64; 3],
}

impl ClientRow {
    fn identity(&self) -> (&str, &Option<String>, &str, &Option<String>) {
        (&self.id, &self.library, &self.space, &self.key)
    }
}

/// Takes the figures of `latest` without moving a row. A client that has left keeps its row, with no
/// connections, and a new client comes last.
pub fn update_in_place(rows: &mut Vec<ClientRow>, latest: &[ClientRow]) {
    rows.iter_mut().for_each(|row| (row.connections, row.rates) = Default::default());
    for client in latest {
        match rows.iter().position(|row| row.identity() == client.identity()) {
            Some(at) => rows[at] = client.clone(),
            None => rows.push(client.clone()),
        }
    }
}

#[derive(Default)]
pub struct TrafficView {
    pub clients: Vec<ClientRow>,
    pub usage: Usage,
    /// Newest first.
    pub exchanges: VecDeque<Exchange>,
    /// The number of requests that arrived faster than they could be read.
    pub skipped: u64,
    /// `Some` while the list stands still: the requests that have arrived since, newest first.
    pub held: Option<VecDeque<Exchange>>,
    pub is_paused: bool,
    /// The pointer is on a request, which new ones must not push away.
    pub is_pointed_at: bool,
    last: u64,
    job: Option<Job>,
}

impl TrafficView {
    pub fn pause(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.hold_or_release();
    }

    pub fn point_at(&mut self, is_pointed_at: bool) {
        self.is_pointed_at = is_pointed_at;
        self.hold_or_release();
    }

    fn hold_or_release(&mut self) {
        if self.is_paused || self.is_pointed_at {
            self.held.get_or_insert_default();
        } else if let Some(held) = self.held.take() {
            self.append(held.into_iter().rev());
        }
    }

    pub fn clear(&mut self) {
        self.exchanges.clear();
        if let Some(held) = &mut self.held {
            held.clear();
        }
        self.skipped = 0;
    }

    fn append(&mut self, oldest_first: impl Iterator<Item = Exchange>) {
        let list = self.held.as_mut().unwrap_or(&mut self.exchanges);
        for exchange in oldest_first {
            list.push_front(exchange);
        }
        list.truncate(TRAFFIC_EXCHANGES_MAX);
    }
}

impl TrafficView {
    pub fn poll_while_in_view(&mut self, console: &Console, is_in_view: bool) {
        match console.control() {
            Err(_) => *self = Self::default(),
            Ok(_) if !is_in_view => self.job = None,
            Ok(control) => {
                let after = self.last;
                self.job.get_or_insert_with(|| {
                    console.jobs.start(move |reporter| watch(&*control, after, reporter))
                });
            }
        }
    }
}

fn watch(control: &crate::window::console::SandboxControl, mut after: u64, reporter: &Reporter) {
    let (mut measured, mut clients) = (None::<(Instant, Vec<Connection>)>, None);
    let mut known_usage = None;
    while !reporter.is_cancelled()
        && let Ok(TrafficPage { connections, exchanges, skipped, last }) =
            control.query(ControlRequest::Traffic { after })
    {
        after = last;
        // Over less than a second, a rate would only flicker.
        if measured.as_ref().is_none_or(|(at, _)| at.elapsed().as_secs() >= 1) {
            let usage: Usage = control.query(ControlRequest::Usage).unwrap_or_default();
            if known_usage.replace(usage.clone()).as_ref() != Some(&usage) {
                reporter.report(move |console| traffic_mut(console).usage = usage);
            }
            let rows = group_by_client(&connections, measured.as_ref());
            measured = Some((Instant::now(), connections));
            if clients.replace(rows.clone()).as_ref() != Some(&rows) {
                reporter.report(move |console| traffic_mut(console).clients = rows);
            }
        }
        if !exchanges.is_empty() {
            reporter.report(move |console| {
                let view = &mut *traffic_mut(console);
                (view.last, view.skipped) = (last, view.skipped + skipped);
                view.append(exchanges.into_iter());
            });
        }
        std::thread::sleep(TRAFFIC_INTERVAL);
    }
}

fn group_by_client(
    connections: &[Connection],
    earlier: Option<&(Instant, Vec<Connection>)>,
) -> Vec<ClientRow> {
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
