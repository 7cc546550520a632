//! Kafka Connect: its connectors, their configs and offsets, and the changes to them. No secret leaves this module.

mod changes;
mod config;
mod offsets;
mod plugins;
mod rest;
mod save;
mod status;

pub use changes::{ConnectorOrder, Order};
pub use config::{ConnectorConfig, MASK, config_json, is_secret, parse_config, read_config};
pub use offsets::{ConnectorOffset, ResetConnectorOffsets};
pub use plugins::{ConfigField, Plugin, Validation};
pub use rest::ConnectClient;
pub use save::SaveConnector;
pub use status::{Connector, ConnectorDetail, Instance};

use crate::client::change::Change;
use crate::client::connection::ConnectCluster;
use crate::client::error::ClusterError;
use crate::client::history::{ConnectorBefore, ConnectorRecord};
use crate::client::kafka::Cluster;

pub const CLASS: &str = "connector.class";
pub const NAME: &str = "name";

/// The change that puts back what the record holds.
pub fn undoing(cluster: &Cluster, record: &ConnectorRecord) -> Result<Box<dyn Change + Send>, ClusterError> {
    let known = cluster.connect_clients().into_iter().find(|connect| connect.url() == record.url);
    let (connect, name) = (
        known.unwrap_or_else(|| cluster.client_for(&ConnectCluster::at(&record.url))),
        record.connector.clone(),
    );
    Ok(match &record.before {
        ConnectorBefore::Absent => Box::new(ConnectorOrder::plan(connect, name, Order::Delete)?),
        ConnectorBefore::Deleted(config) => Box::new(SaveConnector::creating(connect, config.clone())?),
        ConnectorBefore::Values(values) => Box::new(SaveConnector::updating(connect, &name, values)?),
        ConnectorBefore::State(state) => {
            Box::new(ConnectorOrder::plan(connect, name, Order::reaching(state))?)
        }
        ConnectorBefore::Offsets(offsets) => {
            Box::new(ResetConnectorOffsets::plan(connect, name, Some(offsets.clone()))?)
        }
    })
}
