//! Access control lists.

use super::direct::Target;
use super::retry::{is_handover, outlast_handover};
use super::{Cluster, ClusterError, Trouble};
use crate::wire::messages::create_acls_request::{AclCreation, CreateAclsRequestData};
use crate::wire::messages::delete_acls_request::{DeleteAclsFilter, DeleteAclsRequestData};
use crate::wire::messages::{DescribeAclsRequestData, DescribeClusterRequestData};
use crate::wire::text;

const ANY: i8 = 1;
const ALTER_RIGHT: &str = "Alter on the cluster";

/// Each at its number in the protocol.
const OPERATIONS: [&str; 16] = [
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
const RESOURCE_KINDS: [&str; 8] =
    ["Unknown", "Any", "Topic", "Group", "Cluster", "Transactional id", "Delegation token", "User"];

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
        let Self { principal, resource_name: name, operation, host, .. } = self;
        let (verb, kind) =
            (if self.is_allowed { "allow" } else { "deny" }, self.resource_kind.to_lowercase());
        write!(formatter, "{verb} {principal} {operation} on ")?;
        match name.as_str() {
            _ if kind == "cluster" => write!(formatter, "the cluster")?,
            _ if self.is_prefix => write!(formatter, "every {kind} that starts with {name}")?,
            "*" => write!(formatter, "every {kind}")?,
            _ => write!(formatter, "the {kind} {name}")?,
        }
        if host == "*" { Ok(()) } else { write!(formatter, " from {host}") }
    }
}

fn name_in(table: &[&'static str], number: i8) -> &'static str {
    usize::try_from(number).ok().and_then(|at| table.get(at)).unwrap_or(&table[0])
}

fn number_in(table: &[&str], name: &str) -> i8 {
    table.iter().position(|known| *known == name).unwrap_or(0) as i8
}

impl Acl {
    pub fn is_operation(word: &str) -> bool {
        OPERATIONS[2..].iter().any(|operation| operation.eq_ignore_ascii_case(word))
    }

    /// Whether it applies to the resource of its kind that has this name.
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

    fn on_the_wire(&self) -> AclCreation {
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

const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;
const DENY: i8 = 2;
const ALLOW: i8 = 3;

impl Cluster {
    /// Sorted.
    pub fn list_acls(&self) -> Result<Vec<Acl>, ClusterError> {
        let request = |_| DescribeAclsRequestData {
            resource_type_filter: ANY,
            resource_name_filter: None,
            pattern_type_filter: ANY,
            principal_filter: None,
            host_filter: None,
            operation: ANY,
            permission_type: ANY,
            ..Default::default()
        };
        let response = outlast_handover(
            || self.direct.call(Target::AnyBroker, 1..=3, request),
            |response| is_handover(response.error_code),
        )?;
        ClusterError::check(response.error_code, response.error_message.as_ref(), "Describe on the cluster")?;
        let acls = response.resources.iter().flat_map(|resource| {
            resource.acls.iter().map(|acl| Acl {
                principal: acl.principal.to_string(),
                resource_kind: name_in(&RESOURCE_KINDS, resource.resource_type),
                resource_name: resource.resource_name.to_string(),
                is_prefix: resource.pattern_type == PREFIXED,
                operation: name_in(&OPERATIONS, acl.operation),
                is_allowed: acl.permission_type == ALLOW,
                host: acl.host.to_string(),
            })
        });
        let mut acls: Vec<Acl> = acls.collect();
        acls.sort();
        Ok(acls)
    }

    pub fn add_acls(&self, acls: &[Acl]) -> Result<(), ClusterError> {
        let request =
            CreateAclsRequestData::default().with_creations(acls.iter().map(Acl::on_the_wire).collect());
        let mut are_some_added = false;
        // Adding an ACL twice does no harm, so a repeat can send them all.
        let send = || {
            let results = self.direct.call(Target::AnyBroker, 1..=3, |_| request.clone())?.results;
            are_some_added |= results.iter().any(|result| result.error_code == 0);
            Ok(results)
        };
        outlast_handover(send, |results| results.iter().any(|result| is_handover(result.error_code)))
            .and_then(|results| {
                results.iter().try_for_each(|result| {
                    ClusterError::check(result.error_code, result.error_message.as_ref(), ALTER_RIGHT)
                })
            })
            .map_err(|error| if are_some_added { error.unsettled() } else { error })
    }

    /// The filter names every field, so that it can match no other.
    pub fn remove_acl(&self, acl: &Acl) -> Result<(), ClusterError> {
        let exact = acl.on_the_wire();
        let filter = DeleteAclsFilter {
            resource_type_filter: exact.resource_type,
            resource_name_filter: Some(exact.resource_name),
            pattern_type_filter: exact.resource_pattern_type,
            principal_filter: Some(exact.principal),
            host_filter: Some(exact.host),
            operation: exact.operation,
            permission_type: exact.permission_type,
            ..Default::default()
        };
        let request = DeleteAclsRequestData::default().with_filters(vec![filter]);
        let response = outlast_handover(
            || self.direct.call(Target::AnyBroker, 1..=3, |_| request.clone()),
            |response| response.filter_results.iter().any(|result| is_handover(result.error_code)),
        )?;
        let result = response.filter_results.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(result.error_code, result.error_message.as_ref(), ALTER_RIGHT)?;
        let removed = result
            .matching_acls
            .first()
            .ok_or_else(|| ClusterError::new(Trouble::Missing, "That ACL was gone already."))?;
        ClusterError::check(removed.error_code, removed.error_message.as_ref(), ALTER_RIGHT)
    }

    /// What this login may do to the cluster, if the cluster says. It is asked, never tried.
    pub(super) fn cluster_rights(&self) -> Option<Vec<&'static str>> {
        let request = DescribeClusterRequestData::default().with_include_cluster_authorized_operations(true);
        let response = self.direct.call(Target::AnyBroker, 0..=1, |_| request).ok()?;
        let granted = Some(response.cluster_authorized_operations)
            .filter(|bits| *bits >= 0 && response.error_code == 0)?;
        Some(
            OPERATIONS
                .into_iter()
                .enumerate()
                .filter(|(bit, _)| granted >> bit & 1 == 1)
                .map(|(_, name)| name)
                .collect(),
        )
    }
}
