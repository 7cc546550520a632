//! What a request may do: by the space's ACLs, and at the broker that it was sent to.

use std::sync::Arc;

use super::Call;
use crate::common::acls::{CLUSTER_NAME, host_text};
use crate::common::wire::{ErrorCode, KafkaString};
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, Requester, ResourceKind};
use crate::server::broker::admin::Resource;
use crate::server::broker::topic::Topic;

pub const CLUSTER: (ResourceKind, &str) = (ResourceKind::Cluster, CLUSTER_NAME);

impl Call<'_> {
    /// For a request that leaves out what the client may not see.
    pub(super) fn may(&self, permission: Permission, resource: (ResourceKind, &str)) -> bool {
        if self.access.acls.is_empty() || self.session.principal.is_console() {
            return true;
        }
        let requester = self.requester.get_or_init(|| Requester {
            principal: self.session.principal.to_string(),
            host: host_text(self.peer),
        });
        self.session.broker.authorizer.allows(&self.access.acls, requester, permission, resource)
    }

    /// The traffic view is told the resource's name. The client is not, since it may know a topic only by its id.
    pub(super) fn require(
        &self,
        permission: Permission,
        (kind, name): (ResourceKind, &str),
    ) -> Result<(), Refusal> {
        if self.may(permission, (kind, name)) {
            self.note_use(permission, (kind, name));
            return Ok(());
        }
        let lack = format!(
            "{} lacks the {permission:?} permission on the {}",
            self.session.principal,
            kind.name().to_lowercase()
        );
        let named = if kind == ResourceKind::Cluster { String::new() } else { format!(" {name}") };
        self.denial.get_or_init(|| Refusal::new(kind.error(), format!("{lack}{named}.")));
        Err(Refusal::new(kind.error(), format!("{lack}.")))
    }

    pub(super) fn may_describe_topic(&self, name: &str) -> bool {
        self.may(Permission::Describe, (ResourceKind::Topic, name))
    }

    pub(super) fn require_on_topic(&self, permission: Permission, name: &str) -> Result<(), Refusal> {
        self.require(permission, (ResourceKind::Topic, name))
    }

    pub(super) fn topic_by_name(&self, permission: Permission, name: &str) -> Result<Arc<Topic>, Refusal> {
        self.require_on_topic(permission, name)?;
        self.session.space.named_topic(name)
    }

    pub(super) fn topic_by_id(
        &self,
        permission: Permission,
        id: impl Into<uuid::Uuid>,
    ) -> Result<Arc<Topic>, Refusal> {
        let topic = self.session.space.topic_with_id(id.into())?;
        self.require_on_topic(permission, &topic.record.name).map(|()| topic)
    }

    /// Where the same permission on the cluster is enough too.
    pub(super) fn require_on_topic_or_cluster(
        &self,
        permission: Permission,
        name: &str,
    ) -> Result<(), Refusal> {
        if !self.may(permission, CLUSTER) {
            return self.require_on_topic(permission, name);
        }
        self.note_use(permission, (ResourceKind::Topic, name));
        Ok(())
    }

    fn note_use(&self, permission: Permission, resource: (ResourceKind, &str)) {
        self.session.broker.ledger.note_use(
            self.session,
            self.header.client_id.as_str(),
            permission,
            resource,
        );
    }

    pub(super) fn require_on_cluster(&self, permission: Permission) -> Result<(), Refusal> {
        self.require(permission, CLUSTER)
    }

    /// What a request about configs names, if the client has the permission on it.
    pub(super) fn config_resource<'n>(
        &self,
        permission: Permission,
        kind: i8,
        name: &'n KafkaString,
    ) -> Result<Resource<'n>, Refusal> {
        let resource = Resource::parse(kind, name.as_str(), self.node())?;
        let guarded = match resource {
            Resource::Topic(name) => (ResourceKind::Topic, name),
            Resource::Group(id) => (ResourceKind::Group, id),
            _ => CLUSTER,
        };
        self.require(permission, guarded).map(|()| resource)
    }

    /// An idempotent producer needs no permission of its own if it may write to any topic (KIP-679).
    pub(super) fn require_idempotent_write(&self) -> Result<(), Refusal> {
        // The first name stands for a topic that no ACL names.
        let mut names =
            ["?"].into_iter().chain(self.access.acls.iter().map(|acl| acl.resource_name.as_str()));
        if names.any(|name| self.may(Permission::Write, (ResourceKind::Topic, name))) {
            return Ok(());
        }
        self.require_on_cluster(Permission::IdempotentWrite)
    }

    /// Also checks that this broker coordinates the group.
    pub(super) fn admit_to_group(&self, permission: Permission, id: &str) -> Result<(), Refusal> {
        self.require(permission, (ResourceKind::Group, id)).and_then(|()| self.check_coordinator(id))
    }

    /// Also checks that this broker coordinates the transactional id.
    pub(super) fn admit_to_transaction(&self, permission: Permission, id: &str) -> Result<(), Refusal> {
        self.require(permission, (ResourceKind::TransactionalId, id))
            .and_then(|()| self.check_coordinator(id))
    }

    pub(super) fn check_coordinator(&self, key: &str) -> Result<(), Refusal> {
        match self.session.space.coordinator_of(key) {
            None => Err(no_coordinator()),
            Some(id) if self.session.node.is_some_and(|own| own != id) => {
                Err(Refusal::new(ErrorCode::NotCoordinator, format!("Broker {id} is the coordinator.")))
            }
            Some(_) => Ok(()),
        }
    }

    /// The `authorized_operations` field: a bit for each permission that the client has.
    pub(super) fn operations_if(&self, is_asked: bool, resource: (ResourceKind, &str)) -> i32 {
        if !is_asked {
            return i32::MIN;
        }
        // As in Kafka, a client that may not describe the cluster learns nothing about it.
        let is_hidden = resource == CLUSTER && !self.may(Permission::Describe, CLUSTER);
        let granted = resource
            .0
            .permissions()
            .iter()
            .filter(|permission| !is_hidden && self.may(**permission, resource));
        granted.map(|permission| 1 << *permission as i32).sum()
    }
}

pub fn no_coordinator() -> Refusal {
    Refusal::new(ErrorCode::CoordinatorNotAvailable, "Every broker is down.")
}
