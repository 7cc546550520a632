//! The smallest set of ACLs that allows what the sandbox's clients have done.

use std::collections::BTreeSet;

use super::Acl;
use crate::common::acls::{OPERATIONS, RESOURCE_KINDS};
use crate::common::control::Use;

const UUID_BYTES: usize = 36;

pub fn learn<'a>(uses: impl Iterator<Item = &'a Use>) -> BTreeSet<Acl> {
    let acl = |one: &Use| {
        let stem = stem_before_uuid(&one.resource_name);
        Some(Acl {
            principal: one.principal.clone(),
            resource_kind: RESOURCE_KINDS.into_iter().find(|kind| *kind == one.resource_kind)?,
            resource_name: stem.unwrap_or(&one.resource_name).to_owned(),
            is_prefix: stem.is_some(),
            operation: OPERATIONS.into_iter().find(|operation| *operation == one.operation)?,
            is_allowed: true,
            host: "*".to_owned(),
        })
    };
    let all = BTreeSet::from_iter(uses.filter_map(acl));
    let is_implied = |acl: &Acl| {
        let stronger: &[&str] = match acl.operation {
            "Describe" => &["Read", "Write", "Delete", "Alter"],
            "DescribeConfigs" => &["AlterConfigs"],
            _ => &[],
        };
        stronger.iter().any(|operation| all.contains(&Acl { operation, ..acl.clone() }))
    };
    all.iter().filter(|acl| !is_implied(acl)).cloned().collect()
}

/// Such a name differs in each run, as the transactional ids of Kafka Streams do.
fn stem_before_uuid(name: &str) -> Option<&str> {
    let is_uuid =
        |at: &usize| name.get(*at..at + UUID_BYTES).is_some_and(|part| uuid::Uuid::try_parse(part).is_ok());
    (1..name.len()).find(is_uuid).map(|at| &name[..at])
}
