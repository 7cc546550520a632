//! DescribeAcls, CreateAcls and DeleteAcls.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{Call, borrowed};
use crate::common::acls::{
    ALLOW, ANY, Acl, AclRecord, CLUSTER_NAME, DENY, LITERAL, OPERATIONS, PREFIXED, RESOURCE_KINDS,
};
use crate::common::wire::messages::create_acls_request::AclCreation;
use crate::common::wire::messages::delete_acls_request::DeleteAclsFilter;
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, ResourceKind};

const VERSIONS: RangeInclusive<i16> = 0..=3;
/// In a filter: every ACL that applies to the resource of that name.
const MATCH: i8 = 2;

/// The protocol's numbers start with "unknown" and "any".
fn is_known(number: i8, names: &[&str], first: i8) -> bool {
    (first..names.len() as i8).contains(&number)
}

fn check_filter(filter: &DeleteAclsFilter) -> Result<(), Refusal> {
    let is_valid = is_known(filter.resource_type_filter, &RESOURCE_KINDS, ANY)
        && is_known(filter.operation, &OPERATIONS, ANY)
        && (ANY..=PREFIXED).contains(&filter.pattern_type_filter)
        && (ANY..=ALLOW).contains(&filter.permission_type);
    is_valid
        .then_some(())
        .ok_or_else(|| Refusal::invalid_request("The filter has a field with an unknown number."))
}

fn matches(filter: &DeleteAclsFilter, acl: &Acl) -> bool {
    let is_named = |number: i8, names: &[&str], name: &str| number == ANY || names[number as usize] == name;
    let pattern = filter.pattern_type_filter;
    is_named(filter.resource_type_filter, &RESOURCE_KINDS, acl.resource_kind)
        && is_named(filter.operation, &OPERATIONS, acl.operation)
        && [ANY, MATCH, if acl.is_prefix { PREFIXED } else { LITERAL }].contains(&pattern)
        && [ANY, if acl.is_allowed { ALLOW } else { DENY }].contains(&filter.permission_type)
        && borrowed(&filter.principal_filter).is_none_or(|principal| principal == acl.principal)
        && borrowed(&filter.host_filter).is_none_or(|host| host == acl.host)
        && borrowed(&filter.resource_name_filter).is_none_or(|name| {
            if pattern == MATCH { acl.covers_name(name) } else { name == acl.resource_name }
        })
}

pub mod describe {
    use super::*;
    use crate::common::wire::messages::DescribeAclsRequestData;
    use crate::common::wire::messages::describe_acls_response::*;

    pub const VERSIONS: RangeInclusive<i16> = super::VERSIONS;

    pub fn handle(call: &Call<'_>, request: DescribeAclsRequestData) -> DescribeAclsResponseData {
        let filter = DeleteAclsFilter {
            resource_type_filter: request.resource_type_filter,
            resource_name_filter: request.resource_name_filter,
            pattern_type_filter: request.pattern_type_filter,
            principal_filter: request.principal_filter,
            host_filter: request.host_filter,
            operation: request.operation,
            permission_type: request.permission_type,
            ..Default::default()
        };
        let result = call.require_on_cluster(Permission::Describe).and_then(|()| check_filter(&filter));
        let mut found =
            Vec::from_iter(call.access.acls.iter().filter(|acl| result.is_ok() && matches(&filter, acl)));
        fn pattern(acl: &Acl) -> (&str, &str, bool) {
            (acl.resource_kind, &acl.resource_name, acl.is_prefix)
        }
        found.sort_by_key(|acl| pattern(acl));
        let resources = found.chunk_by(|a, b| pattern(a) == pattern(b)).map(|acls| {
            let AclCreation { resource_type, resource_name, resource_pattern_type, .. } =
                acls[0].to_creation();
            let acls = acls.iter().map(|acl| {
                let AclCreation { principal, host, operation, permission_type, .. } = acl.to_creation();
                AclDescription { principal, host, operation, permission_type, ..Default::default() }
            });
            DescribeAclsResource {
                resource_type,
                resource_name,
                pattern_type: resource_pattern_type,
                acls: acls.collect(),
                ..Default::default()
            }
        });
        let (error_code, error_message) = Refusal::fields(&result);
        DescribeAclsResponseData {
            error_code,
            error_message,
            resources: resources.collect(),
            ..Default::default()
        }
    }
}

