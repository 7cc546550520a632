//! The Kafka-compatible broker: spaces, which hold topics, groups and transactions, behind one or more
//! simulated nodes.

mod access;
pub mod admin;
mod api;
mod case;
mod clients;
mod cluster;
mod coordinator;
mod damage;
mod fast_forward;
mod faults;
mod fingerprint;
pub mod format;
mod groups;
mod habits;
mod keys;
mod layout;
pub mod local;
mod maintenance;
pub mod net;
mod new_topics;
mod partition;
pub mod pattern;
mod producer_ids;
mod refusal;
mod seed;
mod snapshots;
mod space;
mod spaces;
#[cfg(test)]
mod tests;
mod topic;
mod traffic;
mod transactions;
#[cfg(feature = "console")]
pub mod trap;
mod usage;
mod validation;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use parking_lot::{Mutex, RwLock};
use tokio::sync::Semaphore;

use crate::common::clock::Clock;
use crate::common::configs::{ConfigMap, Layers, Plan};
use crate::common::limits::EARLY_SYNC_BYTES;
use crate::server::storage::{Disk, Files};
use access::Authorizer;
use clients::Clients;
pub use cluster::Nodes;
use faults::Faults;
use keys::Keys;
pub use keys::{Login, Principal};
use layout::{Generation, Layout};
pub use maintenance::Maintenance;
use producer_ids::ProducerIds;
pub use refusal::Refusal;
use snapshots::Snapshot;
pub use space::Space;
use traffic::Traffic;

pub struct BrokerOptions {
    pub data_dir: PathBuf,
    pub cluster_id: String,
    /// The default space's plan. `None` keeps the stored one.
    pub plan: Option<Plan>,
    pub static_configs: ConfigMap,
    pub brokers: i32,
    pub racks: Vec<String>,
    pub disk: Arc<dyn Disk>,
    pub clock: Arc<dyn Clock>,
}

pub struct Broker {
    pub cluster_id: String,
    clock: Arc<dyn Clock>,
    files: Arc<Files>,
    layout: Layout,
    pub nodes: Arc<Nodes>,
    authorizer: Authorizer,
    generation: Mutex<Generation>,
    /// Newest first.
    snapshots: Mutex<Vec<Snapshot>>,
    /// The lock also makes admin changes run one at a time, so that they cannot exceed a quota together.
    admin: Mutex<Layers>,
    spaces: RwLock<Vec<Arc<Space>>>,
    producer_ids: ProducerIds,
    pub keys: Keys,
    pub clients: Clients,
    connection_permits: Arc<Semaphore>,
    pub faults: Faults,
    traffic: Traffic,
    pub ledger: usage::Ledger,
    #[cfg(feature = "console")]
    pub trap: OnceLock<trap::Trap>,
    pub activity: Activity,
    is_stopping: AtomicBool,
}

/// Counters that let a watcher tell, without asking more, whether anything has happened.
#[derive(Default)]
pub struct Activity {
    changes: AtomicU64,
    bytes_in: AtomicU64,
    /// Woken when many records have arrived, so that syncing starts before the interval is over.
    syncer: OnceLock<Thread>,
}

impl Activity {
    fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    fn note_append(&self, size_bytes: usize) {
        self.note_change();
        let before = self.bytes_in.fetch_add(size_bytes as u64, Ordering::Relaxed);
        if before % EARLY_SYNC_BYTES + size_bytes as u64 >= EARLY_SYNC_BYTES
            && let Some(syncer) = self.syncer.get()
        {
            syncer.unpark();
        }
    }

    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }

    pub fn bytes_in(&self) -> u64 {
        self.bytes_in.load(Ordering::Relaxed)
    }
}

impl Broker {
    pub fn open(options: BrokerOptions) -> io::Result<Arc<Self>> {
        let files = Files::new(options.disk);
        let layout = Layout::new(options.data_dir);
        let generation = layout.open_current(&files)?;
        let layers = generation.read_layers(&files, options.static_configs)?;
        let nodes =
            Arc::new(Nodes::open(&files, layout.highest_epoch_file(), options.brokers, options.racks)?);
        let spaces = generation.open_spaces(
            &files,
            (&layers, &nodes),
            options.plan.unwrap_or_default(),
            options.clock.now_ms(),
        )?;
        let broker = Arc::new(Self {
            cluster_id: options.cluster_id,
            clock: options.clock,
            producer_ids: ProducerIds::open(&files, layout.producer_ids_file())?,
            keys: Keys::open(&files, layout.keys_file())?,
            snapshots: Mutex::new(snapshots::open(&files, &layout.snapshots_dir(), generation.number)?),
            generation: Mutex::new(generation),
            connection_permits: Arc::new(Semaphore::new(crate::common::limits::CONNECTIONS_MAX)),
            faults: Faults::default(),
            traffic: Traffic::default(),
            ledger: Default::default(),
            #[cfg(feature = "console")]
            trap: OnceLock::new(),
            files,
            layout,
            nodes,
            authorizer: Authorizer::new(&layers),
            admin: Mutex::new(layers),
            spaces: RwLock::new(spaces),
            clients: Clients::default(),
            activity: Activity::default(),
            is_stopping: AtomicBool::new(false),
        });
        for space in broker.spaces() {
            // Setting the stored plan again finishes a move that a kill cut short.
            let asked = options.plan.filter(|_| space.name == crate::common::control::DEFAULT_SPACE);
            let plan = asked.filter(|plan| *plan != space.rules().plan()).map_or(space.rules(), Into::into);
            broker.admin(&space).set_plan(plan).map_err(|refusal| io::Error::other(refusal.message))?;
            broker.coordinator(&space).recover();
            broker.undo_seeding(&space)?;
        }
        Ok(broker)
    }

    pub fn files(&self) -> &Arc<Files> {
        &self.files
    }

    pub fn last_schema_id_file(&self, space: &Space) -> PathBuf {
        self.layout.last_schema_id_file(space.id.0)
    }

    pub fn now_ms(&self) -> i64 {
        self.clock.now_ms()
    }

    fn generation(&self) -> Generation {
        self.generation.lock().clone()
    }

    pub fn generation_number(&self) -> u64 {
        self.generation.lock().number
    }
}

#[test]
fn only_a_flood_of_records_wakes_the_syncing_thread() {
    let activity = Activity::default();
    let syncer = std::thread::spawn(std::thread::park);
    activity.syncer.set(syncer.thread().clone()).unwrap();
    activity.note_append(EARLY_SYNC_BYTES as usize - 1);
    assert!(!syncer.is_finished());
    activity.note_append(1);
    syncer.join().unwrap();
}
