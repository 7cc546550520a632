//! The form that adds ACLs.

use std::collections::BTreeSet;

use crate::common::acls::{Acl, CLUSTER_NAME, host_text};

#[derive(Clone, PartialEq)]
pub struct AclForm {
    pub principal: String,
    pub resource_kind: &'static str,
    pub resource_name: String,
    pub is_prefix: bool,
    pub operations: BTreeSet<&'static str>,
    pub is_allowed: bool,
    pub host: String,
}

impl Default for AclForm {
    fn default() -> Self {
        Self {
            principal: String::new(),
            resource_kind: "Topic",
            resource_name: String::new(),
            is_prefix: false,
            operations: BTreeSet::new(),
            is_allowed: true,
            host: String::new(),
        }
    }
}

impl AclForm {
    pub const RESOURCE_KINDS: [&str; 4] = ["Topic", "Group", "Cluster", "Transactional id"];

    /// The operations that apply to the chosen kind of resource.
    pub fn offered_operations(&self) -> &'static [&'static str] {
        match self.resource_kind {
            "Topic" => &[
                "Read",
                "Write",
                "Describe",
                "Create",
                "Delete",
                "Alter",
                "DescribeConfigs",
                "AlterConfigs",
                "All",
            ],
            "Group" => &["Read", "Describe", "Delete", "DescribeConfigs", "AlterConfigs", "All"],
            "Cluster" => &[
                "Describe",
                "Create",
                "Alter",
                "DescribeConfigs",
                "AlterConfigs",
                "ClusterAction",
                "IdempotentWrite",
                "All",
            ],
            _ => &["Write", "Describe", "All"],
        }
    }

    /// Takes the operation's name in any case, also as `describe-configs` or `DESCRIBE_CONFIGS`.
    pub fn choose_operation(&mut self, typed: &str) -> Result<(), String> {
        let (offered, letters) = (self.offered_operations(), typed.trim().replace(['-', '_'], ""));
        let operation =
            offered.iter().find(|operation| operation.eq_ignore_ascii_case(&letters)).ok_or_else(|| {
                format!(
                    "{typed} is not an operation on a {}. Choose from {}",
                    self.resource_kind.to_lowercase(),
                    offered.join(", ")
                )
            })?;
        self.operations.insert(operation);
        Ok(())
    }

    pub fn is_for_cluster(&self) -> bool {
        self.resource_kind == "Cluster"
    }

    /// A name without a type is taken as a user name.
    pub fn checked_principal(&self) -> Result<String, String> {
        match self.principal.trim().split_once(':') {
            None if self.principal.trim().is_empty() => {
                Err("Enter a principal, such as User:alice".to_owned())
            }
            None if self.principal.trim() == "anonymous" => {
                Err("A client without a login is ANONYMOUS. For a user of this name, write User:anonymous"
                    .to_owned())
            }
            None => Ok(format!("User:{}", self.principal.trim())),
            Some((kind, name)) if kind.is_empty() || name.trim().is_empty() => {
                Err("Write the principal like User:alice".to_owned())
            }
            // Kafka would take user:alice, and never match it.
            Some((kind, name)) if kind.eq_ignore_ascii_case("user") => Ok(format!("User:{}", name.trim())),
            Some(_) => Ok(self.principal.trim().to_owned()),
        }
    }

    pub fn checked_name(&self) -> Result<String, String> {
        match self.resource_name.trim() {
            _ if self.is_for_cluster() => Ok(CLUSTER_NAME.to_owned()),
            "" => Err("Give a name, or * for all".to_owned()),
            name if name.contains('*') && (name != "*" || self.is_prefix) => Err(
                "Kafka accepts * only as the whole name. To match a prefix, remove the * and make it a prefix"
                    .to_owned(),
            ),
            name => Ok(name.to_owned()),
        }
    }

    pub fn checked_host(&self) -> Result<String, String> {
        match self.host.trim() {
            "" | "*" => Ok("*".to_owned()),
            host => host
                .parse()
                .map(host_text)
                .map_err(|_| format!("{host} is not an IP address, and Kafka matches no other host")),
        }
    }

    /// One ACL for each operation.
    pub fn request(&self) -> Result<Vec<Acl>, String> {
        self.acls(self.checked_name()?, self.checked_host()?)
    }

    /// Also takes a name or a host that never matches, since other tools add such ACLs by mistake.
    pub fn removal_request(&self) -> Result<Vec<Acl>, String> {
        let name = self.checked_name().unwrap_or_else(|_| self.resource_name.clone());
        self.acls(name, self.checked_host().unwrap_or_else(|_| self.host.clone()))
    }

    fn acls(&self, resource_name: String, host: String) -> Result<Vec<Acl>, String> {
        let acl = Acl {
            principal: self.checked_principal()?,
            resource_kind: self.resource_kind,
            resource_name,
            is_prefix: self.is_prefix && !self.is_for_cluster(),
            operation: "",
            is_allowed: self.is_allowed,
            host,
        };
        let chosen =
            self.offered_operations().iter().filter(|operation| self.operations.contains(*operation));
        Ok(chosen.map(|operation| Acl { operation, ..acl.clone() }).collect())
    }
}

#[test]
fn an_acl_that_never_matches_is_corrected_or_refused_but_can_be_removed() {
    let mut form = AclForm {
        principal: "user: bob".into(),
        resource_name: "shop-*".into(),
        host: "::1".into(),
        ..Default::default()
    };
    assert_eq!(form.checked_principal().unwrap(), "User:bob");
    assert_eq!(form.checked_host().unwrap(), "0:0:0:0:0:0:0:1");
    assert!(form.checked_name().unwrap_err().contains("prefix"));
    form.host = "example.test".into();
    assert!(form.checked_host().is_err());
    form.choose_operation("read").unwrap();
    let removed = &form.removal_request().unwrap()[0];
    assert_eq!((removed.resource_name.as_str(), removed.host.as_str()), ("shop-*", "example.test"));
}
