//! Putting the service together: folder, sockets, broker, TLS, and the run file last.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::sync::watch;

use super::case::Cases;
use super::certificates::Tls;
use super::folder::{DataFolder, unusable};
use super::ports::Ports;
use super::service::Service;
use super::sockets::{Bound, Sockets};
use super::{SandboxError, SandboxOptions};
use crate::common::clock::SystemClock;
use crate::common::control::{
    Addresses, BrokerState, BrokerStatus, CONTAINER_HOST, ConsoleLogin, RunDir, RunFile, SandboxSettings,
    topics_file,
};
use crate::common::limits::SYNC_INTERVAL;
use crate::server::broker::net::ListenerKind;
use crate::server::broker::{Broker, BrokerOptions, Maintenance};
use crate::server::gateway::{Gateway, control_router};

/// Dropped in this order: no request runs during the last sync, and the lock goes last.
pub struct Parts {
    _runtime: Runtime,
    _maintenance: Maintenance,
    _folder: DataFolder,
}

pub fn assemble(options: SandboxOptions) -> Result<(Arc<Service>, Parts), SandboxError> {
    let seeds = options.settings.topics_file.as_deref().map(topics_file::read).transpose();
    let seeds = seeds.map_err(SandboxError::InvalidOptions)?.unwrap_or_default();
    ask_for_descriptors();
    let folder = DataFolder::open(&options)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(std::thread::available_parallelism().map_or(2, |cores| cores.get().min(8)))
        .thread_name("hubdeck-net")
        .enable_all()
        .build()
        .map_err(SandboxError::System)?;
    let inside = runtime.enter();
    let (settings, names) = (&options.settings, host_names(&options.settings));
    let (mut sockets, ports) = (Sockets::bind(settings)?, Ports::new());
    let (is_temporary, mut case_space) = (options.data_dir.is_none(), None);
    // OpenSSL takes some milliseconds to wake, which clients of the plain listener need not wait for.
    let (opened, tls) = std::thread::scope(|scope| {
        let tls = scope.spawn(|| Tls::open(&folder.path, settings, &names));
        let opened = open_broker(&options, &folder).and_then(|broker| {
            let gateway = Gateway::start(broker.clone(), names.clone());
            let cases = Cases { broker: &broker, gateway: &gateway, is_temporary };
            let opened = options.case.as_ref().map(|path| cases.open(path, true)).transpose();
            case_space = opened.map_err(|refusal| SandboxError::InvalidOptions(refusal.message))?;
            if let Some(path) = &settings.topics_file {
                let seeded = broker.seed(&broker.anonymous().space, &seeds);
                seeded.map_err(|line_error| {
                    SandboxError::InvalidOptions(topics_file::describe(path, line_error))
                })?;
            }
            serve_plain(&ports, &broker, &mut sockets, settings);
            Ok((Maintenance::start(broker.clone()).map_err(SandboxError::System)?, broker, gateway))
        });
        (opened, tls.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let ((maintenance, broker, gateway), tls) = (opened?, tls?);
    if let Some(notice) = &tls.notice {
        broker.files().report(notice.clone());
    }
    let service = Arc::new(Service {
        addresses: addresses(&sockets, settings, &tls, &folder),
        console: ConsoleLogin {
            bootstrap: sockets.console[0].address(None),
            registry_url: url("http", &sockets.registry, None),
            password: broker.keys.console_password.clone(),
        },
        brokers: brokers(&sockets, settings),
        ports,
        notices: sockets.notices.clone(),
        gateway,
        is_temporary,
        case_space,
        broker,
        settings: settings.clone(),
        stop_requested: watch::Sender::new(false),
    });
    service.notices.iter().for_each(|notice| tracing::warn!("{notice}"));

    let token = [uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(|half| half.simple().to_string()).concat();
    let run = RunFile {
        control_port: sockets.control.port(),
        token,
        cluster_id: folder.cluster_id.clone(),
        process_id: Some(std::process::id()),
    };
    serve(&service, sockets, tls, names, &run);
    drop(inside);
    let parts = Parts { _runtime: runtime, _maintenance: maintenance, _folder: folder };
    for run_dir in &parts._folder.run_dirs {
        match run_dir.publish(&run) {
            // The user frees space by deleting a topic, which needs a running sandbox.
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                let notice = "The disk was full when the sandbox started. Commands will find the sandbox \
                    as soon as the disk has free space.";
                service.broker.files().report(notice.to_owned());
                parts._runtime.spawn(publish_when_there_is_room(run_dir.clone(), run.clone()));
            }
            published => published.map_err(unusable(&run_dir.0))?,
        }
    }
    Ok((service, parts))
}

fn serve_plain(ports: &Ports, broker: &Arc<Broker>, sockets: &mut Sockets, settings: &SandboxSettings) {
    let own = settings.forwarded.iter().find(|one| one.port == settings.port).map(|one| &one.host);
    ports.serve(
        broker,
        &mut sockets.plain,
        &ListenerKind::Open,
        own.map(String::as_str).or(open_host(settings)),
    );
    for (bound, host) in &mut sockets.forwarded {
        ports.serve(broker, std::slice::from_mut(bound), &ListenerKind::Open, Some(host));
    }
}

async fn publish_when_there_is_room(run_dir: RunDir, run: RunFile) {
    while run_dir.publish(&run).is_err() {
        tokio::time::sleep(SYNC_INTERVAL).await;
    }
}

fn open_broker(options: &SandboxOptions, folder: &DataFolder) -> Result<Arc<Broker>, SandboxError> {
    let opened = Broker::open(BrokerOptions {
        data_dir: folder.path.clone(),
        cluster_id: folder.cluster_id.clone(),
        plan: options.plan,
        static_configs: options.settings.configs.clone(),
        brokers: options.settings.brokers,
        racks: options.settings.racks.clone(),
        disk: Arc::new(folder.disk),
        clock: Arc::new(SystemClock),
    });
    let broker = opened.map_err(unusable(&folder.path))?;
    folder.notices.iter().for_each(|notice| broker.files().keep_notice(notice.clone()));
    Ok(broker)
}

/// The host names and addresses by which clients may connect.
fn host_names(settings: &SandboxSettings) -> Vec<String> {
    let ips = [Some(settings.bind), settings.tls_bind, settings.containers].into_iter().flatten();
    let mut names: Vec<String> = ["localhost", "127.0.0.1", "::1"].map(str::to_owned).into();
    names.extend(ips.filter(|ip| !ip.is_unspecified()).map(|ip| ip.to_string()));
    names.extend(settings.containers.map(|_| CONTAINER_HOST.to_owned()));
    names.extend(settings.advertise.clone());
    names.extend(settings.forwarded.iter().map(|one| one.host.clone()));
    names.sort();
    names.dedup();
    names
}

fn url(scheme: &str, bound: &Option<Bound>, host: Option<&str>) -> Option<String> {
    bound.as_ref().map(|bound| format!("{scheme}://{}", bound.address(host)))
}

/// `--advertise` is for the listeners that other machines are meant to reach.
fn open_host(settings: &SandboxSettings) -> Option<&str> {
    settings.advertise.as_deref().filter(|_| settings.tls_bind.is_none() || !settings.bind.is_loopback())
}

fn addresses(sockets: &Sockets, settings: &SandboxSettings, tls: &Tls, folder: &DataFolder) -> Addresses {
    let (open, secure) = (open_host(settings), settings.advertise.as_deref());
    let list = |bounds: &[Bound], host: Option<&str>| {
        let configured = bounds.iter().take(settings.brokers as usize).map(|bound| bound.address(host));
        Some(Vec::from_iter(configured).join(",")).filter(|list| !list.is_empty())
    };
    Addresses {
        bootstrap: list(&sockets.plain, open).unwrap_or_default(),
        sasl_bootstrap: list(&sockets.secure, secure),
        containers_bootstrap: list(&sockets.containers, Some(CONTAINER_HOST)),
        http_url: url("http", &sockets.http, None),
        https_url: url("https", &sockets.https, secure),
        schema_registry_url: url("http", &sockets.registry, open),
        ca_file: tls.ca_file.clone(),
        data_dir: folder.path.clone(),
    }
}

fn brokers(sockets: &Sockets, settings: &SandboxSettings) -> Vec<BrokerStatus> {
    let status = |(index, plain): (usize, &Bound)| BrokerStatus {
        id: index as i32 + 1,
        state: BrokerState::Up,
        address: plain.address(open_host(settings)),
        sasl_address: sockets.secure.get(index).map(|bound| bound.address(settings.advertise.as_deref())),
        rack: None,
    };
    sockets.plain.iter().enumerate().map(status).collect()
}

/// Desktops start a program with 256 or 1,024, and let it ask for more.
fn ask_for_descriptors() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let (limit, wanted) = (getrlimit(Resource::Nofile), crate::common::limits::DESCRIPTORS_WANTED);
        let allowed = limit.maximum.map_or(wanted, |most| most.min(wanted));
        if limit.current.is_some_and(|current| current < allowed) {
            // With fewer, connections past them are refused.
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), ..limit });
        }
    }
}

