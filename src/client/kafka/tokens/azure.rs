//! A token for Event Hubs, from the account that is signed in to the Azure CLI.

use super::command::output_of;
use super::{Token, failure, read_token};
use crate::client::connection::{Connection, azure_namespace, is_loopback_host};
use crate::client::error::ClusterError;
use crate::client::programs::program;

pub fn token(connection: &Connection, now_ms: i64) -> Result<Token, ClusterError> {
    let host =
        azure_namespace(&connection.bootstrap.join(",")).map_err(|problem| failure(format!("{problem}.")))?;
    // The token for another host, such as management.azure.com, could open the whole account.
    if !connection.is_event_hubs() && !is_loopback_host(&host) {
        return Err(failure(
            "The Azure CLI's tokens are sent only to Event Hubs. Give the broker as NAMESPACE.servicebus.windows.net:9093.",
        ));
    }
    let tenant = Some(&connection.oauth.azure_tenant).filter(|tenant| !tenant.is_empty());
    let mut command = program("az");
    // A token for this one namespace is of no use anywhere else.
    command.args(["account", "get-access-token", "--output=json", &format!("--resource=https://{host}")]);
    command.args(tenant.map(|tenant| format!("--tenant={tenant}")));
    let answer = output_of(&mut command).map_err(|problem| {
        let tenant = tenant.map(|tenant| format!(" --tenant {tenant}")).unwrap_or_default();
        failure(if problem.is_missing {
            "The Azure CLI (az) is not installed, or is not on the PATH. Install it, or use a connection string.".into()
        } else {
            format!("The Azure CLI {problem}. Sign in with `az login{tenant}`, and check the namespace's name.")
        })
    })?;
    read_token(&answer, now_ms, &format!("The Azure CLI issued a token for {host}"))
}

#[test]
fn no_token_is_asked_for_a_host_that_is_not_an_event_hubs_namespace() {
    let connection = Connection { bootstrap: vec!["far.test:9093".to_owned()], ..Default::default() };
    assert!(token(&connection, 0).is_err_and(|error| error.message.contains("sent only to Event Hubs")));
}
