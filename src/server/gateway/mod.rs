//! The sandbox's HTTP side: the Administration API, the Kafka REST API, the schema registry, and
//! the control routes.

mod admin;
mod admission;
mod call;
mod consumer;
mod control;
mod error;
mod kafka;

mod rest;
mod schemas;
mod server;
mod spaces;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use openssl::ssl::SslAcceptor;
use tokio::net::TcpListener;

use crate::common::limits::HTTP_TIMEOUT;
use crate::server::broker::net::Session;
use crate::server::broker::{Broker, Login, Principal, Space};
use crate::server::registry::{Registry, RegistryError};
pub use control::control_router;
use server::{Server, Service};
use spaces::Spaces;

/// It keeps no timer and reads no file until a request needs one.
pub struct Gateway {
    broker: Arc<Broker>,
    host_names: Vec<String>,
    spaces: Spaces,
    timeout: Duration,
}

impl Gateway {
    /// `host_names` are accepted in Host, besides localhost and IP addresses.
    pub fn start(broker: Arc<Broker>, host_names: Vec<String>) -> Arc<Self> {
        Arc::new(Self { broker, host_names, spaces: Spaces::default(), timeout: HTTP_TIMEOUT })
    }

    pub fn registry_of(&self, space: &Arc<Space>) -> Result<Arc<Registry>, RegistryError> {
        let login = Login { space: space.clone(), principal: Principal::Console };
        self.spaces.state_of(space).registry(&Session::local(self.broker.clone(), login))
    }

    /// The Administration API and the Kafka REST API, until the runtime stops.
    pub async fn serve_apis(self: Arc<Self>, listener: TcpListener, tls: Option<SslAcceptor>) {
        Server::new(self, Service::Apis, tls).serve(listener).await;
    }

    pub async fn serve_registry(self: Arc<Self>, listener: TcpListener) {
        Server::new(self, Service::Registry, None).serve(listener).await;
    }

    /// The REST API's daily restart, now, in one space or in all.
    pub fn restart_rest(&self, space: Option<&str>) {
        for found in self.broker.spaces().iter().filter(|found| space.is_none_or(|name| found.name == name)) {
            self.spaces.state_of(found).restart(self.broker.now_ms());
        }
    }
}
