//! Who may do what, once prefixes, wildcards and denials are taken into account.

use std::collections::BTreeSet;

use super::AclForm;
use crate::client::connection::{Mechanism, Protocol};
use crate::client::kafka::Cluster;
use crate::common::acls::{Acl, CLUSTER_NAME, Ruling};

pub const SUPER_USERS_NOTE: &str =
    "Super users may do everything, whatever the ACLs say. Kafka does not tell who they are.";
pub const NO_ACL_NOTE: &str = "No ACL applies to it. If the brokers set allow.everyone.if.no.acl.found, as the sandbox does, everyone may use it. Otherwise only super users may.";
const EVERYONE: &str = "User:*";

/// What one principal may do with one resource, or with all that begin with a prefix.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Grant {
    pub principal: String,
    /// `*` stands for every host that has no line of its own.
    pub host: String,
    pub resource: String,
    pub allowed: Vec<&'static str>,
    /// By a Deny. Other operations are merely not allowed.
    pub denied: Vec<&'static str>,
}

fn applying<'a>(acls: &'a [Acl], kind: &'a str, name: &'a str) -> impl Iterator<Item = &'a Acl> + Clone {
    acls.iter().filter(move |acl| acl.resource_kind == kind && acl.covers_name(name))
}

/// A line for any host, and one for each host with other rights. Lines without any right or denial are left out.
fn grants(on_resource: &[&Acl], principal: &str, kind: &'static str, resource: &str) -> Vec<Grant> {
    let operations = AclForm { resource_kind: kind, ..AclForm::default() }.offered_operations();
    let at = |host: &str| {
        let ruling = |operation: &str| Ruling::of(on_resource.iter().copied(), (principal, host), operation);
        let those = |is_wanted: fn(Ruling<'_>) -> bool| {
            operations.iter().copied().filter(|one| *one != "All" && is_wanted(ruling(one))).collect()
        };
        Grant {
            principal: principal.to_owned(),
            host: host.to_owned(),
            resource: resource.to_owned(),
            allowed: those(|ruling| matches!(ruling, Ruling::Allowed(_))),
            denied: those(|ruling| matches!(ruling, Ruling::Denied(_))),
        }
    };
    let anywhere = at("*");
    let special = BTreeSet::from_iter(on_resource.iter().map(|acl| acl.host.as_str())).into_iter().map(at);
    let special = Vec::from_iter(
        special.filter(|one| (&one.allowed, &one.denied) != (&anywhere.allowed, &anywhere.denied)),
    );
    [anywhere]
        .into_iter()
        .chain(special)
        .filter(|one| !one.allowed.is_empty() || !one.denied.is_empty())
        .collect()
}

/// For each principal that an ACL on the topic names. `User:*` stands for all others. Empty if no ACL applies.
pub fn grants_on(acls: &[Acl], topic: &str) -> Vec<Grant> {
    let on_topic = Vec::from_iter(applying(acls, "Topic", topic));
    let principals = BTreeSet::from_iter(on_topic.iter().map(|acl| acl.principal.as_str()));
    principals
        .into_iter()
        .flat_map(|principal| grants(&on_topic, principal, "Topic", &format!("the topic {topic}")))
        .collect()
}

/// For each resource and prefix that one of the principal's ACLs names. The most specific line holds.
pub fn grants_of(acls: &[Acl], principal: &str) -> Vec<Grant> {
    let own = Vec::from_iter(acls.iter().filter(|acl| {
        acl.covers_principal(principal) && AclForm::RESOURCE_KINDS.contains(&acl.resource_kind)
    }));
    let patterns =
        BTreeSet::from_iter(own.iter().map(|acl| (acl.resource_kind, &acl.resource_name, acl.is_prefix)));
    let lines = patterns.into_iter().flat_map(|(kind, name, is_prefix)| {
        // An exact name says nothing about the other names that begin with it.
        let covers = |acl: &&Acl| {
            acl.resource_kind == kind
                && acl.covers_name(name)
                && (!is_prefix || acl.is_prefix || acl.resource_name == "*")
        };
        grants(
            &Vec::from_iter(own.iter().copied().filter(covers)),
            principal,
            kind,
            &Acl::describe_resource(kind, name, is_prefix),
        )
    });
    lines.collect()
}

