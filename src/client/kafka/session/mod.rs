//! What all of a cluster's connections share: which cluster it is, how its logins went, and OAuth
//! tokens, which are renewed before they run out.

mod login;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use openssl::x509::X509;
use parking_lot::Mutex;

use super::Cluster;
use super::kerberos::IdleProcess;
use super::listing::Node;
use super::producer_choice::ProducerChoice;
use super::route::Route;
use super::tokens::{self, Token};
use crate::client::connection::{Access, Address, ConnectCluster, RegistryLogin, SecurityCache};
use crate::client::error::ClusterError;
use crate::common::limits::TOKEN_FAILURE_KEPT;
pub(super) use login::LoginGate;

pub struct Session {
    pub access: Arc<Access>,
    pub route: Arc<Route>,
    pub known_cluster: Mutex<KnownCluster>,
    /// For the brokers' password, the keytab, or with OAUTHBEARER for the client secret.
    pub login: LoginGate,
    pub registry_login: LoginGate,
    for_registry: OnceLock<Arc<Session>>,
    for_connect: Mutex<BTreeMap<uuid::Uuid, Arc<Session>>>,
    tokens: Mutex<Tokens>,
    pub(super) kerberos: IdleProcess,
    pub(super) security: Arc<SecurityCache>,
    pub(super) producer_choice: OnceLock<ProducerChoice>,
}

#[derive(Default)]
pub struct KnownCluster {
    pub has_connected: bool,
    /// The id of the cluster behind the bootstrap addresses. An advertised address may lead to another
    /// cluster.
    pub cluster_id: Option<String>,
    pub known_brokers: Vec<Address>,
    /// The brokers whose advertised addresses were last found to lead to no other cluster.
    pub verified_brokers: Vec<Node>,
    /// The chain that each broker last showed, by its address.
    pub certificates: BTreeMap<String, Vec<X509>>,
}

#[derive(Default)]
struct Tokens {
    held: Option<Token>,
    failure: Option<(Instant, ClusterError)>,
}

impl Session {
    pub fn new(access: Arc<Access>) -> Self {
        let is_local = access.capabilities.is_local;
        let gate =
            |has_account: bool| if has_account { LoginGate::default() } else { LoginGate::always_open() };
        let registry = access.connection.registry.as_ref();
        let has_registry_user =
            registry.is_some_and(|registry| registry.login == RegistryLogin::Basic && registry.has_login());
        Self {
            route: Arc::new(Route::new(access.clone())),
            security: Arc::new(SecurityCache::new(access.clone())),
            access,
            known_cluster: Mutex::default(),
            login: gate(!is_local),
            registry_login: gate(!is_local && has_registry_user),
            for_registry: OnceLock::new(),
            for_connect: Mutex::default(),
            tokens: Mutex::default(),
            kerberos: IdleProcess::default(),
            producer_choice: OnceLock::new(),
        }
    }

    /// Has the registry's certificates and tokens.
    pub fn for_registry(&self) -> &Arc<Session> {
        self.for_registry.get_or_init(|| {
            Arc::new(Self { route: self.route.clone(), ..Self::new(Arc::new(self.access.for_registry())) })
        })
    }

    /// Has the Connect cluster's certificates and password.
    pub fn for_connect(&self, connect: &ConnectCluster) -> Arc<Session> {
        let new = || {
            Arc::new(Self {
                route: self.route.clone(),
                ..Self::new(Arc::new(self.access.for_connect(connect)))
            })
        };
        self.for_connect.lock().entry(connect.id).or_insert_with(new).clone()
    }

    pub fn token(&self) -> Result<Token, ClusterError> {
        let mut tokens = self.tokens.lock();
        let now_ms = jiff::Timestamp::now().as_millisecond();
        if let Some(token) = tokens.held.as_ref().filter(|token| now_ms < token.renew_at_ms) {
            return Ok(token.clone());
        }
        let error = match tokens.failure.as_ref().filter(|(when, _)| when.elapsed() < TOKEN_FAILURE_KEPT) {
            Some((_, error)) => error.clone(),
            None => match tokens::fetch(self, now_ms, tokens.held.is_some()) {
                Ok(token) => return Ok(tokens.held.insert(token).clone()),
                Err(error) => tokens.failure.insert((Instant::now(), error)).1.clone(),
            },
        };
        tokens.held.clone().filter(|token| now_ms < token.expires_ms).ok_or(error)
    }

    /// Valid only while connecting, because connecting starts by getting a token.
    pub fn was_token_rejected(&self) -> bool {
        self.access.connection.uses_oauth() && self.tokens.lock().held.is_none()
    }

    pub fn forget_token(&self) {
        self.tokens.lock().held = None;
    }
}

impl Cluster {
    /// Lets a rejected password be tried once more, and has the certificate files read again, when the user
    /// asks to retry.
    pub fn allow_another_login(&self) {
        self.session.route.allow_retry();
        self.session.login.reset();
        self.session.registry_login.reset();
        self.session.for_registry().login.reset();
        self.session.for_registry().security.forget();
        self.session.for_connect.lock().clear();
        self.session.security.forget();
    }
}
