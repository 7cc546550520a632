//! Our own client's pool of broker connections, which stay open between requests.

mod link;
mod race;
mod sasl;
pub(super) mod transport;

use std::any::Any;
use std::ops::RangeInclusive;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use link::{Link, Stage, api_versions_request};

use super::session::Session;
use crate::client::connection::{Address, parse_addresses};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::{IDLE_LINK_MAX, SPARE_BROKERS_MAX};
use crate::common::wire::messages::{
    AlterClientQuotasRequestData, AlterConfigsRequestData, CreateTopicsRequestData,
    IncrementalAlterConfigsRequestData,
};
use crate::common::wire::{ApiKey, Request};

const UNSETTLED: &str =
    "The cluster may or may not have done this. Check whether it did before you try again.";

#[derive(Clone, Copy)]
pub enum Target<'a> {
    AnyBroker,
    Broker(&'a Address),
}

pub struct Pool {
    session: Arc<Session>,
    idle: Mutex<Vec<(Link, Instant)>>,
    /// The addresses at which a broker has answered.
    reached: Mutex<Vec<Address>>,
}

impl Pool {
    pub fn new(session: Arc<Session>) -> Self {
        Self { session, idle: Mutex::default(), reached: Mutex::default() }
    }

    /// Sends the request at the highest of `versions` that the broker serves. A change is sent
    /// once, since after a failure nobody knows whether it was carried out.
    pub fn call<R: Request>(
        &self,
        target: Target<'_>,
        versions: RangeInclusive<i16>,
        build: impl FnOnce(i16) -> R,
    ) -> Result<R::Response, ClusterError> {
        let Some(link) = self.take_idle(target) else {
            return self.call_on(self.connect(target)?, versions, build);
        };
        // An idle connection may lead to a broker that hangs. A read that any broker can answer is then
        // sent to another broker.
        let has_others = self.session.known_cluster.lock().known_brokers.len() > 1;
        let may_ask_another = has_others && matches!(target, Target::AnyBroker) && !changes_a_cluster(R::KEY);
        let mut copy = None;
        let response = self.call_on(link, versions, |version| {
            let request = build(version);
            copy = may_ask_another.then(|| (version, request.clone()));
            request
        });
        match (response, copy) {
            (Err(error), Some((version, request))) if error.kind == ErrorKind::Unreachable => {
                self.call_on(self.connect(target)?, version..=version, |_| request)
            }
            (response, _) => response,
        }
    }

    /// Sends many requests that change nothing, in about one round trip. Returns their responses in order.
    pub fn read_all<R: Request>(
        &self,
        broker: &Address,
        versions: RangeInclusive<i16>,
        build: impl FnOnce(i16) -> Vec<R>,
    ) -> Result<Vec<R::Response>, ClusterError> {
        assert!(!changes_a_cluster(R::KEY), "a change must go through the read-only check");
        let target = Target::Broker(broker);
        let mut link = self.take_idle(target).map_or_else(|| self.connect(target), Ok)?;
        let version = link.version_for::<R>(versions)?;
        let responses = link.exchange_all(version, &build(version));
        let responses = responses.map_err(|error| link.connection_failed(&error, "Try again."));
        self.release(link, responses.is_ok());
        responses
    }

    /// The shortest among the open connections, or zero if none is open.
    pub fn round_trip(&self) -> Duration {
        self.idle.lock().iter().map(|(link, _)| link.round_trip).min().unwrap_or_default()
    }

    fn release(&self, link: Link, has_answered: bool) {
        if has_answered {
            self.idle.lock().push((link, Instant::now()));
        } else {
            // Each of the other connections to that broker would cost another time-out.
            self.idle.lock().retain(|(idle, _)| idle.address != link.address);
        }
    }

    fn call_on<R: Request>(
        &self,
        mut link: Link,
        versions: RangeInclusive<i16>,
        build: impl FnOnce(i16) -> R,
    ) -> Result<R::Response, ClusterError> {
        let version = link.version_for::<R>(versions)?;
        let request = build(version);
        let is_change = changes_a_cluster(R::KEY) && !only_validates(&request);
        if is_change {
            self.session.access.check_writable()?;
        }
        let response = link.exchange(version, &request).map_err(|error| {
            if is_change {
                link.connection_failed(&error, UNSETTLED).unsettled()
            } else {
                link.connection_failed(&error, "Try again.")
            }
        });
        self.release(link, response.is_ok());
        response
    }

    /// Logs in afresh unless that has just been done. An open connection does not show that the
    /// password is still right.
    pub fn verify_password(&self) -> Result<(), ClusterError> {
        let connection = &self.session.access.connection;
        if connection.protocol.uses_sasl()
            && !connection.uses_oauth()
            && !self.session.login.was_just_accepted()?
        {
            self.connect(Target::AnyBroker)?;
        }
        Ok(())
    }

