//! Logging in with Kerberos (RFC 4752).
//!
//! The system's library runs in a child process. It takes its keytab and ticket cache from the environment,
//! which differs between connections, and it cannot be interrupted while it waits for a KDC.

#[cfg(all(feature = "kerberos", unix))]
mod gssapi;
mod process;
#[cfg(all(feature = "kerberos", windows))]
mod sspi;
#[cfg(feature = "kerberos")]
mod worker;

use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

#[cfg(feature = "kerberos")]
pub use worker::serve_kerberos;

use super::session::Session;
use crate::client::connection::Connection;
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::units::format_age;
use process::Process;

/// The bit that says that nothing but TLS protects the connection after the login, which is all that Kafka does.
const NO_SECURITY_LAYER: u8 = 1;

#[derive(Serialize, Deserialize)]
enum Request {
    /// Finds the user's ticket, or gets one with the keytab. A blank principal means the default one.
    Acquire {
        principal: String,
    },
    Start {
        service: String,
        host: String,
    },
    Continue(Vec<u8>),
    Unwrap(Vec<u8>),
    Wrap(Vec<u8>),
}

#[derive(Default, Serialize, Deserialize)]
struct Answer {
    bytes: Vec<u8>,
    /// The broker has proved who it is.
    is_established: bool,
    ticket: Option<Ticket>,
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    principal: String,
    seconds_left: u32,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    cause: Cause,
    /// The library's own words.
    reason: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Cause {
    KdcUnreachable,
    UnknownService,
    Other,
}

/// Keeps a process between logins, because a keytab's tickets exist only in that process's memory.
#[derive(Default)]
pub struct IdleProcess(Mutex<Option<Process>>);

impl Session {
    /// Fails if the connection needs a Kerberos login that this program cannot make.
    pub(super) fn check_kerberos_supported(&self) -> Result<(), ClusterError> {
        let connection = &self.access.connection;
        let supported =
            if connection.uses_kerberos() { connection.kerberos.check_supported() } else { Ok(()) };
        supported.map_err(|problem| refusal(format!("{problem}.")))
    }

    /// A sentence about the ticket that logins will use.
    pub(in crate::client) fn describe_ticket(&self, deadline: Instant) -> Result<String, ClusterError> {
        self.with_ticket(deadline, |_, ticket| {
            Ok(ticket.map_or("The ticket of your Windows account is used".to_owned(), |ticket| {
                let left = format_age(i64::from(ticket.seconds_left) * 1000);
                format!("The ticket of {} is valid for {left}", ticket.principal)
            }))
        })
    }

    /// `exchange` sends bytes to the broker at `host`, and returns its answer.
    pub(super) fn log_in_with_kerberos(
        &self,
        host: &str,
        deadline: Instant,
        mut exchange: impl FnMut(Vec<u8>) -> Result<Vec<u8>, ClusterError>,
    ) -> Result<(), ClusterError> {
        let service = self.access.connection.kerberos.service();
        self.with_ticket(deadline, |process, _| {
            let mut ask = |request: Request| {
                process.ask(&request, deadline)?.map_err(|failure| explain_login(&failure, service, host))
            };
            let mut answer = ask(Request::Start { service: service.to_owned(), host: host.to_owned() })?;
            while !answer.is_established {
                answer = ask(Request::Continue(exchange(answer.bytes)?))?;
            }
            let offer = ask(Request::Unwrap(exchange(answer.bytes)?))?.bytes;
            if !matches!(offer[..], [layers, _, _, _] if layers & NO_SECURITY_LAYER != 0) {
                return Err(refusal(format!(
                    "{host} asks for Kerberos encryption, which Kafka clients do not use."
                )));
            }
            exchange(ask(Request::Wrap(vec![NO_SECURITY_LAYER, 0, 0, 0]))?.bytes).map(drop)
        })
    }

    fn with_ticket<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Process, Option<Ticket>) -> Result<T, ClusterError>,
    ) -> Result<T, ClusterError> {
        let connection = &self.access.connection;
        self.check_kerberos_supported()?;
        let acquire = || {
            let idle = self.kerberos.0.lock().take();
            let mut process = idle.map_or_else(|| Process::start(&connection.kerberos), Ok)?;
            let answer =
                process.ask(&Request::Acquire { principal: connection.username.clone() }, deadline)?;
            Ok((answer.map_err(|failure| explain_acquire(&failure, connection))?.ticket, process))
        };
        // An outdated keytab counts as a wrong password, and can lock the account.
        let (ticket, mut process) =
            if connection.kerberos.uses_keytab { self.login.attempt(deadline, acquire) } else { acquire() }?;
        let outcome = work(&mut process, ticket)?;
        *self.kerberos.0.lock() = Some(process);
        Ok(outcome)
    }
}

fn refusal(message: impl Into<String>) -> ClusterError {
    ClusterError::new(ErrorKind::Login, message)
}

fn kdc_unreachable(reason: &str) -> ClusterError {
    ClusterError::unreachable(format!(
        "The Kerberos server (KDC) cannot be reached ({reason}). Check krb5.conf, and your network or VPN."
    ))
}

fn explain_acquire(Failure { cause, reason }: &Failure, connection: &Connection) -> ClusterError {
    let (settings, kinit) = (&connection.kerberos, format!("kinit {}", connection.username));
    match cause {
        Cause::KdcUnreachable => kdc_unreachable(reason),
        _ if settings.uses_keytab => refusal(format!(
            "The keytab {} gave no Kerberos ticket ({reason}). Check the principal, and that the keytab is up to date.",
            settings.keytab
        )),
        _ => {
            refusal(format!("You have no valid Kerberos ticket ({reason}). Get one with `{}`.", kinit.trim()))
        }
    }
}

fn explain_login(Failure { cause, reason }: &Failure, service: &str, host: &str) -> ClusterError {
    match cause {
        Cause::KdcUnreachable => kdc_unreachable(reason),
        Cause::UnknownService => refusal(format!(
            "The Kerberos server does not know {service}/{host}. Check the service name, and give each broker by its full host name."
        )),
        Cause::Other => refusal(format!(
            "The Kerberos login to {service}/{host} failed ({reason}). Check your ticket and this computer's clock."
        )),
    }
}
