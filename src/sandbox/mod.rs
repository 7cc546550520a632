//! Starts and owns the embedded service.

mod error;
mod folder;
mod options;
mod service;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::sync::watch;

pub use error::SandboxError;
pub use options::SandboxOptions;

use crate::broker::net::{Endpoint, Principal, Session, serve_plain};
use crate::broker::{Broker, BrokerOptions, Maintenance};
use crate::clock::SystemClock;
use crate::control::{Addresses, Control, DEFAULT_SPACE, RunFile};
use crate::storage::OsDisk;
use folder::{DataFolder, unusable};
use service::Service;

const ANY_LOOPBACK_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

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
}

/// Dropped in this order: no request runs during the last sync, and the lock goes last.
struct Parts {
    _runtime: Runtime,
    _maintenance: Maintenance,
    _folder: DataFolder,
}

impl Sandbox {
    /// Returns once clients can connect.
    pub fn start(options: SandboxOptions) -> Result<Self, SandboxError> {
        let options = options.checked()?;
        let (report, started) = mpsc::channel();
        let (stop, stopped) = mpsc::channel();
        // A runtime cannot be dropped inside another, so a plain thread owns it.
        let own = move || match assemble(options) {
            Ok((service, _parts)) => {
                let _ = report.send(Ok(service));
                let _ = stopped.recv();
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = std::thread::Builder::new()
            .name("hubdeck-sandbox".into())
            .spawn(own)
            .map_err(SandboxError::System)?;
        let service = started.recv().map_err(|error| SandboxError::System(io::Error::other(error)))??;
        Ok(Self { service, owner: Some((stop, thread)) })
    }

    /// `host:port` of the plain Kafka listener.
    pub fn bootstrap(&self) -> &str {
        &self.service.addresses.bootstrap
    }

    /// Where the data lies.
    pub fn data_dir(&self) -> &Path {
        &self.service.addresses.data_dir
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

fn assemble(options: SandboxOptions) -> Result<(Arc<Service>, Parts), SandboxError> {
    let folder = DataFolder::open(&options)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(std::thread::available_parallelism().map_or(2, |cores| cores.get().min(8)))
        .thread_name("hubdeck-net")
        .enable_all()
        .build()
        .map_err(SandboxError::System)?;
    let (kafka, port) = listen(&runtime, (options.settings.bind, options.settings.port).into())?;
    let (control, control_port) = listen(&runtime, ANY_LOOPBACK_PORT)?;

    let broker = Broker::open(BrokerOptions {
        data_dir: folder.path.clone(),
        cluster_id: folder.cluster_id.clone(),
        plan: options.plan,
        static_configs: options.settings.configs.clone(),
        disk: Arc::new(OsDisk),
        clock: Arc::new(SystemClock),
    })
    .map_err(unusable(&folder.path))?;
    let maintenance = Maintenance::start(broker.clone()).map_err(SandboxError::System)?;

    let space = broker.space(DEFAULT_SPACE).expect("opening the broker creates the default space");
    let answers_as_dialled = options.settings.advertise.is_none();
    let serve = |listener: TcpListener, host: String, port: u16| {
        let bootstrap =
            if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let (broker, space, advertised) = (
            broker.clone(),
            space.clone(),
            Endpoint { host: if answers_as_dialled { String::new() } else { host }.into(), port },
        );
        runtime.spawn(serve_plain(
            listener,
            Session { broker, space, principal: Principal::Anonymous, advertised },
        ));
        bootstrap
    };
    let bootstrap = serve(kafka, options.advertised_host(), port);
    // An advertised name may be one that only containers can resolve.
    let local_bootstrap = match options.settings.advertise {
        Some(_) => listen(&runtime, ANY_LOOPBACK_PORT)
            .map(|(listener, port)| serve(listener, Ipv4Addr::LOCALHOST.to_string(), port))?,
        None => bootstrap.clone(),
    };
    let service = Arc::new(Service {
        broker,
        addresses: Addresses { bootstrap, data_dir: folder.path.clone() },
        local_bootstrap,
        settings: options.settings,
        stop_requested: watch::Sender::new(false),
    });

    let token = [uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(|half| half.simple().to_string()).concat();
    let router = crate::gateway::control_router(service.clone(), control_port, &token);
    runtime.spawn(axum::serve(control, router).into_future());
    let run = RunFile { control_port, token, cluster_id: folder.cluster_id.clone() };
    folder.run_dir.publish(&run).map_err(unusable(&folder.run_dir.0))?;

    Ok((service, Parts { _runtime: runtime, _maintenance: maintenance, _folder: folder }))
}

fn listen(runtime: &Runtime, address: SocketAddr) -> Result<(TcpListener, u16), SandboxError> {
    const BACKLOG: u32 = 1024;
    let _inside = runtime.enter();
    let attempt = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // For a restart at once. On Windows the same option would let two programs share a port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let listener = socket.listen(BACKLOG)?;
        let port = listener.local_addr()?.port();
        Ok((listener, port))
    };
    attempt().map_err(|error: io::Error| match error.kind() {
        io::ErrorKind::AddrInUse => SandboxError::PortBusy { address },
        _ => SandboxError::Listen { address, source: error },
    })
}
