//! What all of a cluster's connections share: which cluster it is, how its logins went, and OAuth
//! tokens, which are renewed before they run out.

mod login;

use std::io::Read;
use std::process::Stdio;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::Cluster;
use super::http::describe_failure;
use super::listing::Node;
use super::producer_choice::ProducerChoice;
use crate::client::connection::{Access, Address, RegistryLogin, Secret, Security, public_url};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::{
    REQUEST_TIMEOUT, TOKEN_BYTES_MAX, TOKEN_COMMAND_TIMEOUT, TOKEN_FAILURE_KEPT, TOKEN_LIFETIME_DEFAULT_MS,
};
use login::LoginGate;

pub struct Session {
    pub access: Arc<Access>,
    pub known_cluster: Mutex<KnownCluster>,
    /// For the brokers' password, or with OAUTHBEARER for the client secret.
    pub login: LoginGate,
    pub registry_login: LoginGate,
    for_registry: OnceLock<Arc<Session>>,
    tokens: Mutex<Tokens>,
    security: Mutex<Option<Arc<Security>>>,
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
}

#[derive(Default)]
struct Tokens {
    held: Option<Token>,
    failure: Option<(Instant, ClusterError)>,
}

#[derive(Clone)]
pub struct Token {
    pub value: SecretString,
    pub expires_ms: i64,
    renew_at_ms: i64,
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
            access,
            known_cluster: Mutex::default(),
            login: gate(!is_local),
            registry_login: gate(!is_local && has_registry_user),
            for_registry: OnceLock::new(),
            tokens: Mutex::default(),
            security: Mutex::default(),
            producer_choice: OnceLock::new(),
        }
    }

    /// Loads the connection's certificates and keys on first use. After a failure, the next call tries again.
    pub fn security(&self) -> Result<Arc<Security>, ClusterError> {
        let mut loaded = self.security.lock();
        let security = loaded.clone().map_or_else(|| Security::load(&self.access).map(Arc::new), Ok)?;
        Ok(loaded.insert(security).clone())
    }

    /// Has the registry's certificates and tokens.
    pub fn for_registry(&self) -> &Arc<Session> {
        self.for_registry.get_or_init(|| Arc::new(Self::new(Arc::new(self.access.for_registry()))))
    }

    pub fn forget_security(&self) {
        *self.security.lock() = None;
    }

    pub fn token(&self) -> Result<Token, ClusterError> {
        let mut tokens = self.tokens.lock();
        let now_ms = jiff::Timestamp::now().as_millisecond();
        if let Some(token) = tokens.held.as_ref().filter(|token| now_ms < token.renew_at_ms) {
            return Ok(token.clone());
        }
        let error = match tokens.failure.as_ref().filter(|(when, _)| when.elapsed() < TOKEN_FAILURE_KEPT) {
            Some((_, error)) => error.clone(),
            None => match self.fetch(tokens.held.is_some()).and_then(|answer| read_token(&answer, now_ms)) {
                Ok(token) => return Ok(tokens.held.insert(token).clone()),
                Err(error) => tokens.failure.insert((Instant::now(), error)).1.clone(),
            },
        };
        tokens.held.clone().filter(|token| now_ms < token.expires_ms).ok_or(error)
    }

    fn fetch(&self, has_worked: bool) -> Result<String, ClusterError> {
        match self.access.token_command() {
            "" => self.login.attempt(Instant::now() + REQUEST_TIMEOUT, || ask_endpoint(self)),
            // A command that has worked fails while the network is down, and is worth another try.
            command if has_worked => {
                run_command(command).map_err(|error| ClusterError::unreachable(error.message))
            }
            command => run_command(command),
        }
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
        self.session.login.reset();
        self.session.registry_login.reset();
        self.session.for_registry().login.reset();
        self.session.for_registry().forget_security();
        self.session.forget_security();
    }
}

fn failure(message: impl Into<String>) -> ClusterError {
    ClusterError::new(ErrorKind::Login, message)
}

