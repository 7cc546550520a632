//! Which programs are connected.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::traffic::shorten;
use crate::common::control::{Client, Connection};

#[derive(Default)]
pub struct Clients {
    by_id: Mutex<BTreeMap<u64, Arc<Mutex<Connection>>>>,
    last_id: AtomicU64,
}

/// Counts as one connection until it is dropped.
pub struct Registration<'a> {
    clients: &'a Clients,
    /// Its own lock, so that connections never wait for each other to count.
    connection: Arc<Mutex<Connection>>,
}

impl Clients {
    pub(super) fn register(&self, mut connection: Connection) -> Registration<'_> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        [Some(&mut connection.client_id), connection.library.as_mut()]
            .into_iter()
            .flatten()
            .for_each(shorten);
        let connection = Arc::new(Mutex::new(Connection { id, ..connection }));
        self.by_id.lock().insert(id, connection.clone());
        Registration { clients: self, connection }
    }

    pub fn connections(&self) -> Vec<Connection> {
        self.by_id.lock().values().map(|connection| connection.lock().clone()).collect()
    }

    pub fn list(&self) -> Vec<Client> {
        let mut counts = BTreeMap::<String, usize>::new();
        for connection in self.by_id.lock().values() {
            *counts.entry(connection.lock().client_id.clone()).or_default() += 1;
        }
        counts.into_iter().map(|(id, connections)| Client { id, connections }).collect()
    }
}

impl Registration<'_> {
    pub fn count(&self, bytes_in: usize, bytes_out: usize) {
        let mut connection = self.connection.lock();
        connection.requests += 1;
        connection.bytes_in += bytes_in as u64;
        connection.bytes_out += bytes_out as u64;
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let id = self.connection.lock().id;
        self.clients.by_id.lock().remove(&id);
    }
}