impl Cluster {
    /// `None` where the brokers work it out from a certificate or a token, and for the sandbox's own login.
    pub(in crate::client) fn own_principal(&self) -> Option<String> {
        let connection = &self.access.connection;
        match (connection.protocol, connection.mechanism) {
            _ if self.capabilities().is_local => None,
            (Protocol::Plaintext, _) => Some("User:ANONYMOUS".to_owned()),
            (protocol, Mechanism::Plain | Mechanism::ScramSha256 | Mechanism::ScramSha512)
                if protocol.uses_sasl() =>
            {
                Some(format!("User:{}", connection.username))
            }
            _ => None,
        }
    }
}

/// What a change of ACLs takes away besides the obvious.
#[derive(Default)]
pub(super) struct Consequences {
    pub warnings: Vec<String>,
    pub may_lock_out: bool,
}

impl Consequences {
    pub fn of(cluster: &Cluster, before: &[Acl], after: &[Acl], changed: &[Acl]) -> Self {
        let mut found = Self::default();
        for (kind, name, is_prefix) in BTreeSet::from_iter(
            changed.iter().map(|acl| (acl.resource_kind, &acl.resource_name, acl.is_prefix)),
        ) {
            let resource = Acl::describe_resource(kind, name, is_prefix);
            match [before, after].map(|acls| applying(acls, kind, name).next().is_some()) {
                [false, true] => found.warnings.push(format!("These are the first ACLs for {resource}. Clients that use it through allow.everyone.if.no.acl.found lose that access.")),
                [true, false] => found.warnings.push(format!("No ACL is left for {resource}. If the brokers set allow.everyone.if.no.acl.found, everyone can then use it.")),
                _ => {}
            }
        }
        let added = changed.iter().filter(|acl| after.contains(acl));
        for denial in added.filter(|acl| !acl.is_allowed && acl.principal == EVERYONE && acl.host == "*") {
            found.lock_out(format!(
                "This locks out everyone but super users, whatever other ACLs allow: {denial}."
            ));
        }
        let own = cluster.own_principal();
        let may_manage = |acls: &[Acl], principal: &str| {
            let hosts = BTreeSet::from_iter(acls.iter().map(|acl| acl.host.as_str()).chain(["*"]));
            // Which address the brokers see is not known here.
            let rulings =
                Vec::from_iter(hosts.into_iter().map(|host| {
                    Ruling::of(applying(acls, "Cluster", CLUSTER_NAME), (principal, host), "Alter")
                }));
            !rulings.iter().any(|ruling| matches!(ruling, Ruling::Denied(_)))
                && rulings.iter().any(|ruling| *ruling != Ruling::NotAllowed)
        };
        let named = before
            .iter()
            .filter(|acl| acl.resource_kind == "Cluster")
            .map(|acl| acl.principal.as_str())
            .chain([EVERYONE]);
        let loses = |principal: &str| {
            may_manage(before, principal)
                && (!may_manage(after, principal) || has_lost_allow(before, after, principal))
        };
        match own {
            Some(own) if loses(&own) => found.lock_out(format!("Unless it is a super user, this connection's login, {own}, can then no longer change ACLs, nor undo this.")),
            None if !cluster.capabilities().is_local && named.into_iter().any(loses) => {
                found.lock_out("This takes away a permission to change ACLs. If this connection relies on it, you cannot undo this.".to_owned());
            }
            _ => {}
        }
        found
    }

    fn lock_out(&mut self, warning: String) {
        self.warnings.push(warning);
        self.may_lock_out = true;
    }
}

/// Removing the cluster's last ACL leaves it to `allow.everyone.if.no.acl.found`, which is usually off.
fn has_lost_allow(before: &[Acl], after: &[Acl], principal: &str) -> bool {
    let has_allow = |acls: &[Acl]| {
        applying(acls, "Cluster", CLUSTER_NAME)
            .any(|acl| acl.is_allowed && acl.covers_principal(principal) && acl.covers_operation("Alter"))
    };
    has_allow(before) && !has_allow(after)
}
