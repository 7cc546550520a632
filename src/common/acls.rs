//! One ACL, and what it applies to. The sandbox's authorizer and the console match with the same rules.

use serde::{Deserialize, Serialize};

use crate::common::wire::messages::create_acls_request::AclCreation;
use crate::common::wire::text;

/// Each operation's index is its code in the protocol.
pub const OPERATIONS: [&str; 16] = [
    "Unknown",
    "Any",
    "All",
    "Read",
    "Write",
    "Create",
    "Delete",
    "Alter",
    "Describe",
    "ClusterAction",
    "DescribeConfigs",
    "AlterConfigs",
    "IdempotentWrite",
    "CreateTokens",
    "DescribeTokens",
    "TwoPhaseCommit",
];
pub const RESOURCE_KINDS: [&str; 8] =
    ["Unknown", "Any", "Topic", "Group", "Cluster", "Transactional id", "Delegation token", "User"];

/// The only name that the cluster has in an ACL.
pub const CLUSTER_NAME: &str = "kafka-cluster";

/// An ACL as it is stored. The resource type and the operation are the protocol's numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AclRecord {
    pub principal: String,
    pub resource_type: i8,
    pub resource_name: String,
    pub is_prefix: bool,
    pub operation: i8,
    pub is_allowed: bool,
    pub host: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Acl {
    pub principal: String,
    pub resource_kind: &'static str,
    pub resource_name: String,
    pub is_prefix: bool,
    pub operation: &'static str,
    pub is_allowed: bool,
    pub host: String,
}

impl std::fmt::Display for Acl {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { principal, operation, host, .. } = self;
        let resource = Self::describe_resource(self.resource_kind, &self.resource_name, self.is_prefix);
        write!(
            formatter,
            "{} {principal} {operation} on {resource}",
            if self.is_allowed { "allow" } else { "deny" }
        )?;
        if host == "*" { Ok(()) } else { write!(formatter, " from {host}") }
    }
}

pub fn name_in(table: &[&'static str], number: i8) -> &'static str {
    usize::try_from(number).ok().and_then(|at| table.get(at)).unwrap_or(&table[0])
}

fn number_in(table: &[&str], name: &str) -> i8 {
    table.iter().position(|known| *known == name).unwrap_or(0) as i8
}

/// Kafka compares an ACL's host with the client's address as text, so the address must be written as Java writes it.
pub fn host_text(address: std::net::IpAddr) -> String {
    match address.to_canonical() {
        std::net::IpAddr::V6(ip) => ip.segments().map(|segment| format!("{segment:x}")).join(":"),
        ip => ip.to_string(),
    }
}

impl Acl {
    #[cfg(feature = "console")]
    pub fn is_operation(word: &str) -> bool {
        OPERATIONS[2..].iter().any(|operation| operation.eq_ignore_ascii_case(word))
    }

    pub fn describe_resource(kind: &str, name: &str, is_prefix: bool) -> String {
        match (kind.to_lowercase(), name) {
            (kind, _) if kind == "cluster" => "the cluster".to_owned(),
            (kind, _) if is_prefix => format!("every {kind} that starts with {name}"),
            (kind, "*") => format!("every {kind}"),
            (kind, _) => format!("the {kind} {name}"),
        }
    }

    /// Whether the ACL applies to a resource of its kind with this name.
    pub fn covers_name(&self, name: &str) -> bool {
        if self.is_prefix {
            name.starts_with(&self.resource_name)
        } else {
            self.resource_name == name || self.resource_name == "*"
        }
    }

    pub fn covers_principal(&self, principal: &str) -> bool {
        self.principal == principal || self.principal == "User:*"
    }

    /// Permission to use or change a resource includes permission to describe it. A denial does not.
    pub fn covers_operation(&self, operation: &str) -> bool {
        let implied = match self.operation {
            "Read" | "Write" | "Delete" | "Alter" if self.is_allowed => "Describe",
            "AlterConfigs" if self.is_allowed => "DescribeConfigs",
            own => own,
        };
        self.operation == "All"
            || [self.operation, implied].iter().any(|known| known.eq_ignore_ascii_case(operation))
    }

    pub fn to_creation(&self) -> AclCreation {
        AclCreation {
            resource_type: number_in(&RESOURCE_KINDS, self.resource_kind),
            resource_name: text(&self.resource_name),
            resource_pattern_type: if self.is_prefix { PREFIXED } else { LITERAL },
            principal: text(&self.principal),
            host: text(&self.host),
            operation: number_in(&OPERATIONS, self.operation),
            permission_type: if self.is_allowed { ALLOW } else { DENY },
            ..Default::default()
        }
    }
}

/// In a filter, for any of its numbered fields.
pub const ANY: i8 = 1;
pub const LITERAL: i8 = 3;
pub const PREFIXED: i8 = 4;
pub const DENY: i8 = 2;
pub const ALLOW: i8 = 3;

impl From<&Acl> for AclRecord {
    fn from(acl: &Acl) -> Self {
        Self {
            principal: acl.principal.clone(),
            resource_type: number_in(&RESOURCE_KINDS, acl.resource_kind),
            resource_name: acl.resource_name.clone(),
            is_prefix: acl.is_prefix,
            operation: number_in(&OPERATIONS, acl.operation),
            is_allowed: acl.is_allowed,
            host: acl.host.clone(),
        }
    }
}

impl From<&AclRecord> for Acl {
    fn from(record: &AclRecord) -> Self {
        Self {
            principal: record.principal.clone(),
            resource_kind: name_in(&RESOURCE_KINDS, record.resource_type),
            resource_name: record.resource_name.clone(),
            is_prefix: record.is_prefix,
            operation: name_in(&OPERATIONS, record.operation),
            is_allowed: record.is_allowed,
            host: record.host.clone(),
        }
    }
}

/// What the ACLs on one resource say about a request, by the rules of Kafka's StandardAuthorizer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling<'a> {
    Denied(&'a Acl),
    Allowed(&'a Acl),
    /// The resource has ACLs, and none allows it.
    NotAllowed,
    /// `allow.everyone.if.no.acl.found` decides.
    NoAcl,
}

impl<'a> Ruling<'a> {
    pub fn of(
        on_resource: impl IntoIterator<Item = &'a Acl>,
        (principal, host): (&str, &str),
        operation: &str,
    ) -> Self {
        let mut ruling = Self::NoAcl;
        for acl in on_resource {
            let applies = acl.covers_principal(principal)
                && (acl.host == "*" || acl.host == host)
                && acl.covers_operation(operation);
            ruling = match ruling {
                _ if applies && !acl.is_allowed => return Self::Denied(acl),
                Self::Allowed(_) => ruling,
                _ if applies => Self::Allowed(acl),
                _ => Self::NotAllowed,
            };
        }
        ruling
    }
}
