//! The sandbox has no authorizer, so this makes a proxy store ACLs. It does not enforce them.

use std::sync::{Arc, Mutex};

use kacrab_protocol::generated::create_acls_request::AclCreation;
use kacrab_protocol::generated::create_acls_response::AclCreationResult;
use kacrab_protocol::generated::delete_acls_request::DeleteAclsFilter;
use kacrab_protocol::generated::delete_acls_response::{DeleteAclsFilterResult, DeleteAclsMatchingAcl};
use kacrab_protocol::generated::describe_acls_response::{AclDescription, DescribeAclsResource};
use kacrab_protocol::generated::{
    ApiKey, CreateAclsRequestData, CreateAclsResponseData, DeleteAclsRequestData, DeleteAclsResponseData,
    DescribeAclsResponseData,
};

use super::proxy::Proxy;

#[derive(Clone, Default)]
pub struct Authorizer(Arc<Mutex<Vec<AclCreation>>>);

impl Authorizer {
    pub fn install(proxy: &Proxy) -> Self {
        let authorizer = Self::default();
        let Self(acls) = authorizer.clone();
        proxy.answer(ApiKey::DescribeAcls as i16, move |_, version, out| {
            let resources = acls.lock().unwrap().iter().map(to_resource).collect();
            DescribeAclsResponseData { resources, ..Default::default() }.write(out, version).unwrap();
        });

        let Self(acls) = authorizer.clone();
        proxy.answer(ApiKey::CreateAcls as i16, move |request, version, out| {
            let creations = CreateAclsRequestData::read(request, version).unwrap().creations;
            let results = vec![AclCreationResult::default(); creations.len()];
            let mut acls = acls.lock().unwrap();
            acls.retain(|acl| !creations.contains(acl));
            acls.extend(creations);
            CreateAclsResponseData { results, ..Default::default() }.write(out, version).unwrap();
        });

        let Self(acls) = authorizer.clone();
        proxy.answer(ApiKey::DeleteAcls as i16, move |request, version, out| {
            let mut acls = acls.lock().unwrap();
            let delete = |filter: &DeleteAclsFilter| {
                let deleted = acls.extract_if(.., |acl| exact_filter(acl) == *filter);
                let matching_acls = deleted.map(|_| DeleteAclsMatchingAcl::default()).collect();
                DeleteAclsFilterResult { matching_acls, ..Default::default() }
            };
            let filters = DeleteAclsRequestData::read(request, version).unwrap().filters;
            let filter_results = filters.iter().map(delete).collect();
            DeleteAclsResponseData { filter_results, ..Default::default() }.write(out, version).unwrap();
        });
        authorizer
    }

    /// The stored ACLs, sorted, each like `allow User:alice Read topic orders literal *`.
    pub fn acls(&self) -> Vec<String> {
        // In each list, a name's position is its number in the protocol.
        let name = |names: &'static str, number: i8| names.split(' ').nth(number as usize).unwrap();
        let describe = |acl: &AclCreation| {
            [
                name("unknown any deny allow", acl.permission_type),
                acl.principal.as_str(),
                name(
                    "Unknown Any All Read Write Create Delete Alter Describe ClusterAction DescribeConfigs",
                    acl.operation,
                ),
                name("unknown any topic group cluster transactional-id", acl.resource_type),
                acl.resource_name.as_str(),
                name("unknown any match literal prefixed", acl.resource_pattern_type),
                acl.host.as_str(),
            ]
            .join(" ")
        };
        let mut acls = Vec::from_iter(self.0.lock().unwrap().iter().map(describe));
        acls.sort();
        acls
    }
}

fn to_resource(acl: &AclCreation) -> DescribeAclsResource {
    let AclCreation {
        resource_type,
        resource_name,
        resource_pattern_type: pattern_type,
        principal,
        host,
        operation,
        permission_type,
        ..
    } = acl.clone();
    let acls = vec![AclDescription { principal, host, operation, permission_type, ..Default::default() }];
    DescribeAclsResource { resource_type, resource_name, pattern_type, acls, ..Default::default() }
}

fn exact_filter(acl: &AclCreation) -> DeleteAclsFilter {
    DeleteAclsFilter {
        resource_type_filter: acl.resource_type,
        resource_name_filter: Some(acl.resource_name.clone()),
        pattern_type_filter: acl.resource_pattern_type,
        principal_filter: Some(acl.principal.clone()),
        host_filter: Some(acl.host.clone()),
        operation: acl.operation,
        permission_type: acl.permission_type,
        ..Default::default()
    }
}
