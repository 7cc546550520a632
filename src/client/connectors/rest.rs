//! Calls to a worker's REST API.

use std::sync::Arc;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Method, Request};

use crate::client::connection::{ConnectCluster, ConnectSecret, Peer, Secret, public_url, url_with_path};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::{ConnectorBefore, ConnectorRecord, Undo};
use crate::client::kafka::{Cluster, Retry, Session};
use crate::common::limits::{CONNECT_REPLY_BYTES_MAX, CONNECT_VALIDATION_TIMEOUT};
use crate::common::url::escape_path_segment;

#[derive(Clone)]
pub struct ConnectClient {
    /// Its URL has no secret part.
    settings: ConnectCluster,
    whole_url: SecretString,
    session: Arc<Session>,
}

impl Cluster {
    pub fn connect_clients(&self) -> Vec<ConnectClient> {
        self.access.connection.connect.iter().map(|settings| self.client_for(settings)).collect()
    }

    /// The name may be left out if there is only one.
    pub fn connect_client(&self, name: Option<&str>) -> Result<ConnectClient, ClusterError> {
        let (all, mut found) = (self.connect_clients(), self.connect_clients());
        found.retain(|connect| name.is_none_or(|name| connect.name().eq_ignore_ascii_case(name)));
        let names = Vec::from_iter(all.iter().map(ConnectClient::name)).join(", ");
        let problem = match (found.pop(), name) {
            (Some(only), _) if found.is_empty() => return Ok(only),
            _ if all.is_empty() => format!(
                "The connection {} has no Connect cluster. Give a worker's address with --connect URL, or add it to the connection.",
                self.name()
            ),
            (_, Some(name)) => {
                format!("{} has no Connect cluster named {name}. It has {names}.", self.name())
            }
            (_, None) => format!("Choose a Connect cluster with --connect: {names}."),
        };
        Err(ClusterError::new(ErrorKind::NotOffered, problem))
    }

    pub(super) fn client_for(&self, settings: &ConnectCluster) -> ConnectClient {
        ConnectClient {
            whole_url: self.access.whole_url(&settings.url, &settings.secret(ConnectSecret::Url)).into(),
            session: self.session.for_connect(settings),
            settings: ConnectCluster { url: public_url(&settings.url), ..settings.clone() },
        }
    }
}

pub(super) fn path_of(connector: &str, rest: &str) -> String {
    format!("connectors/{}{rest}", escape_path_segment(connector))
}

impl ConnectClient {
    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub fn url(&self) -> &str {
        &self.settings.url
    }

    pub(super) fn undo_of(&self, connector: &str, before: Option<ConnectorBefore>) -> Undo {
        let record = before.map(|before| ConnectorRecord {
            url: self.url().to_owned(),
            connector: connector.to_owned(),
            before,
        });
        Undo { connector: record, ..Undo::default() }
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClusterError> {
        self.parse(&self.call(Method::GET, path, None)?)
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, reply: &[u8]) -> Result<T, ClusterError> {
        serde_json::from_slice(reply).map_err(|_| self.not_a_worker())
    }

    pub(super) fn not_a_worker(&self) -> ClusterError {
        ClusterError::unreachable(format!(
            "{} does not answer as Kafka Connect 2.3 or later. Check the address.",
            self.url()
        ))
    }

    /// A refusal's message can quote a config, so the caller must take its secrets out.
    pub(super) fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Vec<u8>, ClusterError> {
        let mut retry = Retry::for_up_to(self.session.access.connection.timeouts.request());
        loop {
            let (status, reply) = self.send(&method, path, body)?;
            let said = serde_json::from_slice::<Value>(&reply)
                .ok()
                .and_then(|reply| Some(reply["message"].as_str()?.trim().to_owned()));
            let is_rebalancing = said.as_ref().is_some_and(|said| !said.contains("already exists"));
            return Err(match (status, said) {
                (200..300, _) => return Ok(reply),
                (409, _) if is_rebalancing && retry.wait() => continue,
                (403, _) => ClusterError::new(
                    ErrorKind::NotPermitted,
                    "Kafka Connect does not permit this. Ask its admin.",
                ),
                (404, Some(said)) => {
                    ClusterError::new(ErrorKind::Missing, format!("Kafka Connect says: {said}"))
                }
                (300..400 | 404, _) => self.not_a_worker(),
                (status, said) => {
                    let error = ClusterError::refused(format!(
                        "Kafka Connect refused: {}",
                        said.unwrap_or(format!("status {status}"))
                    ));
                    if status >= 500 && method != Method::GET { error.unsettled() } else { error }
                }
            });
        }
    }

    fn send(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(u16, Vec<u8>), ClusterError> {
        let (url, session) = (url_with_path(self.whole_url.expose_secret(), path), &self.session);
        let agent = session.http_agent(&url, Peer::Service { adds_system_roots: false })?;
        let usual = session.access.connection.timeouts.request();
        // Connect also validates a config that it is asked to save.
        let timeout = if body.is_some() { usual.max(CONNECT_VALIDATION_TIMEOUT) } else { usual };
        let unreachable = |error: ureq::Error| {
            let may_have_arrived = method != Method::GET && matches!(error, ureq::Error::Timeout(_));
            let failure = session.http_failure(&format!("Kafka Connect at {}", self.url()), &error);
            ClusterError { is_unsettled: may_have_arrived, ..failure }
        };
        let send = || {
            let request = Request::builder()
                .method(method)
                .uri(&url)
                .header("Accept", "application/json")
                .header("Content-Type", "application/json");
            let request = self
                .login()
                .into_iter()
                .fold(request, |request, login| request.header("Authorization", login));
            let request = request
                .body(body.map(Value::to_string).unwrap_or_default())
                .map_err(|error| unreachable(error.into()))?;
            let reply = agent
                .run(agent.configure_request(request).timeout_global(Some(timeout)).build())
                .map_err(unreachable)?;
            let rejected = || {
                let problem = match self.login() {
                    Some(_) => "rejected the login. Check its user name and password",
                    None => "needs a login. Add one to the connection, or give --connect-user",
                };
                ClusterError::new(ErrorKind::Login, format!("Kafka Connect at {} {problem}.", self.url()))
            };
            Some(reply).filter(|reply| reply.status() != 401).ok_or_else(rejected)
        };
        session.route.prepare()?;
        let mut reply = session.login.attempt(Instant::now() + timeout, send)?;
        let bytes = reply
            .body_mut()
            .with_config()
            .limit(CONNECT_REPLY_BYTES_MAX)
            .read_to_vec()
            .map_err(unreachable)?;
        Ok((reply.status().as_u16(), bytes))
    }

    fn login(&self) -> Option<String> {
        match (self.settings.username.as_str(), self.session.access.secret(&Secret::Password)) {
            ("", "") => None,
            ("", token) => Some(format!("Bearer {}", token.trim())),
            (user, password) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
        }
    }
}
