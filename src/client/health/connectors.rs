//! Connectors and tasks that have failed.

use super::{Remedy, Report, Severity};
use crate::client::error::ErrorKind;
use crate::client::kafka::Cluster;

pub fn check(cluster: &Cluster, report: &mut Report) {
    for connect in cluster.connect_clients() {
        let connectors = match connect.connectors() {
            Err(error) if error.kind == ErrorKind::Unreachable => {
                report.add(Severity::Critical, "connect-not-answering", connect.name(), error.message, None);
                continue;
            }
            connectors => report.checked("The connectors", connectors),
        };
        for connector in connectors.unwrap_or_default() {
            if let Some(text) = connector.describe_failure() {
                let remedy = Remedy::Connector(connect.name().to_owned(), connector.name.clone());
                report.add(Severity::Critical, "connector-failed", connector.name, text, Some(remedy));
            }
        }
    }
}