pub mod create {
    use super::*;
    use crate::common::wire::messages::CreateAclsRequestData;
    use crate::common::wire::messages::create_acls_response::*;

    pub const VERSIONS: RangeInclusive<i16> = super::VERSIONS;

    pub fn handle(call: &Call<'_>, request: CreateAclsRequestData) -> CreateAclsResponseData {
        let parsed = Vec::from_iter(request.creations.iter().map(parse));
        let stored = call.require_on_cluster(Permission::Alter).and_then(|()| {
            call.admin().change_access(|access| {
                access.acls = access.acls.iter().chain(parsed.iter().flatten()).cloned().collect()
            })
        });
        let results = parsed.into_iter().map(|acl| {
            let (error_code, error_message) = Refusal::fields(&stored.clone().and(acl));
            AclCreationResult { error_code, error_message, ..Default::default() }
        });
        CreateAclsResponseData { results: results.collect(), ..Default::default() }
    }

    fn parse(asked: &AclCreation) -> Result<Acl, Refusal> {
        let is_for_cluster = asked.resource_type == ResourceKind::Cluster as i8;
        let rules = [
            (is_known(asked.resource_type, &RESOURCE_KINDS, ANY + 1), "Invalid resource type."),
            (is_known(asked.operation, &OPERATIONS, ANY + 1), "Invalid operation."),
            (
                [LITERAL, PREFIXED].contains(&asked.resource_pattern_type),
                "The pattern type must be literal or prefixed.",
            ),
            ([ALLOW, DENY].contains(&asked.permission_type), "The permission type must be allow or deny."),
            (!asked.resource_name.is_empty(), "Invalid empty resource name."),
            (
                !is_for_cluster || asked.resource_name.as_str() == CLUSTER_NAME,
                "The only valid name for the cluster is kafka-cluster.",
            ),
            (
                asked.principal.as_str().contains(':'),
                "A principal has a type and a name, such as User:alice.",
            ),
        ];
        if let Some((_, broken)) = rules.iter().find(|(holds, _)| !holds) {
            return Err(Refusal::invalid_request(*broken));
        }
        Ok(Acl::from(&AclRecord {
            principal: asked.principal.to_string(),
            resource_type: asked.resource_type,
            resource_name: asked.resource_name.to_string(),
            is_prefix: asked.resource_pattern_type == PREFIXED,
            operation: asked.operation,
            is_allowed: asked.permission_type == ALLOW,
            host: asked.host.to_string(),
        }))
    }
}

pub mod delete {
    use super::*;
    use crate::common::wire::messages::DeleteAclsRequestData;
    use crate::common::wire::messages::delete_acls_response::*;

    pub const VERSIONS: RangeInclusive<i16> = super::VERSIONS;

    /// An ACL is reported under the first filter that matches it, so that the answer is no larger than all ACLs.
    pub fn handle(call: &Call<'_>, request: DeleteAclsRequestData) -> DeleteAclsResponseData {
        let deleted = call.require_on_cluster(Permission::Alter).and_then(|()| {
            call.admin().change_access(|access| {
                let mut kept = BTreeSet::from_iter(access.acls.iter().cloned());
                let delete = |filter: &DeleteAclsFilter| {
                    check_filter(filter)
                        .map(|()| Vec::from_iter(kept.extract_if(.., |acl| matches(filter, acl))))
                };
                let deleted = Vec::from_iter(request.filters.iter().map(delete));
                access.acls = kept.into_iter().collect();
                deleted
            })
        });
        let deleted = deleted.unwrap_or_else(|refusal| vec![Err(refusal); request.filters.len()]);
        let results = deleted.into_iter().map(|result| {
            let (error_code, error_message) = Refusal::fields(&result);
            let matching_acls = result.iter().flatten().map(describe).collect();
            DeleteAclsFilterResult { error_code, error_message, matching_acls, ..Default::default() }
        });
        DeleteAclsResponseData { filter_results: results.collect(), ..Default::default() }
    }

    fn describe(acl: &Acl) -> DeleteAclsMatchingAcl {
        let AclCreation {
            resource_type,
            resource_name,
            resource_pattern_type: pattern_type,
            principal,
            host,
            operation,
            permission_type,
            ..
        } = acl.to_creation();
        DeleteAclsMatchingAcl {
            resource_type,
            resource_name,
            pattern_type,
            principal,
            host,
            operation,
            permission_type,
            ..Default::default()
        }
    }
}
