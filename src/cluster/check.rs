//! Connecting a step at a time, to name the step that fails.

use std::time::Instant;

use rdkafka::producer::BaseProducer;
use serde::Serialize;

use super::direct::{Link, Stage, Target, api_versions_request};
use super::librdkafka::Context;
use super::listing::on_each;
use super::{Cluster, ClusterError, Listing, Node, Trouble, stores};
use crate::configs::units::count_of;
use crate::connections::{Address, Secret, parse_addresses};
use crate::limits::CONNECT_TIMEOUT;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Step {
    #[serde(rename = "step")]
    pub title: String,
    pub outcome: Outcome,
    /// What was found; after a failure, also the fix.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    /// The cluster can be used, but not all of it.
    Warning,
    Failed,
}

impl Step {
    pub fn new(title: impl Into<String>, outcome: Outcome, detail: impl ToString) -> Self {
        Self { title: title.into(), outcome, detail: detail.to_string() }
    }
}

impl Cluster {
    /// Tells `report` of each step as it ends. It changes nothing, and tries no write.
    pub fn check(&self, mut report: impl FnMut(Step)) -> Result<Listing, ClusterError> {
        let connection = &self.access.connection;
        if connection.uses_oauth() {
            self.session.token().inspect_err(|error| report(Step::new("Token", Outcome::Failed, error)))?;
            report(Step::new("Token", Outcome::Passed, "A token was issued"));
        }
        self.check_bootstrap(&mut report)?;
        let has_secret_ones = connection.secrets.iter().any(|secret| matches!(secret, Secret::Property(_)));
        if has_secret_ones || !connection.properties.is_empty() {
            let client = self.client::<_, BaseProducer<Context>>(self.context(), &[]);
            client.inspect_err(|error| report(Step::new("Properties", Outcome::Failed, error)))?;
            report(Step::new("Properties", Outcome::Passed, "librdkafka takes them"));
        }
        let listing =
            self.list().inspect_err(|error| report(Step::new("Brokers", Outcome::Failed, error)))?;
        let greetings = on_each(&listing.nodes, |node| {
            (format!("Broker {}", node.id), node.address.clone(), self.greet(node))
        });
        let mut outcome = Ok(());
        for (title, address, greeting) in greetings {
            report(match &greeting {
                Ok(()) => Step::new(title, Outcome::Passed, format!("Answers at {address}")),
                Err(error) => Step::new(title, Outcome::Failed, error),
            });
            outcome = outcome.and(greeting);
        }
        report(self.check_rights(&listing));
        outcome.and(self.check_registry(&mut report)).map(|()| listing)
    }

    fn check_registry(&self, report: &mut impl FnMut(Step)) -> Result<(), ClusterError> {
        let Some(registry) = self.registry() else { return Ok(()) };
        let url = registry.url();
        let (outcome, detail) = match registry.subjects() {
            Ok(subjects) => (Outcome::Passed, format!("{url} has {}", count_of(subjects.len(), "subject"))),
            // Messages are decoded by schema id, which such a login may still be allowed to look up.
            Err(error) if error.trouble == Trouble::NotPermitted => (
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

    /// Proves that the broker answers at the address that it advertises.
    pub(super) fn greet(&self, node: &Node) -> Result<(), ClusterError> {
        self.direct.call(Target::Broker(&node.address), 0..=4, api_versions_request).map(drop)
    }

    /// Reports on the address that gets furthest, and warns of others that fall short of it.
    fn check_bootstrap(&self, report: &mut impl FnMut(Step)) -> Result<(), ClusterError> {
        let addresses =
            parse_addresses(&self.access.connection.bootstrap.join(",")).map_err(ClusterError::unreachable);
        let addresses = addresses.inspect_err(|error| report(Step::new("Name", Outcome::Failed, error)))?;
        let deadline = Instant::now() + CONNECT_TIMEOUT;
        let mut attempts = on_each(&addresses, |address| {
            let mut stages = Vec::new();
            let failure =
                Link::open(address.clone(), &self.session, deadline, |stage| stages.push(stage)).err();
            (stages, failure, address.clone())
        });
        attempts.sort_by_key(|(stages, ..)| std::cmp::Reverse(stages.len()));
        let (stages, failure, address) = attempts.first().ok_or_else(ClusterError::unanswered)?;
        for stage in [Stage::Name, Stage::Tcp, Stage::Tls, Stage::Login] {
            let (title, success) = self.wording(stage, address);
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

    fn wording(&self, stage: Stage, address: &Address) -> (&'static str, String) {
        let connection = &self.access.connection;
        let route = self.access.route_to(address);
        match stage {
            Stage::Name => ("Name", format!("{} is known", route.host)),
            Stage::Tcp => ("TCP", format!("{route} accepts connections")),
            Stage::Tls if !connection.protocol.uses_tls() => {
                ("Protocol", "Kafka answers, without encryption".to_owned())
            }
            Stage::Tls if connection.tls.skips_host_check => {
                ("TLS", "The certificate is trusted; its host name was not checked".to_owned())
            }
            Stage::Tls => ("TLS", "The certificate is trusted".to_owned()),
            Stage::Login if connection.uses_oauth() => ("Login", "The token is accepted".to_owned()),
            Stage::Login if connection.protocol.uses_sasl() => (
                "Login",
                format!("Logged in as {} with {}", connection.username, connection.mechanism.name()),
            ),
            Stage::Login if connection.protocol.uses_tls() && stores::has_identity(&self.access) => {
                ("Login", "The client certificate is accepted".to_owned())
            }
            Stage::Login => ("Login", "None is needed".to_owned()),
        }
    }

    fn check_rights(&self, listing: &Listing) -> Step {
        let seen = format!("Sees {}", count_of(listing.topics.len(), "topic"));
        let (outcome, detail) = match self.cluster_rights() {
            Some(rights) if !rights.contains(&"Describe") => (
                Outcome::Warning,
                format!(
                    "{seen}. Sizes, ACLs and the list of all groups need the right Describe on the cluster"
                ),
            ),
            Some(rights) if !rights.contains(&"DescribeConfigs") => (
                Outcome::Warning,
                format!("{seen}. Broker configs need the right DescribeConfigs on the cluster"),
            ),
            Some(_) => (Outcome::Passed, format!("{seen}, and may describe the cluster")),
            None => (Outcome::Passed, seen),
        };
        Step::new("Rights", outcome, detail)
    }
}
