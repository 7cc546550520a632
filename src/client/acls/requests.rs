//! The requests that list, add and remove ACLs.

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Target, is_handover, retry_during_handover};
use crate::common::acls::{ALLOW, ANY, Acl, OPERATIONS, PREFIXED, RESOURCE_KINDS, name_in};
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::create_acls_request::CreateAclsRequestData;
use crate::common::wire::messages::delete_acls_request::{DeleteAclsFilter, DeleteAclsRequestData};
use crate::common::wire::messages::{DescribeAclsRequestData, DescribeClusterRequestData};

const ALTER_PERMISSION: &str = "the Alter permission on the cluster";

fn every_acl() -> DescribeAclsRequestData {
    DescribeAclsRequestData {
        resource_type_filter: ANY,
        resource_name_filter: None,
        pattern_type_filter: ANY,
        principal_filter: None,
        host_filter: None,
        operation: ANY,
        permission_type: ANY,
        ..Default::default()
    }
}

impl Cluster {
    /// Sorted.
    pub fn list_acls(&self) -> Result<Vec<Acl>, ClusterError> {
        let response = retry_during_handover(
            || self.direct.call(Target::AnyBroker, 1..=3, |_| every_acl()),
            |response| is_handover(response.error_code),
        )?;
        ClusterError::check(
            response.error_code,
            response.error_message.as_ref(),
            "the Describe permission on the cluster",
        )?;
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
            CreateAclsRequestData::default().with_creations(acls.iter().map(Acl::to_creation).collect());
        let mut are_some_added = false;
        // Adding an ACL twice does no harm, so a repeat can send them all.
        let send = || {
            let results = self.direct.call(Target::AnyBroker, 1..=3, |_| request.clone())?.results;
            are_some_added |= results.iter().any(|result| result.error_code == 0);
            Ok(results)
        };
        retry_during_handover(send, |results| results.iter().any(|result| is_handover(result.error_code)))
            .and_then(|results| {
                results.iter().try_for_each(|result| {
                    ClusterError::check(result.error_code, result.error_message.as_ref(), ALTER_PERMISSION)
                })
            })
            .map_err(|error| if are_some_added { error.unsettled() } else { error })
    }

    /// The filter names every field, so that it can match no other ACL.
    pub fn remove_acl(&self, acl: &Acl) -> Result<(), ClusterError> {
        let exact = acl.to_creation();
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
        let response = retry_during_handover(
            || self.direct.call(Target::AnyBroker, 1..=3, |_| request.clone()),
            |response| response.filter_results.iter().any(|result| is_handover(result.error_code)),
        )?;
        let result = response.filter_results.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(result.error_code, result.error_message.as_ref(), ALTER_PERMISSION)?;
        let removed = result
            .matching_acls
            .first()
            .ok_or_else(|| ClusterError::new(ErrorKind::Missing, "That ACL has already been removed."))?;
        ClusterError::check(removed.error_code, removed.error_message.as_ref(), ALTER_PERMISSION)
    }

    /// Whether this login has the permission for `operation` on the cluster, if the cluster says. This only
    /// asks, and never attempts a change.
    pub(in crate::client) fn may_on_cluster(&self, operation: &str) -> Option<bool> {
        let request = DescribeClusterRequestData::default().with_include_cluster_authorized_operations(true);
        let response = match self.direct.call(Target::AnyBroker, 0..=1, |_| request) {
            Err(error) if error.kind == ErrorKind::NotOffered && operation == "Describe" => {
                return self.may_describe_acls();
            }
            response => response.ok()?,
        };
        let granted = Some(response.cluster_authorized_operations)
            .filter(|bits| *bits >= 0 && response.error_code == 0)?;
        Some(granted >> OPERATIONS.iter().position(|name| *name == operation)? & 1 == 1)
    }

    /// Kafka before 2.8 has no DescribeCluster request, but listing ACLs needs the same permission.
    fn may_describe_acls(&self) -> Option<bool> {
        const CLUSTER: i8 = 4;
        let request = |_| DescribeAclsRequestData { resource_type_filter: CLUSTER, ..every_acl() };
        match ErrorCode::from(self.direct.call(Target::AnyBroker, 1..=3, request).ok()?.error_code) {
            ErrorCode::None | ErrorCode::SecurityDisabled => Some(true),
            ErrorCode::ClusterAuthorizationFailed => Some(false),
            _ => None,
        }
    }
}