/// The client credentials grant of RFC 6749.
fn ask_endpoint(session: &Session) -> Result<String, ClusterError> {
    let access = &session.access;
    let (oauth, client_id) = (&access.connection.oauth, &access.connection.username);
    let whole_url = access.whole_url(&oauth.token_url, &Secret::TokenUrl);
    let url = public_url(whole_url);
    let login = STANDARD.encode(format!("{client_id}:{}", access.password.expose_secret()));
    let scope = (!oauth.scope.is_empty()).then_some(("scope", oauth.scope.as_str()));
    let unreachable = |error: ureq::Error| {
        let error = describe_failure(&error);
        ClusterError::unreachable(format!(
            "The token endpoint {url} did not answer ({error}). Check its address."
        ))
    };
    let mut response = (session.http_agent(whole_url, true)?.post(whole_url))
        .header("Authorization", format!("Basic {login}"))
        .header("Accept", "application/json")
        .send_form([("grant_type", "client_credentials")].into_iter().chain(scope))
        .map_err(unreachable)?;
    let body =
        response.body_mut().with_config().limit(TOKEN_BYTES_MAX).read_to_string().map_err(unreachable)?;
    // Only the standard error code is shown, because the rest of the body could contain a secret.
    let code = ["invalid_client", "invalid_scope", "unauthorized_client", "invalid_grant", "invalid_request"];
    let code =
        code.iter().find(|code| body.contains(*code)).map(|code| format!(", {code}")).unwrap_or_default();
    match response.status().as_u16() {
        200..300 => Ok(body),
        status @ (429 | 500..) => Err(ClusterError::unreachable(format!(
            "The token endpoint {url} is not working (HTTP {status}). Try again later."
        ))),
        status => Err(failure(format!(
            "The token endpoint refused the client {client_id} (HTTP {status}{code}). Check its address, the client id, the secret and the scope."
        ))),
    }
}

fn run_command(line: &str) -> Result<String, ClusterError> {
    let mut child = crate::client::programs::shell(line)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| failure(format!("The token command did not start: {error}.")))?;
    let (report, printed) = mpsc::channel();
    let output = child.stdout.take();
    std::thread::spawn(move || {
        let mut text = String::new();
        let read = output.map(|output| output.take(TOKEN_BYTES_MAX).read_to_string(&mut text));
        report.send(matches!(read, Some(Ok(_))).then_some(text)).ok()
    });
    let deadline = Instant::now() + TOKEN_COMMAND_TIMEOUT;
    let printed = printed.recv_timeout(TOKEN_COMMAND_TIMEOUT);
    while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    let _ = child.kill();
    let problem = match (printed, child.wait()) {
        (Ok(Some(text)), Ok(status)) if status.success() => return Ok(text),
        (Err(_), _) => format!("printed no token within {} s", TOKEN_COMMAND_TIMEOUT.as_secs()),
        (_, Ok(status)) if !status.success() => format!("failed ({status})"),
        _ => "printed something that is not text".to_owned(),
    };
    Err(failure(format!("The token command {problem}. Run it in a terminal to see why.")))
}

/// Reads a bare token, or the JSON that a token endpoint returns.
fn read_token(answer: &str, now_ms: i64) -> Result<Token, ClusterError> {
    let json: Value = serde_json::from_str(answer).unwrap_or_default();
    let named = ["access_token", "accessToken", "token"].iter().find_map(|name| json[name].as_str());
    let value = named.or(json.as_str()).unwrap_or(answer).trim();
    if value.is_empty() || value.starts_with('{') || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(failure(
            "The response holds no token. It must be the token alone, or JSON with an access_token field.",
        ));
    }
    let seconds = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
    let claims = value.split('.').nth(1).and_then(|claims| URL_SAFE_NO_PAD.decode(claims).ok());
    let claims: Value = claims.and_then(|claims| serde_json::from_slice(&claims).ok()).unwrap_or_default();
    let lifetime_ms = (seconds(&json["expires_in"]).map(|lifetime| lifetime.saturating_mul(1000)))
        .or_else(|| Some(seconds(&claims["exp"])?.saturating_mul(1000).saturating_sub(now_ms)))
        // If it looks expired already, the clock here may be wrong: the broker decides.
        .filter(|lifetime_ms| *lifetime_ms > 0)
        .unwrap_or(TOKEN_LIFETIME_DEFAULT_MS);
    Ok(Token {
        value: value.into(),
        expires_ms: now_ms.saturating_add(lifetime_ms),
        // librdkafka asks again after four fifths, and must then get a new one.
        renew_at_ms: now_ms.saturating_add(lifetime_ms / 2),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tokens_lifetime_comes_from_the_response_or_from_its_claims() {
        let jwt = format!("e30.{}.", URL_SAFE_NO_PAD.encode(r#"{"exp":100}"#));
        let cases = [
            (r#"{"access_token":"abc","expires_in":"60"}"#.to_owned(), "abc", 61_000),
            (format!("{jwt}\r\n"), jwt.as_str(), 100_000),
            ("opaque\n".to_owned(), "opaque", 1000 + TOKEN_LIFETIME_DEFAULT_MS),
        ];
        for (answer, value, expires_ms) in cases {
            let token = read_token(&answer, 1000).unwrap();
            assert_eq!((token.value.expose_secret(), token.expires_ms), (value, expires_ms));
        }
        for answer in ["", "{}", "Please log in first", "a\x01b=c"] {
            assert!(read_token(answer, 0).is_err(), "{answer}");
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_failed_token_command_is_reported_without_its_output() {
        let error = run_command("echo hunter2; exit 3").unwrap_err().message;
        assert!(error.contains("exit status: 3") && !error.contains("hunter2"), "{error}");
    }
}