    fn take_idle(&self, target: Target<'_>) -> Option<Link> {
        let mut idle = self.idle.lock();
        let cluster_id = self.session.known_cluster.lock().cluster_id.clone();
        idle.retain(|(link, since)| {
            link.cluster_id == cluster_id && since.elapsed() < IDLE_LINK_MAX && link.is_usable()
        });
        let found = idle.iter().rposition(|(link, _)| match target {
            Target::AnyBroker => true,
            Target::Broker(address) => link.address == *address,
        });
        found.map(|at| idle.remove(at).0)
    }

    /// Tries every address at once, on threads, since a name look-up has no time limit of its own.
    fn connect(&self, target: Target<'_>) -> Result<Link, ClusterError> {
        let addresses = match target {
            Target::AnyBroker => parse_addresses(&self.session.access.connection.bootstrap.join(","))
                .map_err(ClusterError::unreachable)?,
            Target::Broker(address) => vec![address.clone()],
        };
        self.session.check_kerberos_supported()?;
        self.session.route.prepare()?;
        // The token is fetched before the deadline is set, because a token command may wait for the user.
        if self.session.access.connection.uses_oauth() {
            self.session.token()?;
        }
        let timeout = self.session.access.connection.timeouts.connect();
        let deadline = Instant::now() + timeout;
        let mut spares = self.session.known_cluster.lock().known_brokers.clone();
        spares.retain(|spare| matches!(target, Target::AnyBroker) && !addresses.contains(spare));
        let (report, outcomes) = mpsc::channel();
        let race = Arc::new(race::Race::default());
        for address in addresses.iter().chain(spares.iter().take(SPARE_BROKERS_MAX)).cloned() {
            let (session, report, is_spare) =
                (self.session.clone(), report.clone(), spares.contains(&address));
            let race = race.clone();
            std::thread::spawn(move || {
                report.send((is_spare, race.enter(address, &session, deadline)?)).ok()
            });
        }
        drop(report);

        let mut failure: Option<ClusterError> = None;
        let wait_until = deadline + timeout / 10;
        while let Ok(outcome) = outcomes.recv_timeout(wait_until.saturating_duration_since(Instant::now())) {
            match outcome {
                (_, Ok(link)) => {
                    let mut reached = self.reached.lock();
                    if !reached.contains(&link.address) {
                        reached.push(link.address.clone());
                    }
                    return Ok(link);
                }
                (false, Err(error)) if failure.is_none() || error.kind != ErrorKind::Unreachable => {
                    failure = Some(error)
                }
                (_, Err(_)) => {}
            }
        }
        let mut failure = failure.unwrap_or_else(|| {
            ClusterError::unreachable(format!(
                "{} did not answer in time. Check the name, and your network or VPN.",
                addresses[0]
            ))
        });
        if failure.kind == ErrorKind::Login {
            // The certificate files may have been renewed since they were read.
            self.session.security.forget();
        }
        if failure.kind == ErrorKind::Unreachable {
            // If the tunnel is at fault, advice about the broker would mislead.
            self.session.route.check()?;
        }
        if let Target::Broker(address) = target
            && failure.kind == ErrorKind::Unreachable
            && self.reached.lock().contains(address)
        {
            // Advice on the address or the protocol would mislead, because both have worked before.
            failure.message = format!("{address} has stopped answering. Check that the broker is running.");
        } else if let Target::Broker(address) = target
            && failure.kind != ErrorKind::Login
            && !self.session.access.connection.bootstrap.contains(&address.to_string())
        {
            failure.message += " The cluster itself gave this address, from a broker's advertised.listeners. \
                Correct that setting, or map the address to a reachable one in the connection's settings.";
        }
        Err(failure)
    }
}

/// A preview has the broker check a change, which a read-only connection allows.
fn only_validates(request: &dyn Any) -> bool {
    request.downcast_ref::<CreateTopicsRequestData>().is_some_and(|request| request.validate_only)
        || request
            .downcast_ref::<IncrementalAlterConfigsRequestData>()
            .is_some_and(|request| request.validate_only)
        || request.downcast_ref::<AlterClientQuotasRequestData>().is_some_and(|request| request.validate_only)
        || request.downcast_ref::<AlterConfigsRequestData>().is_some_and(|request| request.validate_only)
}

/// Lists what only reads, so that a request added later counts as a change until it is listed.
fn changes_a_cluster(key: ApiKey) -> bool {
    use ApiKey::*;
    !matches!(
        key,
        ApiVersions
            | ConsumerGroupDescribe
            | DescribeAcls
            | DescribeClientQuotas
            | DescribeCluster
            | DescribeConfigs
            | DescribeGroups
            | DescribeLogDirs
            | DescribeProducers
            | DescribeQuorum
            | DescribeShareGroupOffsets
            | DescribeTransactions
            | DescribeUserScramCredentials
            | Fetch
            | FindCoordinator
            | ListGroups
            | ListOffsets
            | ListPartitionReassignments
            | ListTransactions
            | Metadata
            | OffsetFetch
            | OffsetForLeaderEpoch
            | ShareGroupDescribe
            | StreamsGroupDescribe
    )
}
