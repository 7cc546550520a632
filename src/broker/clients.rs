//! Which programs are connected.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::control::{CONSOLE_CLIENT_ID, Client};

/// Open connections, counted by client id.
#[derive(Default)]
pub struct Clients(Mutex<BTreeMap<String, usize>>);

/// Counts as one connection until it is dropped.
pub struct Presence<'a> {
    clients: &'a Clients,
    client_id: String,
}

impl Clients {
    pub(super) fn arrive(&self, client_id: &str) -> Presence<'_> {
        *self.0.lock().entry(client_id.to_owned()).or_default() += 1;
        Presence { clients: self, client_id: client_id.to_owned() }
    }

    /// Without the console's own connections.
    pub fn list(&self) -> Vec<Client> {
        let counts = self.0.lock();
        let others = counts.iter().filter(|(id, _)| *id != CONSOLE_CLIENT_ID);
        others.map(|(id, connections)| Client { id: id.clone(), connections: *connections }).collect()
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        let mut counts = self.clients.0.lock();
        match counts.get_mut(&self.client_id) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.client_id)),
        }
    }
}
