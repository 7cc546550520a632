//! Connecting a step at a time, to name the step that fails.

use std::time::Instant;

use serde::Serialize;

use crate::client::connection::{Access, Address, Secret, parse_addresses};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Link, Listing, Stage};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::units::count_of;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Step {
    #[serde(rename = "step")]
    pub title: String,
    pub outcome: Outcome,
    /// What the step found. After a failure, it also says how to fix it.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    /// The cluster can be used, but some features will not work.
    Warning,
    Failed,
}

impl Step {
    pub fn new(title: impl Into<String>, outcome: Outcome, detail: impl ToString) -> Self {
        Self { title: title.into(), outcome, detail: detail.to_string() }
    }
}

/// Returns a sentence that sums up the whole check.
pub fn check_connection(
    access: Result<Access, ClusterError>,
    mut report: impl FnMut(Step),
) -> Result<String, ClusterError> {
    let access = access.inspect_err(|error| report(Step::new("Keyring", Outcome::Failed, error)))?;
    let mut warnings = 0usize;
    let listing = Cluster::new(access).check(|step| {
        warnings += usize::from(step.outcome == Outcome::Warning);
        report(step);
    })?;
    let but = if warnings > 0 {
        format!(", but the check has {}", count_of(warnings, "warning"))
    } else {
        String::new()
    };
    Ok(format!(
        "Connected to {} with {}{but}",
        count_of(listing.nodes.len(), "broker"),
        count_of(listing.topics.len(), "topic")
    ))
}

impl Cluster {
    /// Calls `report` after each step. The check changes nothing, and tries no write.
    pub fn check(&self, mut report: impl FnMut(Step)) -> Result<Listing, ClusterError> {
        let connection = &self.access.connection;
        if let Some(tunnel) = &connection.tunnel {
            self.session
                .route
                .check()
                .inspect_err(|error| report(Step::new("Tunnel", Outcome::Failed, error)))?;
            report(Step::new("Tunnel", Outcome::Passed, format!("Connected to {tunnel}")));
        }
        self.check_credentials(&mut report)?;
        self.check_bootstrap(&mut report)?;
        let has_secret_properties =
            connection.secrets.iter().any(|secret| matches!(secret, Secret::Property(_)));
        // With Kerberos, librdkafka is never used.
        if (has_secret_properties || !connection.properties.is_empty()) && !connection.uses_kerberos() {
            self.check_librdkafka_properties()
                .inspect_err(|error| report(Step::new("Properties", Outcome::Failed, error)))?;
            report(Step::new("Properties", Outcome::Passed, "librdkafka accepts the properties"));
        }
        let listing =
            self.list().inspect_err(|error| report(Step::new("Brokers", Outcome::Failed, error)))?;
        let pings = map_on_threads(&listing.nodes, Threads::OnePerItem, |node| {
            (format!("Broker {}", node.id), node.address.clone(), self.ping(node))
        });
        let mut outcome = Ok(());
        for (title, address, ping) in pings {
            report(match &ping {
                Ok(()) => Step::new(title, Outcome::Passed, format!("Answers at {address}")),
                Err(error) => Step::new(title, Outcome::Failed, error),
            });
            outcome = outcome.and(ping);
        }
        for warning in self.certificate_warnings() {
            report(Step::new("Certificate", Outcome::Warning, warning));
        }
        report(self.check_permissions(&listing));
        outcome.and(self.check_registry(&mut report)).and(self.check_connect(&mut report)).map(|()| listing)
    }

    fn check_connect(&self, report: &mut impl FnMut(Step)) -> Result<(), ClusterError> {
        let mut outcome = Ok(());
        for connect in self.connect_clients() {
            let listed = connect.connectors();
            report(match &listed {
                Ok(all) => Step::new(
                    "Connect",
                    Outcome::Passed,
                    format!("{} has {}", connect.url(), count_of(all.len(), "connector")),
                ),
                Err(error) => Step::new("Connect", Outcome::Failed, error),
            });
            outcome = outcome.and(listed.map(drop));
        }
        outcome
    }

    /// Gets the token or the ticket, if the login has either.
    fn check_credentials(&self, report: &mut impl FnMut(Step)) -> Result<(), ClusterError> {
        let connection = &self.access.connection;
        let (title, found) = if connection.uses_oauth() {
            ("Token", self.session.token().map(|token| token.origin))
        } else if connection.uses_kerberos() {
            ("Ticket", self.session.describe_ticket(Instant::now() + self.timeouts().connect()))
        } else {
            return Ok(());
        };
        let detail = found.inspect_err(|error| report(Step::new(title, Outcome::Failed, error)))?;
        report(Step::new(title, Outcome::Passed, detail));
        Ok(())
    }

