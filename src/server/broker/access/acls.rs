//! The rules of Kafka's StandardAuthorizer.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::common::acls::{Acl, AclRecord, OPERATIONS, RESOURCE_KINDS, Ruling};
use crate::common::configs::Layers;
use crate::common::wire::ErrorCode;

/// With the protocol's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    Read = 3,
    Write = 4,
    Create = 5,
    Delete = 6,
    Alter = 7,
    Describe = 8,
    ClusterAction = 9,
    DescribeConfigs = 10,
    AlterConfigs = 11,
    IdempotentWrite = 12,
}

/// With the protocol's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResourceKind {
    Topic = 2,
    Group = 3,
    Cluster = 4,
    TransactionalId = 5,
}

impl ResourceKind {
    pub fn name(self) -> &'static str {
        RESOURCE_KINDS[self as usize]
    }

    pub fn error(self) -> ErrorCode {
        match self {
            Self::Topic => ErrorCode::TopicAuthorizationFailed,
            Self::Group => ErrorCode::GroupAuthorizationFailed,
            Self::Cluster => ErrorCode::ClusterAuthorizationFailed,
            Self::TransactionalId => ErrorCode::TransactionalIdAuthorizationFailed,
        }
    }

    pub fn permissions(self) -> &'static [Permission] {
        use Permission::*;
        match self {
            Self::Topic => &[Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs],
            Self::Group => &[Read, Delete, Describe, DescribeConfigs, AlterConfigs],
            Self::Cluster => {
                &[Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite]
            }
            Self::TransactionalId => &[Write, Describe],
        }
    }
}

/// Indexed, since one Metadata request can ask about thousands of topics.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<AclRecord>", into = "Vec<AclRecord>")]
pub struct Acls {
    by_name: BTreeMap<String, BTreeSet<Acl>>,
    prefix_lengths: BTreeSet<usize>,
}

impl FromIterator<Acl> for Acls {
    fn from_iter<I: IntoIterator<Item = Acl>>(all: I) -> Self {
        let mut acls = Self::default();
        for acl in all {
            acls.prefix_lengths.extend(acl.is_prefix.then_some(acl.resource_name.len()));
            acls.by_name.entry(acl.resource_name.clone()).or_default().insert(acl);
        }
        acls
    }
}

impl From<Vec<AclRecord>> for Acls {
    fn from(records: Vec<AclRecord>) -> Self {
        records.iter().map(Acl::from).collect()
    }
}

impl From<Acls> for Vec<AclRecord> {
    fn from(acls: Acls) -> Self {
        acls.iter().map(AclRecord::from).collect()
    }
}

impl Acls {
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Acl> {
        self.by_name.values().flatten()
    }

    fn on(&self, kind: ResourceKind, name: &str) -> impl Iterator<Item = &Acl> {
        let prefixes = self.prefix_lengths.range(..name.len()).filter_map(move |length| name.get(..*length));
        let candidates = prefixes.chain([name, "*"]).filter_map(|name| self.by_name.get(name)).flatten();
        candidates.filter(move |acl| acl.resource_kind == kind.name() && acl.covers_name(name))
    }
}

/// Who asks, in the words of an ACL.
pub struct Requester {
    pub principal: String,
    pub host: String,
}

pub struct Authorizer {
    super_users: Vec<String>,
    allows_without_acl: bool,
}

impl Authorizer {
    pub fn new(layers: &Layers) -> Self {
        Self {
            super_users: layers
                .get::<String>("super.users")
                .split(';')
                .map(|user| user.trim().to_owned())
                .collect(),
            allows_without_acl: layers.get("allow.everyone.if.no.acl.found"),
        }
    }

    pub fn allows(
        &self,
        acls: &Acls,
        who: &Requester,
        permission: Permission,
        (kind, name): (ResourceKind, &str),
    ) -> bool {
        if self.super_users.contains(&who.principal) {
            return true;
        }
        match Ruling::of(acls.on(kind, name), (&who.principal, &who.host), OPERATIONS[permission as usize]) {
            Ruling::Allowed(_) => true,
            Ruling::Denied(_) | Ruling::NotAllowed => false,
            Ruling::NoAcl => self.allows_without_acl,
        }
    }
}
