//! Starts and owns the embedded service.

mod assembly;
mod case;
mod certificates;
mod error;
mod fault;
mod folder;
mod options;
mod ports;
mod service;
mod sockets;

use std::io;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use tokio::sync::watch;

pub use error::SandboxError;
pub use fault::Fault;
pub use options::SandboxOptions;

use crate::common::control::{BrokerState, Control, ControlRequest, DEFAULT_SPACE};
#[cfg(feature = "console")]
pub(crate) use crate::server::broker::trap;
use assembly::assemble;
use folder::Leftovers;
use service::Service;

/// A Kafka-compatible broker in this process. Dropping it stops it cleanly.
///
/// It runs on threads of its own, so it can be started from sync and async code alike.
///
/// ```
/// let sandbox = hubdeck::Sandbox::start(hubdeck::SandboxOptions::default())?;
/// // Hand this to any Kafka client as `bootstrap.servers`.
/// assert!(std::net::TcpStream::connect(sandbox.bootstrap()).is_ok());
/// # Ok::<(), hubdeck::SandboxError>(())
/// ```
pub struct Sandbox {
    service: Arc<Service>,
    owner: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    /// Dropped after the service.
    _leftovers: Option<Leftovers>,
}

impl Sandbox {
    /// Returns once clients can connect.
    pub fn start(options: SandboxOptions) -> Result<Self, SandboxError> {
        let options = options.checked()?;
        let is_temporary = options.data_dir.is_none();
        let (report, started) = mpsc::channel();
        let (stop, stopped) = mpsc::channel();
        // A runtime cannot be dropped inside another, so a plain thread owns it.
        let own = move || match assemble(options) {
            Ok((service, _parts)) => {
                let _ = report.send(Ok(service));
                let _ = stopped.recv();
            }
            Err(error) => {
                let _ = report.send(Err(error));
            }
        };
        let thread = std::thread::Builder::new()
            .name("hubdeck-sandbox".into())
            .spawn(own)
            .map_err(SandboxError::System)?;
        let service = started.recv().map_err(|error| SandboxError::System(io::Error::other(error)))??;
        let leftovers = is_temporary.then(|| Leftovers(service.addresses.data_dir.clone()));
        Ok(Self { service, owner: Some((stop, thread)), _leftovers: leftovers })
    }

    /// `host:port` of the plain Kafka listener. With several brokers, all of theirs, separated by commas.
    pub fn bootstrap(&self) -> &str {
        &self.service.addresses.bootstrap
    }

    /// The schema registry's URL, unless its default port was busy.
    pub fn schema_registry_url(&self) -> Option<&str> {
        self.service.addresses.schema_registry_url.as_deref()
    }

    /// Saves topics, records, configs, group offsets, ACLs, users and schemas, in place of any snapshot of that name.
    pub fn save_snapshot(&self, name: &str) -> Result<(), SandboxError> {
        self.execute(ControlRequest::SaveSnapshot { name: name.to_owned(), replace: true })
    }

    /// Goes back to a snapshot, at the same addresses. If the present state differs, it is saved
    /// first as `before-restore`. Every connection is dropped.
    pub fn restore_snapshot(&self, name: &str) -> Result<(), SandboxError> {
        self.execute(ControlRequest::RestoreSnapshot { name: name.to_owned() })
    }

    /// Deletes a snapshot.
    pub fn delete_snapshot(&self, name: &str) -> Result<(), SandboxError> {
        self.execute(ControlRequest::DeleteSnapshot { name: name.to_owned() })
    }

    /// The snapshots' names, newest first.
    pub fn snapshots(&self) -> Vec<String> {
        self.service.broker.snapshots().into_iter().map(|snapshot| snapshot.name).collect()
    }

    /// Runs retention, compaction and tombstone removal once, as if this much time had passed.
    pub fn fast_forward(&self, by: std::time::Duration) -> Result<(), SandboxError> {
        self.execute(ControlRequest::FastForward { space: None, ms: fault::millis(by), is_preview: false })
    }

    /// Makes the sandbox misbehave on purpose.
    pub fn add_fault(&self, fault: Fault) -> Result<(), SandboxError> {
        self.execute(ControlRequest::AddFault { fault: fault.0 })
    }

    /// Ends every fault.
    pub fn clear_faults(&self) -> Result<(), SandboxError> {
        self.execute(ControlRequest::ClearFaults { id: None })
    }

    /// Closes the broker's ports. Other brokers take over its partitions and groups. Ids start at 1.
    ///
    /// ```
    /// let sandbox = hubdeck::Sandbox::start(hubdeck::SandboxOptions::default().brokers(3))?;
    /// let second = sandbox.bootstrap().split(',').nth(1).unwrap();
    /// sandbox.stop_broker(2)?;
    /// assert!(std::net::TcpStream::connect(second).is_err());
    /// sandbox.start_broker(2)?;
    /// assert!(std::net::TcpStream::connect(second).is_ok());
    /// # Ok::<(), hubdeck::SandboxError>(())
    /// ```
    pub fn stop_broker(&self, id: i32) -> Result<(), SandboxError> {
        self.execute(ControlRequest::SetBrokerState { id, state: BrokerState::Stopped })
    }

    /// Brings back a broker that was stopped, hangs or has fallen behind.
    pub fn start_broker(&self, id: i32) -> Result<(), SandboxError> {
        self.execute(ControlRequest::SetBrokerState { id, state: BrokerState::Up })
    }

    /// The broker keeps its connections and answers nothing. Others take over after `broker.session.timeout.ms`.
    pub fn hang_broker(&self, id: i32) -> Result<(), SandboxError> {
        self.execute(ControlRequest::SetBrokerState { id, state: BrokerState::Hung })
    }

    /// The broker falls out of sync on every partition that it does not lead.
    pub fn lag_broker(&self, id: i32) -> Result<(), SandboxError> {
        self.execute(ControlRequest::SetBrokerState { id, state: BrokerState::Lagging })
    }

    /// Stops and starts each broker in turn, and waits for `pause` after each of these steps.
    pub fn roll_brokers(&self, pause: std::time::Duration) -> Result<(), SandboxError> {
        let rolled = self.control().roll_brokers(DEFAULT_SPACE, |_, _| {
            std::thread::sleep(pause);
            true
        });
        rolled.map_err(|error| SandboxError::Refused(error.to_string()))
    }

    fn execute(&self, request: ControlRequest) -> Result<(), SandboxError> {
        self.control().execute(request).map_err(|error| SandboxError::Refused(error.to_string()))
    }

    /// The data folder.
    pub fn data_dir(&self) -> &Path {
        &self.service.addresses.data_dir
    }

    #[cfg(feature = "console")]
    pub(crate) fn set_trap(&self, trap: trap::Trap) -> &trap::Trap {
        self.service.broker.trap.get_or_init(|| trap)
    }

    /// As if every group member had timed out, and with `transactions` every open transaction too.
    #[cfg(feature = "console")]
    pub(crate) fn time_out_clients(&self, transactions: bool) {
        let (broker, space) = (&self.service.broker, self.service.broker.anonymous().space);
        broker.time_out_clients(&space, transactions);
    }

    pub(crate) fn case_space(&self) -> Option<&str> {
        self.service.case_space.as_deref()
    }

    pub(crate) fn control(&self) -> Arc<dyn Control> {
        self.service.clone()
    }

    /// Turns true when `hubdeck stop` is run. Stopping is then up to whoever owns the sandbox.
    pub(crate) fn stop_requests(&self) -> watch::Receiver<bool> {
        self.service.stop_requested.subscribe()
    }
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Sandbox").field(&self.service.addresses).finish()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.owner.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