fn serve(service: &Arc<Service>, sockets: Sockets, tls: Tls, names: Vec<String>, run: &RunFile) {
    let settings = &service.settings;
    let each = |bound: Option<Bound>| bound.into_iter().flat_map(|bound| bound.sockets);
    let names = names.into_iter().filter(|name| name.parse::<IpAddr>().is_err()).collect();
    let kafka = [
        (sockets.containers, ListenerKind::Open, Some(CONTAINER_HOST)),
        (sockets.console, ListenerKind::Console, None),
        (
            sockets.secure,
            ListenerKind::Secure { tls: tls.acceptor.clone(), names },
            settings.advertise.as_deref(),
        ),
    ];
    for (mut bounds, kind, host) in kafka {
        service.ports.serve(&service.broker, &mut bounds, &kind, host);
    }
    for (bound, tls) in [(sockets.http, None), (sockets.https, Some(tls.acceptor))] {
        for socket in each(bound) {
            tokio::spawn(service.gateway.clone().serve_apis(socket, tls.clone()));
        }
    }
    for socket in each(sockets.registry) {
        tokio::spawn(service.gateway.clone().serve_registry(socket));
    }
    for socket in sockets.control.sockets {
        tokio::spawn(
            axum::serve(socket, control_router(service.clone(), run.control_port, &run.token)).into_future(),
        );
    }
}
