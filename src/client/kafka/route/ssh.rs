//! The system's `ssh`, run as a SOCKS5 proxy on loopback. The user's config, agent and known hosts apply.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::socks::{self, SocksError};
use super::tether::Tethered;
use crate::client::connection::{Address, JumpHost, Timeouts};
use crate::client::error::ClusterError;
use crate::client::kafka::direct::transport;
use crate::common::limits::{
    SSH_LINE_BYTES_MAX, SSH_LINES_KEPT, SSH_LOGIN_TIMEOUT, SSH_PAUSE_FIRST, SSH_PAUSE_MAX,
};

const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// These win over the user's config. None of them makes ssh trust more.
const OPTIONS: [&str; 9] = [
    // Nobody would see a prompt.
    "BatchMode=yes",
    // A shared connection or a background process would keep the tunnel open after Hubdeck has ended.
    "ControlPath=none",
    // Older versions lack the next option. Naming it alone here would replace the user's own list.
    "IgnoreUnknown=*",
    "ForkAfterAuthentication=no",
    "ClearAllForwardings=no",
    // The user's own ssh may already hold a port that the config forwards.
    "ExitOnForwardFailure=no",
    // Ends ssh when the network has gone, as after the computer has slept, so that it is started again.
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    // The level at which ssh says why a connection failed.
    "LogLevel=INFO",
];

/// Starts ssh on first use, and again whenever it has ended.
#[derive(Default)]
pub struct SshTunnel {
    /// Held while ssh logs in, so that all requests wait for the same attempt.
    running: Mutex<Option<Arc<Ssh>>>,
    /// Apart from `running`, because the window's thread resets it.
    failure: Mutex<Option<Failure>>,
}

struct Failure {
    error: ClusterError,
    at: Instant,
    pause: Duration,
}

impl SshTunnel {
    pub fn ensure_running(&self, host: &JumpHost, timeouts: Timeouts) -> Result<Arc<Ssh>, ClusterError> {
        let mut running = self.running.lock();
        if let Some(ssh) = running.as_ref().filter(|ssh| !ssh.has_ended()) {
            return Ok(ssh.clone());
        }
        *running = None;
        let pause = match &*self.failure.lock() {
            Some(failure) if failure.at.elapsed() < failure.pause => return Err(failure.error.clone()),
            Some(failure) => (failure.pause * 2).min(SSH_PAUSE_MAX),
            None => SSH_PAUSE_FIRST,
        };
        let started = Ssh::start(host, timeouts);
        *self.failure.lock() =
            started.as_ref().err().map(|error| Failure { error: error.clone(), at: Instant::now(), pause });
        Ok(running.insert(Arc::new(started?)).clone())
    }

    pub fn allow_retry(&self) {
        *self.failure.lock() = None;
    }
}

pub struct Ssh {
    process: Mutex<Tethered>,
    proxy: SocketAddr,
    output: Arc<Output>,
}

/// The last lines of ssh's standard error.
#[derive(Default)]
struct Output {
    lines: Mutex<VecDeque<(Instant, String)>>,
    is_complete: AtomicBool,
}

impl Ssh {
    fn start(host: &JumpHost, timeouts: Timeouts) -> Result<Self, ClusterError> {
        let started = Instant::now();
        let not_started = |error: io::Error| {
            ClusterError::unreachable(format!(
                "ssh did not start ({error}). Install OpenSSH's client, and put ssh on the PATH."
            ))
        };
        let ssh = Self::spawn(host, timeouts).map_err(not_started)?;
        let limit = timeouts.connect() + SSH_LOGIN_TIMEOUT;
        // ssh opens the port only after it has logged in.
        while TcpStream::connect_timeout(&ssh.proxy, POLL_INTERVAL * 4).is_err() {
            let status = ssh.process.lock().status().transpose().map_err(not_started)?;
            if status.is_some() || started.elapsed() > limit {
                let printed = ssh.output.since(started);
                let reason = match status {
                    Some(status) => printed.unwrap_or(status.to_string()),
                    None => {
                        let silence = format!("no login within {} s", limit.as_secs());
                        Vec::from_iter(printed.into_iter().chain([silence])).join("; ")
                    }
                };
                let arguments = host.arguments().join(" ").replace("-- ", "");
                return Err(ClusterError::unreachable(format!(
                    "The tunnel through the jump host {host} did not open ({reason}). Check that “ssh {arguments}” \
                     logs in without asking anything: its host key must be known, and your key must be in the agent."
                )));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(ssh)
    }

    fn spawn(host: &JumpHost, timeouts: Timeouts) -> io::Result<Self> {
        let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = Tethered::command("ssh");
        for option in
            OPTIONS.into_iter().chain([&*format!("ConnectTimeout={}", timeouts.connect().as_secs())])
        {
            command.args(["-o", option]);
        }
        command.args(["-N", "-D", &proxy.to_string()]).args(host.arguments());
        // The ssh that makes a ProxyJump does not get BatchMode. This keeps it from waiting at a terminal.
        let (process, errors) = Tethered::start(command.env("SSH_ASKPASS_REQUIRE", "force"))?;
        let ssh = Self { process: Mutex::new(process), proxy, output: Arc::default() };
        let output = ssh.output.clone();
        std::thread::Builder::new().spawn(move || output.collect(errors))?;
        Ok(ssh)
    }

    fn has_ended(&self) -> bool {
        self.process.lock().status().is_some()
    }

    /// The error is the reason, to be put in a sentence.
    pub fn connect(&self, address: &Address, deadline: Instant) -> Result<TcpStream, String> {
        let started = Instant::now();
        let open = || -> Result<TcpStream, SocksError> {
            let mut socket = TcpStream::connect_timeout(&self.proxy, transport::time_left(deadline))?;
            socket.set_nodelay(true)?;
            transport::set_deadline(&socket, deadline)?;
            socks::greet(&mut socket, None)?;
            socks::request_connection(&mut socket, address).map(|()| socket)
        };
        open().map_err(|error| match error {
            // When the jump host cannot connect, ssh closes the socket and prints the reason.
            SocksError::Closed => self.output.since(started).unwrap_or_else(|| error.to_string()),
            other => other.to_string(),
        })
    }
}

impl Output {
    fn collect(&self, errors: impl Read) {
        let (mut reader, mut line) = (BufReader::new(errors), Vec::new());
        while (&mut reader).take(SSH_LINE_BYTES_MAX).read_until(b'\n', &mut line).is_ok_and(|bytes| bytes > 0)
        {
            let text = String::from_utf8_lossy(&line).replace(char::is_control, " ");
            let text = text.trim().trim_end_matches('.');
            let mut lines = self.lines.lock();
            lines.extend((!text.is_empty()).then(|| (Instant::now(), text.to_owned())));
            if lines.len() > SSH_LINES_KEPT {
                lines.pop_front();
            }
            line.clear();
        }
        self.is_complete.store(true, Ordering::Release);
    }

    /// Waits a moment first, because the lines arrive on another thread.
    fn since(&self, start: Instant) -> Option<String> {
        let deadline = Instant::now() + POLL_INTERVAL * 8;
        while !self.is_complete.load(Ordering::Acquire) && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL / 5);
        }
        let lines = self.lines.lock();
        let recent =
            Vec::from_iter(lines.iter().filter(|(at, _)| *at >= start).map(|(_, line)| line.as_str()));
        (!recent.is_empty()).then(|| recent.join("; "))
    }
}