    fn check_registry(&self, report: &mut impl FnMut(Step)) -> Result<(), ClusterError> {
        let Some(registry) = self.registry() else { return Ok(()) };
        let url = registry.url();
        let (outcome, detail) = match registry.subjects() {
            Ok(subjects) => (Outcome::Passed, format!("{url} has {}", count_of(subjects.len(), "subject"))),
            // Messages are decoded by schema id, which such a login may still be allowed to look up.
            Err(error) if error.kind == ErrorKind::NotPermitted => (
                Outcome::Warning,
                format!(
                    "{url} does not let this login list subjects. Check the address, or ask its admin for the permission"
                ),
            ),
            Err(error) => {
                report(Step::new("Registry", Outcome::Failed, &error));
                return Err(error);
            }
        };
        report(Step::new("Registry", outcome, detail));
        Ok(())
    }

    /// Reports the steps for the bootstrap address that gets furthest, and warns about the other addresses
    /// that fail.
    fn check_bootstrap(&self, report: &mut impl FnMut(Step)) -> Result<(), ClusterError> {
        let addresses =
            parse_addresses(&self.access.connection.bootstrap.join(",")).map_err(ClusterError::unreachable);
        let addresses = addresses.inspect_err(|error| report(Step::new("DNS", Outcome::Failed, error)))?;
        let deadline = Instant::now() + self.timeouts().connect();
        let mut attempts = map_on_threads(&addresses, Threads::OnePerItem, |address| {
            let mut stages = Vec::new();
            let failure =
                Link::open(address.clone(), &self.session, deadline, |stage| stages.push(stage)).err();
            (stages, failure, address.clone())
        });
        attempts.sort_by_key(|(stages, ..)| std::cmp::Reverse(stages.len()));
        let (stages, failure, address) = attempts.first().ok_or_else(ClusterError::unanswered)?;
        // With a tunnel, the far end resolves the name as part of connecting.
        let is_tunnelled = self.access.connection.tunnel.is_some();
        for stage in [Stage::Dns, Stage::Tcp, Stage::Tls, Stage::Login].into_iter().skip(is_tunnelled.into())
        {
            let (title, success) = self.describe_stage(stage, address);
            if let Some(error) = failure.as_ref().filter(|_| !stages.contains(&stage)) {
                report(Step::new(title, Outcome::Failed, error));
                return Err(error.clone());
            }
            report(Step::new(title, Outcome::Passed, success));
        }
        for error in attempts.iter().filter_map(|(_, failure, _)| failure.as_ref()) {
            report(Step::new("Other address", Outcome::Warning, error));
        }
        Ok(())
    }

    fn describe_stage(&self, stage: Stage, address: &Address) -> (&'static str, String) {
        let connection = &self.access.connection;
        let route = self.access.route_to(address);
        match stage {
            Stage::Dns => ("DNS", format!("{} resolves", route.host)),
            Stage::Tcp if connection.tunnel.is_some() => {
                ("TCP", format!("{route} accepts connections through the tunnel"))
            }
            Stage::Tcp => ("TCP", format!("{route} accepts connections")),
            Stage::Tls if !connection.protocol.uses_tls() => {
                ("Protocol", "Kafka answers, without encryption".to_owned())
            }
            Stage::Tls if connection.tls.skips_host_check => {
                ("TLS", "The certificate is trusted; its host name was not checked".to_owned())
            }
            Stage::Tls => ("TLS", "The certificate is trusted".to_owned()),
            Stage::Login if connection.uses_oauth() => ("Login", "The token is accepted".to_owned()),
            Stage::Login if connection.uses_kerberos() => {
                ("Login", format!("{}/{} accepts the ticket", connection.kerberos.service(), address.host))
            }
            Stage::Login if connection.uses_connection_string() => {
                ("Login", "The connection string is accepted".to_owned())
            }
            Stage::Login if connection.protocol.uses_sasl() => (
                "Login",
                format!("Logged in as {} with {}", connection.username, connection.mechanism.name()),
            ),
            Stage::Login if connection.protocol.uses_tls() && connection.tls.has_identity() => {
                ("Login", "The client certificate is accepted".to_owned())
            }
            Stage::Login => ("Login", "No login is needed".to_owned()),
        }
    }

    fn check_permissions(&self, listing: &Listing) -> Step {
        let seen = format!("This login sees {}", count_of(listing.topics.len(), "topic"));
        let (outcome, detail) = match self.may_on_cluster("Describe") {
            Some(false) => (
                Outcome::Warning,
                format!(
                    "{seen}. To see sizes, ACLs and all groups, you need the Describe permission on the cluster"
                ),
            ),
            Some(true) if self.may_on_cluster("DescribeConfigs") == Some(false) => (
                Outcome::Warning,
                format!(
                    "{seen}. To see broker configs, you need the DescribeConfigs permission on the cluster"
                ),
            ),
            Some(true) => (Outcome::Passed, format!("{seen}, and may describe the cluster")),
            None => (Outcome::Passed, seen),
        };
        Step::new("Permissions", outcome, detail)
    }
}
