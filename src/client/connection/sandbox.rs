//! Reaching a space of the sandbox as any other cluster.

use super::access::{Access, Capabilities};
use super::secrets::Secret;
use super::{Connection, Protocol, Registry};
use crate::common::control::Status;

/// How the console reaches a space, which it then treats as any cluster.
pub fn sandbox_access(status: &Status, space: &str) -> Result<Access, String> {
    let space = &status.named_space(space)?.name;
    let connection = Connection {
        name: space.clone(),
        bootstrap: vec![status.console.bootstrap.clone()],
        protocol: Protocol::SaslPlaintext,
        username: space.clone(),
        registry: status
            .console
            .registry_url
            .as_ref()
            .map(|url| Registry { username: space.clone(), ..Registry::at(url) }),
        ..Default::default()
    };
    let secrets = [Secret::Password, Secret::RegistryPassword];
    let secrets = secrets.map(|secret| (secret, status.console.password.0.clone().into()));
    Ok(Access {
        cluster_id: Some(status.cluster_id.clone()),
        capabilities: Capabilities::of_space(status, status.named_space(space)?),
        ..Access::new(connection, secrets.into())
    })
}
