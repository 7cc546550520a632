//! The clients' Kafka listeners, which close when their broker is stopped.

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use tokio::net::TcpSocket;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::sockets::{Bound, listen, reserve};
use crate::common::control::BrokerState;
use crate::server::broker::net::{Listener, ListenerKind};
use crate::server::broker::{Broker, Refusal};

pub struct Ports {
    runtime: Handle,
    /// The lock also lets one broker change its state at a time.
    all: Mutex<Vec<Port>>,
}

struct Port {
    listener: Listener,
    address: SocketAddr,
    /// `None` while the broker is stopped.
    task: Option<JoinHandle<()>>,
    /// Keeps the port from being given to another program meanwhile.
    reservation: Option<TcpSocket>,
}

impl Ports {
    /// Inside the runtime.
    pub fn new() -> Self {
        Self { runtime: Handle::current(), all: Mutex::default() }
    }

    /// `bounds` has an entry for each broker, and is left without its sockets.
    pub fn serve(&self, broker: &Arc<Broker>, bounds: &mut [Bound], kind: &ListenerKind, host: Option<&str>) {
        let ports: Arc<[u16]> = bounds.iter().map(|bound| bound.advertised_port).collect();
        for (node, bound) in (1..).zip(bounds) {
            let (broker, advertised_host) = (broker.clone(), host.map(str::to_owned));
            let listener =
                Listener { broker, kind: kind.clone(), advertised_host, node, ports: ports.clone() };
            for socket in bound.sockets.drain(..) {
                let address = socket.local_addr();
                let task = Some(self.runtime.spawn(listener.clone().serve(socket)));
                // The console must be able to reach the sandbox even when every broker is stopped.
                if let (Ok(address), false) = (address, matches!(kind, ListenerKind::Console)) {
                    self.all.lock().push(Port {
                        listener: listener.clone(),
                        address,
                        task,
                        reservation: None,
                    });
                }
            }
        }
    }

    /// A broker listens before it joins the cluster, and hands over before it stops listening.
    pub fn set_state(&self, broker: &Broker, id: i32, state: BrokerState) -> Result<(), Refusal> {
        broker.check_broker_id(id)?;
        let mut all = self.all.lock();
        let mut ports = Vec::from_iter(all.iter_mut().filter(|port| port.listener.node == id));
        if state != BrokerState::Stopped {
            self.open(&mut ports)?;
        }
        broker.set_broker_state(id, state);
        if state == BrokerState::Stopped {
            ports.into_iter().for_each(|port| self.close(port));
        }
        Ok(())
    }

    fn open(&self, ports: &mut [&mut Port]) -> Result<(), Refusal> {
        let _inside = self.runtime.enter();
        let mut opened = Vec::new();
        for port in ports.iter_mut().filter(|port| port.task.is_none()) {
            port.reservation = None;
            let (id, address) = (port.listener.node, port.address);
            let socket = listen(address).map_err(|error| {
                Refusal::invalid_request(format!(
                    "Broker {id} cannot listen on {address} ({}). Stop the program that has taken the port.",
                    error.kind()
                ))
            })?;
            opened.push((port, socket));
        }
        for (port, socket) in opened {
            port.task = Some(self.runtime.spawn(port.listener.clone().serve(socket)));
        }
        Ok(())
    }

    fn close(&self, port: &mut Port) {
        let Some(task) = port.task.take() else { return };
        task.abort();
        // Through a plain channel, since the caller may be inside another runtime.
        let (report, closed) = mpsc::channel();
        self.runtime.spawn(async move { report.send(task.await.is_ok()) });
        let _ = closed.recv();
        // Other systems would leave a client waiting on such a port, and not refuse it.
        port.reservation = cfg!(target_os = "linux").then(|| reserve(port.address).ok()).flatten();
    }
}
